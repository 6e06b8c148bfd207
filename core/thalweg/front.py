"""What a run with several objectives reports."""

import os
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from thalweg.arrays import Matrix, Vector
from thalweg.errors import InputError
from thalweg.files import write_csv
from thalweg.numerics import fronts
from thalweg.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@attrs.frozen(kw_only=True, eq=False)
class Front(Result):
    """The feasible evaluations that no other dominates, in the order of the first objective.

    Past 10,000 members, the most crowded are dropped. The counts and `trials` are those of any
    `Result`; trials have a column for each objective in place of `value`.

    Attributes:
        x: The members' variables: an array with a row for each, or a list of dicts.
        fun: A row of objectives for each, in the user's signs and units.
        names: What the objectives are called: the keys of their dict, or else f1, f2 and so on.
        maximize: Which of them are maximised.
        constraints: Their values for each member, as `Result` has them for one.
        extras: Those of each member's `Outcome`.
        rows: A flat dict for each member, with its variables, objectives, constraints and extras.
    """

    fun: Any
    extras: Any = attrs.field(factory=list, repr=False)
    names: tuple[str, ...]
    maximize: tuple[bool, ...]
    rows: list[dict[str, Any]] = attrs.field(repr=False)

    def __len__(self) -> int:
        return len(self.fun)

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        size = f"{len(self):,} point{'s' * (len(self) != 1)}"
        return f"<Front of {size} in {', '.join(self.names)}. {self.message}>"

    @property
    def knee(self) -> int | None:
        """The row of the best compromise, past which a small gain costs a large loss.

        A straight or hollow front gives its most balanced row, and an empty one None.
        """
        return fronts.knee(self._minimised) if len(self) else None

    def hypervolume(self, reference: ArrayLike | dict[str, float] | None = None) -> float:
        """Return the volume between the front and a point of the worst values that still count.

        The point is in the user's signs and units. By default it lies a tenth of the front's
        range beyond its worst, which cannot compare one front with another. With over four
        objectives, that of a large front is a quasi-Monte Carlo estimate.
        """
        if not len(self):
            return 0.0
        if reference is None:
            worst = self._minimised.max(axis=0) + fronts.MARGIN * fronts.spans(self._minimised)
            return fronts.hypervolume(self._minimised, worst)
        try:
            cells = [reference[n] for n in self.names] if isinstance(reference, dict) else reference
            point = np.broadcast_to(np.asarray(cells, dtype=float), len(self.names))
        except (KeyError, TypeError, ValueError):
            point = np.array(np.nan)
        if not np.isfinite(point).all():
            raise InputError(
                f"The reference needs a finite number for each of {', '.join(self.names)}, not "
                f"{reference!r:.60}."
            )
        return fronts.hypervolume(self._minimised, self._signs * point)

    def plot(self) -> "Figure":
        """Draw a scatter of two objectives, or parallel coordinates of more.

        The figure shows in a notebook, and has `savefig`.
        """
        from thalweg.figures.drawing import draw
        from thalweg.figures.fronts import SERIES, front_chart

        if (knee := self.knee) is None:
            raise InputError(f"The front is empty, so there is nothing to draw. {self.message}")
        feasible = (
            trial for trial in self.trials if trial.get("trial_status", trial["status"]) == "ok"
        )
        cells = [[t.get(f"objective_{n}", t.get(n)) for n in self.names] for t in feasible]
        others = np.array(cells, dtype=float).reshape(-1, len(self.names))
        return draw(front_chart(self.names, self.maximize, self.fun, knee, others), SERIES)

    def to_csv(self, target: str | os.PathLike[str] | Any) -> None:
        """Write `rows` to a file or a stream."""
        columns = list(dict.fromkeys(name for row in self.rows for name in row)) or self.names
        write_csv(target, columns, ([row.get(name) for name in columns] for row in self.rows))

    def to_dict(self) -> dict[str, Any]:
        """Return the fields and the knee as strict JSON data."""
        fields = super().to_dict()
        del fields["rows"]
        return fields | {"knee": self.knee}

    @property
    def _signs(self) -> Vector:
        return np.where(self.maximize, -1.0, 1.0)

    @property
    def _minimised(self) -> Matrix:
        return np.asarray(self.fun * self._signs)
