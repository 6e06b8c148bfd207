"""The order of evaluations whose rows hold a value, so many inequalities, and equalities."""

import math

import numpy as np

from thalweg import Indices, Matrix, Vector


def breaches(outputs: Matrix, inequalities: int) -> Matrix:
    """The constraints as inequalities: an equality by its size."""
    return np.hstack([outputs[:, 1 : 1 + inequalities], np.abs(outputs[:, 1 + inequalities :])])


def violations(outputs: Matrix, inequalities: int) -> Vector:
    """The sum of the breaches, each over its largest; inf for a failure or a missing number."""
    excess = np.maximum(breaches(outputs, inequalities), 0)
    is_complete = np.isfinite(outputs).all(axis=1)
    units = excess[is_complete].max(axis=0, initial=1e-300)
    totals = np.full(len(outputs), math.inf)
    totals[is_complete] = (excess[is_complete] / units).sum(axis=1)
    return totals


def ranking(outputs: Matrix, inequalities: int) -> Indices:
    """The rows from best to worst: by violation, and then by value."""
    if outputs.shape[1] == 1:
        return outputs[:, 0].argsort(kind="stable")
    return np.lexsort((outputs[:, 0], violations(outputs, inequalities)))
