"""Any value that a run stored, as one cell of a table."""

from thalweg.figures.tables import one_line
from thalweg.terminal import number

_LONGEST = 80


def cell(value: object, digits: int = 6) -> str:
    """Return a number briefly, or anything else as a short line."""
    if value is None or isinstance(value, float):
        return number(value, digits)
    text = one_line(str(value)[: 2 * _LONGEST])
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 1]}…"
