"""Python functions as people write them, against what those functions return for numbers."""

import copy
import dataclasses
import functools
import math

import numba
import numpy as np
import pytest
import sympy
from scipy import sparse, special
from scipy.integrate import solve_ivp

import chaoskit
from chaoskit import InputError, System, systems
from chaoskit.kernels.batch import BatchFunction
from chaoskit.trace.expr import symbol

START = [0.3, -1.2, 0.7]
A = np.array([[0.0, 1, 2], [-3, 0.5, 1], [1, 1, -2]])
BUFFER = np.zeros(3)


def assert_same_rates(system, function):
    model, points = systems.load(system), np.random.default_rng(0).uniform(-3, 3, (4, 24))
    values = {**model.defaults, **dict(zip(["t", *model.states], points, strict=True))}
    ours = BatchFunction([*model.rhs.values(), symbol("t")])(values)[:-1]
    theirs = [np.array(function(float(t), np.array(y)), float).ravel() for t, *y in points.T]
    np.testing.assert_allclose(ours.T, theirs, rtol=1e-10, atol=1e-12)


ELEMENTWISE = """
    y % 0.7; np.mod(t, y); 2 % y; y // 0.4; divmod(y, 0.7)[1]; np.fmod(y, 0.7); np.floor(y)
    np.ceil(y); np.round(y); np.round(y, 1); np.rint(y); np.trunc(y); np.heaviside(y, 0)
    np.logical_and(y > 0, t < 1); np.logical_or(y > 1, t < 0); np.logical_not(y > 0)
    np.logical_xor(y > 0, t > 0); (y > 0) & ~(y > 1) | (y < -2); (y > 0) ^ (y > 1); y == y; y != t
    (y > 0) + (y > 1); (y > 0) * 2 + (y > 1); (y > 0).astype(float) + (y > 1); y.astype(int)
    np.select([y > 1, y > 0], [y, -y], 5)
    np.piecewise(y, [y < 1, y < 0], [np.sin, 2, lambda x: -x]); np.float_power(abs(y), 1.3)
    np.fabs(y); np.fmin(y, t); np.fmax(y, 0); np.copysign(2, y); np.reciprocal(y); np.deg2rad(y)
    np.degrees(y); 2**y; y**2; y**-1; abs(y)**0.5; np.sinc(y); special.erf(y); special.erfc(y)
    special.expit(y); special.ndtr(y); special.log_expit(y); special.logit(special.expit(y))
    special.exp10(y); np.logaddexp(y, t); np.cbrt(y); np.exp2(y); np.expm1(y); np.log1p(y*y)
    np.log2(y*y); np.log10(y*y); np.arcsinh(y); np.arctanh(y/4); np.arccosh(4 + y)
    np.where(y > 0, y, t); np.sign(y); np.maximum(y, 0); np.hypot(y, t); np.clip(y, -1, 1)
    np.clip(y, 0, None); np.clip(y, a_min=-np.inf, a_max=t); y.clip(max=1)
    np.interp(y, [-2, 0, 1], [1, 3, -1]); np.interp(y, [-2, 1], [t, 3], left=7, right=8)
    np.polyval([1, 2, t], y); np.divide(1, y, out=np.zeros_like(y), where=y > 0); np.isnan(y)
"""
OF_ARRAYS = """
    np.gradient(y, t); np.gradient(y, [0, 1, 3], edge_order=2); y * np.count_nonzero(y > 0)
    A @ y; y @ A; A.dot(y); np.dot(A, y); y.dot(A); np.matmul(A, np.tanh(y)); np.cross(y, A[0])
    np.cross(y, A @ y); y - np.sum(y); y - y.mean(); y / np.linalg.norm(y); y * (y @ y)
    y * np.linalg.norm(y, 1); y * np.linalg.norm(y, np.inf); np.linalg.norm(A - y, axis=1)
    np.roll(y, 1); y[::-1]; y[[2, 0, 0]]; np.diff(y, prepend=0); np.diff(np.append(y, t))
    np.concatenate([y[1:], [t]]); np.concatenate(([0], y[:2])); np.hstack([y[:2], y[0]])
    np.stack([y, y*y]).sum(axis=0); np.outer(y, y) @ y; y.reshape(3, 1); np.r_[y[0], y[:2]]
    np.sin(y[:, None] - y).sum(1); np.sin(np.subtract.outer(y, y)).mean(axis=0); np.cumsum(y)
    y * np.prod(y); y * np.sum(y > 0); y * sum(y > 0); y - y.max(); np.min(A * y, axis=1)
    y * np.max(A * y); y * np.any(y > 1); y * (y > -1).all(); np.einsum('ij,j', A, y); y * np.var(y)
    y * np.std(y); np.diag(y) @ y; np.pad(y, 1)[:3]; np.convolve(y, [1, -2, 1], 'same')
    y * np.trace(np.outer(y, y)); np.kron(y, [2]); np.tile(y[0], 3); np.full(3, y[0]); np.flip(y)
    np.sign(np.array([y[0], 1.0, t])); np.sin(np.array([y[0], 1, t])); np.array(y, dtype=float)
    np.asarray(y, np.float64) > 0; np.array([y[1], 0, t], dtype='float64')
    np.maximum([y[0], 1, t], 0); special.erf(np.array([y[0], 1, t])); y * np.linalg.norm([y[0], 2])
    np.ones_like(y) * t; np.linalg.solve(A, y); np.linalg.solve(A + np.diag(y), y)
    np.linalg.inv(A * y) @ [1, 2, t]
    np.linalg.solve([[0, y[0], 1], [y[1], 0, 0], [2, t, 0]], [1, 2, t]); y * np.linalg.det(A - y)
    np.linalg.solve(A * y, A)[0]; np.linalg.inv(A) @ y + math.sin(t)
    np.linalg.matrix_power(A * y, 2)[0]; [math.sin(y[0]), cos(t), math.atan2(y[1], 2)]
    [math.floor(t), math.erf(t), math.log(t*t, 3)]; [max(y[0], 0), min(y), max(abs(x) for x in y)]
    [float(y[0]), int(t) % 2, round(y[1], 1)]; [math.hypot(*y), math.pow(2, t), round(t)]
    [divmod(t, 2)[0], y[0] // 2, np.round(t)]; array([y[0], 1, 2], float) + zeros(3)
    np.exp(-np.linspace(0, 1, 3)) * y * math.exp(t); y * np.vdot(y, y)
    y * np.average(y, weights=[1, 2, 3]); np.tensordot(A, y, 1); y.copy().T
    np.vstack([y, y]).T.flatten()[:3]; np.repeat(y[:1], 3); np.insert(y[:2], 1, t)
    y * np.inner(y, y); y * np.sum(np.array([t, 1, 2]) > 0)
    (np.array([t, 1, -2]) > 0).astype(float); (A * y / (1 + np.diag([np.inf] * 3)))[0]
    y * isinstance(t, float)
"""


