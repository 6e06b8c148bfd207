"""One training run: its scaled rows, and the weights that have validated best so far."""

import functools
from collections.abc import Callable

import attrs
import numpy as np

import thalweg
from thalweg_neural.datasets.dataset import Dataset
from thalweg_neural.datasets.splits import Split
from thalweg_neural.networks.arithmetic import network_arithmetic
from thalweg_neural.networks.losses import Loss
from thalweg_neural.networks.metrics import score
from thalweg_neural.networks.model import Network
from thalweg_neural.networks.objective import Objective
from thalweg_neural.networks.perceptron import Perceptron
from thalweg_neural.networks.routes import GRADIENT_COST, best_route
from thalweg_neural.networks.scaling import Scaler
from thalweg_neural.networks.starts import draw_weights
from thalweg_neural.options import NetworkOptions
from thalweg_neural.validation import Validation

TYPICAL_WIDTH = 2.0
"""On scaled inputs most useful weights lie within ±1, however wide the box is."""

_ON_ALL_PARTS = ("mse", "error", "log_loss")
_START_STREAM = 1  # Apart from the streams of the split and of the algorithm.


class NetworkAdapter(thalweg.Adapter):
    """Scales a split of the rows by its training part, and evaluates networks on it."""

    gradient_cost = GRADIENT_COST

    @np.errstate(all="ignore")
    def __init__(
        self,
        shape: Perceptron,
        loss: Loss,
        dataset: Dataset,
        split: Split,
        options: NetworkOptions,
        seed: int,
    ) -> None:
        self._dataset, self._split, self._options = dataset, split, options
        targets = dataset.coded_targets(split.train, shape.sizes[-1])
        self._network = Network(
            shape,
            loss,
            np.empty(0),
            Scaler.fit(dataset.inputs[split.train], options.scaling),
            Scaler.fit(targets, _target_scaling(dataset, options)),
            dataset.classes,
        )
        self.objective = self._objective(split.train, options.decay)
        self._validation = None
        if len(split.validation):
            self._validation = Validation(self._objective(split.validation), options.patience)
        self._nominee: thalweg.Vector | None = None
        self._in_population = False

        self.rows = len(split.train)
        self._route = best_route(shape, loss, self.rows)
        self.linearization_cost = self._route.cost(shape.size, self.rows)
        self.scale = np.full(shape.size, min(TYPICAL_WIDTH, 2 * options.limit))
        self.start = self.sample(np.random.default_rng([seed, _START_STREAM]), 1)[0]

    @np.errstate(all="ignore")
    def value(self, x: thalweg.Vector) -> float:
        self._in_population = False
        return self.objective.value(x)

    @network_arithmetic
    def values(self, X: thalweg.Matrix) -> thalweg.Vector:
        self._in_population = True
        return self.objective.values(X)

    @network_arithmetic
    def gradient(
        self, x: thalweg.Vector, rows: thalweg.Indices | None = None
    ) -> tuple[float, thalweg.Vector]:
        self._in_population = False
        return self.objective.gradient(x, rows)

    @network_arithmetic
    def linearize(self, x: thalweg.Vector) -> thalweg.Linearization:
        self._in_population = False
        return self._linearizer(x)

    def sample(self, rng: np.random.Generator, n: int) -> thalweg.Matrix:
        objective, limit = self.objective, self._options.limit
        weights = draw_weights(objective.shape, self._options.init, objective.columns, rng, n)
        return weights.clip(-limit, limit)

    def improved(self, x: thalweg.Vector, value: float) -> bool:
        return self._validation is not None and self._validation.consider(x, self._in_population)

    def nominate(self, x: thalweg.Vector) -> bool:
        self._nominee, validation = x, self._validation
        # A nominated point has often just been heard of as the best, and must not count twice.
        return validation is not None and not validation.has_just_seen(x) and validation.consider(x)

    def conclude(self, x: thalweg.Vector) -> thalweg.Conclusion:
        choice = self._nominee if self._validation is None else self._validation.best()
        chosen = attrs.evolve(self._network, weights=np.array(x if choice is None else choice))
        metrics: dict[str, float] = {}
        for part, rows in attrs.asdict(self._split, recurse=False).items():
            if len(rows):
                scores = score(chosen, self._dataset, rows)
                shown = [name for name in scores if part == "test" or name in _ON_ALL_PARTS]
                metrics |= {f"{part}_{name}": scores[name] for name in shown}
        return thalweg.Conclusion(self.value(x), metrics, chosen)

    @functools.cached_property
    def _linearizer(self) -> Callable[[thalweg.Vector], thalweg.Linearization]:
        return self._route.linearizer(self.objective)

    def _objective(self, rows: thalweg.Indices, decay: float = 0.0) -> Objective:
        network, shape = self._network, self._network.shape
        columns = shape.columns(network.input_scaler.apply(self._dataset.inputs[rows]))
        targets = network.target_scaler.apply(self._dataset.coded_targets(rows, shape.sizes[-1]))
        return Objective(shape, network.loss, columns, np.ascontiguousarray(targets.T), decay)


def _target_scaling(dataset: Dataset, options: NetworkOptions) -> str:
    """One-hot targets are fitted as they are. Logistic outputs need the rest inside (0, 1)."""
    if dataset.scaled_targets or (dataset.classes and options.coding == "one-hot"):
        return "none"
    if options.output == "logistic":
        return "unit"
    return "none" if dataset.classes else options.scaling
