"""Thalweg: minimise anything, with algorithms that are plugins.

The names here, with `thalweg.terminal`, `thalweg.files` and `thalweg.testing`, are the whole public
interface: built-in plugins use nothing else.
"""

import importlib
from typing import TYPE_CHECKING, Any

from thalweg.api.asktell import Optimizer
from thalweg.api.fronts import pareto
from thalweg.api.lookup import algorithm, problem
from thalweg.api.run import maximize, minimize
from thalweg.api.scipy_method import scipy_method
from thalweg.arrays import Indices, Mask, Matrix, Vector
from thalweg.errors import (
    AlgorithmError,
    EvaluationError,
    InputError,
    KnownWarning,
    Mismatch,
    PluginError,
    ReplayWarning,
    ThalwegError,
    suggest,
)
from thalweg.evaluation.incumbent import Best
from thalweg.front import Front
from thalweg.journal.trials import export_journal, read_journal
from thalweg.numerics.linearization import Linearization
from thalweg.options import OptionInfo, configure, describe_options, option
from thalweg.plugins.hooks import hookimpl
from thalweg.plugins.specs import Options
from thalweg.plugins.tables import Columns, read_columns
from thalweg.problems.adapter import Adapter, Conclusion
from thalweg.problems.evaluations import Evaluations
from thalweg.problems.measure import Measure
from thalweg.problems.outcome import Outcome
from thalweg.problems.problem import Problem
from thalweg.problems.program import Program
from thalweg.problems.space import Box
from thalweg.problems.variables import Choice, Integer, Permutation, Real
from thalweg.result import Improvement, Progress, Result, Stop
from thalweg.search.algorithms import algorithm_name, algorithm_spec, check_fit
from thalweg.search.chain import Chain
from thalweg.search.task import Algorithm, Search, Task

if TYPE_CHECKING:
    from thalweg import files, terminal, testing
    from thalweg.api.fitting import Fit, curve_fit, least_squares
    from thalweg.study.comparison import compare
    from thalweg.study.study import Study

    __version__: str

__all__ = [
    "Adapter",
    "Algorithm",
    "AlgorithmError",
    "Best",
    "Box",
    "Chain",
    "Choice",
    "Columns",
    "Conclusion",
    "EvaluationError",
    "Evaluations",
    "Fit",
    "Front",
    "Improvement",
    "Indices",
    "InputError",
    "Integer",
    "KnownWarning",
    "Linearization",
    "Mask",
    "Matrix",
    "Measure",
    "Mismatch",
    "Optimizer",
    "OptionInfo",
    "Options",
    "Outcome",
    "Permutation",
    "PluginError",
    "Problem",
    "Program",
    "Progress",
    "Real",
    "ReplayWarning",
    "Result",
    "Search",
    "Stop",
    "Study",
    "Task",
    "ThalwegError",
    "Vector",
    "algorithm",
    "algorithm_name",
    "algorithm_spec",
    "check_fit",
    "compare",
    "configure",
    "curve_fit",
    "describe_options",
    "export_journal",
    "files",
    "hookimpl",
    "least_squares",
    "maximize",
    "minimize",
    "option",
    "pareto",
    "problem",
    "read_columns",
    "read_journal",
    "scipy_method",
    "suggest",
    "terminal",
    "testing",
]

_LAZY_MODULES = ("files", "terminal", "testing")
_LAZY_NAMES = {
    "compare": "study.comparison",
    "Study": "study.study",
    "Fit": "api.fitting",
    "curve_fit": "api.fitting",
    "least_squares": "api.fitting",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in _LAZY_MODULES:
            return importlib.import_module(f"thalweg.{name}")
        if name in _LAZY_NAMES:
            return getattr(importlib.import_module(f"thalweg.{_LAZY_NAMES[name]}"), name)
        if name == "__version__":
            return importlib.import_module("importlib.metadata").version("thalweg")
        raise AttributeError(f"module 'thalweg' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
