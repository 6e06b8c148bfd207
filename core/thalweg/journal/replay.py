"""Resuming: the algorithm runs again from its seed, and the journal answers what it can.

Requests for evaluations are numbered, and each record carries its request's number `n`. The
journal is therefore read as a stream, in step with the run.
"""

import collections
import itertools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from thalweg.arrays import Matrix, Vector
from thalweg.errors import InputError, describe_error
from thalweg.files import plain
from thalweg.journal.file import VERSION, Journal, Record
from thalweg.parallel.pool import Failed
from thalweg.problems.calls import Answer, Layout, Request

_SETTING_WORDS = {"x0": "start (x0)", "maximize": "direction (maximize)"}


class Diverged(BaseException):
    """The run no longer asks for what the journal holds."""


def check_settings(journal: Journal, settings: Mapping[str, Any], source: str) -> None:
    """Begin a new journal, or refuse one that belongs to another run."""
    # With no evaluation in it there is nothing to mix up, as after a mistyped command.
    if journal.header is None or not any("x" in record for record in journal.records()):
        journal.begin({**settings, "source": source})
        return
    for name, value in plain(settings).items():
        if (recorded := journal.header.get(name)) != value:
            if name == "space":
                pairs = itertools.zip_longest(recorded or [], value, fillvalue="no such variable")
                recorded, value = next(pair for pair in pairs if pair[0] != pair[1])
            raise InputError(
                f"The journal {journal.path} was written with another "
                f"{_SETTING_WORDS.get(name, name)}: {recorded!s:.100} there, {value!s:.100} now. "
                "Use the same, or name another file."
            )


def recorded_source(journal: Journal) -> str | None:
    """Return the objective's latest checksum, unless an earlier format computed it."""
    assert journal.header is not None
    *_, last = journal.header, *(record for record in journal.records() if "source" in record)
    return last["source"] if last.get("version") == VERSION else None


def record_source(journal: Journal, source: str) -> None:
    """Note that the stored values hold for the objective with this checksum."""
    journal.append({"source": source, "version": VERSION})


def stored_values(journal: Journal) -> Iterator[tuple[Vector, Answer | None]]:
    """Yield each point at which the objective was evaluated, with its answer; None is an error."""
    for record in journal.records():
        if "x" in record and "request" not in record:
            yield np.array(record["x"], dtype=float), _answer(record)


def changed(journal: Journal, how: str) -> InputError:
    """Return the refusal of a journal whose values may no longer hold."""
    return InputError(
        f"The objective has changed since the journal {journal.path} was written: {how}. If the "
        "stored values still hold, pass trust_journal=True (--trust-journal); otherwise name "
        "another file."
    )


class Replay:
    """One pass over a journal, and the recording of what comes after.

    `budget` and `batch` are those in force: the recorded ones until the journal runs out, and
    from then on the ones that were asked for now.
    """

    def __init__(self, journal: Journal, budget: int, batch: int) -> None:
        self._journal = journal
        self._wanted = (budget, batch)
        self.restarts = sum("restart" in record for record in journal.records())
        self._records = (record for record in journal.records() if "source" not in record)
        self.reused = 0
        self._number = 0
        self._next: Record | None = None
        self.budget, self.batch = self._wanted

    @property
    def is_pending(self) -> bool:
        """Whether the journal holds more than has been replayed."""
        return self._next is not None

    def close(self) -> None:
        """Let go of the file."""
        self._records.close()

    def backlog(self) -> Iterator[tuple[Request, Vector, Answer | None]]:
        """Yield what was evaluated before the last restart. It is kept, but cannot be replayed."""
        for _ in range(self.restarts):
            for record in itertools.takewhile(lambda r: "restart" not in r, self._records):
                if "x" in record:
                    self.reused += 1
                    yield record.get("request", "value"), np.array(record["x"]), _answer(record)
        if (first := next(self._records, None)) is None:
            self._journal.append({"n": 0, "budget": self.budget, "batch": self.batch})
        elif "budget" not in first:
            raise Diverged
        else:
            self.budget, self.batch = first["budget"], first["batch"]
            self._next = next(self._records, None)

    def recall(self, request: Request, points: Matrix, spent: float) -> dict[int, Answer | None]:
        """Take the next request, and return the recorded answers by row; None is a failure."""
        self._number += 1
        rows = collections.defaultdict(list)
        if self._next is not None:
            for row, point in reversed(list(enumerate(points.tolist()))):
                rows[request, *point].append(row)
        answers = {}
        while self._next is not None and self._next["n"] <= self._number:
            record, self._next = self._next, next(self._records, None)
            if "budget" in record:
                self.budget, self.batch = record["budget"], record["batch"]
            elif waiting := rows[record.get("request", "value"), *record["x"]]:
                answers[waiting.pop()] = _answer(record)
            else:
                raise Diverged
        if self._next is None:
            budget, batch = self._wanted
            # A smaller budget cannot take back what is finished.
            wanted = max(budget, int(spent) + len(answers)), batch
            if wanted != (self.budget, self.batch):
                self.budget, self.batch = wanted
                self._journal.append({"n": self._number, "budget": wanted[0], "batch": wanted[1]})
        self.reused += len(answers)
        return answers

    def record(self, request: Request, points: Matrix, outcome: Answer | Failed) -> None:
        """Write finished evaluations of the current request."""
        records: list[Record] = [{"n": self._number, "x": point} for point in points]
        for row, record in enumerate(records):
            if request != "value":
                record["request"] = request
            if isinstance(outcome, Failed):
                record["error"] = describe_error(outcome.error)
            elif request != "value":
                record["derivative"] = outcome.rows[row]
            else:
                f, *parts = np.split(outcome.rows[row], np.cumsum([1, *outcome.layout[:2]]))
                record["f"] = f[0]
                record.update((k, part) for k, part in zip("ghr", parts, strict=True) if len(part))
        self._journal.append(*records)


def _answer(record: Record) -> Answer | None:
    if "error" in record:
        return None
    if "derivative" in record:
        return Answer(np.array([record["derivative"]], dtype=float))
    g, h, r = (record.get(key, []) for key in "ghr")
    return Answer(np.array([[record["f"], *g, *h, *r]], dtype=float), Layout(*map(len, (g, h, r))))
