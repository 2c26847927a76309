"""What every analysis is, to the code that runs it. Each is a map or a series."""

import functools
from abc import ABC, abstractmethod
from typing import Any

from chaoskit.starts.starts import Starts
from chaoskit.store.schema import Variable
from chaoskit.store.settings import Run

Summary = dict[str, Any]
"""What `--json` prints. Its `warnings` are a list of sentences."""


class Analysis(ABC):
    starts: Starts
    settings: dict[str, Any]
    """The options that ask for it, with no default left. Their order is the stored command's."""
    run: Run
    """Its kind and its whole settings, once it has been planned."""

    @functools.cached_property
    @abstractmethod
    def variables(self) -> dict[str, Variable]:
        """Every array of the result. Raises if a user's name collides with another."""

    @property
    def method_facts(self) -> Summary:
        """For the summary, once it has run: `stiff`, if the stiff method took over anywhere."""
        integration = getattr(self, "integration", None)  # not every analysis integrates
        return {"stiff": True} if integration and integration.has_met_stiffness else {}

    @property
    def size_label(self) -> str:
        """For the store's default name."""
        return str(self.starts.size)


def joined(*parts: Summary) -> Summary:
    """One summary, with the keys and the warnings of all these parts."""
    summary = {key: value for part in parts for key, value in part.items() if key != "warnings"}
    summary["warnings"] = [warning for part in parts for warning in part.get("warnings", ())]
    return summary
