"""Animations. A scene takes a result's starts and settings, and gets its motion from the engine."""
