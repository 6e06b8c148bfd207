"""Finding rows that are copies of each other, so that a split can keep them on one side.

A test row whose copy was trained on measures memory, not prediction. But where the inputs take few
values, independent observations are often equal, new rows will be equal to them too, and holding
out all of one kind would both spoil the model and understate it. So repeats count as copies only
where chance does not explain them.
"""

from collections.abc import Collection, Iterable

import numpy as np
from numpy.typing import NDArray

from thalweg import Indices, Vector

HARMLESS_COPIES = 0.01
"""A share of copies flatters a mean error by at most that share of itself."""

FEWEST_GROUPS = 10
"""With fewer distinct rows the table is a list of cases, and no split could spare one."""

_FEW_VALUES = 20
"""Decimals that take more values than this are measurements, which do not meet by chance."""

_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio, as in Fibonacci hashing


def group_copies(inputs: Collection[Vector], targets: Collection[Vector]) -> Indices | None:
    """Number the rows so that copies share a number; None if there are none to speak of.

    Both arguments hold columns. A group's number is that of its first row.
    """
    input_keys = _keys(inputs)
    rows = len(input_keys)
    if len(np.unique(input_keys)) >= (1 - HARMLESS_COPIES) * rows:
        return None
    _, first, cases, sizes = np.unique(
        input_keys, return_index=True, return_inverse=True, return_counts=True
    )
    groups, target_keys = first[cases], _keys(targets)
    # Equal inputs with different outcomes were observed separately.
    observed = np.isin(groups, groups[target_keys != target_keys[groups]])
    groups[observed] = np.flatnonzero(observed)
    distinct = len(np.unique(groups))
    if not FEWEST_GROUPS <= distinct < (1 - HARMLESS_COPIES) * rows:
        return None
    equal_pairs = float(sizes @ (sizes - 1)) / (rows * (rows - 1))
    return groups if equal_pairs > 2 * _chance_of_equal_rows(inputs) else None


def _keys(columns: Iterable[Vector]) -> NDArray[np.uint64]:
    """Hash each row, since sorting whole rows would take seconds on a large table."""
    keys = np.zeros(1, np.uint64)
    for column in columns:
        # Zeros and NaN each have several patterns of bits.
        bits = np.where(np.isnan(column), np.nan, column + 0.0).view(np.uint64)
        keys = (keys ^ bits ^ (bits >> 32)) * _MIXER
        keys ^= keys >> 29
    return keys


def _chance_of_equal_rows(columns: Iterable[Vector]) -> float:
    """How often two rows would be equal if each column were drawn on its own."""
    chance = 1.0
    for column in columns:
        values, counts = np.unique(column, return_counts=True)
        if len(values) > _FEW_VALUES and (values % 1 > 0).any():
            return 0.0
        chance *= float(counts @ counts) / len(column) ** 2
    return chance
