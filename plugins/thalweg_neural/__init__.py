"""Neural networks as Thalweg problems, with the tables and commands around them."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from thalweg_neural.datasets.splits import Split
    from thalweg_neural.estimators import NetworkClassifier as NetworkClassifier
    from thalweg_neural.estimators import NetworkRegressor as NetworkRegressor
    from thalweg_neural.network_problem import NetworkProblem, problem
    from thalweg_neural.networks.model import Network
    from thalweg_neural.options import NetworkOptions
    from thalweg_neural.training.prediction import TrainedModel, load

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

_HOMES = {
    "Network": "networks.model",
    "NetworkClassifier": "estimators",
    "NetworkOptions": "options",
    "NetworkProblem": "network_problem",
    "NetworkRegressor": "estimators",
    "Split": "datasets.splits",
    "TrainedModel": "training.prediction",
    "load": "training.prediction",
    "problem": "network_problem",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return list(_HOMES)
