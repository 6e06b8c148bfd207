"""Keeping the weights that do best on the validation rows."""

import math

import numpy as np

import thalweg
from thalweg_neural.networks.objective import Objective

# Candidates are screened about a population at a time, and fewer if that would take over 512 kB.
_MOST_QUEUED, _QUEUE_CELLS = 60, 2**16


class Validation:
    """Scores candidates on rows that are not trained on, and says when patience has run out."""

    def __init__(self, objective: Objective, patience: int | None) -> None:
        self._objective, self._patience = objective, patience
        self._best: thalweg.Vector | None = None
        self._lowest, self._misses = math.inf, 0
        self._latest = np.empty(0)
        self._queue: list[thalweg.Vector] = []

    def best(self) -> thalweg.Vector | None:
        """The candidate with the lowest validation loss, if any had a finite one."""
        self._drain()
        return self._best

    def has_just_seen(self, x: thalweg.Vector) -> bool:
        """Whether `x` is the latest candidate."""
        return np.array_equal(x, self._latest)

    def consider(self, x: thalweg.Vector, from_population: bool = False) -> bool:
        """Take in a candidate, and return whether to stop.

        Unless patience needs an answer at once, the members of a population wait to be screened
        together, at the precision in which they were chosen.
        """
        self._latest = x
        if from_population and self._patience is None:
            self._queue.append(x)
            if len(self._queue) >= min(_MOST_QUEUED, _QUEUE_CELLS // len(x)):
                self._drain()
            return False
        self._score(x)
        return self._misses == self._patience

    @np.errstate(all="ignore")
    def _score(self, x: thalweg.Vector) -> None:
        loss = self._objective.value(x)
        if loss < self._lowest:
            self._best, self._lowest, self._misses = x, loss, 0
        else:
            self._misses += 1

    @np.errstate(all="ignore")
    def _drain(self) -> None:
        """Screen the waiting candidates together, and score the best in double precision."""
        if self._queue:
            losses = self._objective.values(np.array(self._queue))
            self._score(self._queue[np.nan_to_num(losses, nan=math.inf).argmin()])
            self._queue.clear()
