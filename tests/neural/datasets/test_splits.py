import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import thalweg
from thalweg_neural import NetworkOptions, Split
from thalweg_neural.datasets.splits import choose_split, folds


def split_of(rows, labels=None, seed=0, own=None, **options):
    split = choose_split(rows, labels, NetworkOptions(**options), seed, own)
    return split.train.tolist(), split.validation.tolist(), split.test.tolist()


@settings(max_examples=50, derandomize=True, deadline=None, database=None)
@given(sizes=st.lists(st.integers(1, 60), min_size=2, max_size=6), seed=st.integers(0, 99))
def test_a_random_split_deals_every_row_once_and_each_class_in_proportion(sizes, seed):
    labels = np.repeat(np.arange(len(sizes) + 1), [*sizes, 20])
    train, validation, test = split_of(len(labels), labels, seed)
    assert sorted(train + validation + test) == list(range(len(labels)))
    assert len(test) == len(validation) == round(0.2 * len(labels))
    assert set(labels[train]) == set(labels)
    held_out = np.bincount(labels[test], minlength=len(sizes) + 1)
    assert np.abs(held_out - 0.2 * np.bincount(labels)).max() < 2


def test_the_seed_decides_the_split():
    assert split_of(50, seed=1) == split_of(50, seed=1) != split_of(50, seed=2)


def test_even_rows_train_and_odd_rows_test():
    assert split_of(7, split="even-odd") == ([0, 2, 4, 6], [], [1, 3, 5])
    train, validation, test = split_of(9, split="even-odd", validation=2)
    assert (sorted(train + validation), len(validation), test) == ([0, 2, 4, 6, 8], 2, [1, 3, 5, 7])


def test_an_ordered_split_tests_on_the_last_rows():
    assert split_of(7, split="ordered", test=2, validation=1) == ([0, 1, 2, 3], [4], [5, 6])


def test_wine_can_hold_out_nineteen_rows():
    split = thalweg.problem("wine:test=19,validation=0").split(0)
    assert (len(split.train), len(split.validation), len(split.test)) == (159, 0, 19)


def test_the_datas_own_split_stands_unless_another_is_asked_for():
    own = Split([0, 1, 2], [3], [4, 5])
    assert split_of(6, seed=3, own=own) == ([0, 1, 2], [3], [4, 5])
    assert split_of(6, own=own, validation=0) == ([0, 1, 2, 3], [], [4, 5])
    assert split_of(6, own=own, split="even-odd") == ([0, 2, 4], [], [1, 3, 5])


def test_another_validation_size_leaves_the_datas_own_test_rows_alone():
    train, validation, test = split_of(10, own=Split(range(6), [6], [7, 8, 9]), validation=3)
    assert (sorted(train + validation), len(validation), test) == (list(range(7)), 3, [7, 8, 9])


def test_folds_cover_the_rows_with_even_classes():
    labels = np.repeat([0, 1, 2], [50, 10, 5])
    parts = folds(65, labels, 5, seed=0)
    assert sorted(np.concatenate(parts)) == list(range(65))
    assert all(np.bincount(labels[part]).tolist() == [10, 2, 1] for part in parts)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test": 8, "validation": 2}, "none of the 10 rows"),
        ({"test": 2.5}, "neither a share"),
        ({"split": "even-odd", "test": 3}, "Leave out test"),
    ],
)
def test_impossible_splits_are_refused(options, message):
    with pytest.raises(thalweg.InputError, match=message):
        split_of(10, **options)


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (([0, 1], [], [1]), "Row 1 is in the split's test rows"),
        (([0, 5],), "must lie in 0 to 4"),
        (([-1],), "must lie in 0 to 4"),
        (([],), "no training rows"),
        (([True, False],), "flatnonzero"),
    ],
)
def test_given_rows_are_checked(parts, message):
    with pytest.raises(thalweg.InputError, match=message):
        Split(*parts).check(5)
