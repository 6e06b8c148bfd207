"""The BBOB and CEC benchmark suites, computed by libraries that wrap their reference code."""

import functools
from collections.abc import Collection, Mapping
from typing import Any, ClassVar

import attrs

import thalweg
from thalweg_functions._extras import import_extra


@attrs.frozen
class Bbob:
    """The 24 noiseless BBOB functions of the COCO platform, on [-5, 5] (extra: bbob)."""

    function: int = thalweg.option(1, "Which function", ge=1, le=24)
    instance: int = thalweg.option(1, "Which shift and rotation", ge=1, le=100_000)
    dim: int = thalweg.option(10, "Variables", ge=2, le=640)

    groups: ClassVar[Mapping[str, Collection[int]]] = {
        "separable": range(1, 6),
        "moderate conditioning": range(6, 10),
        "high conditioning": range(10, 15),
        "multimodal with structure": range(15, 20),
        "multimodal with weak structure": range(20, 25),
    }
    gaps: ClassVar[Mapping[int, Collection[int]]] = {}

    def __call__(self, x: thalweg.Vector) -> float:
        return float(_bbob(self.function, self.instance, self.dim)(x))

    def problem(self) -> thalweg.Problem:
        optimum = _bbob(self.function, self.instance, self.dim).optimum.y
        name = f"bbob:function={self.function},instance={self.instance},dim={self.dim}"
        return thalweg.Problem(self, [(-5, 5)] * self.dim, name=name, optimum=optimum)


class Cec:
    """A function of one year's competition on bound-constrained search."""

    function: int
    dim: int

    year: ClassVar[int]
    groups: ClassVar[Mapping[str, Collection[int]]]
    dimensions: ClassVar[tuple[int, ...]] = (2, 10, 20, 30, 50, 100)
    """The sizes for which the competition published shifts and rotations."""
    gaps: ClassVar[Mapping[int, Collection[int]]]
    """The functions that a size lacks: hybrids mostly, which deal out their variables in parts."""

    def __call__(self, points: thalweg.Matrix) -> list[float]:
        values: list[float] = _cec(self.year, self.function, self.dim)(points.tolist())
        return values

    @property
    def optimum(self) -> float:
        return 100.0 * self.function

    def problem(self) -> thalweg.Problem:
        sizes = [size for size in self.dimensions if self.function not in self.gaps.get(size, ())]
        if self.dim not in sizes:
            raise thalweg.InputError(
                f"cec{self.year} function {self.function} is not defined for dim={self.dim}. "
                f"Choose from {', '.join(map(str, sizes))}."
            )
        _cec(self.year, self.function, self.dim)  # A missing extra is reported now, not in the run.
        name = f"cec{self.year}:function={self.function},dim={self.dim}"
        box = [(-100, 100)] * self.dim
        return thalweg.Problem(self, box, name=name, optimum=self.optimum, vectorized=True)


@attrs.frozen
class Cec2014(Cec):
    """The 30 functions of the CEC 2014 competition, on [-100, 100] (extra: cec)."""

    function: int = thalweg.option(1, "Which function", ge=1, le=30)
    dim: int = thalweg.option(10, "Variables: 2, 10, 20, 30, 50 or 100")

    year: ClassVar = 2014
    groups: ClassVar = {
        "unimodal": range(1, 4),
        "multimodal": range(4, 17),
        "hybrid": range(17, 23),
        "composition": range(23, 31),
    }
    gaps: ClassVar = {2: (*range(17, 23), 29, 30)}


@attrs.frozen
class Cec2017(Cec):
    """The 29 functions of the CEC 2017 competition, on [-100, 100] (extra: cec).

    They are numbered 1 and 3 to 30, as in the competition's code. It withdrew function 2 as
    numerically unstable, which is left out of the suite but can be asked for.
    """

    function: int = thalweg.option(1, "Which function", ge=1, le=30)
    dim: int = thalweg.option(10, "Variables: 2, 10, 20, 30, 50 or 100")

    year: ClassVar = 2017
    groups: ClassVar = {
        "unimodal": (1, 3),
        "multimodal": range(4, 11),
        "hybrid": range(11, 21),
        "composition": range(21, 31),
    }
    gaps: ClassVar = {2: (*range(11, 23), 29, 30), 20: (*range(11, 20), 29, 30)}


@attrs.frozen
class Cec2022(Cec):
    """The 12 functions of the CEC 2022 competition, on [-100, 100] (extra: cec)."""

    function: int = thalweg.option(1, "Which function", ge=1, le=12)
    dim: int = thalweg.option(10, "Variables: 2, 10 or 20")

    year: ClassVar = 2022
    groups: ClassVar = {
        "unimodal": (1,),
        "multimodal": range(2, 6),
        "hybrid": range(6, 9),
        "composition": range(9, 13),
    }
    dimensions: ClassVar = (2, 10, 20)
    gaps: ClassVar = {2: range(6, 9)}

    @property
    def optimum(self) -> float:
        return 100.0 * (3, 4, 6, 8, 9, 18, 20, 22, 23, 24, 26, 27)[self.function - 1]


SUITES: dict[str, type[Bbob | Cec]] = {
    "bbob": Bbob,
    "cec2014": Cec2014,
    "cec2017": Cec2017,
    "cec2022": Cec2022,
}


# The libraries' objects cannot all be pickled, so each process builds its own.
@functools.lru_cache(maxsize=64)
def _bbob(function: int, instance: int, dimension: int) -> Any:
    return import_extra("ioh", "bbob").get_problem(function, instance, dimension)


@functools.lru_cache(maxsize=64)
def _cec(year: int, function: int, dimension: int) -> Any:
    if year == 2014:
        pygmo = import_extra("pygmo", "cec")
        fitness = pygmo.problem(pygmo.cec2014(function, dimension)).fitness
        return lambda points: [fitness(x)[0] for x in points]
    return getattr(import_extra("minionpy", "cec"), f"CEC{year}Functions")(function, dimension)


@thalweg.hookimpl
def thalweg_problem(name: str, options: thalweg.Options) -> thalweg.Problem | None:
    """Build a function of the suite called `name`, if there is one."""
    if name not in SUITES:
        return None
    chosen: Bbob | Cec = thalweg.configure(SUITES[name], options, name)
    return chosen.problem()


@thalweg.hookimpl
def thalweg_problem_names() -> dict[str, str]:
    """Name and describe each suite."""
    return {name: (suite.__doc__ or "").partition("\n")[0] for name, suite in SUITES.items()}


@thalweg.hookimpl
def thalweg_problem_options(name: str) -> type | None:
    """Return the options of the suite called `name`, if there is one."""
    return SUITES.get(name)


@thalweg.hookimpl
def thalweg_suites(options: thalweg.Options) -> dict[str, dict[str, str]]:
    """The functions of each suite that exist in the dimension asked for."""
    dim = str(options.get("dim"))
    return {
        name: {
            f"{name}:function={function}": group
            for group, functions in suite.groups.items()
            for function in functions
            if not (dim.isdecimal() and function in suite.gaps.get(int(dim), ()))
        }
        for name, suite in SUITES.items()
    }
