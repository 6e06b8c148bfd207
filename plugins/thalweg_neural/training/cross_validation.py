"""The default for small and middling tables: cross-validation picks the weight decay.

Wide ReLU networks, each blind to one fold of the rows, move from decay to decay by L-BFGS for as
long as their loss on those folds clearly falls, and then finish on all rows. A second kind is
trained on the same folds, and the two are blended evenly unless the folds clearly prefer one.

The sizes, budgets and decays are empirical; tests/benchmarks/bench_estimators.py measures them.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from thalweg import Matrix, Vector
from thalweg_neural.datasets.splits import Split, count_groups, folds
from thalweg_neural.networks.metrics import log_losses
from thalweg_neural.networks.model import Network
from thalweg_neural.networks.routes import GRADIENT_COST
from thalweg_neural.training.runs import Members, Runs, ScaledData

_FOLDS = 5  # Each member holds out a fifth of the rows.
_FEW_ROWS = 1000  # Below it a few confident mistakes decide a log loss, so it takes a third fold.
_LBFGS = "lbfgs:memory=10"  # The runs are too short to use a longer memory.

# Wide enough that the decay limits the fit and the width does not, within a bounded time.
_UNITS, _UNITS_PER_OUTPUT, _MOST_UNITS = 36, 3, 96
# Steps at each decay. More rows hold more detail, which takes more steps to fit.
_GRADIENTS, _ROWS_PER_EXTRA_GRADIENT = 16, 200
# Decays half a decade apart, so that a warm start from the last one is close.
_FIRST_DECAY, _LIGHTER, _HEAVIER = 2.5, (0.8, 0.25), (8.0, 25.0)

# Stopping early does the regularising, so the decay is light.
_EARLY_DECAY, _EARLY_GRADIENTS = 0.3, 25
# Small enough that Levenberg-Marquardt takes no longer than the wide networks do.
_SMOOTH_UNITS, _SMOOTH_WEIGHTS, _SMOOTH_STEPS, _DEAREST_LINEARIZATION = 8, 120, 25, 150


class CrossValidation:
    """One training by cross-validation, with `members` networks of each kind."""

    def __init__(self, data: ScaledData, runs: Runs, members: int | None) -> None:
        self._data, self._runs, dataset = data, runs, data.dataset
        members = members or (3 if dataset.classes and dataset.rows < _FEW_ROWS else 2)
        count = min(_FOLDS, count_groups(dataset.rows, dataset.groups))
        self._splits: list[Split] = []
        while len(self._splits) < members:
            held = folds(dataset.rows, dataset.labels, count, runs.seed(), dataset.groups)
            self._splits += [Split(np.delete(data.everything.train, fold), fold) for fold in held]
        del self._splits[members:]
        self._units = min(_UNITS + _UNITS_PER_OUTPUT * dataset.outputs(), _MOST_UNITS)
        self._budget = (_GRADIENTS + dataset.rows // _ROWS_PER_EXTRA_GRADIENT) * GRADIENT_COST
        # A member's runs: the first decay, the further ones, the finish, and the second kind.
        runs.share = 1 / (members * (len(_LIGHTER) + 3))

    def train(self) -> list[Members]:
        """Return the kinds of network that have a share in the answer."""
        decay, wide = self._follow_decay()
        others, kind = self._stop_early() if self._data.dataset.classes else self._fit_smoothly()
        blend = self._blend(wide, others) if others else 0.0
        if blend < 1:
            wide = [self._descend(self._data.everything, decay, start) for start in wide]
        words = f"{self._units} ReLU units by lbfgs, with decay {decay:g}"
        return [Members(wide, words, 1 - blend), Members(others, kind, blend)]

    def _follow_decay(self) -> tuple[float, list[Network]]:
        """Move from the first decay while that clearly helps, looking first at lighter ones."""
        chosen, best = _FIRST_DECAY, self._descend_all(_FIRST_DECAY, ())
        lowest = self._losses(self._held_out(best))
        for decays in (_LIGHTER, _HEAVIER):
            for decay in decays:
                networks = self._descend_all(decay, best)
                if not _clearly_lower(losses := self._losses(self._held_out(networks)), lowest):
                    break
                chosen, best, lowest = decay, networks, losses
            if chosen != _FIRST_DECAY:
                break
        return chosen, best

    def _descend_all(self, decay: float, starts: Sequence[Network]) -> list[Network]:
        """Train a network for each fold, from `starts` or else from random weights."""
        pairs = itertools.zip_longest(self._splits, starts)
        return [self._descend(Split(split.train), decay, start) for split, start in pairs]

    def _descend(
        self, split: Split, decay: float, start: Network | None, budget: int = 0
    ) -> Network:
        """Train one wide network. Validation rows in the split make it stop early."""
        problem = self._data.problem(split, self._units, activation="relu", decay=decay)
        return self._runs.train(problem, _LBFGS, budget or self._budget, start)

    def _stop_early(self) -> tuple[list[Network], str]:
        """Networks that stay near their random start, and so make fewer confident mistakes."""
        budget = _EARLY_GRADIENTS * GRADIENT_COST
        networks = [self._descend(split, _EARLY_DECAY, None, budget) for split in self._splits]
        return networks, f"{self._units} ReLU units stopped early"

    def _fit_smoothly(self) -> tuple[list[Network], str]:
        """Small Bayesian tanh networks, which win on smooth laws; none where LM is too dear."""
        weights_per_unit = self._data.dataset.inputs.shape[1] + 1
        units = min(_SMOOTH_UNITS, max(2, _SMOOTH_WEIGHTS // weights_per_unit))
        problems = [self._data.problem(Split(split.train), units) for split in self._splits]
        cost = problems[0].linearization_cost
        if "residuals" not in problems[0].offers or cost > _DEAREST_LINEARIZATION:
            return [], ""
        networks = [self._runs.train(p, "bayes-lm", _SMOOTH_STEPS * (cost + 1)) for p in problems]
        return networks, f"{units} tanh units by bayes-lm"

    def _blend(self, first: Sequence[Network], second: Sequence[Network]) -> float:
        """Return the second kind's share. An even one insures against the mistakes of each."""
        a, b = self._held_out(first), self._held_out(second)
        best, lowest = 0.5, self._losses((a + b) / 2)
        for blend in (0.25, 0.0, 0.75, 1.0):
            if _clearly_lower(losses := self._losses(a + blend * (b - a)), lowest):
                best, lowest = blend, losses
        return best

    def _held_out(self, networks: Sequence[Network]) -> Matrix:
        """Each network's answers on the fold that it has not seen."""
        inputs, pairs = self._data.dataset.inputs, zip(networks, self._splits, strict=True)
        return np.concatenate([n.answers(inputs[split.validation]) for n, split in pairs])

    def _losses(self, given: Matrix) -> Vector:
        """The loss of each held-out row."""
        dataset = self._data.dataset
        actual = dataset.targets[np.concatenate([split.validation for split in self._splits])]
        return log_losses(given, actual) if dataset.classes else ((given - actual) ** 2).sum(axis=1)


def _clearly_lower(losses: Vector, rival: Vector) -> bool:
    """Ask for a gain of one standard error, since a few held-out rows favour much by chance."""
    gains = rival - losses
    return bool(gains.mean() > gains.std() / np.sqrt(len(gains)))
