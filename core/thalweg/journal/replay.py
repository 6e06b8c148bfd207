"""Resuming: the algorithm runs again from its seed, and the journal answers what it can.

Requests for evaluations are numbered, and each record carries its request's number `n`. The
journal is therefore read as a stream, in step with the run.
"""

import collections
import itertools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from thalweg.arrays import Matrix, Vector
from thalweg.errors import describe_error
from thalweg.journal.file import Journal, Record
from thalweg.problems.calls import Request
from thalweg.problems.curves import Curve
from thalweg.problems.evaluations import Detail, Evaluations, Layout, Part


class Diverged(BaseException):
    """The run no longer asks for what the journal holds."""


class Terms(NamedTuple):
    """The settings that an algorithm plans by, and that may change between two launches."""

    budget: int
    batch: int
    has_budget: bool = True
    capacity: int | None = None
    """The points that the caller of an ask/tell loop wants out at once."""

    @classmethod
    def of(cls, record: Record) -> "Terms":
        """Read a journal's line."""
        return cls(**{name: record[name] for name in cls._fields if name in record})


def stored_values(journal: Journal) -> Iterator[tuple[Vector, Evaluations]]:
    """Yield each point at which the objective was evaluated, with what it gave."""
    for record in journal.records():
        if "x" in record and "request" not in record:
            yield np.array(record["x"], dtype=float), Evaluations.join([_answer(record)])


class Replay:
    """One pass over a journal, and the recording of what comes after.

    `terms` are those in force: the recorded ones until the journal runs out, and
    from then on the ones that were asked for now.
    """

    def __init__(self, journal: Journal, terms: Terms, rechecks: int) -> None:
        self._journal, self.rechecks = journal, rechecks
        self._wanted = terms
        self.restarts = sum("restart" in record for record in journal.records())
        self._records = (
            record for record in journal.records() if "n" in record or "restart" in record
        )
        self.reused = 0
        self._number = 0
        self._next: Record | None = None
        self.terms = terms

    @property
    def is_pending(self) -> bool:
        """Whether the journal holds more than has been replayed."""
        return self._next is not None

    def close(self) -> None:
        """Let go of the file."""
        self._records.close()

    def backlog(self, learn: Callable[[Record], None]) -> Iterator[tuple[Request, Vector, Part]]:
        """Yield what was evaluated before the last restart. It is kept, but cannot be replayed."""
        for _ in range(self.restarts):
            for record in itertools.takewhile(lambda r: "restart" not in r, self._records):
                if "known" in record:
                    learn(record)
                elif "x" in record:
                    self.reused += 1
                    yield record.get("request", "value"), np.array(record["x"]), _answer(record)
        if (first := next(self._records, None)) is None:
            self._journal.append({"n": 0, **self.terms._asdict()})
        elif "budget" not in first:
            raise Diverged
        else:
            self.terms = Terms.of(first)
            self._next = next(self._records, None)

    def recall(
        self, request: Request, points: Matrix, spent: float, learn: Callable[[Record], None]
    ) -> dict[int, Part]:
        """Take the next request, and return the recorded answers by row."""
        self._number += 1
        rows = collections.defaultdict(list)
        if self._next is not None:
            for row, point in reversed(list(enumerate(points.tolist()))):
                rows[request, *point].append(row)
        answers = {}
        while self._next is not None and self._next["n"] <= self._number:
            record, self._next = self._next, next(self._records, None)
            if "budget" in record:
                self.terms = Terms.of(record)
            elif "known" in record:
                learn(record)
            elif waiting := rows[record.get("request", "value"), *record["x"]]:
                answers[waiting.pop()] = _answer(record)
            else:
                raise Diverged
        if self._next is None:
            # A smaller budget cannot take back what is finished.
            budget = max(self._wanted.budget, math.ceil(spent) + len(answers))
            self.amend(self._wanted._replace(budget=budget, capacity=self.terms.capacity))
        self.reused += len(answers)
        return answers

    def amend(self, terms: Terms) -> None:
        """Put other terms in force from the current request on."""
        if terms != self.terms:
            self.terms = terms
            self.note(terms._asdict())

    def note(self, record: Record) -> None:
        """Write something that happened during the current request."""
        self._journal.append({"n": self._number, **record})

    def within(self, answers: dict[int, Part], count: int) -> dict[int, Part]:
        """Return the answers to the first `count` points. Only the journal's end may lack some."""
        answers = {row: answer for row, answer in answers.items() if row < count}
        if self.is_pending and len(answers) < count:
            raise Diverged
        return answers

    def record(self, request: Request, points: Matrix, found: Evaluations | BaseException) -> None:
        """Write finished evaluations of the current request."""
        records: list[Record] = [{"n": self._number, "x": point} for point in points]
        for row, record in enumerate(records):
            if request != "value":
                record["request"] = request
            if isinstance(found, BaseException):
                record["error"] = describe_error(found)
            elif found.slopes is not None:
                record["derivative"] = found.slopes.ravel()
            else:
                record["f"] = found.values[row]
                if names := found.layout.objectives:
                    record["objectives"] = dict(zip(names, found.objectives[row], strict=True))
                parts = found.inequalities[row], found.equalities[row], found.residuals[row]
                record.update((k, part) for k, part in zip("ghr", parts, strict=True) if len(part))
                seconds, extras, gradient, curve = found.details[row] if found.details else Detail()
                more = {"names": found.layout.names, "extras": extras}
                record.update((key, value) for key, value in more.items() if value)
                if gradient is not None:
                    record["gradient"] = gradient.ravel()
                if curve is not None:
                    record.update(curve.record())
                if not math.isnan(seconds):
                    record["seconds"] = round(seconds, 6)
        self._journal.append(*records)


def _answer(record: Record) -> Part:
    if "error" in record:
        return math.nan
    if "derivative" in record:
        return Evaluations.of_slopes(np.array([record["derivative"]], dtype=float))
    value = math.nan if record["f"] is None else float(record["f"])
    g, h, r = (record.get(key, []) for key in "ghr")
    constraints, residuals = (np.array([row], dtype=float) for row in (g + h, r))
    objectives = record.get("objectives", {})
    layout = Layout(len(g), len(h), len(r), tuple(record.get("names", ())), tuple(objectives))
    several = np.array([[*objectives.values()]], dtype=float) if objectives else None
    gradient = np.array([record["gradient"]], dtype=float) if "gradient" in record else None
    curve = Curve.of(record)
    detail = Detail(record.get("seconds", math.nan), record.get("extras", {}), gradient, curve)
    return Evaluations(np.array([value]), constraints, residuals, layout, [detail], None, several)
