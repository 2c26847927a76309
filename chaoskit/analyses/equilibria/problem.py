"""What every form of `equilibria` is given, and says of where it looked."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from chaoskit.analyses.equilibria.field import Field
from chaoskit.analyses.equilibria.jumps import may_jump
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
        with np.errstate(all="ignore"):
            return surveyed(search, *self._some_cases())

    def _some_cases(self) -> tuple[Values, int]:
        """The parameters in a few cases, and how many those are."""
        pilots, usual = self.starts.some(_PILOTS), self.starts.system.defaults
        # A wide sweep may pass over the values that the system was written for.
        names = [axis.name for axis in self.starts.axes]
        swept = {name: np.append(pilots[name], usual[name]) for name in names}
        return self.fixed | swept, max(map(len, swept.values()), default=1)

    def _jumps(self, search: Search) -> bool:
        """Whether the equations of a flow jump, and do not only bend."""
        triggers = [event.trigger for event in located(self.starts.system).switches]
        if not any(isinstance(own, Switch) and own.jumps is not FALSE for own in triggers):
            return False
        with np.errstate(all="ignore"):
            return search.field.is_piecewise and may_jump(search, *self._some_cases())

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
        if self._jumps(search):
            warnings.append(
                "The equations jump. A state that is held on a jump, as by dry friction, is found "
                "only if the rates are 0 there."
            )
        return {
            "box": {name: [low, high] for name, low, high in sides},
            "bounded": bounded,
            "warnings": warnings,
        }
