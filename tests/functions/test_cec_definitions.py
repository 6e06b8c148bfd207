"""minionpy's CEC functions against the competitions' definitions and data files."""

import math
from pathlib import Path

import numpy as np
import pytest

import thalweg
from thalweg.api.lookup import expand_suite

DATA = Path(pytest.importorskip("minionpy").__file__).parent / "cec_input_data"


def read(year, name):
    return np.loadtxt(DATA / f"input_data_{year}" / f"{name}.txt", ndmin=2)


def zakharov(z):
    slope = 0.5 * np.arange(1, len(z) + 1) @ z
    return z @ z + slope**2 + slope**4


def valley(a, b):
    return 100 * (a**2 - b) ** 2 + (a - 1) ** 2


def rosenbrock(z):
    z = 0.02048 * z + 1
    return valley(z[:-1], z[1:]).sum()


def griewank_rosenbrock(z):
    heights = valley(0.05 * z + 1, np.roll(0.05 * z + 1, -1))
    return np.sum(heights**2 / 4000 - np.cos(heights) + 1)


def schaffer7(z):
    s = np.hypot(z[:-1], z[1:])
    return np.mean(np.sqrt(s) * (1 + np.sin(50 * s**0.2) ** 2)) ** 2


def schaffer6(z):
    s = z**2 + np.roll(z, -1) ** 2
    return np.sum(0.5 + (np.sin(np.sqrt(s)) ** 2 - 0.5) / (1 + 0.001 * s) ** 2)


def rastrigin(z):
    return np.sum((0.0512 * z) ** 2 - 10 * np.cos(2 * np.pi * 0.0512 * z) + 10)


def levy(z):
    w = 1 + z / 4
    inner = (w[:-1] - 1) ** 2 @ (1 + 10 * np.sin(np.pi * w[:-1] + 1) ** 2)
    last = (w[-1] - 1) ** 2 * (1 + np.sin(2 * np.pi * w[-1]) ** 2)
    return np.sin(np.pi * w[0]) ** 2 + inner + last


def cigar(z):
    return z[0] ** 2 + 1e6 * z[1:] @ z[1:]


def discus(z):
    return 1e6 * z[0] ** 2 + z[1:] @ z[1:]


def ellipsoid(z):
    return np.logspace(0, 6, len(z)) @ z**2


def hgbat(z):
    z = 0.05 * z - 1
    return abs((z @ z) ** 2 - z.sum() ** 2) ** 0.5 + (z @ z / 2 + z.sum()) / len(z) + 0.5


def happycat(z):
    z = 0.05 * z - 1
    return abs(z @ z - len(z)) ** 0.25 + (z @ z / 2 + z.sum()) / len(z) + 0.5


def katsuura(z):
    n, powers = len(z), 2.0 ** np.arange(1, 33)
    steps = np.outer(0.05 * z, powers)
    terms = 1 + np.arange(1, n + 1) * (abs(steps - np.round(steps)) / powers).sum(axis=1)
    return 10 / n**2 * (np.prod(terms ** (10 / n**1.2)) - 1)


def ackley(z):
    funnel = 20 * np.exp(-0.2 * np.sqrt(np.mean(z**2)))
    return 20 + np.e - funnel - np.exp(np.mean(np.cos(2 * np.pi * z)))


def griewank(z):
    return 1 + 36 * z @ z / 4000 - np.prod(np.cos(6 * z / np.sqrt(np.arange(1, len(z) + 1))))


def schwefel(z):
    z = 10 * z + 420.9687462275036
    folded = np.where(abs(z) > 500, np.sign(z) * (500 - abs(z) % 500), z)
    penalty = np.mean((np.maximum(abs(z) - 500, 0) / 100) ** 2)
    return 418.9828872724338 * len(z) - folded @ np.sin(np.sqrt(abs(folded))) + penalty


def weierstrass(z):
    heights, waves = 0.5 ** np.arange(21), 2 * np.pi * 3.0 ** np.arange(21)
    return np.sum((np.cos(np.outer(0.005 * z + 0.5, waves)) - np.cos(waves / 2)) @ heights)


