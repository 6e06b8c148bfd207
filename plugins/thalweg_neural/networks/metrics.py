"""How well predictions match the truth, in the user's units."""

import math

import numpy as np

from thalweg import Indices, Matrix, Vector
from thalweg_neural.datasets.dataset import coded_classes

_LEAST_PROBABILITY = 1e-15
"""As in the usual log loss of competitions: one sure mistake costs 35, not infinity."""


@np.errstate(all="ignore")
def regression_metrics(predicted: Matrix, actual: Matrix) -> dict[str, float]:
    """MSE, RMSE and MAE over all cells, and R² averaged over the targets.

    A target that does not vary has no R². It counts as 1 if it is met exactly, and otherwise as 0.
    """
    errors = predicted - actual
    squared = np.mean(errors**2, axis=0)
    varies = actual.max(axis=0) > actual.min(axis=0)
    r2 = np.where(varies, 1 - squared / actual.var(axis=0), squared == 0)
    mse, mae = float(squared.mean()), float(np.abs(errors).mean())
    return {"mse": mse, "rmse": math.sqrt(mse), "mae": mae, "r2": float(r2.mean())}


@np.errstate(all="ignore")
def class_metrics(outputs: Matrix, classes: Indices, chosen: Indices) -> dict[str, float]:
    """The outputs' MSE against the coded `classes`, and the share of rows wrongly `chosen`."""
    mse = np.mean((outputs - coded_classes(classes, outputs.shape[1])) ** 2)
    return {"mse": float(mse), "error": float(np.mean(chosen != classes))}


def log_losses(
    probabilities: Matrix, classes: Indices, least: float = _LEAST_PROBABILITY
) -> Vector:
    """Each row's negative logarithm of the probability given to the true class."""
    return -np.log(np.maximum(probabilities[np.arange(len(classes)), classes], least))
