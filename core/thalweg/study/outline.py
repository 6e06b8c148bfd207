"""What a study consists of, as plain data: all that is needed to read its runs again."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import attrs
import numpy as np

from thalweg.arrays import Vector
from thalweg.options import option
from thalweg.problems.measure import Measure


@attrs.frozen(kw_only=True)
class Settings:
    """What is asked of a study. Flags, study files and `compare` all give these."""

    title: str | None = option(None, "The heading of the report")
    runs: int = option(10, "Runs of each algorithm on each problem", ge=1, le=1_000_000)
    budget: int | None = option(None, "Evaluations for each run", ge=1, le=10**15)
    goal: float | None = option(None, "The loss at which a run has succeeded", gt=-1e308, lt=1e308)
    seconds: float | None = option(None, "The time after which a run stops", gt=0, lt=1e9)
    seed: int = option(0, "The seed that the runs' seeds derive from", ge=0)
    rank_by: str | None = option(None, "loss, evaluations, iterations, time or a metric")
    timeout: float | None = option(None, "Seconds after which a run fails", gt=0, lt=1e9)
    patience: float = option(30.0, "Seconds that an algorithm may go without evaluating", gt=0)


@attrs.frozen
class ProblemFacts:
    """What tables and figures need to know about a problem."""

    label: str
    dimension: int
    budget: int
    optimum: float | None
    maximize: bool

    def loss(self, fun: Vector, precision: float) -> Vector:
        """Turn objective values into losses: how far they fall short of any stated optimum.

        A loss is negative where the optimum was beaten by more than `precision`.
        """
        if self.optimum is None:
            return fun
        short = self.optimum - fun if self.maximize else fun - self.optimum
        return np.where((-precision <= short) & (short <= 0), 0.0, short)


@attrs.frozen
class Pair:
    """One algorithm on one problem.

    `key` names its runs in the store, and changes with anything that would change them. A pair
    that cannot run has no key, and says why in `mismatch`.
    """

    problem: str
    algorithm: str
    key: str | None
    mismatch: str | None = None
    provenance: Mapping[str, Any] = attrs.field(factory=dict)


@attrs.frozen
class Outline:
    """A study without its results. `command` repeats it.

    `measures` holds those that each problem declared, by its label. A store may have none.
    `control` is the label of the algorithm that each other is tested against, if there is one.
    """

    settings: Settings
    problems: Sequence[ProblemFacts]
    algorithms: tuple[str, ...]
    pairs: Sequence[Pair]
    command: str
    measures: Mapping[str, Sequence[Measure]] = attrs.field(factory=dict)
    control: str | None = None

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        return cls(
            Settings(**data["settings"]),
            [ProblemFacts(**facts) for facts in data["problems"]],
            tuple(data["algorithms"]),
            [Pair(**pair) for pair in data["pairs"]],
            data["command"],
            {label: [Measure(**m) for m in own] for label, own in data.get("measures", {}).items()},
            data.get("control"),
        )

    @property
    def total_runs(self) -> int:
        return self.settings.runs * sum(pair.key is not None for pair in self.pairs)
