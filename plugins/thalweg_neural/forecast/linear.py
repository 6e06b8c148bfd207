"""The linear part of a forecast: a simple rule, corrected by a ridge regression on the window."""

import attrs
import numpy as np

import thalweg
from thalweg_neural.forecast.windows import Window

_PENALTIES = np.logspace(-8, 3, 45)  # For each row: from none to all, four to a decade.
_OUTLIER = 8.0, 1000.0
"""The range of the bound on a departure, in spreads."""


def simple_rules(window: Window) -> thalweg.Matrix:
    """Return forecasts that need no fitting, each as a row of weights on the window.

    They are the last value, the recent mean, the running mean and, where the window reaches it,
    the last season's value with and without the change in level since then.
    """
    unit = np.eye(len(window.lags) + 2)
    lag = dict(zip(window.lags, unit, strict=False))
    rules = [lag[1], unit[-2], unit[-1]]
    if window.season > 1 and window.season + 1 in lag:
        rules += [lag[window.season], lag[window.season] + lag[1] - lag[window.season + 1]]
    return np.array(rules)


@attrs.frozen(eq=False)
class Linear:
    """Predicts the departure from `rule`, in units of each series' own typical change.

    Working in departures lets it follow a trend out of the range that it has seen, and lets series
    of any level and size share one model.
    """

    rule: thalweg.Vector
    short_rule: thalweg.Vector
    """The best rule that needs no season, for a series too short to fill a window."""
    weights: thalweg.Vector
    largest: float
    """The bound on a departure, which keeps a long forecast from exploding."""

    @classmethod
    def fit(
        cls, window: Window, inputs: thalweg.Matrix, spread: thalweg.Vector, targets: thalweg.Vector
    ) -> "Linear":
        """Start from the simple rule that fits best, and shrink the correction toward it."""
        rules = simple_rules(window)
        errors = in_spreads(targets[:, None] - inputs @ rules.T, spread)
        # The first change in a series that was nearly flat is any number of spreads.
        largest = float(np.quantile(np.abs(errors), 0.99, axis=0).min().clip(*_OUTLIER))
        errors = errors.clip(-largest, largest)
        losses = np.sum(errors**2, axis=0)
        best = int(losses.argmin())
        plain = cls(rules[best], rules[losses[:3].argmin()], np.empty(0), largest)
        design = np.column_stack([plain.features(inputs, spread), np.ones(len(inputs))])
        return attrs.evolve(plain, weights=_ridge(design, errors[:, best]))

    def features(self, inputs: thalweg.Matrix, spread: thalweg.Vector) -> thalweg.Matrix:
        """Return the windows as departures from the rule's forecast."""
        # Where the best rule follows the series, its running mean is no level to return to. It
        # would stand in for the passing of time, and prolong the old trend whatever happens.
        used = inputs if self.rule[-2:].any() else inputs[:, :-1]
        return in_spreads(used - (inputs @ self.rule)[:, None], spread)

    def departure(self, features: thalweg.Matrix) -> thalweg.Vector:
        """Return the predicted departure of the next value."""
        return features @ self.weights[:-1] + float(self.weights[-1])


def in_spreads(columns: thalweg.Matrix, spread: thalweg.Vector) -> thalweg.Matrix:
    """Divide each row by its spread. A series that has never moved gives zeros."""
    spread = spread[:, None]
    return np.divide(columns, spread, out=np.zeros_like(columns), where=spread > 0)


def _ridge(design: thalweg.Matrix, targets: thalweg.Vector) -> thalweg.Vector:
    """Solve a ridge regression, with the penalty that has the least leave-one-out error."""
    left, singular, right = np.linalg.svd(design, full_matrices=False)
    projected, leverage = left.T @ targets, left**2

    def left_out_error(penalty: float) -> float:
        kept = singular**2 / (singular**2 + penalty)
        residuals = (targets - left @ (kept * projected)) / np.maximum(1 - leverage @ kept, 1e-12)
        return float(residuals @ residuals)

    penalty = min(_PENALTIES * len(targets), key=left_out_error)
    return np.asarray(right.T @ (singular / (singular**2 + penalty) * projected))
