"""Lorenz's model of 1996 with 40 states, for `--system` and for its peer."""

import numpy as np

import chaoskit

START = [8.01] + [8.0] * 39


def slope(t, y, force=8):
    return (np.roll(y, -1) - np.roll(y, 2)) * np.roll(y, 1) - y + force


system = chaoskit.System(slope, start=START)
