"""Each kind's summary in words. These import no engine, so that `info` is quick."""

from chaoskit.kinds import form_of
from chaoskit.options.declaration import load
from chaoskit.summaries.rows import Facts, Rows


def describe(attributes: Facts) -> Rows:
    """A row with nothing to say, as of the energy of a system that has none, is left out."""
    rows = load(form_of(attributes).summary)(attributes, attributes.get("settings"))
    return [row for row in rows if row[1]]
