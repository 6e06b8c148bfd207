"""The share of the front's hypervolume that a run misses, against pymoo and Optuna.

    python tests/benchmarks/bench_pareto.py CACHE [SOLVER ...]

Runs are kept in the folder CACHE, and only missing ones are made. Each is judged by all its
evaluations. The front is the best of all runs together, scaled to the unit box, with the reference
point at 1.1. None of these problems was used to tune `auto`. It needs the `bench` extra and torch.
"""

import itertools
import json
import sys
import time
import warnings
from pathlib import Path

import moocore
import numpy as np
from pymoo.core.problem import Problem
from pymoo.problems import get_problem

BUDGETS = 100, 500, 2000, 20_000


class Pair(Problem):
    """Two BBOB functions of five variables."""

    def __init__(self, *numbers):
        import ioh

        super().__init__(n_var=5, n_obj=2, xl=-5, xu=5)
        self.pair = [ioh.get_problem(n, instance, 5) for instance, n in enumerate(numbers, 1)]

    def _evaluate(self, X, out, *_, **__):
        out["F"] = np.array([[f(x) for f in self.pair] for x in X])


PROBLEMS = {
    "truss2d": lambda: get_problem("truss2d"),
    "wfg4": lambda: get_problem("wfg4", n_var=6, n_obj=2),
    "bbob-1-8": lambda: Pair(1, 8),
    "welded_beam": lambda: get_problem("welded_beam"),
    "wfg7": lambda: get_problem("wfg7", n_var=6, n_obj=3),
    "bbob-14-17": lambda: Pair(14, 17),
    "carside": lambda: get_problem("carside"),
    "wfg9": lambda: get_problem("wfg9", n_var=6, n_obj=2),
}


class Recorder(Problem):
    """Keeps the objectives of every evaluation, with NaN where it is infeasible."""

    def __init__(self, inner):
        sizes = {name: getattr(inner, name) for name in ("n_var", "n_obj", "n_ieq_constr")}
        super().__init__(**sizes, xl=inner.xl, xu=inner.xu)
        self.inner, self.seen, self.own_seconds = inner, [], 0.0

    def __call__(self, X):
        began, out = time.process_time(), {}
        with np.errstate(all="ignore"):
            self.inner._evaluate(np.atleast_2d(X), out)
        F, G = (out.get(key, np.empty((len(np.atleast_2d(X)), 0))) for key in "FG")
        F, G = (np.column_stack(a) if isinstance(a, list) else a for a in (F, G))
        G = G.reshape(len(F), self.n_ieq_constr)
        self.seen.append(np.where((G <= 0).all(axis=1)[:, None], F, np.nan))
        self.own_seconds += time.process_time() - began
        return F, G

    def _evaluate(self, X, out, *_, **__):
        out["F"], out["G"] = self(X)


def by_pymoo(name, size):
    def solve(problem, budget, seed):
        from pymoo.algorithms.moo import nsga2, sms
        from pymoo.optimize import minimize

        kind = {"nsga2": nsga2.NSGA2, "sms": sms.SMSEMOA}[name]
        minimize(problem, kind(pop_size=size), ("n_eval", budget), seed=seed)

    return solve


def by_optuna(problem, budget, seed):
    import optuna

    def objective(trial):
        bounds = enumerate(zip(problem.xl, problem.xu, strict=True))
        F, G = problem(np.array([trial.suggest_float(f"x{i}", *pair) for i, pair in bounds]))
        trial.set_user_attr("G", G[0].tolist())
        return F[0].tolist()

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    constraints = (lambda trial: trial.user_attrs["G"]) if problem.n_ieq_constr else None
    sampler = optuna.samplers.GPSampler(seed=seed, constraints_func=constraints)
    optuna.create_study(directions=["minimize"] * problem.n_obj, sampler=sampler).optimize(
        objective, budget
    )


def by_thalweg(algorithm):
    def solve(problem, budget, seed):
        import thalweg

        def f(x):
            F, G = problem(x)
            return thalweg.Outcome(F[0], constraints=G[0])

        def batch(X):
            return problem(X)[0]

        bounds, is_free = np.column_stack([problem.xl, problem.xu]), not problem.n_ieq_constr
        settings = {"budget": budget, "seed": seed, "algorithm": algorithm, "vectorized": is_free}
        thalweg.pareto(batch if is_free else f, bounds, **settings)

    return solve


# Each solver with its runs: a budget, and the number of seeds. Shorter runs of a solver that does
# not plan by its budget are the beginnings of its longer ones.
SOLVERS = {
    "gpsampler": (by_optuna, {100: 1}),
    **{
        f"pymoo-{name}-{size}": (by_pymoo(name, size), {2000: 3, 20_000: 1})
        for name in ("nsga2", "sms")
        for size in (20, 100)
    },
    "nsga2": (by_thalweg("nsga2"), {2000: 3, 20_000: 1}),
    "auto": (by_thalweg("auto"), {100: 2, 500: 1, 20_000: 1}),
}


def front_of(F):
    F = F[np.isfinite(F).all(axis=1)]
    return F[moocore.is_nondominated(F)] if len(F) else F


def fill(cache, solvers, budgets=BUDGETS):
    for budget, name, solver in itertools.product(budgets, PROBLEMS, solvers):
        solve, runs = SOLVERS[solver]
        for seed in range(runs.get(budget, 0)):
            if not (path := cache / f"{name}.{solver}.{budget}.{seed}.json").exists():
                problem, began = Recorder(PROBLEMS[name]()), time.process_time()
                solve(problem, budget, seed)
                seconds = time.process_time() - began - problem.own_seconds
                front = front_of(np.vstack(problem.seen)[:budget])
                path.write_text(json.dumps({"front": front.tolist(), "seconds": seconds}))


def report(cache):
    misses, seconds = {}, {}
    for name in PROBLEMS:
        runs = {path.name: json.loads(path.read_text()) for path in cache.glob(f"{name}.*.json")}
        best = front_of(np.vstack([run["front"] for run in runs.values() if run["front"]]))
        low, span = best.min(axis=0), np.ptp(best, axis=0)
        whole = moocore.hypervolume((best - low) / span, ref=1.1)
        for label, run in runs.items():
            _, solver, budget, *_ = label.split(".")
            found = run["front"] and moocore.hypervolume((run["front"] - low) / span, ref=1.1)
            key = int(budget), solver
            misses.setdefault(key, {}).setdefault(name, []).append(1 - (found or 0) / whole)
            seconds.setdefault(key, []).append(run["seconds"] / int(budget))
    print(f"{'':23}", *(f"{name:>11}" for name in [*PROBLEMS, "geom. mean", "ms a point"]))
    for key, row in sorted(misses.items()):
        means = {name: np.exp(np.log(np.maximum(m, 1e-9)).mean()) for name, m in row.items()}
        cells = [means.get(name, np.nan) for name in PROBLEMS]
        cells += [np.exp(np.log([*means.values()]).mean()), 1000 * np.mean(seconds[key])]
        print(f"{key[0]:6} {key[1]:16}", *(f"{cell:11.2g}" for cell in cells))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    (folder := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    fill(folder, sys.argv[2:] or SOLVERS)
    report(folder)
