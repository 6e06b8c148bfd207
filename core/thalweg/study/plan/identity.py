"""What makes stored runs reusable: checksums of the source, options and data behind them."""

import contextlib
import hashlib
import secrets
import sys
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from typing import Any

import attrs

from thalweg.checksum.fingerprint import fingerprint, is_plain
from thalweg.files import plain
from thalweg.options import describe_options
from thalweg.plugins import registry
from thalweg.problems.problem import Problem
from thalweg.search.algorithms import Composite, algorithm_spec, stages_of
from thalweg.search.task import Algorithm


def describe_algorithm(algorithm: Algorithm) -> dict[str, Any]:
    """Return an algorithm's resolved options, its plugin and library, and its source's checksum."""
    stages = stages_of(algorithm)
    entries = [_entry(stage) for stage in stages]
    foreign = [s for s, entry in zip(stages, entries, strict=True) if not (entry and entry.builtin)]
    options = [{o.name: o.default for o in describe_options(stage)} for stage in stages]
    plugins = [f"{e.distribution} {e.version}" if e else "not from a plugin" for e in entries]
    kinds = [type(stage).__name__ for stage in stages]
    if isinstance(algorithm, Composite):
        kinds.append(algorithm.spec)
    source = [metadata.version("thalweg"), plugins, package_checksums(algorithm), foreign]
    libraries = [own for stage in stages if isinstance(own := getattr(stage, "library", 0), str)]
    source += libraries
    return {
        "algorithm": algorithm_spec(algorithm),
        "library": ", ".join(dict.fromkeys(libraries)) or None,
        "options": plain(options if len(stages) > 1 else options[0]),
        "plugin": ", ".join(dict.fromkeys(plugins)),
        "source_checksum": _checksum(lambda: [source, kinds, options, [*map(_constants, foreign)]]),
    }


def describe_problem(problem: Problem) -> dict[str, Any]:
    """Return a checksum of a problem's source, data and variables."""
    facts = [problem.name, problem.space.describe(), problem.x0, problem.optimum, problem.diff_step]
    facts += [problem.maximize, problem.noisy, problem.residuals, problem.vectorized]
    facts += [attrs.astuple(problem.objectives)] if problem.objectives else []
    return {
        "data_checksum": _checksum(
            lambda: [problem.fingerprint(), package_checksums(problem), facts]
        )
    }


def package_checksums(subject: Algorithm | Problem) -> dict[str, str]:
    """Return a checksum of the source of each package that defines an algorithm or problem.

    Whole packages count, since a plugin's module is seldom all of its source.
    """
    parts: list[object] = [subject, *stages_of(subject)]
    if isinstance(subject, Problem):
        parts.append(getattr(subject.f, "func", subject.f))
    homes = {str(getattr(part, "__module__", "")).partition(".")[0] for part in parts}
    checksums = {}
    for name in sorted(homes - {"thalweg", "__main__", "numpy", "scipy"}):
        spec = getattr(sys.modules.get(name), "__spec__", None)
        if spec is not None and spec.has_location:
            origin, digest = Path(spec.origin), hashlib.sha256()
            is_package = spec.submodule_search_locations is not None
            for file in sorted(origin.parent.rglob("*.py")) if is_package else [origin]:
                with contextlib.suppress(OSError):
                    digest.update(file.read_bytes())
            checksums[name] = digest.hexdigest()
    return checksums


def _constants(algorithm: object) -> dict[str, object]:
    """Return an algorithm's plain attributes: settings, since a run changes only a copy."""
    owners = [*type(algorithm).__mro__[::-1], algorithm]
    attributes = {n: v for owner in owners for n, v in getattr(owner, "__dict__", {}).items()}
    return {n: v for n, v in attributes.items() if not n.startswith("__") and is_plain(v)}


def _checksum(parts: Callable[[], object]) -> str:
    try:
        return fingerprint(parts())
    except Exception:
        # Users' objects can refuse inspection in any way. Their runs are then never reused.
        return f"unknown-{secrets.token_hex(8)}"


def _entry(algorithm: object) -> registry.Entry | None:
    """Return an entry point of the package that defines an algorithm, if it is a plugin's."""
    package = type(algorithm).__module__.partition(".")[0]
    entries = registry.entries("algorithm")
    return next((e for e in entries if e.point.module.partition(".")[0] == package), None)
