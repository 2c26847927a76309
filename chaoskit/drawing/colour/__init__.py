"""Colour: palettes, scales, and how the cells of a map get theirs."""
