"""A tree's dynamics and kinematics as functions of arrays."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from chaoskit.errors import InputError, unknown
from chaoskit.files import PathLike, user_path
from chaoskit.kernels.batch import ArrayFunction
from chaoskit.mechanics import dynamics, joints, kinematics, urdf, urdf_text
from chaoskit.mechanics.dynamics import Joints
from chaoskit.mechanics.stiction import holding_forces
from chaoskit.mechanics.tree import GRAVITY, Tree
from chaoskit.trace.expr import Expr, as_expr, where

Floats = NDArray[np.float64]


class Robot:
    """A tree of rigid bodies on a fixed base, with τ = H(q) q̈ + C(q, q̇).

    Joint vectors are in the order of `joints`. Every method takes one state, or a batch along
    leading axes, which broadcast. Gravity is 9.81 along -z. Damping and limits play no part here.
    In forward, inverse and hybrid dynamics, τ also has to overcome the joints' friction and
    springs. Each method is compiled when it is first called.

    >>> arm = chaoskit.Robot.from_urdf("arm.urdf")
    >>> arm.forward_dynamics(q, qd, tau)
    """

    def __init__(self, _urdf: str) -> None:
        """Make one with `from_urdf`."""
        self._urdf = _urdf
        self._tree = urdf.build(_urdf)
        self._compiled: dict[tuple[Any, ...], ArrayFunction] = {}

    @classmethod
    def from_urdf(cls, path: PathLike, ideal_joints: bool = False) -> "Robot":
        """Read a robot from a URDF file.

        `ideal_joints` leaves out friction, springs and mimic couplings, as Pinocchio does, and
        whatever else the dynamics would be refused for.
        """
        file = user_path(path)
        text = urdf_text.read(file)
        try:
            return cls(urdf_text.with_ideal_joints(text) if ideal_joints else text)
        except InputError as error:
            raise InputError(f"{file}: {error}") from None

    @property
    def joints(self) -> list[str]:
        """The names of the moving joints, in the file's order."""
        return self._tree.joints

    @property
    def links(self) -> list[str]:
        """The names of the links."""
        return list(self._tree.links)

    def mass_matrix(self, q: ArrayLike) -> Floats:
        """The mass matrix H."""
        return self._call(dynamics.mass_matrix, {"q": q})

    def bias(self, q: ArrayLike, qd: ArrayLike) -> Floats:
        """C: the Coriolis, centrifugal and gravity terms."""
        return self._call(dynamics.bias, {"q": q, "qd": qd}, GRAVITY)

    def inverse_dynamics(self, q: ArrayLike, qd: ArrayLike, qdd: ArrayLike) -> Floats:
        """The torques τ that give the accelerations `qdd`.

        Friction gives no help to a joint that stays at rest. A mimic joint is driven as any other.
        """
        joints.check_dynamics(self._tree)
        return self._call(_inverse, {"q": q, "qd": qd, "qdd": qdd})

    def forward_dynamics(self, q: ArrayLike, qd: ArrayLike, tau: ArrayLike) -> Floats:
        """The accelerations q̈ that the torques `tau` give.

        Friction holds a joint at rest if it can. A mimic joint keeps pace with its leader.
        """
        joints.check_dynamics(self._tree)
        vectors = {"q": q, "qd": qd, "tau": tau}
        if not any(joints.frictions(self._tree)):
            return self._call(_forward, vectors)
        return self._with_stiction(lambda state: self._call(_forward, state), vectors)

    def hybrid_dynamics(
        self,
        q: ArrayLike,
        qd: ArrayLike,
        qdd: ArrayLike,
        tau: ArrayLike,
        acceleration_given: Sequence[str] | Sequence[bool],
    ) -> tuple[Floats, Floats]:
        """All of q̈ and τ, from `qdd` at some joints and `tau` at the others.

        `acceleration_given` names the first kind, or is True for each of them.
        """
        joints.check_dynamics(self._tree)
        if self._tree.has_mimics:
            raise InputError("Hybrid dynamics is refused for a robot that has a <mimic> joint.")
        vectors = {"q": q, "qd": qd, "qdd": qdd, "tau": tau}
        given = self._chosen(acceleration_given)
        if not any(joints.frictions(self._tree)):
            both = self._call(_hybrid, vectors, given)
            return both[..., 0, :], both[..., 1, :]

        def accelerations(state: dict[str, Any]) -> Floats:
            return self._call(_hybrid, state, given)[..., 0, :]

        qdd = self._with_stiction(accelerations, vectors, given)
        is_given = [i in given for i in range(len(self.joints))]
        return qdd, np.where(is_given, self.inverse_dynamics(q, qd, qdd), tau)

    def kinetic_energy(self, q: ArrayLike, qd: ArrayLike) -> Floats:
        """The kinetic energy, ½ q̇ᵀ H q̇."""
        return self._call(dynamics.kinetic_energy, {"q": q, "qd": qd})

    def potential_energy(self, q: ArrayLike) -> Floats:
        """The energy of the springs, and of the moving links' height above the root's origin."""
        return self._call(_potential_energy, {"q": q})

    def position(self, q: ArrayLike, link: str) -> Floats:
        """The position of the link's origin, in the root's frame."""
        return self._call(_position, {"q": q}, self._tree.link(link))

    def rotation(self, q: ArrayLike, link: str) -> Floats:
        """The link's rotation matrix, whose columns are its axes in the root's frame."""
        return self._call(_rotation, {"q": q}, self._tree.link(link))

    def jacobian(self, q: ArrayLike, link: str) -> Floats:
        """The link's Jacobian, in the root's axes.

        Its 6 rows are the velocity of the link's origin, and then its angular velocity.
        """
        return self._call(kinematics.jacobian, {"q": q}, self._tree.link(link))

    def __repr__(self) -> str:
        return f"<chaoskit.Robot {self._tree.name}: {', '.join(self.joints)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Robot, (self._urdf,)

    def _call(self, formula: Callable[..., Any], vectors: dict[str, Any], *rest: Any) -> Floats:
        """Evaluate `formula(tree, *vectors, *rest)` on a batch, compiling it the first time."""
        arrays = [self._checked(name, value) for name, value in vectors.items()]
        try:
            np.broadcast_shapes(*(array.shape for array in arrays))
        except ValueError:
            shapes = ", ".join(f"{n} {a.shape}" for n, a in zip(vectors, arrays, strict=True))
            raise InputError(f"These batches do not broadcast: {shapes}.") from None
        key = (formula, *rest)
        if key not in self._compiled:
            traced = functools.partial(formula, self._tree)
            sizes = [len(self.joints)] * len(arrays)
            self._compiled[key] = ArrayFunction(lambda *inputs: traced(*inputs, *rest), sizes)
        return self._compiled[key](*arrays)

    def _with_stiction(
        self,
        accelerations: Callable[[dict[str, Any]], Floats],
        vectors: dict[str, Any],
        given: frozenset[int] = frozenset(),
    ) -> Floats:
        """The `accelerations`, once friction also acts on the joints that are at rest."""
        qdd = np.array(accelerations(vectors))
        state = {n: np.broadcast_to(self._checked(n, x), qdd.shape) for n, x in vectors.items()}
        frictions = np.array(joints.frictions(self._tree))
        frictions[list(given)] = 0
        most = frictions * (state["qd"] == 0)
        resting = most.any(axis=-1) & np.isfinite(qdd).all(axis=-1)
        state = {name: x[resting] for name, x in state.items()}
        free = qdd[resting]

        # The accelerations are linear in the torques, so one trial for each joint gives their rule.
        trials = {name: x[:, None] for name, x in state.items()}
        steps = np.where(frictions > 0, frictions + np.abs(state["tau"]), 1)[:, :, None]
        trials["tau"] = trials["tau"] + steps * np.eye(len(self.joints))
        response = ((accelerations(trials) - free[:, None]) / steps).mT
        forces, held = holding_forces(response, free, most[resting])

        moved = accelerations(state | {"tau": state["tau"] + forces})
        qdd[resting] = np.where(held[:, self._tree.leaders], 0, moved)
        return qdd

    def _checked(self, name: str, value: Any) -> Floats:
        try:
            array = np.asarray(value).astype(np.float64, casting="same_kind", copy=False)
        except (TypeError, ValueError):
            raise InputError(f"{name} must be an array of real numbers.") from None
        if array.shape[-1:] != (len(self.joints),):
            raise InputError(
                f"The last axis of {name} needs one value for each of the {len(self.joints)} "
                f"joints, but its shape is {array.shape}."
            )
        return array

    def _chosen(self, given: Any) -> frozenset[int]:
        """The numbers of the joints that `acceleration_given` names or marks."""
        items = [given] if isinstance(given, str) else list(given)
        if all(isinstance(item, str) for item in items):
            for name in set(items) - set(self.joints):
                raise unknown("joint", name, self.joints)
            return frozenset(map(self.joints.index, items))
        if np.asarray(items).dtype != bool or np.shape(items) != (len(self.joints),):
            raise InputError(
                "acceleration_given takes joints' names, or True or False for each joint."
            )
        return frozenset(np.flatnonzero(items).tolist())


