"""What chaoskit raises and warns of. A trajectory that fails gets a status, never an exception."""

import difflib
import warnings
from collections.abc import Iterable, Sequence

_LONGEST_QUOTE = 100


class InputError(ValueError):
    """The request cannot be met as it stands. Nothing has been written."""


class RunError(RuntimeError):
    """The request was sound, but the run could not finish."""


class ChaoskitWarning(UserWarning):
    """A result exists, but its reader should know of something that may spoil it."""


def warn(text: str, depth: int = 0) -> None:
    """Issue a `ChaoskitWarning`.

    It points at the caller's caller, or at the line `depth` calls above that.
    """
    warnings.warn(text, ChaoskitWarning, stacklevel=3 + depth)


def shortened(text: str) -> str:
    """A user's text, cut to a length that a message can quote."""
    return text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 1] + "…"


def unknown(what: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, suggesting the nearest one."""
    name = shortened(name)
    choices = [shortened(choice) for choice in known]
    nearest = difflib.get_close_matches(name, choices, n=1, cutoff=0.5)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    listing = f" Choose from: {', '.join(choices)}." if len(choices) <= 20 else ""
    return InputError(f"Unknown {what} '{name}'.{hint}{listing}")


def one_of(known: Sequence[str], name: str, what: str) -> str:
    """The entry of `known` that `name` means. Letter case is forgiven where it cannot mislead."""
    if name in known:
        return name
    matches = [choice for choice in known if choice.lower() == str(name).strip().lower()]
    if len(matches) != 1:
        raise unknown(what, str(name), known)
    return matches[0]


def refuse_with(reason: str, **options: object) -> None:
    """Raise if any of `options` was given: one that has no effect is never ignored."""
    _refuse(f"does not apply with {reason}", options)


def refuse_without(needed: str, **options: object) -> None:
    """Raise if any of `options` was given, saying that it applies only with `needed`."""
    _refuse(f"applies only with {needed}", options)


def _refuse(why: str, options: dict[str, object]) -> None:
    for name, value in options.items():
        if value is not None and value is not False:
            raise InputError(f"--{name.replace('_', '-')} {why}.")
