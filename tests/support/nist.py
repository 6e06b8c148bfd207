"""NIST's Statistical Reference Datasets for nonlinear regression: the files, and their models."""

from typing import NamedTuple

import numpy as np
from numpy import arctan, cos, exp, pi, sin


def _rational(b, x):
    split = len(b) // 2 + 1
    return np.polyval(b[:split][::-1], x) / (1 + x * np.polyval(b[split:][::-1], x))


def _enso(b, x):
    waves = [(12, b[1], b[2]), b[3:6], b[6:9]]
    return b[0] + sum(c * cos(2 * pi * x / t) + s * sin(2 * pi * x / t) for t, c, s in waves)


def _gauss(b, x):
    peaks = sum(a * exp(-(((x - c) / w) ** 2)) for a, c, w in (b[2:5], b[5:]))
    return b[0] * exp(-b[1] * x) + peaks


# A family's files differ only in their last digit, which is left off here.
MODELS = {
    "Bennett5": lambda b, x: b[0] * (b[1] + x) ** (-1 / b[2]),
    "BoxBOD": lambda b, x: b[0] * (1 - exp(-b[1] * x)),
    "Chwirut": lambda b, x: exp(-b[0] * x) / (b[1] + b[2] * x),
    "DanWood": lambda b, x: b[0] * x ** b[1],
    "ENSO": _enso,
    "Eckerle4": lambda b, x: b[0] / b[1] * exp(-0.5 * ((x - b[2]) / b[1]) ** 2),
    "Gauss": _gauss,
    "Hahn1": _rational,
    "Kirby2": _rational,
    "Lanczos": lambda b, x: b[0] * exp(-b[1] * x) + b[2] * exp(-b[3] * x) + b[4] * exp(-b[5] * x),
    "MGH09": lambda b, x: b[0] * (x**2 + x * b[1]) / (x**2 + x * b[2] + b[3]),
    "MGH10": lambda b, x: b[0] * exp(b[1] / (x + b[2])),
    "MGH17": lambda b, x: b[0] + b[1] * exp(-x * b[3]) + b[2] * exp(-x * b[4]),
    "Misra1a": lambda b, x: b[0] * (1 - exp(-b[1] * x)),
    "Misra1b": lambda b, x: b[0] * (1 - (1 + b[1] * x / 2) ** -2),
    "Misra1c": lambda b, x: b[0] * (1 - (1 + 2 * b[1] * x) ** -0.5),
    "Misra1d": lambda b, x: b[0] * b[1] * x / (1 + b[1] * x),
    "Nelson": lambda b, x: b[0] - b[1] * x[0] * exp(-b[2] * x[1]),
    "Rat42": lambda b, x: b[0] / (1 + exp(b[1] - b[2] * x)),
    "Rat43": lambda b, x: b[0] / (1 + exp(b[1] - b[2] * x)) ** (1 / b[3]),
    "Roszman1": lambda b, x: b[0] - b[1] * x - arctan(b[2] / (x - b[3])) / pi,
    "Thurber": _rational,
}


class Case(NamedTuple):
    name: str
    residuals: object
    start: np.ndarray
    solution: np.ndarray
    stderr: np.ndarray
    model: object
    """Takes x and then each parameter, as `curve_fit` calls it."""
    x: np.ndarray
    y: np.ndarray


def cases(folder):
    """Yield each problem in `folder` twice, once from each of its starts."""
    for path in sorted(folder.glob("*.dat")):
        lines = path.read_text().splitlines()
        table = [line.split()[2:] for line in lines[40:60] if line.lstrip().startswith("b")]
        *starts, solution, stderr = np.array(table, dtype=float).T
        y, *x = np.loadtxt(lines[60:], unpack=True).copy()
        model = MODELS.get(path.stem) or MODELS[path.stem[:-1]]
        x, y = (x, np.log(y)) if path.stem == "Nelson" else (x[0], y)

        def residuals(b, model=model, x=x, y=y):
            with np.errstate(all="ignore"):
                return model(b, x) - y

        def curve(x, *b, model=model):
            return model(np.array(b), x)

        for number, start in enumerate(starts, 1):
            name = f"{path.stem}/{number}"
            yield Case(name, residuals, start.copy(), solution, stderr, curve, np.array(x), y)


def digits(found, certified):
    """Return the number of significant digits to which the worst entry agrees."""
    error = np.max(np.abs(found / certified - 1))
    return float(-np.log10(max(error, 1e-11))) if np.isfinite(error) else 0.0
