"""One descent of the trust-region method, from a start to convergence."""

import contextlib
import math
from typing import NamedTuple

import numpy as np

from thalweg import Matrix, Search, Vector
from thalweg_algorithms._shared.archive import NOISE_TESTS, Archive
from thalweg_algorithms._shared.rounding import resolution
from thalweg_algorithms.trust_region.constrained import CompositeStep, infeasibility
from thalweg_algorithms.trust_region.design import Opening, probes
from thalweg_algorithms.trust_region.fitting import Fitter
from thalweg_algorithms.trust_region.model import Model
from thalweg_algorithms.trust_region.region import Region
from thalweg_algorithms.trust_region.step import lowest_point

FIRST_RADIUS = 0.3
"""Of each variable's typical size. Long first steps pass over small dips and over noise."""

GOOD, POOR = 0.7, 0.1
"""Powell's bounds on the ratio of the actual to the foreseen gain."""

GROWTH, KEPT, SHRINKAGE, LEAST_KEPT = 2, 0.8, 0.7, 0.4
"""The next radius is the step times GROWTH, 1 or SHRINKAGE, but at least KEPT or LEAST_KEPT."""

SHORT, INTERIOR = 0.1, 0.9
"""In radii: a step that adds little to the model, and one that the region has not cut short."""

CURVATURE_RATE, LIKELIHOOD_RATE = 0.15, 0.15
"""How fast the shape follows the Hessian, and the likelihood. ½ would trust one Hessian wholly."""

POOR_GEOMETRY = 0.5
"""A slope with more variance than this, over a quadratic term's, lacks points in its direction."""

ROUNDING, PRECISION = 1e-15, 1e-14
"""Relative gains that cannot be seen, and that are not worth a step unless the user says so."""

SMALLEST, KINK = 1e-13, 1e-11
"""Relative radii: where a descent ends, and below which it has ended at no smooth minimum."""

COARSE_GAP, COARSE_GAIN = 1e-3, 1e-4
"""A near-repeat: within this share of `scale` of a point, for this share of the gain so far."""

SUSPICIOUS_FAILURES = 2
"""So many failed steps in a row are worth evaluating the centre again, to look for noise."""

LUCK = 3
"""Standard deviations by which a draw that the model did not foresee must beat the centre."""

SIGNAL, SIGNAL_RATE, FLATTEST_SIGNAL = 8, 0.15, 0.1
"""Under noise each axis tends, at this rate, to the length over which the objective rises by
SIGNAL standard deviations: shorter hides the slope, and longer strains the quadratic."""

NOISY_MOVE = 0.5
"""In radii: the farthest that the centre follows the model's minimum without evaluating it."""


class Step(NamedTuple):
    """A step to the model's minimum, with the fall of the merit that the model foresees."""

    model: Model
    offset: Vector
    gain: float
    hessian: Matrix  # Of the Lagrangian, at the centre.
    slope_error: float  # The standard error of its slope, in the least known direction.

    @property
    def length(self) -> float:
        return math.hypot(*self.offset)


