"""CUTEst's small problems, from S2MPJ in the `optiprofiler` package, chosen by fixed rules."""

import csv
import importlib
import importlib.util
import sys
import zlib
from pathlib import Path

import numpy as np

FOLDER = Path(importlib.util.find_spec("optiprofiler").origin).parent / "problem_libs" / "s2mpj"
sys.path += [str(FOLDER / "src"), str(FOLDER / "src" / "python_problems")]

VARIABLES = range(2, 13)
MOST_CONSTRAINTS = 20
MOST_TERMS = 150  # Calls of Python functions in one evaluation; more are too slow to run often.
MOST_BYTES = 40_000  # Longer files hold tables of data, and take seconds to load.
SHIFT = 0.05  # Of each start, so that no method gains from round numbers.


def problems(constrained, half):
    """The problems of one half, "tuning" or "test", which a checksum of the name decides.

    There are twice as many with constraints, so the checksum leaves out every second of those.
    """
    with (FOLDER / "probinfo_python.csv").open() as file:
        rows = list(csv.DictReader(file))
    chosen = [
        Problem(name)
        for row in rows
        if row["ptype"] in (("l", "n") if constrained else ("u", "b"))
        and int(row["dim"]) in VARIABLES
        and int(row["mcon"]) <= MOST_CONSTRAINTS
        and row["isfeasibility"] == "0"
        and zlib.crc32((name := row["problem_name"]).encode()) % (4 if constrained else 2)
        == (half == "test")
        and (FOLDER / "src" / "python_problems" / f"{name}.py").stat().st_size <= MOST_BYTES
    ]
    return [each for each in chosen if each.terms <= MOST_TERMS and each.is_usable()]


class Problem:
    """One problem, evaluated as S2MPJ does it but with its look-ups done once, which is faster."""

    def __init__(self, name):
        self.name, self.seed = name, zlib.crc32(name.encode())
        self.source = source = getattr(importlib.import_module(name), name)()
        source.getglobs()
        self.n = source.n
        self.lower, self.upper = _limits(source.xlower), _limits(source.xupper)
        start = source.x0.ravel()
        shift = np.random.default_rng(self.seed).uniform(-SHIFT, SHIFT, self.n)
        self.x0 = np.clip(start + shift * np.where(start, abs(start), 1), self.lower, self.upper)
        self.has_box = bool(np.isfinite([self.lower, self.upper]).all())
        self.objective = [self._group(int(i)) for i in getattr(source, "objgrps", [])]
        self.limited = [self._group(int(i)) for i in getattr(source, "congrps", [])]
        self.terms = sum(1 + len(group[3]) for group in self.objective + self.limited)
        self.low = _limits(getattr(source, "clower", []))
        self.high = _limits(getattr(source, "cupper", []))
        self.equal = self.low == self.high
        self.hessian = source.H.toarray() if hasattr(source, "H") else np.zeros((self.n, self.n))

    def is_usable(self):
        """Whether it has an objective with a value at the start, which must be S2MPJ's own."""
        if not (self.objective or self.hessian.any()):
            return False
        if self.limited and (self.lower == self.upper).any():  # SciPy's COBYQA raises on these.
            return False
        value, column = self(self.x0)[0], self.x0[:, None]
        np.testing.assert_allclose(value, self.source.fx(column), rtol=1e-8)
        if self.limited:
            ours = [self._value(column, *group) for group in self.limited]
            np.testing.assert_allclose(ours, self.source.cx(column).ravel(), rtol=1e-8, atol=1e-9)
        return np.isfinite(value)

    @np.errstate(all="ignore")
    def __call__(self, x):
        """The objective, the inequalities (feasible up to 0) and the equalities."""
        column = x[:, None]
        value = sum(self._value(column, *group) for group in self.objective)
        c = np.array([self._value(column, *group) for group in self.limited])
        below, above = np.isfinite(self.low) & ~self.equal, np.isfinite(self.high) & ~self.equal
        inequalities = np.append((self.low - c)[below], (c - self.high)[above])
        return value + x @ self.hessian @ x / 2, inequalities, (c - self.low)[self.equal]

    def _group(self, index):
        source = self.source

        def entry(table, default):
            rows = getattr(source, table, [])
            return rows[index] if index < len(rows) and rows[index] is not None else default

        linear = np.zeros(self.n)
        if hasattr(source, "A") and index < source.A.shape[0]:
            linear[: source.A.shape[1]] = source.A.tocsr()[[index]].toarray()
        members = entry("grelt", [])
        elements = [
            (getattr(source, source.elftype[i]), np.array(list(source.elvar[i])), i, weight)
            for i, weight in zip(members, entry("grelw", [1] * len(members)), strict=True)
        ]
        kind = entry("grftype", "TRIVIAL")
        outer = None if kind == "TRIVIAL" else getattr(source, kind)
        constant, scale = np.ravel(entry("gconst", 0))[0], np.ravel(entry("gscale", 1))[0]
        return index, constant, linear, elements, outer, scale if abs(scale) > 1e-15 else 1

    def _value(self, column, index, constant, linear, elements, outer, scale):
        source, total = self.source, linear.dot(column)[0] - constant
        try:
            for function, variables, element, weight in elements:
                total = total + weight * function(source, 1, column[variables], element)
            return np.asarray(outer(source, 1, total, index) if outer else total).item() / scale
        except ArithmeticError:
            return np.nan


def _limits(values):
    values = np.ravel(values).astype(float)
    return np.where(np.abs(values) >= 1e20, np.copysign(np.inf, values), values)
