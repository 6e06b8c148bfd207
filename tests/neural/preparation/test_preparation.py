import attrs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import thalweg
from support.houses import houses, write_table
from thalweg_neural.preparation import features
from thalweg_neural.preparation.cleaner import Cleaner
from thalweg_neural.preparation.examples import from_table
from thalweg_neural.preparation.features import Feature, encode
from thalweg_neural.preparation.options import ColumnOptions
from thalweg_neural.preparation.variables import Variable
from thalweg_neural.tables import read_table

ROWS = 60
AMOUNTS = np.random.default_rng(0).random(ROWS).round(4).tolist()
BIG = np.random.default_rng(0).choice(np.arange(10**5, 10**6), ROWS, replace=False).tolist()


@pytest.fixture
def examples(tmp_path):
    def read(columns, header=True, **options):
        table = read_table(write_table(tmp_path / "t.csv", columns, header))
        return from_table(table, ColumnOptions(**options))

    return read


def cycle(values):
    return np.resize(values, ROWS).tolist()


@pytest.mark.parametrize(
    ("name", "values", "options", "classes"),
    [
        ("y", ["a", "b", "c"], {}, 3),
        ("y", [0.5, 2.5], {}, 2),
        ("y", range(10), {}, 10),
        ("y", range(11), {}, 0),
        ("y", [0.5, 1.5, 2.5], {}, 0),
        ("letter_class", range(15), {}, 15),
        ("y", range(4), {"task": "regression"}, 0),
        ("y", range(15), {"task": "classification"}, 15),
        ("y", range(15), {"categorical": ("y",)}, 15),
    ],
)
def test_a_target_holds_classes_or_a_quantity(examples, name, values, options, classes):
    (target,) = examples({"x": AMOUNTS, name: cycle(list(values))}, **options).targets
    assert len(target.labels) == classes


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("n", list(range(1, ROWS + 1)), None),
        ("CustomerId", cycle(range(25)), None),
        ("Sample code number", BIG, None),
        ("remark", [f"note {i}" for i in range(ROWS)], None),
        ("blank", [""] * ROWS, None),
        ("store_id", cycle([3, 7, 12]), "category"),
        ("income", BIG, "number"),
        ("year", list(range(1950, 1950 + ROWS)), "number"),
        ("pipe ID", AMOUNTS, "number"),
        ("humid", cycle(range(25)), "number"),
    ],
)
def test_ids_and_free_text_are_left_out_and_measurements_are_not(examples, name, values, kind):
    found = examples({name: values, "x": AMOUNTS, "y": AMOUNTS[::-1]})
    assert {v.name: v.kind for v in found.inputs}.get(name) == kind
    assert any(note.startswith("Left out") and name in note for note in found.notes) == (not kind)


def test_decisions_about_inputs_can_be_overridden(examples):
    columns = {"id": list(range(ROWS)), "zone": cycle([1, 2, 3]), "x": AMOUNTS, "y": AMOUNTS[::-1]}
    found = examples(columns, keep=("ID",), categorical=("zone",), drop=("x",))
    assert [(v.name, v.kind) for v in found.inputs] == [("id", "number"), ("zone", "category")]


def test_a_counter_that_is_the_only_input_is_used(examples):
    assert [v.name for v in examples({"t": list(range(ROWS)), "y": AMOUNTS}).inputs] == ["t"]


def test_rows_without_a_target_are_counted_and_left_out(examples):
    found = examples({"x": AMOUNTS, "y": ["", "NA", *AMOUNTS[2:]]})
    assert found.inputs[0].values.tolist() == AMOUNTS[2:]
    assert "Left out for want of a target: 2 rows." in found.notes


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ([7] * ROWS, {}, "same value in every row"),
        ([f"name {i}" for i in range(ROWS)], {}, "too many to learn as classes"),
        (["1.5", "2,x", *AMOUNTS[2:]], {}, 'line 3, column "y"'),
        (cycle(["a", "b"]), {"task": "regression"}, 'column "y"'),
        (AMOUNTS[:3] + [""] * (ROWS - 3), {}, "needs at least 5"),
        (AMOUNTS, {"target": ("y",), "drop": ("y",)}, "both dropped and asked for"),
        (AMOUNTS, {"drop": ("x",)}, "no column to learn from"),
    ],
)
def test_a_target_that_cannot_be_learned_is_refused(examples, target, options, message):
    with pytest.raises(thalweg.InputError, match=message):
        examples({"x": AMOUNTS, "y": target}, **options)


