"""What a run is and what it leaves: settings, starts, arrays and the zarr store."""
