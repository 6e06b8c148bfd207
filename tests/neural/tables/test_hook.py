"""The core reads small sheets through the built-in reader, and loses nothing in silence."""

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import thalweg

NAN = np.nan


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "runs.csv").write_text(text)
        return thalweg.read_columns(tmp_path / "runs.csv")

    return read


def test_a_column_comes_as_typed_and_as_numbers_with_its_lines(read):
    runs = read("id;width;kind;value\n\n1;0,5;NA;failed\n2;1.234,5;007;\n")
    assert runs.cells == {
        "id": ["1", "2"],
        "width": ["0,5", "1.234,5"],
        "kind": ["NA", "007"],
        "value": ["failed", ""],
    }
    np.testing.assert_equal(
        runs.numbers, {"id": [1, 2], "width": [0.5, 1234.5], "kind": [NAN, 7], "value": [NAN, NAN]}
    )
    assert runs.where(1) == "runs.csv, line 4"


def test_an_ambiguous_number_is_not_guessed(read, capsys):
    np.testing.assert_equal(read("id;x\n1;1,234\n2;7\n").numbers["x"], [NAN, 7])
    assert 'line 2, column "x": "1,234" may have a decimal mark or' in capsys.readouterr().err


def test_what_is_left_out_is_printed(read, capsys):
    assert read("Week 3,\nx,value\n1,2\n3,4\nTotal,6\n").cells["x"] == ["1", "3"]
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("Skipped line")) == ("", 2)


def test_a_sheet_names_its_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in [[], ["x", "value"], [0.25, None]]:
        book.active.append(row)
    book.save(tmp_path / "runs.xlsx")
    runs = thalweg.read_columns(tmp_path / "runs.xlsx")
    assert (runs.cells, runs.where(0)) == ({"x": ["0.25"], "value": [""]}, "runs.xlsx, row 3")


CELL = st.sampled_from(["", "", "1", "-0.25", "1e-05", "tree", "m", "None", "failed", "True"])


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(CELL, CELL, CELL), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_a_tiny_sheet_with_gaps_comes_back_whole(tmp_path_factory, rows, separator):
    rows = [("id", "rate", "booster", "value"), *((str(n), *row) for n, row in enumerate(rows, 1))]
    path = tmp_path_factory.getbasetemp() / "tiny.csv"
    path.write_text("".join(separator.join(row) + "\n" for row in rows))
    expected = {name: cells for name, *cells in zip(*rows, strict=True)}
    assert thalweg.read_columns(path).cells == expected
