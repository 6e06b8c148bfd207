"""Choosing the points and the priors of each model."""

import math

import numpy as np

from thalweg import Indices, Matrix, Vector
from thalweg_algorithms._shared.archive import Archive
from thalweg_algorithms.trust_region.model import Model
from thalweg_algorithms.trust_region.region import Region

POINTS_PER_TERM, SPARE_POINTS = 1.5, 20
"""A model reads more points than a quadratic has terms, so that the higher degrees show."""

MOST_POINTS, MOST_NOISY_POINTS = 100, 160
"""A fit takes time as the cube of its points. Under noise each one more still helps."""

FARTHEST = 1e8
"""In radii. A point beyond it has no weight, and its variance could overflow."""

OUTLIER = 1e5
"""A rise this many times the usual one for its distance is a pole or an overflow, not a bowl."""

FIRST_PRIORS = np.array([0.01, 1e-14])
LEAST_PRIORS, MOST_PRIORS = np.array([1e-12, 1e-14]), np.array([1, 1e8])
"""Roughness and noise. The least noise stands for none."""

PRIOR_STEP = 4.0
"""The factor by which a fit tries to change a prior."""

FIRST_NOISES = np.geomspace(1e-8, 1e2, 6)
"""The levels that are tried when noise is first known of."""


class Fitter:
    """Fits a model to the points nearest the centre, and climbs the likelihood of its priors.

    One step of the climb for each fit is enough, since the points change a few at a time.
    `units` turns the latest model's outputs back into the task's.
    """

    def __init__(self, archive: Archive, region: Region) -> None:
        self.archive, self.region = archive, region
        self.priors, self.units = FIRST_PRIORS, np.ones(archive.outputs.shape[1])
        self._steps = np.diag([PRIOR_STEP - 1] * 2) + 1  # A row of factors for each prior.
        self._knows_noise = False

    @property
    def noise(self) -> float:
        """The variance of one evaluation, relative to that of a quadratic term."""
        return float(self.priors[1])

    def rescale(self, factor: float) -> None:
        """Keep the priors' meaning when the region grows by this factor."""
        self.priors = self._bounded(self.priors * [factor**2, factor**-4])

    def fit(self, origin: Vector) -> Model:
        """Return the model of the outputs less `origin`, which are those at the centre."""
        archive, noisy = self.archive, self.archive.task.noisy
        rows, offsets = self._nearest(origin[0])
        changes, draws = archive.outputs[rows] - origin, archive.draws[rows]
        self.units = np.abs(changes).max(axis=0)
        self.units[self.units == 0] = 1
        changes /= self.units
        model = Model(offsets, changes, self.priors[0], self.noise / draws)
        if model.freedom == 1 or not (curved := model.curved).any():
            return model
        lowest = model.deviance(curved)

        def improves(priors: Vector) -> bool:
            nonlocal model, lowest
            if (priors == self.priors).all():
                return False
            rival = Model(offsets, changes, priors[0], priors[1] / draws)
            if is_better := (deviance := rival.deviance(curved)) < lowest:
                model, lowest, self.priors = rival, deviance, priors
            return is_better

        if noisy and not self._knows_noise:
            self._knows_noise = True
            for noise in FIRST_NOISES:
                improves(np.array([self.priors[0], noise]))
        for step in self._steps[: 1 + noisy]:
            if not improves(self._bounded(self.priors * step)):
                step **= -1
        return model

    def _bounded(self, priors: Vector) -> Vector:
        priors = np.minimum(np.maximum(priors, LEAST_PRIORS), MOST_PRIORS)
        if not self.archive.task.noisy:
            priors[1] = LEAST_PRIORS[1]
        return np.asarray(priors)

    def _nearest(self, level: float) -> tuple[Indices, Matrix]:
        """The rows of the archive that the model is to read, and their offsets."""
        archive, region, task = self.archive, self.region, self.archive.task
        offsets = region.offsets(archive.points)
        distances = np.sqrt(np.vecdot(offsets, offsets))
        usable = (archive.values < math.inf) & (distances < FARTHEST)
        if task.integral.any():
            usable &= (archive.points == region.centre)[:, task.integral].all(axis=1)
        wanted = int(POINTS_PER_TERM * math.comb(region.dimension + 2, 2)) + SPARE_POINTS
        count = MOST_NOISY_POINTS if task.noisy else min(wanted, MOST_POINTS)
        rows = np.flatnonzero(usable)
        rows = rows[distances[rows].argsort()[:count]]
        rises = np.abs(archive.values[rows] - level) / (1 + distances[rows]) ** 2
        rows = rows[rises <= OUTLIER * usual_size(rises)]
        if not len(rows):
            raise np.linalg.LinAlgError
        return rows, offsets[rows]


def usual_size(sizes: Vector) -> float:
    """The lower median of those that are neither zero nor infinite; 1 if there are none."""
    ordered = np.sort(sizes[(sizes > 0) & (sizes < math.inf)])
    return float(ordered[(len(ordered) - 1) // 2]) if len(ordered) else 1.0
