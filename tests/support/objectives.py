"""Small objectives that many tests share."""

import numpy as np

import thalweg
from thalweg.plugins import registry

SQUARE = [(-1, 1)] * 2
BUILTIN = [
    entry.name
    for entry in registry.entries("algorithm")
    if entry.point.module.startswith("thalweg_algorithms.")
    and not entry.name.startswith("train")  # MATLAB's names are only presets.
]


def bowl(x):
    return float(np.sum((x - 0.3) ** 2))


class Spy:
    """Wraps a function, and keeps every point that it is called with."""

    def __init__(self, function=bowl):
        self.function = function
        self.points = []

    def __call__(self, x):
        self.points.append(x.copy())
        return self.function(x)


def needs_residuals(name):
    return "residuals" in getattr(thalweg.algorithm(name), "needs", ())


def solve(name, residuals, bounds=SQUARE, **keywords):
    """Minimise a sum of squares with any algorithm, showing the residuals only if it needs them."""
    if needs_residuals(name):
        facts = {key: keywords.pop(key) for key in ["x0"] if key in keywords}
        problem = thalweg.Problem(residuals, bounds, residuals=True, **facts)
        return thalweg.minimize(problem, algorithm=name, **{"seed": 0} | keywords)

    def objective(*x, **named):
        return float(np.sum(np.square(residuals(*x, **named))))

    return thalweg.minimize(objective, bounds, algorithm=name, **{"seed": 0} | keywords)


def offsets(x):
    return x - 0.3
