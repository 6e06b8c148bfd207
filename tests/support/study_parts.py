"""Small algorithms and helpers for the tests of studies."""

import itertools
import os
import sys
import time

import attrs

import thalweg


@attrs.frozen
class Faulty:
    """Evaluates once, then goes wrong in the way that `fault` names."""

    fault: str

    def search(self, task, x0):
        task.value(task.sample(1)[0])
        print("chatter")
        if self.fault == "raise":
            raise RuntimeError("boom")
        if self.fault == "exit":
            sys.exit(3)
        if self.fault == "die":
            os._exit(3)
        if self.fault == "sleep":
            time.sleep(3600)
        if self.fault == "native":
            sum(itertools.count())
        while True:
            try:
                if self.fault == "swallow":
                    task.value(task.sample(1)[0])
            except BaseException:
                if self.fault != "swallow":
                    raise
        yield


@attrs.frozen
class Jump:
    """Evaluates the one point whose coordinates are all `to`."""

    to: float

    def search(self, task, x0):
        task.value(0 * x0 + self.to)
        yield


def bowl(**keywords):
    return thalweg.Problem(lambda x: float(x @ x), [(-5, 5)] * 2, name="bowl", **keywords)


def numbers(runs):
    """Return runs without their one field that depends on the clock."""
    return [{key: value for key, value in run.items() if key != "seconds"} for run in runs]


def compare(problems, algorithms, **keywords):
    """Run a small study in this process."""
    return thalweg.compare(
        problems, algorithms, **{"runs": 3, "budget": 60, "workers": 1} | keywords
    )
