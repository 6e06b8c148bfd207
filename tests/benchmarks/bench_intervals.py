"""How often a fit's 90% intervals and bands hold the truth, in simulation.

Usage: python bench_intervals.py [DATA SETS FOR EACH ROW]
"""

import sys

import numpy as np
from harness import print_table

import thalweg

LEVEL = 0.9
MODELS = {
    "line": (lambda x, a, b: a * x + b, (2, 1)),
    "cooling": (lambda x, room, excess, tau: room + excess * np.exp(-x / tau), (1, 4, 3)),
    "peak": (lambda x, a, centre, width: a * np.exp(-(((x - centre) / width) ** 2)), (4, 5, 2.5)),
}
NOISE = 0.15
NEW_X = np.array([0.5, 3.3, 6.1, 9.5])
# Observations, the loss, and the share of them that are 10 to 30 standard deviations out.
ROWS = [
    *((count, loss, 0) for loss in ("squared", "soft_l1", "huber", "cauchy") for count in (9, 50)),
    *((50, loss, 0.1) for loss in ("soft_l1", "huber", "cauchy")),
]


def coverage(count, loss, outliers, repeats):
    """Return the shares of parameters, of true values and of new observations that were covered."""
    rng, x = np.random.default_rng(count), np.linspace(0, 10, count)
    covered = [], [], []
    for repeat in range(repeats):
        model, truth = list(MODELS.values())[repeat % len(MODELS)]
        errors = rng.normal(size=count)
        wild = rng.choice(count, round(outliers * count), replace=False)
        errors[wild] = rng.choice([-1, 1], len(wild)) * rng.uniform(10, 30, len(wild))
        fit = thalweg.curve_fit(model, x, model(x, *truth) + NOISE * errors, truth, loss=loss)
        curve = model(NEW_X, *truth)
        targets = truth, curve, curve + rng.normal(0, NOISE, curve.shape)
        ranges = (
            fit.interval(LEVEL).T,
            fit.band(NEW_X, LEVEL),
            fit.band(NEW_X, LEVEL, observations=True),
        )
        for tally, target, (low, high) in zip(covered, targets, ranges, strict=True):
            tally.extend((low <= target) & (target <= high))
    return [f"{np.mean(tally):.1%}" for tally in covered]


def main(repeats=600):
    print_table(
        f"Coverage of {LEVEL:.0%} intervals over {repeats} data sets",
        ["Observations", "Loss", "Outliers", "Parameters", "Curve", "New observations"],
        [[n, loss, f"{wild:.0%}", *coverage(n, loss, wild, repeats)] for n, loss, wild in ROWS],
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
