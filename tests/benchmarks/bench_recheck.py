"""How often a resume blames noise on a change, how often it sees a real one, and at what cost.

python tests/benchmarks/bench_recheck.py [RUNS]
"""

import sys

import numpy as np

import thalweg
from thalweg.evaluation.recheck import recheck
from thalweg.evaluation.settings import Settings
from thalweg.evaluation.witnesses import choose_witnesses
from thalweg.problems.calls import Answer

SQUARE = [(-1, 1)] * 2
# Each has a size of about 1, and is added to a bowl at a hundredth of that.
NOISES = {
    "normal": lambda rng, value: rng.normal(),
    "proportional": lambda rng, value: value * rng.normal(),
    "log-normal": lambda rng, value: -rng.lognormal(),
    "Cauchy": lambda rng, value: rng.standard_cauchy(),
    "normal, 5% outliers": lambda rng, value: rng.normal() - 100 * (rng.random() < 0.05),
    "rounded normal": lambda rng, value: round(rng.normal()),
    "coin": lambda rng, value: rng.integers(2),
    "30% failures": lambda rng, value: np.nan if rng.random() < 0.3 else 0,
    "a jump in 20% of calls": lambda rng, value: -float(rng.random() < 0.2),
    "a jump in 10% of calls": lambda rng, value: -float(rng.random() < 0.1),
    "a jump in 2% of calls": lambda rng, value: -float(rng.random() < 0.02),
}


def trial(noise, seed):
    """Return the findings on one run: unchanged, unchanged and declared noisy, and moved."""
    rng, stored, centre = np.random.default_rng(seed), [], [0.3]

    def f(x):
        value = float((x - centre[0]) @ (x - centre[0]))
        value += 0.01 * noise(rng, value)
        stored.append((x, Answer(np.array([[value]]))))
        return value

    thalweg.minimize(f, SQUARE, algorithm=["pso", "de"][seed % 2], budget=120, seed=seed)
    evidence, settings = choose_witnesses(stored, maximize=False), Settings(seed=seed)
    findings = [recheck(thalweg.Problem(f, SQUARE, noisy=n), settings, evidence) for n in (0, 1)]
    centre[0] = -0.5
    return [*findings, recheck(thalweg.Problem(f, SQUARE), settings, evidence)]


def main(runs=300):
    print(f"Of {runs} runs: refused; refused if declared; mean calls; refused once moved")
    for name, noise in NOISES.items():
        same, declared, moved = zip(*(trial(noise, seed) for seed in range(runs)), strict=True)
        counts = [sum(bool(f.change) for f in each) for each in (same, declared, moved)]
        calls = np.mean([finding.calls for finding in same])
        print(f"{name:25}{counts[0]:6}{counts[1]:6}{calls:6.1f}{counts[2]:6}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
