"""The loss of a whole population at once, in single precision.

The first layers of many networks are one matrix product, activations run in place, later layers
are batched products, and the work goes in tiles that stay in the processor's cache. Single
precision is enough to rank candidates; everything that is reported is scored again in double.
"""

import math

import numpy as np

import thalweg
from thalweg_neural.networks.activations import Floats
from thalweg_neural.networks.losses import Loss
from thalweg_neural.networks.perceptron import Perceptron

TILE_BYTES = 768 * 1024  # The signals of one tile stay in the second-level cache.
MOST_TILE_ROWS = 1024  # Leaves room in a tile for many members, which share its rows.


class PopulationLoss:
    """Summed losses over fixed rows. It keeps its buffers between calls, so one run owns it."""

    def __init__(self, shape: Perceptron, loss: Loss, columns: Floats, targets: Floats) -> None:
        self._shape, self._loss = shape, loss
        rows, cells = columns.shape[1], TILE_BYTES // 4
        units = sum(shape.sizes[1:])
        tiles = math.ceil(rows / min(MOST_TILE_ROWS, max(64, cells // units)))
        width = math.ceil(rows / tiles)
        self._tiles = [
            (
                np.ascontiguousarray(columns[:, start : start + width], np.float32),
                np.ascontiguousarray(targets[:, start : start + width], np.float32),
            )
            for start in range(0, rows, width)
        ]
        self._group = max(1, cells // (units * width))
        self._buffers: dict[tuple[int, int], list[Floats]] = {}

    def totals(self, X: thalweg.Matrix) -> thalweg.Vector:
        """The summed loss of each row of `X`."""
        totals = np.zeros(len(X))
        layers = self._shape.layers(X.astype(np.float32))
        group = math.ceil(len(X) / max(1, math.ceil(len(X) / self._group))) or 1
        for start in range(0, len(X), group):
            first, *later = (layer[start : start + group] for layer in layers)
            members = len(first)
            # Ordered by unit and then member, the product leaves room for one row of ones.
            first = first.transpose(1, 0, 2).reshape(-1, first.shape[2])
            for columns, targets in self._tiles:
                z = self._forward(first, later, columns, members)
                totals[start : start + group] += self._loss.totals(z, targets)
        return totals

    def _forward(self, first: Floats, later: list[Floats], columns: Floats, members: int) -> Floats:
        """The last layer's products for one tile, of shape (members, outputs, rows)."""
        rows = columns.shape[1]
        if not later:
            return (first @ columns).reshape(-1, members, rows).transpose(1, 0, 2)
        signals = self._signals(members, rows)
        np.matmul(first, columns, out=signals[0][:-1].reshape(-1, rows))
        self._shape.activation.apply(signals[0][:-1])
        for layer, below, above in zip(later, signals, signals[1:], strict=False):
            np.matmul(layer, below.transpose(1, 0, 2), out=above[:-1].transpose(1, 0, 2))
            self._shape.activation.apply(above[:-1])
        return later[-1] @ signals[-1].transpose(1, 0, 2)

    def _signals(self, members: int, rows: int) -> list[Floats]:
        """A buffer (units + 1, members, rows) for each hidden layer, whose last slab is ones."""
        if (members, rows) not in self._buffers:
            if len(self._buffers) >= 8:
                self._buffers.clear()
            self._buffers[members, rows] = [
                np.ones((units + 1, members, rows), np.float32) for units in self._shape.sizes[1:-1]
            ]
        return self._buffers[members, rows]
