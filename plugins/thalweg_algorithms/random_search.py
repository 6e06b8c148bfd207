"""Random search, the baseline that every other algorithm should beat."""

from typing import ClassVar

import attrs

import thalweg
from thalweg_algorithms._shared.population import MAX_SIZE


@attrs.frozen
class RandomSearch:
    """Random search: independent samples, with no memory.

    Points are uniform in the box (uniform in the logarithm for a log-scaled variable).
    """

    skip_checks: ClassVar = {"beats-random": "It is the baseline."}

    size: int = thalweg.option(100, "Points in each batch", ge=1, le=MAX_SIZE)

    def search(self, task: thalweg.Task, x0: thalweg.Vector) -> thalweg.Search:
        while True:
            task.values(task.sample(min(self.size, task.remaining + 1)))
            yield


@thalweg.hookimpl
def thalweg_algorithm() -> type[RandomSearch]:
    """Register `random`."""
    return RandomSearch
