"""Reads the options that say what inverse kinematics is to place, and where."""

import functools
import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from chaoskit import systems
from chaoskit.errors import InputError, refuse_with, warn
from chaoskit.mechanics.ik.arm import Arm, Floats
from chaoskit.mechanics.tree import Tree
from chaoskit.mechanics.urdf import MOST_JOINTS
from chaoskit.model import Presentation, System
from chaoskit.numerals import listed, number, numbers_in, positive, spell, spell_list
from chaoskit.starts.sources import as_store
from chaoskit.systems import SystemLike, robots
from chaoskit.trace.expr import ZERO

_MOST_SPELT = 100  # targets in the settings. More go by their digest, and the store holds them
_SHORTEST, _LONGEST = 1e-50, 1e50  # whose fourth powers float64 still holds


@dataclass(frozen=True)
class Reacher:
    """An arm, and its joints as the states of a system that stands still, so they can be swept."""

    arm: Arm
    system: System
    settings: Mapping[str, Any]


def choose_reacher(system: SystemLike | None, lengths: Any, link: Any) -> Reacher:
    """The arm that --lengths describes, or that --system and --link do."""
    if lengths is not None:
        refuse_with("--lengths", system=system, link=listed(link) or None)
        sizes = [positive(x, "Each of --lengths") for x in numbers_in(lengths, "--lengths")]
        if len(sizes) > MOST_JOINTS or not _SHORTEST < min(sizes) <= max(sizes) < _LONGEST:
            raise InputError(
                f"--lengths takes up to {MOST_JOINTS}, each from {_SHORTEST} to {_LONGEST}."
            )
        return _reacher(json.dumps({"lengths": spell_list(sizes)}))
    if system is None:
        definition = None
    elif store := as_store(system):
        definition = _stored_robot(store.header().run.settings)
    else:
        definition = systems.definition_of(system)
    if definition is None or list(definition) != ["urdf"]:
        raise InputError("ik needs an arm: --lengths 1,0.7 or --system FILE.urdf --link NAME.")
    links = [str(name) for name in listed(link)]
    if len(set(links)) < len(links):
        raise InputError("--link names a link twice.")
    with systems.blaming(system or ""):
        return _reacher(json.dumps({"system": definition, "link": links}))


def stored_reacher(settings: Mapping[str, Any]) -> Reacher:
    """The arm that a store's settings describe."""
    return choose_reacher(_stored_robot(settings), settings.get("lengths"), settings.get("link"))


def _stored_robot(settings: Mapping[str, Any]) -> Mapping[str, Any] | None:
    """The robot's definition in a store. A name is never taken for a file, which could be code."""
    stored = settings.get("system")
    return stored if isinstance(stored, Mapping) else None


@functools.lru_cache(maxsize=16)
def _reacher(text: str) -> Reacher:
    settings = json.loads(text)
    if "lengths" in settings:
        arm = Arm(Tree.planar_arm(numbers_in(settings["lengths"], "")), ["tip"], "xy")
    else:
        tree = robots.tree_of(settings["system"])
        arm = Arm(tree, settings["link"] or [_only_end(tree)])
        settings["link"] = arm.links
    for name in arm.links:
        if not arm.tree.support(arm.tree.link(name).body):
            raise InputError(f"No joint moves the link '{name}'.")
    names = robots.coordinate_names(arm.tree)
    for name, low, high in zip(names, arm.lower, arm.upper, strict=True):
        if low > high:
            raise InputError(f"The lower limit of {name} is above its upper one.")
    if locked := [names[i] for i in arm.active if arm.lower[i] == arm.upper[i]]:
        warn(f"The limits in the file leave no room to move for: {', '.join(locked)}.")
    lows, highs = arm.spans
    # At a limit, half of all steps would be blocked.
    starts = np.where(np.minimum(-lows, highs) < 0.05 * (highs - lows), (lows + highs) / 2, 0)
    spans = dict(zip(names, zip(lows, highs, strict=True), strict=True))
    system = System(
        arm.tree.name,
        dict.fromkeys(names, ZERO),
        dict(zip(names, starts.tolist(), strict=True)),
        angles=tuple(name for name, turns in zip(names, arm.turns, strict=True) if turns),
        scales=dict.fromkeys(names, 1.0),
        presentation=Presentation(
            units={name: "rad" if t else "m" for name, t in zip(names, arm.turns, strict=True)},
            map_axes={names[i]: spans[names[i]] for i in arm.active},
        ),
    )
    return Reacher(arm, system, settings)


