"""Reading a journal's evaluations, also while a run is writing it."""

import itertools
import math
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from thalweg.errors import InputError
from thalweg.files import to_json, write_csv
from thalweg.journal.campaign import Campaign
from thalweg.journal.file import Record, read_header, scan
from thalweg.problems.curves import Curve
from thalweg.problems.evaluations import Layout
from thalweg.problems.rows import flatten, heading, labels, objective_cells, trial_row
from thalweg.problems.space import Space

# A journal does not hold the slopes by which its run told rounding from a breach.
_EQUALITY_TOLERANCE = 1e-6
_MOST_COLUMNS = 10_000  # Of constraints and extras; a spreadsheet has room for 16,384 in all.


class Trial(NamedTuple):
    """One evaluation, or one experiment of a campaign.

    Attributes:
        x: The variables, by column.
        value: None unless there is one that can be used.
        status: "ok", "infeasible", "failed", "stopped", "known" or "pending".
        violation: The most by which it breaks a constraint; None if one of them failed.
        objectives: By name, in a run that has several; `value` is then the first.
    """

    id: int
    x: dict[str, Any]
    value: float | None
    status: str
    violation: float | None
    seconds: float | None
    error: str | None
    constraints: dict[str, float]
    extras: dict[str, Any]
    curve: Curve | None = None
    objectives: dict[str, float] | None = None

    @property
    def others(self) -> dict[str, Any]:
        """Its constraints and extras, under their headings in `row`."""
        cells = list(self.row().items())
        return dict(cells[len(cells) - len(self.constraints) - len(self.extras) :])

    def row(self) -> dict[str, Any]:
        """Return it as a dict like those of `result.trials`."""
        value, seconds = (math.nan if v is None else v for v in (self.value, self.seconds))
        if self.curve and self.status == "stopped":
            value = self.curve.values[-1]
        steps = self.curve.steps if self.curve else None
        cells = value if self.objectives is None else self.objectives
        return trial_row(
            self.id, self.x, cells, self.status, seconds, self.constraints, self.extras, steps
        )


def open_trials(path: Path) -> tuple[Record, Iterator[Trial]]:
    """Return a journal's header, and a stream of its trials."""
    if read_header(path) is None:
        raise InputError(f"The journal {path} is empty.")
    records = (record for record, _ in scan(path))
    if (header := next(records)).get("campaign"):
        return header, campaign_trials(Campaign(header, records))
    return header, _run_trials(Space.restore(header["space"]), records, "objectives" in header)


def campaign_trials(campaign: Campaign) -> Iterator[Trial]:
    """Yield the latest state of each experiment."""
    for id, each in campaign.experiments.items():
        record = each.record()
        if isinstance(each.value, tuple):
            objectives = dict(zip(campaign.objectives, each.value, strict=True))
            record |= {"f": each.value[0], "objectives": objectives}
        trial = _trial(id, campaign.cells(each), record)
        trial = _with_objectives(trial, record) if campaign.objectives else trial
        yield trial._replace(status="pending") if each.is_open else trial


def read_trials(path: str | os.PathLike[str]) -> Iterator[dict[str, Any]]:
    """Yield a dict like those of `result.trials` for each evaluation, and for each known one."""
    if read_header(Path(path)):
        yield from (trial.row() for trial in open_trials(Path(path))[1])


def read_journal(path: str | os.PathLike[str]) -> Iterator[Record]:
    """Yield each evaluation of the objective in a journal, also while a run is writing it.

    A record has `x` (a dict by variable), `fun` (None if the evaluation failed or was stopped
    early), `violation`, `error`, `seconds`, `constraints` and `extras`. Several objectives make
    `fun` a dict.
    """
    for trial in open_trials(Path(path))[1] if read_header(Path(path)) else ():
        if trial.status not in ("known", "pending"):
            fields = ("violation", "error", "seconds", "constraints", "extras")
            yield {
                "x": trial.x,
                "fun": trial.objectives or trial.value,
                **{f: getattr(trial, f) for f in fields},
            }


