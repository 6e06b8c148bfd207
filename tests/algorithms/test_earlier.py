"""What the models make of earlier evaluations."""

import numpy as np
import pytest

import thalweg

SPACE = dict.fromkeys("abc", (-5, 5))
MODELS = ["auto", "bo", "trust-region"]


def bowl(a, b, c):
    return (a - 1) ** 2 + 2 * (b - 1) ** 2 + 3 * (c - 1) ** 2


def rows(objective, low, high, count=30):
    points = np.random.default_rng(0).uniform(low, high, (count, 3))
    return [dict(zip("abc", x, strict=True), value=objective(*x)) for x in points]


@pytest.mark.parametrize("algorithm", MODELS)
def test_rows_on_both_sides_of_the_bounds_save_evaluations(algorithm):
    space, known = dict.fromkeys("abc", (-1, 4)), rows(bowl, -4, 5, 50)
    warm = thalweg.minimize(bowl, space, algorithm=algorithm, budget=5, seed=0, known=known)
    assert warm.fun < 0.1 * min(row["value"] for row in known)
    assert all(-1 <= trial[name] <= 4 for trial in warm.trials for name in "abc")


@pytest.mark.parametrize("algorithm", MODELS)
def test_values_that_are_out_of_date_do_not_hold_it_back(algorithm):
    known = rows(lambda a, b, c: bowl(-a, -b, -c) - 50, -5, 5)
    result = thalweg.minimize(bowl, SPACE, algorithm=algorithm, budget=35, seed=0, known=known)
    assert 0 <= result.fun < 0.1
    assert "noisy" not in result.message


@pytest.mark.parametrize("algorithm", MODELS)
def test_rows_may_lack_their_constraints(algorithm):
    def limited(a, b, c):
        return thalweg.Outcome(bowl(a, b, c), constraints={"wall": a})

    known = rows(bowl, -3, 3)
    known[::2] = [row | {"wall": row["a"]} for row in known[::2]]
    result = thalweg.minimize(limited, SPACE, algorithm=algorithm, budget=20, seed=0, known=known)
    assert result.violation == 0
    assert result.fun < 1.2
