"""The rules that end a run before its budget does. They are asked after each batch."""

import time
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from thalweg.errors import InputError
from thalweg.evaluation.gate import Gate
from thalweg.evaluation.settings import Settings
from thalweg.result import Progress, Stop

Rule: TypeAlias = Callable[[Gate], Stop | None]


def stopping_rules(gate: Gate, settings: Settings) -> list[Rule]:
    """Return the rules that apply to a run, so that it pays for no others. The first wins."""
    problem, rules = gate.problem, []
    if settings.goal is not None:
        if problem.objectives is not None:
            raise InputError("goal is for one objective. To end a front's run, use a callback.")
        rules.append(_at_goal(problem.sign * settings.goal))
    if gate.adapter is not None:
        rules.append(_adapter_is_done)
    if gate.cache.is_discrete:
        rules.append(_exhausted)
    if settings.callback is not None:
        rules.append(calling_back(settings.callback))
    if settings.seconds is not None:
        rules.append(_out_of_time)
    return rules


def calling_back(callback: Callable[[Progress], object]) -> Rule:
    """Return the rule that shows a callback the progress, and stops if that says so."""

    def rule(gate: Gate) -> Stop | None:
        try:
            answer = callback(gate.incumbent.progress())
        except StopIteration:
            answer = True
        except Exception as error:
            raise gate.ledger.fail(error) from None
        return Stop.CALLBACK if isinstance(answer, bool | np.bool_) and answer else None

    return rule


def _at_goal(goal: float) -> Rule:
    def rule(gate: Gate) -> Stop | None:
        # A lucky draw would pass for the goal, so a noisy run is judged by its final mean alone.
        return Stop.GOAL if gate.incumbent.feasible_value <= goal and not gate.is_noisy else None

    return rule


def _adapter_is_done(gate: Gate) -> Stop | None:
    return Stop.CONVERGED if gate.incumbent.is_final else None


def _exhausted(gate: Gate) -> Stop | None:
    return Stop.EXHAUSTED if len(gate.cache) >= gate.problem.space.size else None


def _out_of_time(gate: Gate) -> Stop | None:
    is_replaying = gate.replay is not None and gate.replay.is_pending
    is_late = time.perf_counter() > gate.evaluator.deadline and not is_replaying
    return Stop.SECONDS if is_late else None
