"""Finds attractors, and maps their basins.

`symmetry` takes out any common turn of the phases, and `rotation` puts it back. `survey` gives the
system's own units. `flow` follows states until a known attractor claims them. `search` examines
those that none claims, `catalogue` numbers what it finds, and `basins` is the map.
"""
