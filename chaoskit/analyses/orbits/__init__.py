"""Periodic orbits of any flow or map: finding them, their stability, and following them."""
