import numpy as np
import pytest

import thalweg
import thalweg_neural
from support.houses import houses, write_table
from thalweg_neural.datasets.groups import group_copies
from thalweg_neural.datasets.splits import folds


def coin_tosses(copies=4):
    rng = np.random.default_rng(0)
    return np.tile(rng.random((120, 6)), (copies, 1)), np.tile(rng.integers(0, 2, 120), copies)


@pytest.fixture
def repeated(tmp_path):
    X, y = coin_tosses()
    columns = {"id": range(1, 481), **dict(zip("abcdef", X.T, strict=True)), "toss": y}
    return write_table(tmp_path / "tosses.csv", columns)


@pytest.mark.parametrize("flags", ["", "--folds 3", "--split ordered"])
def test_repeated_rows_cannot_make_a_coin_toss_predictable(cli, repeated, flags):
    found = cli("train", repeated, "--seed", 0, "--json", *flags.split()).json
    assert found["metrics"]["test_error"] > 0.3
    assert any("Repeated rows" in line and "360" in line for line in found["decisions"])


@pytest.mark.parametrize("split", ["random", "ordered", "even-odd"])
def test_copies_stay_in_one_part_of_a_problems_split(repeated, split):
    from_arrays = thalweg_neural.problem(*coin_tosses(), split=split, validation=0.2)
    for problem in (from_arrays, thalweg.problem(f"{repeated}:split={split},validation=0.2")):
        rows = problem.split(3)
        parts = [set(part % 120) for part in (rows.train, rows.validation, rows.test)]
        assert sum(map(len, parts)) == len(set.union(*parts)) == 120
        assert min(map(len, parts)) >= 12


def test_uneven_groups_fill_each_part_to_its_size_and_share_no_fold():
    rng = np.random.default_rng(1)
    origin = rng.permutation(np.repeat(np.arange(100), [150, *rng.integers(1, 4, 99)]))
    problem = thalweg_neural.problem(rng.random((100, 2))[origin], rng.random(100)[origin], test=40)
    for seed in range(5):
        split = problem.split(seed)
        assert len(split.test) == 40
        assert not set(origin[split.test]) & set(origin[split.train])
    parts = folds(len(origin), None, 4, 0, problem.dataset.groups)
    assert sum(len(set(origin[part])) for part in parts) == 100


def test_an_estimator_validates_on_rows_that_it_has_not_seen():
    pytest.importorskip("sklearn")
    model = thalweg_neural.NetworkClassifier(random_state=0).fit(*coin_tosses(8))
    fresh = np.random.default_rng(1).random((200, 6))
    # Validated on copies, it chooses the lightest decay and is sure of every toss.
    assert "decay 0.25" not in model.trainer_
    assert model.predict_proba(fresh).max(axis=1).mean() < 0.85


def test_rows_that_are_equal_by_chance_are_not_copies():
    rng = np.random.default_rng(0)
    levels = rng.integers(0, 4, (3, 600)).astype(float)
    assert group_copies(levels, [levels.sum(axis=0)]) is None
    assert group_copies(levels, [rng.integers(0, 2, 600)]) is None
    bits = np.tile(rng.integers(0, 2, (12, 100)), 3).astype(float)
    assert len(set(group_copies(bits, [bits[0]]))) <= 100


def leaks(cli, tmp_path, columns):
    table = write_table(tmp_path / "t.csv", columns)
    found = cli("train", table, "--budget", 30, "--hidden", 1, "--seed", 0, "--json").json
    return " ".join(line for line in found["decisions"] if "leak" in line)


@pytest.mark.parametrize("copy", [lambda kg: (kg * 2.2046).round(1), np.log])
def test_a_column_that_gives_a_quantity_away_is_named(cli, tmp_path, copy):
    rng = np.random.default_rng(0)
    girth = rng.uniform(5, 50, 100)
    mass = (girth**2 / 10 * rng.lognormal(0, 0.05, 100)).round(2)
    said = leaks(cli, tmp_path, {"girth": girth, "mass_lb": copy(mass), "mass_kg": mass})
    assert "from mass_lb." in said
    flags = ["-a", "lm", "--runs", 1, "--budget", 30, "--workers", 1]
    assert "from mass_lb." in cli("compare", tmp_path / "t.csv", *flags).err


def test_a_column_that_gives_a_class_away_is_named(cli, tmp_path):
    rng = np.random.default_rng(0)
    left = np.sort(rng.random(120) < 0.4)
    columns = {
        "age": rng.integers(18, 80, 120),
        "plan": rng.choice(["basic", "plus"], 120),
        "refund": np.where(left, rng.random(120).round(2).astype(str), ""),
        "status": np.where(left, rng.choice(["closed", "moved"], 120), "open"),
        "left": np.where(left, "yes", "no"),
    }
    assert "from refund, status." in leaks(cli, tmp_path, columns)


def test_useful_columns_are_not_suspected(cli, tmp_path):
    assert not leaks(cli, tmp_path, houses())
    assert "leak" not in cli("train", "iris", "--budget", 30).out
