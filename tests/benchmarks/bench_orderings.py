"""Tours, assignments and schedules in 10,000 evaluations: the excess over the proven optimum.

The constants of `ordering` were chosen on the instances of seeds 0 to 3; these are others.
"""

from harness import print_table

import numpy as np  # isort: skip
import orderings

import thalweg

PROBLEMS = [
    (orderings.tour, 30),
    (orderings.tour, 50),
    (orderings.assignment, 20),
    (orderings.layout, 20),
    (orderings.schedule, 30),
]
ALGORITHMS = ["ordering", "ga", "de"]
SEEDS = range(100, 110)
SOLVED = 1e-7


def excess(algorithm, n, seed, f, optimum):
    space, goal = {"order": thalweg.Permutation(n)}, optimum * (1 + SOLVED)
    result = thalweg.minimize(f, space, algorithm=algorithm, budget=10_000, goal=goal, seed=seed)
    return result.fun / optimum - 1


def row(problem, n):
    instances = [(seed, *problem(np.random.default_rng(seed), n)) for seed in SEEDS]
    yield f"{problem.__name__}, {n} items"
    for algorithm in ALGORITHMS:
        found = np.array([excess(algorithm, n, *instance) for instance in instances])
        yield f"{found.mean():.2%} ({np.sum(found <= SOLVED)})"


if __name__ == "__main__":
    title = f"Mean excess over the optimum (and how many of {len(SEEDS)} were solved)"
    print_table(title, ["Problem", *ALGORITHMS], [list(row(*each)) for each in PROBLEMS])
