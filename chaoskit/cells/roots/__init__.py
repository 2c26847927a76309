"""Solving any equations, and following their solutions, for equilibria, orbits and gaits."""