def test_labels_come_from_training_rows_and_others_are_unknown():
    variable = Variable("v", "category", np.array([0, 2, 2, 1, np.nan]), ("a", "b", "c"))
    feature = Feature.fit(variable, np.arange(3))
    assert feature.labels == ("a", "c")
    expected = [[1, 0], [0, 1], [0, 1], [np.nan] * 2, [np.nan] * 2]
    np.testing.assert_array_equal(encode([feature], [variable], np.arange(5)), expected)


@pytest.mark.parametrize(
    ("step", "count", "cycles"),
    [(1, 400, (365.2425, 7)), (30.4, 40, (365.2425,)), (1 / 24, 72, (1,)), (365, 9, ())],
)
def test_dates_get_the_seasons_that_they_can_show(step, count, cycles):
    days = Variable("when", "date", 19_000.0 + step * np.arange(count))
    assert Feature.fit(days, np.arange(count)).cycles == cycles


def test_too_many_cells_are_refused_with_an_estimate():
    wide = Feature("v", "category", tuple(map(str, range(features.MOST_CELLS // 10**5 + 1))))
    with pytest.raises(thalweg.InputError, match=r"would take 4\.0 GB"):
        encode([wide], [], np.arange(10**5))


def test_gaps_get_the_median_or_a_labels_share():
    inputs = np.array([[1, 2, 3, 10, np.nan], [0, 0, 0, 1, np.nan], [np.nan] * 5]).T
    assert Cleaner.fit(inputs, classes=False).fill.tolist() == [2.5, 0.25, 0]


def test_a_wild_cell_is_pulled_in_unless_outliers_are_kept():
    inputs = np.array([*AMOUNTS, 1e9])[:, None]
    cleaned = Cleaner.fit(inputs, classes=False).apply(inputs.copy())[:, 0]
    assert cleaned[:-1].tolist() == AMOUNTS
    assert 1 < cleaned[-1] < 100
    assert Cleaner.fit(inputs, classes=False, tame=False).apply(inputs.copy())[-1, 0] == 1e9


CELLS = st.floats(-1e150, 1e150) | st.sampled_from([np.nan, 0.0, 1.0])


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(arrays(float, (12, 2), elements=CELLS), arrays(float, (8, 2), elements=CELLS), st.booleans())
def test_cleaning_gives_finite_values_in_their_old_order(training, new, classes):
    cleaner = Cleaner.fit(training, classes)
    assert np.isfinite(cleaner.apply(new.copy())).all()
    cleaned = cleaner.apply(np.sort(np.nan_to_num(new), axis=0))
    assert (np.diff(cleaned, axis=0) >= -1e-9 * (cleaner.high - cleaner.low)).all()


def test_a_table_problem_learns_nothing_from_its_test_rows(tmp_path):
    def trained(columns):
        path = write_table(tmp_path / "houses.csv", columns)
        problem = thalweg.problem(f"{path}:target=price,split=ordered,test=30,hidden=3")
        return thalweg.minimize(problem, algorithm="lm", budget=500, seed=0)

    columns = houses()
    columns["area"][3] = ""
    clean = trained(columns)
    columns["area"][-30:] = [1e6 * area for area in columns["area"][-30:]]
    wild = trained(columns)
    assert wild.model.to_dict() == clean.model.to_dict()
    assert wild.metrics["test_rmse"] > clean.metrics["test_rmse"]


def test_every_key_of_a_table_problem_is_a_flag_of_train(cli):
    from thalweg_neural.problems.table import TableProblemOptions

    usage = cli("train", "--help").out
    assert [key for key in attrs.fields_dict(TableProblemOptions) if f"--{key} " not in usage] == []
