"""The 24 constrained problems of CEC 2006 (Liang et al.): five written out, and pygmo's others."""

import functools
from typing import Any

import attrs
import numpy as np

import thalweg
from thalweg import Vector
from thalweg_functions._extras import import_extra
from thalweg_functions.constrained.design import Design

EQUALITY_SLACK = 1e-4
"""The competition counts an equality as met within this, and its best known values rely on it."""

WITH_EQUALITIES = (3, 5, 11, 13, 14, 15, 17, 20, 21, 22, 23)

UNSOLVED = 20
"""The competition knew no feasible point of this one."""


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


@attrs.frozen
class FromPygmo:
    """One of the problems that pygmo computes. An equality is two inequalities, with the slack."""

    number: int

    summary = "CEC 2006: the competition's other problems (extra: cec)"

    def __call__(self, x: Vector) -> float:
        return float(_pygmo_problem(self.number).fitness(x)[0])

    def constraints(self, x: Vector) -> Vector:
        problem = _pygmo_problem(self.number)
        equalities, inequalities = np.split(problem.fitness(x)[1:], [problem.get_nec()])
        return np.hstack((inequalities, equalities - EQUALITY_SLACK, -equalities - EQUALITY_SLACK))

    def problem(self, name: str) -> thalweg.Problem:
        problem = _pygmo_problem(self.number)
        best_known = problem.extract(import_extra("pygmo", "cec").cec2006).best_known()
        return thalweg.Problem(
            self,
            np.column_stack(problem.get_bounds()),
            name=name,
            optimum=None if self.number == UNSOLVED else self(best_known),
            constraints=[self.constraints],
        )


@functools.cache
def _pygmo_problem(number: int) -> Any:
    pygmo = import_extra("pygmo", "cec")
    return pygmo.problem(pygmo.cec2006(number))


WRITTEN_OUT = {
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
}

NUMBERS = {f"g{number:02}": number for number in range(1, 25)}
PROBLEMS = {name: WRITTEN_OUT.get(name) or FromPygmo(number) for name, number in NUMBERS.items()}
GROUPS = {
    name: "with equalities" if number in WITH_EQUALITIES else "inequalities only"
    for name, number in NUMBERS.items()
}
