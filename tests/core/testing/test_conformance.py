"""Every built-in passes the conformance checks, and each check catches a faulty algorithm."""

import random
import sys
import threading
import time

import numpy as np
import pytest

import thalweg
from support.walk import Walk
from thalweg.plugins import registry
from thalweg.testing import CHECKS, ConformanceError, check_algorithm

BUILTINS = [
    entry.name
    for entry in registry.entries("algorithm")
    if entry.point.module.startswith("thalweg_algorithms.")
]


class Sound:
    """A correct evolution strategy, of which each faulty algorithm spoils one part."""

    def search(self, task, x0):
        x, fx, step = x0, task.value(x0), 0.1
        while step > 1e-9:
            points = self.confine(task, x + step * task.scale * self.noise(task))
            values = task.values(points)
            y, fy = self.choose(points, values), values.min()
            x, fx, step = (y, fy, min(step * 1.3, 1)) if fy <= fx else (x, fx, step * 0.6)
            yield

    def noise(self, task):
        return task.rng.standard_normal((10, task.dimension))

    def confine(self, task, points):
        return task.clip(points)

    def choose(self, points, values):
        return points[values.argmin()]


class Unseeded(Sound):
    def noise(self, task):
        return np.random.default_rng().standard_normal((10, task.dimension))


class SeedsNumpy(Sound):
    def noise(self, task):
        np.random.seed(task.rng.integers(2**32))  # noqa: NPY002
        return np.random.randn(10, task.dimension)  # noqa: NPY002


class DrawsFromRandom(Sound):
    def noise(self, task):
        random.random()
        return super().noise(task)


class AssumesOneRange(Sound):
    def confine(self, task, points):
        return points.clip(task.lower.min(), task.upper.max())


class NeedsTwoVariables(Sound):
    def noise(self, task):
        task.rng.integers(1, task.dimension)
        return super().noise(task)


