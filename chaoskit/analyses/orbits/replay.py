"""Where a stored orbit starts."""

from collections.abc import Mapping

import xarray as xr

from chaoskit.starts.starts import Values


def on_the_orbit(ds: xr.Dataset, _: Mapping[str, float]) -> Values:
    facts = ds.attrs
    parameters = {
        **facts["settings"]["set"],
        **({facts["varied"]: facts["at"]} if "varied" in facts else {}),
    }
    return {name: parameters[name] for name in facts["system"]["parameters"]} | dict(facts["point"])
