"""Curves of the kinds that people fit, with data in odd units, for fits that get no start."""

from typing import NamedTuple

import numpy as np
from numpy import cos, exp, pi, sin


class Curve(NamedTuple):
    name: str
    model: object
    x: np.ndarray
    y: np.ndarray
    truth: np.ndarray


def _gauss(x, centre, width):
    return exp(-0.5 * ((x - centre) / width) ** 2)


# Each is a model, the range of x, and the parameters for a unit `u` of x and a unit `v` of y,
# where `r()` is a random factor near 1.
TUNING = {
    "peak": (
        lambda x, a, c, w, b: a * _gauss(x, c, w) + b,
        (400, 700),
        lambda u, v, r: (5 * v, 540 * r() ** 0.3 * u, 9 * r() * u, v),
    ),
    "two peaks": (
        lambda x, a, c, w, b, d, s: a * _gauss(x, c, w) + b * _gauss(x, d, s),
        (0, 10),
        lambda u, v, r: (v, 3 * r() * u, 0.4 * r() * u, 0.6 * v, 7.5 * u, 0.6 * r() * u),
    ),
    "sine": (
        lambda x, a, w, p, b: a * sin(w * x + p) + b,
        (0, 10),
        lambda u, v, r: (v, 5 * r() ** 3 / u, r(), 3 * v),
    ),
    "ringing": (
        lambda x, a, k, f, p: a * exp(-k * x) * cos(2 * pi * f * x + p),
        (0, 5),
        lambda u, v, r: (2 * v, 0.4 * r() / u, 1.7 * r() / u, r()),
    ),
    "logistic": (
        lambda x, a, k, c, b: a / (1 + exp(-k * (x - c))) + b,
        (1900, 2020),
        lambda u, v, r: (v, 0.12 * r() / u, (1930 + 30 * r()) * u, 0.1 * v),
    ),
    "power": (lambda x, a, n, b: a * x**n + b, (1, 50), lambda u, v, r: (v / u**1.7, 1.7, 90 * v)),
    "cooling": (
        lambda x, room, a, tau: room + a * exp(-x / tau),
        (0, 600),
        lambda u, v, r: (20 * v, 60 * v, 150 * r() * u),
    ),
    "two decays": (
        lambda x, a, k, b, m: a * exp(-k * x) + b * exp(-m * x),
        (0, 10),
        lambda u, v, r: (3 * v, 3 * r() / u, v, 0.2 * r() / u),
    ),
}
HELD_OUT = {
    "lorentzian": (
        lambda x, a, c, w, b, s: a * w**2 / ((x - c) ** 2 + w**2) + b + s * x,
        (90, 110),
        lambda u, v, r: (-4 * v, (95 + 4 * r()) * u, 0.6 * r() * u, 5 * v, 0.03 * v / u),
    ),
    "hill": (
        lambda x, low, high, half, n: low + (high - low) / (1 + (half / x) ** n),
        (0.1, 30),
        lambda u, v, r: (v, 9 * v, 6 * r() * u, 2.5 * r()),
    ),
    "michaelis": (lambda x, a, k: a * x / (k + x), (0.1, 20), lambda u, v, r: (v, 3 * r() * u)),
    "arrhenius": (
        lambda x, a, e: a * exp(-e / x),
        (300, 400),
        lambda u, v, r: (1e6 * v, 5000 * r() * u),
    ),
    "stretched": (
        lambda x, a, tau, n: a * exp(-((x / tau) ** n)),
        (0.1, 30),
        lambda u, v, r: (v, 6 * r() * u, 0.6 * r()),
    ),
    "season": (
        lambda x, a, t, c, b, s: a * cos(2 * pi * (x - c) / t) + b + s * x,
        (0, 2000),
        lambda u, v, r: (8 * v, 365 * r() * u, 100 * u, 10 * v, 0.002 * v / u),
    ),
    "gompertz": (
        lambda x, a, b, k: a * exp(-b * exp(-k * x)),
        (0, 40),
        lambda u, v, r: (v, 8 * r(), 0.2 * r() / u),
    ),
    "resonance": (
        lambda x, a, f, q: a / np.sqrt((f**2 - x**2) ** 2 + (f * x / q) ** 2),
        (1, 20),
        lambda u, v, r: (v * u**2, 9 * r() * u, 8 * r()),
    ),
    "edge": (
        lambda x, a, c, w, b: a * np.tanh((x - c) / w) + b,
        (-50, 50),
        lambda u, v, r: (v, -20 * r() * u, 3 * r() * u, -2 * v),
    ),
}


def curves(families, seed):
    """Yield one of each family: 120 points with 2% noise, x in 10^±6 and y in 10^±9."""
    rng = np.random.default_rng(seed)
    for name, (model, (low, high), parameters) in families.items():
        u, v = 10 ** rng.uniform(-6, 6), 10 ** rng.uniform(-9, 9)
        truth = np.array(parameters(u, v, lambda: np.exp(rng.uniform(-0.4, 0.4))))
        x = np.linspace(low, high, 120) * u
        clean = model(x, *truth)
        yield Curve(name, model, x, clean + rng.normal(0, 0.02 * np.ptp(clean), x.size), truth)
