"""Passive walkers: their periodic gaits, and the basins of those."""
