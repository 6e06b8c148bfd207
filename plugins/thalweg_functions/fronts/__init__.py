"""Test problems with several objectives: ZDT, DTLZ and constrained designs."""

import functools

import attrs

import thalweg
from thalweg_functions.fronts import designs, scalable

MOST_VARIABLES = 1_000_000

NAMES = {
    **{f"zdt{n}": f"Two objectives: {shape}" for n, shape in scalable.ZDT.items()},
    **{f"dtlz{n}": f"Any number of objectives: {shape}" for n, shape in scalable.DTLZ.items()},
    **{name: design.summary for name, design in designs.DESIGNS.items()},
}


class FrontProblem(thalweg.Problem):
    """A problem on which `compare` runs the algorithms for several objectives by default."""

    @property
    def line_up(self) -> tuple[str, ...]:
        return "auto", "nsga2", "random"


@attrs.frozen
class DesignOptions:
    """The designs have no options."""


@attrs.frozen
class ZdtOptions:
    """The size of a ZDT problem."""

    dim: int | None = thalweg.option(
        None, "Variables; by default, as in the paper", ge=2, le=MOST_VARIABLES
    )


@attrs.frozen
class DtlzOptions(ZdtOptions):
    """The size of a DTLZ problem."""

    objectives: int = thalweg.option(3, "The number of objectives", ge=2, le=30)


@thalweg.hookimpl
def thalweg_problem(name: str, options: thalweg.Options) -> thalweg.Problem | None:
    """Build the problem called `name`, if there is one."""
    if name not in NAMES:
        return None
    if design := designs.DESIGNS.get(name):
        thalweg.configure(DesignOptions, options, name)
        return FrontProblem(design.run, design.bounds, name=name, objectives=design.objectives)
    number = int(name[-1])
    if name.startswith("zdt"):
        dim = thalweg.configure(ZdtOptions, options, name).dim or (30 if number < 4 else 10)
        bounds = [(0, 1)] + [(-5, 5) if number == 4 else (0, 1)] * (dim - 1)
        count, f = 2, functools.partial(scalable.zdt, number)
    else:
        given = thalweg.configure(DtlzOptions, options, name)
        count = given.objectives
        if (dim := given.dim or count - 1 + {1: 5, 7: 20}.get(number, 10)) < count:
            raise thalweg.InputError(f"{name} with {count} objectives needs dim={count} or more.")
        bounds, f = [(0, 1)] * dim, functools.partial(scalable.dtlz, number, count)
    label = f"{name}:{','.join(f'{key}={value}' for key, value in options.items())}".rstrip(":")
    return FrontProblem(f, bounds, name=label, vectorized=True, objectives=count)


@thalweg.hookimpl
def thalweg_problem_names() -> dict[str, str]:
    """Name and describe each problem."""
    return NAMES


@thalweg.hookimpl
def thalweg_problem_options(name: str) -> type | None:
    """Declare the sizes."""
    if name in NAMES and name not in designs.DESIGNS:
        return ZdtOptions if name.startswith("zdt") else DtlzOptions
    return None


@thalweg.hookimpl
def thalweg_suites() -> dict[str, dict[str, str]]:
    """The two scalable families."""
    return {kind: {n: "" for n in NAMES if n.startswith(kind)} for kind in ("zdt", "dtlz")}
