"""What a run leaves: its settings, its arrays and their zarr store. Knows no engine or system."""
