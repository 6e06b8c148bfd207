"""Regret on YAHPO Gym's held-out tuning tasks, and the time that a suggestion takes.

    python tests/benchmarks/bench_tuning.py [SOLVER ...] [--tasks 2] [--seeds 5] [--cache FOLDER]

A solver is one of Thalweg's algorithms, or Optuna's `tpe` or `gp` (which needs PyTorch).
"""

import argparse
import json
import time
from pathlib import Path

from harness import print_table

import numpy as np  # isort: skip
import yahpo

import thalweg

BUDGETS = (25, 50, 100)
SAMPLERS = {"tpe": "TPESampler", "gp": "GPSampler"}


def by_thalweg(solver, task, seed):
    """A run for each budget, since `auto` plans by it. The time is that of the last."""
    errors = []
    for budget in BUDGETS:
        start = time.process_time()
        result = thalweg.minimize(task, task.space, algorithm=solver, budget=budget, seed=seed)
        errors.append(result.fun)
    return errors, (time.process_time() - start) / BUDGETS[-1]


def by_optuna(solver, task, seed):
    import optuna

    def objective(trial):
        settings = {}
        for name, variable in sorted(task.variables.items(), key=lambda item: "when" in item[1]):
            if any(settings[on] not in values for on, values in variable.get("when", {}).items()):
                continue
            if "choices" in variable:
                settings[name] = trial.suggest_categorical(name, variable["choices"])
            else:
                suggest = trial.suggest_int if variable["integer"] else trial.suggest_float
                settings[name] = suggest(
                    name, variable["low"], variable["high"], log=variable["log"]
                )
        return task(**settings)

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=getattr(optuna.samplers, SAMPLERS[solver])(seed=seed))
    start = time.process_time()
    study.optimize(objective, n_trials=BUDGETS[-1])
    errors = [min(trial.value for trial in study.trials[:budget]) for budget in BUDGETS]
    return errors, (time.process_time() - start) / BUDGETS[-1]


def cached(folder, key, compute):
    if folder is None:
        return compute()
    path = folder / f"{key.replace('/', '-')}.json"
    if not path.exists():
        path.write_text(json.dumps(compute()))
    return json.loads(path.read_text())


def measure(solver, task, seed, folder):
    """Return the regret at each budget, and the milliseconds for each trial."""
    run = by_optuna if solver in SAMPLERS else by_thalweg
    errors, seconds = cached(folder, f"{solver}-{task}-{seed}", lambda: run(solver, task, seed))
    task.scale = cached(folder, f"scale-{task}", lambda: task.scale)
    return [*map(task.regret, errors), 1e3 * seconds]


def suggestion_time(trials, variables=10, count=20):
    """Milliseconds for each of `bo`'s suggestions, once there are so many trials."""
    points = np.random.default_rng(0).uniform(-5, 5, (trials, variables))
    names = [f"x{index}" for index in range(variables)]
    known = [dict(zip(names, x, strict=True), value=x @ x) for x in points]
    space, times = dict.fromkeys(names, (-5, 5)), []

    def bowl(**x):
        times.append(time.process_time())
        return sum(each**2 for each in x.values())

    thalweg.minimize(bowl, space, algorithm="bo", known=known, budget=count + 1, seed=0)
    return 1e3 * (times[-1] - times[0]) / count


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("solvers", nargs="*", default=["auto", "tpe"])
    parser.add_argument("--tasks", type=int, default=2, help="of each of the three families")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--cache", type=Path, help="a folder that keeps finished runs")
    options = parser.parse_args()
    tasks = [t for f in yahpo.FAMILIES for t in yahpo.tasks(f, tuning=False, count=options.tasks)]
    rows = []
    for solver in options.solvers:
        runs = [measure(solver, t, s, options.cache) for s in range(options.seeds) for t in tasks]
        means, errors = np.mean(runs, axis=0), np.std(runs, axis=0, ddof=1) / len(runs) ** 0.5
        regrets = [f"{m:.3f} ± {e:.3f}" for m, e in zip(means[:-1], errors, strict=False)]
        rows.append([solver, *regrets, float(means[-1])])
    header = ["Solver", *(f"{budget} trials" for budget in BUDGETS), "ms a trial"]
    print_table(f"Mean regret on {len(tasks)} tasks, {options.seeds} seeds", header, rows)
    rows = [[trials, suggestion_time(trials)] for trials in (100, 1000, 10_000)]
    print_table("A suggestion of bo in 10 variables", ["Trials", "ms"], rows)


if __name__ == "__main__":
    main()
