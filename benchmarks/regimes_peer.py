"""A chart of Rössler's periods as researchers write it: RK4, a transient, and a list of maxima."""

import math

import numba
import numpy as np

B = 0.2
MAXIMA, LONGEST_PERIOD = 64, 32


@numba.njit(inline="always")
def rates(x, y, z, a, c):
    return -y - z, x + a * y, B + z * (x - c)


@numba.njit(inline="always")
def rk4(x, y, z, a, c, h):
    x1, y1, z1 = rates(x, y, z, a, c)
    x2, y2, z2 = rates(x + h / 2 * x1, y + h / 2 * y1, z + h / 2 * z1, a, c)
    x3, y3, z3 = rates(x + h / 2 * x2, y + h / 2 * y2, z + h / 2 * z2, a, c)
    x4, y4, z4 = rates(x + h * x3, y + h * y3, z + h * z3, a, c)
    return (
        x + h / 6 * (x1 + 2 * (x2 + x3) + x4),
        y + h / 6 * (y1 + 2 * (y2 + y3) + y4),
        z + h / 6 * (z1 + 2 * (z2 + z3) + z4),
    )


@numba.njit
def periods(a_values, c_values, dt, transient, within):
    """Each cell's period, or 0 if its maxima never repeat to `within`. It finds no exponent."""
    found = np.zeros(len(a_values), np.int64)
    peaks = np.zeros(MAXIMA)
    for cell in range(len(found)):
        a, c = a_values[cell], c_values[cell]
        x, y, z = 1.0, 1.0, 0.0
        for _ in range(math.ceil(transient / dt)):
            x, y, z = rk4(x, y, z, a, c, dt)
        count = 0
        before = x
        while count < MAXIMA and abs(x) < 1e6:
            middle = x
            x, y, z = rk4(x, y, z, a, c, dt)
            if before < middle >= x:  # the top of the parabola through the three
                peaks[count] = middle + (x - before) ** 2 / (8 * (2 * middle - x - before))
                count += 1
            before = middle
        for period in range(LONGEST_PERIOD, 0, -1):
            if np.abs(peaks[period:] - peaks[:-period]).max() < within:
                found[cell] = period
    return found