class PlansGenerations(Sound):
    def noise(self, task):
        return super().noise(task) * (1 + 1 / ((task.spent + task.remaining) // 10))


class WeighsByValue(Sound):
    def choose(self, points, values):
        weights = np.exp(-30 * (values - values.min()) / (np.ptp(values) + 1e-30))
        return weights @ points / weights.sum()


class DividesBySpread(Sound):
    def choose(self, points, values):
        with np.errstate(invalid="ignore"):
            weights = np.exp(-30 * (values - values.min()) / np.ptp(values))
        return weights @ points / weights.sum()


class AssumesPositiveValues(Sound):
    def choose(self, points, values):
        return points[np.sqrt(values).argmin()]


class ReadsTheClock(Sound):
    def noise(self, task):
        return super().noise(task) * (1 + time.perf_counter() % 1e-3)


class HoldsALock(Sound):
    def __init__(self):
        self.lock = threading.Lock()


class YieldsIdly(Sound):
    def search(self, task, x0):
        yield from super().search(task, x0)
        while True:
            yield


class OnlySamples:
    def search(self, task, x0):
        while True:
            task.values(task.sample(50))
            yield


class ShrinksToTheOrigin(Sound):
    def confine(self, task, points):
        points[0] *= task.rng.random()
        return task.clip(points)


class GreyWolves:
    """The published grey wolf optimiser, whose steps are proportional to positions."""

    def search(self, task, x0):
        pack, total = task.sample(30), task.remaining
        leaders, scores = pack[:0], np.empty(0)
        while True:
            scores = np.append(scores, task.values(pack))
            top = scores.argsort()[:3]
            leaders, scores = np.vstack((leaders, pack))[top], scores[top]
            a, c = task.rng.uniform(-1, 1, (2, 3, *pack.shape))
            distances = abs((c + 1) * leaders[:, None] - pack)
            pulls = leaders[:, None] - 2 * task.remaining / total * a * distances
            pack = task.clip(pulls.mean(axis=0))
            yield


class IgnoresAnObjective:
    needs = ("objectives",)

    def search(self, task, x0):
        while True:
            task.evaluate(task.clip(task.best.x + 0.03 * task.rng.normal(size=(200, len(x0)))))
            yield


FAULTY = [
    ("repeatable", Unseeded, "they differ"),
    ("global-state", SeedsNumpy, "task.rng"),
    ("global-state", DrawsFromRandom, "task.rng"),
    ("bounds", AssumesOneRange, "outside the bounds"),
    ("one-variable", NeedsTwoVariables, r"ValueError.*test_conformance.py, line \d+"),
    ("tiny-budgets", PlansGenerations, "budget of 1: ZeroDivisionError"),
    ("nan-regions", WeighsByValue, "RuntimeWarning"),
    ("flat-and-offset", DividesBySpread, "constant function.*not finite"),
    ("flat-and-offset", AssumesPositiveValues, "height -1000"),
    ("replay", ReadsTheClock, "resumed run"),
    ("picklable", HoldsALock, "lock"),
    ("no-spinning", YieldsIdly, "without evaluating"),
    ("beats-random", OnlySamples, "random search"),
    ("centre-bias", ShrinksToTheOrigin, "off the centre"),
    ("centre-bias", GreyWolves, "off the centre"),
    ("several-objectives", IgnoresAnObjective, "front misses"),
]


@pytest.mark.parametrize("name", BUILTINS)
def test_builtin_passes(name):
    # All the checks make 20,000 evaluations, which take bo minutes. Its guarantees have tests too.
    only = ["tiny-budgets", "picklable"] if name == "bo" else CHECKS
    skipped = [f.check for f in check_algorithm(name, only=only).findings if f.status != "passed"]
    assert skipped == (["beats-random"] if name == "random" else [])


@pytest.mark.parametrize("algorithm", [Sound, Walk()])
def test_sound_algorithm_passes_with_no_bias(algorithm):
    assert 1 / 3 < check_algorithm(algorithm).centre_bias < 3


@pytest.mark.parametrize(("check", "algorithm", "complaint"), FAULTY)
def test_check_catches_its_fault(check, algorithm, complaint):
    with pytest.raises(ConformanceError, match=f"{check}: .*{complaint}"):
        check_algorithm(algorithm, only=[check])


def test_algorithm_that_needs_several_objectives_is_checked():
    assert check_algorithm(IgnoresAnObjective, only=["bounds", "nan-regions", "replay"]).passed


def test_every_check_has_a_faulty_algorithm():
    assert {check for check, *_ in FAULTY} == set(CHECKS)


def test_algorithm_that_needs_minibatches_is_checked():
    class Descent:
        needs = ("minibatch",)

        def search(self, task, x):
            while True:
                for rows in np.array_split(task.rng.permutation(task.rows), 4):
                    x = x - 0.02 * task.gradient(x, rows)[1]
                task.value(x)
                yield

    assert {finding.status for finding in check_algorithm(Descent).findings} == {"passed"}


def test_endless_loop_is_caught_and_ended():
    threads = []

    class Loops:
        handles_objectives = True

        def search(self, task, x0):
            threads.append(threading.current_thread())
            while True:
                pass

    with pytest.raises(ConformanceError, match=r"no-spinning: .*evaluated nothing") as caught:
        check_algorithm(Loops, patience=0.5)
    assert sorted(finding.check for finding in caught.value.report.findings) == sorted(CHECKS)
    threads[0].join(10)
    assert not threads[0].is_alive()


def test_exit_is_a_failure_and_not_the_end_of_the_process():
    class Exits:
        def search(self, task, x0):
            sys.exit(3)

    with pytest.raises(ConformanceError, match="SystemExit: 3"):
        check_algorithm(Exits, only=["bounds"])


def test_unknown_check_gets_a_suggestion():
    with pytest.raises(thalweg.InputError, match='Did you mean "centre-bias"'):
        check_algorithm("pso", only=["center-bias"])
