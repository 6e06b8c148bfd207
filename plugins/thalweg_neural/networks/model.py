"""A trained network as plain data, working in the user's units."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray

import thalweg
from thalweg.files import plain
from thalweg_neural.datasets.dataset import Label, as_matrix
from thalweg_neural.networks.activations import ACTIVATIONS
from thalweg_neural.networks.arithmetic import threads_for_pass
from thalweg_neural.networks.losses import LOSSES, Loss
from thalweg_neural.networks.objective import block_rows, row_blocks
from thalweg_neural.networks.perceptron import Perceptron
from thalweg_neural.networks.radial import RadialBasis
from thalweg_neural.networks.scaling import Scaler

FORMAT_VERSION = 1


@attrs.frozen(eq=False)
class Network:
    """Weights, with the scaling that they were trained under.

    It is the `model` of a network problem's result: the weights with the lowest validation loss
    among all improvements. With no validation rows it holds `x`, or for `bayes-lm` the regularised
    weights. A classifier has `classes`, and an output for each or a single one that counts them
    from 1.
    """

    shape: Perceptron
    loss: Loss
    weights: thalweg.Vector = attrs.field(repr=False)
    input_scaler: Scaler = attrs.field(repr=False)
    target_scaler: Scaler = attrs.field(repr=False)
    classes: tuple[Label, ...] | None = None

    def outputs(self, X: ArrayLike) -> thalweg.Matrix:
        """The outputs in the targets' units, of shape (rows, outputs)."""
        inputs, shape = as_matrix(X, "X"), self.shape
        if inputs.shape[1] != shape.sizes[0]:
            raise thalweg.InputError(
                f"X has {inputs.shape[1]} columns, and the network was trained on "
                f"{shape.sizes[0]}. Give the same columns in the same order."
            )
        outputs = np.empty((len(inputs), shape.sizes[-1]))
        with np.errstate(all="ignore"), threads_for_pass(shape.size * len(inputs)):
            layers = shape.layers(self.weights)
            for block in row_blocks(len(inputs), block_rows(shape)):
                columns = shape.columns(self.input_scaler.apply(inputs[block]))
                z = layers[-1] @ shape.signals(layers, columns)[-1]
                outputs[block] = self.loss.activate(z).T
            return self.target_scaler.invert(outputs)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """A label for each row, or for quantities an array of shape (rows, targets)."""
        outputs = self.outputs(X)
        return outputs if self.classes is None else np.array(self.classes)[self.choose(outputs)]

    def choose(self, outputs: thalweg.Matrix) -> thalweg.Indices:
        """The index of the class that each row of outputs stands for."""
        is_ordinal = outputs.shape[1] == 1
        chosen = np.rint(self._rank(outputs)[:, 0]) if is_ordinal else outputs.argmax(axis=1)
        return np.asarray(chosen, dtype=np.intp)

    def probabilities(self, X: ArrayLike) -> thalweg.Matrix:
        """For each row, a share for each of `classes`.

        Outputs trained under squared error need not be shares, so these are the nearest that are,
        and can be exactly 0; train with ``loss=cross-entropy`` where probabilities matter.
        An ordinal output is divided between the two classes beside it.
        """
        if self.classes is None:
            raise thalweg.InputError("This network predicts quantities. Use predict.")
        outputs = self.outputs(X)
        if outputs.shape[1] == 1:
            distances = np.abs(self._rank(outputs) - np.arange(len(self.classes)))
            return np.asarray(np.maximum(1 - distances, 0.0))
        return _onto_simplex(outputs) if self.loss.squares else outputs

    def answers(self, X: ArrayLike) -> thalweg.Matrix:
        """What an ensemble averages: `probabilities` for classes, else `outputs`."""
        return self.outputs(X) if self.classes is None else self.probabilities(X)

    def to_dict(self) -> dict[str, Any]:
        """The network as strict JSON data, as the manual's page on networks describes it."""
        return {
            "version": FORMAT_VERSION,
            "model": self.shape.kind,
            "activation": self.shape.activation.name,
            "output": self.loss.output,
            "inputs": plain(attrs.asdict(self.input_scaler)),
            "layers": [layer.tolist() for layer in self.shape.unpack(self.weights)],
            "targets": plain(attrs.asdict(self.target_scaler)),
            "classes": None if self.classes is None else list(self.classes),
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Network":
        """Read what `to_dict` wrote, checking all of it."""
        try:
            if "heads" in data:
                raise thalweg.InputError(
                    "This is a whole model, as `thalweg train --out` writes, and not one network. "
                    "Read it with thalweg_neural.load(path)."
                )
            if data["version"] != FORMAT_VERSION:
                raise thalweg.InputError(
                    f"The network is stored in format {data['version']!r:.20}, and this release "
                    f"reads format {FORMAT_VERSION}. Upgrade Thalweg, or train it again."
                )
            return cls._read(data)
        except thalweg.InputError:
            raise
        except (LookupError, TypeError, ValueError, OverflowError) as error:
            cause = f"{error!s:.40} is missing or unknown" if isinstance(error, KeyError) else error
            raise thalweg.InputError(
                f"The stored network is damaged ({cause}). Restore it, or train it again."
            ) from None

    @classmethod
    def _read(cls, data: Mapping[str, Any]) -> "Network":
        layers = [finite(layer) for layer in data["layers"]]
        sizes = (layers[0].shape[1] - 1, *map(len, layers))
        radial = {"mlp": False, "rbf": True}[data["model"]]
        shape = RadialBasis(sizes) if radial else Perceptron(sizes, ACTIVATIONS[data["activation"]])
        if [layer.shape for layer in layers] != shape.shapes or (radial and len(layers) != 2):
            raise ValueError("its layers do not fit each other")
        classes = data["classes"]
        labelled = isinstance(classes, list) and all(isinstance(label, Label) for label in classes)
        if classes is not None and not (
            labelled and len(classes) > 1 and sizes[-1] in (1, len(classes))
        ):
            raise ValueError("its classes do not fit its outputs")
        return cls(
            shape,
            LOSSES[data["output"]],
            np.concatenate(layers, axis=None),
            _scaler_from_dict(data["inputs"], sizes[0]),
            _scaler_from_dict(data["targets"], sizes[-1]),
            None if classes is None else tuple(classes),
        )

    def _rank(self, outputs: thalweg.Matrix) -> thalweg.Matrix:
        """An ordinal output as a position among the classes, from 0."""
        return np.clip(np.nan_to_num(outputs - 1), 0.0, len(self.classes or ()) - 1.0)


def _onto_simplex(outputs: thalweg.Matrix) -> thalweg.Matrix:
    """The nearest rows that are not negative and sum to 1. The classes keep their order."""
    outputs = outputs - outputs.max(axis=1, keepdims=True)
    sums = np.cumsum(np.sort(outputs, axis=1)[:, ::-1], axis=1)
    level = ((sums - 1) / np.arange(1, outputs.shape[1] + 1)).max(axis=1, keepdims=True)
    return np.asarray(np.maximum(outputs - level, 0.0))


def _scaler_from_dict(data: Mapping[str, Any], columns: int) -> Scaler:
    scaler = Scaler(finite(data["centre"]), finite(data["spread"]))
    if not scaler.centre.shape == scaler.spread.shape == (columns,) or scaler.spread.min() < 0:
        raise ValueError("its scaling does not fit its layers")
    return scaler


def finite(
    values: Any, fault: str = "it holds a value that is not a finite number"
) -> thalweg.Matrix:
    """Stored numbers as an array, or a `ValueError` that says `fault`."""
    array = np.array(values, dtype=np.float64)
    if not np.isfinite(array).all():
        raise ValueError(fault)
    return array
