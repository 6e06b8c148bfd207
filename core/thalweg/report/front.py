"""The report of a run or a campaign with several objectives."""

import collections
import itertools
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from thalweg import terminal
from thalweg.arrays import Matrix
from thalweg.figures.fronts import SERIES, front_chart
from thalweg.figures.tables import Table
from thalweg.files import atomic_write
from thalweg.journal.file import Record
from thalweg.journal.trials import Trial
from thalweg.numerics import fronts
from thalweg.problems.objectives import Objectives
from thalweg.problems.rows import member_row
from thalweg.report.cells import cell

_CHUNK, _MOST_MEMBERS = 2000, 10_000
_SHOWN_ROWS, _SHOWN_COLUMNS = 15, 5
_PAGE_ROWS, _PAGE_COLUMNS = 500, 40


class FrontReport:
    """The front of a journal's trials, gathered in one pass and in bounded memory."""

    def __init__(self, name: str, header: Record, trials: Iterable[Trial]) -> None:
        self.name, self.header = name, header
        self.statuses: collections.Counter[str] = collections.Counter()
        self.names: tuple[str, ...] = ()
        self.members: list[Trial] = []
        self._early: list[Trial] = []
        declared = Objectives.read(True, header["objectives"]["maximize"])
        stream = iter(trials)
        while chunk := list(itertools.islice(stream, _CHUNK)):
            self.statuses.update(trial.status for trial in chunk)
            if chunk := [trial for trial in chunk if trial.status == "ok"]:
                self.names = self.names or tuple(chunk[0].objectives or ())
                self._signs, self._early = declared.signs(self.names), self._early or chunk
                scores = self._signs * self._objectives(both := self.members + chunk)
                best = fronts.nondominated(scores)
                self.members = [both[i] for i in best[fronts.thin(scores[best], _MOST_MEMBERS)]]
        self.members.sort(key=lambda trial: tuple(self._objectives([trial])[0]))
        self._scores = self._signs * self._objectives(self.members) if self.members else None
        self.knee = None if self._scores is None else fronts.knee(self._scores)

    @property
    def findings(self) -> list[str]:
        """What there is to know at a glance."""
        counts = ", ".join(f"{count:,} {status}" for status, count in self.statuses.most_common())
        said = f"{self.statuses.total():,} trials{counts and ': '}{counts}."
        if self.knee is None:
            return [said, "No trial has given feasible values yet."]
        knee = self.members[self.knee].id
        return [said, f"The front has {len(self.members):,} of them. Its knee is trial {knee}."]

    def table(self, rows: int = _PAGE_ROWS, columns: int = _PAGE_COLUMNS) -> Table:
        """Return the members, or some that are evenly spread."""
        assert self._scores is not None
        cells = [member_row(t.x, t.objectives or {}, t.constraints, t.extras) for t in self.members]
        ids = [str(trial.id) for trial in self.members]
        variables = len(self.members[0].x)
        return front_table(cells, variables, self._scores, ("trial", ids), rows, columns)

    def to_dict(self) -> dict[str, Any]:
        """Return the summary as plain data."""
        return {
            "journal": self.name,
            "trials": self.statuses.total(),
            "statuses": dict(self.statuses),
            "front": [trial.row() for trial in self.members],
            "knee": self.knee,
        }

    def show(self) -> None:
        """Print the summary."""
        for sentence in self.findings:
            terminal.say(sentence)
        if self.members:
            table = self.table(_SHOWN_ROWS, _SHOWN_COLUMNS)
            terminal.say()
            terminal.show_table(table.columns, table.rows, caption=" ".join(table.notes))

    def write_page(self, path: Path) -> None:
        """Write the page."""
        from thalweg.figures.drawing import render  # Slow to import, and the summary comes first.
        from thalweg.figures.pages import fill

        drawn = []
        if self.knee is not None:
            front, others = self._objectives(self.members), self._objectives(self._early)
            chart = front_chart(self.names, (self._signs < 0).tolist(), front, self.knee, others)
            drawn.append((chart, render(chart, SERIES, ["svg"])["svg"]))
        page = fill(__package__, "front.html", run=self, drawn=drawn)
        with atomic_write(path) as file:
            file.write(page)

    def _objectives(self, trials: list[Trial]) -> Matrix:
        return np.array([[(t.objectives or {})[name] for name in self.names] for t in trials])


def front_table(
    members: Sequence[Mapping[str, Any]],
    variables: int,
    scores: Matrix,
    labels: tuple[str, Sequence[str]],
    rows: int = _SHOWN_ROWS,
    columns: int = _SHOWN_COLUMNS,
) -> Table:
    """Return the objectives of evenly spread members and the knee, then some other columns.

    Each of `members` begins with so many `variables`. `scores` are their minimised objectives.
    """
    knee, names, count = fronts.knee(scores), list(members[0]), scores.shape[1]
    shown = sorted({knee, *fronts.thin(scores, rows).tolist()})
    objectives = names[variables : variables + count]
    others = [name for name in names if name not in objectives]
    notes = [f"{len(shown):,} of {len(members):,} members."] * (len(shown) < len(members))
    notes += ["Some columns are left out."] * (len(others) > columns)
    table, bold = Table("The front", notes=notes), [shown.index(knee)]
    table.add(labels[0], [labels[1][row] + " (knee)" * (row == knee) for row in shown], bold)
    for name in objectives + others[:columns]:
        table.add(name, [cell(members[row].get(name)) for row in shown], bold)
    return table
