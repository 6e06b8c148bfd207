"""What runs can be ranked by: the loss, the costs, and the metrics of their problem."""

import functools
from collections.abc import Collection, Iterable
from importlib import metadata
from typing import Any

from thalweg.errors import InputError, suggest
from thalweg.problems.measure import Measure

COSTS = {"evaluations": "spent", "iterations": "nit", "time": "seconds"}
"""The measures of effort, with the fields of a result that hold them."""

# A result's fields and a table's headings name measures too.
_ALIASES = {field: name for name, field in COSTS.items()}
_ALIASES |= {"evals": "evaluations", "iters": "iterations"}
_ALIASES |= dict.fromkeys(["fun", "distance", "value", "objective", "hypervolume"], "loss")


@functools.cache
def convention(name: str) -> Any:
    """Load what stands in where a problem declares no `line_up`, or no `measures`.

    Both name algorithms or metrics, which belong to plugins, so an entry point supplies them.
    """
    points = metadata.distribution("thalweg").entry_points.select(group="thalweg.conventions")
    return points[name].load()


def describe(metrics: Collection[str], declared: Iterable[Measure]) -> list[Measure]:
    """Return the measure of each metric. One that was not declared is known by its name."""
    known = {measure.name: measure for measure in declared}
    if set(metrics) - set(known):
        known = {measure.name: measure for measure in convention("measures")(metrics)} | known
    return [known[name] for name in metrics]


def loss_on(data: str, measures: Iterable[Measure]) -> Measure | None:
    """Return the loss on "training" or "test" data, if there is one."""
    return next((m for m in measures if (m.role, m.data) == ("loss", data)), None)


def canonical(name: str) -> str:
    """Return the name of the measure that a user's spelling stands for."""
    name = name.replace("-", "_").replace(" ", "_")
    return _ALIASES.get(name, name)


def check(rank_by: str, metrics: Iterable[Measure]) -> None:
    """Refuse a measure that is neither built in nor among `metrics`, which are read only then."""
    known = ["loss", *COSTS]
    if canonical(rank_by) not in (*known, "training_loss"):
        metrics = list(metrics)
        known += ["test_loss"] if loss_on("test", metrics) else []
        known += dict.fromkeys(measure.name for measure in metrics)
        if canonical(rank_by) not in known:
            hint = suggest(rank_by, known)
            raise InputError(f'Cannot rank by "{rank_by}". {hint}Measures: {", ".join(known)}.')
