"""Fits beside SciPy's on NIST's 27 problems, and fits that are given no start."""

import sys
import warnings
from pathlib import Path

from harness import DATA, print_table, race

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np
import scipy.optimize

import thalweg
from support.curves import HELD_OUT, TUNING, curves
from support.nist import cases, digits

TIGHT = {"xtol": 1e-15, "ftol": 1e-15, "gtol": 1e-15, "max_nfev": 100_000}
SCIPY = {
    "SciPy, defaults": {},
    **{
        f"SciPy {method}, {jac}, tight": {"method": method, "jac": jac, **TIGHT}
        for method in ("trf", "lm")
        for jac in ("2-point", "3-point")
    },
}


def solvers():
    yield "Thalweg, defaults", lambda f, x0: thalweg.least_squares(f, x0, seed=0).x
    for name, options in SCIPY.items():
        yield name, lambda f, x0, o=options: scipy.optimize.least_squares(f, x0, **o).x


def score(solve, problems):
    """Return the starts solved to 6 digits, and the calls of the residuals."""
    calls = solved = 0
    for case in problems:

        def counted(b, case=case):
            nonlocal calls
            calls += 1
            return case.residuals(b)

        solved += digits(solve(counted, case.start), case.solution) >= 6
    return solved, calls


def disturbed(problems, seed=2024):
    """Return the problems from other starts: each value times a factor of about e^±0.4."""
    rng = np.random.default_rng(seed)
    moved = [c._replace(start=c.start * rng.lognormal(0, 0.4, len(c.start))) for c in problems]
    return [case for case in moved if np.abs(case.residuals(case.start)).max() < 1e100]


def least(case):
    """Return the sum of squares to reach. Lanczos1's is the rounding of its certified values."""
    return 1.0001 * np.sum(case.residuals(case.solution) ** 2)


def untuned_starts(nist):
    """Yield each solver's fits to 6 digits, and to the least sum of squares in any order."""
    problems = [case for seed in range(100, 105) for case in disturbed(nist, seed)]
    contenders = dict(solvers())
    contenders["Thalweg, lm alone"] = lambda f, x0: thalweg.least_squares(f, x0, algorithm="lm").x
    for name in ("Thalweg, defaults", "Thalweg, lm alone", "SciPy lm, 3-point, tight"):
        ends = [(case, contenders[name](case.residuals, case.start)) for case in problems]
        exact = sum(digits(x, case.solution) >= 6 for case, x in ends)
        lowest = sum(np.sum(case.residuals(x) ** 2) <= least(case) for case, x in ends)
        yield [name, f"{exact} of {len(ends)}", f"{lowest} of {len(ends)}"]


def without_a_start(nist):
    """Yield how many fits are right, and their calls, for cases tuned on and for the others."""
    for name, problems in (("NIST, tuned on", nist[::4]), ("NIST, held out", nist[2::4])):
        fits = [
            thalweg.curve_fit(c.model, c.x, c.y, bounds=[(None, None)] * len(c.start))
            for c in problems
        ]
        yield _tally(name, fits, [f.fun <= least(c) for f, c in zip(fits, problems, strict=True)])
    for name, families in (("Curves, tuned on", TUNING), ("Curves, held out", HELD_OUT)):
        problems = [curve for seed in range(100, 105) for curve in curves(families, seed)]
        fits = [thalweg.curve_fit(curve.model, curve.x, curve.y) for curve in problems]
        yield _tally(name, fits, list(map(_is_true_curve, fits, problems)))


def _is_true_curve(fit, curve):
    """Compare with the fit from the truth between the points, where an alias of a wave differs."""
    best = thalweg.curve_fit(curve.model, curve.x, curve.y, curve.truth, algorithm="lm")
    between = curve.x[1:] - np.diff(curve.x) / 3
    return np.abs(fit.model(between) - best.model(between)).max() < 1e-3 * np.ptp(curve.y)


def _tally(name, fits, are_right):
    right = sum(fit.success and is_right for fit, is_right in zip(fits, are_right, strict=True))
    return [name, f"{right} of {len(fits)}", int(np.median([fit.nfev for fit in fits]))]


def main():
    warnings.simplefilter("ignore")
    nist = list(cases(DATA / "nist"))
    others = disturbed(nist)
    contenders = dict(solvers())
    seconds = race(
        {
            name: lambda solve=solve: [solve(c.residuals, c.start) for c in nist] and None
            for name, solve in contenders.items()
        }
    )
    scores = {name: score(solve, nist) for name, solve in contenders.items()}
    print_table(
        "Least squares on the NIST set, without Jacobians",
        ["Solver", "6 digits, of 54", "Calls", "Seconds", f"From other starts, of {len(others)}"],
        [
            [name, *scores[name], seconds[name], score(solve, others)[0]]
            for name, solve in contenders.items()
        ],
    )
    peer = max(SCIPY, key=lambda name: (scores[name][0], -seconds[name]))
    print_table(
        "Against SciPy's most accurate setting",
        ["Peer", "Faster by", "Target"],
        [[peer, seconds[peer] / seconds["Thalweg, defaults"], "1 (no slower)"]],
    )
    header = ["Solver", "6 digits", "Least sum of squares"]
    print_table("From moved starts that were not tuned on", header, untuned_starts(nist))
    print_table("With no start", ["Problems", "Right", "Median calls"], without_a_start(nist))


if __name__ == "__main__":
    main()
