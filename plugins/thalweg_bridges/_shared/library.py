"""A library of methods behind one entry, and each of its methods as an algorithm."""

import abc
import contextlib
import fnmatch
import functools
import importlib
import importlib.util
import logging
import math
import re
from collections.abc import Collection, Generator, Mapping
from importlib import metadata
from typing import Any, ClassVar, Literal, TypeAlias

import attrs
from numpy.typing import ArrayLike

import thalweg
from thalweg import Vector
from thalweg_bridges._shared import options
from thalweg_bridges._shared.quarantine import Quarantine, SeededQuarantine
from thalweg_bridges._shared.run import Run

Steps: TypeAlias = Generator[ArrayLike | None, Vector, None]


@attrs.frozen
class Library(abc.ABC):
    """What a bridge says about its library. Nothing is imported until a method is asked for."""

    name: ClassVar[str]
    """The entry, and the extra that installs it."""
    title: ClassVar[str]
    package: ClassVar[str]
    default: ClassVar[str]
    conduct: ClassVar[Literal["silent", "noisy", "draws globally"]] = "noisy"
    """What the quarantine must keep in: nothing, printing and warnings, or `np.random` too."""
    requires: ClassVar[Mapping[str, Collection[str]]] = {}
    """The methods that import a further package, under its name."""
    dimensions: ClassVar[Mapping[str, tuple[int, float]]] = {}
    """The least and most variables, for the methods that have such limits."""

    @abc.abstractmethod
    def catalogue(self) -> Collection[str]:
        """Import the library, and return the names of its methods."""

    @abc.abstractmethod
    def defaults(self, method: str) -> Mapping[str, object]:
        """Return a method's options, each with its default or None."""

    @abc.abstractmethod
    def solve(self, method: str, given: dict[str, Any], run: Run) -> Steps | None:
        """Search with the options that were `given`.

        A library that owns its loop calls `run` for values. One that can pause is a generator:
        it yields once for each iteration, and if it yields a batch of points it is sent the values.
        """

    def refusals(self) -> dict[str, Collection[str]]:
        """Return the methods that cannot run, under the reason. A * stands for any text."""
        return {}

    def needs_bounds(self, method: str) -> bool:
        return True

    def missing(self) -> str | None:
        """Return how to install the library, if that has not been done."""
        if importlib.util.find_spec(self.package):
            return None
        return f'{self.title} is not installed: pip install "thalweg[{self.name}]"'

    def methods(self) -> dict[str, str | None]:
        """Return every method, with the reason if it cannot run."""
        if missing := self.missing():
            raise thalweg.InputError(missing)
        absent = {
            f"it needs the package {package}, which is not installed": users
            for package, users in self.requires.items()
            if not importlib.util.find_spec(package)
        }
        methods: dict[str, str | None] = dict.fromkeys(_import(self))
        for reason, patterns in (absent | self.refusals()).items():
            matches = re.compile("|".join(map(fnmatch.translate, patterns))).match
            methods |= dict.fromkeys(filter(matches, methods), reason)
        return methods

    def algorithm(self, method: str | None = None) -> thalweg.Algorithm:
        """Return a method with no options set. Case counts only where it tells two apart."""
        methods, method = self.methods(), method or self.default
        if method not in methods:
            alike = [name for name in methods if name.casefold() == method.casefold()]
            if len(alike) != 1:
                raise thalweg.InputError(
                    f'{self.title} has no method "{method}". {thalweg.suggest(method, methods)}'
                    f'"thalweg algorithms {self.name}" lists them all.'
                )
            (method,) = alike
        if reason := methods[method]:
            raise thalweg.InputError(f"{self.title} cannot run {method}: {reason}.")
        return _rebuild(self, method, {})

    def quarantine(self, seed: int) -> Quarantine | None:
        if self.conduct == "draws globally":
            return SeededQuarantine(self.package, seed)
        return Quarantine(self.package) if self.conduct == "noisy" else None


class Method:
    """One method of a library. A subclass for each has that method's options as its fields."""

    bridge: ClassVar[Library]
    library: ClassVar[str]
    """Whom to credit, with the version: "NiaPy 2.7.1"."""
    method: str
    seed: int | None

    def search(self, task: thalweg.Task, x0: Vector) -> thalweg.Search:
        least, most = self.bridge.dimensions.get(self.method, (1, math.inf))
        if not least <= task.dimension <= most:
            limit = f"at least {least}" if task.dimension < least else f"at most {most}"
            raise thalweg.Mismatch(
                f"{self.library} runs {self.method} on {limit} variables, not {task.dimension}."
            )
        given = self._given()
        seed = given.pop("seed") if "seed" in given else int(task.rng.integers(1, 2**31))
        quarantine = self.bridge.quarantine(seed)
        run = Run(task, x0, seed, quarantine)
        steps = self._steps(given, run)
        values: Any = None
        try:
            while True:
                try:
                    with _inside(quarantine):
                        points = steps.send(values)
                except StopIteration:
                    break
                except Exception as error:
                    if run.ending is not None:
                        break
                    raise self._failure(error) from error
                if run.ending is not None:
                    break
                values = None if points is None else run.evaluate(points)
                yield
        finally:
            with _inside(quarantine):
                steps.close()
        if run.ending is not None:
            raise run.ending

    def __reduce__(self) -> tuple[Any, ...]:
        # The class is made on demand, so another process has to make its own.
        return _rebuild, (self.bridge, self.method, self._given())

    def _given(self) -> dict[str, Any]:
        pairs = ((option.name, option.default) for option in thalweg.describe_options(self))
        return {key: value for key, value in pairs if value is not None and key != "method"}

    def _steps(self, given: dict[str, Any], run: Run) -> Steps:
        if (steps := self.bridge.solve(self.method, given, run)) is None:
            yield None  # A library that cannot pause makes its whole search one iteration.
        else:
            yield from steps

    def _failure(self, error: Exception) -> thalweg.ThalwegError:
        # Native libraries put the function and the line first, and the cause last.
        cause = str(error).strip().rpartition("what: ")[2] or "no reason given"
        return thalweg.ThalwegError(
            f"{self.library} could not run {self.method} on this problem with these options: "
            f"{cause} ({type(error).__name__})"
        )


def _inside(quarantine: Quarantine | None) -> contextlib.AbstractContextManager[None]:
    return quarantine or contextlib.nullcontext()


def _rebuild(library: Library, method: str, given: Mapping[str, Any]) -> thalweg.Algorithm:
    built: thalweg.Algorithm = _method_class(library, method)(method=method, **given)
    return built


@functools.cache
def _method_class(library: Library, method: str) -> type:
    _import(library)
    credit = f"{library.title} {metadata.version(library.package)}"
    return options.with_fields(
        method,
        Method,
        options.declare(method, library.defaults(method)),
        __doc__=f"{method}, from {credit}, whose manual explains the options.",
        name=library.name,
        needs=("bounds",) if library.needs_bounds(method) else (),
        bridge=library,
        library=credit,
    )


@functools.cache
def _import(library: Library) -> list[str]:
    """Import a library, and undo what that does to the root logger and the warning filters."""
    root = logging.getLogger()
    handlers = root.handlers[:]
    try:
        with Quarantine(library.package):
            return sorted(library.catalogue(), key=str.casefold)
    except Exception as error:
        raise thalweg.PluginError(
            f"{library.title} is installed, but cannot be imported: {error}"
        ) from error
    finally:
        root.handlers[:] = handlers