def cases(table):
    return [text.strip() for line in table.splitlines() if line for text in line.split(";")]


def compiled_from(text):
    imported = {"cos": math.cos, "array": np.array, "zeros": np.zeros}
    return eval(f"lambda t, y: {text}", globals() | imported)


@pytest.mark.slow
@pytest.mark.parametrize("text", cases(ELEMENTWISE + OF_ARRAYS))
def test_numpy_on_a_vector(text):
    function = compiled_from(text)
    assert_same_rates(System(function, START), function)


@pytest.mark.parametrize(
    "text", [x for x in cases(ELEMENTWISE) if "out=" not in x and ") + (y" not in x]
)
def test_numpy_on_one_state(text):
    function = compiled_from(text)
    system = System(lambda t, a, b, c: [function(t, x) for x in (a, b, c)], dict.fromkeys("abc", 1))
    assert_same_rates(system, function)


def filled(make):
    def rates(t, y):
        dy = make(y)
        dy[0] = y[1]
        dy[1:] = -y[:2] * t
        dy[2] += math.sin(y[0])
        dy *= 2
        return dy

    return rates


def masked(t, y):
    dy = -y
    dy[y < 0] = 0
    return dy


def through_views(t, y):
    dy = np.zeros(3)
    head, _ = np.split(dy, [2])
    head += y[1:]
    np.reshape(dy, (3, 1))[2] = t
    coupling = np.eye(3)
    coupling[0, 1] = y[0]
    np.fill_diagonal(coupling, 2)
    np.add.at(dy, [0, 0], y[:2])
    return coupling @ dy


