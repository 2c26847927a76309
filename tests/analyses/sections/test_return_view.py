"""The view `return`."""

import numpy as np
import pytest

import chaoskit

pytestmark = pytest.mark.slow


def pairs(ds):
    return np.asarray(chaoskit.plot(ds, view="return").axes[0].collections[0].get_offsets()).T


def test_a_discrete_maps_return_map_is_its_graph(rough_figures):
    ds = chaoskit.poincare(system="logistic", set={"r": 3.9}, x="x=0.2,0.3", t_max=50)
    before, after = pairs(ds)
    assert len(before) == 2 * (ds.sizes["crossing"] - 1)
    np.testing.assert_allclose(after, 3.9 * before * (1 - before))


def test_lorenzs_maxima_lie_on_a_tent(rough_figures):
    ds = chaoskit.bifurcation(system="lorenz", x="rho=28", maxima="z", transient=20, t_max=200)
    before, after = pairs(ds)
    np.testing.assert_array_equal(pairs(ds.sel(rho=28)), [before, after])
    assert 38 < before[after.argmax()] < 39
    assert np.corrcoef(before[before < 38], after[before < 38])[0, 1] > 0.9
    assert np.corrcoef(before[before > 39], after[before > 39])[0, 1] < -0.9
