"""The portfolio picks a method that suits each kind of problem."""

import math

import numpy as np
import pytest
from scipy.optimize import rosen, rosen_der

import thalweg
from support.landscapes import bowl, rastrigin, tilted_ellipsoid
from thalweg import Choice, Integer, Real


def reach(goal, f, bounds=None, *, budget, seed=0, **options):
    result = thalweg.minimize(f, bounds, goal=goal, budget=budget, seed=seed, **options)
    assert result.stop == "goal", result.fun
    return result


def by_name(f):
    return lambda **values: f(np.array(list(values.values()), dtype=float))


def integers(count, low, high):
    return {f"n{i}": Integer(low, high) for i in range(count)}


def test_the_defaults_solve_an_easy_function_to_the_last_digits():
    assert thalweg.minimize(bowl, [(-1, 1)] * 2, seed=0).x == pytest.approx(0.3, abs=1e-12)


def test_a_round_bowl_takes_little_more_than_one_gradient():
    result = reach(1e-8, bowl, [(-1, 1)] * 10, budget=1000)
    assert result.stage == "trust-region"
    assert result.nfev < 20


@pytest.mark.parametrize("offset", [0, 1000])
def test_an_ill_conditioned_bowl_takes_few_evaluations(offset):
    reach(offset + 1e-8, lambda x: tilted_ellipsoid(x) + offset, [(-5, 5)] * 8, budget=400)


def test_a_minimum_on_several_walls_is_met_exactly():
    bounds = [(-5, 0)] * 3 + [(-5, 5)] * 3
    exact = thalweg.minimize(tilted_ellipsoid, bounds, algorithm="slsqp", seed=0)
    result = thalweg.minimize(tilted_ellipsoid, bounds, budget=400, seed=0)
    assert result.fun == pytest.approx(exact.fun, rel=1e-8)
    assert (result.x[:3] == 0).any()


def test_a_separable_function_goes_to_the_coordinate_search():
    assert reach(1e-4, rastrigin, [(-5, 5)] * 8, budget=1000).stage == "coordinate"


def test_a_short_run_on_a_rugged_function_is_not_spent_on_the_nearest_dip():
    problem = thalweg.problem("ackley:dim=30,rotate=true")
    result = thalweg.minimize(problem, budget=3000, seed=0)
    assert (result.stage, result.fun < 1) == ("cmaes", True)


def test_a_staircase_is_descended():
    def stairs(x):
        return tilted_ellipsoid(np.round(10 * x) / 10, condition=100)

    reach(1e-9, stairs, [(-5, 5)] * 4, budget=2000)


def test_kinks_do_not_end_the_search():
    reach(1e-7, lambda x: np.abs(x - 0.3).max(), [(-5, 5)] * 5, budget=4000)


def test_a_narrow_basin_is_found_by_restarts():
    def wells(x):
        return min(1 + bowl(x), 15 * np.sum((x + 0.7) ** 2))

    reach(1e-8, wells, [(-1, 1)] * 2, x0=[0.5, 0.5], budget=3000)


@pytest.mark.parametrize(
    ("f", "x0"),
    [
        (lambda x: bowl(x - 1e6), [0, 0, 0]),
        (lambda x: rosen(1e9 * x), [-1.2e-9, 1e-9]),
        (lambda x: (x[0] - 1e6) ** 2 + (x[1] - 2e-6) ** 2 + (x[0] * x[1] - 2) ** 2, [1, 1]),
    ],
    ids=["far", "tiny", "brown"],
)
def test_badly_scaled_problems_without_bounds(f, x0):
    reach(1e-10, f, x0=x0, budget=1000)


def test_a_box_a_million_times_too_wide():
    reach(1e-10, rosen, [(-1e6, 1e6)] * 3, budget=5000)


@pytest.mark.parametrize(("size", "stage"), [(10, "quasi-newton"), (1000, "lbfgs")])
def test_the_users_gradient_is_used(size, stage):
    result = reach(1e-10, rosen, x0=np.full(size, 1.2), gradient=rosen_der, budget=400)
    assert result.njev > 0
    assert result.stage == stage


