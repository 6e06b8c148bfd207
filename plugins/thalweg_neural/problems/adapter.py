"""One training run: its scaled rows, its validation and its scores.

`SupervisedAdapter` holds all that does not depend on how a network is computed. Another kind of
network subclasses it as `NetworkAdapter` does, and is then split, scaled and scored alike.
"""

import abc
import functools
from collections.abc import Callable

import attrs
import numpy as np

import thalweg
from thalweg import Indices, Matrix, Vector
from thalweg_neural.datasets.dataset import Dataset, coded_classes
from thalweg_neural.datasets.splits import Split
from thalweg_neural.networks import metrics
from thalweg_neural.networks.arithmetic import network_arithmetic
from thalweg_neural.networks.model import Network
from thalweg_neural.networks.objective import Objective
from thalweg_neural.networks.routes import GRADIENT_COST, best_route
from thalweg_neural.networks.scaling import Scaler
from thalweg_neural.networks.starts import draw_weights
from thalweg_neural.options import NetworkOptions
from thalweg_neural.problems.design import Layers
from thalweg_neural.problems.validation import Validation

TYPICAL_WIDTH = 2.0
"""On scaled inputs most useful weights lie within ±1, however wide the box is."""

_ON_ALL_PARTS = ("mse", "error", "log_loss")
"""The scores that training and validation rows get too; the others are for the test rows."""

_START_STREAM = 1  # Apart from the streams of the split and of the algorithm.


class SupervisedAdapter(thalweg.Adapter):
    """Scales a split by its training rows, and keeps and scores the best validated weights."""

    gradient_cost = GRADIENT_COST

    @np.errstate(all="ignore")
    def __init__(self, dataset: Dataset, split: Split, options: NetworkOptions) -> None:
        self.dataset, self.split, self.options = dataset, split, options
        self.rows = len(split.train)
        self.input_scaler = Scaler.fit(dataset.inputs[split.train], options.scaling)
        self.target_scaler = Scaler.fit(self._targets(split.train), self._target_scaling())
        self.objective = self.objective_on(*self._scaled(split.train), options.decay)
        self._validation = None
        if len(split.validation):
            held_out = self.objective_on(*self._scaled(split.validation), 0.0)
            self._validation = Validation(held_out, options.patience)
        self._nominee: Vector | None = None
        self._in_population = False

    @abc.abstractmethod
    def objective_on(self, inputs: Matrix, targets: Matrix, decay: float) -> Objective:
        """The mean loss on some scaled rows, as a function of the weights."""

    @abc.abstractmethod
    def model_at(self, x: Vector) -> Network:
        """The network with these weights and this run's scaling."""

    @np.errstate(all="ignore")
    def value(self, x: Vector) -> float:
        self._in_population = False
        return self.objective.value(x)

    @network_arithmetic
    def values(self, X: Matrix) -> Vector:
        self._in_population = True
        return self.objective.values(X)

    @network_arithmetic
    def gradient(self, x: Vector, rows: Indices | None = None) -> tuple[float, Vector]:
        self._in_population = False
        return self.objective.gradient(x, rows)

    def improved(self, x: Vector, value: float) -> bool:
        return self._validation is not None and self._validation.consider(x, self._in_population)

    def nominate(self, x: Vector) -> bool:
        self._nominee, validation = x, self._validation
        # A nominated point has often just been heard of as the best, and must not count twice.
        return validation is not None and not validation.has_just_seen(x) and validation.consider(x)

    def conclude(self, x: Vector) -> thalweg.Conclusion:
        choice = self._nominee if self._validation is None else self._validation.best()
        model = self.model_at(np.array(x if choice is None else choice))
        scores = {
            f"{part}_{name}": value
            for part, rows in attrs.asdict(self.split, recurse=False).items()
            for name, value in (self.score(model, rows) if len(rows) else {}).items()
            if part == "test" or name in _ON_ALL_PARTS
        }
        return thalweg.Conclusion(self.value(x), scores, model)

    def score(self, model: Network, rows: Indices) -> dict[str, float]:
        """The model's metrics on some rows, in the user's units."""
        outputs, actual = model.outputs(self.dataset.inputs[rows]), self.dataset.targets[rows]
        if self.dataset.classes is None:
            return metrics.regression_metrics(outputs, actual)
        scores = metrics.class_metrics(outputs, actual, model.choose(outputs))
        if not model.loss.squares:
            # Hardly clipped, so that it agrees with the objective.
            losses = metrics.log_losses(outputs, actual, least=float(np.finfo(float).tiny))
            scores["log_loss"] = float(losses.mean())
        return scores

    def _scaled(self, rows: Indices) -> tuple[Matrix, Matrix]:
        inputs = self.input_scaler.apply(self.dataset.inputs[rows])
        return inputs, self.target_scaler.apply(self._targets(rows))

    def _targets(self, rows: Indices) -> Matrix:
        targets, outputs = self.dataset.targets[rows], self.dataset.outputs(self.options.coding)
        return targets if self.dataset.classes is None else coded_classes(targets, outputs)

    def _target_scaling(self) -> str:
        """One-hot targets are fitted as they are. Logistic outputs need the rest inside (0, 1)."""
        dataset, options = self.dataset, self.options
        if dataset.scaled_targets or (dataset.classes and options.coding == "one-hot"):
            return "none"
        if options.output == "logistic":
            return "unit"
        return "none" if dataset.classes else options.scaling


class NetworkAdapter(SupervisedAdapter):
    """A run of a built-in network: a perceptron, or radial-basis units."""

    def __init__(
        self, layers: Layers, dataset: Dataset, split: Split, options: NetworkOptions, seed: int
    ) -> None:
        self._shape, self._loss = shape, loss = layers
        super().__init__(dataset, split, options)
        self._route = best_route(shape, loss, self.rows)
        self.linearization_cost = self._route.cost(shape.size, self.rows)
        self.scale = np.full(shape.size, min(TYPICAL_WIDTH, 2 * options.limit))
        self.start = self.sample(np.random.default_rng([seed, _START_STREAM]), 1)[0]

    def objective_on(self, inputs: Matrix, targets: Matrix, decay: float) -> Objective:
        columns = self._shape.columns(inputs)
        return Objective(self._shape, self._loss, columns, np.ascontiguousarray(targets.T), decay)

    def model_at(self, x: Vector) -> Network:
        scalers = self.input_scaler, self.target_scaler
        return Network(self._shape, self._loss, x, *scalers, self.dataset.classes)

    @np.errstate(all="ignore")
    def sample(self, rng: np.random.Generator, n: int) -> Matrix:
        weights = draw_weights(self._shape, self.options.init, self.objective.columns, rng, n)
        return weights.clip(-self.options.limit, self.options.limit)

    @network_arithmetic
    def linearize(self, x: Vector) -> thalweg.Linearization:
        self._in_population = False
        return self._linearizer(x)

    @functools.cached_property
    def _linearizer(self) -> Callable[[Vector], thalweg.Linearization]:
        return self._route.linearizer(self.objective)
