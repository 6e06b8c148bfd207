"""Which results a campaign takes: none is lost, doubled or replaced by accident."""

import collections
import itertools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import attrs
import numpy as np

from thalweg.errors import InputError
from thalweg.journal.campaign import Campaign, Experiment, Value
from thalweg.problems.known import Known

_SAVED_PRECISION = 1e-9  # Spreadsheets save ten digits or more of a number that they show whole.


class Row(NamedTuple):
    """A result in a sheet, and where it stands. The id is 0 if the row has none."""

    experiment: Experiment
    where: str


def find(campaign: Campaign, id: int) -> Experiment:
    """Return the experiment with this id."""
    if id not in campaign.experiments:
        raise InputError(f"There is no experiment {id}. {still_open(campaign)}")
    return campaign.experiments[id]


def still_open(campaign: Campaign, most: int = 20) -> str:
    """Return a sentence that names the open experiments."""
    if not (ids := [str(each.id) for each in campaign.open]):
        return "None is open."
    return f"Open: {', '.join(ids[:most])}{f' and {len(ids) - most:,} more' * (len(ids) > most)}."


def one_result(campaign: Campaign, id: int, value: Value | None, correct: bool) -> Experiment:
    """Return an experiment with its result; a value of None is a failure."""
    if not (before := find(campaign, id)).is_open and not correct:
        raise InputError(
            f"Experiment {id} is already recorded as {before.result}. Add --correct to replace "
            f"that. {still_open(campaign)}"
        )
    return attrs.evolve(before, value=value, failed=value is None)


def news(campaign: Campaign, rows: list[Row], correct: bool) -> tuple[list[Experiment], list[str]]:
    """Return the rows' results that the campaign lacks, and what is wrong with any."""
    found, faults = [], []
    listed = {row.experiment.id for row in rows}
    unlisted = collections.defaultdict(list)
    for each in [*campaign.experiments.values(), *campaign.corrected]:
        if each.id not in listed:
            unlisted[each.result].append(each)
    next_id = campaign.next_id
    for new, where in rows:
        if not new.id:
            # Each match is used up, so that a replicate with the same result still counts.
            if twin := _twin(new, unlisted[new.result]):
                unlisted[new.result].remove(twin)
            else:
                found.append(attrs.evolve(new, id=next_id))
                next_id += 1
        elif _twin(new, [before := campaign.experiments[new.id]]):
            continue
        elif before.is_open or correct:
            found.append(new)
        elif not _twin(new, (each for each in campaign.corrected if each.id == new.id)):
            was = (
                before.result
                if before.result != new.result
                else f"run at {settings(campaign, before)}"
            )
            faults.append(
                f"{where}: experiment {new.id} is already recorded as {was}. Add --correct if "
                "the sheet is right."
            )
    return found, faults


def earlier(known: Known, objectives: Sequence[str] = ()) -> list[Row]:
    """Return evaluations from elsewhere as rows without ids. An infeasible one has failed."""
    known.require(objectives)
    table = np.column_stack([known.values, *map(known.objective, objectives)])
    failed = np.isnan(table).any(axis=1) | known.having("infeasible")
    values = [tuple(several) or value for value, *several in table.tolist()]
    rows = zip(known.points.tolist(), values, failed.tolist(), strict=True)
    return [
        Row(Experiment(0, point, None if has_failed else value, has_failed, is_own=True), "")
        for point, value, has_failed in itertools.compress(rows, ~known.having("pending"))
    ]


def settings(campaign: Campaign, experiment: Experiment) -> str:
    """Return an experiment's variables as words."""
    cells = campaign.cells(experiment).items()
    return ", ".join(f"{name}={value}" for name, value in cells if value is not None)


def _twin(new: Experiment, others: Iterable[Experiment]) -> Experiment | None:
    """Return an experiment with the same variables and result."""

    def same(a: object, b: object) -> bool:
        if isinstance(a, float) and isinstance(b, float):
            return math.isclose(a, b, rel_tol=_SAVED_PRECISION)
        return a == b

    for other in others:
        is_alike = new.failed == other.failed and len(new.values) == len(other.values)
        if is_alike and all(map(same, [*new.values, *new.point], [*other.values, *other.point])):
            return other
    return None