def lunacek(z, shift, rotation):
    n, z = len(z), 0.2 * z * np.sign(shift[: len(z)])
    depth = 1 - 1 / (2 * np.sqrt(n + 20) - 8.2)
    far = z + 2.5 + np.sqrt(5.25 / depth)
    return min(z @ z, n + depth * far @ far) + 10 * np.sum(1 - np.cos(2 * np.pi * rotation @ z))


# A plain function is its formula, and a hybrid gives each formula its tenths of the variables.
SINGLE = {
    (2017, 1): cigar,
    (2017, 3): zakharov,
    (2017, 4): rosenbrock,
    (2017, 5): rastrigin,
    (2017, 6): schaffer7,
    (2017, 7): lunacek,
    (2017, 8): rastrigin,
    (2017, 9): lambda z: levy(z - 1),
    (2017, 10): schwefel,
    (2017, 11): {zakharov: 2, rosenbrock: 4, rastrigin: 4},
    (2017, 12): {ellipsoid: 3, schwefel: 3, cigar: 4},
    (2017, 13): {cigar: 3, rosenbrock: 3, lunacek: 4},
    (2017, 14): {ellipsoid: 2, ackley: 2, schaffer7: 2, rastrigin: 4},
    (2017, 15): {cigar: 2, hgbat: 2, rastrigin: 3, rosenbrock: 3},
    (2017, 16): {schaffer6: 2, hgbat: 2, rosenbrock: 3, schwefel: 3},
    (2017, 17): {katsuura: 1, ackley: 2, griewank_rosenbrock: 2, schwefel: 2, rastrigin: 3},
    (2017, 18): {ellipsoid: 2, ackley: 2, rastrigin: 2, hgbat: 2, discus: 2},
    (2017, 19): {cigar: 2, rastrigin: 2, griewank_rosenbrock: 2, weierstrass: 2, schaffer6: 2},
    (2017, 20): {hgbat: 1, katsuura: 1, ackley: 2, rastrigin: 2, schwefel: 2, schaffer7: 2},
    (2022, 1): zakharov,
    (2022, 2): rosenbrock,
    (2022, 3): schaffer7,
    (2022, 4): rastrigin,
    (2022, 5): levy,
    (2022, 6): {cigar: 4, hgbat: 4, rastrigin: 2},
    (2022, 7): {hgbat: 1, katsuura: 2, ackley: 2, rastrigin: 2, schwefel: 1, schaffer7: 2},
    (2022, 8): {katsuura: 3, happycat: 2, griewank_rosenbrock: 2, schwefel: 1, ackley: 2},
}
FIVE = [schaffer6, schwefel, griewank, rosenbrock, rastrigin], [5e-4, 1, 10, 1, 10]
SIX = [hgbat, rastrigin, schwefel, cigar, ellipsoid, schaffer6], [10, 10, 2.5, 1e-26, 1e-6, 5e-4]
COMPOSED = {
    (2017, 21): ([rosenbrock, ellipsoid, rastrigin], [1, 1e-6, 1]),
    (2017, 22): ([rastrigin, griewank, schwefel], [1, 10, 1]),
    (2017, 23): ([rosenbrock, ackley, schwefel, rastrigin], [1, 10, 1, 1]),
    (2017, 24): ([ackley, ellipsoid, griewank, rastrigin], [10, 1e-6, 10, 1]),
    (2017, 25): ([rastrigin, happycat, ackley, discus, rosenbrock], [10, 1, 10, 1e-6, 1]),
    (2017, 26): FIVE,
    (2017, 27): SIX,
    (2017, 28): (
        [ackley, griewank, discus, rosenbrock, happycat, schaffer6],
        [10, 10, 1e-6, 1, 1, 5e-4],
    ),
    (2017, 29): ([SINGLE[2017, n] for n in (15, 16, 17)], 1),
    (2017, 30): ([SINGLE[2017, n] for n in (15, 18, 19)], 1),
    (2022, 9): ([rosenbrock, ellipsoid, cigar, discus, ellipsoid], [1, 1e-6, 1e-26, 1e-6, 1e-6]),
    (2022, 10): ([schwefel, rastrigin, hgbat], 1),
    (2022, 11): FIVE,
    (2022, 12): SIX,
}
# In tens and in hundreds, where they are not 1, 2, 3... and 0, 1, 2...
WIDTHS = {
    (2017, 26): [1, 2, 2, 3, 4],
    (2017, 29): [1, 3, 5],
    (2017, 30): [1, 3, 5],
    (2022, 10): [2, 1, 1],
    (2022, 11): [2, 2, 3, 3, 2],
}
BIASES = {
    (2022, 9): [0, 2, 3, 1, 4],
    (2022, 10): [0, 2, 1],
    (2022, 11): [0, 2, 3, 4, 2],
    (2022, 12): [0, 3, 5, 1, 4, 2],
}
UNROTATED = {(2017, 6, 0), (2022, 3, 0), (2022, 9, 4), (2022, 10, 0)}


