"""The conformance checks. Each runs the subject and raises `Fault` if it finds one.

A check's docstring is what a report says when it passes.
"""

import contextlib
import io
import itertools
import math
import pickle
import random
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from thalweg.arrays import Vector
from thalweg.evaluation.recheck import global_generators_kept
from thalweg.numerics.fronts import hypervolume
from thalweg.problems.outcome import Outcome
from thalweg.result import Stop
from thalweg.testing.landscapes import Landscape, Shape, off_centre
from thalweg.testing.subject import Fault, Subject

_MOST_CENTRE_BIAS = 10  # An order of magnitude, which luck does not give over 20 runs.
_CLEARLY_UNBIASED = (1 / 3, 2)  # A ratio between these needs no more runs.
_SOLVED = 1e-8  # Smaller errors count as this one, or their ratios would be ratios of rounding.
_BOWL = Landscape(off_centre(3))
_FLAT = Landscape(off_centre(3), "flat")
_RIPPLES = Landscape(off_centre(3), "ripples")


def repeatable(subject: Subject) -> None:
    """One seed gives the same points twice."""
    first, second = (subject.run("two runs from one seed", _RIPPLES, 200) for _ in range(2))
    if not np.array_equal(first.points, second.points):
        raise Fault("they differ. Draw only from task.rng, and keep no state between runs.")


def global_state(subject: Subject) -> None:
    """The global random generators are left alone."""
    legacy = np.random.mtrand._rand
    with global_generators_kept():
        # One draw first, or an algorithm that seeds them could end just where it ended before.
        legacy.random(), random.random()
        before = pickle.dumps((legacy.get_state(), random.getstate()))
        subject.run("a bowl", _BOWL, 200)
        after = pickle.dumps((legacy.get_state(), random.getstate()))
    if before != after:
        raise Fault("it used np.random or random. Draw from task.rng.")


def bounds(subject: Subject) -> None:
    """It stays inside uneven bounds, with the optimum outside them."""
    box = [(-3.0, -2.0), (0.1, 0.101), (5.0, 500.0), (-1.0, 1.0)]
    outside = Landscape(np.array([0.0, -1.0, 600.0, 0.5]))
    # The task itself refuses a point outside, and says which.
    subject.run("an optimum outside the box", outside, 400, bounds=box)
    subject.run("a start in a corner", outside, 100, bounds=box, x0=np.array(box)[:, 1])


def one_variable(subject: Subject) -> None:
    """It makes progress on a single variable."""
    trial = subject.run("one variable", Landscape(np.array([0.6])), 200, x0=np.array([-0.5]))
    trial.expect_progress()


def tiny_budgets(subject: Subject) -> None:
    """Budgets smaller than one iteration end cleanly."""
    for budget in (1, 2, 3, 7, 53):
        trial = subject.run(f"a budget of {budget}", Landscape(off_centre(10)), budget)
        trial.expect_finite_requests()


def nan_regions(subject: Subject) -> None:
    """It goes on when part of the box is NaN."""
    # The optimum is near the edge, so that a search that overshoots falls over it.
    cliff = Landscape(np.array([-0.05, 0.5, -0.4]), cliff=0.0)
    trial = subject.run("NaN on half the box", cliff, 300, x0=np.array([-0.9, -0.8, 0.7]))
    trial.expect_progress()
    subject.run("a start where the function is NaN", cliff, 100, x0=np.array([0.1, 0.0, 0.0]))


def flat_and_offset(subject: Subject) -> None:
    """Constant, raised and negative objectives do no harm."""
    subject.run("a constant function", _FLAT, 300).expect_finite_requests()
    for offset in (100, -1000):
        moved = Landscape(_BOWL.argmin, offset=offset)
        trial = subject.run(f"a bowl at height {offset}", moved, 300, x0=-_BOWL.argmin)
        trial.expect_progress()


def replay(subject: Subject) -> None:
    """A run that is cut short resumes from its journal to the same end."""
    whole = subject.run("an unbroken run", _RIPPLES, 150).result
    with tempfile.TemporaryDirectory() as folder:
        journal = Path(folder, "journal")
        subject.run(
            "a run that is cut short",
            _RIPPLES,
            150,
            journal=journal,
            callback=lambda progress: progress.spent >= whole.spent / 2,
        )
        with contextlib.redirect_stderr(io.StringIO()):  # The note that a resume gives.
            resumed = subject.run("a resumed run", _RIPPLES, 150, journal=journal).result
    if not np.array_equal(resumed.x, whole.x) or resumed.spent != whole.spent:
        raise Fault(
            "it ended unlike the unbroken run. Depend only on task.rng and the values, "
            "not the clock."
        )


def picklable(subject: Subject) -> None:
    """It can be sent to a worker process."""
    import cloudpickle

    subject.setting = "pickling it for a worker"
    # Not loaded again: in the same process, that would rewrite the methods of the author's class.
    cloudpickle.dumps(subject.algorithm)


