"""Look up what a request names, and refuse what is wrong before the first run."""

import contextlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import attrs

from thalweg.api import lookup
from thalweg.checksum.fingerprint import fingerprint
from thalweg.errors import InputError, suggest
from thalweg.parallel.pool import pickled
from thalweg.plugins import registry
from thalweg.plugins.userfiles import FileFunction, is_reference
from thalweg.problems.measure import Measure
from thalweg.problems.problem import Problem
from thalweg.search.algorithms import algorithm_spec, describe_need, unmet_need
from thalweg.search.task import Algorithm
from thalweg.study import measures
from thalweg.study.outline import Outline, Pair, ProblemFacts, Settings
from thalweg.study.plan import identity, sweeps
from thalweg.study.plan.request import Item, Request, is_bounded_function
from thalweg.study.plan.trial import Terms, Trial

T = TypeVar("T")

_MOST_RUNS = 10_000_000  # Hours even of the shortest runs, and gigabytes in the store.
_MOST_PAIRS = 200_000  # All are planned before the first run, and stay in memory.


@attrs.frozen
class Plan:
    """A study that is ready to run: each pair that can run has its trial, under its key."""

    outline: Outline
    trials: dict[str, Trial]
    is_stored: bool


def make_plan(request: Request) -> Plan:
    """Resolve the specs, and give each pair the key that its runs are stored under."""
    settings = request.settings
    wanted, chosen = sweeps.problems(request.problems), sweeps.algorithms(request.algorithms)
    _check_size(settings, len(wanted) * len(chosen))
    # Those that were named come first, so that a misspelling is found before any data is loaded.
    algorithms = _resolve(chosen, lookup.algorithm, algorithm_spec)
    problems = _resolve(wanted, _problem, lambda problem: problem.name)
    if not algorithms:
        specs = [s for p in problems.values() for s in p.line_up or measures.convention("line_up")]
        chosen = [Item(spec) for spec in dict.fromkeys(specs)]
        _check_size(settings, len(wanted) * len(chosen))
        algorithms = _resolve(chosen, lookup.algorithm, algorithm_spec)
    _check(settings, problems)
    givens = {label: item.given for label, item in zip(algorithms, chosen, strict=True)}
    control = None if request.control is None else _control(request.control, givens, algorithms)
    origins = {
        label: identity.describe_algorithm(algorithms[label])
        | {"algorithm_as_given": given if isinstance(given, str) else None}
        for label, given in givens.items()
    }
    facts, pairs, trials = [], [], {}
    for (label, problem), item in zip(problems.items(), wanted, strict=True):
        optimum = None if problem.optimum is None else float(problem.optimum)
        budget = settings.budget or problem.default_budget
        facts.append(ProblemFacts(label, problem.dimension, budget, optimum, problem.maximize))
        terms = Terms(budget, _goal(settings.goal, problem), settings.seconds, settings.seed)
        spec = item.given if isinstance(item.given, str) else None
        shared = {"problem": spec} | identity.describe_problem(problem) | terms._asdict()
        stand_in = _stand_in(problem, item)
        kinship = sweeps.kinship(item, problem, label) | {"problem_name": problem.name}
        for name, algorithm in algorithms.items():
            if need := unmet_need(algorithm, problem):
                pairs.append(Pair(label, name, None, problem.why_not(need) or describe_need(need)))
                continue
            # The labels count too, so that two pairs of one study can never share their runs.
            key = fingerprint(label, name, shared, origins[name]["source_checksum"])
            pairs.append(Pair(label, name, key, None, origins[name] | shared | kinship))
            trials[key] = Trial(problem, algorithm, terms, stand_in)
    if not trials:
        raise InputError(
            f"Nothing can run. For {pairs[0].algorithm} on {pairs[0].problem}: {pairs[0].mismatch} "
            "Choose another algorithm, such as auto."
        )
    declared = {label: problem.measures for label, problem in problems.items()}
    outline = Outline(settings, facts, tuple(algorithms), pairs, request.command, declared, control)
    return Plan(outline, trials, is_stored=bool(request.out))


