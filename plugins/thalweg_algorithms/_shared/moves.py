"""Moves on an ordering. Each returns, for `count` neighbours, the place that each item had."""

import numpy as np

from thalweg import Indices

LONGEST_PIECE = 3
"""The most items that Or's move carries (Or, 1976)."""


def reverse(rng: np.random.Generator, n: int, count: int) -> Indices:
    """2-opt: turn a stretch round, which changes two of a tour's edges."""
    places, first, last = _stretches(rng, n, count)
    return np.where((first <= places) & (places <= last), first + last - places, places)


def shift(rng: np.random.Generator, n: int, count: int) -> Indices:
    """Or-opt: carry a short piece from one end of a stretch to the other."""
    places, first, last = _stretches(rng, n, count)
    length = last - first + 1
    piece = np.minimum(rng.geometric(0.5, (count, 1)), np.minimum(LONGEST_PIECE, length - 1))
    turn = np.where(rng.random((count, 1)) < 0.5, piece, length - piece)
    turned = places + np.where(places + turn > last, turn - length, turn)
    return np.where((first <= places) & (places <= last), turned, places)


def swap(rng: np.random.Generator, n: int, count: int) -> Indices:
    """Exchange two items and leave all others in their places, as an assignment wants."""
    places, first, last = _stretches(rng, n, count)
    return np.where((places == first) | (places == last), first + last - places, places)


MOVES = (reverse, shift, swap)


def _stretches(rng: np.random.Generator, n: int, count: int) -> tuple[Indices, Indices, Indices]:
    """Return all places, and a column each of the first and the last of random stretches."""
    one = rng.integers(n, size=(count, 1))
    other = (one + rng.integers(1, n, size=(count, 1))) % n
    return np.arange(n), np.minimum(one, other), np.maximum(one, other)
