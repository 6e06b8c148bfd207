"""The hooks that plugins implement. Built-in plugins use the same ones as any other."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, runtime_checkable

import pluggy

from thalweg.plugins.specs import Options

if TYPE_CHECKING:
    from thalweg.problems.problem import Problem

hookspec = pluggy.HookspecMarker("thalweg")
hookimpl = pluggy.HookimplMarker("thalweg")


@runtime_checkable
class Library(Protocol):
    """Many algorithms behind one entry, of which the option `method` picks one."""

    def missing(self) -> str | None:
        """Return how to install what it needs, if that is absent. This must import nothing."""

    def methods(self) -> Mapping[str, str | None]:
        """Return the name of every method, with the reason if it cannot run."""

    def algorithm(self, method: str | None) -> object:
        """Return that method, or the default one. The spec's other keys are its options."""


@hookspec(firstresult=True)
def thalweg_algorithm(name: str) -> object:
    """Return the algorithm whose entry is `name`: a class, a preset instance, or a `Library`."""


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
