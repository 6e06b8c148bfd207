"""What a report needs of a journal, gathered in one pass and in bounded memory."""

import collections
import heapq
import math
import random
import re
from collections.abc import Iterable

import attrs

from thalweg.journal.trials import Trial

_SAMPLE, _SAMPLE_CELLS = 2000, 1_000_000
_TOP = 100
_FAILURE_KINDS = 20
_LONGEST_ERROR = 2000
_STEP = 1.01  # Improvements this close in count are one step of the curve.
_PARTICULARS = re.compile(r"\S*[\d/\\]\S*")  # Words with numbers or paths, which differ each time.


@attrs.define
class Failures:
    """Failed trials whose messages differ only in their numbers and paths."""

    first: Trial
    message: str
    count: int = 0


class Digest:
    """The counts, the best trials and a sample of the rest.

    Attributes:
        statuses: The number of trials with each status.
        sample: All trials, or else the earliest, which explore, and an even draw of the others.
        top: The best trials, in order. Feasible ones come first, then those nearest to feasible.
        improvements: The id and value of each feasible trial that beat all before it.
        failures: The kinds of failure, the commonest first.
        seconds: The time that the evaluations took, where it is known.
    """

    def __init__(self, trials: Iterable[Trial], variables: int, maximize: bool) -> None:
        self.statuses: collections.Counter[str] = collections.Counter()
        self.sample: list[Trial] = []
        self.improvements: list[tuple[int, float]] = []
        self.seconds = 0.0
        self.count = self.last_id = 0
        self._sign = -1 if maximize else 1
        self._room = max(min(_SAMPLE, _SAMPLE_CELLS // variables), 4)
        self._random = random.Random(0)
        self._worst_first: list[tuple[float, float, int, Trial]] = []
        self._failures: dict[str, Failures] = {}
        self._least = math.inf
        for trial in trials:
            self._take(trial)
        self.sample.sort(key=lambda trial: trial.id)
        self.top = [trial for *_, trial in sorted(self._worst_first, reverse=True)]
        self.failures = sorted(self._failures.values(), key=lambda kind: -kind.count)

    def _take(self, trial: Trial) -> None:
        self.count += 1
        self.last_id = max(self.last_id, trial.id)
        self.statuses[trial.status] += 1
        self.seconds += trial.seconds or 0
        self._draw(trial)
        # A value from before the run may be out of date, so it is never the best.
        if trial.value is not None and trial.status != "known":
            self._rank(trial, trial.value)
        elif trial.status == "failed":
            self._file_failure(trial)

    def _draw(self, trial: Trial) -> None:
        """Keep the first quarter of the sample, and let the rest be a reservoir."""
        kept = self._room // 4
        if self.count <= self._room:
            self.sample.append(trial)
        elif (place := kept + int(self._random.random() * (self.count - kept))) < self._room:
            self.sample[place] = trial

    def _rank(self, trial: Trial, value: float) -> None:
        breach = (trial.violation or 0) if trial.status == "infeasible" else 0
        entry = (-breach, -self._sign * value, -self.count, trial)
        is_full = len(self._worst_first) >= min(_TOP, self._room)
        (heapq.heappushpop if is_full else heapq.heappush)(self._worst_first, entry)
        if not breach and self._sign * value < self._least:
            self._least = self._sign * value
            if len(self.improvements) > 1 and trial.id < _STEP * self.improvements[-2][0]:
                self.improvements.pop()
            self.improvements.append((trial.id, value))

    def _file_failure(self, trial: Trial) -> None:
        message = (trial.error or "The value was not finite.")[:_LONGEST_ERROR]
        kind = _PARTICULARS.sub("", message)
        if kind not in self._failures and len(self._failures) >= _FAILURE_KINDS:
            kind, message = "other", "Other causes."
        if kind not in self._failures:
            self._failures[kind] = Failures(trial, message)
        self._failures[kind].count += 1
