"""An algorithm on a problem: all that a worker needs to repeat any of its runs."""

import zlib
from pathlib import PurePath
from typing import Any, NamedTuple

import attrs
import numpy as np

from thalweg.plugins.userfiles import FileFunction
from thalweg.problems.problem import Problem
from thalweg.search.task import Algorithm


class Terms(NamedTuple):
    """What all runs on a problem share. `goal` is a value of the objective; `seed` the study's."""

    budget: int
    goal: float | None
    seconds: float | None
    seed: int


@attrs.frozen
class Trial:
    """An algorithm on a problem.

    `stand_in` travels to workers in place of a problem that cannot, and loads it from its file.
    """

    problem: Problem
    algorithm: Algorithm
    terms: Terms
    stand_in: FileFunction | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Trial, (self.stand_in or self.problem, self.algorithm, self.terms)

    def seed(self, run: int) -> int:
        """Return a run's seed, which is the same for every algorithm.

        The problem's bare name is mixed in: different problems are then independent evidence,
        while variants of one, such as two sizes of a model, share their splits.
        """
        family = PurePath(self.problem.name.partition(":")[0]).name
        entropy = [zlib.crc32(ascii(family).encode()), run, self.terms.seed]
        # 31 bits, since some libraries take only a signed 32-bit seed.
        return int(np.random.SeedSequence(entropy).generate_state(1)[0] >> 1)
