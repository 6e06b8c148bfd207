"""The default trainer for small and middling tables: cross-validation picks the weight decay.

Wide ReLU networks, each blind to one fold of the rows, move from decay to decay by L-BFGS for as
long as their loss on those folds clearly falls, and then finish on all rows. A second kind is
trained on the same folds, and the two are blended evenly unless the folds clearly prefer one.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from thalweg import Indices, Matrix, Vector
from thalweg_neural.datasets.splits import Split, count_groups, folds
from thalweg_neural.networks.model import Network
from thalweg_neural.networks.routes import GRADIENT_COST
from thalweg_neural.training.ensemble import Ensemble, answers
from thalweg_neural.training.scores import log_losses
from thalweg_neural.training.workshop import Workshop

_FOLDS = 5
_FEW_ROWS = 1000
_LBFGS = "lbfgs:memory=10"

_UNITS, _UNITS_PER_OUTPUT, _MOST_UNITS = 36, 3, 96
_GRADIENTS, _ROWS_PER_EXTRA_GRADIENT = 16, 200
_FIRST_DECAY, _LIGHTER, _HEAVIER = 2.5, (0.8, 0.25), (8.0, 25.0)

_EARLY_DECAY, _EARLY_GRADIENTS = 0.3, 25
_SMOOTH_UNITS, _SMOOTH_WEIGHTS, _SMOOTH_STEPS = 8, 120, 25
_DEAREST_LINEARIZATION = 150


class _Stage(NamedTuple):
    decay: float
    networks: Sequence[Network]
    losses: Vector


class Committee:
    """One training by cross-validation, with `members` networks of each kind."""

    def __init__(self, workshop: Workshop, members: int | None) -> None:
        self._workshop, dataset = workshop, workshop.dataset
        self._classes = dataset.classes is not None
        # A few confident mistakes decide a log loss, so a small table needs a third fold.
        members = members or (3 if self._classes and dataset.rows < _FEW_ROWS else 2)
        held: list[Indices] = []
        count = min(_FOLDS, count_groups(dataset.rows, dataset.groups))
        while len(held) < members:
            held += folds(dataset.rows, dataset.labels, count, workshop.seed(), dataset.groups)
        self._splits = [Split(np.delete(workshop.everything.train, f), f) for f in held[:members]]
        outputs = len(dataset.classes) if dataset.classes else dataset.targets.shape[1]
        self._units = min(_UNITS + _UNITS_PER_OUTPUT * outputs, _MOST_UNITS)
        # More rows hold more detail, which takes more steps to fit.
        self._budget = (_GRADIENTS + dataset.rows // _ROWS_PER_EXTRA_GRADIENT) * GRADIENT_COST
        self._share = 1 / (members * (len(_LIGHTER) + 3))

    def train(self) -> tuple[Ensemble, str]:
        """Return the ensemble, and a description of it."""
        decay, wide, _ = self._follow_decay()
        others, kind = self._stop_early() if self._classes else self._fit_smoothly()
        blend = self._blend(wide, others) if others else 0.0
        ensemble, words = Ensemble((), ()), []
        if blend < 1:
            finished = [self._descend(self._workshop.everything, decay, start) for start in wide]
            ensemble += Ensemble.of_equals(finished, 1 - blend)
            words.append(f"{len(wide)} × {self._units} ReLU units by lbfgs, with decay {decay:g}")
        if blend > 0:
            ensemble += Ensemble.of_equals(others, blend)
            words.append(f"{len(others)} × {kind}")
        return ensemble, ", averaged with ".join(words)

    def _follow_decay(self) -> _Stage:
        """Move from the first decay while that clearly helps, looking first at lighter ones."""
        best = first = self._stage(_FIRST_DECAY, ())
        for decays in (_LIGHTER, _HEAVIER):
            for decay in decays:
                stage = self._stage(decay, best.networks)
                if not _clearly_lower(stage.losses, best.losses):
                    break
                best = stage
            if best is not first:
                break
        return best

    def _stage(self, decay: float, starts: Sequence[Network]) -> _Stage:
        pairs = itertools.zip_longest(self._splits, starts)
        networks = [self._descend(Split(split.train), decay, start) for split, start in pairs]
        return _Stage(decay, networks, self._losses(self._held_out(networks)))

    def _descend(self, split: Split, decay: float, start: Network | None) -> Network:
        problem = self._workshop.problem(split, self._units, "relu", decay)
        weights = None if start is None else start.weights
        return self._workshop.train(problem, _LBFGS, self._budget, self._share, weights)

    def _stop_early(self) -> tuple[list[Network], str]:
        """Networks that stay near their random start, and so make fewer confident mistakes."""
        shop, budget = self._workshop, _EARLY_GRADIENTS * GRADIENT_COST
        problems = [shop.problem(s, self._units, "relu", _EARLY_DECAY) for s in self._splits]
        networks = [shop.train(problem, _LBFGS, budget, self._share) for problem in problems]
        return networks, f"{self._units} ReLU units stopped early"

    def _fit_smoothly(self) -> tuple[list[Network], str]:
        """Small Bayesian tanh networks, which win on smooth laws; none where LM is too dear."""
        shop = self._workshop
        units = min(_SMOOTH_UNITS, max(2, _SMOOTH_WEIGHTS // (shop.dataset.inputs.shape[1] + 1)))
        problems = [shop.problem(Split(split.train), units, "tanh") for split in self._splits]
        cost = problems[0].linearization_cost
        if "residuals" not in problems[0].offers or cost > _DEAREST_LINEARIZATION:
            return [], ""
        budget = _SMOOTH_STEPS * (cost + 1)
        networks = [shop.train(problem, "bayes-lm", budget, self._share) for problem in problems]
        return networks, f"{units} tanh units by bayes-lm"

    def _blend(self, first: Sequence[Network], second: Sequence[Network]) -> float:
        """Return the second kind's share. An even one insures against the mistakes of each."""
        a, b = self._held_out(first), self._held_out(second)
        best, lowest = 0.5, self._losses((a + b) / 2)
        for blend in (0.25, 0.0, 0.75, 1.0):
            losses = self._losses(a + blend * (b - a))
            if _clearly_lower(losses, lowest):
                best, lowest = blend, losses
        return best

    def _held_out(self, networks: Sequence[Network]) -> Matrix:
        inputs, pairs = self._workshop.dataset.inputs, zip(networks, self._splits, strict=True)
        return np.concatenate([answers(n, inputs[split.validation]) for n, split in pairs])

    def _losses(self, given: Matrix) -> Vector:
        rows = np.concatenate([split.validation for split in self._splits])
        actual = self._workshop.dataset.targets[rows]
        return log_losses(given, actual) if self._classes else ((given - actual) ** 2).sum(axis=1)


def _clearly_lower(losses: Vector, rival: Vector) -> bool:
    """Ask for a gain of one standard error, since a few held-out rows favour much by chance."""
    gains = rival - losses
    return bool(gains.mean() > gains.std() / np.sqrt(len(gains)))
