"""What the ways of training share: seeds, progress, scaled rows, and running an algorithm."""

import functools
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import attrs
import numpy as np

import thalweg
from thalweg_neural.datasets.dataset import Dataset
from thalweg_neural.datasets.splits import Split
from thalweg_neural.networks.model import Network
from thalweg_neural.networks.scaling import Scaler
from thalweg_neural.options import LARGEST_LIMIT, NetworkOptions
from thalweg_neural.problems.network import NetworkProblem

Advance: TypeAlias = Callable[[float], None]
"""Hears of each further share of the work that is done."""

# On a small table, looking an algorithm up or checking options takes a tenth as long as its run.
_algorithm = functools.cache(thalweg.algorithm)
_options = functools.cache(NetworkOptions)


class Members(NamedTuple):
    """Networks of one kind, in words, and the share of the answer that they have together."""

    networks: list[Network]
    kind: str
    share: float = 1.0


class Runs:
    """The runs of one training. Each gets a fresh seed, and counts as `share` of the work."""

    def __init__(self, seed: int | range, advance: Advance | None = None) -> None:
        """`seed` is that of a generator of the runs' seeds, or else the range of them."""
        rng = np.random.default_rng(seed)
        drawn = (int(rng.integers(2**32)) for _ in itertools.count())
        self._seeds = iter(seed) if isinstance(seed, range) else drawn
        self._advance, self.share = advance, 1.0

    def seed(self) -> int:
        """Return a fresh seed."""
        return next(self._seeds)

    def train(
        self,
        problem: NetworkProblem,
        algorithm: str | thalweg.Algorithm,
        budget: float,
        start: Network | None = None,
    ) -> Network:
        """Run an algorithm on a problem, and return the network that it ends with."""
        done = 0.0

        def report(spent: float) -> None:
            nonlocal done
            if self._advance:
                self._advance(self.share * (spent - done) / budget)
            done = spent

        result = thalweg.minimize(
            problem,
            x0=start.weights if start else None,
            algorithm=_algorithm(algorithm) if isinstance(algorithm, str) else algorithm,
            budget=round(budget),
            seed=self.seed(),
            callback=(lambda progress: report(progress.spent)) if self._advance else None,
        )
        report(budget)
        if not isinstance(result.model, Network):
            raise thalweg.ThalwegError(f"Training failed: {result.message}")
        return result.model


class ScaledData:
    """Rows that are scaled once for all their splits, so that weights can move between those."""

    def __init__(self, dataset: Dataset) -> None:
        self._inputs = _input_scaler(dataset.inputs)
        self._targets = None if dataset.classes else Scaler.fit(dataset.targets, "standard")
        inputs = self._inputs.apply(dataset.inputs)
        (rows, width), self._basis = inputs.shape, None
        if width > 2 * rows:
            # Weights outside the span of the rows would learn nothing, so a wide table is turned
            # onto axes within it. Their length keeps the unit variance that starts assume.
            self._basis = np.linalg.qr(inputs.T).Q * np.sqrt(rows / width)
            inputs = inputs @ self._basis
        targets = self._targets.apply(dataset.targets) if self._targets else dataset.targets
        self.dataset = attrs.evolve(dataset, inputs=inputs, targets=targets)
        self.everything = Split(np.arange(rows))

    def problem(self, split: Split, units: int, **options: Any) -> NetworkProblem:
        """Return the problem of fitting one hidden layer, or none, to the split's rows."""
        loss = "cross-entropy" if self.dataset.classes else "mse"
        # A warm start must lie inside the box, which only derivative-free search has a use for.
        fixed = _options(hidden=(units,), scaling="none", limit=LARGEST_LIMIT, loss=loss, **options)
        return NetworkProblem(attrs.evolve(self.dataset, split=split), fixed)

    def in_users_units(self, network: Network) -> Network:
        """Put the scaling into a network, so that it takes and gives unscaled values."""
        if self._basis is not None:
            first, *later = network.shape.unpack(network.weights)
            first = np.column_stack([first[:, :-1] @ self._basis.T, first[:, -1]])
            shape = attrs.evolve(network.shape, sizes=(len(self._basis), *network.shape.sizes[1:]))
            weights = np.concatenate([first, *later], axis=None, dtype=np.float64)
            network = attrs.evolve(network, shape=shape, weights=weights)
        targets = self._targets or network.target_scaler
        return attrs.evolve(network, input_scaler=self._inputs, target_scaler=targets)


def _input_scaler(inputs: thalweg.Matrix) -> Scaler:
    scaler = Scaler.fit(inputs, "standard")
    low, high = inputs.min(axis=0), inputs.max(axis=0)
    # At unit variance, the 0/1 input of a rare label would outshout every other.
    two_valued = ((inputs == low) | (inputs == high)).all(axis=0)
    return Scaler(scaler.centre, np.where(two_valued, high / 2 - low / 2, scaler.spread))
