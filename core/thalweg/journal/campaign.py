"""A campaign's journal: experiments that are suggested, run by hand, and recorded much later.

Each line gives the state of one experiment, and a later line with its id takes its place.
"""

import functools
from collections.abc import Iterable
from typing import Any, TypeAlias

import attrs
import numpy as np

from thalweg.journal.file import Record
from thalweg.numerics import fronts
from thalweg.problems.rows import flatten, labels
from thalweg.problems.space import Space

Value: TypeAlias = float | tuple[float, ...]
"""What was measured: a number, or one for each of several objectives."""


@attrs.frozen
class Experiment:
    """A point, with a value or a failure once it has been run.

    Attributes:
        is_own: It was not suggested, so it takes nothing from the budget.
    """

    id: int
    point: list[float]
    value: Value | None = None
    failed: bool = False
    is_own: bool = False

    @property
    def is_open(self) -> bool:
        """Whether its result is still to come."""
        return self.value is None and not self.failed

    @property
    def result(self) -> str:
        """Its result as a sheet would hold it."""
        return "failed" if self.failed else ", ".join(f"{value:.15g}" for value in self.values)

    @property
    def values(self) -> tuple[float, ...]:
        """Its value for each objective, if it has any."""
        value = self.value
        return () if value is None else value if isinstance(value, tuple) else (value,)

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
        objectives: Their names, if there are several.
        maximize: The direction; with several objectives, the names of those to maximise.
        budget: How many experiments may be suggested in all, if there is a limit.
        experiments: The latest state of each, by id.
        corrected: The results that later ones have replaced.
    """

    def __init__(self, header: Record, records: Iterable[Record]) -> None:
        self.variables: list[Record] = header["space"]
        self.space = Space.restore(self.variables)
        self.seed: int = header["seed"]
        several = header.get("objectives", {})
        self.objectives: list[str] = several.get("names", [])
        self.maximize: Any = several.get("maximize", header["maximize"])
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
        """The experiment with the best value, if there is one objective."""
        sign = -1 if self.maximize else 1
        valued = [each for each in self.experiments.values() if len(each.values) == 1]
        return min(valued, key=lambda each: sign * each.values[0], default=None)

    @property
    def front(self) -> list[Experiment]:
        """The experiments that no other dominates, if there are several objectives."""
        valued = [each for each in self.experiments.values() if len(each.values) > 1]
        if not valued:
            return []
        signs = [-1 if name in (self.maximize or ()) else 1 for name in self.objectives]
        rows = fronts.nondominated(np.array([each.values for each in valued]) * signs)
        return [valued[row] for row in rows]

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
        value = tuple(f) if isinstance(f := record.get("f"), list) else f
        self.experiments[record["id"]] = Experiment(
            record["id"], record["x"], value, "error" in record, "own" in record
        )