def _resolve(items: list[Item], find: Callable[[Any], T], name: Callable[[T], str]) -> dict[str, T]:
    """Look up each item, and label it: as the user did, else by its spec, else by its name."""
    found: dict[str, T] = {}
    for given, label, folder, _ in items:
        # Any option may hold a path, and only its plugin knows which.
        with contextlib.chdir(folder) if folder.parts else contextlib.nullcontext():
            resolved = find(given)
        own = given if isinstance(given, str) else name(resolved)
        stem = label if label and label.strip() else own
        label, copies = stem, 1
        while label in found:
            copies += 1
            label = f"{stem} #{copies}"
        found[label] = resolved
    return found


def _control(control: Any, givens: Mapping[str, Any], algorithms: Mapping[str, Algorithm]) -> str:
    """Return the label of the algorithm that `control` names, however it is spelt."""
    if isinstance(control, str) and control in givens:
        return control
    labels = [label for label, given in givens.items() if given is control or given == control]
    with contextlib.suppress(InputError):
        if not labels:
            same = lookup.algorithm(control)
            spelt = type(same), algorithm_spec(same)
            labels = [
                n for n, one in algorithms.items() if (type(one), algorithm_spec(one)) == spelt
            ]
    if not labels:
        raise InputError(
            f'The control "{control}" is not one of the algorithms. {suggest(str(control), givens)}'
            f"Add it with -a, or choose from: {', '.join(givens)}."
        )
    return labels[0]


def _problem(given: Any) -> Problem:
    """Look up a problem, with a word for the two usual slips: no bounds, and a missing -a."""
    if is_bounded_function(given):
        return Problem(*given)
    if callable(given) and not isinstance(given, Problem):
        raise InputError(
            "A function needs its bounds: pass thalweg.Problem(f, bounds) in its place."
        )
    try:
        return lookup.problem(given)
    except InputError:
        if str(given).partition(":")[0] in {entry.name for entry in registry.entries("algorithm")}:
            raise InputError(
                f"{given} is an algorithm, not a problem. In a command, give each its own -a."
            ) from None
        raise


def _stand_in(problem: Problem, item: Item) -> FileFunction | None:
    """Return a stand-in for a problem whose file opens a library, a lock or a connection."""
    if isinstance(item.given, str) and is_reference(item.given):
        try:
            pickled(problem)
        except InputError:
            return FileFunction(str(item.folder / Path(item.given).expanduser()))
    return None


def _check_size(settings: Settings, pairs: int) -> None:
    sizes = (settings.runs * pairs, _MOST_RUNS, "runs"), (pairs, _MOST_PAIRS, "pairs")
    for count, most, unit in sizes:
        if count > most:
            raise InputError(f"The study has {count:,} {unit}, and may have {most:,}. Split it.")


def _check(settings: Settings, problems: dict[str, Problem]) -> None:
    """Refuse settings that do not suit these problems."""
    for label, problem in problems.items():
        if problem.objectives is not None and settings.goal is not None:
            raise InputError(f"A goal is for one objective, and {label} has several.")
        if problem.optimum is not None and (settings.goal or 0) < 0:
            raise InputError(
                f"The optimum of {label} is known, so the goal is a distance from it, and cannot "
                f"be {settings.goal:g}. Give one such as 1e-8."
            )
    if settings.rank_by:
        seed = settings.seed
        measures.check(settings.rank_by, (m for p in problems.values() for m in _metrics(p, seed)))


def _metrics(problem: Problem, seed: int) -> list[Measure]:
    """Find out which metrics a problem's runs will have, by scoring a start."""
    adapter = problem.adapter(seed)
    names = adapter.conclude(adapter.start).metrics if adapter else ()
    return measures.describe(names, problem.measures)


def _goal(goal: float | None, problem: Problem) -> float | None:
    """Turn a distance from a known optimum into a value of the objective."""
    if goal is None or problem.optimum is None:
        return goal
    return float(problem.optimum) + (-goal if problem.maximize else goal)
