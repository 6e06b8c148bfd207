"""Each library through its bridge: the same search as alone, under Thalweg's guarantees."""

import logging
import pickle
import random
import subprocess
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import thalweg
from support.libraries import ALONE
from thalweg.plugins import registry

BOX, START = [(-1, 1)] * 3, np.array([0.9, -0.7, 0.5])
each_library = pytest.mark.parametrize("spec", ALONE)


def ripples(x):
    return float(np.sum((x - 0.3) ** 2 + 0.1 * np.sin(9 * x) ** 2))


def installed(spec):
    if missing := registry.load(registry.find("algorithm", spec.partition(":")[0])).missing():
        pytest.skip(missing)
    return thalweg.algorithm(spec)


def visits(algorithm, budget, f=ripples, seed=0):
    points = []

    def spy(x):
        points.append(x.copy())
        return f(x)

    result = thalweg.minimize(spy, BOX, x0=START, algorithm=algorithm, budget=budget, seed=seed)
    return result, np.array(points)


def budget_for(spec):
    return 25 if spec.startswith("optuna") else 150


def process_state():
    streams = sys.stdout, sys.stderr, warnings.filters[:], logging.getLogger().handlers[:]
    return pickle.dumps((np.random.get_state(), random.getstate())), streams  # noqa: NPY002


@each_library
@pytest.mark.filterwarnings("ignore")
def test_it_visits_what_the_library_visits_alone(spec):
    budget, alone = budget_for(spec), []
    result, bridged = visits(installed(f"{spec},seed=7"), budget)
    ALONE[spec](lambda x: alone.append(x.copy()) or ripples(x), START.copy(), budget, 7)
    # Thalweg evaluates the start first, and only once.
    if (again := np.flatnonzero((np.array(alone) == START).all(axis=1))).size:
        del alone[again[0]]
    assert result.nfev == budget
    np.testing.assert_array_equal(bridged[1:], alone[: budget - 1])


@pytest.mark.parametrize("spec", [*ALONE, "minionpy:method=L_BFGS_B", "nlopt:method=LD_MMA"])
def test_it_is_repeatable_and_leaves_no_trace(spec, capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.random.standard_normal(1 - np.random.get_state()[3])  # noqa: NPY002 - leaves a spare draw.
    before, algorithm = process_state(), installed(spec)

    def holed(x):
        assert process_state() == before
        return ripples(x) if x[1] < 0.5 else np.nan

    copy, budget = pickle.loads(pickle.dumps(algorithm)), budget_for(spec) // 2
    first, second = visits(algorithm, budget, holed)[1], visits(copy, budget, holed)[1]
    np.testing.assert_array_equal(first, second)
    if spec in ALONE:  # The others draw nothing.
        assert not np.array_equal(first, visits(algorithm, budget, holed, seed=1)[1])
    assert (len(first) <= budget, abs(first).max() <= 1) == (True, True)
    assert visits(algorithm, 9)[0].nfev == 9
    assert (process_state(), capfd.readouterr(), [*tmp_path.iterdir()]) == (before, ("", ""), [])


@each_library
@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt])
def test_the_error_of_an_objective_comes_through_the_library(spec, error):
    algorithm, calls, before = installed(spec), iter(range(100)), process_state()

    def fragile(x):
        if next(calls) == 5:
            raise error
        return ripples(x)

    with pytest.raises(error) as caught:
        visits(algorithm, 100, fragile)
    assert (caught.value.result.fun < np.inf, next(calls), process_state()) == (True, 6, before)


@each_library
def test_a_chain_goes_on_after_the_library_has_spent_its_share(spec):
    installed(spec)
    result, _ = visits(f"{spec}+lbfgs", 30)
    assert result.stage == "lbfgs"


@pytest.mark.parametrize(
    "spec", ["pycma", "minionpy:method=jSO", "nlopt:method=GN_ISRES", "nevergrad:method=DE"]
)
def test_paused_runs_disturb_neither_each_other_nor_the_caller(spec):
    algorithm, before = installed(spec), process_state()
    keywords = {"x0": START, "algorithm": algorithm, "budget": 80}
    runs = [thalweg.Optimizer(BOX, seed=seed, **keywords) for seed in (0, 1)]
    while waiting := [run for run in runs if not run.done]:
        for run in waiting:
            assert process_state() == before
            run.tell([ripples(x) for x in run.ask()])
    for seed, run in enumerate(runs):
        assert run.result.fun == visits(algorithm, 80, seed=seed)[0].fun


@pytest.mark.parametrize("spec", ["scipy:method=COBYQA", "pycma", "niapy"])
def test_runs_on_threads_find_what_they_find_one_by_one(spec):
    algorithm, before = installed(spec), process_state()

    def run(seed):
        return visits(algorithm, 20, lambda x: time.sleep(1e-4) or ripples(x), seed)[0].fun

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(run, range(3))) == list(map(run, range(3)))
    assert process_state() == before


