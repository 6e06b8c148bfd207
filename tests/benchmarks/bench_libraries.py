"""What a bridge adds to its library's own time, on a function of 10 variables that takes 10 µs."""

import sys
import time
import warnings
from pathlib import Path

import harness
import numpy as np

import thalweg

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.libraries import ALONE

START, SEED = np.linspace(-0.9, 0.8, 10), 1
BUDGETS = {"optuna": 40, "nevergrad": 300, "pymoo": 500}
REPEATS = 15


class Objective:
    """Counts its calls, since a library alone may overrun its budget."""

    calls = 0

    def __call__(self, x):
        self.calls += 1
        done = time.perf_counter() + 10e-6
        z = x - 0.3
        value = float(z.dot(z))
        while time.perf_counter() < done:
            pass
        return value


class Idle:
    """Asks for one point again and again, which shows what any algorithm pays the core."""

    def search(self, task, x0):
        while True:
            task.value(x0)


def core_microseconds(calls=2000):
    def direct():
        f = Objective()
        return len([f(START) for _ in range(calls)])

    def through_core():
        box = [(-1, 1)] * len(START)
        return thalweg.minimize(Objective(), box, algorithm=Idle(), budget=calls).nfev

    return [1e6 * each for each in harness.race({0: direct, 1: through_core}, REPEATS).values()]


def microseconds(spec, alone):
    budget = BUDGETS.get(spec.partition(":")[0], 2000)
    algorithm = thalweg.algorithm(f"{spec},seed={SEED}")

    def direct():
        alone(f := Objective(), START.copy(), budget, SEED)
        return f.calls

    def bridged():
        box = [(-1, 1)] * len(START)
        return thalweg.minimize(Objective(), box, x0=START, algorithm=algorithm, budget=budget).nfev

    times = harness.race({"alone": direct, "bridged": bridged}, REPEATS)
    return 1e6 * times["alone"], 1e6 * times["bridged"]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    own, through_core = core_microseconds()
    rows = [["No library, one point at a time", own, through_core, through_core - own, ""]]
    for spec, alone in ALONE.items():
        if sys.argv[1:] and spec.partition(":")[0] not in sys.argv[1:]:
            continue
        own, bridged = microseconds(spec, alone)
        rows.append([f"`{spec}`", own, bridged, bridged - own, max(own / 10, 5.0)])
    header = ["Method", "Alone", "Through Thalweg", "Added", "Target"]
    harness.print_table("Microseconds for each evaluation", header, rows)
