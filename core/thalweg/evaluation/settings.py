"""How a run is carried out, checked before anything is evaluated."""

import math
import os
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any, Literal

import attrs

from thalweg.errors import InputError
from thalweg.options import option
from thalweg.parallel.pool import count_workers
from thalweg.result import Progress

_MOST_WORKERS = 1024


def _workers(given: Any) -> int | Executor:
    if isinstance(given, Executor):
        return given
    if given == -1:
        import loky

        return int(loky.cpu_count())
    if isinstance(given, bool) or given not in range(1, _MOST_WORKERS + 1):
        raise InputError(
            f"workers must be from 1 to {_MOST_WORKERS}, -1 for all cores, or a "
            f"concurrent.futures.Executor, not {given!r}."
        )
    return int(given)


@attrs.frozen(kw_only=True)
class Settings:
    """The keywords of `minimize` that are about the run, not about the problem."""

    budget: int | None = option(None, "Evaluations allowed", ge=1)
    goal: float | None = option(None, "Stop at this value")
    seconds: float | None = option(None, "Stop after this time", gt=0)
    seed: int | None = option(None, "Repeats a run", ge=0)
    workers: int | Executor = attrs.field(default=1, converter=_workers)
    batch: int | None = option(None, "Points that can be evaluated at once", ge=1)
    timeout: float | None = option(None, "Seconds allowed for one evaluation", gt=0, lt=math.inf)
    on_error: Literal["raise", "skip"] = option("raise", "What a failed evaluation does")
    journal: str | os.PathLike[str] | None = None
    trust_journal: bool = False
    callback: Callable[[Progress], Any] | None = None
    progress: bool = False
    # SciPy counts in iterations, so its method has these two; `minimize` does not offer them.
    iterations: int | None = option(None, "Iterations allowed", ge=0)
    after_iteration: Callable[[Progress], Any] | None = None

    def __attrs_post_init__(self) -> None:
        if self.timeout and isinstance(self.workers, Executor):
            raise InputError(
                "timeout needs workers=N: a call that hangs on your own executor cannot be ended."
            )
        if self.callback is not None and not callable(self.callback):
            raise InputError(f"callback must be a function, not {self.callback!r:.60}.")
        if self.journal is not None and not isinstance(self.journal, str | os.PathLike):
            raise InputError(f"journal must be a file's path, not {self.journal!r:.60}.")

    @property
    def at_once(self) -> int:
        """The batch that algorithms are told of. They draw whole ones, so the budget caps it."""
        batch = self.batch or count_workers(self.workers)
        return min(batch, self.budget or batch)