def export_journal(path: str | os.PathLike[str], target: Any) -> None:
    """Write a journal's trials as CSV, to a file or a stream.

    The columns are `evaluation`, the variables, `fun`, `violation`, `error`, `status`, `seconds`,
    the constraints and the extras. Several objectives take the place of `fun`.
    """
    if isinstance(target, str | os.PathLike) and Path(target).resolve() == Path(path).resolve():
        raise InputError(f"{target} is the journal itself. Name another file for the CSV.")
    header, trials = open_trials(Path(path))
    # Any trial may bring a new extra, so a first pass finds the columns.
    constraints, extras = dict[str, Any](), dict[str, Any]()
    count, objectives = 0, dict[str, Any]()
    for trial in trials:
        count += 1
        constraints |= trial.constraints
        objectives |= trial.objectives or {}
        extras |= trial.extras
        if len(constraints) + len(extras) > _MOST_COLUMNS:
            raise InputError(f"{path} has over {_MOST_COLUMNS:,} names of constraints and extras.")
    variables = labels(Space.restore(header["space"]))
    columns = {heading("evaluation", variables): None} | dict.fromkeys(variables)
    constraints = {name: cell for name, cell in constraints.items() if name not in objectives}
    for prefix, more in (
        ("trial_", objective_cells(objectives, variables) or ["fun"]),
        ("trial_", ("violation", "error", "status", "seconds")),
        ("constraint_", constraints),
        ("extra_", extras),
    ):
        for name in more:
            # Read as known evaluations, a column "value" would be taken for the objective's.
            columns[
                heading(
                    prefix + name if name == "value" and not objectives else name, columns, prefix
                )
            ] = None
    rows = (
        [
            *(t.id, *map(t.x.get, variables)),
            *(map((t.objectives or t.constraints).get, objectives) if objectives else [t.value]),
            *(t.violation, t.error, t.status, t.seconds),
            *map(t.constraints.get, constraints),
            *(_cell(t.extras.get(name)) for name in extras),
        ]
        for t in itertools.islice(open_trials(Path(path))[1], count)
    )
    write_csv(target, list(columns), rows)


def _cell(extra: object) -> object:
    return to_json(extra) if isinstance(extra, list | dict) else extra


def _run_trials(space: Space, records: Iterable[Record], is_several: bool) -> Iterator[Trial]:
    trials = (r for r in records if "known" in r or ("x" in r and "request" not in r))
    for number, record in enumerate(trials, 1):
        if record.get("status") != "pending":
            point = np.array(record.get("x") or record["known"], float)
            trial = _trial(number, flatten(space, point), record)
            yield _with_objectives(trial, record) if is_several else trial


def _with_objectives(trial: Trial, record: Record) -> Trial:
    """A known evaluation has them among its other columns, and a failed one has none."""
    return trial._replace(objectives={} if trial.value is None else record.get("objectives", {}))


def _trial(id: int, x: dict[str, Any], record: Record) -> Trial:
    g, h, value = record.get("g", []), record.get("h", []), record.get("f")
    constraints, status = record.get("columns", {}), "known" if "known" in record else "ok"
    violation: float | None = 0.0
    if g or h:
        names = Layout(len(g), len(h), 0, tuple(record.get("names", ()))).labels
        constraints = dict(zip(names, g + h, strict=True))
        if None in g + h:
            value = violation = None
        else:
            breach, miss = max([0.0, *g]), max(map(abs, h), default=0.0)
            violation = max(breach, miss)
            status = "infeasible" if breach or miss > _EQUALITY_TOLERANCE else status
    status = "failed" if value is None else status
    if (curve := Curve.of(record)) and curve.is_stopped and value is not None:
        status, value = "stopped", None
    seconds, error, extras = record.get("seconds"), record.get("error"), record.get("extras", {})
    return Trial(id, x, value, status, violation, seconds, error, constraints, extras, curve)
