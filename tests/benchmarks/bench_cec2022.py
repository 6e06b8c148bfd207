"""`auto` beside jSO and L-SHADE on CEC 2022. minionpy supplies the rivals and the functions.

    python tests/benchmarks/bench_cec2022.py --budget 200000 --runs 30

Those are the competition's terms for 10 variables; the defaults take about a minute.
"""

import argparse

import harness
import numpy as np
from scipy import stats

import thalweg
from thalweg.api.lookup import expand_suite

ALGORITHMS = {"`auto`": "auto", "jSO": "minionpy:method=jSO", "L-SHADE": "minionpy:method=LSHADE"}
SOLVED = 1e-8
"""The competition counts a smaller error as none."""


def errors(problem, algorithm, budget, runs):
    terms = {"algorithm": algorithm, "budget": budget, "goal": problem.optimum + SOLVED}
    ends = np.array([thalweg.minimize(problem, seed=seed, **terms).fun for seed in range(runs)])
    return np.where(ends <= terms["goal"], 0, ends - problem.optimum)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for flag, default in (("--dim", 10), ("--budget", 10_000), ("--runs", 5)):
        parser.add_argument(flag, type=int, default=default)
    terms = parser.parse_args()
    rows, ranks = [], []
    for spec, group in expand_suite(f"cec2022:dim={terms.dim}").items():
        problem = thalweg.problem(spec)
        found = [errors(problem, each, terms.budget, terms.runs) for each in ALGORITHMS.values()]
        cells = [f"{np.mean(each):.3g} ± {np.std(each, ddof=1):.2g}" for each in found]
        rows.append([f"{problem.f.function}, {group}", *cells])
        # Rounded, so that the last digits of one local minimum do not decide a rank.
        ranks.append(stats.rankdata([float(f"{np.mean(each):.6g}") for each in found]))
    rows.append(["Mean rank", *np.mean(ranks, axis=0).tolist()])
    title = (
        f"Error, mean ± SD of {terms.runs} runs of {terms.budget:,} evaluations in {terms.dim}-D"
    )
    harness.print_table(title, ["Function", *ALGORITHMS], rows)


if __name__ == "__main__":
    main()
