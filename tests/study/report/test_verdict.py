"""Rankings and verdicts, on runs whose values the tests choose."""

import numpy as np
import pytest

from support.stored_runs import study_of

NOISE = np.random.default_rng(0).uniform(0, 0.1, (3, 10))


def test_a_clear_winner_is_named():
    study = study_of({"p": {"a": 2 + NOISE[0], "b": 1 + NOISE[1], "c": 3 + NOISE[2]}})
    assert study.rankings[0]["order"] == ["b", "a", "c"]
    assert study.verdict.startswith("p: b wins, with the lowest loss")


def test_the_highest_value_wins_a_maximisation():
    study = study_of({"p": {"a": 1 + NOISE[0], "b": 2 + NOISE[1]}}, maximize=True)
    assert study.verdict.startswith("p: b wins, with the highest value (2.0")


def test_close_rivals_cannot_be_told_apart():
    study = study_of({"p": {"a": NOISE[0], "b": NOISE[0][::-1] + 1e-3, "c": 3 + NOISE[2]}})
    assert study.rankings[0]["leaders"] == ["a", "b"]
    assert study.verdict.endswith("but cannot be told apart from b.")


def test_five_runs_are_too_few_however_large_the_gap():
    study = study_of({"p": {"a": NOISE[0][:5], "b": 100 + NOISE[1][:5]}})
    assert study.rankings[0]["winner"] is None
    assert "Too few runs to tell: 2 algorithms need 6 or more." in study.verdict


def test_rounding_noise_is_no_win():
    study = study_of({"p": {"a": [-391.6616570377142] * 10, "b": [-391.6616570377141] * 10}})
    assert "a and b share the lowest loss" in study.verdict


def test_error_rates_with_the_same_median_tie():
    def runs(*wrong):
        return [{"fun": 1, "metrics": {"test_error": count / 30}} for count in wrong]

    assert (3 / 30 + 6 / 30) / 2 != (4 / 30 + 5 / 30) / 2
    study = study_of({"p": {"a": runs(3, 6), "b": runs(4, 5)}}).ranked_by("test_error")
    assert "share the best test error (15.0%)" in study.verdict


def test_failed_runs_rank_last_and_are_shown():
    study = study_of({"p": {"fragile": [0.0] * 2 + [None] * 8, "steady": 5 + NOISE[0]}})
    assert study.rankings[0]["order"] == ["steady", "fragile"]
    assert "fragile failed 8 of 10 runs." in study.verdict


def test_every_output_names_the_constraint_handling():
    rivals = {"swarm": [{"fun": 1, "handling": "deb"}] * 6, "sqp": [2] * 6}
    study = study_of({"p": rivals})
    assert [row["handling"] for row in study.to_dict()["summary"]] == ["deb", None]
    assert "swarm ran with Thalweg's constraint handling: deb." in study.verdict
    for table in (repr(study), study.to_latex(), study._repr_html_()):
        assert all(word in table for word in ("handling", "deb", "own"))


def test_an_overfitter_never_wins():
    def runs(train, test):
        return [
            {"fun": train + e, "metrics": {"train_mse": train, "test_mse": test + e}}
            for e in NOISE[0]
        ]

    study = study_of({f"p{k}": {"overfit": runs(0, 9), "sound": runs(1, 2)} for k in range(6)})
    assert "sound wins, with the best test loss" in study.verdict
    assert "Overall: sound wins, with the best mean rank by test loss" in study.verdict
    for words in (study.verdict, *(study.ranked_by(m).verdict for m in ("loss", "train_mse"))):
        assert "overfit has the lowest training loss" in words
        assert "best test loss" in words
        assert "overfit wins" not in words


def test_without_a_goal_the_cheapest_does_not_win():
    rivals = {"quitter": [{"fun": 9, "spent": 5}] * 6, "worker": [1] * 6}
    assert study_of({"p": rivals}).ranked_by("evals").verdict == (
        "p: quitter has the fewest evaluations (5), clearly ahead of the rest. "
        "worker has the lowest loss (1.00), clearly ahead of the rest."
    )


