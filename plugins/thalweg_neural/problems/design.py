"""From options and data to a network's shape and loss, refusing what cannot work."""

import thalweg
from thalweg_neural.datasets.dataset import Dataset
from thalweg_neural.networks.activations import ACTIVATIONS
from thalweg_neural.networks.losses import LOSSES, Loss
from thalweg_neural.networks.perceptron import Perceptron
from thalweg_neural.networks.radial import RadialBasis
from thalweg_neural.options import NetworkOptions

Layers = tuple[Perceptron, Loss]
"""A network without its weights."""

MOST_WEIGHTS, MOST_LAYERS = 5_000_000, 100
"""Far past what trains in reasonable time on a processor."""

MOST_TARGET_CELLS = 200_000_000
"""Rows times outputs. Past it lies a column of names that was taken for one of classes."""

_COPIES = 40
"""Vectors of weights that training holds at once, as in L-BFGS or a small swarm."""


def design(dataset: Dataset, options: NetworkOptions) -> Layers:
    """The layers and the loss that the options describe for this data."""
    inputs, outputs = dataset.inputs.shape[1], dataset.outputs(options.coding)
    sizes = (inputs, *options.hidden_widths(inputs, outputs), outputs)
    if conflict := _conflict(dataset, options, len(sizes) - 2):
        raise thalweg.InputError(f"{dataset.name}: {conflict}")
    activation = ACTIVATIONS[options.activation]
    shape = RadialBasis(sizes) if options.model == "rbf" else Perceptron(sizes, activation)
    if excess := _excess(shape, dataset.rows):
        raise thalweg.InputError(f"{dataset.name}: {excess}")
    return shape, LOSSES["softmax" if options.loss == "cross-entropy" else options.output]


def _conflict(dataset: Dataset, options: NetworkOptions, depth: int) -> str | None:
    """Say which options contradict each other or the data, if any do."""
    entropy, ordinal = options.loss == "cross-entropy", options.coding == "ordinal"
    if dataset.classes is None and (entropy or ordinal):
        key = "loss=cross-entropy" if entropy else "coding=ordinal"
        return f"{key} is for classes, and the target is a quantity. Leave it out."
    if entropy and (ordinal or options.output != "linear"):
        key = "coding" if ordinal else "output"
        return f"loss=cross-entropy has one softmax output for each class. Leave out {key}."
    if options.model == "rbf":
        if depth != 1:
            return "model=rbf has one hidden layer. Give hidden a single width, such as 8."
        if options.activation != "tanh" or options.init != "glorot":
            return "model=rbf has Gaussian units, started on rows. Leave out activation and init."
    return None


def _excess(shape: Perceptron, rows: int) -> str | None:
    """Say which limit on size is passed, with the memory that it would take."""
    if len(shape.shapes) > MOST_LAYERS:
        return f"{len(shape.shapes):,} layers are over the limit of {MOST_LAYERS}. Lower hidden."
    if shape.size > MOST_WEIGHTS:
        return (
            f"the network would have {shape.size:,} weights and need about "
            f"{8 * _COPIES * shape.size // 10**9:,} GB to train; the limit is {MOST_WEIGHTS:,} "
            "weights. Lower hidden, or use fewer columns."
        )
    if (cells := rows * shape.sizes[-1]) > MOST_TARGET_CELLS:
        return (
            f"{rows:,} rows of {shape.sizes[-1]:,} outputs would need about {32 * cells // 10**9:,}"
            f" GB; the limit is {MOST_TARGET_CELLS:,} cells. Use fewer rows or classes."
        )
    return None
