"""MATLAB's names for training functions, as presets of the matching algorithms."""

import thalweg

# The defaults of MathWorks' reference pages. docs/algorithms.md lists what still differs.
PRESETS = {
    "trainlm": "lm:damping=marquardt,mu=0.001,geodesic=false",
    "trainbr": "bayes-lm:damping=marquardt,mu=0.005",
    "trainscg": "scg:sigma=5e-5,damping=5e-7",
    "trainrp": "rprop:step=0.07,largest=50",
    "traingdx": "bp:rate=0.01",
}


@thalweg.hookimpl
def thalweg_algorithm(name: str) -> object:
    """Register the preset that `name` stands for."""
    return thalweg.algorithm(PRESETS[name])
