"""Limits on formulas, so that no file can exhaust the stack or the memory."""

from chaoskit.errors import InputError

MOST_NESTING = 64
MOST_REPEATED = 1_000_000


class Budget:
    """How many more characters sums and numbered keys may come to, once they are written out."""

    def __init__(self) -> None:
        self._left = MOST_REPEATED

    def spend(self, characters: int) -> None:
        """Raise if that is too many."""
        self._left -= characters
        if self._left < 0:
            raise InputError(
                f"Written out, the sums and numbered keys take over {MOST_REPEATED:,} "
                "characters, which is the most."
            )
