"""From a run with several objectives that is over to its front."""

import math

import numpy as np

from thalweg.evaluation.front import FrontGate
from thalweg.front import Front
from thalweg.problems.rows import flatten, member_row
from thalweg.result import Result


def conclude_front(gate: FrontGate, result: Result) -> Front:
    """Return the front, with the accounts and the verdict of the run's `result`."""
    assert gate.problem.objectives is not None
    keeper, names, fields = gate.incumbent, gate.names, result.fields()
    gate.front()
    keeper.thin()
    x, fun, members = keeper.shown()
    fields |= {"x": x, "fun": fun.reshape(len(fun), len(names)), "history": (), "stage": None}
    fields |= {"constraints": [], "extras": [], "rows": [], "maximize": (False,) * len(names)}
    if members is not None:
        found, labels = members.evaluations, members.evaluations.layout.labels
        named = [dict(zip(labels, row, strict=True)) for row in found.constraints.tolist()]
        extras = [dict(each) for each in found.extras]
        fields["rows"] = [
            member_row(
                flatten(gate.problem.space, point), dict(zip(names, row, strict=True)), *more
            )
            for point, row, *more in zip(members.points, fun.tolist(), named, extras, strict=True)
        ]
        fields["constraints"] = named if found.layout.names else found.constraints
        fields["violation"] = found.breaches.max(initial=0).item()
        fields["maximize"] = tuple((gate.problem.objectives.signs(names) < 0).tolist())
        fields["extras"] = extras
        if keeper.feasible_value == math.inf:  # Every member is known from before.
            fields |= {"message": result.stop.message, "feasible": True, "success": True}
        if count := int(np.count_nonzero(~members.is_fresh)):
            fields["message"] += f" Of the front, {count:,} are known and were not tried again."
        if keeper.is_thinned:
            fields["message"] += f" The front was thinned to {len(fun):,} points."
    return Front(**fields, names=names, log=result.log)
