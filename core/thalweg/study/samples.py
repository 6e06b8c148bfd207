"""The runs of one algorithm on one problem, as columns of numbers."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from thalweg.arrays import Vector
from thalweg.study import statistics
from thalweg.study.outline import Pair, ProblemFacts

COSTS = {"evaluations": "spent", "iterations": "nit", "time": "seconds"}
"""The measures of effort, with the fields of a result that hold them."""

_HIGHER_IS_BETTER = ("r2", "accuracy", "auc", "f1")


class Sample:
    """The stored runs of a pair. A measure is "loss", one of `COSTS`, or the name of a metric."""

    def __init__(
        self,
        pair: Pair,
        facts: ProblemFacts,
        goal: float | None,
        results: Iterable[tuple[int, Mapping[str, Any]]],
    ) -> None:
        self.pair, self.facts, self.goal = pair, facts, goal
        self.errors: Counter[str] = Counter()
        """The message of each failure, with how often it came."""
        self.handling: str | None = None
        """How the core handled constraints, where the algorithm did not."""
        self.precision = 0.0
        """The gap up to which two losses tie. It is set once all rivals are known."""
        runs, failed, reached = [], [], []
        columns: defaultdict[str, dict[int, float | None]] = defaultdict(dict)
        for run, result in results:
            runs.append(run)
            failed.append(result["failed"])
            reached.append(result["stop"] == "goal")
            self.handling = result.get("handling") or self.handling
            if result["failed"]:
                self.errors[result["message"]] += 1
            measured = {name: result[field] for name, field in COSTS.items()}
            for name, value in {**result["metrics"], **measured, "loss": result["fun"]}.items():
                if isinstance(value, int | float):
                    columns[name][run] = value
        self.runs = np.array(runs, dtype=int)
        self.failed = np.array(failed, dtype=bool)
        self.reached = np.array(reached, dtype=bool) & ~self.failed
        self.metrics = [name for name in columns if name != "loss" and name not in COSTS]
        self._columns = {
            name: np.array([column.get(run) for run in runs], dtype=float)
            for name, column in columns.items()
        }

    def __len__(self) -> int:
        return len(self.runs)

    def sign(self, measure: str) -> float:
        """Return 1 where lower values of the measure are better, and -1 where higher ones are."""
        if measure == "loss":
            return -1.0 if self.facts.maximize and self.facts.optimum is None else 1.0
        return -1.0 if measure.rpartition("_")[2] in _HIGHER_IS_BETTER else 1.0

    def loss(self, fun: Vector) -> Vector:
        """Turn objective values into losses: how far they fall short of any stated optimum.

        A loss is negative where the optimum was beaten by more than the precision.
        """
        if (optimum := self.facts.optimum) is None:
            return fun
        short = optimum - fun if self.facts.maximize else fun - optimum
        return np.where((-self.precision <= short) & (short <= 0), 0.0, short)

    def values(self, measure: str) -> Vector:
        """Return the measure in its own units, with the worst infinity for a failed run."""
        column = self._column(measure)
        return self._worst_if_failed(self.loss(column) if measure == "loss" else column, measure)

    def median(self, measure: str) -> float:
        return statistics.median(self.values(measure)) if len(self) else math.nan

    def scores(self, measure: str) -> Vector:
        """Return what is ranked: lower is better.

        With a goal, all losses that reach it tie, and only the costs of runs that reach it count.
        """
        values = self.values(measure)
        if measure == "loss" and self.goal is not None:
            values = np.where(self.reached, self.goal, values)
        elif measure in COSTS and self.goal is not None:
            values = np.where(self.reached, values, np.inf)
        return self.sign(measure) * values

    def expected_running_time(self) -> float:
        """Return the evaluations of all runs for each one that reached the goal.

        A failed run costs the whole budget, or crashing early would look cheap.
        """
        spent = float(np.where(self.failed, self.facts.budget, self._column("evaluations")).sum())
        return spent / int(self.reached.sum()) if self.reached.any() else math.inf

    def describe(self, measure: str) -> dict[str, float]:
        """Summarise a measure. Failed runs count as the worst, except in the mean and deviation."""
        values = self.values(measure)
        first, middle, third = statistics.quantiles(values, [0.25, 0.5, 0.75]).tolist()
        low, high = statistics.median_interval(values)
        finite = values[np.isfinite(values)]
        with np.errstate(over="ignore", invalid="ignore"):
            mean = float(finite.mean()) if len(finite) else math.nan
            std = float(finite.std(ddof=1)) if len(finite) > 1 else math.nan
        spread = {"q1": first, "q3": third, "ci_low": low, "ci_high": high}
        return {"median": middle, **spread, "mean": mean, "std": std}

    def _column(self, measure: str) -> Vector:
        return self._columns.get(measure, np.full(len(self), np.nan))

    def _worst_if_failed(self, values: Vector, measure: str) -> Vector:
        return np.where(self.failed | np.isnan(values), self.sign(measure) * np.inf, values)
