"""One run or campaign, as its report states it."""

import numbers
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import numpy as np

from thalweg.arrays import Vector
from thalweg.journal.file import Record
from thalweg.journal.trials import Trial, open_trials
from thalweg.problems.rows import labels
from thalweg.problems.space import Space
from thalweg.report.digest import Digest
from thalweg.report.importance import Importance, importance


class Run:
    """A journal's header, the digest of its trials, and which variables matter.

    Attributes:
        shown: The trials to plot and list, by id: the digest's sample and its best.
        varied: The variables that took more than one value, the most important first.
        shares: The importance of each, if it can be told; `note` says how it was, or why not.
    """

    def __init__(self, name: str, header: Record, trials: Iterable[Trial]) -> None:
        self.name, self.header = name, header
        self.variables = _by_column(header["space"])
        self.maximize: bool = header["maximize"]
        self.digest = digest = Digest(trials, len(self.variables), self.maximize)
        self.best = digest.top[0] if digest.top else None
        by_id = {trial.id: trial for trial in [*digest.sample, *digest.top]}
        self.shown = [by_id[id] for id in sorted(by_id)]
        self.varied = [n for n in self.variables if len({str(t.x.get(n)) for t in self.shown}) > 1]
        shares, self.note = self._importance()
        self.shares: dict[str, float] = {}
        if shares is not None:
            pairs = zip(self.varied, shares.tolist(), strict=True)
            self.shares = dict(sorted(pairs, key=lambda pair: -pair[1]))
            self.varied = list(self.shares)

    @classmethod
    def load(cls, journal: Path) -> Self:
        """Read a journal, which a run may still be writing."""
        return cls(journal.name, *open_trials(journal))

    def column(self, name: str, trials: list[Trial]) -> tuple[Vector, list[str]]:
        """Return a variable as numbers, and the names that they stand for if it is a choice."""
        values = [trial.x.get(name) for trial in trials]
        choices = self.variables[name].get("values", [])
        if not choices and all(isinstance(value, numbers.Real | None) for value in values):
            return np.array(values, dtype=float), []
        places = {word: i for i, word in enumerate(dict.fromkeys(map(str, [*choices, *values])))}
        return np.array([places[str(value)] for value in values], dtype=float), list(places)

    def to_dict(self) -> dict[str, Any]:
        """Return the summary as plain data."""
        digest = self.digest
        return {
            "journal": self.name,
            "maximize": self.maximize,
            "trials": digest.count,
            "statuses": dict(digest.statuses),
            "best": self.best and self.best._asdict(),
            "progress": [{"id": id, "value": value} for id, value in digest.improvements],
            "failures": [
                {"count": kind.count, "first": kind.first.id, "message": kind.message}
                for kind in digest.failures
            ],
            "importance": self.shares or None,
            "importance_note": self.note,
        }

    def _importance(self) -> Importance:
        if len(self.variables) == 1:
            return Importance(None, "")
        valued = [trial for trial in self.shown if trial.value is not None]
        X = np.zeros((len(valued), len(self.varied)))
        is_choice = np.zeros(len(self.varied), dtype=bool)
        for i, name in enumerate(self.varied if valued else []):
            values, names = self.column(name, valued)
            is_choice[i] = bool(names)
            X[:, i] = values if names else _scaled(values, self.variables[name])
        return importance(X, is_choice, np.array([trial.value for trial in valued]))


def _by_column(described: list[Record]) -> dict[str, Record]:
    """Return the description of the variable that each column belongs to, and if it is a log."""
    by_name = {d["name"]: {"log": d["kind"] == "log"} | d for d in described}
    columns = labels(Space.restore(described))
    return {name: by_name.get(name) or by_name[name.rpartition("[")[0]] for name in columns}


def _scaled(values: Vector, variable: Record) -> Vector:
    """Return values in [0, 1], by the range that was tried; one that is absent goes midway."""
    values = np.log(values) if variable["log"] else values / 2  # So no range overflows.
    present = values[np.isfinite(values)]
    if not len(present) or not (span := np.ptp(present)):
        return np.zeros(len(values))
    return np.where(np.isfinite(values), (values - present.min()) / span, 0.5)
