"""What defines a constrained problem."""

from collections.abc import Callable
from typing import Any

import attrs

import thalweg
from thalweg import Vector


@attrs.frozen
class Design:
    """A problem's formulas, box and best known value.

    The constraint function returns values that are at most 0 where the point is feasible.
    """

    summary: str
    objective: Callable[[Vector], float]
    constraints: Callable[[Vector], list[float]] | None
    bounds: list[tuple[float, float] | thalweg.Integer]
    optimum: float
    equality: bool = False

    def problem(self, name: str) -> thalweg.Problem:
        limits: Any = {"type": "eq", "fun": self.constraints} if self.equality else self.constraints
        return thalweg.Problem(
            self.objective, self.bounds, name=name, optimum=self.optimum, constraints=limits or ()
        )