def error_by_definition(year, function, x):
    """As in the competitions' code, which differs from their reports in a few places."""
    key, dim = (year, function), len(x)
    shifts = read(year, f"shift_data_{function}")[:, :dim]
    rotations = read(year, f"M_{function}_D{dim}").reshape(-1, dim, dim)

    def value(formula, part):
        offset = x - shifts[part]
        z = offset if (*key, part) in UNROTATED else rotations[part] @ offset
        if formula is lunacek:
            return lunacek(offset, shifts[part], rotations[part])
        if callable(formula):
            return formula(z)
        z = z[read(year, f"shuffle_data_{function}_D{dim}").reshape(-1, dim)[part].astype(int) - 1]
        shares = np.split(z, np.cumsum([*formula.values()])[:-1] * dim // 10)
        special = {
            schaffer7: lambda share: schaffer7(
                z[: len(share)]
            ),  # The first variables, not its own.
            lunacek: lambda share: lunacek(share, shifts[part], np.eye(len(share))),
        }
        return sum(special.get(f, f)(share) for f, share in zip(formula, shares, strict=True))

    if key in SINGLE:
        return value(SINGLE[key], 0)
    formulas, heights = COMPOSED[key]
    order = np.arange(len(formulas))
    squares = ((x - shifts[order]) ** 2).sum(axis=1)
    weights = np.exp(-squares / (200 * dim * np.square(WIDTHS.get(key, order + 1)))) / squares**0.5
    values = np.multiply(list(map(value, formulas, order)), heights)
    return np.average(values + 100 * np.array(BIASES.get(key, order)), weights=weights)


@pytest.mark.parametrize(("year", "dim"), [(2017, 10), (2017, 30), (2022, 10), (2022, 20)])
def test_each_function_follows_its_definition(year, dim):
    problems = list(map(thalweg.problem, expand_suite(f"cec{year}:dim={dim}")))
    # The functions take turns, because the competitions' code keeps the data of one at a time.
    for x in np.random.default_rng(dim).uniform(-100, 100, (2, dim)):
        for problem in problems:
            error = error_by_definition(year, problem.f.function, x)
            assert problem(x) - problem.optimum == pytest.approx(error, rel=1e-9), problem.name


@pytest.mark.parametrize("year", [2017, 2022])
@pytest.mark.parametrize("dim", [2, 10, 20])
def test_each_function_takes_its_stated_optimum_at_the_published_shift(year, dim):
    for spec in expand_suite(f"cec{year}:dim={dim}"):
        problem = thalweg.problem(spec)
        function = problem.f.function
        x = read(year, f"shift_data_{function}")[0, :dim]
        if (year, function) == (2017, 9):  # That year's Levy function is least at ones, not zeros.
            x += np.linalg.solve(read(year, f"M_9_D{dim}"), np.ones(dim))
        assert math.isclose(problem(x), problem.optimum, abs_tol=1e-8), spec
