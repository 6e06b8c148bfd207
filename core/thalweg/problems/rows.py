"""Points as the flat rows of a table: in trials, sheets and files of known evaluations."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from thalweg.arrays import Matrix, Vector
from thalweg.errors import InputError
from thalweg.files import plain
from thalweg.problems.space import Space


def heading(name: str, taken: Collection[str], prefix: str = "trial_") -> str:
    """Return what to call a column. A user's variable keeps its name, and the others give way."""
    while name in taken:
        name = prefix + name
    return name


def trial_row(
    number: int,
    variables: Mapping[str, Any],
    value: float | Mapping[str, float],
    status: str,
    seconds: float,
    constraints: Mapping[str, float],
    extras: Mapping[str, Any],
    steps: int | None = None,
) -> dict[str, Any]:
    """Return one evaluation as a flat dict. Several objectives come as a `value` by name."""
    return _extended(
        {heading("id", variables): number, **variables},
        (
            "trial_",
            objective_cells(value, variables) if isinstance(value, Mapping) else {"value": value},
        ),
        ("trial_", {"status": status, "seconds": seconds}),
        ("trial_", {} if steps is None else {"steps": steps}),
        ("constraint_", constraints),
        ("extra_", extras),
    )


def member_row(
    variables: Mapping[str, Any],
    objectives: Mapping[str, float],
    constraints: Mapping[str, float],
    extras: Mapping[str, Any],
) -> dict[str, Any]:
    """Return one member of a front as a flat dict."""
    row = {**variables, **objective_cells(objectives, variables)}
    return _extended(row, ("constraint_", constraints), ("extra_", extras))


def objective_cells(objectives: Mapping[str, Any], variables: Collection[str]) -> dict[str, Any]:
    """Return objectives under their headings, which give way to variables and to a trial's own."""
    taken = {*variables, "id", "status", "seconds"}
    return {heading(name, taken, "objective_"): cell for name, cell in objectives.items()}


def _extended(row: dict[str, Any], *groups: tuple[str, Mapping[str, Any]]) -> dict[str, Any]:
    for prefix, columns in groups:
        for name, cell in columns.items():
            row[heading(name, row, prefix)] = cell
    return row


def labels(space: Space) -> list[str]:
    """Return the columns that a point takes."""
    return list(map(space.label, range(len(space.low))))


def flatten(space: Space, point: Vector) -> dict[str, Any]:
    """Return a point's cells by column; None for an inactive variable."""
    numbers = point.tolist()
    if space.names is None:
        return dict(zip(labels(space), numbers, strict=True))
    cells = dict.fromkeys(labels(space))
    for _, variable, slots in space.present(point):
        for index in range(slots.start, slots.stop):
            cells[space.label(index)] = variable.element(numbers[index])
    return cells


def spread(space: Space, row: Mapping[str, Any]) -> dict[str, Any]:
    """Return a row with any whole array or ordering, as `result.x` has it, in its own columns."""
    cells = dict(row)
    for name, variable, slots in space.placed:
        if variable.shape is not None and isinstance(row.get(name), list | tuple | np.ndarray):
            given = cells.pop(name)
            elements = given if len(variable.shape) == 1 else np.array(given, dtype=object).ravel()
            if len(elements) != variable.width:
                raise InputError(f"{name} has {variable.width} elements, not {len(elements)}.")
            cells.update(
                zip(map(space.label, range(slots.start, slots.stop)), elements, strict=True)
            )
    return cells


def read_points(
    space: Space, cells: Mapping[str, Sequence[str]], numbers: Mapping[str, Vector]
) -> tuple[Matrix, dict[int, str]]:
    """Return the point of each row, and by row, why some cannot be placed in the space.

    The columns come as text and as numbers. A point may lie outside the bounds.
    """
    names = labels(space)
    points = np.column_stack([numbers[name] for name in names])
    is_choice = np.zeros(len(names), dtype=bool)
    for _, variable, slots in space.placed:
        if variable.encoding.is_categorical or variable.encoding.is_ordering:
            is_choice[slots] = True
            choices = [variable.element(index) for index in range(int(variable.ends[1]) + 1)]
            for index in range(slots.start, slots.stop):
                points[:, index] = _indices(choices, cells[names[index]], points[:, index])
    with np.errstate(all="ignore"):
        misfits, active = space.settle(points), space.active(points)
        has_no_place = np.zeros_like(active)
        has_no_place[:, space.free] = ~np.isfinite(space.position(points))
    is_inside = (space.low <= points) & (points <= space.high)
    faults = {}
    for is_wrong, cause in (
        (~space.free & ~np.isclose(points, space.low), "is not its fixed value"),
        (has_no_place, "is not positive"),
        *((wrong & is_inside, cause) for wrong, cause in misfits),
        (np.isnan(points), "is no number"),
        (np.isnan(points) & is_choice, "is none of its choices"),
    ):
        for row, index in np.argwhere(is_wrong & active).tolist():
            name, text = names[index], cells[names[index]][row]
            faults[row] = f'{name} = "{text:.40}" {cause}' if text else f"{name} is empty"
    return space.rest(points), faults


def _indices(choices: Sequence[Any], cells: Sequence[str], numbers: Vector) -> Vector:
    """Find each cell among the choices: as it is typed, else as a number or in another case."""
    places: dict[object, float] = {}
    for spelling in (str, lambda value: str(plain(value)), lambda value: str(value).casefold()):
        for index, choice in enumerate(choices):
            places.setdefault(spelling(choice), index)
    for index, choice in enumerate(choices):
        if choice is None:
            places = {"": index, "nan": index} | places
        elif isinstance(choice, int | float):
            places.setdefault(choice, index)
    found = [
        places.get(cell, places.get(number, places.get(cell.casefold(), math.nan)))
        for cell, number in zip(cells, numbers.tolist(), strict=True)
    ]
    return np.array(found, dtype=float)
