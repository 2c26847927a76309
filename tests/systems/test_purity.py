"""A Python function is pure, or it is refused. Each case is the text of a user's script."""

import cProfile
import gc
import random
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from chaoskit import InputError, System, systems
from chaoskit.kernels.batch import BatchFunction

UNSUPPORTED = "(?i)noise and delay are not supported"
IMPORTS = """
import collections, dataclasses, datetime, functools, itertools, logging, math, os, queue
import random, secrets, threading, time, types
import numpy as np, pandas as pd, scipy.linalg, scipy.stats
"""


def script(setup, body):
    """The variables of a script with a function `f` of x and k. A | in the text ends a line."""
    lines = [*setup.split(" | "), "def f(x, k=2.0):"]
    lines += [f"    {line}" for line in body.split(" | ")]
    names = {"__name__": "model"}
    exec(IMPORTS + "\n".join(lines), names)
    return names


RARELY = [
    ("", "np.random.rand()"),
    ("", "random.random()"),
    ("from random import random as draw", "draw()"),
    ("rng = np.random.default_rng(1)", "rng.random()"),
    ("draw = np.random.default_rng(1).random", "draw()"),
    ("rng = np.random.RandomState(1)", "rng.rand()"),
    ("rng = random.Random(1)", "rng.random()"),
    ("rngs = {'a': [np.random.default_rng(1)]}", "rngs['a'][0].random()"),
    ("class C: rng = np.random.default_rng(1)", "C.rng.random()"),
    ("own = types.SimpleNamespace(rng=np.random.default_rng(1))", "own.rng.random()"),
    ("def draw(rng=np.random.default_rng(1)): return rng.random()", "draw()"),
    ("draw = (lambda rng: lambda: rng.random())(np.random.default_rng(1))", "draw()"),
    ("", "scipy.stats.uniform.rvs()"),
    ("law = scipy.stats.uniform() | law.random_state = 1", "law.rvs()"),
    ("", "np.random.default_rng().random()"),
    ("", "np.random.RandomState().rand()"),
    ("", "random.Random().random()"),
    ("", "random.SystemRandom().random()"),
    ("", "(1 + os.urandom(1)[0])"),
    ("", "(1 + secrets.randbits(8))"),
    ("", "time.time()"),
    ("from time import perf_counter", "perf_counter()"),
    ("", "__import__('time').time()"),
    ("", "datetime.datetime.now().year"),
    ("ones = itertools.repeat(1.0)", "next(ones)"),
    ("ones = (1.0 for _ in range(10**9))", "float(next(ones))"),
    ("one = iter([1.0] * 99).__next__", "one()"),
]
N = 10_000  # calls, before any memory shows
IMPURE = [
    *((setup, f"return -x + ({draw} < 1e-9)") for setup, draw in RARELY),
    ("", "return -x + np.random.normal(0, k)"),
    ("s = pd.Series({'n': 0})", f"s['n'] += 1 | return x + (s['n'] > {N})"),
    ("d = pd.DataFrame({'n': [0]})", f"d.loc[0, 'n'] += 1 | return x + d.n[0] // {N}"),
    ("a = threading.local() | a.n = 0", f"a.n += 1 | return -x + a.n // {N}"),
    ("", "return -x + (1 if np.random.rand() < k else 0)"),
    (f"past = [1.2] * {N}", "past.append(x) | return past.pop(0) - x"),
    (f"past = [1.2] * {N}", "past.insert(0, x) | del past[-1] | return past[-1] - x"),
    (f"past = [1.2] * {N}", f"past.append(x) | return past[-{N}] - x"),
    (f"past = [1.2] * {N}", "global past | past = past[1:] + [x] | return past[0] - x"),
    ("past = []", f"past.append(x) | return (past[-{N}] if len(past) > {N} else 1.2) - x"),
    ("past = []", f"past.append(x) | try: return past[-{N}] | except IndexError: return -x"),
    ("past = []", "past.append(x) | return past[0] - 2 * x"),
    ("past = []", "past.append(x) | return -np.mean(past)"),
    ("ts, xs = [-9.0], [1.0]", "ts.append(k) | xs.append(x) | return np.interp(k - 1, ts, xs)"),
    (f"past = collections.deque([1.2] * {N}, {N})", "past.append(x) | return past[0] - x"),
    (
        f"past = collections.deque(maxlen={N})",
        "past.append(x) | return past[0] if len(past) == past.maxlen else -x",
    ),
    ("past = np.ones(999)", "past[:-1] = past[1:] | past[-1] = x | return past[0] - x"),
    ("past = np.ones(999)", "global past | past = np.append(past[1:], x) | return past[0] - x"),
    ("past = np.ones((999, 3))", "past[1:] = past[:-1] | past[0] = x | return past[-1, 0] - x"),
    ("past = np.ones(99_999)", "past[:-1] = past[1:] | past[-1] = x | return past[0] - x"),
    ("past, n = [1.2] * 999, 0", "global n | n += 1 | past[n % 999] = x | return past[n - 500]"),
    ("past = {}", "past[k] = x | return past.get(k - 1, 1.2) - x"),
    ("past = {}", f"past[len(past)] = x | return past.get(len(past) - {N}, 1.2) - x"),
    ("past = queue.Queue() | for _ in range(99): past.put(1)", "past.put(x) | return past.get()"),
    ("a = b = c = d = e = 0", "global a, b, c, d, e | a, b, c, d, e = x, a, b, c, d | return e"),
    ("n = 0", f"global n | n += 1 | return x if n == {N} else -x"),
    ("n = 0", f"global n | n += 1 | return -x * (1 + n // {N})"),
    ("n = [0]", f"n[0] += 1 | return -x * (1 + math.floor(n[0] / {N}))"),
    ("n = np.zeros(1, int)", f"n[0] += 1 | return -x + (n[0] > {N})"),
    ("n = itertools.count()", f"return -x + (next(n) > {N})"),
    (f"n, kicks = 0, np.eye(1, {N}, 5000)[0]", "global n | n += 1 | return kicks[n] - x"),
    ("n, a = 0, 1", f"global n, a | n += 1 | rate = -a * x | if n > {N}: a = 2 | return rate"),
    ("class C: n = 0", f"C.n += 1 | return -x + (C.n > {N})"),
    ("", f"f.n = getattr(f, 'n', 0) + 1 | return -x + (f.n > {N})"),
    ("def g(x, past=[]): past.append(x); return past[0]", "return g(x)"),
    ("first = None", "global first | if first is None: first = x | return first - 2 * x"),
    ("fresh = [True]", "kick, fresh[0] = fresh[0], False | return kick - x"),
    ("relay = {'on': 0}", "relay['on'] = np.where(x > 5, 1, relay['on']) | return relay['on'] - x"),
    (
        "@dataclasses.dataclass(slots=True) | class C: peak: float = 9.0 | own = C()",
        "own.peak = np.maximum(own.peak, x) | return own.peak - x",
    ),
]


