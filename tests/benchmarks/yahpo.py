"""Tuning tasks from YAHPO Gym (Pfisterer, Schneider, Moosbauer, Binder and Bischl, 2022).

Each family is a surrogate that predicts a learner's accuracy from its settings, on many data sets.
A task's objective is the error, 1 − accuracy. It needs onnxruntime, and the reference data.
"""

import functools
import json

from harness import DATA

import numpy as np  # isort: skip
import onnxruntime

import thalweg

FAMILIES = ("lcbench", "rbv2_rpart", "rbv2_xgboost")
EPOCHS = 52  # of lcbench's learning curves

_PERCENT = {"lcbench": 100}


def tasks(family, *, tuning, count=None):
    """Return a family's tasks for tuning an algorithm, or those held out to report on.

    With the data sets in order of their numbers, every third from the first is for tuning.
    """
    spec = _spec(family)
    names = sorted((name for name in spec["codes"][spec["x_cat"][0]] if name.isdecimal()), key=int)
    chosen = [name for index, name in enumerate(names) if (index % 3 == 0) == tuning]
    return [Task(family, name) for name in chosen[:count]]


class Task:
    """One learner on one data set. Call it with the variables of `space` as keywords."""

    def __init__(self, family, data_set):
        self.family, self.data_set = family, data_set
        self.__name__ = f"{family}/{data_set}"
        self.variables = _spec(family)["variables"]
        self.space = {name: _variable(**each) for name, each in self.variables.items()}

    def __repr__(self):
        return self.__name__

    def __call__(self, **settings):
        return self.errors(**settings).item()

    def errors(self, **settings):
        """The vectorised objective. A fidelity that is not given is at its full value."""
        spec = _spec(self.family)
        given = {spec["x_cat"][0]: self.data_set, **spec["full"], **settings}
        count = max(map(np.size, given.values()))
        codes = [
            [spec["codes"][name][value] for value in np.broadcast_to(given[name], count)]
            for name in spec["x_cat"]
        ]
        numbers = [np.broadcast_to(given.get(name, 0), count) for name in spec["x_cont"]]
        inputs = {"x_cat": np.array(codes, np.int32).T, "x_cont": np.array(numbers, np.float32).T}
        accuracy = _model(self.family).run(None, inputs)[0][:, spec["accuracy"]].astype(float)
        return 1 - accuracy / _PERCENT.get(self.family, 1)

    def curve(self, **settings):
        """Return lcbench's error after each epoch."""
        return self.errors(**settings, epoch=np.arange(1, EPOCHS + 1)).tolist()

    def regret(self, error):
        """Scale an error from 0 at the best known to 1 at a random configuration's median."""
        best, median = self.scale
        return (error - best) / (median - best)

    @functools.cached_property
    def scale(self):
        """The best of three searches of 20,000 evaluations, and the median of 2,000 random ones."""
        drawn = []

        def recorded(**settings):
            drawn.extend(errors := self.errors(**settings))
            return errors

        thalweg.minimize(recorded, self.space, algorithm="random", budget=2000, **_BATCHED)
        searches = ("de:size=200", "pso:size=200", "ga:size=200")
        found = [
            thalweg.minimize(self.errors, self.space, algorithm=spec, budget=20_000, **_BATCHED).fun
            for spec in searches
        ]
        return min(*found, *drawn), float(np.median(drawn))


_BATCHED = {"vectorized": True, "seed": 0}


def _variable(choices=None, integer=False, when=None, **ends):
    if choices:
        return thalweg.Choice(choices, when=when)
    return (thalweg.Integer if integer else thalweg.Real)(**ends, when=when)


@functools.cache
def _spec(family):
    return json.loads((DATA / "yahpo" / f"{family}.json").read_text())


@functools.cache
def _model(family):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(DATA / "yahpo" / f"{family}.onnx", options)
