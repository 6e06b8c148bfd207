"""The rules that tell classes from quantities, and inputs from ids and free text."""

import re

import numpy as np

from thalweg import Vector
from thalweg_neural.preparation.variables import Variable

MOST_CLASSES = 1000  # More is a column of names.

# Numbered classes are few, as digits and ratings are, and each comes up several times.
_MOST_CODED_CLASSES, _ROWS_PER_CODED_CLASS = 10, 3
_FEW_VALUES = 20  # So few labels can be learnt, whatever their column is called.
_CLASS_WORDS = {"class", "label", "type", "category"}
_ID_WORDS = {"id", "uuid", "guid"}
# These also end the names of real measurements ("body mass index"), so the values must agree.
_SERIAL_WORDS = {"no", "nr", "num", "number", "code", "key", "serial", "rownames"}
_SERIAL_DIGITS = 5  # Years and most counts are shorter.


def why_classes(target: Variable, alone: bool) -> str | None:
    """Return why a target of numbers holds classes, or None if it is a quantity.

    `alone` says that it is the only target. Among several, few whole values are more often counts.
    """
    values = target.present()
    distinct = np.unique(values)
    if len(distinct) == 2:
        return "it has two values"
    if not _whole(distinct) or len(values) < _ROWS_PER_CODED_CLASS * len(distinct):
        return None
    if _last_word(target.name) in _CLASS_WORDS and len(distinct) <= MOST_CLASSES:
        return "its name says so"
    if alone and len(distinct) <= _MOST_CODED_CLASSES:
        return f"it has only {len(distinct)} whole values"
    return None


def is_free_text(variable: Variable) -> bool:
    """Tell whether a column of text repeats itself too little to be learned as categories."""
    distinct, filled = len(variable.labels), len(variable.present())
    return distinct == filled or (distinct > _FEW_VALUES and distinct > filled / 2)


def is_id(variable: Variable, first: bool, named: bool) -> bool:
    """Tell whether a column identifies rows or things instead of describing them.

    `first` says that it opens the table, and `named` that the table has a header.
    """
    values = variable.present()
    word = _last_word(variable.name)
    if variable.kind == "date" or not (first or word in _ID_WORDS | _SERIAL_WORDS):
        return False
    distinct = np.unique(values)
    if not len(values) or not _whole(distinct):
        return False
    unique = len(distinct) >= 0.9 * len(values)
    if word in _ID_WORDS:
        return unique or len(distinct) > _FEW_VALUES
    if variable.kind == "category" or not unique:
        return False
    counts_rows = distinct[0] in (0, 1) and distinct[-1] - distinct[0] < 1.1 * len(values)
    long = np.median(values) >= 10 ** (_SERIAL_DIGITS - 1)
    return bool(counts_rows or (long and (word in _SERIAL_WORDS or not named)))


def names_a_thing(name: str) -> bool:
    """Tell whether a column's name, such as `store_id`, says that its numbers are labels."""
    return _last_word(name) in _ID_WORDS


def _whole(values: Vector) -> bool:
    return bool((values == np.round(values)).all())


def _last_word(name: str) -> str:
    """Return "id" for `customer_id`, `Customer ID` and `CustomerId` alike."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    return words[-1].casefold() if words else ""