@pytest.mark.parametrize(("setup", "body"), IMPURE)
def test_noise_and_memory_are_refused(setup, body):
    with pytest.raises(InputError, match=UNSUPPORTED):
        System(script(setup, body)["f"], {"x": 1})


PURE = [
    ("d = pd.DataFrame({'a': [1.0], 'b': [2]})", "return -k * x * d.to_numpy()[0, 0]"),
    ("out = np.zeros(1)", "out[0] = -k * x | return out"),
    ("out = [0.0]", "out[0] = -k * x | return out"),
    ("out = []", "out.clear() | out.append(-k * x) | return out"),
    ("out = np.zeros(1)", "out[:] = 0 | out[0] += x | return np.multiply(out, -k, out=out)"),
    ("m = np.eye(2)", "m[0, 1] = k | return (m @ [x, x**2]).sum()"),
    ("own = types.SimpleNamespace(force=0)", "own.force = -k * x | return own.force"),
    ("n = 0", "global n | n += 1 | return -k * x"),
    ("state = {'calls': 0, 'gain': 3}", "state['calls'] += 1 | return -state['gain'] * x"),
    ("state = [0, 3]", "state[0] += 1 | return -state[1] * x"),
    ("calls = collections.Counter()", "calls['f'] += 1 | return -x"),
    ("n = itertools.count()", "next(n) | return -x"),
    ("n = 0", "global n | n += 1 | if n % 99 == 0: print(f'{n:5d}', '%d' % n) | return -x"),
    ("n = 0", "global n | n += 1 | if n > 1e6: raise RuntimeError('enough') | return -x"),
    ("log = []", "log.append((len(log), x)) | return -x"),
    ("log = []", "log.append(x) | while len(log) > 99: log.pop(0) | return -x"),
    ("seen = set()", "seen.add(x) | print(f'{x:.3f}', '%.3f %d' % (x, k)) | return -x"),
    ("log = {}", "log[k] = x | return -x"),
    ("log, n = np.zeros(99), 0", "global n | log[n % 99] = x | n += 1 | return -x"),
    ("log = collections.deque(maxlen=9)", "log.append(x) | return -x"),
    ("log = logging.getLogger('model')", "log.warning('at %s', x) | return -x"),
    ("spent = [0]", "t0 = time.time() | rate = -x | spent[0] += time.time() - t0 | return rate"),
    ("", "print(datetime.datetime.now(), time.strftime('%X')) | return -x"),
    ("@functools.lru_cache | def g(k): return math.sqrt(k)", "return -g(k) * g(3) * g(x * x)"),
    ("memo = {}", "if k not in memo: memo[k] = np.sqrt(k) | return -memo[k] * x"),
    ("memo = {}", "if 3 not in memo: memo[3] = np.eye(3) | return -memo[3].sum() * x"),
    ("a = None", "global a | if a is None: a = np.arange(3.0) | return -a.sum() * x"),
    ("a = np.random.randn(3, 3)", "return (a @ [x, k, 1]).sum()"),
    ("rng = np.random.default_rng() | a = rng.random()", "return a * x"),
    ("@functools.cache | def a(): return np.random.rand(2)", "return a() @ [x, k]"),
    ("", "return x * np.random.default_rng(0).normal(size=3).sum()"),
    ("", "return x * np.random.RandomState(0).rand() * random.Random(0).random()"),
    ("", "return x * scipy.stats.norm.rvs(random_state=0)"),
    ("", "np.random.seed(0) | return x * np.random.rand()"),
    ("a = np.array([[0.0, 1], [-1, 0]])", "return (scipy.linalg.expm(a) @ [x, k])[0]"),
    ("", "return x * datetime.date(2020, 1, 2).day * isinstance(x, datetime.date) - x"),
    (
        "class C: |  def __rmul__(self, a): return 2 * a |  @property |  def g(self): "
        "return math.sin(self.x) | own = C()",
        "own.x = x | return 3 * own * own.g",
    ),
]


