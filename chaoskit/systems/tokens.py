"""The words and signs that a formula is made of."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

NAME = r"[^\W\d]\w*"
_TOKEN = re.compile(
    rf"(?P<number>(?:[0-9]+(?:\.(?!\.)[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)|(?P<name>{NAME})"
    r"|\*\*|//|\.\.|[<>=!]=|\S"
)
INVISIBLE = "\N{ZERO WIDTH SPACE}\N{WORD JOINER}\N{ZERO WIDTH NO-BREAK SPACE}\N{SOFT HYPHEN}"
_LOOK_ALIKES = str.maketrans("−–×·", "--**", INVISIBLE)
# Normalising is quadratic in a run of accents, so it takes pieces that are longer than any name.
_BEYOND_ASCII = re.compile(r"[\x00-\x7f]?[^\x00-\x7f]{1,256}")


class Token(NamedTuple):
    """A number or a name, as `kind` says, or else a sign. `place` counts characters."""

    kind: str | None
    text: str
    place: int


def normal(name: str) -> str:
    """`name` in Unicode's form NFC, so that a letter with two encodings has one spelling."""
    return _BEYOND_ASCII.sub(lambda piece: unicodedata.normalize("NFC", piece[0]), name)


def plain(text: str) -> str:
    """`text` in one spelling, with no look-alike of an operator and nothing invisible."""
    return normal(text).translate(_LOOK_ALIKES)


def tokens_of(text: str, pattern: re.Pattern[str] = _TOKEN) -> Iterator[Token]:
    """The tokens of a plain text, and then an empty one for its end.

    A token's kind is the name of the group in `pattern` that it matches.
    """
    for match in pattern.finditer(text):
        yield Token(match.lastgroup, match.group(), match.start())
    yield Token(None, "", len(text))


class Cursor:
    """A parser's position among the tokens of a formula."""

    def __init__(self, tokens: Sequence[Token]) -> None:
        self._tokens = tokens
        self._position = 0

    @property
    def _next(self) -> Token:
        return self._tokens[self._position]

    def _take(self) -> Token:
        token = self._next
        self._position += bool(token.text)  # the last token is the end, and stays
        return token

    def _closing_bracket(self) -> int | None:
        """The position of the bracket that closes what the parser is inside, if there is one."""
        depth = 0
        for position in range(self._position, len(self._tokens)):
            text = self._tokens[position].text
            depth += (text == "(") - (text == ")")
            if depth < 0:
                return position
        return None


def names_in(text: str) -> set[str]:
    """All the words in a formula."""
    return {token.text for token in tokens_of(plain(text)) if token.kind == "name"}


def with_name_replaced(text: str, name: str, replacement: str) -> str:
    """A formula with other text wherever it has the word `name`."""
    return _TOKEN.sub(lambda token: replacement if token[0] == name else token[0], plain(text))
