"""How a run is carried out, checked before anything is evaluated."""

import math
import os
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from typing import Any, Literal

import attrs

from thalweg.errors import InputError
from thalweg.journal.replay import Terms
from thalweg.options import argument, option
from thalweg.parallel.pool import Workers, count_workers
from thalweg.result import Progress, Result

_MOST_WORKERS = 1024


def _workers(given: Any) -> Any:
    if isinstance(given, Executor | Workers):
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
    """The one list of a run's settings: the keywords of `minimize` and the flags of its command."""

    budget: int | None = option(
        None,
        "Evaluations to spend. Without it, a search may stop when it is done, and has at most "
        "1,000 × (variables + 1).",
        ge=1,
    )
    goal: float | None = option(None, "Stop at a value this good.")
    tolerance: float | None = option(
        None, "Stop at gains below this share of max(|value|, 1).", ge=0, lt=math.inf
    )
    seconds: float | None = option(None, "Start no evaluation after this time.", gt=0)
    seed: int | None = option(None, "Repeat a run. An omitted seed is drawn and reported.", ge=0)
    workers: int | Executor | Workers[Any, Any] = argument(
        1,
        "Processes that evaluate at once; -1 for all cores. In Python, also any executor.",
        converter=_workers,
    )
    asynchronous: bool = argument(
        False,
        "Give a worker a new point as soon as it is free. A seed then no longer repeats a run.",
    )
    early_stop: bool = argument(
        True, "Close a trial that has fallen behind, if the objective gives a value for each step."
    )
    batch: int | None = option(None, "Points to offer at once; by default, the workers.", ge=1)
    timeout: float | None = option(
        None, "Kill an evaluation after this many seconds, as a failure.", gt=0, lt=math.inf
    )
    on_error: Literal["raise", "skip"] = option(
        "raise", "End the run with the objective's error, or count a failure and go on."
    )
    journal: str | os.PathLike[str] | None = argument(
        None, "Keep each evaluation in this file. The same call again resumes from it."
    )
    known: str | os.PathLike[str] | Result | Iterable[Any] | None = argument(
        None,
        "Earlier evaluations to learn from: a journal or a table; in Python, "
        "also a `Result` or dicts like its trials.",
    )
    trust_journal: bool = argument(False, "Resume without asking if the objective has changed.")
    callback: Callable[[Progress], Any] | None = argument(
        None, "Gets the `Progress` after each batch of evaluations; True stops the run."
    )
    progress: bool = argument(False, "Show a bar on a terminal or in a notebook.")

    def __attrs_post_init__(self) -> None:
        if self.timeout and isinstance(self.workers, Executor):
            raise InputError(
                "timeout needs workers=N: a call that hangs on your own executor cannot be ended."
            )
        if self.callback is not None and not callable(self.callback):
            raise InputError(f"callback must be a function, not {self.callback!r:.60}.")
        if self.journal is not None and not isinstance(self.journal, str | os.PathLike):
            raise InputError(f"journal must be a file's path, not {self.journal!r:.60}.")

    def terms(self, default_budget: int) -> Terms:
        """Return what an algorithm plans by. It draws whole batches, so the budget caps them."""
        budget = self.budget or default_budget
        batch = min(self.batch or count_workers(self.workers), budget)
        return Terms(budget, batch, self.budget is not None, getattr(self.workers, "wanted", None))
