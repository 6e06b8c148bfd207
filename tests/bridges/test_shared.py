"""What the bridges share, tried with libraries that misbehave on purpose."""

import threading
import warnings

import numpy as np
import pytest

import thalweg
from thalweg_bridges._shared.library import Library
from thalweg_bridges._shared.run import FAILED


def search_with(solve, f=lambda x: float(x @ x), **keywords):
    class Unruly(Library):
        name = title = default = "unruly"
        package = "attrs"
        conduct = "draws globally"

        def catalogue(self):
            return ["unruly"]

        def defaults(self, method):
            return {}

        def solve(self, method, given, run):
            return solve(run)

    algorithm = Unruly().algorithm()
    return thalweg.minimize(f, [(-1, 1)] * 2, algorithm=algorithm, budget=20, seed=0, **keywords)


def test_a_library_that_swallows_every_exception_cannot_hide_the_end():
    def stubborn(run):
        for x in np.linspace((0, 0), (1, 1), 50):
            try:
                run.value(x)
            except BaseException:
                continue

    result = search_with(stubborn)
    assert (result.nfev, result.stop) == (20, "budget")


def test_stray_points_are_clipped_and_lost_or_failed_ones_get_a_finite_value():
    heard = []

    def stray(run):
        points = np.array([[5, 0], [np.nan, 0], [0, -np.inf], [-0.5, 0]])
        heard.extend([run.values(points).tolist(), [run.value(x) for x in points]])

    result = search_with(stray, lambda x: x[0] if x[0] > 0 else np.nan, x0=[0.5, 0])
    assert (heard, result.nfev) == ([[1, FAILED, FAILED, FAILED]] * 2, 5)


def test_a_library_that_asks_only_for_nan_has_diverged():
    def lost(run):
        while True:
            yield np.full((7, 2), np.nan)

    assert search_with(lost).stop == "diverged"


def test_only_the_library_is_silenced(capsys):
    def chatty(run):
        print("library")
        warnings.warn("library", stacklevel=1)
        bystander = threading.Thread(target=print, args=["bystander"])
        bystander.start()
        bystander.join()
        run.value(np.zeros(2))

    def objective(x):
        print("objective")
        warnings.warn("objective", stacklevel=1)
        return 1.0

    with pytest.warns(UserWarning, match="objective") as caught:
        search_with(chatty, objective)
    assert capsys.readouterr().out.split() == ["objective", "bystander", "objective"]
    assert [str(warning.message) for warning in caught] == ["objective"] * 2


def test_the_objective_and_the_library_each_have_their_own_global_stream():
    legacy, theirs, ours = np.random, [], []

    def reseeding(run):
        legacy.seed(1)
        for _ in range(3):
            theirs.append(legacy.rand())
            yield [np.zeros(2)]

    legacy.seed(2)
    search_with(reseeding, lambda x: ours.append(legacy.randn()) or 1.0)
    assert theirs == np.random.RandomState(1).rand(3).tolist()
    assert ours == np.random.RandomState(2).randn(4).tolist()