@numba.njit
def compiled(t, y):
    dy = np.empty(3)
    for i in range(3):
        dy[i] = y[i - 1] * math.cos(t)
    return dy


@dataclasses.dataclass
class Model:
    gain: float = 2

    def force(self, x):
        return self.gain * math.tanh(x)

    def __call__(self, t, y):
        return np.array([self.force(x) for x in y]) + compiled(t, y)


class Damped(Model):
    def rates(self, t, y):
        return self(t, y) - y


def with_a_changed_copy(t, y, model=Model()):  # noqa: B008
    stronger = dataclasses.replace(copy.copy(model), gain=vars(model)["gain"] + 1)
    return y * stronger.gain * (type(model) is Model) * (type(stronger.gain) is int)


def adding_to_floats(t, y, tables={"offset": A[0]}):  # noqa: B006
    dy = 2 * tables["offset"]
    dy += y
    return dy


SYMBOLS = sympy.symbols("t a b c")


@pytest.mark.parametrize(
    "function",
    [
        filled(np.zeros_like),
        filled(np.empty_like),
        filled(lambda y: np.zeros(3)),
        filled(lambda y: np.empty(len(y), dtype=float)),
        filled(lambda y: np.ones(y.shape)),
        filled(lambda y: np.zeros_like(y, dtype=np.float64)),
        filled(lambda y: np.array([0.0, 0.0, 0.0])),
        filled(lambda y: BUFFER),
        masked,
        through_views,
        compiled,
        Model(),
        with_a_changed_copy,
        adding_to_floats,
        lambda t, y: sparse.csr_matrix(A).toarray() @ y,
        Damped().rates,
        functools.partial(lambda t, y, k: [math.exp(k * x) for x in y], k=0.5),
        sympy.lambdify([SYMBOLS[0], SYMBOLS[1:]], sympy.Matrix(SYMBOLS[:3]).applyfunc(sympy.sin)),
    ],
)
def test_ways_to_write_a_function(function):
    assert_same_rates(System(function, START), function)


@pytest.mark.slow
def test_a_double_pendulum_with_a_mass_matrix_moves_as_in_scipy():
    def pendulum(t, y, g):
        c, s = np.cos(y[0] - y[1]), np.sin(y[0] - y[1])
        force = [-s * y[3] ** 2 - 2 * g * np.sin(y[0]), s * y[2] ** 2 - g * np.sin(y[1])]
        return np.concatenate([y[2:], np.linalg.solve(np.array([[2, c], [c, 1]]), force)])

    system = System(pendulum, np.array([1, 2, 0, 0]), args=(9.81,), angles=["y0", "y1"])
    end = chaoskit.simulate(system=system, set={"g": 4}, t_max=3).squeeze().isel(time=-1)
    truth = solve_ivp(pendulum, (0, 3), [1, 2, 0, 0], args=(4,), rtol=1e-12, atol=1e-12).y[:, -1]
    assert [end[f"y{i}"] for i in range(4)] == pytest.approx(truth, abs=1e-7)


def test_what_cannot_be_swept_is_a_constant():
    def rates(t, y, n=3, k=2, matrix=A, linear=True, shape=np.tanh):
        return k * matrix @ np.array([y[i] if linear else 0 for i in range(n)]) + shape(y[: n + 1])

    system = System(rates, START, parameters={"matrix": 2 * A})
    assert systems.load(system).parameters == ("k",)
    assert_same_rates(system, functools.partial(rates, matrix=2 * A))
    starred = System(lambda t, y, a, *p: a * y + p[0] * p[1][1], START, args=(2, 3, [4, 5]))
    assert systems.load(starred).parameters == ("a", "p0")
    assert_same_rates(starred, lambda t, y: 2 * y + 15)


