"""A derivative-free trust-region method on quadratic models."""

import math
from typing import ClassVar

import attrs

import thalweg
from thalweg_algorithms._shared.archive import Archive
from thalweg_algorithms._shared.grid import snap
from thalweg_algorithms._shared.limits import refuse_above
from thalweg_algorithms.trust_region.descent import FIRST_RADIUS, Descent

LIMIT = 50
"""With more variables, the points that a model can afford hardly determine its slopes."""


@attrs.frozen
class TrustRegion:
    """Step to the minimum of a quadratic model that is fitted to the points evaluated so far.

    After Powell's NEWUOA, with a region that takes on the shape of the contours, and Byrd and
    Omojokun's step under constraints. It takes no finite differences. If it meets noise, the fit
    becomes a regression and the region stays wide enough to see past it. Integers stay fixed.
    """

    radius: float = thalweg.option(
        FIRST_RADIUS, "First trust radius, as a share of each range", gt=0, le=1
    )

    handles_constraints: ClassVar[bool] = True

    def search(self, task: thalweg.Task, x0: thalweg.Vector) -> thalweg.Search:
        refuse_above(LIMIT, "trust-region", task)
        archive, x = Archive(task, constrained=True), snap(task, x0)
        while archive.evaluate(x[None])[0, 0] == math.inf:
            x = snap(task, task.sample(1)[0])
            yield
        if not task.integral.all():
            yield from Descent(archive, x, self.radius)


@thalweg.hookimpl
def thalweg_algorithm() -> type[TrustRegion]:
    """Register `trust-region`."""
    return TrustRegion