def test_a_wrong_gradient_is_survived():
    reach(1e-10, bowl, [(-1, 1)] * 3, gradient=lambda x: -x, budget=1000)


def test_a_thousand_variables_reach_a_corner():
    result = thalweg.minimize(lambda x: bowl(x - 2), [(-1, 1)] * 1000, budget=3000, seed=0)
    assert result.x == pytest.approx(1)


def test_fewer_evaluations_than_variables_still_make_progress():
    x0 = np.full(500, -0.5)
    assert thalweg.minimize(bowl, [(-1, 1)] * 500, x0=x0, budget=300, seed=0).fun < 0.9 * bowl(x0)


def test_one_variable_is_searched_globally():
    def waves(x):
        return math.sin(x[0]) + math.sin(10 / 3 * x[0])

    reach(-1.8995, waves, [(2.7, 7.5)], x0=[7.2], budget=60)


def test_a_minimum_at_the_edge_of_a_region_of_nan():
    def cliff(x):
        return math.nan if x.sum() > 0.3 else bowl(x)

    reach(0.12 + 1e-6, cliff, [(-1, 1)] * 3, x0=[1, 1, 1], budget=2500)


@pytest.mark.parametrize("factor", [1e-290, 1e290])
def test_the_objectives_units_do_not_matter(factor):
    reach(1e-10 * factor, lambda x: factor * rosen(x), [(-2, 2)] * 2, budget=600)


def test_a_mixed_space_with_fifty_evaluations():
    def loss(rate, depth, kind):
        best_rate, floor = {"a": (-3, 0.3), "b": (-2, 0.5), "c": (-4, 0)}[kind]
        return 0.3 * (math.log10(rate) - best_rate) ** 2 + 0.02 * (depth - 5) ** 2 + floor

    space = {"rate": Real(1e-6, 1, log=True), "depth": Integer(1, 12), "kind": Choice(list("abc"))}
    assert reach(1e-2, loss, space, budget=50).stage == "bo"


def test_a_small_grid_is_exhausted_even_if_nothing_leads_to_the_answer():
    needle = by_name(lambda x: float((x != [3, 6, 1]).any()))
    result = thalweg.minimize(needle, integers(3, 0, 6), budget=343, seed=0)
    assert (result.fun, result.stop) == (0, "exhausted")


def test_many_choices():
    costs = np.random.default_rng(1).random((12, 6))
    space = {f"c{i}": Choice(list(range(6))) for i in range(12)}
    total = by_name(lambda x: costs[np.arange(12), x.astype(int)].sum())
    reach(costs.min(axis=1).sum() + 1e-9, total, space, budget=600)


def test_the_reals_of_a_mixed_space_are_polished():
    space = integers(2, -9, 9) | {"a": (-9, 9), "b": (-9, 9)}
    reach(1e-12, by_name(lambda x: tilted_ellipsoid(x - 1.7, condition=100)), space, budget=2000)


def test_integers_with_a_constraint():
    weights, worth = np.array([[5, 4, 6, 3, 7, 2, 8, 9], [10, 40, 30, 50, 35, 15, 42, 44]])
    limit = by_name(lambda x: x @ weights - 17)
    reach(-147, by_name(lambda x: -x @ worth), integers(8, 0, 1), constraints=limit, budget=250)


def test_under_noise_the_answer_is_far_closer_than_the_noise():
    rng = np.random.default_rng(0)
    result = thalweg.minimize(
        lambda x: bowl(x) + 0.1 * rng.normal(), [(-1, 1)] * 4, noisy=True, budget=4000, seed=0
    )
    assert bowl(result.x) < 0.02


