"""Carry out the runs that a store lacks, and commit each as it ends."""

from collections.abc import Callable, Iterator

from thalweg.errors import describe_error
from thalweg.parallel.pool import Failed, Overdue
from thalweg.study.hosts import Hung
from thalweg.study.plan import Plan
from thalweg.study.store import Store
from thalweg.study.trial import Job, Row
from thalweg.study.watchdog import HUNG
from thalweg.study.workers import Dispatch


class Runner:
    """The work that is left of a plan."""

    def __init__(self, plan: Plan, store: Store) -> None:
        self._plan, self._store, self._settings = plan, store, plan.outline.settings
        runs = self._settings.runs
        self._finished = {p.key: store.finished(p, runs) for p in plan.outline.pairs if p.key}
        self._has_finished = {key for key, marks in self._finished.items() if any(marks)}
        self._hangs: dict[str, str] = {}
        self.missing = sum(marks.count(0) for marks in self._finished.values())

    def run(self, dispatch: Dispatch, advance: Callable[[], None]) -> None:
        """Run what is missing. A run whose worker died gets one more try: it may be innocent."""
        lost = []
        for job, outcome in dispatch(self._jobs()):
            if isinstance(outcome, Failed) and not isinstance(outcome.error, Overdue):
                lost.append(job)
            else:
                self._keep(job, outcome)
                advance()
        # Alone, so that it suffers neither another's crash nor another's use of memory.
        for job in lost:
            for _, outcome in dispatch([job]):
                self._keep(job, outcome)
                advance()

    def _jobs(self) -> Iterator[Job]:
        # Round by round, so that the time left is steady and a study cut short is still balanced.
        for run in range(self._settings.runs):
            for key, marks in self._finished.items():
                if not marks[run]:
                    yield key, run, "" if key in self._has_finished else self._hangs.get(key, "")

    def _keep(self, job: Job, outcome: Row | Hung | Failed) -> None:
        key, run, _ = job
        if isinstance(outcome, Row):
            self._has_finished.add(key)
        else:
            message = describe_error(outcome.error) if isinstance(outcome, Failed) else str(outcome)
            if message.startswith(HUNG):
                self._hangs[key] = message
            outcome = self._plan.trials[key].failure(run, message)
        self._store.add(key, run, outcome)
