"""The downhill simplex."""

import attrs
import numpy as np

import thalweg
from thalweg import Matrix, Search, Task, Vector
from thalweg_algorithms._shared.limits import refuse_above
from thalweg_algorithms._shared.mirror import FAR, Mirror

LIMIT = 5000
"""The most variables: the simplex holds D² numbers."""


@attrs.frozen
class NelderMead:
    """Nelder-Mead: reflect the worst corner of a simplex through the others, or shrink it.

    Nelder and Mead (1965), with the coefficients of Gao and Han (2012) for higher dimensions. A
    simplex can collapse away from a minimum, so it is built again around its best corner until
    that gains nothing. A local method for a few variables, which needs no smoothness.
    """

    step: float = thalweg.option(0.1, "First edge length, as a share of each range", gt=0, le=1)
    tolerance: float = thalweg.option(
        1e-12, "A simplex narrower than this share of each range has collapsed", gt=0
    )

    def search(self, task: Task, x0: Vector) -> Search:
        refuse_above(LIMIT, "nelder-mead", task)
        mirror = Mirror(task)
        x, value = x0, task.value(x0)
        while True:
            # An edge is at least 1 for a whole number, and points away from a near upper bound.
            edges = np.maximum(self.step * task.scale, task.integral)
            edges *= np.where(x + edges <= task.upper, 1, -1)
            corners = mirror.unfold(x) + np.vstack([np.zeros(len(x)), np.diag(edges)])
            values = np.append(value, task.values(mirror.fold(corners[1:])))
            yield from self._collapse(task, mirror, corners, values)
            x, before, value = mirror.fold(corners[values.argmin()]), value, float(values.min())
            if value == np.inf:  # Every corner failed.
                x = task.sample(1)[0]
                value = task.value(x)
            elif before - value <= 1e-12 * abs(value):
                return
            yield

    def _collapse(self, task: Task, mirror: Mirror, corners: Matrix, values: Vector) -> Search:
        """Move the simplex, in place, until it is narrow or level."""
        n = max(2, task.dimension)
        expansion, contraction, shrinkage = 1 + 2 / n, 0.75 - 0.5 / n, 1 - 1 / n
        narrow = self.tolerance * task.scale
        while True:
            order = values.argsort(kind="stable")
            best, second_worst, worst = order[0], order[-2], order[-1]
            spans = np.abs(corners - corners[best])
            if values[best] == values[worst] or (spans <= narrow).all() or spans.max() > FAR:
                return
            centre = (corners.sum(axis=0) - corners[worst]) / task.dimension
            away = centre - corners[worst]
            x = centre + away  # Reflect.
            value = task.value(mirror.fold(x))
            if value < values[best]:  # Expand.
                further = centre + expansion * away
                if (further_value := task.value(mirror.fold(further))) < value:
                    x, value = further, further_value
            elif value >= values[second_worst]:  # Contract, outside or inside.
                to_beat = min(value, values[worst])
                x = centre + (contraction if value < values[worst] else -contraction) * away
                value = task.value(mirror.fold(x))
                if value >= to_beat:  # Shrink towards the best corner.
                    shrunk = corners[best] + shrinkage * (corners[order[1:]] - corners[best])
                    if (shrunk == corners[order[1:]]).all():
                        return
                    corners[order[1:]], values[order[1:]] = shrunk, task.values(mirror.fold(shrunk))
                    x, value = corners[worst], values[worst]
            corners[worst], values[worst] = x, value
            yield


@thalweg.hookimpl
def thalweg_algorithm() -> type[NelderMead]:
    """Register `nelder-mead`."""
    return NelderMead
