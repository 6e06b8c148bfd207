"""Guessing which moves will pay, from those that have been evaluated.

A model takes the objective for a sum of weights, one for each feature that an ordering has. A move
changes few features, so each evaluation says much about their weights.
"""

from collections.abc import Callable

import numpy as np

from thalweg import Indices, Vector

MOST_WEIGHTS = 2**20
"""Beyond a thousand items features share weights, so that memory stays flat."""

RATE = 0.7
"""The share of its error that a model corrects at once; all of it suits only an exact model."""

MEMORY = 0.99
"""How much of a model's record counts after another evaluation."""


def tour(orders: Indices) -> Indices:
    """Which items are neighbours, in a ring that has no direction."""
    after = _following(orders)
    return _pairs(np.minimum(orders, after), np.maximum(orders, after))


def path(orders: Indices) -> Indices:
    """Which items are neighbours, and which are at the ends."""
    return tour(_with_depot(orders))


def one_way(orders: Indices) -> Indices:
    """Which item follows which, and which are first and last."""
    stops = _with_depot(orders)
    return _pairs(stops, _following(stops))


def assignment(orders: Indices) -> Indices:
    """Which item is in which place."""
    return _pairs(orders, np.arange(orders.shape[1]))


class Model:
    """Learns by normalised least mean squares, which is Kaczmarz's method on the changes seen."""

    def __init__(self, features: Callable[[Indices], Indices], n: int) -> None:
        self._features = features
        self._weights = np.zeros(min((n + 1) ** 2, MOST_WEIGHTS))
        self.error = 0.0

    def predict(self, orders: Indices) -> Vector:
        """Return the value of each ordering, but for a constant."""
        values: Vector = self._weights.take(self._features(orders), mode="wrap").sum(axis=1)
        return values

    def learn(self, pair: Indices, change: float) -> None:
        """Hear by how much the value changed from the first of two orderings to the second."""
        before, after = map(set, (self._features(pair) % len(self._weights)).tolist())
        gained, lost = sorted(after - before), sorted(before - after)
        weight = self._weights.item
        error = change - sum(map(weight, gained)) + sum(map(weight, lost))
        self.error = MEMORY * self.error + abs(error)
        if gained or lost:
            step = RATE * error / (len(gained) + len(lost))
            self._weights[gained] += step
            self._weights[lost] -= step


class Screen:
    """Ranks the neighbours of one ordering by whichever model has lately predicted best."""

    def __init__(self, n: int) -> None:
        self._models = [Model(features, n) for features in (tour, path, one_way, assignment)]

    def rank(self, order: Indices, neighbours: Indices) -> Indices:
        """Return the rows of `neighbours`, the most promising first."""
        model = min(self._models, key=lambda model: model.error)
        values = model.predict(np.concatenate([order[None], neighbours]))
        changes = values[1:] - values[0]
        # The same tour from another start would always look better than a real step uphill.
        changes[np.abs(changes) <= 1e-9 * np.abs(changes).max()] = np.inf
        return np.argsort(changes, kind="stable")

    def learn(self, order: Indices, neighbour: Indices, change: float) -> None:
        """Hear what a move did to the value."""
        pair = np.array([order, neighbour])
        for model in self._models:
            model.learn(pair, change)


def _pairs(first: Indices, second: Indices) -> Indices:
    numbered: Indices = first * first.shape[1] + second
    return numbered


def _following(orders: Indices) -> Indices:
    return np.concatenate([orders[:, 1:], orders[:, :1]], axis=1)


def _with_depot(orders: Indices) -> Indices:
    return np.concatenate([orders, np.full((len(orders), 1), orders.shape[1])], axis=1)
