import numpy as np
import pytest
from scipy import stats

from thalweg.study.analysis import statistics

# Darwin's maize: the differences in height within 15 pairs, as Fisher (1935) gives them.
MAIZE = np.array([6, 8, 14, 16, 23, 24, 28, 29, 41, -48, 49, 56, 60, -67, 75], dtype=float)


def test_wilcoxon_matches_a_count_of_all_signs():
    # The negative ranks are 10 and 14. Count the subsets of 1..15 that sum to 24 or less.
    sums = np.zeros(1, dtype=int)
    for rank in range(1, 16):
        sums = np.concatenate([sums, sums + rank])
    assert statistics.wilcoxon(MAIZE) == pytest.approx(2 * (sums <= 24).mean())
    assert statistics.wilcoxon(MAIZE) == pytest.approx(0.04126, abs=1e-5)


@pytest.mark.parametrize(
    "gaps", [[1, 1, 1, 1, 1, 1, 1, -1], [0, 0, 1, 1, -1, 2, 2, 2, -3, 3], [1, -1], [2, 2, 0, 2]]
)
def test_wilcoxon_with_ties_and_zeros_matches_a_count_of_all_signs(gaps):
    gaps = np.array(gaps, dtype=float)
    counted = stats.wilcoxon(gaps[gaps != 0], method=stats.PermutationMethod()).pvalue
    assert statistics.wilcoxon(gaps) == pytest.approx(counted)
    # As differences of error rates, equal gaps differ in their last bits.
    wrong = np.arange(len(gaps)) + 3
    assert statistics.wilcoxon((wrong + gaps) / 30 - wrong / 30) == pytest.approx(counted)


def test_wilcoxon_of_many_pairs_corrects_for_ties():
    gaps = np.random.default_rng(0).integers(-2, 4, 400).astype(float)
    assert statistics.wilcoxon(gaps) == pytest.approx(stats.wilcoxon(gaps).pvalue, abs=0)


def test_a_chain_of_small_steps_is_no_tie():
    values = np.array([0.6, 0, 1.2, 1.8, np.inf, -np.inf])
    assert statistics.merge_ties(values, 1).tolist() == [0, 0, 1.2, 1.2, np.inf, -np.inf]


def test_effect_size_is_the_share_of_rank_for_less_the_share_against():
    assert statistics.effect_size(MAIZE) == pytest.approx((24 - 96) / 120)
    assert statistics.effect_size(np.array([-1.0, -2.0, 0.0])) == 1


def test_ties_are_no_evidence_and_a_failure_is_the_largest_difference():
    gaps = statistics.differences(np.array([np.inf, np.inf, 1, 0]), np.array([np.inf, 5, 1, 1e300]))
    assert gaps.tolist() == [0, np.inf, 0, -1e300]
    assert statistics.effect_size(gaps) == pytest.approx(-1 / 3)
    assert statistics.wilcoxon(np.zeros(10)) == 1


def test_holm_matches_a_worked_example():
    # Sorted: 4 × 0.005, 3 × 0.01, 2 × 0.03, then 1 × 0.04 raised to the one before it.
    assert statistics.holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert statistics.holm([0.6, 0.9]) == [1, 1]


def test_friedman_matches_a_worked_example():
    scores = np.array([[1, 2, 3], [10, 30, 20], [0.1, 0.2, np.inf], [5, 6, 7]])
    # The rank sums are 4, 9 and 11; chi-squared with two degrees of freedom has tail e^(-x/2).
    statistic = 12 / (4 * 3 * 4) * (16 + 81 + 121) - 3 * 4 * 4
    assert statistics.friedman(scores) == pytest.approx(np.exp(-statistic / 2))
    assert statistics.friedman(np.ones((5, 3))) == 1


@pytest.mark.parametrize("count", [5, 11, 31, 101])
def test_median_interval_is_what_resampling_converges_to(count):
    values = np.random.default_rng(count).lognormal(size=count)
    drawn = stats.bootstrap((values,), np.median, method="percentile", n_resamples=30_000, rng=0)
    assert statistics.median_interval(values) == pytest.approx(tuple(drawn.confidence_interval))


def test_quantiles_agree_with_numpy_and_survive_failures():
    values = np.random.default_rng(0).normal(size=(10, 3))
    shares = [0, 0.25, 0.5, 1]
    assert statistics.quantiles(values, shares) == pytest.approx(
        np.quantile(values, shares, axis=0)
    )
    assert statistics.median(np.array([1, 2, np.inf])) == 2
    assert statistics.median(np.array([1, np.inf, np.inf, 2])) == np.inf


@pytest.mark.parametrize("rivals", [2, 5, 12])
def test_fewest_pairs_is_where_a_clean_sweep_first_counts(rivals):
    needed, family = statistics.fewest_pairs(rivals), rivals * (rivals - 1) // 2
    sweeps = [family * statistics.wilcoxon(np.arange(1.0, n + 1)) for n in (needed - 1, needed)]
    assert sweeps[0] > 0.05 >= sweeps[1]
