import numpy as np
import pytest

from support.houses import NOISE, houses, write_table


@pytest.fixture
def table(tmp_path):
    return write_table(tmp_path / "houses.csv", houses())


def test_the_default_learns_what_a_linear_model_cannot(cli, table):
    report = cli("train", table, "--drop", "size", "--seed", 0, "--json").json
    assert (report["rows"], report["task"]) == (150, "regression")
    assert report["features"] == ["area", "district"]
    baselines = report["targets"][0]["baselines"]
    linear, trivial = (baselines[name]["test_rmse"] for name in ("linear", "trivial"))
    assert 0.6 * NOISE < report["metrics"]["test_rmse"] < 1.4 * NOISE
    assert 5 * NOISE < linear < trivial
    assert report["metrics"]["test_mse"] == pytest.approx(report["metrics"]["test_rmse"] ** 2)


def test_the_summary_gives_decisions_baselines_and_confusions(cli, tmp_path):
    columns = {"id": list(range(150)), "[bold]unit": ["m²"] * 150} | houses()
    columns["area"][:2] = ["?", ""]
    out = cli("train", write_table(tmp_path / "t.csv", columns), "--target", "size").out
    for line in (
        "t.csv: 150 rows, 120 to train, 30 to test. Seed ",
        "Target size: 3 classes, as it is text.",
        "Left out as an id (--keep uses it): id.",
        "Left out as constant: [bold]unit.",
        "district (3)",
        "Missing cells filled in: area (2).",
        "Linear model",
        "Class shares alone",
        "Confusion matrix",
    ):
        assert line in out


def test_folds_test_every_row_once_and_then_train_on_all(cli, table):
    report = cli("train", table, "--target", "size", "--folds", 3, "--seed", 0, "--json").json
    (target,) = report["targets"]
    counts = np.array(target["confusion"])
    assert counts.sum(axis=1).tolist() == [houses()["size"].count(c) for c in target["classes"]]
    assert report["metrics"]["test_error"] == pytest.approx(1 - np.trace(counts) / 150)
    assert report["metrics"]["test_error"] < 0.15
    assert report["train_rows"] == 150


def test_several_targets_are_scored_in_their_own_units(cli, tmp_path):
    columns = houses()
    columns["cents"] = [round(100 * price) + 10_000 for price in columns["price"]]
    flags = ["--target", "price", "--target", "cents", "--target", "size", "--seed", 0, "--json"]
    report = cli("train", write_table(tmp_path / "t.csv", columns), *flags).json
    price, cents, size = (target["metrics"] for target in report["targets"])
    assert cents["test_rmse"] == pytest.approx(100 * price["test_rmse"], rel=0.1)
    assert price["test_r2"] > 0.95
    assert size["test_error"] < 0.2


def test_test_rows_change_nothing_in_the_saved_model(cli, tmp_path):
    def saved(columns):
        path, model = write_table(tmp_path / "t.csv", columns), tmp_path / "model.json"
        cli("train", path, "--split", "ordered", "--test", 30, "--seed", 1, "--out", model)
        return model.read_text()

    columns = houses()
    clean = saved(columns)
    for name in ("area", "price"):
        columns[name][-30:] = [1e6 * value for value in columns[name][-30:]]
    columns["district"][-30:] = ["south"] * 30
    assert saved(columns) == clean


def test_a_drawn_seed_is_reported_and_repeats_the_run(cli):
    first = cli("train", "iris", "--json").json
    assert cli("train", "iris", "--json", "--seed", first["seed"]).json == first


@pytest.mark.parametrize(
    ("flags", "trainer"),
    [
        ("-a trainlm --hidden 5", "1 × 4-5-3 by "),
        ("-a trainbr", "1 × 4-6-3 by "),
        ("-a pso+lm --budget 3000 --members 2", "2 × 4-6-3 by pso+lm, with a budget of 3,000"),
        ("--patience 4 --decay 0.1", "3 × 4-6-3 by lm"),
        ("--hidden 5x4", "3 × 4-5-4-3 by bayes-lm"),
        ("--hidden 80x80 --budget 90", "by lbfgs"),
        ("--model rbf --members 1", "1 × 4-6-3"),
        ("--coding ordinal --members 1", "1 × 4-5-1"),
    ],
)
def test_the_users_network_and_algorithm_are_used(cli, flags, trainer):
    report = cli("train", "iris", *flags.split(), "--seed", 0, "--json").json
    assert trainer in report["decisions"][-1]
    assert report["metrics"]["test_error"] < 0.2


def test_without_test_rows_no_test_figure_is_given(cli):
    assert set(cli("train", "iris", "--test", 0, "--json").json["metrics"]) == {
        "train_error",
        "train_log_loss",
        "train_mse",
    }
    assert "there are no test rows" in cli("train", "iris", "--test", 0).out


def test_the_smallest_table_trains(cli, tmp_path):
    path = write_table(tmp_path / "t.csv", {"x": [1, 2, 3, 4, 5.5], "y": list("aabbc")})
    assert cli("train", path, "--seed", 0, "--json").json["rows"] == 5


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--target prize", 'Did you mean "price"'),
        ("--task sorting", "classification or regression"),
        ("--hidden 8y", "16x8"),
        ("--hidden 100000x100000", "weights"),
        ("-a lmm", '"lm"'),
        ("--folds 151", "between 2 and 150 folds"),
        ("--folds 3 --test 0.1", "Leave out --test"),
        ("--test 149", "single row"),
        ("--out nowhere/model.json", "there is no folder"),
        ("--out houses.csv", "would be lost"),
    ],
)
def test_bad_input_gets_one_line_and_loses_nothing(cli, table, monkeypatch, flags, message):
    monkeypatch.chdir(table.parent)
    before = table.read_bytes()
    code, out, err = cli("train", table, *flags.split())
    assert (code, out, len(err.splitlines())) == (2, "", 1)
    assert message in err
    assert table.read_bytes() == before


@pytest.mark.parametrize(
    ("file", "flags", "rows", "features", "metric", "most"),
    [
        ("tables/penguins.csv", "--target species", 344, 7, "test_error", 0.05),
        ("tables/winequality-red.csv", "--target quality", 1599, 11, "test_error", 0.45),
        ("tables/concrete.csv", "--target strength", 1030, 8, "test_rmse", 6.5),
        ("tables/auto-mpg.csv", "--target mpg", 398, 7, "test_rmse", 3.5),
        ("tables/ENB2012_data.xlsx", "--target Y1 --target Y2", 768, 8, "test_rmse", 2),
        ("tables/breast-cancer-wisconsin.data", "", 699, 9, "test_error", 0.07),
        ("tables/glass.csv", "--target type", 214, 9, "test_error", 0.42),
        ("proben1/cancer1.dt", "", 699, 9, "test_error", 0.04),
    ],
)
def test_real_tables_train(cli, reference_data, file, flags, rows, features, metric, most):
    report = cli("train", reference_data / file, *flags.split(), "--seed", 0, "--json").json
    assert (report["rows"], len(report["features"])) == (rows, features)
    assert report["metrics"][metric] < most