def no_spinning(subject: Subject) -> None:
    """It keeps evaluating, or returns."""
    for setting, landscape in (("a bowl", _BOWL), ("a constant function", _FLAT)):
        if subject.run(setting, landscape, 2000).result.stop == Stop.STALLED:
            raise Fault(
                "it went on without evaluating. Return from search when there is nothing left "
                "to try."
            )


def beats_random(subject: Subject) -> float:
    """Its error is {figure:.2g} times that of random search."""
    errors, baselines = [], []
    for seed in range(3):
        bowl = Landscape(off_centre(8, seed))
        errors.append(subject.run("a bowl in 8-D", bowl, 2000, seed=seed, goal=_SOLVED).error)
        samples = np.random.default_rng([seed, 2]).uniform(-1, 1, (2000, 8))
        baselines.append(float(bowl.values(samples).min()))
    ratio = statistics.median(errors) / statistics.median(baselines)
    if not ratio < 0.5:
        complaint = f"its error is {ratio:.2g} times that of random search; half is the most."
        raise Fault(complaint, ratio)
    return ratio


def centre_bias(subject: Subject) -> float:
    """Moving the optimum off the centre multiplies its error by {figure:.2g}."""
    # A few runs clear most algorithms. None is blamed on fewer than the 20 that Kudela makes.
    low, high = _CLEARLY_UNBIASED
    if not low < (ratio := _bias(subject, runs=2)) < high:
        ratio = _bias(subject, runs=20)
    if not ratio <= _MOST_CENTRE_BIAS:
        raise Fault(
            f"its error is {ratio:.2g} times larger with the optimum off the centre (the limit is "
            f"{_MOST_CENTRE_BIAS}). Look for steps that scale a position instead of a difference.",
            ratio,
        )
    return ratio


def several_objectives(subject: Subject) -> float:
    """Its front misses {figure:.2g} times the hypervolume that random search's does."""
    a, b = off_centre(4), -off_centre(4) / 2
    reach = float((a - b) @ (a - b))

    def bowls(x: Vector) -> tuple[float, float]:
        return float((x - a) @ (x - a)), 1e9 * float((x - b) @ (x - b))

    def awkward(x: Vector) -> Outcome:
        third = math.nan if x[0] > 0.5 else x[1]
        return Outcome((*bowls(x), third), constraints=[x[2]])

    for budget in (1, 3, 40):
        setting = f"three objectives, a constraint, NaN and a budget of {budget}"
        if subject.front(setting, awkward, budget, x0=[0.9, 0, 0, 0]).stop == Stop.DIVERGED:
            raise Fault("it asked for a point that is not finite. Look for 0/0 and inf − inf.")
    # The front of two bowls is √f₁ + √f₂ = √reach, which encloses 5/6 of its box.
    corner, budget = np.array([reach, 1e9 * reach]), 6000
    samples = np.array([bowls(x) for x in np.random.default_rng(0).uniform(-1, 1, (budget, 4))])
    found = subject.front("two objectives in very different units", bowls, budget)
    own, usual = (5 / 6 - hypervolume(f, corner) / corner.prod() for f in (found.fun, samples))
    if not (ratio := float(own / usual)) < 0.5:
        complaint = (
            f"its front misses {ratio:.2g} times what random search's does; half is the most."
        )
        raise Fault(complaint, ratio)
    return ratio


def _bias(subject: Subject, runs: int) -> float:
    """Kudela's measure (arXiv:2301.01984), on smaller functions and budgets."""
    shapes: tuple[Shape, ...] = ("bowl", "valley", "ripples")
    errors = np.zeros((len(shapes), 2))
    for (row, shape), seed in itertools.product(enumerate(shapes), range(runs)):
        shift = off_centre(6, seed)
        # The start moves with the optimum, or a slow local search would be blamed for the distance.
        start = -np.sign(shift) * np.random.default_rng([seed, 3]).uniform(0.1, 1, 6)
        for column, argmin in enumerate((np.zeros(6), shift)):
            landscape, x0 = Landscape(argmin, shape), argmin + start
            trial = subject.run("a moved optimum", landscape, 1000, x0=x0, seed=seed, goal=_SOLVED)
            errors[row, column] += max(trial.error, _SOLVED)
    return statistics.geometric_mean(errors[:, 1] / errors[:, 0])


CHECKS: dict[str, Callable[[Subject], float | None]] = {
    check.__name__.replace("_", "-"): check
    for check in (
        repeatable,
        global_state,
        bounds,
        one_variable,
        tiny_budgets,
        nan_regions,
        flat_and_offset,
        replay,
        picklable,
        no_spinning,
        beats_random,
        centre_bias,
        several_objectives,
    )
}
"""Every check by its name, in the order in which they run."""
