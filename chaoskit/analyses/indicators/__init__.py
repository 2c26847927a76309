"""Chaos indicators from the tangent dynamics: Lyapunov exponents and SALI."""