class Descent:
    """Iterate over it to evaluate one batch at a time, or call `propose` and `observe`.

    Its models read whatever the archive holds, and its proposals allow for the pending points.
    Under noise `x` is the model's minimum, which need not have been evaluated, and `value` the
    model's estimate there.

    Attributes:
        finished: Whether it has ended.
        stationary: Whether that was at a smooth minimum, not at a kink or on a plateau.
        is_coarse: Set it to make the descent pause where it would all but repeat a point.
        draws: Set it to evaluate each point so many times.
        spread: The estimated standard deviation of the noise in the mean of those.
        averaged: The latest points in a row that went on averaging noise, not on steps.
    """

    def __init__(self, archive: Archive, x: Vector, radius: float = FIRST_RADIUS) -> None:
        self.task, self.archive = archive.task, archive
        self.region = Region(self.task, x, radius)
        self.finished = self.stationary = self.is_coarse = False
        self.draws, self.spread, self.averaged = 1, 0.0, 0
        self._outputs = archive.outputs_at(x)
        self._first_value = self.value
        self._fitter, self._opening = Fitter(archive, self.region), Opening(archive, self.region)
        self._penalties: Vector | None = None
        self._steps: dict[bytes, tuple[Step, float]] = {}  # With the merit that each set out from.
        self._proposed = archive.points[:0]
        self._failures = self._probes_in_a_row = self._negligible = 0  # Each counts a run of them.
        self._doubts_model, self._repeats = False, 0

    @property
    def x(self) -> Vector:
        return self.region.centre

    @property
    def value(self) -> float:
        return float(self._outputs[0])

    def __iter__(self) -> Search:
        # Points that a stage's limit has cut off are the first to be evaluated next time.
        while len(
            points := self._proposed if len(self._proposed) else self.propose(self.task.batch)
        ):
            self._proposed = points
            self.observe(points, self.archive.evaluate(points, self.draws))
            self._proposed = points[:0]
            yield

    @np.errstate(all="ignore")
    def propose(self, count: int) -> Matrix:
        """Return `count` points to evaluate, or none if it has ended or paused."""
        # A LinAlgError says that the values or the offsets have run out of digits.
        with contextlib.suppress(np.linalg.LinAlgError):
            if self._opening.untried:
                return self._opening.propose(count)
            while not self.finished and self.region.longest > SMALLEST:
                if (points := self._choose(self._plan_step(), count)) is not None:
                    return points
        self.finished = True
        return self.archive.points[:0]

    @np.errstate(all="ignore")
    def observe(self, points: Matrix, outputs: Matrix) -> None:
        """Take the results of proposals, in any order, once they are in the archive."""
        for x, row in zip(points, outputs, strict=True):
            merit = self._merit(row)
            if (planned := self._steps.pop(x.tobytes(), None)) is not None:
                step, before = planned
                with contextlib.suppress(np.linalg.LinAlgError):
                    self._judge(step, (before - merit) / step.gain)
            elif not self._opening.observe(x, row[0] - self.value):
                merit += LUCK * self.spread
                if merit == math.inf:
                    self._scale(LEAST_KEPT ** (1 / len(points)))
            # Until there is a model of the constraints, no point can be called better.
            is_comparable = self._penalties is not None or not self.archive.constrained
            if is_comparable and merit < self._merit(self._outputs):
                self.region.centre, self._outputs = x, row

    def _merit(self, outputs: Vector) -> float:
        if self._penalties is None or outputs[0] == math.inf:
            return float(outputs[0])
        weighted = self._penalties * outputs[1:]
        return float(outputs[0]) + infeasibility(weighted, self.archive.inequalities)

    def _plan_step(self) -> Step:
        """Fit a model, and find its minimum in the region."""
        model, region = self._fitter.fit(self._outputs), self.region
        units = self._fitter.units
        if self.task.noisy:
            self._outputs = self._outputs + units * model.level
            self.spread = units[0] * math.sqrt(model.variance[0] * self._fitter.noise / self.draws)
            self.task.nominate(self.x)
        if self.archive.constrained:
            solved = CompositeStep(model, region, self._outputs / units, self.archive.inequalities)
            offset, multipliers = solved.offset, solved.multipliers
            self._penalties = solved.penalties * (units[0] / units[1:])
            gain = self._merit(self._outputs) - self._merit(self._outputs + units * model(offset))
        else:
            offset, multipliers = lowest_point(model, region), np.ones(1)
            gain = -units[0] * model(offset).item()
        hessian = units[0] * model.hessian(0 * offset, multipliers)
        variance = model.slope_variances[0][-1] * (model.variance @ multipliers**2)
        return Step(model, offset, gain, hessian, units[0] * math.sqrt(variance))

    def _choose(self, step: Step, count: int) -> Matrix | None:
        """Take the step, or improve the model first; or shrink or finish, and return None."""
        archive, region, least = self.archive, self.region, self._least_gain(step)
        point, is_futile = region.points(step.offset[None]), not step.gain > least
        is_pending = (archive.pending == point).all(axis=1).any()
        if is_pending or (len(archive.pending) and (self._steps or is_futile)):
            return probes(step.model, region, archive.pending, count)
        if self.is_coarse and self._is_near_repeat(step, point[0]):
            return point[:0]
        is_suspicious = self._failures >= SUSPICIOUS_FAILURES and not archive.is_noise_tested
        if is_suspicious and self._repeats < NOISE_TESTS:
            self._repeats += 1
            return self._filled(self.x[None], step, count)
        if self.task.noisy and not step.gain > self.spread:
            return self._average(step, count)
        self.averaged = 0
        is_negligible = step.gain < (self.task.precision or 0) * max(abs(self.value), 1)
        self._negligible = self._negligible + 1 if is_negligible else 0
        is_precise = self._negligible > region.dimension + 1
        if is_precise or (is_futile and self._hides_no_gain(step, least)):
            is_flat = not (step.model.slopes.any() or step.hessian.any())
            self.finished, self.stationary = True, region.shortest > KINK and not is_flat
            return None
        is_doubted, self._doubts_model = self._doubts_model or is_futile, False
        if is_doubted and self._lacks_points(step):
            self._probes_in_a_row += count
            return probes(step.model, region, archive.pending, count)
        self._probes_in_a_row = 0
        if is_futile or (point == self.x).all():
            self._scale(SHORT)
            return None
        self._steps[point.tobytes()] = step, self._merit(self._outputs)
        return self._filled(point, step, count)

    def _filled(self, point: Matrix, step: Step, count: int) -> Matrix:
        others = probes(step.model, self.region, self.archive.pending, count - 1, point[0])
        return np.vstack([point, others])

    def _least_gain(self, step: Step) -> float:
        """The gain below which a step is not worth evaluating."""
        size, precision = abs(self.value), self.task.precision
        least = ROUNDING * size
        if self._failures > 1:
            least = max(least, resolution(self.archive.values[-4:]) / 2)
        if step.length > INTERIOR:  # Beyond the region there may be far more to gain.
            return least
        if precision is None:
            return max(least, PRECISION * max(size, min(1, abs(self._first_value - self.value))))
        return max(least, precision * max(size, 1))

    def _is_near_repeat(self, step: Step, point: Vector) -> bool:
        is_slight = not step.gain > COARSE_GAIN * abs(self._first_value - self.value)
        # A short step that gains much is how a badly scaled problem is solved, and no repeat.
        is_long = (np.abs(point - self.x) > COARSE_GAP * self.task.scale).any()
        is_near = self.archive.gap(point) < COARSE_GAP
        return bool(is_near and (is_slight or is_long) and not self.task.noisy)

    def _hides_no_gain(self, step: Step, least: float) -> bool:
        """Whether the true slope, within its error, promises no more than `least` either."""
        error, flattest = step.slope_error, np.linalg.eigvalsh(step.hessian)[0]
        hidden = error * min(1, error / flattest) if flattest > 0 else error
        return step.model.freedom > 1 and not hidden > least

    def _lacks_points(self, step: Step) -> bool:
        """Whether a poor spread of points, not too large a region, is what ails the model."""
        is_poor = step.model.slope_variances[0][-1] > POOR_GEOMETRY * (1 + self._fitter.noise)
        may_go_on = self._probes_in_a_row < 2 * self.region.dimension
        return is_poor and may_go_on and not step.slope_error < step.gain

    def _judge(self, step: Step, ratio: float) -> None:
        """Resize the region by how well the model foresaw a step, and reshape it."""
        if ratio > POOR:
            factor = max(KEPT, step.length * (GROWTH if ratio > GOOD else 1))
        else:
            factor = max(LEAST_KEPT, SHRINKAGE * step.length)
        self._failures = 0 if ratio > POOR else self._failures + 1
        self._doubts_model = self._failures > 0 or step.length < SHORT
        self._scale(factor)
        if step.model.freedom > 1:
            # Curvature that matters less than the slope across the region says nothing of shape.
            bends = _log_curvatures(step.hessian, step.gain)
            # A Lagrangian's curvature across the constraints means little.
            rate = CURVATURE_RATE / (2 if self.archive.constrained else 1)
            self.region.reshape(rate * bends + LIKELIHOOD_RATE * step.model.metric_gradient())

    def _average(self, step: Step, count: int) -> Matrix:
        """Noise hides the gain: follow the model's minimum, and evaluate well around it."""
        region = self.region
        points = probes(step.model, region, self.archive.pending, count)
        offset = step.offset * (NOISY_MOVE / max(step.length, NOISY_MOVE))
        region.centre = region.points(offset[None])[0]
        self._outputs = self._outputs + self._fitter.units * step.model(offset)
        self.task.nominate(self.x)
        wanted = 2 * SIGNAL * self.spread + 1e-300
        bends = _log_curvatures(step.hessian / wanted, FLATTEST_SIGNAL)
        excess = np.trace(bends) / region.dimension
        self._scale(float(np.clip(np.exp(-SIGNAL_RATE * excess), SHRINKAGE, 1 / SHRINKAGE)))
        region.reshape(SIGNAL_RATE * bends)
        self.averaged += count
        return points

    def _scale(self, factor: float) -> None:
        self.region.scale(factor)
        self._fitter.rescale(factor)


def _log_curvatures(hessian: Matrix, least: float) -> Matrix:
    """The matrix logarithm of a Hessian, its eigenvalues made positive and at least `least`."""
    curvatures, directions = np.linalg.eigh(hessian)
    return np.asarray(directions * np.log(np.maximum(np.abs(curvatures), least)) @ directions.T)
