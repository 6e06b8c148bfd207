"""scikit-learn estimators, which prepare and train exactly as `thalweg train` does."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

import thalweg
from thalweg import Matrix
from thalweg_neural.datasets.dataset import Dataset
from thalweg_neural.options import NetworkOptions
from thalweg_neural.preparation.cleaner import Cleaner
from thalweg_neural.preparation.options import ColumnOptions
from thalweg_neural.training.trainer import Recipe, train_ensemble

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils import check_random_state
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "NetworkClassifier and NetworkRegressor need scikit-learn 1.6 or later. "
        "Install it with: pip install 'thalweg[sklearn]'"
    ) from error

# Gaps are filled in place, and never in the caller's array.
_INPUTS = {"dtype": np.float64, "ensure_all_finite": "allow-nan", "copy": True, "order": "F"}


@dataclasses.dataclass(repr=False, eq=False)  # scikit-learn has its own repr.
class _NetworkEstimator(BaseEstimator):  # type: ignore[misc]
    algorithm: str | thalweg.Algorithm | None = None
    _: dataclasses.KW_ONLY
    hidden: str | int | tuple[int, ...] | None = None
    activation: str | None = None
    decay: float | None = None
    validation: float | None = None
    options: Mapping[str, object] | None = None
    budget: int | None = None
    members: int | None = None
    outliers: str = "tame"
    random_state: int | np.random.RandomState | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _train(self, dataset: Dataset) -> None:
        owner = type(self).__name__
        named = {key: getattr(self, key) for key in ("hidden", "activation", "decay", "validation")}
        given = {key: value for key, value in named.items() if value is not None}
        given |= self.options or {}
        network = thalweg.configure(NetworkOptions(), given, owner) if given else None
        recipe = Recipe(network, self.algorithm, self.budget, self.members)
        outliers = thalweg.configure(ColumnOptions(), {"outliers": self.outliers}, owner).outliers
        # With no random_state, scikit-learn's helper would draw from NumPy's global generator.
        state = np.random.RandomState() if self.random_state is None else self.random_state
        seed = int(check_random_state(state).randint(2**31))

        dataset = dataset.with_copies_grouped()
        cleaner = Cleaner.fit(dataset.inputs, dataset.classes is not None, outliers == "tame")
        cleaner.apply(dataset.inputs)
        self.ensemble_ = train_ensemble(dataset, recipe, seed)
        self.cleaner_, self.trainer_ = cleaner, self.ensemble_.trainer

    def _answers(self, X: ArrayLike) -> Matrix:
        check_is_fitted(self, "ensemble_")
        inputs = validate_data(self, X, reset=False, **_INPUTS)
        return self.ensemble_.answers(self.cleaner_.apply(inputs))


class NetworkClassifier(ClassifierMixin, _NetworkEstimator):  # type: ignore[misc]
    """A neural-network classifier that needs no scaling and no tuning, and accepts NaN.

    With the defaults, the networks and their trainer are chosen from the data. `algorithm` takes
    any spec, such as "lm", "trainbr" or "pso:size=50+lm". `hidden`, `activation`, `decay` and
    `validation` are network options, and `options` holds any others. `budget` is in evaluations for
    each of `members` networks. `outliers="keep"` leaves extreme inputs as they are.

    After `fit`, `trainer_` describes what was trained, and `ensemble_` holds the networks.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train on all the rows."""
        inputs, labels = validate_data(self, X, y, ensure_min_samples=2, **_INPUTS)
        check_classification_targets(labels)
        classes, codes = np.unique(labels, return_inverse=True)
        if len(classes) < 2:
            raise thalweg.InputError("y holds only one class. Classification needs two or more.")
        self._train(Dataset(inputs, codes, tuple(range(len(classes)))))
        self.classes_ = classes
        return self

    def predict_proba(self, X: ArrayLike) -> Matrix:
        """Return each row's probability of each of `classes_`."""
        return self._answers(X)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return each row's likeliest class."""
        likeliest = self._answers(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])


class NetworkRegressor(RegressorMixin, _NetworkEstimator):  # type: ignore[misc]
    """A neural-network regressor for one target or several; see `NetworkClassifier`."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train on all the rows."""
        inputs, targets = validate_data(
            self, X, y, ensure_min_samples=2, multi_output=True, y_numeric=True, **_INPUTS
        )
        self._train(Dataset(inputs, targets.astype(np.float64).reshape(len(inputs), -1)))
        self._target_shape = targets.shape[1:]
        return self

    def predict(self, X: ArrayLike) -> Matrix:
        """Return the targets' values, in the shape that `y` had."""
        return self._answers(X).reshape(-1, *self._target_shape)
