"""The analyses. Each plans a run from its options, solves it in memory, and summarises it."""

from typing import TYPE_CHECKING, Any

from chaoskit.kinds import kind_named
from chaoskit.options.declaration import Given, load
from chaoskit.options.shared import RunOptions
from chaoskit.store.settings import Run

if TYPE_CHECKING:
    from chaoskit.analyses.core.base import Analysis


def plan(name: str, /, **options: Any) -> "Analysis":
    """The analysis that a command's options ask for. A run's settings are valid options."""
    kind = kind_named(name)
    assert kind.plan is not None
    own = {key: value for key, value in options.items() if key not in RunOptions.__annotations__}
    given = Given.read(kind.options, own, name)
    analysis: Analysis = load(kind.plan)(given)
    analysis.run = Run(name, given.settings(kind.options, analysis.settings))
    analysis.variables  # noqa: B018 (a name that collides is refused before any work is done)
    return analysis