def _only_end(tree: Tree) -> str:
    if len(tree.ends) != 1:
        raise InputError(f"Say with --link what is to reach the target: {', '.join(tree.ends)}.")
    return tree.ends[0]


@dataclass(frozen=True)
class Targets:
    """The points to reach: one for each link, or a batch of such."""

    points: Floats
    """[member, link, axis]."""
    is_batch: bool

    @property
    def flat(self) -> Floats:
        """The points with one row for each member."""
        return self.points.reshape(len(self.points), -1)

    @property
    def setting(self) -> str | list[str]:
        """The targets as the settings hold them: as text, or else as a digest."""
        if not self.is_batch or 1 < len(self.points) <= _MOST_SPELT:
            return list(map(spell_list, self.points.reshape(-1, self.points.shape[-1])))
        return f"sha256:{hashlib.sha256(self.points.astype('<f8').tobytes()).hexdigest()[:16]}"


def choose_targets(arm: Arm, given: Any) -> Targets:
    """The checked points of --target.

    Texts come one for each link in turn. An array is [member, link, axis], or its last dimensions.
    """
    links = len(arm.links)
    axes = len(arm.space)
    shape = links, axes
    example = ",".join(arm.space.upper())
    items = listed(given)
    if not items:
        raise InputError(f"ik needs a point to reach: --target {example}.")
    if len(items) == 1 and (stored := _stored_targets(items[0])) is not None:
        points = stored
    elif all(isinstance(item, str) and "," in item for item in items):
        rows = [numbers_in(item, "--target") for item in items]
        if len(rows) % links or any(len(row) != axes for row in rows):
            raise InputError(f"--target takes {example}, once for each of: {', '.join(arm.links)}.")
        points = np.reshape(rows, (-1, *shape) if len(rows) > links else shape)
    else:
        points = _as_array(given if np.iterable(given) and not isinstance(given, str) else items)
        if links == 1 and 0 < points.ndim < 3:
            points = points[..., None, :]
    if points.shape[-2:] != shape or points.ndim > 3 or not points.size:
        per_link = "" if links == 1 else f" for each of the {links} links"
        raise InputError(f"--target takes {example}{per_link}, or in Python a batch of such.")
    if not (np.abs(points) < _LONGEST).all():
        raise InputError(f"Every target must be finite, and within {spell(_LONGEST)}.")
    return Targets(points.reshape(-1, *shape) + 0.0, points.ndim == 3)


def _as_array(given: Any) -> Floats:
    try:
        array = np.asarray(given)
    except ValueError:
        raise InputError("The targets must all have the same number of coordinates.") from None
    if array.dtype.kind in "fiu":
        return array.astype(np.float64)
    return np.reshape([number(x, "--target") for x in array.ravel().tolist()], array.shape)


def _stored_targets(given: Any) -> Floats | None:
    if isinstance(given, str) and given.startswith("sha256:"):
        raise InputError("Settings hold only a digest of these targets: give their store.")
    store = as_store(given)
    if not store:
        return None
    if "target" not in store.header().run.settings or "target" not in store.members():
        raise InputError(f"{store} holds no targets.")
    return store.read((), ["target"])["target"]


def check_limits(arm: Arm, names: Sequence[str], values: Mapping[str, Any], what: str) -> None:
    """Refuse joint values that are outside the arm's limits. `what` names them in the error."""
    for name, low, high in zip(names, arm.lower, arm.upper, strict=True):
        if np.min(values[name]) < low or np.max(values[name]) > high:
            raise InputError(
                f"{what} must keep {name} within its limits, {spell(low)} to {spell(high)}."
            )
