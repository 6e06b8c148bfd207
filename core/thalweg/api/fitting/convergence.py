"""The evidence that a fit has converged, gathered at its best point whatever search led there.

A point passes if no step is predicted to lower the sum of squares by an amount that matters.
Where the prediction cannot be trusted, the steps are tried.
"""

import math
from collections.abc import Callable

import numpy as np

from thalweg.api.fitting.steps import Steps
from thalweg.api.fitting.tangent import Tangent
from thalweg.arrays import Indices, Mask, Matrix, Vector
from thalweg.search.task import Task

# A decrease matters if it is this share of the sum of squares, or this share of one residual's
# variance, which is a step of a third of a standard error.
_SHARE = 1e-3
_VARIANCES = 0.1
_NOISY_SHARE = 0.1  # The best draw is a lucky one, so chance seldom beats it by this much.
_NEAR_SHARE = 0.01  # After so short a step the Jacobian is much the same.
_REAL_SHARE = 1e-7  # A smaller decrease, once tried, may be the function's own rounding.
_DAMPINGS = (0.0, 1e-10, 1e-7, 1e-4, 1e-2, 1.0)
# Residuals are rounding error at this share of the model's terms. They are as good as zero once
# they have shrunk this far from the start, and a step would change few of the variables' digits.
_ROUNDING = 1e-13
_SHRUNK = 1e-5
_DIGITS = 1e-6
_NUDGE = 1e-3  # of a standard error: a smooth sum of squares shows it, and a staircase does not
# Distances as shares of a variable's size: dense near it, and sparse out to a Unix time.
_SCAN = 2.0 ** np.r_[-30:-9:3, -9:9, 9:42:4]
_STRETCH = 3  # of those distances in one batch
_WORSE = 2.0
_NOISY_SCAN = np.array([-0.3, -0.03, 0.03, 0.3])


def cost(task: Task) -> int:
    """Return about how many evaluations the evidence takes, with its tangent."""
    if "gradient" in task.offers and not task.has_constraints:
        return 1 + len(_DAMPINGS)
    return (3 + task.has_constraints) * task.dimension + len(_DAMPINGS)


