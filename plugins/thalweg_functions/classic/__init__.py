"""Twelve classic test functions with known optima, off the centre unless asked otherwise."""

import thalweg
from thalweg_functions.classic.catalogue import CLASSICS, UNIMODAL
from thalweg_functions.classic.instances import Options, build, options_class


@thalweg.hookimpl
def thalweg_problem(name: str, options: thalweg.Options) -> thalweg.Problem | None:
    """Build the classic function called `name`, if there is one."""
    if name not in CLASSICS:
        return None
    return build(name, thalweg.configure(options_class(name)(), options, name))


@thalweg.hookimpl
def thalweg_problem_names() -> dict[str, str]:
    """Name and describe each function."""
    return {name: classic.summary for name, classic in CLASSICS.items()}


@thalweg.hookimpl
def thalweg_problem_options(name: str) -> type[Options] | None:
    """Return the options of the function called `name`, if there is one."""
    return options_class(name) if name in CLASSICS else None


@thalweg.hookimpl
def thalweg_suites(options: thalweg.Options) -> dict[str, dict[str, str]]:
    """The functions that exist in the dimension asked for, grouped by their number of minima."""
    members = {
        name: "unimodal" if name in UNIMODAL else "multimodal"
        for name, classic in CLASSICS.items()
        if not classic.planar or options.get("dim", "2") == "2"
    }
    return {"classic": members}
