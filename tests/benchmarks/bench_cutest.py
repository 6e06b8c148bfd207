"""The share of CUTEst's small problems that `auto` and its peers solve, by Moré and Wild's test.

A run has solved a problem once it has evaluated a feasible point whose true value is within
τ·|f(x0) − f*| of f*, the lowest that any peer has found. Thalweg's algorithms are told each budget
and run once for it. A peer runs once for the largest, and the other is read off that run.

    python tests/benchmarks/bench_cutest.py --cache runs
    python tests/benchmarks/bench_cutest.py --half tuning --tables noisy --algorithms trust-region
"""

import harness  # isort: skip

import argparse
import contextlib
import functools
import json
import math
import warnings
from pathlib import Path

import cutest
import nlopt
import numpy as np
from scipy import optimize

import thalweg

BUDGETS = (20, 100)  # Times (variables + 1).
LONG = 500  # Likewise, for the runs that only help to find f*.
FEASIBLE = 1e-6
TABLES = {  # Constraints, relative noise, τ, and the targets for auto.
    "smooth": (False, 0, 1e-5, [0.72, 0.95]),
    "noisy": (False, 1e-3, 1e-2, [0.82, 0.92]),
    "constrained": (True, 0, 1e-5, [0.82, 0.95]),
}
SCIPY = {  # Tolerances so tight that the budget ends the run, not the default precision.
    "COBYQA": {"final_tr_radius": 1e-10},
    "SLSQP": {"ftol": 1e-14, "maxiter": 10**6},
    "L-BFGS-B": {"ftol": 1e-15, "gtol": 1e-12},
}
PEERS = ["COBYQA", "BOBYQA", "SLSQP", "L-BFGS-B"]


class Finished(BaseException):
    """Ends a run."""


class Run:
    """Counts the points at which a solver asks, and keeps each (count, value) that is a record."""

    def __init__(self, problem, budget=math.inf, noise=0, enough=-math.inf):
        self.problem, self.budget, self.noise, self.enough = problem, budget, noise, enough
        self.rng = np.random.default_rng(problem.seed)
        self.count, self.records = 0, [(0, math.inf)]
        self.at = functools.lru_cache(4 * problem.n)(lambda key: self.evaluate(np.frombuffer(key)))

    def evaluate(self, x):
        if self.count >= self.budget or self.records[-1][1] <= self.enough:
            raise Finished
        problem, self.count = self.problem, self.count + 1
        value, inequalities, equalities = problem(x)
        misses = np.concatenate(
            [inequalities, abs(equalities), problem.lower - x, x - problem.upper]
        )
        if misses.max() <= FEASIBLE and -math.inf < value < self.records[-1][1]:
            self.records.append((self.count, float(value)))
        return float(value) * (1 + self.noise * self.rng.normal()), inequalities, equalities

    def part(self, index, sign=1):
        """One of the three outputs as a function. They share one evaluation at a point."""
        if not self.problem.limited:
            return lambda x, *_: self.evaluate(np.array(x, dtype=float))[0]
        return lambda x: sign * self.at(np.asarray(x, dtype=float).tobytes())[index]

    def constraints(self):
        _, inequalities, equalities = self.problem(self.problem.x0)
        return [
            {"type": kind, "fun": self.part(index, -1)}
            for kind, index, rows in [("ineq", 1, inequalities), ("eq", 2, equalities)]
            if len(rows)
        ]


def solve(name, run):
    problem, f, constraints = run.problem, run.part(0), run.constraints()
    bounds = list(zip(problem.lower, problem.upper, strict=True))
    if name == "BOBYQA":
        solver = nlopt.opt(nlopt.LN_BOBYQA, problem.n)
        solver.set_min_objective(f)
        solver.set_lower_bounds(problem.lower)
        solver.set_upper_bounds(problem.upper)
        solver.set_maxeval(run.budget)
        with contextlib.suppress(nlopt.RoundoffLimited, nlopt.runtime_error):
            solver.optimize(problem.x0)
    elif name in SCIPY or name == "SciPy's default":
        given = {"method": name, "options": SCIPY[name]} if name in SCIPY else {}
        if name == "COBYQA":  # It can circle among points that it has had, which cost nothing.
            given["options"] = SCIPY[name] | {"maxfev": run.budget}
        bounds = bounds if np.isfinite(bounds).any() else None
        optimize.minimize(f, problem.x0, bounds=bounds, constraints=constraints, **given)
    else:
        budget = run.budget if run.budget < math.inf else None
        options = {"algorithm": name, "budget": budget, "seed": problem.seed}
        thalweg.minimize(f, bounds, x0=problem.x0, constraints=constraints, **options)


