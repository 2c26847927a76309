"""The golden ratio less one. Steps of this share of a cycle spread evenly, and never repeat."""

import math

GOLDEN = (math.sqrt(5) - 1) / 2
