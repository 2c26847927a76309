"""Records as people have them, and what is refused."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import chaoskit
from chaoskit.cells.planning import plan

TIMES = np.arange(16) / 20
ANGLES = np.round(np.sin(5 * TIMES) + 0.05, 4)
ROWS = list(zip(TIMES.tolist(), ANGLES.tolist(), strict=True))


def table(header, row="{t},{a}", rows=ROWS):
    lines = [row.format(t=t, a=a, d=np.degrees(a), x=np.sin(a), y=-np.cos(a)) for t, a in rows]
    return "\n".join([*filter(None, [header]), *lines]) + "\n"


def record(data, **options):
    if isinstance(data, str):
        Path("data.csv").write_text(data, "utf-8")
        data = "data.csv"
    return plan("fit", data=data, **{"system": "double", "free": "l1", **options}).data.record


PLAIN = table("t,theta1")
PIXELS = {"measured": "theta1: atan2(x, -y)"}
BY_POSITION = {"measured": ["t: c1", "theta1: c2"]}
FORMS = {
    "plain": (PLAIN, {}),
    "degrees": (table("Time (s),θ1 (°),note", "{t},{d},fine"), {}),
    "a capital T": (table("T,theta1"), {}),
    "a temperature": (table("time_s,T,theta1", "{t},20,{a}"), {}),
    "tracker": (table("mass A\nt\tx\ty\tv", "{t:E}\t{x}\t{y}\t"), PIXELS),
    "german tracker": (table("Masse A\nt\tx\ty", "{t:E}\t{x}\t{y}").replace(".", ","), PIXELS),
    "two masses": (
        table("#multi:\n,mass A,,mass B,\nt,x,y,x,y", "{t},{x},{y},0,0"),
        {"measured": "theta1: atan2(c2, -c3)"},
    ),
    "a pivot": (table("t,x0,x,y", "{t},0,{x},{y}"), PIXELS),
    "no header": (table(""), BY_POSITION),
    "no header, spaces": (table("", "  {t}   {a}"), BY_POSITION),
    "no header, decimal commas": (table("", "{t};{a}").replace(".", ","), BY_POSITION),
    "an unknown header": (table("a b,c"), BY_POSITION),
    "one column": (table("", "{a}"), {"measured": "theta1: c1", "sample_dt": 0.05}),
    "another zero": (
        table("t,theta1", rows=[(t, a + np.pi) for t, a in ROWS]),
        {"measured": {"theta1": "theta1 - pi"}},
    ),
    "milliseconds": (
        table("t (ms),theta1", rows=[(1000 * t, a) for t, a in ROWS]),
        {"measured": "t: t/1000"},
    ),
    "a data frame": (pd.DataFrame({"theta1": ANGLES}, pd.Index(TIMES, name="time")), {}),
    "dates": (
        pd.DataFrame({"t": pd.to_datetime(1000 * TIMES, unit="ms"), "theta1": ANGLES}),
        {},
    ),
    "a Dataset": (
        xr.Dataset({"theta1": ("time", np.degrees(ANGLES), {"units": "deg"})}, {"time": TIMES}),
        {},
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_record(form):
    data, options = FORMS[form]
    found = record(data, **options)
    assert found.names == ("theta1",)
    assert np.allclose(found.times, TIMES)
    assert np.allclose(found.values[:, 0], ANGLES)


@pytest.mark.parametrize("cell", ["", "NaN", "n/a", "#N/A"])
def test_a_missing_sample_keeps_its_place_in_time(cell):
    lines = table("theta1,theta2", "{a},{a}").splitlines()
    lines[3] = f"{cell},{cell}"
    lines[5] = f"{cell},0.5"
    found = record("\n".join(lines), sample_dt=0.05)
    assert np.allclose(found.times, np.delete(TIMES, 2))
    assert np.argwhere(np.isnan(found.values)).tolist() == [[3, 0]]


def test_the_transient_and_the_horizon_count_from_the_first_row():
    found = record({"t": TIMES + 100, "theta1": ANGLES}, transient=0.05, t_max=0.65)
    assert np.array_equal(found.times, TIMES[1:15] + 100)


REFUSED = {
    "row 5: the time runs backwards": (PLAIN.replace("0.15,", "0.01,"), {}),
    "row 5: the time stands still": (PLAIN.replace("0.15,", "0.1,"), {}),
    "too few rows to use: 5": (PLAIN, {"t_max": 0.2}),
    "Unknown name 'angel'.*The columns are: t, angle": (
        table("t,angle"),
        {"measured": "theta1: angel"},
    ),
    "Unknown name 'c7'": (PLAIN, {"measured": "theta2: c7"}),
    "Unknown name for --measured 'theta3'": (PLAIN, {"measured": "theta3: c2"}),
    "takes NAME: FORMULA": (PLAIN, {"measured": "theta1"}),
    "none of the columns theta1.*but t, angle": (table("t,angle"), {}),
    "no column t or time": (table("theta1", "{a}"), {}),
    "a time is not converted": (table("t (ms),theta1"), {}),
    "Angles are in radians": (table("t,theta1", "{t},{d}"), {}),
    "theta1 never changes": (table("t,theta1", "{t},1"), {}),
    "two columns for x.*c2 and c4": (table("t,x,y,x", "{t},{x},{y},{x}"), PIXELS),
    "row 3, column 'theta1'": (PLAIN.replace(str(ANGLES[1]), "oops"), {}),
    "row 2 is followed by a blank line": (
        table("theta1", "{a}").replace("0.05\n", "0.05\n\n"),
        {"sample_dt": 1},
    ),
    "whole numbers": (table("t,x"), {"system": "logistic", "free": "r"}),
    "1,000,001 rows": ({"theta1": np.zeros(1_000_001)}, {}),
    "too large": (PLAIN, {"system": "chain:23"}),
    "Give the table": (None, {}),
    "Say what to fit": (PLAIN, {"free": None}),
    "theta2 is a state": (PLAIN, {"free": "theta2"}),
    "A first guess goes in --set": (PLAIN, {"free": "l1=2"}),
    "outside its range": (PLAIN, {"free": "l1=2:3", "set": {"l1": 1}}),
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_is_wrong_is_named(message):
    data, options = REFUSED[message]
    with pytest.raises(chaoskit.InputError, match=message):
        record(data, **options)