class Examination:
    """Looks for a reason to doubt that a tangent's point is a minimum.

    `first` is the run's first sum of squares, and `names` words a list of coordinates. Afterwards,
    `has_found_lower` says whether it moved the best point, and `flat` marks the variables along
    which the sum of squares is a staircase. `treads` has the width of the stair that each is on.
    """

    def __init__(
        self, task: Task, tangent: Tangent, first: float, names: Callable[[Indices], str]
    ) -> None:
        self._task, self._tangent, self._first, self._names = task, tangent, first, names
        freedom = max(len(tangent.residuals) - task.dimension, 1)
        share = _NOISY_SHARE if task.noisy else min(_SHARE, _VARIANCES / freedom)
        self._matters = share * tangent.value
        self._terms = math.hypot(*tangent.terms)
        self._advice = (
            "Check the jacobian"
            if "gradient" in task.offers
            else "Try another start, or a diff_step"
        )
        self.has_found_lower = False
        self.flat: Mask = np.zeros(task.dimension, dtype=bool)
        self.treads: Vector = np.zeros(task.dimension)

    def doubt(self, has_settled: bool) -> str | None:
        """Return the reason, as a sentence, or None if the point passes.

        `has_settled` says that the search had stopped gaining before it ended.
        """
        if math.sqrt(self._tangent.value) <= _ROUNDING * self._terms:
            return None
        if self._task.noisy:
            return self._noisy_slope()
        self.flat = self._find_flat()
        # A scan compares values with the other variables as they are, so those are fitted first.
        doubt = self._slope(has_settled)
        return doubt if self.has_found_lower else self._plateau() or doubt

    def _noisy_slope(self) -> str | None:
        """Differences of noise predict nothing, so try long steps along each axis."""
        x, task = self._tangent.x, self._task
        for index, size in enumerate(np.where(x, np.abs(x), task.scale)):
            if self._along(index, size * _NOISY_SCAN).min() < self._tangent.value - self._matters:
                return self._lower_along(index)
        return None

    def _slope(self, has_settled: bool) -> str | None:
        tangent, steps = self._tangent, Steps(self._task, self._tangent.holding(self.flat))
        step = steps.best()
        if not self.flat.any() and self._is_exact(step):
            return None
        predicted = tangent.decrease(step)
        # In the tail of a peak the slope is faint, and the minimum that it points to is far away.
        is_far = (np.abs(step) > np.maximum(np.abs(tangent.x), self._task.scale)).any()
        if predicted > self._matters or (is_far and not has_settled):
            doubt = (
                "The fit has not converged: a further step should lower the sum of squares by "
                f"{100 * predicted / tangent.value:.2g}%. Give a larger budget, or a better start."
            )
            if self._task.remaining < len(_DAMPINGS):
                return doubt
            gains = tangent.value - self._values(np.array([steps.best(d) for d in _DAMPINGS]))
            gain = gains.max()
            # A short step that does just what was predicted has landed on the minimum.
            is_short = not is_far and predicted < _NEAR_SHARE * tangent.value
            is_done = is_short and abs(predicted - gains[0]) < min(self._matters, predicted / 10)
            if is_done and not (self._task.has_constraints or self._task.integral.any()):
                return None
            self.has_found_lower = gain > _REAL_SHARE * tangent.value
            # A minimum at which the Jacobian loses rank predicts a decrease that is not there.
            if self.has_found_lower or not has_settled:
                return doubt
            if (sloping := self._contradicted() & ~self.flat).any():
                names = self._names(np.flatnonzero(sloping))
                return (
                    f"This is no minimum: the residuals still slope along {names}. {self._advice}."
                )
        for index in np.flatnonzero(self._task.integral):
            unit = np.eye(1, len(step), int(index))[0]
            if self._gain(np.array([steps.best(0, unit), steps.best(0, -unit)])) > self._matters:
                return self._lower_along(index)
        return None

    def _is_exact(self, step: Vector) -> bool:
        tangent = self._tangent
        is_still = math.hypot(*(step * tangent.lengths)) <= _DIGITS * self._terms
        is_origin = (np.abs(tangent.x) <= math.sqrt(_DIGITS) * self._task.scale).all()
        return tangent.value <= _SHRUNK**2 * self._first and bool(is_still or is_origin)

    def _contradicted(self) -> Mask:
        """Mark the variables whose own slope promises a decrease, although no step gave one."""
        task, tangent = self._task, self._tangent
        x, pull = tangent.x, -tangent.residuals @ tangent.jacobian
        with np.errstate(all="ignore"):
            steps = pull / tangent.lengths**2
            is_steep = pull * steps > 0.05 * tangent.value
        room = np.where(steps > 0, task.domain.upper - x, x - task.domain.lower)
        # A far longer step comes from a slope that vanishes, as it may at a true minimum.
        is_telling = (np.abs(steps) > 1e-3 * np.abs(x)) & (np.abs(steps) < 10 * np.abs(x))
        is_free = (np.abs(steps) < room) & ~task.integral & (not task.has_constraints)
        return np.asarray(is_steep & is_telling & is_free)

    def _plateau(self) -> str | None:
        """Scan each variable whose slope is zero, such as the position of a step."""
        task, tangent = self._task, self._tangent
        if not tangent.lengths.any() and not task.integral.all():
            unusable = f"No variable has a usable effect on the residuals here. {self._advice}."
        else:
            unusable = None
        doubt = None
        for index in np.flatnonzero(self.flat):
            size = abs(tangent.x[index]) or task.scale[index]
            sides = [self._scan(index, sign * size) for sign in (1, -1)]
            if min(side.min() for side in sides) < tangent.value - self._matters:
                return self._lower_along(index)
            self.treads[index] = size * sum(
                _SCAN[np.argmax(side != tangent.value)] for side in sides
            )
            rises = [(side > tangent.value * (1 + _REAL_SHARE)).any() for side in sides]
            ends = (task.domain.upper[index], task.domain.lower[index])
            is_held = [
                rise or end == tangent.x[index] for rise, end in zip(rises, ends, strict=True)
            ]
            # A variable that changes nothing anywhere is merely unused.
            if any(rises) and not all(is_held):
                doubt = (
                    f"The fit is on a plateau: {self._names(np.array([index]))} has no effect "
                    "here, although it has elsewhere. Try another start."
                )
            elif any(rises) and "gradient" not in task.offers:
                unusable = None
        return unusable or doubt

    def _scan(self, index: np.intp, size: float) -> Vector:
        """Go outwards only until the fit is clearly worse, as a model may refuse far values."""
        values = np.empty(0)
        for start in range(0, len(_SCAN), _STRETCH):
            values = np.append(values, self._along(index, size * _SCAN[start : start + _STRETCH]))
            if values[-1] > _WORSE * self._tangent.value:
                break
        return values

    def _find_flat(self) -> Mask:
        task, tangent = self._task, self._tangent
        smooth = np.flatnonzero(~task.integral)
        flat = np.zeros(task.dimension, dtype=bool)
        flat[smooth] = tangent.lengths[smooth] == 0
        if "gradient" in task.offers:
            # Zero columns of a large sparse Jacobian are ordinary, and too many to scan.
            return flat & (
                int(flat.sum()) * 2 * len(_SCAN) < max(task.remaining, 2 * len(_SCAN) + 1)
            )
        # Differences widen until they meet a stair, so their slope does not show that it is flat.
        for index in smooth[~flat[smooth]]:
            error = math.sqrt(tangent.value / len(tangent.residuals)) / tangent.lengths[index]
            nudge = _NUDGE * min(error, max(abs(tangent.x[index]), task.scale[index]))
            nudge = max(nudge, 4 * np.spacing(abs(tangent.x[index])))
            if tangent.x[index] + nudge > task.domain.upper[index]:
                nudge = -nudge
            flat[index] = self._along(index, np.array([nudge]))[0] == tangent.value
        return flat

    def _lower_along(self, index: int | np.intp) -> str:
        self.has_found_lower = True
        return (
            f"The fit has not converged: another value of {self._names(np.array([index]))} fits "
            "better. Give a larger budget, or a better start."
        )

    def _along(self, index: int | np.intp, distances: Vector) -> Vector:
        here, domain = self._tangent.x[index], self._task.domain
        inside = np.clip(here + distances, domain.lower[index], domain.upper[index])
        ends, places = np.unique(inside, return_inverse=True)
        steps = np.zeros((len(ends), self._task.dimension))
        steps[:, index] = ends - here
        return self._values(steps)[places]

    def _gain(self, steps: Matrix) -> float:
        return self._tangent.value - float(self._values(steps).min())

    def _values(self, steps: Matrix) -> Vector:
        return self._task.evaluate(self._task.domain.clip(self._tangent.x + steps)).values
