"""Constrained test problems: five from CEC 2006 (Liang et al.), and two engineering designs.

A constraint function returns values that are at most 0 where the point is feasible.
"""

import math
from collections.abc import Callable

import attrs

import thalweg
from thalweg import Vector


def _g04(x: Vector) -> float:
    a, _, c, _, e = x.tolist()
    return float(5.3578547 * c**2 + 0.8356891 * a * e + 37.293239 * a - 40792.141)


def _g04_constraints(x: Vector) -> list[float]:
    a, b, c, d, e = x.tolist()
    u = 85.334407 + 0.0056858 * b * e + 0.0006262 * a * d - 0.0022053 * c * e
    v = 80.51249 + 0.0071317 * b * e + 0.0029955 * a * b + 0.0021813 * c**2
    w = 9.300961 + 0.0047026 * c * e + 0.0012547 * a * c + 0.0019085 * c * d
    return [u - 92, -u, v - 110, 90 - v, w - 25, 20 - w]


def _g06(x: Vector) -> float:
    return float((x[0] - 10) ** 3 + (x[1] - 20) ** 3)


def _g06_constraints(x: Vector) -> list[float]:
    a, b = x.tolist()
    return [100 - (a - 5) ** 2 - (b - 5) ** 2, (a - 6) ** 2 + (b - 5) ** 2 - 82.81]


def _g07(x: Vector) -> float:
    a, b = x[:2]
    squares = (x[2:] - [10, 5, 3, 1, 0, 11, 10, 7]) ** 2 @ [1, 4, 1, 2, 5, 7, 2, 1]
    return float(a**2 + b**2 + a * b - 14 * a - 16 * b + squares + 45)


def _g07_constraints(x: Vector) -> list[float]:
    a, b, c, d, e, f, g, h, i, j = x.tolist()
    return [
        4 * a + 5 * b - 3 * g + 9 * h - 105,
        10 * a - 8 * b - 17 * g + 2 * h,
        -8 * a + 2 * b + 5 * i - 2 * j - 12,
        3 * (a - 2) ** 2 + 4 * (b - 3) ** 2 + 2 * c**2 - 7 * d - 120,
        5 * a**2 + 8 * b + (c - 6) ** 2 - 2 * d - 40,
        a**2 + 2 * (b - 2) ** 2 - 2 * a * b + 14 * e - 6 * f,
        0.5 * (a - 8) ** 2 + 2 * (b - 4) ** 2 + 3 * e**2 - f - 30,
        -3 * a + 6 * b + 12 * (i - 8) ** 2 - 7 * j,
    ]


def _g09(x: Vector) -> float:
    a, b, c, d, e, f, g = x.tolist()
    first = (a - 10) ** 2 + 5 * (b - 12) ** 2 + c**4 + 3 * (d - 11) ** 2
    return float(first + 10 * e**6 + 7 * f**2 + g**4 - 4 * f * g - 10 * f - 8 * g)


def _g09_constraints(x: Vector) -> list[float]:
    a, b, c, d, e, f, g = x.tolist()
    return [
        2 * a**2 + 3 * b**4 + c + 4 * d**2 + 5 * e - 127,
        7 * a + 3 * b + 10 * c**2 + d - e - 282,
        23 * a + b**2 + 6 * f**2 - 8 * g - 196,
        4 * a**2 + b**2 - 3 * a * b + 2 * c**2 + 5 * f - 11 * g,
    ]


def _g11(x: Vector) -> float:
    return float(x[0] ** 2 + (x[1] - 1) ** 2)


def _g11_curve(x: Vector) -> list[float]:
    return [float(x[1] - x[0] ** 2)]


def _beam_cost(x: Vector) -> float:
    weld, length, height, width = x.tolist()
    return float(1.10471 * weld**2 * length + 0.04811 * height * width * (14 + length))