def test_a_lower_median_that_loses_run_for_run_is_told_as_it_is():
    splits = np.array([*range(1, 8), 50, *range(100, 107)], dtype=float)
    lucky = np.where(splits == 50, 49.5, splits + 1)
    assert study_of({"p": {"lucky": lucky, "steady": splits}}).verdict == (
        "p: lucky has the lowest loss (49.500), but loses to steady in the paired tests. "
        "steady wins."
    )


def test_the_table_opens_with_the_measure_that_orders_it_and_its_spread():
    runs = [{"fun": 7, "spent": 10 * k, "metrics": {"test_mse": k}} for k in range(5)]
    study = study_of({"p": {"a": runs}})
    for measure, heading, figures in [
        ("test loss", "test loss", "2.000 | 2.0"),
        ("evaluations", "evals", "20 | 20"),
        ("training_loss", "loss", "7.000 | 0"),
    ]:
        table = repr(study.ranked_by(measure))
        assert f"| algorithm | {heading} | IQR |" in table
        assert f"| a | {figures} |" in table


def test_with_a_goal_overshooting_is_no_merit_and_giving_up_is_not_cheap():
    def runs(fun, spent, stop="goal"):
        return [{"fun": fun, "spent": spent + k, "stop": stop} for k in range(10)]

    rivals = {"deep": runs(1e-9, 80), "quick": runs(0.9, 20), "quitter": runs(7, 1, "converged")}
    study = study_of({"p": rivals}, goal=1)
    assert "quick and deep reach the goal in most runs, and cannot be told apart" in study.verdict
    assert study.ranked_by("evaluations").rankings[0]["order"] == ["quick", "deep", "quitter"]


def test_expected_running_time_counts_the_runs_that_missed():
    runs = [{"fun": 0, "spent": 20, "stop": "goal"}, {"fun": 0, "spent": 40, "stop": "goal"}, 5.0]
    (summary,) = study_of({"p": {"a": runs}}, goal=1).summary
    assert summary["expected_running_time"] == (20 + 40 + 100) / 2
    assert summary["success_rate"] == pytest.approx(2 / 3)


def test_a_run_that_fails_early_costs_its_whole_budget():
    runs = [{"fun": 0, "spent": 20, "stop": "goal"}, {"fun": None, "spent": 0, "failed": True}]
    assert study_of({"p": {"a": runs}}, goal=1).summary[0]["expected_running_time"] == 20 + 100


def test_across_problems_each_problem_counts_once():
    def problems(count):
        return {
            f"p{k}": {"a": [k + 1.0] * 20, "b": [k + 2.0], "c": [k + 3.0]} for k in range(count)
        }

    assert "Too few problems to tell" in study_of(problems(3)).verdict.splitlines()[-1]
    overall = study_of(problems(8)).verdict.splitlines()[-1]
    assert overall.startswith("Overall: a wins, with the best mean rank by loss (1.00). ")
    assert "Friedman's test gives p = 0.00034" in overall


def test_a_pair_that_cannot_run_is_left_out_of_the_ranks():
    study = study_of({"p": {"a": [1], "b": [2], "c": [3]}, "q": {"a": None, "b": [1], "c": [2]}})
    assert study.rankings[-1]["mean_ranks"] == {"a": 1, "b": 1.5, "c": 3}
    assert "a ran on only 1 of the problems. Of those that ran on all, b ranked" in study.verdict


@pytest.mark.parametrize("copies", [2, 4])
def test_copies_of_one_algorithm_seldom_have_a_winner(copies):
    rng = np.random.default_rng(1)
    studies = (
        study_of({"p": {str(k): rng.lognormal(size=10) for k in range(copies)}}) for _ in range(200)
    )
    # Of 200 studies at 5%, more than 16 winners has a chance of 2%.
    assert sum("wins" in study.verdict for study in studies) <= 16
