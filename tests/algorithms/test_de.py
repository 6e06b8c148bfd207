"""L-SHADE against the equations of Tanabe and Fukunaga (2014), one number at a time."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

import thalweg
from support.scripted import ScriptedTask

SIZE, DIMENSION, MEMORY = 6, 4, 2
GENERATIONS = 32  # As many as are drawn at once.


def f(point):
    return point @ point


@pytest.mark.parametrize("archive_size", [0, 3])
def test_generations_follow_the_equations(archive_size):
    rng = np.random.default_rng(0)
    x = list(rng.uniform(-10, 10, (SIZE, DIMENSION)))
    picks, angles = rng.random((GENERATIONS, 6, SIZE)), rng.random((GENERATIONS, SIZE))
    normals = rng.standard_normal((GENERATIONS, 2, SIZE))
    levels = rng.integers(2**16, size=(GENERATIONS, SIZE, DIMENSION), dtype=np.uint16)
    script = SimpleNamespace(
        random=lambda shape: picks if len(shape) == 3 else angles,
        standard_normal=lambda shape: normals,
        bit_generator=SimpleNamespace(random_raw=lambda count: levels.flatten().view(np.uint64)),
    )
    spec = f"de:size={SIZE},elite=0.5,memory={MEMORY},archive={archive_size / SIZE}"
    generations = ScriptedTask(x, script).follow(thalweg.algorithm(spec), 12)

    archive, m_f, m_cr, k, repairs = x[:archive_size], [0.5] * MEMORY, [0.5] * MEMORY, 0, 0
    for g, asked in enumerate(generations):
        children, successes = [], []
        for i in range(SIZE):
            pbest, r1, r2, slot, _, j_rand = picks[g, :, i]
            scale = m_f[int(slot * MEMORY)] + 0.1 * math.tan(math.pi * angles[g, i])
            scale = min(abs(scale), 1)
            cr = min(max(m_cr[int(slot * MEMORY)] + 0.1 * normals[g, 1, i], 0), 1)
            x_pbest = sorted(x, key=f)[int(pbest * 3)]
            x_r1 = (x[:i] + x[i + 1 :])[int(r1 * (SIZE - 1))]
            x_r2 = (x + archive)[int(r2 * (SIZE + archive_size))]
            v = x[i] + scale * (x_pbest - x[i]) + scale * (x_r1 - x_r2)
            u = x[i].copy()
            for j in range(DIMENSION):
                if levels[g, i, j] / (2**16 - 1) <= cr or j == int(j_rand * DIMENSION):
                    u[j] = v[j] if abs(v[j]) <= 10 else (math.copysign(10, v[j]) + x[i][j]) / 2
                    repairs += abs(v[j]) > 10
            children.append(u)
            if f(u) <= f(x[i]):
                successes.append((i, scale, cr, f(x[i]) - f(u)))
        assert asked == pytest.approx(np.array(children))

        for count, (i, *_) in enumerate(successes):
            if archive:
                archive[int(picks[g, 4, count] * archive_size)] = x[i]
            x[i] = children[i]
        if successes:
            _, scales, crs, gains = np.transpose(successes)
            w = gains / gains.sum()
            m_f[k], m_cr[k] = w @ scales**2 / (w @ scales), w @ crs**2 / (w @ crs)
            k = (k + 1) % MEMORY
    assert repairs


def test_the_population_shrinks_linearly_with_the_evaluations():
    sizes = []

    def bowl(points):
        sizes.append(len(points))
        return (points**2).sum(axis=1)

    box = [(-5, 5)] * 10
    thalweg.minimize(bowl, box, algorithm="de:size=40", vectorized=True, budget=1001, seed=0)
    spent = np.cumsum(sizes) - 1  # The start is evaluated before the search begins.
    assert sizes[3:-1] == [round((4 - 40) / 1000 * nfe + 40) for nfe in spent[2:-2]]
