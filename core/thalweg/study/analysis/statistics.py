"""The statistics of a comparison, on scores: lower is better, and a failed run is infinite."""

import math
from collections.abc import Sequence

import numpy as np

from thalweg.arrays import Matrix, Vector

LEVEL = 0.05
"""The chance of any false difference that each family of tests allows itself."""

ROUNDING = 1e-13
"""Values that agree to this share differ by rounding, which is no merit of an algorithm."""

# The exact test's work grows as the cube of the pairs. By here the normal curve is as good.
_MOST_PAIRS_FOR_EXACT_TEST = 200


def quantiles(values: Vector | Matrix, shares: Sequence[float]) -> Matrix:
    """Return quantiles along the first axis. Unlike NumPy's, they are not NaN beside infinities."""
    ordered = np.sort(values, axis=0)
    places = np.array(shares) * (len(ordered) - 1)
    below, above = ordered[np.floor(places).astype(int)], ordered[np.ceil(places).astype(int)]
    weights = (places % 1).reshape(-1, *[1] * (ordered.ndim - 1))
    with np.errstate(invalid="ignore"):
        between: Matrix = (1 - weights) * below + weights * above
    return np.where(below == above, below, between)


def median(values: Vector) -> float:
    """Return the median, which is infinite if half of the values are."""
    return float(quantiles(values, [0.5])[0])


def interquartile_range(values: Vector) -> float:
    """Return the span of the middle half, which a single value does not have."""
    first, third = quantiles(values, [0.25, 0.75]).tolist()
    return float(third - first) if len(values) > 1 else math.nan


def describe(values: Vector) -> dict[str, float]:
    """Summarise a sample. Failed runs count as the worst, except in the mean and deviation."""
    first, middle, third = quantiles(values, [0.25, 0.5, 0.75]).tolist()
    low, high = median_interval(values)
    mean, std = mean_and_std(values)
    spread = {"q1": first, "q3": third, "ci_low": low, "ci_high": high}
    return {"median": middle, **spread, "mean": mean, "std": std}


def mean_and_std(values: Vector) -> tuple[float, float]:
    """Return the mean and the sample standard deviation of the values that are finite."""
    finite = values[np.isfinite(values)]
    with np.errstate(over="ignore", invalid="ignore"):
        mean = float(finite.mean()) if len(finite) else math.nan
        return mean, float(finite.std(ddof=1)) if len(finite) > 1 else math.nan


def median_interval(values: Vector) -> tuple[float, float]:
    """Return the 95% percentile bootstrap interval of the median, for unlimited resamples.

    The middle of n uniform draws follows a beta distribution, and picks the value that is the
    median of a resample. So nothing needs to be drawn, and the interval has no noise of its own.
    For an even count, each end takes the outer of the two middle values.
    """
    from scipy.special import betaincinv

    count, middle = len(values), (len(values) + 1) // 2
    outside = int(count * betaincinv(middle, count - middle + 1, LEVEL / 2))
    ordered = np.sort(values)
    return float(ordered[outside]), float(ordered[-1 - outside])


def ranks(values: Vector) -> Vector:
    """Rank from 1 upwards; ties share the mean of their places."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right") + 1) / 2


def merge_ties(values: Vector, precision: float = 0.0) -> Vector:
    """Give the same value to those that differ by `precision` or less, or by rounding.

    Each group is measured from its lowest member, so a chain of small steps does not become a tie.
    """
    distinct, places = np.unique(values, return_inverse=True)
    merged = distinct.tolist()
    for k in range(1, len(merged)):
        lowest = merged[k - 1]
        if merged[k] - lowest <= max(precision, ROUNDING * abs(lowest)) < math.inf:
            merged[k] = lowest
    return np.array(merged)[places]


def differences(first: Vector, second: Vector) -> Vector:
    """Subtract paired scores. Two failures tie, and one failure is the largest difference."""
    with np.errstate(invalid="ignore", over="ignore"):
        return np.where(first == second, 0.0, first - second)


def relative_differences(first: Vector, second: Vector) -> Vector:
    """Subtract paired scores on a scale of -1 to 1, so that no problem counts for its units."""
    gaps = differences(first, second)
    with np.errstate(invalid="ignore", over="ignore"):
        shares = gaps / (np.abs(first) + np.abs(second))
    return np.where(np.isnan(shares), np.sign(gaps), shares)


def effect_size(gaps: Vector) -> float:
    """Return the matched-pairs rank-biserial correlation: 1 if the first is lower in every pair."""
    signed = _signed_ranks(gaps)
    return float(-signed.sum() / np.abs(signed).sum()) + 0.0 if len(signed) else 0.0


def wilcoxon(gaps: Vector) -> float:
    """Return the two-sided p-value of Wilcoxon's signed-rank test. Zero gaps are dropped.

    The null distribution is that of these very ranks under random signs, so it holds with ties.
    SciPy's exact method assumes none, and its permutation test is too slow for a whole study.
    """
    signed = _signed_ranks(gaps)
    if len(signed) > _MOST_PAIRS_FOR_EXACT_TEST:
        return math.erfc(abs(signed.sum()) / math.sqrt(2 * signed @ signed))
    # Doubled, the mean ranks of ties are whole numbers too.
    doubled = np.rint(2 * signed).astype(int)
    smaller_sum = min(doubled[doubled > 0].sum(), -doubled[doubled < 0].sum())
    chances = np.zeros(smaller_sum + 1)
    chances[0] = 1
    for rank in np.abs(doubled):
        chances[rank:] += chances[:-rank]
        chances /= 2
    return min(1.0, 2 * float(chances.sum()))


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust a family of p-values by Holm's step-down rule."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return [min(1.0, float(p)) for p in adjusted]


def friedman(scores: Matrix) -> float:
    """Return the p-value of Friedman's test of three or more columns; rows are problems."""
    from scipy import stats

    placed = np.array([ranks(row) for row in scores])
    if (placed == placed[:, :1]).all():
        return 1.0
    return float(stats.friedmanchisquare(*placed.T).pvalue)


def fewest_pairs(algorithms: int, *, has_control: bool = False) -> int:
    """Return how many pairs a clean sweep needs to pass Holm's correction among `algorithms`."""
    tests = algorithms - 1 if has_control else math.comb(algorithms, 2)
    return math.ceil(math.log2(2 * max(1, tests) / LEVEL))


def _signed_ranks(gaps: Vector) -> Vector:
    """Rank the sizes of the gaps that are not zero, and give each rank the sign of its gap.

    Gaps between equal counts over a total can differ in their last bits, so they are merged first.
    """
    untied = gaps[gaps != 0]
    return np.where(untied > 0, 1.0, -1.0) * ranks(merge_ties(np.abs(untied)))
