"""The mean loss of a network over a set of rows, and its gradient, in bounded memory."""

import functools
import math
from collections.abc import Iterator
from typing import TypeAlias

import attrs
import numpy as np

import thalweg
from thalweg_neural.networks.activations import Floats
from thalweg_neural.networks.arithmetic import threads_for_pass
from thalweg_neural.networks.losses import Loss
from thalweg_neural.networks.perceptron import Perceptron
from thalweg_neural.networks.population import PopulationLoss

BLOCK_BYTES = 384 * 1024  # A block's signals and its deltas fit the second-level cache together.

Pass: TypeAlias = tuple[list[Floats], list[Floats]]
"""Each layer's matrix, and the signal that enters it."""


def row_blocks(rows: int, most: int) -> Iterator[slice]:
    """Cut the rows into the fewest even blocks of at most `most`."""
    width = math.ceil(rows / math.ceil(rows / most)) if rows else 1
    return (slice(start, start + width) for start in range(0, rows, width))


def block_rows(shape: Perceptron) -> int:
    """How many rows pass through the network together with their signals still in cache."""
    return max(64, BLOCK_BYTES // (8 * sum(shape.sizes[1:])))


@attrs.frozen(eq=False)
class Objective:
    """weight × (summed loss + decay × |x|²), over scaled and transposed rows."""

    shape: Perceptron
    loss: Loss
    columns: thalweg.Matrix
    targets: thalweg.Matrix
    decay: float = 0.0
    _latest: dict[bytes, Pass] = attrs.field(factory=dict, init=False, repr=False)

    @property
    def rows(self) -> int:
        """The number of rows."""
        return int(self.targets.shape[1])

    @functools.cached_property
    def weight(self) -> float:
        """The factor between sum-of-squares units and the objective."""
        return self.loss.weight(*self.targets.shape)

    def forward(self, x: thalweg.Vector, columns: Floats) -> Pass:
        """Send some columns up to the last layer. The result is shared, and must not be changed.

        A pass over all rows at once is kept, since methods ask for the value and then for the
        derivatives at the same point.
        """
        if columns is not self.columns:
            layers = self.shape.layers(x)
            return layers, self.shape.signals(layers, columns)
        if (key := x.tobytes()) not in self._latest:
            self._latest.clear()
            layers = self.shape.layers(x.copy())
            self._latest[key] = layers, self.shape.signals(layers, columns)
        return self._latest[key]

    def value(self, x: thalweg.Vector) -> float:
        """The objective, in double precision."""
        total = self.decay * float(x @ x) if self.decay else 0.0
        with threads_for_pass(len(x) * self.rows):
            for columns, targets in self._blocks:
                layers, signals = self.forward(x, columns)
                total += float(self.loss.totals(layers[-1] @ signals[-1], targets))
        return self.weight * total

    def values(self, X: thalweg.Matrix) -> thalweg.Vector:
        """The objective at each row of `X`, to single precision."""
        with threads_for_pass(X.size * self.rows):
            totals = self._population.totals(X)
        if self.decay:
            totals += self.decay * np.vecdot(X, X)
        return self.weight * totals

    def gradient(
        self, x: thalweg.Vector, rows: thalweg.Indices | None = None
    ) -> tuple[float, thalweg.Vector]:
        """The objective and its gradient, or their unbiased estimates from some of the rows."""
        if rows is None:
            blocks, weight = self._blocks, self.weight
        else:
            batch, width = self._by_row.take(rows, axis=0).T, len(self.columns)
            blocks = self._cut(batch[:width], batch[width:])
            weight = self.weight * self.rows / len(rows)
        with threads_for_pass(len(x) * (self.rows if rows is None else len(rows))):
            total, by_layer = self._backpropagate(x, *blocks[0])
            for block in blocks[1:]:
                more, parts = self._backpropagate(x, *block)
                total += more
                for so_far, part in zip(by_layer, parts, strict=True):
                    so_far += part
        value, gradient = weight * total, self.shape.flat_gradient(x, by_layer)
        gradient *= 2 * weight
        if self.decay:
            value += self.weight * self.decay * float(x @ x)
            gradient += (2 * self.weight * self.decay) * x
        return value, gradient

    def _backpropagate(
        self, x: thalweg.Vector, columns: Floats, targets: Floats
    ) -> tuple[float, list[Floats]]:
        """A block's summed loss, and half its derivative by each layer's matrix."""
        layers, signals = self.forward(x, columns)
        total, slope = self.loss.total_and_slope(layers[-1] @ signals[-1], targets)
        deltas = self.shape.backward(layers, signals, slope)
        return total, [delta @ signal.T for delta, signal in zip(deltas, signals, strict=True)]

    def _cut(self, columns: Floats, targets: Floats) -> list[tuple[Floats, Floats]]:
        if columns.shape[1] <= self._block_rows:
            return [(columns, targets)]
        blocks = row_blocks(columns.shape[1], self._block_rows)
        return [(columns[:, block], targets[:, block]) for block in blocks]

    @functools.cached_property
    def _block_rows(self) -> int:
        return block_rows(self.shape)

    @functools.cached_property
    def _blocks(self) -> list[tuple[Floats, Floats]]:
        return self._cut(self.columns, self.targets)

    @functools.cached_property
    def _by_row(self) -> thalweg.Matrix:
        """The data with each row in one place, so that a mini-batch is quick to gather."""
        table = np.empty((self.rows, len(self.columns) + len(self.targets)))
        return np.concatenate([self.columns.T, self.targets.T], axis=1, out=table)

    @functools.cached_property
    def _population(self) -> PopulationLoss:
        return PopulationLoss(self.shape, self.loss, self.columns, self.targets)