def test_residuals_go_to_lm_and_without_a_guess_the_whole_box_is_searched():
    t = np.linspace(0, 6, 50)

    def misfit(p):
        return p[0] * np.sin(p[1] * t) - 2 * np.sin(7.1 * t)

    near = thalweg.least_squares(misfit, [1, 7], algorithm="auto", seed=0)
    assert (near.stage, near.stop) == ("lm", "converged")
    anywhere = thalweg.least_squares(misfit, bounds=[(0, 5), (0, 20)], algorithm="auto", seed=0)
    assert anywhere.x == pytest.approx([2, 7.1])


@pytest.mark.parametrize(("budget", "stage"), [(100, "lbfgs"), (1500, "lm")])
def test_a_network_gets_lm_only_if_the_budget_pays_for_it(budget, stage):
    assert thalweg.minimize("iris", budget=budget, seed=0).stage == stage


@pytest.mark.parametrize("f", [bowl, tilted_ellipsoid, rosen, rastrigin])
def test_eight_workers_are_kept_busy(f):
    rounds = []

    def counted(points):
        rounds.append(math.ceil(len(points) / 8))
        return [f(x) for x in points]

    options = {"budget": 300, "seed": 0}
    result = thalweg.minimize(counted, [(-5, 5)] * 8, vectorized=True, batch=8, **options)
    assert sum(rounds) <= 50
    assert result.fun < thalweg.minimize(f, [(-5, 5)] * 8, algorithm="cmaes:size=8", **options).fun


def test_a_batch_far_wider_than_the_problem_is_filled():
    sizes = []

    def counted(points):
        sizes.append(len(points))
        return [bowl(x) for x in points]

    thalweg.minimize(counted, [(-1, 1)] * 2, vectorized=True, batch=32, budget=641, seed=0)
    assert sizes == [1] + [32] * 20


def test_a_journal_replays_through_every_stage(tmp_path):
    calls = []

    def f(x):
        calls.append(x)
        return rastrigin(x) + x[0] * x[1]

    options = {"budget": 900, "seed": 3}
    whole = thalweg.minimize(f, [(-5, 5)] * 2, **options)
    options["journal"] = tmp_path / "run.jsonl"
    thalweg.minimize(f, [(-5, 5)] * 2, callback=lambda progress: progress.nfev > 600, **options)
    thalweg.minimize(f, [(-5, 5)] * 2, trust_journal=True, **options)
    np.testing.assert_array_equal(calls[900:], calls[:900])
    assert whole.nfev == 900


@pytest.mark.parametrize(
    "rounded", [lambda value: float(f"{value:.6g}"), lambda value: round(value, 6), np.float32]
)
def test_rounded_outputs_still_get_a_descent(rounded):
    reach(1e-4, lambda x: rounded(rosen(x)), x0=np.full(4, 0.1), budget=300)
    wide = reach(0.1, lambda x: rounded(rosen(x)), x0=np.full(24, 1.1), budget=1500)
    assert wide.stage == "quasi-newton"


def test_a_tiny_start_sets_the_scale():
    reach(1e-8, lambda x: rosen(x / 1e-12), x0=[2e-12, 3e-12, 1e-12], budget=300)


def test_an_invalid_start_without_bounds_is_left_behind():
    def f(x):
        return np.sum(x - np.log(x) - 1) if (x > 0).all() else math.nan

    reach(1e-6, f, x0=np.full(10, -2.0), budget=1000)


def test_a_short_constrained_run_in_many_variables_goes_to_slsqp():
    options = {"constraints": lambda x: x.sum(), "budget": 1000, "seed": 0}
    result = thalweg.minimize(bowl, [(-1, 1)] * 310, **options)
    assert result.stage == "slsqp"


def test_a_rounded_separable_function_still_goes_to_the_coordinate_search():
    result = reach(1e-3, lambda x: float(f"{rastrigin(x):.5g}"), [(-5, 5)] * 5, budget=400)
    assert result.stage == "coordinate"


def noisy_bowl(seed, points):
    rng = np.random.default_rng(seed)

    def draw(x):
        points.append(x)
        return 25 * bowl(x) + 0.3 * rng.normal()

    return draw


def near_repeats(points, gap):
    points = np.array(points)
    return sum(
        np.abs(points[:i] - points[i]).max(axis=1).min() < gap for i in range(1, len(points))
    )


