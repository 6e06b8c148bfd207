"""The classic functions' boxes and optima."""

import math
from collections.abc import Callable

import attrs

from thalweg import Matrix, Vector
from thalweg_functions.classic import formulas


@attrs.frozen
class Classic:
    """A test function. A lone number as limit or `argmin` holds for every variable."""

    formula: Callable[[Matrix], Vector]
    summary: str
    lower: float | tuple[float, float]
    upper: float | tuple[float, float]
    argmin: float | tuple[float, float] = 0.0
    min_dim: int = 1

    @property
    def planar(self) -> bool:
        """Whether it is defined for two variables only."""
        return isinstance(self.argmin, tuple)


CLASSICS = {
    "sphere": Classic(formulas.sphere, "A round bowl", -5.12, 5.12),
    "ellipsoid": Classic(formulas.ellipsoid, "A bowl with condition number 1e6", -5, 5),
    "rosenbrock": Classic(formulas.rosenbrock, "A narrow, curved valley", -5, 10, 1, min_dim=2),
    "rastrigin": Classic(formulas.rastrigin, "A bowl with a grid of local minima", -5.12, 5.12),
    "ackley": Classic(formulas.ackley, "A funnel in a rippled plain", -32.768, 32.768),
    "griewank": Classic(formulas.griewank, "A wide bowl with coupled ripples", -600, 600),
    "schwefel": Classic(
        formulas.schwefel, "Deep minima far apart", -500, 500, formulas.SCHWEFEL_ARGMIN
    ),
    "levy": Classic(formulas.levy, "Ripples that grow with distance", -10, 10, 1),
    "zakharov": Classic(formulas.zakharov, "A plate with one steep direction", -5, 10),
    "styblinski-tang": Classic(
        formulas.styblinski_tang, "Two wells in each variable", -5, 5, -2.903534027771177
    ),
    "himmelblau": Classic(formulas.himmelblau, "Four equal minima, in 2-D", -5, 5, (3, 2)),
    "branin": Classic(
        formulas.branin, "Three equal minima, in 2-D", (-5, 0), (10, 15), (math.pi, 2.275)
    ),
}

UNIMODAL = ("sphere", "ellipsoid", "rosenbrock", "zakharov")
"""Rosenbrock's is among them by custom, though it has a second minimum from four variables on."""
