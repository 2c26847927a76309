"""Users' own guards and resets, against closed forms."""

from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT

import chaoskit
from chaoskit import ChaoskitWarning, InputError

pytestmark = pytest.mark.slow

BALL = ROOT / "examples" / "ball.toml"
FIRST = np.sqrt(2 / 9.81)


def test_the_ball_bounces_as_it_should_and_its_chatter_ends():
    with pytest.warns(ChaoskitWarning, match="endless impacts"):
        ds = chaoskit.simulate(system=BALL).isel(member=0)
    flights = np.diff(ds.strike_time[:20])
    assert flights == pytest.approx(2 * FIRST * 0.8 ** np.arange(1, 20), rel=1e-9)
    assert ds.attrs["end_time"] == pytest.approx(9 * FIRST, abs=1e-8)
    assert ds.status == 8 and ds.y.min() > -1e-12


def test_a_python_system_declares_the_same():
    bounce = {"guard": lambda y: y, "reset": lambda v, e=0.8: {"v": -e * v}}
    ball = chaoskit.System(lambda y, v, g=9.81: (v, -g), {"y": 1, "v": 0}, events=[bounce])
    ours, theirs = (chaoskit.simulate(system=each, steps=5) for each in (ball, BALL))
    assert np.array_equal(ours.strike_v, theirs.strike_v)


def test_strikes_of_two_walls_are_counted_together_and_a_stop_ends_the_run():
    walls = [
        {"guard": "x", "reset": {"v": "-v"}},
        {"guard": "x - 1", "direction": "up", "reset": {"v": "-v/2"}},
        {"guard": "x - 0.5", "when": "abs(v) < 0.2", "stop": True},
    ]
    box = {"equations": {"x": "v", "v": 0}, "start": {"x": 0, "v": 1}, "events": walls}
    assert chaoskit.simulate(system=box, steps=4).strike_time[0].values == pytest.approx(
        [1, 3, 5, 9]
    )
    ds = chaoskit.simulate(system=box, steps=9)
    assert (ds.status, ds.attrs["steps"], ds.attrs["end_time"]) == (1, 5, pytest.approx(17))
    assert chaoskit.basin(system=box, x="v=0.3,1,2").steps.values.tolist() == [1, 5, 7]


def test_a_rimless_wheel_has_the_gait_and_the_exponent_of_its_closed_form():
    strike = {"guard": "0.4 - a", "reset": {"a": "-0.2", "w": "cos(0.6)*w"}}
    wheel = {
        "equations": {"a": "w", "w": "sin(a)"},
        "start": {"a": -0.2, "w": 0.6},
        "events": [strike],
    }
    gait, kept = chaoskit.gait(system=wheel), np.cos(0.6) ** 2
    rate = np.sqrt(2 * (np.cos(0.2) - np.cos(0.4)) * kept / (1 - kept))
    assert gait.fixed_point.values == pytest.approx([-0.2, rate])
    assert gait.multipliers_real.values == pytest.approx([kept, 0])
    exponents = chaoskit.lyapunov(system=wheel).exponents.values
    assert exponents == pytest.approx([0, np.log(kept) / gait.step_time.item()], abs=3e-3)
    assert chaoskit.plot(gait).axes[0].lines


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('guard = "y"', 'guard = "y < 0"', "must pass through zero"),
        ('guard = "y"', 'guard = "z"', "In events.1.guard"),
        ('guard = "y"', 'gaurd = "y"', "Did you mean 'guard'"),
        ("{ v =", "{ g =", "Unknown state in events.1.reset"),
        ('reset = { v = "-e*v" }', "", "either a reset"),
        ("reset =", 'direction = "left"\nreset =', "Unknown direction"),
    ],
)
def test_a_fault_in_an_event_is_named(old, new, cause):
    Path("ball.toml").write_text(BALL.read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        chaoskit.simulate(system="ball.toml")


@pytest.mark.parametrize("kick", [0.5, 10])
def test_a_kicked_rotor_has_the_exponents_of_the_standard_map(kick):
    event = {
        "guard": "sin(pi*(t + 0.5))",
        "direction": "both",
        "reset": {"p": f"p + {kick}*sin(a)"},
    }
    rotor = {"equations": {"a": "p", "p": 0}, "start": {"a": 1, "p": 0}, "events": [event]}
    ds = chaoskit.lyapunov(system=rotor)
    a, p, vector, growths = 1.0, 0.0, np.array([1.0, 0]), []
    for _ in range(round(ds.attrs["measured_from"]) + 1000):
        vector = [[1, 1], [0, 1]] @ np.array([[1, 0], [kick * np.cos(a), 1]]) @ vector
        growths.append(np.log(np.hypot(*vector)))
        vector /= np.hypot(*vector)
        a += (p := p + kick * np.sin(a))
    exponents = ds.exponents.values
    assert exponents[0] == pytest.approx(np.mean(growths[-1000:]), abs=2e-3 if kick < 1 else 0.12)
    assert exponents.sum() == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("w", [10, 200])
def test_a_ball_never_sinks_through_a_moving_table(w):
    event = {"guard": f"y - A*10/{w}*sin({w}*t)", "reset": {"v": f"1.5*A*10*cos({w}*t) - 0.5*v"}}
    table = {
        "equations": {"y": "v", "v": -9.81},
        "start": {"y": 1, "v": 0},
        "parameters": {"A": 0.1},
    }
    with pytest.warns(ChaoskitWarning, match="endless impacts"):
        ds = chaoskit.simulate(
            system=table | {"events": [event]}, x="A=0.001:0.2", grid=200, t_max=30
        )
    assert (ds.y - ds.start_A * 10 / w * np.sin(w * ds.time)).min() > -1e-9


def test_a_rebound_is_no_crossing_the_other_way():
    Path("both.toml").write_text(BALL.read_text() + 'direction = "both"\n')
    for start in ({}, {"y": 0, "v": 3}):
        both, down = (chaoskit.simulate(system=s, set=start, steps=9) for s in ("both.toml", BALL))
        assert both.strike_time.values == pytest.approx(down.strike_time.values, abs=1e-12)


def test_a_neuron_that_fires_and_resets_is_neutral():
    neuron = {"equations": {"u": "2 - u"}, "start": {"u": 0}}
    fires = {"guard": "1 - u", "reset": {"u": 0}}
    assert chaoskit.lyapunov(system=neuron | {"events": [fires]}).exponents == pytest.approx(
        0, abs=1e-3
    )
