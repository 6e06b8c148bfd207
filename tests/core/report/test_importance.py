import numpy as np
import pytest

from thalweg.report.importance import importance


def measure(f, count, size, choices=(), seed=0):
    rng = np.random.default_rng(seed)
    X, is_choice = rng.random((count, size)), np.isin(range(size), choices)
    X[:, is_choice] = np.floor(4 * X[:, is_choice])
    return importance(X, is_choice, f(*X.T))


def test_the_ishigami_function_has_its_known_total_indices():
    def ishigami(*x):
        a, b, c, _ = np.pi * (2 * np.array(x) - 1)
        return np.sin(a) + 7 * np.sin(b) ** 2 + 0.1 * c**4 * np.sin(a)

    assert measure(ishigami, 200, 4).shares == pytest.approx([0.558, 0.442, 0.244, 0], abs=0.1)


def test_a_choice_that_acts_only_together_with_another_variable():
    found = measure(lambda a, k, _: (a - 0.5) * np.where(k % 2, 1, -1), 60, 3, choices=[1])
    assert found.shares == pytest.approx([1, 1, 0], abs=0.1)


def test_a_variable_that_converged_with_the_search_but_does_nothing():
    rng = np.random.default_rng(0)
    X = 0.5 + (rng.random((400, 2)) - 0.5) * 0.98 ** np.arange(400)[:, None]
    shares = importance(X, np.zeros(2, bool), (X[:, 0] - 0.5) ** 2).shares
    assert shares == pytest.approx([1, 0], abs=0.05)


def test_huge_values_are_ranked():
    found = measure(lambda a, b, _: np.exp(60 * a + 30 * b), 40, 3)
    assert "rank" in found.note
    assert found.shares == pytest.approx([0.8, 0.2, 0], abs=0.1)


@pytest.mark.parametrize(
    ("f", "count", "size", "words"),
    [
        (lambda *x: sum(x), 11, 4, "11 with a value lie apart"),
        (lambda *x: np.random.default_rng(1).normal(size=40), 40, 4, "too much noise"),
        (lambda a, b: 0 * a, 20, 2, "No variable has made a difference"),
        (lambda *x: sum(x), 5, 101, "up to 100"),
    ],
)
def test_no_figure_is_given_without_evidence(f, count, size, words):
    found = measure(f, count, size)
    assert found.shares is None
    assert words in found.note
