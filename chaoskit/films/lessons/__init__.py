"""Scenes for teaching."""
