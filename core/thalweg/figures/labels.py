"""Fit users' names, which may be whole specs, into a figure's margins and legend."""

import re
from collections.abc import Sequence

_LONGEST = 50  # In letters: what one line of a legend holds.
_FURTHEST_BREAK = 8  # In letters from the middle; any further, and folding saves little room.
_WORD = re.compile(r"[\w=.]+\W?|\W")


def shorten(name: str, longest: int = _LONGEST) -> str:
    """Keep both ends of a long name, since specs that differ tend to do so at one of them."""
    name, half = "".join(c if c.isprintable() else " " for c in name), longest // 2
    return name if len(name) <= longest else f"{name[: half - 1]}…{name[-half:]}"


def tell_apart(name: str, names: Sequence[str]) -> str:
    """Shorten a name; where others would then read the same, keep the words that differ."""
    short = shorten(name)
    alike = [_WORD.findall(other) for other in names if shorten(other) == short]
    if len(alike) == 1:
        return short
    first, *rest = _WORD.findall(name)
    kept = "".join("…" if all(word in words for words in alike) else word for word in rest)
    return shorten(first + re.sub("…+", "…", kept))


def fold(name: str) -> str:
    """Break a long name in two, after the punctuation nearest its middle."""
    if len(name) <= _LONGEST // 3:
        return name
    middle = len(name) // 2
    breaks = (sign.end() for sign in re.finditer("[ :,+/]", name))
    near = [place for place in breaks if abs(place - middle) < _FURTHEST_BREAK]
    cut = min(near, key=lambda place: abs(place - middle), default=middle)
    return f"{name[:cut]}\n{name[cut:]}"
