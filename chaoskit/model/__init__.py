"""What a dynamical system is: its equations and events as data, and systems made from systems."""

from chaoskit.model.events import Crossing, Event, Schedule, StepEnd, Switch
from chaoskit.model.system import (
    START_TIME,
    TIME,
    Conventions,
    Mechanics,
    Presentation,
    System,
    Walking,
)

__all__ = [
    "START_TIME",
    "TIME",
    "Conventions",
    "Crossing",
    "Event",
    "Mechanics",
    "Presentation",
    "Schedule",
    "StepEnd",
    "Switch",
    "System",
    "Walking",
]
