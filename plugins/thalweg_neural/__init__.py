"""Neural networks as Thalweg problems, with the tables and commands around them.

Each part imports only from those below it:

    commands  estimators  hooks    what users and the core call
    models  forecast               whole models of a table, and of series
    training                       choosing and running a trainer
    problems                       a network on some data as a `thalweg.Problem`
    preparation  networks          columns into inputs; the numerics
    tables  datasets               reading files; rows of numbers and their splits
    options
"""

import pkgutil
from typing import TYPE_CHECKING, Any

# Without the estimators, so that `import *` works where scikit-learn is not installed.
__all__ = [
    "Network",
    "NetworkOptions",
    "NetworkProblem",
    "Split",
    "TrainedModel",
    "load",
    "problem",
]

if TYPE_CHECKING:
    from thalweg_neural.datasets.splits import Split
    from thalweg_neural.estimators import NetworkClassifier as NetworkClassifier
    from thalweg_neural.estimators import NetworkRegressor as NetworkRegressor
    from thalweg_neural.models.prediction import TrainedModel, load
    from thalweg_neural.networks.model import Network
    from thalweg_neural.options import NetworkOptions
    from thalweg_neural.problems.network import NetworkProblem, problem
else:
    # Every command loads this plugin's hooks, so a name is imported only when it is used.
    _HOMES = {
        "datasets.splits": ["Split"],
        "estimators": ["NetworkClassifier", "NetworkRegressor"],
        "models.prediction": ["TrainedModel", "load"],
        "networks.model": ["Network"],
        "options": ["NetworkOptions"],
        "problems.network": ["NetworkProblem", "problem"],
    }

    def __getattr__(name: str) -> Any:
        for module, names in _HOMES.items():
            if name in names:
                return pkgutil.resolve_name(f"{__name__}.{module}:{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [name for names in _HOMES.values() for name in names]
