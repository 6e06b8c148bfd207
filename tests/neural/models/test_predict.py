import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest

from support.houses import NOISE, houses, write_table
from thalweg.cli.main import run

VERSION_1 = Path(__file__).with_name("model-v1.json")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    table, path = write_table(folder / "houses.csv", houses()), folder / "model.json"
    flags = ["--target", "price", "--target", "size", "--seed", "0", "--out", str(path)]
    assert run(["train", str(table), *flags]) == 0
    return path


@pytest.fixture
def predict(cli, tmp_path):
    def call(model, columns, *flags, header=True):
        return cli("predict", model, write_table(tmp_path / "new.csv", columns, header), *flags)

    return call


def read(text):
    rows = list(csv.reader(io.StringIO(text)))
    return {name: list(cells) for name, *cells in zip(*rows, strict=True)}


def test_rows_keep_their_order_and_gain_predictions(predict, model):
    new = houses(40, seed=1)
    found = read(predict(model, new).out)
    assert found["district"] == new["district"]
    errors = np.array(found["predicted_price"], float) - new["price"]
    assert np.sqrt(np.mean(errors**2)) < 1.5 * NOISE
    labels = ["large", "middling", "small"]
    probabilities = np.array([found[f"probability_{label}"] for label in labels], float)
    np.testing.assert_allclose(probabilities.sum(axis=0), 1)
    assert found["predicted_size"] == [labels[i] for i in probabilities.argmax(axis=0)]
    assert np.mean(np.array(found["predicted_size"]) == new["size"]) > 0.85


def test_columns_match_by_name_or_without_a_header_by_position(predict, model):
    new = houses(20, seed=1)
    expected = predict(model, new, "--json").json
    shouted = [district.upper() for district in new["district"]]
    shuffled = {" District": shouted, "extra": new["price"], "AREA": new["area"]}
    assert predict(model, shuffled, "--json").json == expected
    assert predict(model, new, "--json", header=False).json == expected
    inputs = {"area": new["area"], "district": new["district"]}
    assert predict(model, inputs, "--json", header=False).json == expected


def test_an_unseen_label_or_a_gap_gets_a_middle_answer_and_a_note(predict, model):
    new = {"area": [100, 100, 100, 100, ""], "district": ["west", "north", "moon", "", "east"]}
    result = predict(model, new, "--json")
    west, north, unseen, missing, no_area = result.json["predictions"]["predicted_price"]
    assert west < unseen < north
    assert missing == pytest.approx(unseen)
    assert 250 < no_area < 400
    assert "(moon)" in result.err
    assert "area: 1 missing cell" in result.err


def test_text_never_becomes_a_formula_and_no_column_is_overwritten(predict, model, tmp_path):
    new = {"area": [50, 60], "district": ["east", "west"], "predicted_price": ["=1+1", "@x"]}
    predict(model, new, "--out", tmp_path / "out.csv")
    found = read((tmp_path / "out.csv").read_text())
    assert found["predicted_price"] == ["'=1+1", "'@x"]
    assert float(found["predicted_price_new"][0]) > 300


@pytest.mark.parametrize(
    ("columns", "header", "message"),
    [
        ({"areas": [50, 60], "district": ["east"] * 2}, True, 'area. Did you mean "areas"?'),
        ({"area": [50, "6o", 70], "district": ["east"] * 3}, True, 'line 3, column "area"'),
        ({"a": [1, 2], "b": [1, 2], "c": [1, 2]}, False, "cannot be matched by name"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(predict, model, tmp_path, columns, header, message):
    code, _, err = predict(model, columns, "--out", tmp_path / "out.csv", header=header)
    assert code == 2
    assert message in err
    assert not (tmp_path / "out.csv").exists()


def test_a_version_1_file_still_predicts(predict):
    new = {"area": [60, 180], "district": ["north", "west"]}
    found = predict(VERSION_1, new, "--json").json["predictions"]
    assert found["predicted_size"] == ["small", "large"]
    assert found["predicted_price"] == pytest.approx([400, 420], abs=2 * NOISE)


def altered(change):
    def alter(text):
        document = json.loads(text)
        change(document)
        return json.dumps(document)

    return alter


@pytest.mark.parametrize(
    ("alter", "message"),
    [
        (lambda text: text[: len(text) // 2], "is damaged: it is cut short"),
        (lambda text: "area,district\n1,east\n", "is not a Thalweg model"),
        (lambda text: "", "is not a Thalweg model"),
        (lambda text: '{"version": 1}', "is not a Thalweg model"),
        (altered(lambda d: d.update(version=3)), "version 3, and this Thalweg reads up to"),
        (altered(lambda d: d.pop("cleaner")), "is damaged: 'cleaner' is missing"),
        (altered(lambda d: d["features"].pop()), "is damaged: the cleaner does not fit"),
        (altered(lambda d: d["cleaner"]["fill"].__setitem__(0, None)), "is not all numbers"),
        (altered(lambda d: d["heads"][0]["labels"].pop()), "does not fit its targets"),
        (altered(lambda d: d["heads"][0]["networks"].clear()), "the shares do not fit"),
        (altered(lambda d: d["heads"][0]["networks"][0].clear()), "is damaged"),
        (altered(lambda d: d.update(heads=7)), "is damaged"),
    ],
)
def test_a_damaged_or_newer_model_gets_one_line(predict, tmp_path, alter, message):
    (path := tmp_path / "model.json").write_text(alter(VERSION_1.read_text()))
    code, out, err = predict(path, houses(5))
    assert (code, out, len(err.splitlines())) == (2, "", 1)
    assert message in err


def test_the_spelling_of_a_missing_cell_is_remembered(cli, predict, tmp_path):
    columns, path = houses(), tmp_path / "model.json"
    columns["area"][:3] = [-999] * 3
    table = write_table(tmp_path / "old.csv", columns)
    cli("train", table, "--drop", "size", "--missing", -999, "--out", path)
    new = {"area": [-999, "", 50], "district": ["east"] * 3}
    coded, blank, _ = predict(path, new, "--json").json["predictions"]["predicted_price"]
    assert coded == pytest.approx(blank)


def test_csv_is_not_written_under_the_name_of_a_workbook(predict, model, tmp_path):
    code, _, err = predict(model, houses(5), "--out", tmp_path / "out.xlsx")
    assert code == 2
    assert "out.csv" in err


def test_a_label_is_recognised_whatever_rows_come_with_it(cli, predict, tmp_path):
    additives = ["None", "5%", "wax"] * 20
    columns = {"additive": additives, "wear": [0.1, 10.2, 30.3] * 20}
    table, path = write_table(tmp_path / "old.csv", columns), tmp_path / "wear.json"
    assert cli("train", table, "--seed", 0, "--out", path).code == 0
    for additive, wear in [("None", 0.1), ("5%", 10.2)]:
        alone = predict(path, {"run": [1], "additive": [additive]}, "--json")
        assert alone.json["predictions"]["predicted_wear"] == pytest.approx([wear], abs=1)