@pytest.mark.parametrize(("setup", "body"), PURE)
def test_what_is_pure_is_traced(setup, body):
    function = script(setup, body)["f"]
    model = systems.load(System(function, {"x": 1}))
    rate = BatchFunction(list(model.rhs.values()))({"x": 0.7, "k": 1.3})
    assert rate == pytest.approx(np.ravel(function(0.7, 1.3)))


FORMS = {
    "dict": lambda f: System(lambda x: f(x), {"x": 1}),
    "vector": lambda f: System(lambda t, y: [f(y[0])], [1]),
    "argument": lambda f: System(lambda t, y, g: [g(y[0])], [1], args=(f,)),
    "lagrangian": lambda f: System.from_lagrangian(lambda x, x_dot: x_dot**2 + f(x), {"x": 1}),
    "map": lambda f: System.from_map(lambda x: f(x), {"x": 1}),
    "energy": lambda f: System(lambda x: -x, {"x": 1}, energy=lambda x: f(x)),
    "guard": lambda f: System(lambda x: -x, {"x": 1}, events=[{"guard": f, "stop": True}]),
    "reset": lambda f: System(lambda x: -x, {"x": 1}, events=[{"guard": "x", "reset": {"x": f}}]),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_is_checked(form):
    FORMS[form](script("log = []", "log.append(x) | return x - 1")["f"])
    for case in (IMPURE[0], IMPURE[len(RARELY) + 2]):
        with pytest.raises(InputError, match=UNSUPPORTED):
            FORMS[form](script(*case)["f"])


@pytest.mark.parametrize("change", [lambda gain: 2, lambda gain: -gain])
def test_a_reset_may_leave_nothing_for_the_rates_to_read(change):
    state = {"gain": 1}

    def reset(x):
        state["gain"] = change(state["gain"])
        return {"x": x + 1}

    with pytest.raises(InputError, match=UNSUPPORTED):
        System(lambda x: -state["gain"] * x, {"x": 1}, events=[{"guard": "x", "reset": reset}])
    assert state == {"gain": 1}


@pytest.mark.parametrize("use", ["helper.kick()", "__import__('helper').kick()", "local()"])
def test_a_draw_in_another_module_is_found(use, monkeypatch):
    Path("helper.py").write_text(
        "import numpy as np\n_rng = np.random.default_rng(0)\n"
        "def kick():\n    return _rng.random() < 1e-9\n"
    )
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.delitem(sys.modules, "helper", raising=False)
    local = "def local(): |  from helper import kick |  return kick()"
    setup = local if use == "local()" else "import helper"
    with pytest.raises(InputError, match="draws random numbers"):
        System(script(setup, f"return {use} - x")["f"], {"x": 1})


def test_the_users_state_is_left_as_it_was():
    setup = "past, n, it, rng = [1, 2], 0, iter([5, 6]), np.random.default_rng(1)"
    body = "global n | n += 1 | past.append(x) | next(it) | "
    global_states = np.random.get_state()[2], random.getstate()  # noqa: NPY002
    pure = script(setup, body + "return -x")
    noisy = script(setup, body + "return rng.random() + np.random.rand() + random.random()")
    System(pure["f"], {"x": 1})
    with pytest.raises(InputError, match="draws random numbers"):
        System(noisy["f"], {"x": 1})
    for names in (pure, noisy):
        assert (names["past"], names["n"], next(names["it"])) == ([1, 2], 0, 5)
        assert names["rng"].random() == np.random.default_rng(1).random()
    assert (np.random.get_state()[2], random.getstate()) == global_states  # noqa: NPY002


def test_a_branch_that_is_only_tried_writes_no_file():
    body = "global n | n += 1 | if n == 999: open('saved', 'w').close() | return -x"
    System(script("n = 0", body)["f"], {"x": 1})
    assert not Path("saved").exists()


def test_a_profiler_goes_on():
    with cProfile.Profile():
        hook = sys.getprofile()
        System(lambda x: -x, {"x": 1})
        assert sys.getprofile() is hook


@pytest.mark.parametrize(
    "formula",
    ["x(t - tau)", "x[t-1]", "x(n-1)", "randn()", "rand()", "tau*noise", "np.random.normal(0, 1)"],
)
def test_a_file_is_told_that_noise_and_delay_are_not_supported(formula):
    definition = {"start": {"x": 1}, "parameters": {"tau": 1}, "equations": {"x": formula}}
    with pytest.raises(InputError, match=UNSUPPORTED):
        systems.load(definition)


def test_a_parameter_may_be_called_noise():
    definition = {"start": {"x": 1}, "parameters": {"noise": 1}, "equations": {"x": "noise*x"}}
    assert systems.load(definition).parameters == ("noise",)


def test_a_hook_of_the_garbage_collector_is_not_taken_for_the_function():
    def rates(x):
        litter = [[] for _ in range(60_000)]  # enough to set off a collection
        return -x + 0 * len(litter)

    gc.callbacks.append(lambda *_: time.perf_counter())
    try:
        assert "x" in systems.load(System(rates, {"x": 1})).rhs
    finally:
        gc.callbacks.pop()
    assert gc.isenabled()
