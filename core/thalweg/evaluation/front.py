"""The gate of a run with several objectives, which keeps a front beside its incumbent.

The rest of the core works on one value, and still gets one: a scalarisation of the objectives. It
is the first of them until a sweep chooses another.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from thalweg.arrays import Indices, Mask, Matrix, Vector
from thalweg.errors import InputError
from thalweg.evaluation.gate import Gate
from thalweg.evaluation.incumbent import Incumbent
from thalweg.numerics import fronts
from thalweg.problems.calls import Request
from thalweg.problems.evaluations import Evaluations
from thalweg.result import Progress

Scalarisation: TypeAlias = Callable[[Matrix], Vector]

MOST_MEMBERS = 10_000
_MOST_NUMBERS = 2_000_000  # 16 MB, which is reached first with over 200 variables.
_BETWEEN_SIFTINGS = 2_000  # Evaluations. Sifting many at once costs far less than one by one.


class Members(NamedTuple):
    """Positions, with their points, their evaluations and whether this run made those."""

    x: Matrix
    points: Matrix
    evaluations: Evaluations
    is_fresh: Mask

    def take(self, rows: Indices | Mask) -> "Members":
        """Return a copy of some rows."""
        return Members(self.x[rows], self.points[rows], self.evaluations[rows], self.is_fresh[rows])


class FrontKeeper(Incumbent):
    """An incumbent that also keeps the feasible evaluations that no other dominates."""

    def __init__(self, gate: Gate) -> None:
        super().__init__(gate.problem, None, gate.ledger, gate.incumbent.point)
        self._size = max(min(MOST_MEMBERS, _MOST_NUMBERS // len(self.point)), 100)
        self._batches: list[Members] = []
        self._unsifted = 0
        self.is_thinned = False

    def consider(self, positions: Matrix, points: Matrix, evaluations: Evaluations) -> None:
        super().consider(positions, points, evaluations)
        self.admit(Members(positions, points, evaluations, np.ones(len(points), bool)))
        self._unsifted += len(points)
        # At fixed counts, so that looking at the front never changes what it will be.
        if self._unsifted >= _BETWEEN_SIFTINGS:
            self._unsifted = 0
            self.thin()

    def keep(
        self, x: Vector, point: Vector, evaluation: Evaluations, is_feasible: bool, spent: float
    ) -> None:
        super().keep(x, point, evaluation, is_feasible, spent)
        # A repair may find only afterwards that what is left of a breach is rounding.
        if is_feasible and evaluation.breaches.any():
            self.admit(Members(x[None], point[None], evaluation, np.ones(1, bool)))

    def admit(self, batch: Members) -> None:
        """Put the feasible rows of a batch forward."""
        layout = batch.evaluations.layout
        if layout.objectives and self._batches and self._batches[0].evaluations.layout != layout:
            self._batches = []  # Known points, taken as feasible before any constraint showed.
        if (is_feasible := self.violations(batch.evaluations) == 0).any():
            self._batches.append(batch.take(is_feasible))

    def members(self) -> Members | None:
        """Return the front, or None while no evaluation is feasible."""
        if not self._batches:
            return None
        x, points, found, is_fresh = zip(*self._batches, strict=True)
        joined = Members(
            np.vstack(x), np.vstack(points), Evaluations.join(found), np.hstack(is_fresh)
        )
        self._batches = [joined.take(fronts.nondominated(joined.evaluations.objectives))]
        return self._batches[0]

    def thin(self) -> None:
        """Drop what is dominated, and the most crowded members of a front that is too large."""
        if (front := self.members()) is not None and len(front.x) > self._size:
            self._batches = [front.take(fronts.thin(front.evaluations.objectives, self._size))]
            self.is_thinned = True

    def start_over(self, score: Callable[[Evaluations], Evaluations]) -> None:
        """Choose the best anew, by another scalarisation."""
        if self.feasibility is not None:
            for miss in self.feasibility.near_misses(math.inf):
                self.feasibility.forget(miss)
        self.history.clear()
        spent = self._ledger.spent
        if (front := self.members()) is not None:
            top = int(score(front.evaluations).values.argmin())
            super().keep(front.x[top], front.points[top], front.evaluations[top], True, spent)
        elif self.evaluation is not None:
            super().keep(self.best.x, self.point, score(self.evaluation), False, spent)

    def shown(self) -> tuple[Any, Matrix, Members | None]:
        """Return the front's variables and objectives in the user's terms, in order, and itself."""
        space, declared = self._problem.space, self._problem.objectives
        assert declared is not None
        if (front := self.members()) is None:
            x: Any = [] if space.names else np.empty((0, len(self.point)))
            return x, np.empty((0, declared.count or 0)), None
        fun = front.evaluations.objectives * declared.signs(front.evaluations.layout.objectives)
        front = front.take(order := np.lexsort(fun.T[::-1]))
        x = [space.show(point) for point in front.points] if space.names else front.points
        return x, fun[order] + 0.0, front

    def progress(self) -> Progress:
        x, fun, _ = self.shown()
        return super().progress()._replace(x=x, fun=fun)


class FrontGate(Gate):
    """Past this gate every objective is to be minimised, and all are +inf where any failed."""

    incumbent: FrontKeeper

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        assert self.problem.objectives is not None
        self._declared = self.problem.objectives
        self.incumbent = FrontKeeper(self)
        self.scalarisation: Scalarisation | None = None
        self._signs: Vector | None = None
        self._adopted: object = None

    @property
    def names(self) -> tuple[str, ...]:
        """What the objectives are called; nothing, until that is declared or seen."""
        return self.evaluator.layout.objectives if self.evaluator.layout else self._declared.names

    def evaluate(self, positions: Matrix, single: bool = False) -> Evaluations:
        return self.scored(super().evaluate(positions, single))

    def recall(self, x: Vector) -> Evaluations:
        return self.scored(super().recall(x))

    def count(
        self, request: Request, positions: Matrix, points: Matrix, evaluations: Evaluations
    ) -> None:
        if (objectives := evaluations.several) is not None:
            try:
                objectives *= self._settle(evaluations.layout.objectives)
            except InputError as error:
                raise self.ledger.fail(error) from None
            objectives[~evaluations.is_finite] = math.inf
            self.scored(evaluations)
        super().count(request, positions, points, evaluations)

    def scored(self, evaluations: Evaluations) -> Evaluations:
        """Give evaluations the values of the scalarisation that is now in force."""
        if evaluations.several is None:
            evaluations.several = np.full((len(evaluations), len(self.names) or 1), math.inf)
        objectives = evaluations.several
        evaluations.values = values = objectives[:, 0].copy()
        if self.scalarisation is not None:
            is_valid = values < math.inf
            values[is_valid] = self.scalarisation(objectives[is_valid])
        return evaluations

    def scalarise(self, scalarisation: Scalarisation | None) -> None:
        """Judge by another value from now on."""
        self.scalarisation = scalarisation
        self.front()
        self.incumbent.start_over(self.scored)

    def front(self) -> Members | None:
        """Return the front. It includes known evaluations if their teller vouches for them."""
        known, layout, space = self.trials.known, self.evaluator.layout, self.problem.space
        if self.trials.trusts_known and self.names and self._adopted != (len(known), layout):
            self._adopted = len(known), layout
            found = known.evaluations(layout, self.problem)
            is_sound = found.is_finite & ~known.having("infeasible")
            is_sound &= ((known.points >= space.low) & (known.points <= space.high)).all(axis=1)
            if layout is not None or not self.problem.constraints:
                points = known.points[is_sound]
                is_fresh = np.zeros(len(points), bool)
                self.incumbent.admit(
                    Members(space.position(points), points, found[is_sound], is_fresh)
                )
        return self.incumbent.members()

    def _settle(self, names: tuple[str, ...]) -> Vector:
        """Return the objectives' signs, having checked what was said of them before any call."""
        if self._signs is None:
            self.trials.known.require(names)
            self._signs = self._declared.signs(names)
        return self._signs
