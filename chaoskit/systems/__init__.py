"""The systems that can be asked for by name."""

import functools

from chaoskit.errors import unknown
from chaoskit.system import System
from chaoskit.systems import pendulums

BUILT_IN = {"double": pendulums.double, "compound": pendulums.compound}


@functools.cache
def load(name: str) -> System:
    if (key := str(name).lower()) not in BUILT_IN:
        raise unknown("system", str(name), BUILT_IN)
    return BUILT_IN[key]()
