import itertools
import tracemalloc

import numpy as np
import pytest

import thalweg
from thalweg.testing import check_algorithm
from thalweg_algorithms._shared.population import uniform_noise

METHODS = ["ga", "pso", "bat"]
VARIANTS = [
    "ga:offspring=1",
    "ga:generational=true",
    "ga:size=2,offspring=7,generational=true,mixing=one-point",
    "pso:topology=ring",
    "pso:inertia=1,c1=2,c2=2",
    "bat:walk=loudness,f_min=0,f_max=2,accept=best",
]


@pytest.mark.parametrize("shape", [(3, 1), (7, 1201)])
def test_noise_is_uniform_and_fresh(shape):
    stream = uniform_noise(np.random.default_rng(0), shape, -1, 3)
    arrays = np.array(list(itertools.islice(stream, 50_000 // np.prod(shape))))
    assert arrays.shape[1:] == shape
    quantiles = np.quantile(arrays, [0, 0.25, 0.5, 0.75, 1])
    assert quantiles == pytest.approx([-1, 0, 1, 2, 3], abs=0.03)
    for earlier, later in ((arrays[:-1], arrays[1:]), (arrays[:, :-1], arrays[:, 1:])):
        assert abs(np.corrcoef(earlier.ravel(), later.ravel())[0, 1]) < 0.02


@pytest.mark.parametrize("spec", METHODS + VARIANTS)
def test_beats_random_search_on_a_shifted_function(spec):
    problem = thalweg.problem("rosenbrock:dim=10")
    ours, baseline = (
        thalweg.minimize(problem, algorithm=name, budget=4000, seed=0).fun
        for name in (spec, "random")
    )
    assert ours < baseline / 5


@pytest.mark.parametrize("spec", VARIANTS)
def test_variants_survive_awkward_problems(spec):
    check_algorithm(spec, only=["bounds", "one-variable", "tiny-budgets", "flat-and-offset"])


@pytest.mark.parametrize("name", METHODS)
def test_unbounded_search_travels_beyond_its_first_sample(name):
    result = thalweg.minimize(
        lambda x: ((x - 7) ** 2).sum(axis=1), x0=[0, 0], algorithm=name, vectorized=True, seed=0
    )
    assert result.x == pytest.approx([7, 7], abs=0.1)


def test_endless_slope_causes_no_overflow():
    bats = "bat:pulse_rate=0.9,alpha=1,f_min=-100"
    result = thalweg.minimize(
        lambda x: -x[:, 0], x0=[1], algorithm=bats, vectorized=True, budget=30_000, seed=0
    )
    assert (result.stop, result.fun) == ("budget", -1e290)


@pytest.mark.parametrize("name", [*METHODS, "random"])
def test_huge_population_costs_no_more_than_the_budget(name):
    problem, algorithm = thalweg.problem("sphere:dim=100"), thalweg.algorithm(f"{name}:size=1e6")
    tracemalloc.start()
    try:
        assert thalweg.minimize(problem, algorithm=algorithm, budget=50, seed=0).nfev == 50
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()
