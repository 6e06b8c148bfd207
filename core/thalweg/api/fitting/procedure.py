"""A fit from start to end: one run of its plan, then the verdict and the standard errors."""

import math
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from thalweg.api.fitting.covariance import measure_spread, why_none
from thalweg.api.fitting.plan import Method, Plan
from thalweg.api.fitting.result import Fit
from thalweg.api.run import minimize
from thalweg.problems.problem import Problem
from thalweg.result import Result, Stop

_BUDGET_WITHOUT_START = 4  # times the usual default; it ends sooner once it stops gaining


def fit(problem: Problem, method: Method, keywords: Mapping[str, Any]) -> Fit:
    """Minimise a sum of squares or a robust loss. `keywords` are those of `minimize`."""
    plan = Plan(problem, method)
    try:
        result = minimize(problem, algorithm=plan, **_settings(problem, method, keywords))
    except Exception as error:
        # The first fit stands, if the model cannot take a start that the user never gave.
        if not plan.is_retrying or getattr(error, "point", None) is None:
            raise
        ended = {"success": True, "stop": Stop.CONVERGED, "message": Stop.CONVERGED.message}
        result = attrs.evolve(vars(error)["result"], **ended)
    found = Fit(
        **attrs.asdict(_with_answer(result, problem, plan), recurse=False), loss=method.loss.name
    )
    if math.isnan(found.fun):
        return found
    tangent, doubt = plan.examined.tangent, plan.examined.doubt
    # A goal is the user's own test, and no point is left to beat an exhaustive search or a zero.
    if doubt and found.stop not in (Stop.GOAL, Stop.EXHAUSTED) and found.fun != 0:
        # The search's own belief that it converged is what the doubt denies.
        message = found.message.removeprefix(Stop.CONVERGED.message)
        found = attrs.evolve(found, success=False, message=message)
        return _with_notes(found, doubt, "" if tangent else "No covariance.")
    if reason := why_none(problem, None if found.stop is Stop.GOAL else tangent):
        return _with_notes(found, plan.note, reason)
    assert tangent is not None
    space = problem.space
    spread = measure_spread(
        space, space.read(found.x), found.fun, tangent, plan.weighing, method.absolute_sigma
    )
    covariance = spread.covariance()
    errors = np.sqrt(covariance.diagonal())
    found = attrs.evolve(
        found,
        stderr=space.like(errors, spread.point),
        covariance=covariance,
        noise=spread.noise if spread.freedom else None,
        spread=spread,
    )
    return _with_notes(found, plan.note, *spread.notes(space))


def _settings(problem: Problem, method: Method, keywords: Mapping[str, Any]) -> dict[str, Any]:
    settings = dict(keywords)
    # The same data and model should give the same fit. A journal brings its own seed.
    if method.algorithm is None and settings.get("seed") is None and not settings.get("journal"):
        settings["seed"] = 0
    if method.guessed is not None:
        settings.setdefault("on_error", "skip")  # Most models cannot take every guess.
        if settings.get("budget") is None:
            settings["budget"] = _BUDGET_WITHOUT_START * problem.default_budget
    return settings


def _with_answer(result: Result, problem: Problem, plan: Plan) -> Result:
    result = attrs.evolve(result, nit=result.nit + plan.inner_iterations)
    if (answer := plan.answer) is None or result.stop is Stop.GOAL:
        return result
    x = problem.space.show(problem.space.points(answer.x[None])[0])
    success = result.success and not answer.violation
    return attrs.evolve(result, x=x, fun=answer.fun, violation=answer.violation, success=success)


def _with_notes(found: Fit, *notes: str) -> Fit:
    return attrs.evolve(found, message=" ".join(filter(None, [found.message, *notes])).strip())
