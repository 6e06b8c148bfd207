"""Several objectives: what is declared about them, and reading what a function returns."""

import functools
from collections.abc import Callable, Generator, Mapping, Sequence
from typing import Any, Self

import attrs
import numpy as np

from thalweg.arrays import Matrix, Vector
from thalweg.errors import InputError, ReturnError, suggest

MOST_OBJECTIVES = 30  # Past about ten, nearly every point is on the front.


@attrs.frozen
class Objectives:
    """What is known of a problem's objectives before the first call, which settles the rest.

    Attributes:
        count: How many there are, if that was said.
        names: What they are called, if that was said.
        maximize: One flag for all, a flag for each, or the names of those to maximise.
    """

    count: int | None = None
    names: tuple[str, ...] = ()
    maximize: bool | tuple[bool, ...] | tuple[str, ...] = False

    @classmethod
    def read(cls, objectives: Any, maximize: Any) -> Self:
        """Check what a user gave: True, a number or names, and the directions."""
        count, names = None, tuple[str, ...]()
        if isinstance(objectives, Objectives):
            count, names = objectives.count, objectives.names
        elif isinstance(objectives, int | np.integer):
            count = None if objectives is True else int(objectives)
        else:
            names = tuple(objectives) if np.iterable(objectives) else ()
            is_named = all(isinstance(name, str) and name for name in names)
            if isinstance(objectives, str) or not is_named or len({*names}) < len(names):
                raise InputError(
                    f"objectives takes their number, or a list of distinct names, not "
                    f"{objectives!r:.60}."
                )
            count = len(names)
        if count is not None and not 2 <= count <= MOST_OBJECTIVES:
            raise InputError(
                f"A front needs 2 to {MOST_OBJECTIVES} objectives, not {count}. For one, use "
                "minimize."
            )
        declared = cls(count, names, _directions(maximize))
        if count is not None and (names or not declared._is_by_name):
            declared.signs(names or usual_names(count))
        return declared

    def signs(self, names: Sequence[str]) -> Vector:
        """Return the factors that turn the objectives of these names into ones to minimise."""
        flags: Any = self.maximize
        if self._is_by_name:
            for name in (name for name in flags if name not in names):
                raise InputError(
                    f'There is no objective "{name}" to maximise. {suggest(name, names)}'
                    f"The objectives are {', '.join(names)}."
                )
            flags = [name in flags for name in names]
        elif isinstance(flags, tuple) and len(flags) != len(names):
            raise InputError(
                f"maximize has {len(flags)} entries, but there are {len(names)} objectives. Give "
                "True or False for each."
            )
        return np.where(flags, -1.0, np.ones(len(names)))

    def columns(
        self, output: Any, points: int | None, as_array: Callable[[Any, str], Matrix]
    ) -> tuple[tuple[str, ...], Matrix]:
        """Return the names and rows of what one call gave: for a batch of `points`, or for one.

        One number that is not finite is a failure, and gives no names.
        """
        if isinstance(output, Generator):
            raise ReturnError("A generator is for one objective. Return the final ones together.")
        names = self.names
        if hasattr(output, "keys") or hasattr(output, "_asdict"):
            cells = output._asdict() if hasattr(output, "_asdict") else output
            given = {str(key): as_array(cells[key], "objective") for key in cells.keys()}  # noqa: SIM118
            if names and {*names} != given.keys():
                raise ReturnError(
                    f"The objectives are {', '.join(names)}, but the function returned "
                    f"{', '.join(given):.200}."
                )
            names = names or tuple(given)
            for name in (name for name in names if given[name].size != (points or 1)):
                raise ReturnError(
                    f"The objective {name} must be one number for each point, but has shape "
                    f"{given[name].shape}."
                )
            rows = np.array([given[name].ravel() for name in names]).T.reshape(points or 1, -1)
        elif points is None:
            rows = as_array(output, "objective")
            if rows.size == 1 and not np.isfinite(rows.item()):
                return (), np.empty((1, 0))
            if rows.squeeze().ndim > 1:
                raise ReturnError(f"The objectives must be a vector, but have shape {rows.shape}.")
            rows = rows.reshape(1, -1)
        else:
            # A tuple holds a column for each objective, as `return cost, mass` gives.
            rows = as_array(output, "objective")
            rows = rows.T if isinstance(output, tuple) else rows
            if rows.ndim != 2 or len(rows) != points:
                raise ReturnError(
                    f"With vectorized=True the function must return shape ({points}, objectives) "
                    f"for {points} points, or a tuple or dict of columns, but it returned shape "
                    f"{rows.shape}."
                )
        self._check(rows.shape[1])
        return names or usual_names(rows.shape[1]), rows

    @property
    def _is_by_name(self) -> bool:
        return isinstance(self.maximize, tuple) and isinstance(self.maximize[0], str)

    def _check(self, count: int) -> None:
        if count < 2:
            raise ReturnError(
                f"pareto needs two or more objectives, but the function returned "
                f"{'a single number' if count else 'none'}. Return a sequence or a dict of them; "
                "for one objective, use minimize."
            )
        if count > MOST_OBJECTIVES:
            raise ReturnError(
                f"The function returned {count:,} objectives, and pareto takes up to "
                f"{MOST_OBJECTIVES}. For a vector of residuals, use least_squares."
            )
        if self.count not in (None, count):
            raise ReturnError(f"There are {self.count} objectives, but a call returned {count}.")


@functools.cache
def usual_names(count: int) -> tuple[str, ...]:
    """Return what to call objectives that have no names."""
    return tuple(f"f{number}" for number in range(1, count + 1))


def _directions(maximize: Any) -> bool | tuple[bool, ...] | tuple[str, ...]:
    if isinstance(maximize, bool | np.bool_):
        return bool(maximize)
    if isinstance(maximize, Mapping):
        maximize = [name for name, flag in maximize.items() if flag]
    listed = [maximize] if isinstance(maximize, str) or not np.iterable(maximize) else [*maximize]
    if all(isinstance(each, str) for each in listed):
        return tuple(sorted(listed)) or False
    if all(np.ndim(each) == 0 and each in (False, True) for each in listed):
        return tuple(map(bool, listed))
    raise InputError(
        "maximize takes True or False for each objective, or the names of those to maximise, not "
        f"{maximize!r:.60}."
    )
