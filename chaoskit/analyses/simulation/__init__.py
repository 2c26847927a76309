"""Trajectories, sampled through time."""
