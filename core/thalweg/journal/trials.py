"""Reading a journal's evaluations, also while a run is writing it."""

import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from thalweg.errors import InputError
from thalweg.files import write_csv
from thalweg.journal.file import Record, scan
from thalweg.problems.evaluations import Layout
from thalweg.problems.rows import flatten, labels, trial_row
from thalweg.problems.space import Space

# A journal does not hold the slopes by which its run told rounding from a breach.
_EQUALITY_TOLERANCE = 1e-6


def read_trials(path: str | os.PathLike[str]) -> Iterator[dict[str, Any]]:
    """Yield a dict like those of `result.trials` for each evaluation, and for each known one."""
    records = (record for record, _ in scan(Path(path)))
    if (header := next(records, None)) is None:
        return
    space = Space.restore(header["space"])
    trials = (r for r in records if "known" in r or ("x" in r and "request" not in r))
    for number, record in enumerate(trials, 1):
        g, h, value = record.get("g", []), record.get("h", []), record.get("f")
        names = Layout(len(g), len(h), 0, tuple(record.get("names", ()))).labels
        constraints = record.get("columns") or dict(zip(names, g + h, strict=True))
        if record.get("status") == "pending":
            continue
        if value is None or None in g + h:
            status = "failed"
        elif "known" in record:
            status = "known"
        else:
            is_met = max(g, default=0) <= 0 and max(map(abs, h), default=0) <= _EQUALITY_TOLERANCE
            status = "ok" if is_met else "infeasible"
        yield trial_row(
            number,
            flatten(space, np.array(record.get("x") or record["known"], float)),
            math.nan if status == "failed" else record["f"],
            status,
            record.get("seconds", math.nan),
            constraints,
            record.get("extras", {}),
        )


def read_journal(path: str | os.PathLike[str]) -> Iterator[Record]:
    """Yield each evaluation of the objective in a journal, also while a run is writing it.

    A record has `x` (a dict by variable), `fun` (None if the evaluation failed), `violation`
    and `error`.
    """
    records = (record for record, _ in scan(Path(path)))
    if (header := next(records, None)) is None:
        return
    space = Space.restore(header["space"])
    for record in records:
        if "x" in record and "request" not in record:
            breaches = [*record.get("g", ()), *(h and abs(h) for h in record.get("h", ()))]
            yield {
                "x": flatten(space, np.array(record["x"], float)),
                "fun": record.get("f"),
                "violation": None if None in breaches else max([0.0, *breaches]),
                "error": record.get("error"),
            }


def export_journal(path: str | os.PathLike[str], target: Any) -> None:
    """Write a journal's evaluations as CSV, to a file or a stream."""
    if isinstance(target, str | os.PathLike) and Path(target).resolve() == Path(path).resolve():
        raise InputError(f"{target} is the journal itself. Name another file for the CSV.")
    header = next((record for record, _ in scan(Path(path))), None)
    if header is None:
        raise InputError(f"The journal {path} is empty.")
    names = labels(Space.restore(header["space"]))
    rows = (
        [number, *record["x"].values(), record["fun"], record["violation"], record["error"]]
        for number, record in enumerate(read_journal(path), 1)
    )
    write_csv(target, ["evaluation", *names, "fun", "violation", "error"], rows)
