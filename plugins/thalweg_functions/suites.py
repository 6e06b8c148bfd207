"""The BBOB and CEC 2014 benchmark suites, computed by their reference implementations."""

import functools
import importlib
from types import ModuleType
from typing import Any

import attrs

import thalweg

CEC_DIMENSIONS = (2, 10, 20, 30, 50, 100)
"""The sizes for which the competition published shifts and rotations."""

CEC_HYBRIDS = (*range(17, 23), 29, 30)
"""Functions that deal their variables out among three or more parts, which two cannot fill."""


@attrs.frozen
class Bbob:
    """The 24 noiseless BBOB functions of the COCO platform, on [-5, 5] (extra: bbob)."""

    function: int = thalweg.option(1, "Which function", ge=1, le=24)
    instance: int = thalweg.option(1, "Which shift and rotation", ge=1, le=100_000)
    dim: int = thalweg.option(10, "Variables", ge=2, le=640)

    def __call__(self, x: thalweg.Vector) -> float:
        return float(_bbob(self.function, self.instance, self.dim)(x))

    def problem(self) -> thalweg.Problem:
        optimum = _bbob(self.function, self.instance, self.dim).optimum.y
        name = f"bbob:function={self.function},instance={self.instance},dim={self.dim}"
        return thalweg.Problem(self, [(-5, 5)] * self.dim, name=name, optimum=optimum)


@attrs.frozen
class Cec2014:
    """The 30 functions of the CEC 2014 competition, on [-100, 100] (extra: cec)."""

    function: int = thalweg.option(1, "Which function", ge=1, le=30)
    dim: int = thalweg.option(10, "Variables: 2, 10, 20, 30, 50 or 100")

    def __call__(self, x: thalweg.Vector) -> float:
        return float(_cec2014(self.function, self.dim)(x)[0])

    def problem(self) -> thalweg.Problem:
        sizes = CEC_DIMENSIONS[1:] if self.function in CEC_HYBRIDS else CEC_DIMENSIONS
        if self.dim not in sizes:
            raise thalweg.InputError(
                f"cec2014 function {self.function} is not defined for dim={self.dim}. "
                f"Choose from {', '.join(map(str, sizes))}."
            )
        _cec2014(self.function, self.dim)  # A missing extra is reported now, not in the run.
        name, optimum = f"cec2014:function={self.function},dim={self.dim}", 100.0 * self.function
        return thalweg.Problem(self, [(-100, 100)] * self.dim, name=name, optimum=optimum)


SUITES: dict[str, type[Bbob | Cec2014]] = {"bbob": Bbob, "cec2014": Cec2014}


# The libraries' objects cannot all be pickled, so each process builds its own.
@functools.lru_cache(maxsize=64)
def _bbob(function: int, instance: int, dimension: int) -> Any:
    return _extra("ioh", "bbob").get_problem(function, instance, dimension)


@functools.lru_cache(maxsize=64)
def _cec2014(function: int, dimension: int) -> Any:
    pygmo = _extra("pygmo", "cec")
    return pygmo.problem(pygmo.cec2014(function, dimension)).fitness


def _extra(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError:
        raise thalweg.InputError(
            f'This suite needs {module}, which is not installed: pip install "thalweg[{extra}]"'
        ) from None


@thalweg.hookimpl
def thalweg_problem(name: str, options: thalweg.Options) -> thalweg.Problem | None:
    """Build a function of the suite called `name`, if there is one."""
    if name not in SUITES:
        return None
    chosen: Bbob | Cec2014 = thalweg.configure(SUITES[name], options, name)
    return chosen.problem()


@thalweg.hookimpl
def thalweg_problem_names() -> dict[str, str]:
    """Name and describe each suite."""
    return {name: suite.__doc__ or "" for name, suite in SUITES.items()}


@thalweg.hookimpl
def thalweg_problem_options(name: str) -> type | None:
    """Return the options of the suite called `name`, if there is one."""
    return SUITES.get(name)
