"""From a command's options to the analysis that they ask for."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from chaoskit.kinds import kind_named
from chaoskit.options.declaration import checked_values, settings_of, those_in
from chaoskit.options.given import GivenAdaptive, GivenModel, GivenRun, GivenStarts
from chaoskit.options.shared import AnyStarts, DeviceOption, RunOptions
from chaoskit.store.settings import Run

if TYPE_CHECKING:
    from chaoskit.cells.analysis import Analysis
    from chaoskit.engine.devices import Device

_ESTIMATED = "max_steps", "classify_time"


def plan(name: str, turn: int = 0, /, **options: Any) -> "Analysis":
    """The analysis that a command's options ask for. A run's settings are valid options.

    `turn` picks among a machine's GPUs, if the options leave that open.
    """
    kind = kind_named(name)
    assert kind.plan is not None
    if "extend" in kind.options.__annotations__ and options.get("extend") is not None:
        return _extending(name, turn, **options)
    chosen = {key: value for key, value in options.items() if key not in RunOptions.__annotations__}
    values = checked_values(kind.options, chosen, name)
    if issubclass(kind.given, GivenModel):
        values |= _with_the_system_to_solve(values, moves=issubclass(kind.given, GivenAdaptive))
    values["device"] = _device(options, turn)
    analysis = kind.plan(kind.given(**values))
    settings = settings_of(kind.options, values, analysis.settings)
    estimated = frozenset(key for key in _ESTIMATED if key in settings and chosen.get(key) is None)
    analysis.run = Run(name, settings, estimated)
    analysis.variables  # noqa: B018 (a name that collides is refused before any work is done)
    return analysis


def _with_the_system_to_solve(values: dict[str, Any], moves: bool) -> dict[str, Any]:
    """The options of the starts, with the system rid of idle damping, and reversed if asked.

    In a command that `moves` the system, it also gets any start time that the options give.
    """
    from chaoskit.model.transforms import backward
    from chaoskit.starts.choice import with_any_start_time, without_idle_damping

    given = without_idle_damping(GivenStarts(**those_in(AnyStarts, values)))
    if moves:
        given = with_any_start_time(given)
    if values.get("backward"):
        given = replace(given, system=backward(given.system))
    return vars(given)


def _extending(name: str, turn: int, /, extend: Any, **options: Any) -> "Analysis":
    from chaoskit.cells.extension import EarlierMap
    from chaoskit.cells.flow_map import FlowMap

    earlier = EarlierMap.of(extend, name, options.get("storage_options"))
    merged = earlier.options_with(options, lambda **others: plan(name, **others).run.settings)
    analysis = plan(name, turn, **merged)
    assert isinstance(analysis, FlowMap)
    analysis.extend(earlier)
    return analysis


def _device(options: dict[str, Any], turn: int) -> "Device | None":
    """None for the CPU. On a cluster, it is only the workers that need a GPU."""
    name = GivenRun.read(those_in(DeviceOption, options), "plan").device
    if name in (None, "cpu") or any(
        options.get(key) is not None for key in ("scheduler", "client")
    ):
        return None
    from chaoskit.engine.gpu.solver import gpu_named

    gpu = gpu_named(name, turn)
    if options.get("precision") in (None, "float64"):
        gpu.card.mention_float32()
    return gpu
