"""Breaks a text into lines that fit a length."""

import re

from matplotlib.text import Text


def wrap(text: Text, room: float) -> bool:
    """Break `text` into as few lines as fit in `room`, of about equal length.

    It breaks at spaces outside TeX. Returns whether the text was too long for one line.
    """
    whole = text.get_text()
    is_upright = text.get_rotation() % 180 == 90

    def length(words: str) -> float:
        text.set_text(words)
        box = text.get_window_extent()
        return float(box.height if is_upright else box.width)

    def broken(width: float) -> list[str]:
        lines = [""]
        for word in re.findall(r"(?:(?<!\\)\$.*?\$| = |\S)+", whole):
            longer = f"{lines[-1]} {word}".lstrip()
            if lines[-1] and length(longer) > width:
                lines.append(word)
            else:
                lines[-1] = longer
        return lines

    if not whole:
        return False
    needed = length(whole)
    if needed <= room:
        return False
    fewest = broken(room)
    even = broken(min(room, 1.25 * needed / len(fewest)))
    text.set_text("\n".join(even if len(even) == len(fewest) else fewest))
    return True
