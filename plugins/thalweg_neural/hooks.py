"""The names and files that stand for network problems.

Every lookup of a problem may import this module, so it loads the rest only for a name that is its.
"""

from collections.abc import Mapping
from pathlib import Path

import thalweg
from thalweg_neural.datasets import catalogue
from thalweg_neural.datasets.catalogue import VISITS

TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".data", ".dat", ".xlsx", ".xlsm", ".xls", ".ods")


@thalweg.hookimpl
def thalweg_problem_names() -> Mapping[str, str]:
    """The shipped tables, the forecasting sample and Proben1."""
    visits = {VISITS: "Network: a household's next grocery spend from its earlier visits"}
    return catalogue.SHIPPED | visits | catalogue.PROBEN1


@thalweg.hookimpl
def thalweg_suites() -> Mapping[str, Mapping[str, str]]:
    """Proben1, in its two groups of tasks."""
    approximations = ("building", "flare", "hearta")
    groups = {
        name: "approximation" if name.startswith(approximations) else "classification"
        for name in catalogue.PROBEN1
    }
    return {"proben1": groups}


@thalweg.hookimpl
def thalweg_problem(name: str, options: thalweg.Options) -> thalweg.Problem | None:
    """A named data set, a Proben1 file, a table, or the forecasting windows of a table."""
    if name == VISITS or ("value" in options and _is_table(name)):
        from thalweg_neural.forecast.problem import forecast_problem

        return forecast_problem(name, options)
    if _is_table(name):
        from thalweg_neural.problems.table import table_problem

        return table_problem(Path(name), options)
    if name not in thalweg_problem_names() and not _is_file(name, (".dt",)):
        return None

    from thalweg_neural.datasets.named import load_dataset
    from thalweg_neural.options import NetworkOptions
    from thalweg_neural.problems.network import NetworkProblem

    # Options first, so that a misspelt one is not reported only after a download.
    settings = thalweg.configure(NetworkOptions, options, name)
    return NetworkProblem(load_dataset(name), settings)


@thalweg.hookimpl
def thalweg_problem_options(name: str) -> type | None:
    """The class that declares the keys of a problem of ours."""
    options: type | None = None
    if name == VISITS:
        from thalweg_neural.forecast.problem import ForecastProblemOptions as options
    elif _is_table(name):
        from thalweg_neural.problems.table import TableProblemOptions as options
    elif name in thalweg_problem_names() or _is_file(name, (".dt",)):
        from thalweg_neural.options import NetworkOptions as options
    return options


def _is_table(name: str) -> bool:
    """Any other file may be a third party's problem, so it is a table only if a plugin reads it."""
    if _is_file(name, TABLE_SUFFIXES):
        return True
    return Path(name).is_file() and thalweg.read_columns(name, builtin=False) is not None


def _is_file(name: str, suffixes: tuple[str, ...]) -> bool:
    return name.lower().endswith(suffixes) and Path(name).is_file()
