"""A radial-basis network whose centres, spreads and output weights are all trained."""

from collections.abc import Sequence
from typing import ClassVar

import attrs
import numpy as np

import thalweg
from thalweg_neural.networks.activations import GAUSSIAN, Activation, Floats
from thalweg_neural.networks.perceptron import Perceptron


@attrs.frozen
class RadialBasis(Perceptron):
    """One layer of units exp(-β|x - c|²), with β = exp(-s) / inputs, under an ordinary last layer.

    A unit's weights are its centre c and then s, the logarithm of its squared spread, so every
    vector is a valid network. The exponent is linear in (x, |x|², 1). On those columns the network
    is a perceptron, and it shares every fast path of one.
    """

    kind: ClassVar[str] = "rbf"

    activation: Activation = GAUSSIAN

    def columns(self, inputs: thalweg.Matrix) -> thalweg.Matrix:
        return super().columns(np.column_stack([inputs, np.vecdot(inputs, inputs)]))

    def layers(self, x: Floats) -> list[Floats]:
        """The first matrix holds -β|x - c|² multiplied out: β (2c, -1, -|c|²)."""
        units, last = self.unpack(x)
        centres, sharpness = units[..., :-1], self._sharpness(units)
        lengths = np.vecdot(centres, centres)[..., None]
        first = np.concatenate([2 * centres, -np.ones_like(lengths), -lengths], axis=-1)
        return [sharpness * first, last]

    def flat_gradient(self, x: thalweg.Vector, by_layer: Sequence[Floats]) -> thalweg.Vector:
        first, last = by_layer
        return super().flat_gradient(x, [self._tangents(x) @ first[:, :, None], last])

    def sensitivities(self, x: thalweg.Vector, signals: Sequence[Floats]) -> Sequence[Floats]:
        columns, hidden = signals
        tangents = self._tangents(x)
        return [np.tensordot(tangents, columns, axes=1), hidden]

    def _sharpness(self, units: Floats) -> Floats:
        """Each unit's β."""
        sharpness: Floats = np.exp(-units[..., -1:]) / self.sizes[0]
        return sharpness

    def _tangents(self, x: thalweg.Vector) -> thalweg.Matrix:
        """How each unit's row of the first matrix moves with each of that unit's weights."""
        units, inputs = self.unpack(x)[0], self.sizes[0]
        twice = 2 * self._sharpness(units)
        tangents = np.zeros((len(units), inputs + 1, inputs + 2))
        tangents[:, range(inputs), range(inputs)] = twice
        tangents[:, :-1, -1] = -twice * units[:, :-1]
        tangents[:, -1] = -self.layers(x)[0]
        return tangents
