"""Training a network, as a problem that any algorithm can be given."""

import functools
import hashlib
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

import thalweg
from thalweg_neural.datasets.dataset import Dataset, Kind
from thalweg_neural.datasets.splits import Split, choose_split
from thalweg_neural.networks.routes import MOST_BYTES, best_route
from thalweg_neural.options import NetworkOptions
from thalweg_neural.problems import comparing
from thalweg_neural.problems.adapter import NetworkAdapter
from thalweg_neural.problems.design import design

_PRECISION = 1e-8  # As for the objective: two exact fits tie, whatever their rounding errors.


class NetworkProblem(thalweg.Problem):
    """Minimise a network's mean loss over the training rows.

    Each run's seed decides its split, and so its scaling, and its starting weights. Calling the
    problem gives the objective of the run with seed 0.

    In a result, `x` and `fun` are the weights with the lowest objective and that objective, in
    scaled units and with any decay. `model` is a `Network`, and `metrics` holds its scores in the
    user's units: `train_mse`, `validation_mse` and `test_mse`; for classes also the three `_error`
    shares and, with cross-entropy, `_log_loss`; for quantities also `test_rmse`, `test_mae` and
    `test_r2`, averaged over the targets. A part with no rows has no metrics.
    """

    adapter_type = NetworkAdapter

    def __init__(self, dataset: Dataset, options: NetworkOptions | None = None) -> None:
        self.dataset, self.options = dataset, options or NetworkOptions()
        self.shape, self.loss = design(dataset, self.options)
        # The parts have much the same sizes for every seed.
        split = self.split(0)
        if self.options.patience and not len(split.validation):
            raise thalweg.InputError(
                f"{dataset.name}: patience watches validation rows, and this split has none. "
                "Add validation=0.2, or leave out patience."
            )
        self._route = best_route(self.shape, self.loss, len(split.train))
        self.linearization_cost = self._route.cost(self.shape.size, len(split.train))
        box = np.tile([-self.options.limit, self.options.limit], (self.shape.size, 1))
        super().__init__(self.f, box, name=dataset.name)
        # The method serves. Stored, it would be a cycle that holds the data until a collection.
        del self.f

    def f(self, x: thalweg.Vector) -> float:
        return self._first_run.value(x)

    @property
    def offers(self) -> frozenset[str]:
        """Residuals are offered only where the Gauss-Newton matrices fit in memory."""
        fits = self._route.memory <= MOST_BYTES
        return frozenset({"bounds", "gradient", "minibatch", *(["residuals"] if fits else [])})

    @property
    def default_budget(self) -> int:
        # Forward passes: each weight adds a little, up to some seconds of work on a small table.
        return min(5000 + 50 * self.dimension, 100_000)

    @property
    def line_up(self) -> tuple[str, ...]:
        return comparing.LINE_UP

    @property
    def measures(self) -> list[thalweg.Measure]:
        # The loss of predicting the mean, or about 1 for classes, is the unit of the precision.
        with np.errstate(all="ignore"):
            unit = 1.0 if self.dataset.classes else float(self.dataset.targets.var(axis=0).mean())
        loss = "mse" if self.loss.squares else "log_loss"
        names = [f"{part}_{loss}" for part in ("train", "test")]
        return comparing.measures(names, _PRECISION * unit if np.isfinite(unit) else 0.0)

    def why_not(self, need: str) -> str | None:
        """Say why the linearisation is not offered, with an estimate."""
        if need != "residuals" or need in self.offers:
            return None
        return (
            f"linearising {self.dimension:,} weights on this many rows would take about "
            f"{self._route.memory / 2**30:,.1f} GB, and the limit is {MOST_BYTES / 2**30:g} GB. "
            "Use lbfgs or adam, or lower hidden."
        )

    def split(self, seed: int) -> Split:
        """The rows that the run with this seed trains, validates and tests on."""
        data = self.dataset
        return choose_split(data.rows, data.labels, self.options, seed, data.split, data.groups)

    def dataset_for(self, split: Split) -> Dataset:
        """The data that a run sees. Override it to fit some preparation on the training rows."""
        return self.dataset

    def adapter(self, seed: int) -> NetworkAdapter:
        split = self.split(seed)
        return self.adapter_type(
            (self.shape, self.loss), self.dataset_for(split), split, self.options, seed
        )

    def fingerprint(self) -> str:
        """A digest of the options and the data, which decide every value."""
        settings = [getattr(self.options, name) for name in attrs.fields_dict(NetworkOptions)]
        return hashlib.sha256(repr((settings, self.dataset.checksum())).encode()).hexdigest()

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the cached run, which holds a second copy of the data."""
        return {name: value for name, value in vars(self).items() if name != "_first_run"}

    @functools.cached_property
    def _first_run(self) -> NetworkAdapter:
        return self.adapter(0)


def problem(
    X: ArrayLike,
    y: ArrayLike,
    *,
    task: Kind = "auto",
    name: str = "network",
    rows: Split | None = None,
    **options: object,
) -> NetworkProblem:
    """Return the problem of training a network to predict `y` from the rows of `X`.

    Args:
        X: Finite numbers, of shape (rows, inputs).
        y: A label or a quantity for each row, or quantities of shape (rows, targets).
        task: "classification" or "regression". By default text, booleans, and integers that repeat
            and take at most 20 values are classes.
        name: What tables and messages call the problem.
        rows: The training, validation and test rows, in place of a split drawn for each run.
        **options: Any of `NetworkOptions`, such as ``hidden="16x8"``.
    """
    settings = thalweg.configure(NetworkOptions, options, name)
    if rows is not None and not isinstance(rows, Split):
        raise thalweg.InputError("rows must be a thalweg_neural.Split(train, validation, test).")
    if rows is not None and {settings.split, settings.test, settings.validation} != {None}:
        raise thalweg.InputError("rows settles the split. Leave out split, test and validation.")
    return NetworkProblem(Dataset.from_arrays(X, y, task, rows, name), settings)
