"""Ways to form JᵀJ without ever holding the Jacobian J.

The derivative of a residual by a layer's weights is an outer product, delta ⊗ signal: how the
residual moves with each unit's sum, and what entered the layer. Each class works through the rows
in blocks, and its `matrix(x)` has the upper triangle of JᵀJ.
"""

import abc
import functools
import itertools
from collections.abc import Iterator, Sequence

import numpy as np

import thalweg
from thalweg_neural.networks.activations import Floats
from thalweg_neural.networks.moments import add_gram, folded, outer, pairs, unfold
from thalweg_neural.networks.objective import Objective, row_blocks

BLOCK_BYTES = 512 * 1024  # A block of J stays in the second-level cache.
MOST_BLOCK_BYTES = 32 * 1024 * 1024  # Bounds the memory of the longer blocks of a large network.
MOST_KEPT_BYTES = 16 * 1024 * 1024  # For the inputs' products, which are the same at every step.


def jacobian_factors(
    objective: Objective, x: thalweg.Vector, columns: Floats
) -> tuple[Sequence[Floats], Sequence[Floats]]:
    """Each layer's deltas, of shape (residuals per row, units, rows), and its signals."""
    shape = objective.shape
    layers, signals = objective.forward(x, columns)
    slopes = objective.loss.residual_slopes(layers[-1] @ signals[-1])
    deltas = shape.backward(layers, signals, slopes)
    return deltas, shape.sensitivities(x, signals)


