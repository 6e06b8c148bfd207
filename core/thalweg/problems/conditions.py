"""Variables that exist only for some values of others."""

import collections
import graphlib
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from thalweg.arrays import Mask, Matrix, Vector
from thalweg.errors import InputError, suggest
from thalweg.files import plain
from thalweg.problems.declarations import Placed

_MOST_CASES = 10_000  # kept while counting. A space with more is far too large to exhaust.


class Condition(NamedTuple):
    """It holds where the parent is active, and its number is one of `allowed`."""

    parent: Placed
    allowed: Vector


class Conditions:
    """The conditions of a space. A variable is active where all of its own hold."""

    def __init__(self, placed: Sequence[Placed]) -> None:
        self._placed = {each.name: each for each in placed}
        of = {
            name: [self._read(name, *pair) for pair in variable.when.items()]
            for name, variable, _ in placed
            if variable.when
        }
        parents = {name: [each.parent.name for each in own] for name, own in of.items()}
        try:
            order = list(graphlib.TopologicalSorter(parents).static_order())
        except graphlib.CycleError as error:
            cycle = ", which depends on ".join(reversed(error.args[1][:-1]))
            raise InputError(
                f"The conditions form a cycle: {error.args[1][-1]} depends on {cycle}. "
                "Remove one `when`."
            ) from None
        self._of = {name: of[name] for name in order if name in of}  # Parents come first.

    def active(self, points: Matrix) -> Mask:
        """Return which numbers of each point belong to an active variable."""
        active = np.ones(points.shape, dtype=bool)
        for name, conditions in self._of.items():
            own = active[:, self._placed[name].slots]
            for parent, allowed in conditions:
                holds = (points[:, parent.slots] == allowed).any(axis=1, keepdims=True)
                own &= holds & active[:, parent.slots]
        return active

    def describe(self, name: str) -> dict[str, Any]:
        """Return what a variable's description says of its conditions."""
        when = {
            parent.name: plain([*map(parent.variable.element, allowed.tolist())])
            for parent, allowed in self._of.get(name, [])
        }
        return {"when": when} if when else {}

    def count(self) -> float:
        """Return how many points there are that differ in an active variable.

        The variables are taken in turn, each after its parents. A case is the set of those to come
        that are already ruled out, and has the number of ways that lead to it.
        """
        children: dict[str, dict[str, set[float]]] = collections.defaultdict(dict)
        for name, conditions in self._of.items():
            for parent, allowed in conditions:
                children[parent.name][name] = set(allowed.tolist())
        cases: dict[frozenset[str], float] = {frozenset(): 1.0}
        for name in self._depth_first(children):
            own, before, cases = children[name], cases, collections.defaultdict(float)
            named = set().union(*own.values())
            outcomes = [({c for c in own if number not in own[c]}, 1.0) for number in named]
            if others := self._placed[name].variable.count - len(named):
                outcomes.append((set(own), others))
            for ruled_out, ways in before.items():
                for excluded, values in [(set(own), 1.0)] if name in ruled_out else outcomes:
                    cases[ruled_out - {name} | excluded] += ways * values
            if len(cases) > _MOST_CASES:
                return math.inf
        return sum(cases.values())

    def _depth_first(self, children: dict[str, dict[str, set[float]]]) -> list[str]:
        """Put each variable soon after its parents, so that few cases are open at once."""
        waiting = {name: len(conditions) for name, conditions in self._of.items()}
        ready, order = [name for name in self._placed if name not in waiting], []
        while ready:
            order.append(name := ready.pop())
            for child in children[name]:
                waiting[child] -= 1
                ready += [] if waiting[child] else [child]
        return order

    def _read(self, name: str, parent_name: str, given: Any) -> Condition:
        if (parent := self._placed.get(parent_name)) is None:
            raise InputError(
                f'{name} has a condition on "{parent_name}", which is no variable. '
                f"{suggest(parent_name, self._placed)}Variables: {', '.join(self._placed):.500}."
            )
        matches = parent.variable.matches
        try:
            # A list is one value if the parent has it as one, as a choice of layer sizes may.
            is_several = isinstance(given, list | tuple | set | frozenset | range | np.ndarray)
            values = given if is_several and not matches(given) else [given]
            allowed: set[float] = set()
            for value in values:
                if not (found := matches(value)):
                    raise InputError(f"is never {value!r:.60}: it is {parent.variable}")
                allowed.update(found)
            if not allowed:
                raise InputError("is given no value")
        except InputError as error:
            raise InputError(f"{name} has a condition on {parent_name}, which {error}.") from None
        return Condition(parent, np.array(sorted(allowed)))
