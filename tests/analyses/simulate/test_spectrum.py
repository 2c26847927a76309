"""The view `spectrum`."""

import numpy as np
import pytest
import scipy.signal
from helpers import flow

import chaoskit
from chaoskit.analyses.simulate.spectrum import periodogram


def peak_and_power(ax):
    frequencies, density = ax.lines[0].get_data()
    return frequencies[density.argmax()], density.sum() * frequencies[0]


@pytest.mark.parametrize("count", [64, 65])
def test_the_periodogram_is_scipys(count):
    samples = np.random.default_rng(count).normal(3, 2, count)
    window = scipy.signal.get_window("hann", count)
    centred = samples - np.average(samples, weights=window)
    expected = scipy.signal.periodogram(centred, fs=4, window=window, detrend=False)
    np.testing.assert_allclose(periodogram(samples, 0.25), np.array(expected)[:, 1:])


@pytest.mark.slow
def test_a_sine_has_its_frequency_and_its_variance(rough_figures):
    ds = chaoskit.simulate(system=flow({"x": 8, "v": 0}, x="v", v="-pi^2*(x - 5)"), t_max=40)
    (ax,) = chaoskit.plot(ds, view="spectrum").axes
    assert peak_and_power(ax) == pytest.approx((0.5, 3**2 / 2), rel=1e-3)
    assert ax.get_xlabel() == "frequency (cycles per unit of time)"
    with pytest.raises(chaoskit.InputError, match="evenly spaced"):
        chaoskit.plot(ds.isel(time=[0, 1, 2, 5, 6]), view="spectrum")


@pytest.mark.slow
def test_an_angle_that_goes_round_shows_its_rate(rough_figures):
    ds = chaoskit.simulate(system=flow({"a": 0}, a="4*pi") | {"angles": ["a"]}, t_max=20)
    (ax,) = chaoskit.plot(ds, view="spectrum").axes
    assert peak_and_power(ax) == pytest.approx((2, 1 / 2), rel=1e-3)


@pytest.mark.slow
def test_a_pendulums_spectrum_is_in_its_units(rough_figures):
    ds = chaoskit.simulate(set={"theta1": 0.01, "theta2": 0.01 * np.sqrt(2)}, t_max=50)
    (ax,) = chaoskit.plot(ds, view="spectrum").axes
    slow_mode = np.sqrt((2 - np.sqrt(2)) * 9.81) / (2 * np.pi)
    assert peak_and_power(ax)[0] == pytest.approx(slow_mode, abs=0.01)
    assert ax.get_xlabel() == "frequency (Hz)"
    assert ax.get_ylabel().endswith("(rad²/Hz)")
