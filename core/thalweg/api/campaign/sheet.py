"""The sheet that people fill in: a row for each experiment, with id, the variables and value."""

import contextlib
import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from thalweg.api.campaign.recording import Row, find
from thalweg.arrays import Matrix
from thalweg.errors import InputError, suggest
from thalweg.files import check_output, write_csv
from thalweg.journal.campaign import Campaign, Experiment, Value
from thalweg.plugins.tables import Columns
from thalweg.problems.rows import heading, objective_cells, read_points

_FAILED = ("failed", "fail", "failure")
_WORKBOOKS = (".xlsx", ".xlsb", ".xls", ".ods")


def header(labels: list[str], objectives: Sequence[str] = ()) -> list[str]:
    """Return a sheet's columns."""
    results = objective_cells(dict.fromkeys(objectives), labels) or [heading("value", labels)]
    return [heading("id", labels), *labels, *results]


def check_sheet(
    path: Path, journal: Path, labels: list[str], force: bool, objectives: Sequence[str] = ()
) -> None:
    """Refuse to write a sheet over anything but an earlier one that is still blank."""
    if path.suffix.lower() in _WORKBOOKS:
        raise InputError(f"A sheet is written as CSV: name it {path.with_suffix('.csv')}.")
    if path.resolve() == journal.resolve():
        raise InputError(f"{path} is the journal itself. Name another file for the sheet.")
    first, *rest = header(labels, objectives)
    opening = f"{first},.*,{re.escape(rest[-1])}\n"
    check_output(path, opening, force=force, inputs=[journal], blank=rest[len(labels) :])


def write_sheet(path: Path, campaign: Campaign, experiments: Iterable[Experiment]) -> None:
    """Write experiments as CSV, with their values left blank."""
    blanks = [None] * (len(campaign.objectives) or 1)
    rows = ([e.id, *campaign.cells(e).values(), *blanks] for e in experiments)
    write_csv(path, header(campaign.labels, campaign.objectives), rows)


def read_rows(sheet: Columns, campaign: Campaign) -> tuple[list[Row], list[str]]:
    """Return the rows that have a result, and what is wrong with any that cannot be read."""
    wanted = header(campaign.labels, campaign.objectives)
    id, results = wanted[0], wanted[1 + len(campaign.labels) :]
    sheet = _by_header(sheet, wanted, campaign.labels)
    found: dict[int, Experiment] = {}
    faults: dict[int, str] = {}
    seen: set[int] = set()
    for row in (r for r in range(len(sheet.lines)) if any(sheet.cells[n][r] for n in results)):
        try:
            before = _listed(campaign, sheet.cells[id][row], sheet.numbers[id][row], seen)
            measured = _result({n: (sheet.cells[n][row], sheet.numbers[n][row]) for n in results})
            found[row] = attrs.evolve(before, value=measured, failed=measured is None)
        except InputError as error:
            faults[row] = str(error)
    points, misfits = _points(sheet, campaign, found)
    faults |= {row: f"{misfits[place]}." for place, row in enumerate(found) if place in misfits}
    rows = [
        Row(attrs.evolve(experiment, point=point), sheet.where(row))
        for (row, experiment), point in zip(found.items(), points.tolist(), strict=True)
        if row not in faults
    ]
    return rows, [f"{sheet.where(row)}: {faults[row]}" for row in sorted(faults)]


def _by_header(sheet: Columns, wanted: list[str], variables: list[str]) -> Columns:
    """Return the sheet with the wanted columns, under their exact names."""
    loose = {_loose(name): name for name in sheet.cells if name not in wanted}
    found = {name: name if name in sheet.cells else loose.get(_loose(name)) for name in wanted}
    # A sheet may have none of the variables. If it has some, the edits to a misspelt one are lost.
    has_variables = any(found[name] for name in variables)
    for name in wanted if has_variables else [name for name in wanted if name not in variables]:
        if found[name] is None:
            raise InputError(
                f'{sheet.name} has no column "{name}". {suggest(name, sheet.cells)}A sheet has '
                f"the columns {', '.join(wanted)}; this one has {', '.join(sheet.cells):.200}."
            )
    count = len(sheet.lines)
    return attrs.evolve(
        sheet,
        cells={n: sheet.cells[c] if c else [""] * count for n, c in found.items()},
        numbers={n: sheet.numbers[c] if c else np.full(count, np.nan) for n, c in found.items()},
    )


def _loose(name: str) -> str:
    return re.sub(r"[\s_]+", "", name.removeprefix("'").casefold())


def _listed(campaign: Campaign, text: str, number: float, seen: set[int]) -> Experiment:
    """Return the experiment that an id names, or a blank one if there is no id."""
    if not text:
        return Experiment(0, [], is_own=True)
    if not float(number).is_integer():
        raise InputError(f'The id "{text:.40}" is no whole number.')
    if (id := int(number)) in seen:
        raise InputError(f"An earlier row has the id {id} too. Leave that of a repeat empty.")
    seen.add(id)
    return find(campaign, id)


def _result(cells: dict[str, tuple[str, float]]) -> Value | None:
    """Return a row's result from the text and number of each objective. One failure fails all."""
    if any(text.casefold() in _FAILED for text, _ in cells.values()):
        return None
    for name in (name for name, (text, _) in cells.items() if not text):
        raise InputError(f"{name} is empty. Fill in every objective, or none for now.")
    values = tuple(_measured(*cell) for cell in cells.values())
    return values if len(values) > 1 else values[0]


def _measured(text: str, number: float) -> float:
    if not math.isfinite(number):
        raise InputError(
            f'The value "{text:.40}" cannot be read as one number. Write a number, or "failed", '
            "or leave it empty for now."
        )
    return float(number)


def _points(
    sheet: Columns, campaign: Campaign, found: dict[int, Experiment]
) -> tuple[Matrix, dict[int, str]]:
    """Return the points as they were run. A cell that is empty holds what was suggested."""
    choices = {variable["name"]: variable.get("values", ()) for variable in campaign.variables}
    cells = {name: [sheet.cells[name][row] for row in found] for name in campaign.labels}
    numbers = {name: sheet.numbers[name][list(found)] for name in campaign.labels}
    for place, experiment in enumerate(found.values()):
        suggested = campaign.cells(experiment) if experiment.id else {}
        for name, texts in cells.items():
            setting = suggested.get(name)
            # By itself, 63,284 could be a number of thousands.
            if setting is not None and texts[place].replace(",", ".") in ("", str(setting)):
                texts[place] = str(setting)
                numbers[name][place] = setting if isinstance(setting, int | float) else math.nan
            elif values := choices.get(name):
                texts[place] = _as_declared(texts[place], values)
    return read_points(campaign.space, cells, numbers)


def _as_declared(text: str, choices: Sequence[Any]) -> str:
    """Undo what a choice goes through: =a is written as '=a, and 007 is saved as 7."""

    def is_meant(choice: Any) -> bool:
        with contextlib.suppress(ValueError):
            return float(choice) == float(text.replace(",", "."))
        return text == f"'{choice}"

    meant = list(filter(is_meant, choices))
    return str(meant[0]) if len(meant) == 1 else text
