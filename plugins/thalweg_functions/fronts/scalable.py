"""ZDT (Zitzler, Deb and Thiele, 2000) and DTLZ (Deb, Thiele, Laumanns and Zitzler, 2002).

In each, the first variables say where along the front a point is, and `g` of the others how far
behind it. The functions take a batch.
"""

import numpy as np

from thalweg import Matrix

ZDT = {1: "convex", 2: "concave", 3: "in five pieces", 4: "many local fronts", 6: "unevenly dense"}
DTLZ = {
    1: "a plane behind many local fronts",
    2: "a sphere",
    3: "a sphere behind many local fronts",
    4: "a sphere, unevenly dense",
    5: "a curve",
    6: "a curve that is hard to reach",
    7: "in pieces",
}


def zdt(number: int, X: Matrix) -> Matrix:
    """Return both objectives of each row."""
    first, rest = X[:, 0], X[:, 1:]
    g = 1 + 9 * rest.mean(axis=1) ** (0.25 if number == 6 else 1)
    if number == 4:
        g = 1 + (10 + rest**2 - 10 * np.cos(4 * np.pi * rest)).sum(axis=1)
    if number == 6:
        first = 1 - np.exp(-4 * first) * np.sin(6 * np.pi * first) ** 6
    h = 1 - (first / g) ** (2 if number in (2, 6) else 0.5)
    if number == 3:
        h -= first / g * np.sin(10 * np.pi * first)
    return np.column_stack([first, g * h])


def dtlz(number: int, count: int, X: Matrix) -> Matrix:
    """Return `count` objectives of each row."""
    place, rest = X[:, : count - 1], X[:, count - 1 :]
    if number == 7:
        g = 1 + 9 * rest.mean(axis=1)
        ripples = (place * (1 + np.sin(3 * np.pi * place))).sum(axis=1)
        return np.column_stack([place, (1 + g) * count - ripples])
    terms = rest**0.1 if number == 6 else (rest - 0.5) ** 2
    if number in (1, 3):
        terms = 100 * (1 + terms - np.cos(20 * np.pi * (rest - 0.5)))
    g = terms.sum(axis=1, keepdims=True)
    if number == 1:
        return np.asarray((1 + g) / 2 * _products(place, 1 - place))
    angles = place ** (100 if number == 4 else 1) * np.pi / 2
    if number in (5, 6):
        angles[:, 1:] = np.pi / 4 * (1 + 2 * g * place[:, 1:]) / (1 + g)
    return np.asarray((1 + g) * _products(np.cos(angles), np.sin(angles)))


def _products(kept: Matrix, last: Matrix) -> Matrix:
    """Return the product of all of `kept`, then of ever fewer, each times the next of `last`."""
    ones = np.ones((len(kept), 1))
    products: Matrix = np.hstack([ones, kept]).cumprod(axis=1) * np.hstack([last, ones])
    return products[:, ::-1]
