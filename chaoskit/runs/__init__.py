"""Running an analysis: dask scheduling, progress, and going on where a run stopped."""
