"""The runs of one algorithm on one problem, as columns of numbers."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from thalweg.arrays import Matrix, Vector
from thalweg.problems.measure import Measure
from thalweg.study.analysis import statistics
from thalweg.study.measures import COSTS
from thalweg.study.outline import Pair, ProblemFacts, Settings
from thalweg.study.store import Store


class Sample:
    """The stored runs of a pair. Every array has an entry for each run that has ended.

    Attributes:
        runs: Their numbers, by which they are paired with another algorithm's.
        failed: Which gave no valid, feasible point.
        reached: Which reached the goal.
        errors: The message of each failure, with how often it came.
        handling: How the core handled constraints, where the algorithm did not.
        metrics: The names of the problem's own figures.
        fronts: With several objectives, the minimised front of each run that did not fail.
    """

    def __init__(self, pair: Pair, facts: ProblemFacts, settings: Settings, store: Store) -> None:
        self.pair, self.algorithm, self.facts = pair, pair.algorithm, facts
        self.goal, self._store, self._planned = settings.goal, store, settings.runs
        self.errors: Counter[str] = Counter()
        self.handling: str | None = None
        self.fronts: dict[int, Matrix] = {}
        # Only the numbers are kept of each result, since a study may have millions.
        stops: dict[int, str] = {}
        self._columns: defaultdict[str, dict[int, float]] = defaultdict(dict)
        for run, result in self.documents("result"):
            stops[run] = "failed" if result["failed"] else result["stop"]
            self.errors.update([result["message"]] if result["failed"] else [])
            self.handling = result.get("handling") or self.handling
            if isinstance(result["fun"], list) and not result["failed"]:
                self.fronts[run] = np.where(result["maximize"], -1, 1) * np.array(result["fun"])
            costs = {name: result[field] for name, field in COSTS.items()}
            for name, value in {**result["metrics"], **costs, "loss": result["fun"]}.items():
                if isinstance(value, int | float):
                    self._columns[name][run] = value
        self.runs = np.array(list(stops), dtype=int)
        self.failed = np.array([stop == "failed" for stop in stops.values()], dtype=bool)
        self.reached = np.array([stop == "goal" for stop in stops.values()], dtype=bool)
        self.metrics = [name for name in self._columns if name != "loss" and name not in COSTS]

    def __len__(self) -> int:
        return len(self.runs)

    def documents(self, column: str) -> Iterator[tuple[int, Any]]:
        """Yield each run's number with its "result", its "versions" or its "x"."""
        return self._store.documents(column, self.pair, self._planned)

    def column(self, name: str) -> Vector:
        """Return a figure as it was stored, with NaN where a run has none."""
        stored = self._columns.get(name, {})
        return np.array([stored.get(run) for run in self.runs.tolist()], dtype=float)

    def set_losses(self, by_run: dict[int, float]) -> None:
        """Take the figure that stands for each run's front, which only all runs together decide."""
        self._columns["loss"] = by_run

    def histories(self, most: float = math.inf) -> list[Matrix]:
        """Return the improvements of the first runs that did not fail; see `Store.histories`."""
        stored = self._store.histories(self.pair, int(min(self._planned, most)))
        return [h for h, failed in zip(stored, self.failed, strict=False) if len(h) and not failed]

    def progress(self, loss: Measure) -> Iterator[tuple[Vector, Vector]]:
        """Yield the evaluations at which each run improved, and its scores; none if it failed."""
        stored = self._store.histories(self.pair, self._planned)
        for history, failed in zip(stored, self.failed, strict=True):
            steps = history[:0] if failed else history
            yield steps[:, 0], loss.sign * self.facts.loss(steps[:, 2], loss.precision)

    def values(self, measure: Measure) -> Vector:
        """Return the measure in its own units, with the worst infinity for a failed run."""
        values = self.column(measure.name)
        if measure.name == "loss":
            values = self.facts.loss(values, measure.precision)
        return np.where(self.failed | np.isnan(values), measure.sign * np.inf, values)

    def median(self, measure: Measure) -> float:
        return statistics.median(self.values(measure))

    def scores(self, measure: Measure) -> Vector:
        """Return what is ranked: lower is better.

        With a goal, all losses that reach it tie, and only the costs of runs that reach it count.
        """
        values = self.values(measure)
        if self.goal is not None and measure.name == "loss":
            values = np.where(self.reached, self.goal, values)
        elif self.goal is not None and measure.name in COSTS:
            values = np.where(self.reached, values, np.inf)
        return measure.sign * values

    def expected_running_time(self) -> float:
        """Return the evaluations of all runs for each one that reached the goal (COCO's ERT).

        A failed run costs the whole budget, or crashing early would look cheap.
        """
        spent = float(np.where(self.failed, self.facts.budget, self.column("evaluations")).sum())
        return spent / int(self.reached.sum()) if self.reached.any() else math.inf
