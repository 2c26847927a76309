"""From a command's options to the analysis that they ask for."""

from typing import TYPE_CHECKING, Any

from chaoskit.kinds import kind_named
from chaoskit.options.declaration import Given, load, those_in
from chaoskit.options.shared import DeviceOption, RunOptions
from chaoskit.store.settings import Run

if TYPE_CHECKING:
    from chaoskit.cells.base import Analysis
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
    own = {key: value for key, value in options.items() if key not in RunOptions.__annotations__}
    given = load("starts.choice:without_idle_damping")(Given.read(kind.options, own, name))
    if given.get("backward"):
        given.system = load("model.transforms:backward")(given.system)
    given.device = _device(options, turn)
    analysis = kind.plan(given)
    settings = given.settings(kind.options, analysis.settings)
    estimated = frozenset(key for key in _ESTIMATED if key in settings and own.get(key) is None)
    analysis.run = Run(name, settings, estimated)
    analysis.variables  # noqa: B018 (a name that collides is refused before any work is done)
    return analysis


def _extending(name: str, turn: int, /, extend: Any, **options: Any) -> "Analysis":
    from chaoskit.cells.base import FlowMap
    from chaoskit.cells.extension import EarlierMap

    earlier = EarlierMap.of(extend, name, options.get("storage_options"))
    merged = earlier.options_with(options, lambda **own: plan(name, **own).run.settings)
    analysis = plan(name, turn, **merged)
    assert isinstance(analysis, FlowMap)
    analysis.extend(earlier)
    return analysis


def _device(options: dict[str, Any], turn: int) -> "Device | None":
    """None for the CPU. On a cluster, it is only the workers that need a GPU."""
    name = Given.read(DeviceOption, those_in(DeviceOption, options), "plan").device
    if name in (None, "cpu") or any(
        options.get(key) is not None for key in ("scheduler", "client")
    ):
        return None
    from chaoskit.engine.gpu.solver import gpu_named

    gpu = gpu_named(name, turn)
    if options.get("precision") in (None, "float64"):
        gpu.card.mention_float32()
    return gpu
