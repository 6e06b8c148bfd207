"""A campaign's journal: experiments that are suggested, run by hand, and recorded much later.

Each line gives the state of one experiment, and a later line with its id takes its place.
"""

import functools
from collections.abc import Iterable
from typing import Any

import attrs
import numpy as np

from thalweg.journal.file import Record
from thalweg.problems.rows import flatten, labels
from thalweg.problems.space import Space


@attrs.frozen
class Experiment:
    """A point, with a value or a failure once it has been run.

    Attributes:
        is_own: It was not suggested, so it takes nothing from the budget.
    """

    id: int
    point: list[float]
    value: float | None = None
    failed: bool = False
    is_own: bool = False

    @property
    def is_open(self) -> bool:
        """Whether its result is still to come."""
        return self.value is None and not self.failed

    @property
    def result(self) -> str:
        """Its result as a sheet would hold it."""
        return "failed" if self.failed else "" if self.value is None else f"{self.value:.15g}"

    def record(self) -> Record:
        """Return its line of the journal."""
        record: Record = {"id": self.id, "x": self.point}
        if not self.is_open:
            record |= {"error": "Recorded as failed."} if self.failed else {"f": self.value}
        return record | ({"own": True} if self.is_own else {})


class Campaign:
    """What the lines of a campaign's journal add up to.

    Attributes:
        variables: The space, as `Space.describe` gives it.
        budget: How many experiments may be suggested in all, if there is a limit.
        experiments: The latest state of each, by id.
        corrected: The results that later ones have replaced.
    """

    def __init__(self, header: Record, records: Iterable[Record]) -> None:
        self.variables: list[Record] = header["space"]
        self.space = Space.restore(self.variables)
        self.seed: int = header["seed"]
        self.maximize: bool = header["maximize"]
        self.budget: int | None = header["budget"]
        self.experiments: dict[int, Experiment] = {}
        self.corrected: list[Experiment] = []
        for record in records:
            self.take(record)

    @functools.cached_property
    def labels(self) -> list[str]:
        """The columns that the variables take."""
        return labels(self.space)

    @property
    def open(self) -> list[Experiment]:
        """The experiments whose results are still to come."""
        return [each for each in self.experiments.values() if each.is_open]

    @property
    def best(self) -> Experiment | None:
        """The experiment with the best value."""
        sign = -1 if self.maximize else 1
        valued = [each for each in self.experiments.values() if each.value is not None]
        return min(valued, key=lambda each: sign * (each.value or 0), default=None)

    @property
    def suggested(self) -> int:
        """How many experiments have been suggested."""
        return sum(not each.is_own for each in self.experiments.values())

    @property
    def next_id(self) -> int:
        """An id that no experiment has had."""
        return max(self.experiments, default=0) + 1

    def cells(self, experiment: Experiment) -> dict[str, Any]:
        """Return what an experiment's variables are set to, by column."""
        return flatten(self.space, np.array(experiment.point))

    def x(self, experiment: Experiment) -> Any:
        """Return an experiment's variables as an objective would get them."""
        return self.space.show(np.array(experiment.point))

    def take(self, record: Record) -> None:
        """Apply one line."""
        self.budget = record.get("allowed", self.budget)
        if "id" not in record:
            return
        if (before := self.experiments.get(record["id"])) and not before.is_open:
            self.corrected.append(before)
        self.experiments[record["id"]] = Experiment(
            record["id"], record["x"], record.get("f"), "error" in record, "own" in record
        )
