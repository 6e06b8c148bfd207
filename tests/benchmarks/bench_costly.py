"""Costly objectives: how busy workers are, the wall time to a value, and what earlier trials save.

    python tests/benchmarks/bench_costly.py [busy] [race] [known]

The objectives sleep, so the first two parts need a quiet machine but few cores.
"""

import os
import sys
import time
import zlib
from concurrent.futures import ThreadPoolExecutor

from harness import print_table

import numpy as np  # isort: skip

import thalweg
from thalweg_functions.classic.catalogue import CLASSICS

WORKERS, MEDIAN_SECONDS, SIGMA = 8, 0.3, 1.0
BUSY_BUDGET, RACE_BUDGET = 300, 130
EARLIER, WARM, COLD, SEEDS = 50, 12, 24, 7
NARROWER = 0.2  # Of each range, off either end.
HELD_OUT = {
    "himmelblau": 2,
    "styblinski-tang": 3,
    "ackley": 3,
    "levy": 4,
    "zakharov": 4,
    "griewank": 6,
}


class Shifted:
    """A classic function less its least value, moved so that no centre is a good guess."""

    def __init__(self, name, dimension, seed=0):
        classic, self.name = CLASSICS[name], f"{name}, {dimension}-D"
        self.bounds = np.column_stack(
            [np.broadcast_to(end, dimension) for end in (classic.lower, classic.upper)]
        ).astype(float)
        self.widths = np.ptp(self.bounds, axis=1)
        argmin = np.broadcast_to(classic.argmin, dimension)
        shares = np.random.default_rng(seed).uniform(0.1, 0.9, dimension)
        self.shift = argmin - (self.bounds[:, 0] + shares * self.widths)
        self.formula, self.least = classic.formula, classic.formula(argmin[None]).item()

    def __call__(self, x):
        return self.formula((x + self.shift)[None]).item() - self.least

    def slowly(self, x):
        start = time.time()
        time.sleep(MEDIAN_SECONDS * np.random.default_rng(zlib.crc32(x)).lognormal(0, SIGMA))
        extras = {"start": start, "end": time.time(), "process": os.getpid()}
        return thalweg.Outcome(self(x), extras=extras)


def by_auto(function, budget, **keywords):
    """Return each evaluation's start and end in seconds from the call, its value and process."""
    began = time.time()
    trials = thalweg.minimize(
        function.slowly, function.bounds, budget=budget, asynchronous=True, seed=0, **keywords
    ).trials
    rows = np.array([[row[key] for key in ("start", "end", "value", "process")] for row in trials])
    return rows - [began, began, 0, 0]


def by_tpe(function, budget):
    import optuna

    def objective(trial):
        x = [trial.suggest_float(f"x{at}", *ends) for at, ends in enumerate(function.bounds)]
        outcome = function.slowly(np.array(x))
        rows.append([outcome.extras["start"] - began, outcome.extras["end"] - began, outcome.value])
        return outcome.value

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    rows, began = [], time.time()
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(objective, n_trials=budget, n_jobs=WORKERS)
    return np.array(rows)


def busy_share(rows, start, end):
    """The percentage of the workers' time in this span that went on evaluations."""
    worked = np.ptp(rows[:, :2].clip(start, end), axis=1).sum()
    return float(100 * worked / (WORKERS * (end - start)))


def seconds_to(rows, value):
    return float(rows[rows[:, 2] <= value, 1].min(initial=np.inf))


def busy():
    rows = by_auto(Shifted("levy", 4), BUSY_BUDGET, workers=WORKERS)
    all_up = max(rows[rows[:, 3] == process, 0].min() for process in set(rows[:, 3]))
    spans = {
        "From when every worker is up, to the last start": (all_up, rows[:, 0].max()),
        "From the first start to the last": (rows[:, 0].min(), rows[:, 0].max()),
        "From the call to the last end": (0, rows[:, 1].max()),
    }
    table = [[name, busy_share(rows, *span)] for name, span in spans.items()]
    print_table(f"Busy workers over {BUSY_BUDGET} evaluations", ["Span", "Percent"], table)


def race():
    table = []
    for function in map(Shifted, HELD_OUT, HELD_OUT.values()):
        theirs = by_tpe(function, RACE_BUDGET)
        goal = float(theirs[:, 2].min())
        with ThreadPoolExecutor(WORKERS) as threads:  # As Optuna's jobs are.
            ours = by_auto(function, RACE_BUDGET, workers=threads, batch=WORKERS, goal=goal)
        times = seconds_to(theirs, goal), seconds_to(ours, goal)
        table.append([function.name, goal, *times, times[1] / times[0]])
    table.append(["Median", "", "", "", float(np.median([row[-1] for row in table]))])
    header = ["Function", "TPE's best", "TPE", "auto", "Ratio"]
    print_table(f"Seconds to TPE's best of {RACE_BUDGET} trials", header, table)


def warm_and_cold(function, seed):
    """Return the best after a run in a narrower box, after more in the whole, and from cold."""
    narrower = function.bounds + NARROWER * function.widths[:, None] * [1, -1]
    earlier = thalweg.minimize(function, narrower, budget=EARLIER, seed=seed)
    warm = thalweg.minimize(function, function.bounds, budget=WARM, seed=seed, known=earlier)
    cold = thalweg.minimize(function, function.bounds, budget=COLD, seed=seed)
    return earlier.fun, warm.fun, cold.fun


def known():
    table = []
    for name, dimension in HELD_OUT.items():
        functions = [Shifted(name, dimension, seed) for seed in range(SEEDS)]
        runs = np.array([warm_and_cold(each, seed) for seed, each in enumerate(functions)])
        wins = f"{(runs[:, 1] <= runs[:, 2]).sum()} of {SEEDS}"
        table.append([functions[0].name, *np.median(runs, axis=0).tolist(), wins])
    header = ["Function", f"{EARLIER} earlier", f"{WARM} more", f"{COLD} from cold", "No worse"]
    print_table("Median distance from the least value", header, table)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (busy, race, known)}
    for name in sys.argv[1:] or parts:
        parts[name]()
