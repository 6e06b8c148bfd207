"""Asynchronous runs in simulated time, which are repeatable and need no sleep."""

import heapq
import itertools

import numpy as np

import thalweg


def simulate(objective, space, workers=8, seed=0, **keywords):
    """Return the result, and the time, point and output of each evaluation as it finished."""
    rng, order = np.random.default_rng(seed), itertools.count()
    now, running, finished = 0.0, [], []
    with thalweg.Optimizer(space, asynchronous=True, seed=seed, **keywords) as optimizer:
        while not optimizer.done:
            for x in optimizer.ask(workers - len(running)):
                heapq.heappush(running, (now + 0.3 * rng.lognormal(), next(order), x))
            if running:
                now, _, x = heapq.heappop(running)
                output = objective(**x) if isinstance(x, dict) else objective(x)
                finished.append((now, x, output))
                optimizer.tell([output], [x])
    return optimizer.result, finished