@pytest.mark.parametrize(
    ("spec", "size"),
    [
        ("scipy:popsize=5", 15),
        ("pygmo:method=pso_gen,size=12", 12),
        ("nevergrad:method=TwoPointsDE,popsize=12", 12),
        ("pymoo:method=GA,pop_size=12", 12),
        ("optuna:method=NSGAIISampler,population_size=12", 12),
        ("minionpy:method=PSO,population_size=12", 12),
        ("pycma:popsize=12", 12),
    ],
)
def test_a_population_of_the_size_asked_for_is_one_batch(spec, size):
    sizes = []

    def batch(points):
        sizes.append(len(points))
        return (points**2).sum(axis=1)

    thalweg.minimize(batch, BOX, vectorized=True, algorithm=installed(spec), budget=60, seed=0)
    assert sizes[2] == size


@each_library
def test_every_method_can_be_built_or_says_why_not(spec):
    installed(spec)
    name = spec.partition(":")[0]
    for method, reason in registry.load(registry.find("algorithm", name)).methods().items():
        chosen = f"{name}:method={method}"
        if reason is None:
            assert thalweg.algorithm_spec(thalweg.algorithm(chosen)) == chosen
        else:
            with pytest.raises(thalweg.InputError, match=f"cannot run {method}: it"):
                thalweg.algorithm(chosen)


@pytest.mark.parametrize(
    ("spec", "complaint"),
    [
        ("scipy:method=dual_anealing", 'Did you mean "dual_annealing"'),
        ("scipy:method=dual_annealing,initial_tmp=5", 'Did you mean "initial_temp"'),
        ("scipy:method=dual_annealing,initial_temp=hot", "must be a number"),
        ("scipy:method=BFGS,method=CG", "takes one value"),
        ("scipy:method=dogleg", "needs the exact Hessian"),
    ],
)
def test_a_wrong_spec_is_refused_with_the_way_out(spec, complaint):
    with pytest.raises(thalweg.InputError, match=complaint):
        thalweg.algorithm(spec)


def test_what_the_library_itself_refuses_is_reported_as_its_reason():
    with pytest.raises(thalweg.ThalwegError, match=r"SciPy .* could not run .*mutation strategy"):
        visits("scipy:strategy=guess", 50)


def test_a_method_refuses_more_variables_than_it_can_take():
    with pytest.raises(thalweg.Mismatch, match="shgo on at most 7 variables, not 30"):
        thalweg.minimize("sphere:dim=30", algorithm="scipy:method=shgo")


def test_a_method_is_credited_and_its_spec_rebuilds_it():
    import scipy

    algorithm = thalweg.algorithm("scipy:method=nelder-mead,xatol=1e-3,adaptive=true")
    assert algorithm.library == f"SciPy {scipy.__version__}"
    assert thalweg.algorithm(thalweg.algorithm_spec(algorithm)) == algorithm


@pytest.mark.parametrize("method", ["BFGS", "Newton-CG", "L-BFGS-B"])
def test_a_local_method_keeps_to_the_bounds_and_uses_the_gradient(method):
    def bowl(x):
        assert abs(x).max() <= 1
        return float(np.sum((x - [2, 0, 0]) ** 2))

    problem = thalweg.Problem(bowl, BOX, gradient=lambda x: 2 * (x - [2, 0, 0]), x0=START)
    result = thalweg.minimize(problem, algorithm=f"scipy:method={method}", budget=300)
    assert (result.fun, result.njev > 0) == (pytest.approx(1, abs=1e-3), True)


def test_constraints_and_unbounded_variables_work_where_the_method_allows():
    result = thalweg.minimize("g06", algorithm="scipy", budget=3000, seed=0)
    assert result.fun == pytest.approx(-6961.8139)
    assert thalweg.minimize(ripples, x0=START, algorithm="scipy:method=Powell").fun < 0.1
    with pytest.raises(thalweg.Mismatch, match="bounds"):
        thalweg.minimize(ripples, x0=START, algorithm="scipy:method=direct")


def test_a_solver_on_a_thread_of_nevergrads_ends_with_the_run():
    algorithm, before = installed("nevergrad:method=Powell"), threading.enumerate()
    visits(algorithm, 10)
    assert set(threading.enumerate()) <= set(before)


def test_a_library_is_listed_with_its_methods(cli):
    shown = cli("algorithms", "scipy", "--json").json
    assert ("dual_annealing" in shown["methods"], "dogleg" in shown["refused"]) == (True, True)
    assert "Nelder-Mead" in cli("algorithms", "scipy").out
    assert "initial_temp" in cli("algorithms", "scipy:method=dual_annealing").out


def test_an_absent_library_is_listed_with_the_command_that_installs_it(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "niapy", None)
    row = next(row for row in cli("algorithms", "--json").json if row["name"] == "niapy")
    used = cli("minimize", "sphere", "-a", "niapy:method=GreyWolfOptimizer")
    assert (row["installed"], used.code) == (False, 2)
    for text in (row["summary"], used.err):
        assert '"thalweg[niapy]"' in text


def test_listing_imports_no_library():
    program = (
        "import sys; from thalweg.cli.main import run; run(['algorithms']);"
        "sys.exit(', '.join(set(sys.argv) & set(sys.modules)) or None)"
    )
    packages = ["cma", "scipy.optimize", *(spec.partition(":")[0] for spec in list(ALONE)[1:])]
    listing = subprocess.run([sys.executable, "-c", program, *packages], capture_output=True)
    assert (listing.returncode, listing.stderr) == (0, b"")