@pytest.mark.parametrize("budget", [45, 70])
@pytest.mark.parametrize("noisy", [False, True])
def test_noise_is_averaged_whether_or_not_it_is_declared(noisy, budget):
    points = []
    result = thalweg.minimize(
        noisy_bowl(1, points), [(0, 1)] * 4, budget=budget, noisy=noisy, seed=1
    )
    assert 25 * bowl(result.x) < 0.03
    assert ("proved noisy" in result.message) != noisy
    assert near_repeats(points, 0.01) <= budget / 5  # The fresh draws of the answer.


def test_noise_is_found_before_differences_are_taken_in_many_variables():
    result = thalweg.minimize(noisy_bowl(0, []), [(0, 1)] * 25, budget=1000, seed=0)
    assert "proved noisy" in result.message
    assert bowl(result.x) < 0.1


def test_slight_noise_does_not_stop_a_descent():
    rng = np.random.default_rng(0)
    result = thalweg.minimize(
        lambda x: rosen(x) * rng.normal(1, 1e-3), x0=[-1.2, 1], budget=200, seed=0
    )
    assert rosen(result.x) < 1e-4


@pytest.mark.parametrize("budget", [None, 70])
@pytest.mark.parametrize("f", [bowl, rosen])
def test_the_first_suggestions_are_all_worth_running(f, budget):
    points = []
    with thalweg.Optimizer([(0, 1)] * 4, budget=budget, seed=0) as optimizer:
        while len(points) < 40:
            points += list(asked := optimizer.ask())
            optimizer.tell([f(x) for x in asked])
    assert near_repeats(points, 1e-3) <= 1  # One exact repeat looks for noise.


def test_without_a_budget_or_a_box_it_stops_at_the_minimum():
    def f(x):
        return x[0] - math.log(x[0]) + (x[1] - 2) ** 2  # Wandering off would raise.

    result = thalweg.minimize(f, x0=[2, 1], seed=0)
    assert (result.stop, result.nfev < 60) == ("converged", True)
    assert result.x == pytest.approx([1, 2], abs=1e-6)


def test_without_a_budget_a_constrained_search_stops_too():
    result = thalweg.minimize(np.sum, x0=[1, 0.5], constraints=lambda x: x @ x - 2, seed=0)
    assert (result.stop, result.nfev < 60) == ("converged", True)
    assert result.x == pytest.approx(-1, abs=1e-5)


def test_without_a_budget_a_kink_is_still_followed():
    result = thalweg.minimize(lambda x: np.abs(x - 0.3).max(), x0=[1, 2, 3], seed=0)
    assert result.fun < 1e-8


def test_without_a_budget_a_box_is_searched_until_its_descents_agree():
    assert thalweg.minimize(rastrigin, [(-5, 5)] * 2, x0=[4, 4], goal=1e-8, seed=0).success
    result = thalweg.minimize(bowl, [(-1, 1)] * 2, seed=0)
    assert (result.stop, result.nfev < result.budget / 2) == ("converged", True)


def test_a_stated_budget_is_used():
    assert thalweg.minimize(bowl, x0=[1, 1], budget=80, seed=0).nfev == 80


@pytest.mark.parametrize("size", [3, 25])
def test_a_tolerance_ends_the_search_sooner(size):
    def quartic(x):
        return np.sum((x - 0.3) ** 4)

    rough, fine = (
        thalweg.minimize(quartic, x0=np.linspace(1, 2, size), tolerance=each, seed=0)
        for each in (1e-3, 1e-9)
    )
    assert rough.nfev < fine.nfev
    assert (rough.fun < 0.1, fine.fun < 1e-6) == (True, True)


def test_an_ordering_goes_to_the_algorithm_that_has_moves_for_it():
    def length(tour):
        return np.abs(np.diff(tour)).sum()

    assert reach(7, length, {"tour": thalweg.Permutation(8)}, budget=1000).stage == "ordering"
