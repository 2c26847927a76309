"""What every form of `equilibria` is given, and says of where it looked."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from chaoskit.analyses.equilibria.field import Field
from chaoskit.analyses.equilibria.region import Region
from chaoskit.analyses.equilibria.search import Search
from chaoskit.analyses.equilibria.survey import surveyed
from chaoskit.cells.analysis import Summary
from chaoskit.engine.devices import Device
from chaoskit.model import Switch
from chaoskit.model.switches import located
from chaoskit.numerals import spell
from chaoskit.starts.starts import Starts, Values
from chaoskit.trace.expr import FALSE

_PILOTS = 13  # a prime, so that they do not all lie in one column of a map


@dataclass(frozen=True)
class Problem:
    starts: Starts
    box: Mapping[str, tuple[float, float]]
    device: Device

    @property
    def settings(self) -> dict[str, Any]:
        sides = [f"{name}={spell(low)}:{spell(high)}" for name, (low, high) in self.box.items()]
        return self.starts.settings | ({"box": sides} if sides else {})

    @property
    def fixed(self) -> Values:
        """The parameters that are not swept."""
        parameters = self.starts.system.parameters
        return {name: float(x) for name, x in self.starts.fixed.items() if name in parameters}

    def search(self) -> Search:
        system, axes = self.starts.system, self.starts.axes
        field = Field(system, axes[0].name if len(axes) == 1 else None)
        pilots = self.starts.some(_PILOTS)
        search = Search(field, Region.of(system, pilots, self.box, self.device), self.device)
        # A wide sweep may pass over the values that the system was written for.
        usual = system.defaults
        swept = {axis.name: np.append(pilots[axis.name], usual[axis.name]) for axis in axes}
        cases = max(map(len, swept.values()), default=1)
        with np.errstate(all="ignore"):
            return surveyed(search, self.fixed | swept, cases)

    def summary(self, search: Search) -> Summary:
        """Where `search` looked, with `warnings` of what it cannot see."""
        system, region = self.starts.system, search.region
        sides = zip(system.states, region.low, region.high, strict=True)
        bounded = [name for name, own in zip(system.states, region.is_bounded, strict=True) if own]
        warnings = []
        if set(bounded) - self.box.keys():
            warnings.append(
                "There seems to be no end to the equilibria, so only those in the box are given. "
                "Choose it with --box, or list a state in which the equations repeat under angles."
            )
        if system.events:
            warnings.append(
                f"The events of {system.name} are ignored: an equilibrium may lie beyond one, and "
                "rest against a stop is not found."
            )
        triggers = [event.trigger for event in located(system).switches]
        if any(isinstance(own, Switch) and own.jumps is not FALSE for own in triggers):
            warnings.append(
                "The equations jump. A state that is held on a jump, as by dry friction, is found "
                "only if the rates are 0 there."
            )
        return {
            "box": {name: [low, high] for name, low, high in sides},
            "bounded": bounded,
            "warnings": warnings,
        }