@functools.cache
def outcome(name, problem, per, noise, cache, enough=-math.inf):
    """A run's count of evaluations and its records. With `per=None` it is given no budget."""
    is_peer = name in [*PEERS, "SciPy's default"]
    file = cache and is_peer and cache / f"{name}-{problem.name}-{per}-{noise}.json"
    if file and file.exists():
        return json.loads(file.read_text())
    run = Run(problem, per * (problem.n + 1) if per else math.inf, noise, enough)
    with contextlib.suppress(Finished), warnings.catch_warnings(action="ignore"):
        solve(name, run)
    if file:
        cache.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps([run.count, run.records]))
    return run.count, run.records


def peers_for(problem):
    return ["COBYQA", "SLSQP"] if problem.limited else PEERS


def solves(name, problem, per, noise, goal, cache):
    if name in PEERS:
        _, records = outcome(name, problem, BUDGETS[-1], noise, cache)
    else:
        _, records = outcome(name, problem, per, noise, cache, goal)
    return any(count <= per * (problem.n + 1) and value <= goal for count, value in records)


def threshold(problem, tau, cache):
    """The value at or under which the problem is solved; NaN if no peer was ever feasible."""
    runs = [(name, BUDGETS[-1]) for name in peers_for(problem)]
    runs += [(name, LONG) for name in peers_for(problem) if name in ("SLSQP", "L-BFGS-B")]
    lowest = min(outcome(name, problem, per, 0, cache)[1][-1][1] for name, per in runs)
    return lowest + tau * abs(problem(problem.x0)[0] - lowest) if lowest < math.inf else math.nan


def solvable(problems, tau, args):
    goals = {each: threshold(each, tau, args.cache) for each in problems}
    return {each: goal for each, goal in goals.items() if not math.isnan(goal)}


def print_shares(title, problems, args):
    _, noise, tau, targets = TABLES[title]
    goals, peers = solvable(problems, tau, args), peers_for(problems[0])
    solved = {
        name: np.array(
            [
                [solves(name, each, per, noise, goal, args.cache) for per in BUDGETS]
                for each, goal in goals.items()
            ]
        )
        for name in args.algorithms + peers
    }
    solved["The best peer for each problem"] = np.any([solved[name] for name in peers], axis=0)
    rows = [[name, *(f"{share:.2f}" for share in each.mean(0))] for name, each in solved.items()]
    harness.print_table(
        f"{len(goals)} problems of the {args.half} half, {title}, τ = {tau:g}: share solved",
        ["Optimiser", *(f"{per}·(D + 1)" for per in BUDGETS)],
        [*rows, ["Target for auto", *targets]],
    )


def print_stopping(kind, problems, args):
    goals = solvable([each for each in problems if not each.has_box], 1e-5, args)
    rows, usual = [], None
    for name in ["SciPy's default", *args.algorithms]:
        runs = [outcome(name, each, None, 0, args.cache) for each in goals]
        counts = np.array([count for count, _ in runs])
        usual = counts if usual is None else usual
        solved = np.less_equal([records[-1][1] for _, records in runs], list(goals.values()))
        rows.append([name, solved.mean(), np.median(counts / usual), counts.sum() / usual.sum()])
    harness.print_table(
        f"{len(goals)} {kind} problems of the {args.half} half, no finite box, no budget",
        ["Optimiser", "Solved", "Evaluations over SciPy's: median", "In all"],
        [*rows, ["Target for auto", 0.92, 3, 3]],
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    tables = [*TABLES, "stopping"]
    parser.add_argument("--half", choices=["tuning", "test"], default="test")
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    parser.add_argument("--algorithms", nargs="*", default=["auto"], help="Thalweg specs")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the peers' runs")
    args = parser.parse_args()
    problems = functools.cache(lambda constrained: cutest.problems(constrained, args.half))
    for title in args.tables:
        if title == "stopping":
            print_stopping("unconstrained or bounded", problems(False), args)
            print_stopping("constrained", problems(True), args)
        else:
            print_shares(title, problems(TABLES[title][0]), args)


if __name__ == "__main__":
    main()
