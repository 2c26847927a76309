"""Poincaré sections and bifurcation diagrams."""
