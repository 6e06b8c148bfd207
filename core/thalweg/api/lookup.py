"""Turn specs into the algorithms and problems that they name."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from thalweg.errors import InputError, PluginError, suggest
from thalweg.options import configure, describe_options
from thalweg.plugins import registry
from thalweg.plugins.hooks import Library
from thalweg.plugins.specs import Options, parse_spec, split_chain
from thalweg.plugins.userfiles import is_reference, load_reference
from thalweg.problems.problem import Problem
from thalweg.search.chain import Chain, Handled
from thalweg.search.task import Algorithm

AlgorithmLike: TypeAlias = str | Algorithm | type[Algorithm]


def algorithm(spec: AlgorithmLike) -> Algorithm:
    """Return the algorithm for a spec such as `pso:size=50`, `my.py:Algo` or `ga+lm`.

    An instance is returned as it is, and a class with its default options.
    """
    if not isinstance(spec, str):
        return _build_algorithm(spec, {}, getattr(spec, "__name__", repr(spec)))
    if len(stages := split_chain(spec)) > 1:
        return Chain(tuple(algorithm(stage) for stage in stages))
    name, options = parse_spec(spec)
    if is_reference(name):
        return _build_algorithm(load_reference(name), options, name)
    _refuse_bare_option(name)
    return _build_algorithm(registry.load(registry.find("algorithm", name)), options, name)


def problem(spec: str | Problem) -> Problem:
    """Return the problem for a spec such as `rastrigin:dim=30`, `iris` or `my.py:problem`."""
    if isinstance(spec, Problem):
        return spec
    if not isinstance(spec, str):
        raise InputError(f"A problem is a spec or a thalweg.Problem, not {type(spec).__name__}.")
    name, options = parse_spec(spec)
    if is_reference(name):
        found = load_reference(name)
        if not isinstance(found, Problem):
            raise InputError(f"{name} is not a problem. Make one with thalweg.Problem(f, bounds).")
        if options:
            raise InputError(f"{name} is a finished problem, and takes no options.")
        return found
    return _ask_problem_plugins(name, options)


def problem_options(name: str) -> type | None:
    """Return the class that declares a named problem's options, if its plugin has one."""
    for entry, names in problem_names():
        if name in names:
            options: type | None = registry.load(entry).thalweg_problem_options(name=name)
            return options
    raise _unknown_problem(name, [])


def problem_names() -> Iterator[tuple[registry.Entry, Mapping[str, str]]]:
    """Yield each problem plugin that works, with its names and a line about each."""
    for entry in registry.entries("problem"):
        try:
            names = registry.load(entry).thalweg_problem_names() or {}
        except (Exception, SystemExit):
            continue  # `thalweg plugins list` shows the error.
        yield entry, names if isinstance(names, Mapping) else dict.fromkeys(names, "")


def suites(options: Options) -> dict[str, Mapping[str, str]]:
    """Return every suite by its name: the spec of each of its problems, with that one's group."""
    found: dict[str, Mapping[str, str]] = {}
    for entry in registry.entries("problem"):
        try:
            offered = registry.load(entry).thalweg_suites(options=options) or {}
        except (Exception, SystemExit):
            continue  # `thalweg plugins list` shows the error.
        for name, members in offered.items():
            found.setdefault(name, members)
    return found


def suite_members(name: str, options: Options) -> Mapping[str, str]:
    """Return the problems of the suite called `name`; none if it is no suite.

    A plugin is imported only if those before it knew neither a suite nor a problem of that name.
    """
    if is_reference(name) or Path(name).suffix:
        return {}
    for entry, names in problem_names():
        try:
            offered = registry.load(entry).thalweg_suites(options=options) or {}
        except (Exception, SystemExit):
            continue  # `thalweg plugins list` shows the error.
        if name in offered or name in names:
            members: Mapping[str, str] = offered.get(name, {})
            return members
    return {}


def expand_suite(spec: str) -> dict[str, str]:
    """Return the specs that `spec` stands for, each with its group ("" if it has none).

    A suite's name is all its problems, each with the options given: `cec2022:dim=10` is twelve.
    Any other spec is only itself, as it was typed, and so is `bbob:function=3`.
    """
    name, options = parse_spec(spec)
    typed = spec.strip().removeprefix(name).strip().removeprefix(":")
    expanded = {}
    for member, group in suite_members(name, options).items():
        own = parse_spec(member).options
        if not own.keys() & options.keys():
            expanded[f"{member}{',' if own else ':'}{typed}" if typed else member] = group
        elif own.items() <= options.items():
            expanded[spec] = group
    return expanded or {spec: ""}


def _build_algorithm(source: Any, options: Options, name: str) -> Algorithm:
    own, common = dict(options), {}
    if isinstance(source, Library):
        if isinstance(method := own.pop("method", None), list):
            raise InputError(f"{name}: method takes one value, but is given {len(method)}.")
        source, name = source.algorithm(method), f"{name}:method={method}" if method else name
    if not callable(getattr(source, "search", None)):
        raise InputError(f"{name} is not an algorithm: it has no search(task, x0) method.")
    if "handling" in own and "handling" not in (each.name for each in describe_options(source)):
        if getattr(source, "handles_constraints", False):
            raise InputError(f"{name} uses the constraints itself, so it takes no handling.")
        common["handling"] = own.pop("handling")
    built: Algorithm = configure(source, own, name)
    return configure(Handled((built,)), common, name) if common else built


def _ask_problem_plugins(name: str, options: Options) -> Problem:
    """Return the first answer. A plugin is imported only if those before it had none."""
    entries = registry.entries("problem")
    owner, _, bare = name.partition("/")
    if picked := [entry for entry in entries if entry.distribution == owner and bare]:
        entries, name = picked, bare
    namesakes = [entry for entry in entries if entry.name == name]
    failures: list[PluginError] = []
    for entry in entries:
        try:
            hooks = registry.load(entry)
        except PluginError as error:
            failures.append(error)
            continue
        try:
            answer: Problem | None = hooks.thalweg_problem(name=name, options=options)
        except (Exception, SystemExit) as error:
            if entry.builtin or isinstance(error, InputError):
                raise
            failures.append(registry.broken(entry, error))
            continue
        if answer is not None:
            if rivals := [e for e in namesakes if e.distribution != entry.distribution]:
                raise registry.claimed_twice(name, [entry, *rivals])
            return answer
    raise _unknown_problem(name, failures)


def _unknown_problem(name: str, failures: list[PluginError]) -> InputError:
    _refuse_bare_option(name)
    if members := (known_suites := suites({})).get(name):
        return InputError(
            f'"{name}" is a suite of {len(members)} problems. Compare on it, or name one, such as '
            f'{next(iter(members))}; "thalweg problems {name}" lists them.'
        )
    path = Path(name)
    if (path.suffix or "/" in name) and not path.is_file():
        return InputError(f'There is no file "{name}", and no problem of that name.')
    problems = [known for _, names in problem_names() for known in names]
    hint = suggest(name, [*problems, *known_suites])
    notes = "".join(f" {failure}" for failure in failures)
    return InputError(
        f'There is no problem "{name}". {hint}"thalweg problems" lists them all.{notes}'
    )


def _refuse_bare_option(name: str) -> None:
    if "=" in name or ":" in name:
        raise InputError(f'Cannot read "{name}". Write name or name:key=value,key=value.')
