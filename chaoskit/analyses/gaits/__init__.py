"""Periodic gaits: fixed points of the map from just after one strike to just after the next."""
