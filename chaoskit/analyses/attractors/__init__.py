"""Finds attractors, and maps their basins.

`survey` gives the system's own units. `flow` follows states until a known attractor claims them.
`search` examines those that none claims, `catalogue` numbers what it finds, and `basins`
is the map.
"""