def _applied(tree: Tree, q: Joints, tau: Joints, directions: Joints) -> list[Expr]:
    """`tau`, with the forces of the springs, and of friction against these directions of motion."""
    terms = zip(tau, joints.spring_forces(tree, q), joints.frictions(tree), directions, strict=True)
    return [
        as_expr(torque) + spring - friction * as_expr(direction)
        for torque, spring, friction, direction in terms
    ]


def _directions(qd: Joints, qdd: Joints) -> list[Expr]:
    """The direction in which each joint moves, or at rest, the one in which it sets off."""
    pairs = zip(map(joints.direction, qd), map(joints.direction, qdd), strict=True)
    return [where(moves, moves, sets_off) for moves, sets_off in pairs]


def _forward(tree: Tree, q: Joints, qd: Joints, tau: Joints) -> list[Expr]:
    forces = _applied(tree, q, tau, list(map(joints.direction, qd)))
    return joints.all_rates(tree, joints.accelerations(tree, q, qd, forces, GRAVITY))


def _inverse(tree: Tree, q: Joints, qd: Joints, qdd: Joints) -> list[Expr]:
    needed = dynamics.inverse_dynamics(tree, q, qd, qdd, GRAVITY)
    passive = _applied(tree, q, [0.0] * len(q), _directions(qd, qdd))
    return [whole - part for whole, part in zip(needed, passive, strict=True)]


def _hybrid(
    tree: Tree, q: Joints, qd: Joints, qdd: Joints, tau: Joints, given: frozenset[int]
) -> tuple[list[Expr], list[Expr]]:
    """All of q̈ and τ. The torques at the `given` joints leave out friction."""
    forces = _applied(tree, q, tau, list(map(joints.direction, qd)))
    accelerations, needed = dynamics.hybrid_dynamics(tree, q, qd, qdd, forces, given, GRAVITY)
    springs = joints.spring_forces(tree, q)
    torques = [needed[i] - springs[i] if i in given else as_expr(tau[i]) for i in range(len(q))]
    return accelerations, torques


def _potential_energy(tree: Tree, q: Joints) -> Expr:
    return dynamics.potential_energy(tree, q, GRAVITY) + joints.spring_energy(tree, q)


def _position(*args: Any) -> Any:
    return kinematics.pose(*args).origin


def _rotation(*args: Any) -> Any:
    return kinematics.pose(*args).rotation.T