class Gram(abc.ABC):
    """One run's means of forming JᵀJ."""

    def __init__(self, objective: Objective) -> None:
        self._objective, self._shape = objective, objective.shape
        width = len(objective.columns)
        self._input_pairs = width * (width + 1) // 2
        self._keeps_pairs = 8 * self._input_pairs * objective.rows <= MOST_KEPT_BYTES
        # Blocks fit the cache, unless longer ones are needed to repay adding to a large matrix.
        row_bytes = 8 * self._cells_per_row()
        rows = max(BLOCK_BYTES // row_bytes, 128, self._shape.size // 4)
        rows = min(rows, max(1, MOST_BLOCK_BYTES // row_bytes))
        self._spans = list(row_blocks(objective.rows, rows))
        self._blocks = self._cut(objective.columns)

    @abc.abstractmethod
    def matrix(self, x: thalweg.Vector) -> thalweg.Matrix:
        """A new matrix with the upper triangle of JᵀJ at `x`."""

    def _cells_per_row(self) -> int:
        return self._shape.size

    def _cut(self, array: Floats) -> list[Floats]:
        """The array's columns in the blocks that the rows are worked through."""
        return [array] if len(self._spans) == 1 else [array[:, span] for span in self._spans]

    def _blocks_and_pairs(self) -> Iterator[tuple[Floats, Floats]]:
        """Each block with the products of its inputs, which are kept if there is room."""
        if self._keeps_pairs:
            return zip(self._blocks, self._kept_pairs, strict=True)
        return ((columns, folded(columns[None])) for columns in self._blocks)

    @functools.cached_property
    def _kept_pairs(self) -> list[Floats]:
        return self._cut(folded(self._objective.columns[None]))


class Stacked(Gram):
    """For any network: a block of J for each output in turn, multiplied by itself."""

    def matrix(self, x: thalweg.Vector) -> thalweg.Matrix:
        size, spans = self._shape.size, self._shape.spans
        matrix = np.zeros((size, size))
        for columns in self._blocks:
            deltas, signals = jacobian_factors(self._objective, x, columns)
            block = np.empty((size, columns.shape[1]))
            for output in range(len(deltas[0])):
                for delta, signal, span in zip(deltas, signals, spans, strict=True):
                    outer(delta[output], signal, out=block[span])
                add_gram(block, matrix)
        return matrix


class Paired(Gram):
    """For perceptrons with many outputs, whose number then hardly matters.

    The block of two layers is Σ (δδ'ᵀ) ⊗ (aa'ᵀ) over rows and outputs. Only the first factor
    depends on the output, so that sum is taken before the large product over rows.
    """

    def matrix(self, x: thalweg.Vector) -> thalweg.Matrix:
        shapes, spans = self._shape.shapes, self._shape.spans
        layer_pairs = list(itertools.combinations_with_replacement(range(len(shapes)), 2))
        moments: dict[tuple[int, int], Floats] = {}
        for columns, input_pairs in self._blocks_and_pairs():
            deltas, signals = jacobian_factors(self._objective, x, columns)
            for a, b in layer_pairs:
                if a == b:
                    by_units = folded(deltas[a])
                    by_signals = folded(signals[a][None]) if a else input_pairs
                else:
                    by_units = np.einsum("kin,kjn->ijn", deltas[a], deltas[b])
                    by_signals = outer(signals[a], signals[b])
                moment: Floats = by_units.reshape(-1, columns.shape[1]) @ by_signals.T
                moments[a, b] = np.add(moment, moments.get((a, b), 0.0), out=moment)

        matrix = np.zeros((self._shape.size, self._shape.size))
        for (a, b), moment in moments.items():
            (units, width), (other_units, other_width) = shapes[a], shapes[b]
            target = matrix[spans[a], spans[b]].reshape(units, width, other_units, other_width)
            if a == b:
                unfold(moment, target)
            else:
                target.transpose(0, 2, 1, 3)[...] = moment.reshape(units, other_units, width, -1)
        return matrix

    def _cells_per_row(self) -> int:
        return 2 * (max(self._shape.sizes) + 1) ** 2


class Shared(Gram):
    """For one hidden layer under linear outputs, at the price of a single output.

    Every output's rows of J are the same matrix [slope ⊗ input, hidden] up to column factors, the
    output weights. One Gram matrix serves them all.
    """

    def matrix(self, x: thalweg.Vector) -> thalweg.Matrix:
        (units, width), (outputs, hidden) = self._shape.shapes
        among_inner, across, among_hidden = self._moments(x)
        inner = units * width
        fan_out = x[inner:].reshape(outputs, hidden)[:, :-1]
        matrix = np.zeros((self._shape.size, self._shape.size))
        target = matrix[:inner, :inner].reshape(units, width, units, width)
        self._place_inner(among_inner, fan_out.T @ fan_out, target)
        target = matrix[:inner, inner:].reshape(units, width, outputs, hidden)
        np.multiply(across[:, :, None], fan_out.T[:, None, :, None], out=target)
        for start in range(inner, len(matrix), hidden):
            matrix[start : start + hidden, start : start + hidden] = among_hidden
        return matrix

    def _place_inner(self, moment: Floats, factors: Floats, target: Floats) -> None:
        """Write the first layer's block: its moment, with a factor for each pair of units."""
        np.multiply(moment, factors[:, None, :, None], out=target)

    def _moments(self, x: thalweg.Vector) -> tuple[Floats, Floats, Floats]:
        """The Gram matrix's three parts, with each unit's weights on an axis of their own."""
        shape = self._shape
        (units, width), (_, hidden) = shape.shapes
        inner = units * width
        gram = np.zeros((inner + hidden, inner + hidden))
        for columns in self._blocks:
            _, signals = self._objective.forward(x, columns)
            factors = np.empty((len(gram), columns.shape[1]))
            slope = shape.activation.slope(signals[1][:-1])
            outer(slope, shape.sensitivities(x, signals)[0], out=factors[:inner])
            factors[inner:] = signals[1]
            add_gram(factors, gram)
        return (
            gram[:inner, :inner].reshape(units, width, units, width),
            gram[:inner, inner:].reshape(units, width, hidden),
            gram[inner:, inner:],
        )

    def _cells_per_row(self) -> int:
        return int(self._shape.spans[0].stop)


class SharedFolded(Shared):
    """The same for a perceptron in half the products: pairs of slopes by pairs of inputs."""

    def _place_inner(self, moment: Floats, factors: Floats, target: Floats) -> None:
        moment *= factors[pairs(len(factors))][:, None]
        unfold(moment, target)

    def _moments(self, x: thalweg.Vector) -> tuple[Floats, Floats, Floats]:
        (units, width), (_, size) = self._shape.shapes
        sums: list[Floats] = []
        for columns, input_pairs in self._blocks_and_pairs():
            _, (_, hidden) = self._objective.forward(x, columns)
            slope = self._shape.activation.slope(hidden[:-1])
            # The outer product is taken with the narrower of the two signals.
            if size <= width:
                across = (outer(slope, hidden) @ columns.T).reshape(units, size, width).mT
            else:
                across = (outer(slope, columns) @ hidden.T).reshape(units, width, size)
            parts: list[Floats] = [folded(slope[None]) @ input_pairs.T, across, hidden @ hidden.T]
            for part, so_far in zip(parts, sums, strict=False):
                part += so_far
            sums = parts
        return sums[0], sums[1], sums[2]

    def _cells_per_row(self) -> int:
        (units, width), (_, size) = self._shape.shapes
        formed = units * size // 2 + units * min(size, width)
        return formed if self._keeps_pairs else formed + self._input_pairs
