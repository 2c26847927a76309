"""Reads the TOML of a system file, as people type it or paste it from a page."""

import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Any

from chaoskit.errors import InputError
from chaoskit.files import read_text
from chaoskit.systems.tokens import INVISIBLE

MOST_BYTES = 1_000_000
_MOST_NESTING = 16

# A string that is left open matches too, so that no text is scanned twice.
_STRING_OR_COMMENT = "|".join(
    [
        r'"""(?:[^\\]|\\.?)*?(?:"{3,5}|\Z)',
        r"'''.*?(?:'{3,5}|\Z)",
        r'"(?:[^"\\\n]|\\.)*"?',
        r"'[^'\n]*'?",
        r"#[^\n]*",
    ]
)
_VERBATIM = re.compile(f"({_STRING_OR_COMMENT})", re.DOTALL)
_WORD = re.compile(r"([\w\u0300-\u036f-]+)([ \t]*=)?")
_UNUSUAL_SPACE = re.compile(r"[^\S\x00-\x7f]")
_CODE_FENCE = "```(?:toml)?"
_PLACE = re.compile(r"at line (\d+), column (\d+)")
_ABOUT_A_VALUE = "Invalid value", "Expected newline", "Unclosed inline table", "Unclosed array"


def read(path: Path) -> dict[str, Any]:
    """The tables in a system file. An error in its TOML comes with the likely cause."""
    pieces = _VERBATIM.split(read_text(path, MOST_BYTES))
    # Every second piece is a string or a comment, which must stay as it is.
    pieces[::2] = map(_tidied, pieces[::2])
    if _nesting("".join(pieces[::2])) > _MOST_NESTING:
        raise InputError(f"{path} is nested too deeply.")
    text = "".join(pieces)
    try:
        return tomllib.loads(text)
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}.{_hint(text, str(error))}") from None


def _tidied(bare: str) -> str:
    """Text outside strings and comments, with plain spaces and with keys that TOML accepts."""
    visible = re.sub(f"[{INVISIBLE}]|{_CODE_FENCE}", "", bare)
    return _WORD.sub(_quoted, _UNUSUAL_SPACE.sub(" ", visible))


def _quoted(match: re.Match[str]) -> str:
    """The matched word, in quotes if it is a key such as θ, which TOML takes only so."""
    word, equals = match.groups()
    return f'"{word}"{equals}' if equals and not word.isascii() else match[0]


def _nesting(bare: str) -> int:
    """The most brackets that are open at once, or the most dots in a key.

    tomllib recurses on the first, and takes quadratic time in the second.
    """
    depth = deepest = 0
    for bracket in re.findall(r"[][{}]", bare):
        depth += 1 if bracket in "[{" else -1
        deepest = max(deepest, depth)
    return max(deepest, *(part.count(".") for part in re.split(r"[=,\n]", bare)))


def _hint(text: str, message: str) -> str:
    """The likely cause of tomllib's error, from the character at which it stopped."""
    character = ""
    if place := _PLACE.search(message):
        line, column = map(int, place.groups())
        character = text.split("\n")[line - 1][column - 1 : column]
    if character and character in "“”„‘’«»":
        return f' Write a straight quote, ", in place of {character}.'
    if character == "[" and message.startswith("Expected '='"):
        return ' A numbered key needs quotes, as in "x[i in 0..9]".'
    if character == "," and message.startswith("Expected newline"):
        return " Decimals take a point, and no line ends in a comma."
    if not character.isascii() and not character.isalnum():
        name = unicodedata.name(character, "which has no name").lower()
        return f" The character there is U+{ord(character):04X}, {name}."
    return " Formulas and pi/2 need quotes." if message.startswith(_ABOUT_A_VALUE) else ""