def _beam_constraints(x: Vector) -> list[float]:
    """Limits on shear, bending, shape, cost, weld size, deflection and buckling; inches, pounds."""
    weld, length, height, width = x.tolist()
    load, span, young, rigidity = 6000, 14, 30e6, 12e6
    radius = math.hypot(length, weld + height) / 2
    inertia = 2 * math.sqrt(2) * weld * length * (length**2 / 12 + (weld + height) ** 2 / 4)
    direct = load / (math.sqrt(2) * weld * length)
    torsion = load * (span + length / 2) * radius / inertia
    shear = math.sqrt(direct**2 + direct * torsion * length / radius + torsion**2)
    bending = 6 * load * span / (width * height**2)
    deflection = 4 * load * span**3 / (young * height**3 * width)
    buckling = 4.013 * young * height * width**3 / (6 * span**2)
    buckling *= 1 - height / (2 * span) * math.sqrt(young / (4 * rigidity))
    return [
        shear - 13_600,
        bending - 30_000,
        weld - width,
        0.10471 * weld**2 + 0.04811 * height * width * (14 + length) - 5,
        0.125 - weld,
        deflection - 0.25,
        load - buckling,
    ]


def _spring_weight(x: Vector) -> float:
    wire, coil, turns = x.tolist()
    return float((turns + 2) * coil * wire**2)


def _spring_constraints(x: Vector) -> list[float]:
    """Limits on deflection, shear stress, surge frequency and outer diameter."""
    wire, coil, turns = x.tolist()
    divisor = 12566 * wire**3 * (coil - wire)
    shear = (4 * coil**2 - wire * coil) / divisor if divisor else math.inf
    return [
        1 - coil**3 * turns / (71785 * wire**4),
        shear + 1 / (5108 * wire**2) - 1,
        1 - 140.45 * wire / (coil**2 * turns),
        (wire + coil) / 1.5 - 1,
    ]


@attrs.frozen
class Design:
    """A problem's formulas, box and best known value."""

    summary: str
    objective: Callable[[Vector], float]
    constraints: Callable[[Vector], list[float]]
    bounds: list[tuple[float, float]]
    optimum: float
    equality: bool = False


@attrs.frozen
class NoOptions:
    """These problems have no options."""


DESIGNS = {
    "g04": Design(
        "CEC 2006: a quadratic in 5 variables with 6 inequalities",
        _g04,
        _g04_constraints,
        [(78, 102), (33, 45), (27, 45), (27, 45), (27, 45)],
        -30665.5386717833,
    ),
    "g06": Design(
        "CEC 2006: a cubic on a thin crescent between two circles",
        _g06,
        _g06_constraints,
        [(13, 100), (0, 100)],
        -6961.8138755802,
    ),
    "g07": Design(
        "CEC 2006: a quadratic in 10 variables with 8 inequalities",
        _g07,
        _g07_constraints,
        [(-10, 10)] * 10,
        24.3062090682,
    ),
    "g09": Design(
        "CEC 2006: a polynomial in 7 variables with 4 inequalities",
        _g09,
        _g09_constraints,
        [(-10, 10)] * 7,
        680.6300573744,
    ),
    # The competition's 0.7499 lets the equality be missed by 1e-4.
    "g11": Design(
        "CEC 2006: a quadratic on a parabola", _g11, _g11_curve, [(-1, 1)] * 2, 0.75, equality=True
    ),
    "welded-beam": Design(
        "The cheapest welded beam that bears its load: 4 variables, 7 inequalities",
        _beam_cost,
        _beam_constraints,
        [(0.1, 2), (0.1, 10), (0.1, 10), (0.1, 2)],
        1.7248523086,
    ),
    "tension-spring": Design(
        "The lightest coil spring that meets its limits: 3 variables, 4 inequalities",
        _spring_weight,
        _spring_constraints,
        [(0.05, 2), (0.25, 1.3), (2, 15)],
        0.0126652328,
    ),
}


@thalweg.hookimpl
def thalweg_problem(name: str, options: thalweg.Options) -> thalweg.Problem | None:
    """Build the constrained problem called `name`, if there is one."""
    if (design := DESIGNS.get(name)) is None:
        return None
    thalweg.configure(NoOptions, options, name)
    limits = {"type": "eq", "fun": design.constraints} if design.equality else design.constraints
    return thalweg.Problem(
        design.objective, design.bounds, name=name, optimum=design.optimum, constraints=[limits]
    )


@thalweg.hookimpl
def thalweg_problem_names() -> dict[str, str]:
    """Name and describe each problem."""
    return {name: design.summary for name, design in DESIGNS.items()}
