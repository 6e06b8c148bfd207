"""What `auto` does with several objectives: models first, then evolution, which costs far less.

The constants in this package were chosen on ZDT, DTLZ and a few designs and pairs of BBOB functions
that tests/benchmarks/bench_pareto.py does not use.
"""

from typing import Any

import attrs

from thalweg import Algorithm, Search, Task, Vector
from thalweg_algorithms.frontier import evolution, modelled

MODELLED = 600
"""The most evaluations that are chosen by models, which take milliseconds for each."""

COSTLY = 2000
"""A larger budget suggests a cheap function, so the models' share falls with its square."""

MOST_VARIABLES = 100
"""With more, a few hundred evaluations teach a model too little."""

FEWEST_MODELLED = 30


def search(task: Task, x0: Vector, single: Algorithm) -> Search:
    """Search for the front. `single` is for one objective, and gets what needs its precision."""
    if task.known.evaluations.layout.equalities:
        # Only the core's repairs meet an equality, and they work on one objective at a time.
        yield from task.drive(_Swept(single), x0)
        return
    count = MODELLED * min(COSTLY / max(task.remaining, 1), 1) ** 2
    if not task.has_budget:  # Results that come one by one are costly ones.
        count = MODELLED * task.asynchronous
    if count >= FEWEST_MODELLED and task.dimension <= MOST_VARIABLES and not task.permutations:
        yield from modelled.search(task, int(count))
    yield from evolution.search(task)


@attrs.frozen
class _Swept:
    """An algorithm that no longer says that it handles several objectives."""

    inner: Any
    handles_constraints = True

    def search(self, task: Task, x0: Vector) -> Search:
        return task.drive(self.inner, x0)
