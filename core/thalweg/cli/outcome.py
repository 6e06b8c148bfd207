"""One run's result as tables, and its warnings."""

import contextlib
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from thalweg import terminal
from thalweg.errors import KnownWarning, ReplayWarning
from thalweg.front import Front
from thalweg.problems.problem import Problem
from thalweg.report.cells import cell
from thalweg.result import Result
from thalweg.terminal import number

_LONGEST_ARRAY = 30  # A longer table would push the run's figures off the screen.


def show_result(result: Result, problem: Problem) -> None:
    """Print the figures of a run, its best point, and how it ended."""
    terminal.show_table([problem.name, ""], _facts(result, problem))
    terminal.say()
    if not isinstance(result.x, dict) and len(result.x) > _LONGEST_ARRAY:
        terminal.say(f"x has {len(result.x):,} values; --json prints them.")
    elif result.history:
        values = _by_label(result.x)
        columns = {
            "variable": list(values),
            "value": [number(v, 10) if isinstance(v, float) else str(v) for v in values.values()],
        }
        if result.covariance is not None:
            columns["standard error"] = list(_by_label(result.stderr).values())
        terminal.show_table(list(columns), zip(*columns.values(), strict=True))
        terminal.say()
    for kind, named in (("constraint", result.constraints), ("extra", result.extras)):
        if isinstance(named, Mapping) and named:
            rows = [(name, cell(value, 10)) for name, value in named.items()]
            terminal.show_table([kind, "value"], rows[:_LONGEST_ARRAY])
            if len(rows) > _LONGEST_ARRAY:
                terminal.say(f"There are {len(rows):,}; --json prints them all.")
            terminal.say()
    terminal.say(terminal.text(result.message, "green" if result.success else "yellow"))


def show_front(front: Front, problem: Problem) -> None:
    """Print the figures of a run, some members of its front, and how it ended."""
    from thalweg.report.front import front_table

    terminal.show_table([problem.name, ""], _facts(front, problem))
    terminal.say()
    if len(front):
        scores = np.where(front.maximize, -front.fun, front.fun)
        places = "member", [str(row) for row in range(1, len(front) + 1)]
        table = front_table(front.rows, problem.dimension, scores, places)
        notes = table.notes and [*table.notes, "--out writes it all."]
        terminal.show_table(table.columns, table.rows, caption=" ".join(notes))
        terminal.say()
    terminal.say(terminal.text(front.message, "green" if front.success else "yellow"))


@contextlib.contextmanager
def warnings_as_notes() -> Iterator[None]:
    """Print warnings as plain lines on stderr."""
    with warnings.catch_warnings():
        warnings.simplefilter("always", ReplayWarning)
        warnings.simplefilter("always", KnownWarning)
        warnings.showwarning = lambda message, *_: terminal.note(f"Warning: {message}")
        yield


def _facts(result: Result, problem: Problem) -> list[tuple[str, str]]:
    if isinstance(result, Front):
        facts = [("members of the front", f"{len(result):,}")]
    else:
        facts = [("sum of squares" if problem.residuals else "best value", number(result.fun, 10))]
    if isinstance(result.stderr, float):
        facts.append(("standard error", number(result.stderr)))
    if problem.optimum is not None:
        facts.append(("from the optimum", number(abs(result.fun - problem.optimum))))
    if result.violation:
        facts.append(("violation", number(result.violation)))
    facts += [(name, number(v)) for name, v in result.metrics.items() if isinstance(v, float)]
    facts.append(("evaluations", f"{round(result.spent):,} of {result.budget:,}"))
    if result.reused:
        facts.append(("reused from the journal", number(result.reused)))
    if result.rechecks:
        facts.append(("calls to check it", number(result.rechecks)))
    if result.failures:
        facts.append(("failures", number(result.failures)))
    facts += [("iterations", number(result.nit)), ("seconds", number(result.seconds, 3))]
    facts.append(("seed", str(result.seed)))
    if result.stage:
        facts.append(("found by", result.stage))
    return facts


def _by_label(x: Any) -> dict[str, Any]:
    """Return a row for each variable, and for each element of an array that is short."""
    rows = {}
    for name, value in (x if isinstance(x, dict) else {"x": x}).items():
        if not isinstance(value, np.ndarray):
            rows[name] = value
        elif value.size > _LONGEST_ARRAY:
            rows[name] = f"{value.size:,} values; --json prints them"
        else:
            rows |= {f"{name}[{','.join(map(str, at))}]": v for at, v in np.ndenumerate(value)}
    return rows
