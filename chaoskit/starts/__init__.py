"""Initial conditions: swept axes, energy surfaces, random draws and users' tables."""
