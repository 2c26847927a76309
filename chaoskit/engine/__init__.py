"""Integrates any system, for many starts at once, with events."""
