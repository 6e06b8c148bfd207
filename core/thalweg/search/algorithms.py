"""What an algorithm is called, and whether it can run on a problem."""

from typing import Any

from thalweg.errors import AlgorithmError, Mismatch
from thalweg.files import plain
from thalweg.options import describe_options
from thalweg.problems.problem import Problem

_NEEDS = {
    "residuals": "a sum of squares, such as a fit or a network",
    "gradient": "the problem's own gradient",
    "minibatch": "a loss over rows of data",
    "objectives": "several, as pareto has",
    "bounds": "finite bounds on every variable",
}


class Composite:
    """An algorithm that only drives its `stages`, and is known by their specs."""

    stages: tuple[Any, ...]

    @property
    def name(self) -> str:
        return "+".join(map(algorithm_name, self.stages))

    @property
    def spec(self) -> str:
        return "+".join(map(algorithm_spec, self.stages))

    @property
    def needs(self) -> frozenset[str]:
        return frozenset().union(*map(needs_of, self.stages))


def stages_of(algorithm: Any) -> list[Any]:
    """Return the plain algorithms that one is made of; for most, only itself."""
    if isinstance(algorithm, Composite):
        return [part for stage in algorithm.stages for part in stages_of(stage)]
    return [algorithm]


def algorithm_name(algorithm: object) -> str:
    """Return what to call an algorithm: its `name`, else the entry point of its module."""
    if isinstance(name := getattr(algorithm, "name", None), str):
        return name
    from thalweg.plugins import registry

    cls = type(algorithm)
    entries = [
        entry.name
        for entry in registry.entries("algorithm")
        if f"{cls.__module__}.".startswith(f"{entry.point.module}.")
    ]
    return entries[0] if len(entries) == 1 else cls.__name__


def algorithm_spec(algorithm: object) -> str:
    """Return an algorithm's name with the options that are not at their defaults."""
    if isinstance(algorithm, Composite):
        return algorithm.spec
    pairs = zip(describe_options(algorithm), describe_options(type(algorithm)), strict=True)
    changed = [
        f"{option.name}={plain(option.default)}"
        for option, default in pairs
        if plain(option.default) != plain(default.default)
    ]
    return f"{algorithm_name(algorithm)}:{','.join(changed)}".removesuffix(":")


def needs_of(algorithm: object) -> list[str]:
    """Return what an algorithm, or its class, says that a problem must offer."""
    needs = getattr(algorithm, "needs", ())
    if isinstance(needs, property):  # On a class, where it depends on the options.
        return []
    return [needs] if isinstance(needs, str) else sorted(needs)


def handles_objectives(algorithm: object) -> bool:
    """Return whether an algorithm takes several objectives as they are."""
    return bool(getattr(algorithm, "handles_objectives", "objectives" in needs_of(algorithm)))


def check_fit(algorithm: object, problem: Problem) -> None:
    """Raise `Mismatch` if the algorithm needs something that the problem does not offer."""
    if need := unmet_need(algorithm, problem):
        usual = f"it {describe_need(need)} Choose another algorithm, such as auto."
        why = problem.why_not(need) or usual
        raise Mismatch(f"{algorithm_name(algorithm)} cannot run on {problem.name}: {why}")


def unmet_need(algorithm: object, problem: Problem) -> str | None:
    """Return the algorithm's first need that the problem does not offer."""
    for need in needs_of(algorithm):
        if need not in _NEEDS:
            raise AlgorithmError(
                f'{algorithm_name(algorithm)} needs "{need}", which is none of {", ".join(_NEEDS)}.'
            )
        if need not in problem.offers:
            return need
    return None


def describe_need(need: str) -> str:
    """Word a need as a sentence that lacks only its subject."""
    return f"needs {need} ({_NEEDS[need]})."
