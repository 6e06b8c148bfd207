"""`scipy_method` beside one of SciPy's own methods, which has to pass the same tests."""

import numpy as np
import pytest
from scipy import optimize

import thalweg

BOX = [(-2, 2)] * 2
METHODS = pytest.mark.parametrize(
    "method",
    ["L-BFGS-B", *(thalweg.scipy_method(a, seed=0, budget=300) for a in ("lbfgs", "pso", "auto"))],
    ids=["scipy", "lbfgs", "pso", "auto"],
)


def run(method, x0=(-1.2, 1), **keywords):
    return optimize.minimize(optimize.rosen, x0, method=method, **{"bounds": BOX, **keywords})


def test_scipy_can_call_any_algorithm():
    result = optimize.minimize(
        lambda x, centre: (np.sum((x - centre) ** 2), 2 * (x - centre)),
        [0.9, 0.9],
        args=(0.3,),
        jac=True,
        bounds=BOX,
        method=thalweg.scipy_method("pso", seed=0),
        options={"maxfev": 900},
    )
    assert isinstance(result, optimize.OptimizeResult)
    assert (result.nfev, result.status, result.success) == (900, 0, True)
    assert result.x == pytest.approx([0.3, 0.3], abs=0.02)


@METHODS
def test_maxiter_is_exact_and_no_success_and_the_callback_follows_each_iteration(method):
    seen = []
    result = run(method, options={"maxiter": 3}, callback=lambda x: seen.append(x) or True)
    assert (result.nit, len(seen), result.success, result.status) == (3, 3, False, 1)
    assert "iterations" in result.message.lower()
    assert seen[-1] == pytest.approx(result.x)


@METHODS
def test_a_callback_stops_the_run_by_raising(method):
    def callback(intermediate_result):
        assert intermediate_result.fun == optimize.rosen(intermediate_result.x)
        raise StopIteration

    result = run(method, callback=callback)
    assert (result.nit, result.success, result.status) == (1, False, 99)


@METHODS
def test_the_result_prints(method):
    assert "success: True" in repr(run(method))


@METHODS
def test_a_start_outside_one_pair_of_bounds_for_all_is_moved_inside(method):
    assert run(method, x0=[9, 9], bounds=[(0, 1)]).x == pytest.approx([1, 1])


@METHODS
def test_basinhopping_with_bounds(method):
    local = {"method": method, "bounds": [(0, 1)] * 2}
    result = optimize.basinhopping(
        lambda x: np.sum((x - 2) ** 2),
        [0.5, 0.5],
        niter=3,
        stepsize=3,
        minimizer_kwargs=local,
        rng=0,
    )
    assert result.x == pytest.approx([1, 1], abs=0.01)
    assert "lowest_optimization_result" in repr(result)


def test_an_unknown_option_is_named():
    with pytest.raises(thalweg.InputError, match='no option "size"'):
        run(thalweg.scipy_method("pso"), options={"size": 3})
