import json
from pathlib import Path

import numpy as np
import pytest

import thalweg
import thalweg_neural
from support.houses import houses, write_table
from thalweg.cli.main import run


def trained(folder, columns, *flags):
    table, path = write_table(folder / "old.csv", columns), folder / "model.json"
    assert run(["train", str(table), "--seed", "0", "--out", str(path), *flags]) == 0
    return path


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    rate, cost, girth = np.random.default_rng(0).uniform(5, 50, (3, 100)).round(1)
    columns = {"rate": [f"{r}%" for r in rate], "cost": [f"€{c}" for c in cost], "girth": girth}
    return trained(tmp_path_factory.mktemp("shop"), columns | {"total": rate + cost + girth})


@pytest.fixture
def predict(cli, shop, tmp_path):
    def call(*flags, **cells):
        row = {"rate": "19%", "cost": "€40", "girth": 20} | cells
        table = write_table(tmp_path / "new.csv", {name: [c] * 2 for name, c in row.items()})
        return cli("predict", shop, table, *flags)

    return call


def test_rows_like_those_of_training_stay_quiet(predict):
    result = predict("--json")
    assert result.json["predictions"]["predicted_total"] == pytest.approx([79, 79], abs=1)
    assert result.err == predict(girth=51).err == ""


@pytest.mark.parametrize(("name", "cell"), [("rate", 19), ("cost", "$40"), ("girth", "20%")])
def test_a_column_in_other_units_is_refused(predict, name, cell):
    code, out, err = predict(**{name: cell})
    assert (code, out) == (2, "")
    assert f'"{name}"' in err


@pytest.mark.parametrize(
    ("name", "cell"), [("girth", 2000), ("girth", 0.02), ("rate", 0.19), ("cost", 40)]
)
def test_a_doubtful_column_is_predicted_from_and_named(predict, name, cell):
    code, out, err = predict(**{name: cell})
    assert (code, len(out.splitlines()), len(err.splitlines())) == (0, 3, 1)
    assert err.startswith(name)


def test_a_date_long_after_training_is_named(tmp_path):
    days = np.datetime64("2020-01-01") + np.arange(60)
    model = thalweg_neural.load(trained(tmp_path, {"day": days, "level": np.arange(60) / 7}))
    with pytest.warns(UserWarning, match="day: 1 row far outside .* such as 2031-05-06"):
        model.predict({"day": np.array(["2031-05-06"], "datetime64[ns]")})


def test_an_escape_sequence_stays_text_on_stdout_and_whole_in_a_file(predict, tmp_path):
    assert "\\x1b[2J" in (out := predict(remark="a\x1b[2J\x9b").out)
    assert not {"\x1b", "\x9b"} & set(out)
    predict("--out", tmp_path / "out.csv", remark="a\x1b[2J")
    assert "a\x1b[2J" in (tmp_path / "out.csv").read_text()


def test_counts_and_amounts_stop_at_zero_and_a_temperature_does_not(tmp_path):
    heat = np.random.default_rng(0).uniform(10, 40, 120).round(1)
    columns = {"heat": heat, "ices": np.maximum(heat - 30, 0) * 2.5, "guests": heat.round() - 8}
    flags = ["--target", "ices", "--target", "guests", "--target", "night"]
    model = thalweg_neural.load(trained(tmp_path, columns | {"night": heat - 8.25}, *flags))
    ices, guests, night = model.predict(np.linspace(0, 40, 81)[:, None]).T
    assert ices.min() == guests.min() == 0
    assert night.min() < -3


def test_an_estimator_predicts_no_negative_amount():
    pytest.importorskip("sklearn")
    X = np.linspace(10, 40, 60)[:, None]
    model = thalweg_neural.NetworkRegressor(random_state=0).fit(X, np.maximum(X[:, 0] - 30, 0))
    assert model.predict(X).min() == 0


def test_a_frame_a_path_and_an_array_give_what_the_command_does(cli, tmp_path):
    pandas = pytest.importorskip("pandas")
    path, new = trained(tmp_path, houses(), "--drop", "size"), houses(9, seed=1)
    table, model = write_table(tmp_path / "new.csv", new), thalweg_neural.load(path)
    expected = cli("predict", path, table, "--json").json["predictions"]["predicted_price"]
    frame = pandas.DataFrame(new)
    for data in (table, str(table), new, frame.iloc[:, ::-1], frame[[*model.features]].to_numpy()):
        assert model.predict(data).tolist() == expected
    frame.loc[0, ["area", "district"]] = None
    with pytest.warns(UserWarning, match="1 missing cell") as caught:
        assert model.predict(frame)[1:] == pytest.approx(expected[1:])
    assert len(caught) == 2
    with pytest.raises(thalweg.InputError, match=r"use \[row\]"):
        model.predict([100, "east"])


def test_classes_come_back_as_they_were_written(tmp_path):
    x = np.linspace(-1, 1, 40)
    model = thalweg_neural.load(trained(tmp_path, {"x": x, "sign": np.where(x > 0, 1, -1)}))
    assert model.predict([[-0.8], [0.8]]).tolist() == [-1, 1]
    assert model.probabilities([[0.8]])[0, 1] > 0.8


@pytest.mark.parametrize("version", [1, 2])
def test_a_file_of_each_version_loads(version):
    model = thalweg_neural.load(Path(__file__).with_name(f"model-v{version}.json"))
    size, price = model.predict({"area": [60, 180], "district": ["north", "west"]}).T
    assert size.tolist() == ["small", "large"]
    assert price.tolist() == pytest.approx([400, 420], abs=10)


def test_a_model_given_as_a_network_is_pointed_to_load(shop):
    with pytest.raises(thalweg.InputError, match=r"thalweg_neural\.load"):
        thalweg_neural.Network.from_dict(json.loads(shop.read_text()))


@pytest.mark.parametrize("command", ["train", "predict", "forecast"])
def test_out_replaces_only_the_commands_own_output(cli, shop, tmp_path, command):
    table, out = shop.with_name("old.csv"), tmp_path / "out"
    words = {
        "train": [table, "--budget", 20],
        "predict": [shop, table],
        "forecast": [table, "--value", "girth", "--hidden", 0],
    }[command]
    for foreign in ("import os\n", "step,loss\n1,2\n", '{"format": "thalweg-journal"}\n'):
        out.write_text(foreign)
        code, _, err = cli(command, *words, "--out", out)
        assert (code, out.read_text()) == (2, foreign)
        assert "--force" in err
    assert cli(command, *words, "--out", out, "--force").code == 0
    assert cli(command, *words, "--out", out).code == 0
    assert cli(command, *words, "--out", table, "--force").code == 2


def test_predictions_that_someone_has_added_to_are_kept(predict, tmp_path):
    out = tmp_path / "out.csv"
    assert predict("--out", out, total="").code == predict("--out", out, total="").code == 0
    sheet = out.read_text()
    for edited in (sheet.replace(",,", ",81,", 1), sheet.replace("\n", ",checked\n")):
        out.write_text(edited)
        assert (predict("--out", out, total="").code, out.read_text()) == (2, edited)
