"""The hooks that plugins implement. Built-in plugins use the same ones as any other."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import pluggy

from thalweg.plugins.specs import Options

if TYPE_CHECKING:
    from thalweg.problems.problem import Problem

hookspec = pluggy.HookspecMarker("thalweg")
hookimpl = pluggy.HookimplMarker("thalweg")


@hookspec(firstresult=True)
def thalweg_algorithm(name: str) -> object:
    """Return the class of the algorithm whose entry is `name`, or an instance as a preset."""


@hookspec(firstresult=True)
def thalweg_problem(name: str, options: Options) -> "Problem | None":
    """Return the problem that `name` (perhaps a file's path) stands for, or None if not yours."""


@hookspec(firstresult=True)
def thalweg_problem_names() -> Mapping[str, str] | None:
    """Return the names of your problems, each with one line about it."""


@hookspec(firstresult=True)
def thalweg_problem_options(name: str) -> type | None:
    """Return the attrs class that declares the options of problem `name`, if it is yours."""


@hookspec(firstresult=True)
def thalweg_suites(options: Options) -> Mapping[str, Mapping[str, str]] | None:
    """Return your suites by name: the spec of each of their problems, with its group.

    The core adds the user's `options` to each spec. They are passed only so that a suite can leave
    out what does not exist with them, and may be meant for another plugin's problem.
    """


@hookspec(firstresult=True)
def thalweg_command(name: str) -> object:
    """Return the function, or the Typer application, of the command whose entry is `name`."""


@hookspec(firstresult=True)
def thalweg_table(path: Path) -> object:
    """Return a dict of a file's named columns, or its `Columns`, or None if it is not yours."""