@pytest.mark.slow
def test_the_zeros_of_a_matrix_cost_nothing():
    laplacian = np.eye(128, k=1) - 2 * np.eye(128) + np.eye(128, k=-1)
    system = System(lambda t, y: laplacian @ y, np.ones(128))
    assert len(system._definition["definitions"]) < 700


def test_energy_and_events_take_a_vector_too():
    ball = System(
        lambda t, y, g: [y[1], -g],
        [1, 0],
        names=["h", "v"],
        args=(2,),
        energy=lambda t, y, gravity: y[1] ** 2 / 2 + gravity * y[0],
        events=[{"guard": lambda t, y: y[0], "reset": lambda t, y, e=0.5: y * [1, -e]}],
    )
    ds = chaoskit.simulate(system=ball, t_max=1.5).squeeze()
    assert ds.energy.values[[0, -1]] == pytest.approx([2, 0.5])
    assert ds.h[-1] == pytest.approx(0.25)


def test_an_argument_may_have_the_name_of_a_function_that_is_called():
    def rates(t, y, floor=2, mod=0.7):
        return floor * np.floor(y) + np.mod(y, mod)

    assert_same_rates(System(rates, START), rates)


def unfinished(t, y):
    dy = np.empty(3)
    dy[:2] = y[:2]
    return dy


def in_integers(t, y):
    dy = np.array([0, 0, 0])
    dy[:] = y
    return dy


@pytest.mark.parametrize(
    ("function", "options", "cause"),
    [
        (lambda t, y: y, {"names": ["a", "b"]}, "2 names for the 3"),
        (lambda t, y: y, {"names": ["a", "b", "a"]}, "same name"),
        (lambda t, y: y, {"names": "abc"}, "list of names"),
        (lambda t, y: y, {"names": ["a", "b", "t"]}, "already has a meaning"),
        (lambda t, y: y, {"start": [[1, 2], [3, 4]]}, "flat sequence"),
        (lambda t, y: y, {"start": 1.0}, "flat sequence"),
        (lambda t, y: y, {"start": []}, "flat sequence"),
        (lambda t, y: y, {"start": np.array([1j, 2])}, "complex"),
        (lambda t, y: y, {"start": [1, math.nan]}, "must be finite"),
        (lambda y: y, {"start": {"y": 1}, "names": ["a"]}, "only with a sequence"),
        (lambda t, y: y, {"args": (1,)}, "function takes 0"),
        (lambda t, y, k: y, {"args": 1}, "must be a tuple"),
        (lambda t, y, k: y, {"args": (1,), "parameters": {"k": 1}}, "both"),
        (lambda t, y, k=1: y, {"parameters": {"c": 1}}, "c is in parameters"),
        (lambda t, y, k: y, {}, "k needs a default"),
        (lambda t, y, y0=1: y - y0, {}, "two things"),
        (lambda t, y, y0=A[0]: y - y0, {}, "two things"),
        (lambda y, t: y, {}, "odeint"),
        (lambda y: y, {}, r"takes \(t, y"),
        (lambda t, y: y[:2], {}, "2 rates for 3"),
        (lambda t, y: np.outer(y, y), {}, "one number"),
        (lambda t, y: y[3], {}, "length 3. IndexError"),
        (lambda t, y: 1j * y, {}, "complex"),
        (lambda t, y: np.diff(y > 0, prepend=False), {}, "no conditions"),
        (lambda t, y: y[y > 0], {}, "pick elements"),
        (lambda t, y: y * [1, 2][int(t)], {}, "An index"),
        (lambda t, y: special.j0(y), {}, "cannot use j0"),
        (lambda t, y: y * math.gamma(t), {}, "into a float"),
        (lambda t, y: y + np.random.default_rng().normal(), {}, "random"),
        (lambda t, y: y * hasattr(t, "is_integer"), {}, "other values"),
        (unfinished, {}, "no value"),
        (in_integers, {}, "An integer cannot"),
    ],
)
def test_what_is_refused(function, options, cause):
    with pytest.raises(InputError, match=cause):
        System(function, **{"start": START, **options})
