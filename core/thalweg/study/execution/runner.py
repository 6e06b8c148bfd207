"""Check the runs that a store has, carry out those that it lacks, and commit each as it ends."""

from collections.abc import Callable, Iterator

from thalweg.errors import describe_error
from thalweg.parallel.pool import Failed, Overdue
from thalweg.study.execution.evidence import Stale
from thalweg.study.execution.hangs import HUNG
from thalweg.study.execution.jobs import Job, failure
from thalweg.study.execution.workers import Dispatch, Outcome
from thalweg.study.plan.planning import Plan
from thalweg.study.store import Row, Store


class Runner:
    """The work that is left of a plan."""

    def __init__(self, plan: Plan, store: Store) -> None:
        self._plan, self._store, self._settings = plan, store, plan.outline.settings
        self._pairs = {pair.key: pair for pair in plan.outline.pairs if pair.key}
        self._take_stock()

    def check(self, dispatch: Dispatch) -> None:
        """Set aside the runs that would now go otherwise, and bring back those that hold again."""
        shelves = self._store.shelves()
        held = [key for key in self._pairs if self._store.has_finished(key)]
        stale = self._stale(dispatch, held, None)
        self._store.shelve(stale, max(shelves, default=0) + 1)
        wanted = stale | (self._pairs.keys() - held)
        for shelf in sorted(shelves, reverse=True):
            held = [key for key in wanted if self._store.has_finished(key, shelf)]
            sound = set(held) - self._stale(dispatch, held, shelf)
            self._store.restore(sound, shelf)
            wanted -= sound
        self._take_stock()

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

    def _take_stock(self) -> None:
        """Mark the runs that the store has, and count those that it lacks."""
        runs = self._settings.runs
        self._finished = {key: self._store.finished(p, runs) for key, p in self._pairs.items()}
        # How each pair last hung. One that has ever finished a run leaves, and gets full patience.
        self._hangs = {key: "" for key, marks in self._finished.items() if not any(marks)}
        self.missing = sum(marks.count(0) for marks in self._finished.values())

    def _stale(self, dispatch: Dispatch, keys: list[str], shelf: int | None) -> set[str]:
        """Return the pairs that are not confirmed, as by a check that crashes or hangs."""
        found = ((key, self._store.evidence(key, shelf)) for key in keys)
        jobs = (Job(key, stored[0], evidence=stored[1]) for key, stored in found if stored)
        outcomes = {job.key: outcome for job, outcome in dispatch(jobs)}
        # What one pair learns of its problem holds for every algorithm's runs on it.
        changed = {self._pairs[k].problem for k, why in outcomes.items() if why is Stale.PROBLEM}
        sound = {key for key, why in outcomes.items() if why is None}
        return {key for key in keys if key not in sound or self._pairs[key].problem in changed}

    def _jobs(self) -> Iterator[Job]:
        """Yield the missing runs. Each is made as a worker asks, so it knows of the latest hang."""
        # Round by round, so that the time left is steady and a study cut short is still balanced.
        for run in range(self._settings.runs):
            for key, marks in self._finished.items():
                if not marks[run]:
                    yield Job(key, run, self._hangs.get(key, ""))

    def _keep(self, job: Job, outcome: Outcome) -> None:
        """Store an outcome. One that is no row becomes the row of a failed run."""
        key, run = job.key, job.run
        if isinstance(outcome, Row):
            self._hangs.pop(key, None)
        else:
            message = describe_error(outcome.error) if isinstance(outcome, Failed) else str(outcome)
            if message.startswith(HUNG) and key in self._hangs:
                self._hangs[key] = message
            outcome = failure(self._plan.trials[key], run, message)
        self._store.add(key, run, outcome)
