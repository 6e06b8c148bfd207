"""Which variables matter: total Sobol indices of a Gaussian process fitted to the trials.

A search crowds its trials around the best, where every variable seems to go with good values. So
the trials only train a model, and the model is asked over the whole range that was tried.
"""

from typing import Any, NamedTuple, cast

import numpy as np

from thalweg.arrays import Indices, Mask, Matrix, Vector

_MOST_TRIALS = 300  # A fit takes their cube in time.
_LEAST_TRIALS, _TRIALS_PER_VARIABLE = 10, 3
_NEAREST = 0.05  # Of the range. Closer trials would predict each other, and flatter the model.
_LEAST_EXPLAINED, _WELL_EXPLAINED = 0.5, 0.9  # Of the variance, with each trial left out in turn.
_LEAST_EVIDENCE = 3.0  # A log-likelihood ratio against pure noise, beyond 1 for each variable.
_DRAWS = 2048  # A share is then within about 0.03 of the model's own.


class Importance(NamedTuple):
    """Each variable's share of the variation, or the reason why there is none to give.

    A share includes the variable's interactions, so the shares can add up to more than 1.
    """

    shares: Vector | None
    note: str


class _Model(NamedTuple):
    weights: Vector
    scales: Vector
    explained: float
    evidence: float


def importance(X: Matrix, is_choice: Mask, y: Vector) -> Importance:
    """Measure the columns of `X`, each scaled to [0, 1] or a choice's index."""
    needed = max(_LEAST_TRIALS, _TRIALS_PER_VARIABLE * X.shape[1])
    if needed > _MOST_TRIALS:
        most = _MOST_TRIALS // _TRIALS_PER_VARIABLE
        return Importance(None, f"Which variables matter is measured for up to {most} of them.")
    rows = _spread_out(X, is_choice)
    X, y = X[rows], y[rows]
    if len(rows) < needed:
        return Importance(
            None,
            f"Too few trials to tell which variables matter: {len(rows)} with a value lie apart "
            f"from each other, and it takes at least {needed}.",
        )
    if y.min() == y.max():
        return Importance(None, "No variable has made a difference to the value.")
    gaps = _squared_gaps(X, X, is_choice)
    measure, model = "value", _fit(gaps, y / np.abs(y).max())
    if model.explained < _WELL_EXPLAINED:  # A few huge values can hide all else.
        by_rank = _fit(gaps, np.searchsorted(np.sort(y), y).astype(float))
        if by_rank.explained > model.explained:
            measure, model = "value's rank", by_rank
    if model.explained < _LEAST_EXPLAINED or model.evidence < _LEAST_EVIDENCE + X.shape[1]:
        return Importance(
            None,
            f"Too few trials, or too much noise, to tell which variables matter: a model of "
            f"{len(X)} of them predicts little better than chance.",
        )
    return Importance(
        _total_indices(model, X, is_choice),
        f"Each variable's share of the variance of the {measure}, with its interactions, over the "
        f"ranges tried. From a model of {len(X)} trials that explains {model.explained:.0%} of it.",
    )


def _spread_out(X: Matrix, is_choice: Mask) -> Indices:
    """Return rows that lie apart, each the farthest from those before it."""
    rows: list[int] = []
    nearest = np.full(len(X), np.inf)
    while len(rows) < _MOST_TRIALS and nearest.max(initial=0) > _NEAREST**2:
        rows.append(row := int(nearest.argmax()))
        nearest = np.minimum(nearest, _squared_gaps(X, X[[row]], is_choice).sum(axis=0)[:, 0])
    return np.array(rows, dtype=np.intp)


def _squared_gaps(A: Matrix, B: Matrix, is_choice: Mask) -> Matrix:
    """Return an array by variable, row of `A` and row of `B`. Two choices lie 1 apart."""
    gaps: Matrix = (A.T[:, :, None] - B.T[:, None, :]) ** 2
    gaps[is_choice] = gaps[is_choice] > 0
    return gaps


def _matern(squared: Matrix) -> tuple[Matrix, Matrix]:
    """Return the Matérn 5/2 kernel, and its derivative by the squared distance."""
    r = np.sqrt(5 * np.maximum(squared, 0))
    decay = np.exp(-r)
    return (1 + r + r * r / 3) * decay, -5 / 6 * (1 + r) * decay


def _fit(gaps: Matrix, y: Vector) -> _Model:
    """Choose each variable's scale and the noise by likelihood (Rasmussen and Williams, 5.4)."""
    from scipy import linalg, optimize  # Slow to import, and a short run has no use for them.

    y = (y - y.mean()) / y.std()
    count, size = gaps.shape[:2]

    def solve(logs: Vector) -> tuple[float, Vector, Matrix]:
        scales, noise = np.exp(logs[:-1]), np.exp(logs[-1])
        kernel, slope = _matern(np.tensordot(scales, gaps, 1))
        factor = linalg.cho_factor(kernel + noise * np.eye(size))
        inverse = linalg.cho_solve(factor, np.eye(size))
        weights = inverse @ y
        variance = y @ weights / size  # The likeliest, given the rest.
        loss = size / 2 * np.log(variance) + np.log(np.diag(factor[0])).sum()
        pull = (inverse - np.outer(weights, weights) / variance) / 2
        gradient = np.append(scales * np.tensordot(gaps, pull * slope), noise * np.trace(pull))
        # Per trial, or the first step would be long enough to switch a variable off for good.
        return float(loss) / size, gradient / size, inverse

    start = np.log([*[16 / count] * count, 0.01])
    bounds = [(np.log(1e-5), np.log(100))] * count + [(np.log(1e-6), np.log(10))]
    method: Any = {"jac": True, "bounds": bounds, "options": {"maxfun": 60, "ftol": 1e-5}}
    fit = optimize.minimize(cast(Any, lambda logs: solve(logs)[:2]), start, **method)
    loss, _, inverse = solve(fit.x)
    left_out_errors = inverse @ y / np.diag(inverse)  # Their equation 5.12.
    explained = 1 - float(np.mean(left_out_errors**2))
    return _Model(inverse @ y, np.exp(fit.x[:-1]), explained, -loss * size)


def _total_indices(model: _Model, X: Matrix, is_choice: Mask) -> Vector:
    """Return Jansen's estimate: half the mean squared change when one variable is drawn anew."""
    rng = np.random.default_rng(0)

    def draw(i: int) -> Matrix:
        tried = np.unique(X[:, i])
        if is_choice[i] or len(tried) == 1:
            return rng.choice(tried, (_DRAWS, 1))
        reach = np.gradient(tried)  # Evenly over the range, yet never between two whole numbers.
        return rng.choice(tried, (_DRAWS, 1), p=reach / reach.sum())

    def distances(i: int, column: Matrix) -> Matrix:
        gaps: Matrix = _squared_gaps(column, X[:, [i]], is_choice[[i]])[0]
        return float(model.scales[i]) * gaps

    points = [draw(i) for i in range(X.shape[1])]
    squared = np.zeros((_DRAWS, len(X)))
    for i, column in enumerate(points):
        squared += distances(i, column)
    values = _matern(squared)[0] @ model.weights
    changes = [
        _matern(squared - distances(i, column) + distances(i, draw(i)))[0] @ model.weights - values
        for i, column in enumerate(points)
    ]
    shares: Vector = np.mean(np.square(changes), axis=1) / (2 * values.var())
    return shares.clip(max=1)
