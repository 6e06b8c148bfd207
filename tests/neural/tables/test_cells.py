"""Cells become numbers, dates and categories; a typo or an ambiguity is never guessed at."""

import numpy as np
import pytest

import thalweg
from thalweg_neural.tables import ReadOptions, read_table


@pytest.fixture
def column(tmp_path):
    def column(cells, separator=";", beside="a", **options):
        lines = [f'"{cell}"{separator}"{beside}"\n' for cell in cells]
        path = tmp_path / "t.csv"
        path.write_text(f"x{separator}other\n" + "".join(lines), encoding="utf-8")
        return read_table(path, ReadOptions(**options)).column("x")

    return column


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1e3", " -.5 ", "+2.", "１２", "−3"], [1000, -0.5, 2, 12, -3]),
        (["1,5", "2", "1,234", "1,5E-2"], [1.5, 2, 1.234, 0.015]),
        (["1,234.5", "2,000", "12,34,567"], [1234.5, 2000, 1234567]),
        (["1.234,5", "2.000", "7"], [1234.5, 2000, 7]),
        (["1\u00a0234,5", "2\u202f000"], [1234.5, 2000]),
        (["1'234.5", "7"], [1234.5, 7]),
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["1,234", "0,125"], [1.234, 0.125]),
        (["$1,200.50", "-$3", "($4.5)", "7"], [1200.5, -3, -4.5, 7]),
        (["1.5D+03", "-2.0d-01", "<missing>"], [1500, -0.2, np.nan]),
        (["12,5 €", "3 €"], [12.5, 3]),
        (["7:30", "26:15", "-0:45"], [7.5, 26.25, -0.75]),
        (["12:30 AM", "12:30 pm", "1:00 PM"], [0.5, 12.5, 13]),
        (["07.10.00", "07.00.00", "18.45.00"], [7 + 1 / 6, 7, 18.75]),
        (["50%", "12.5 %"], [0.5, 0.125]),
        (["1", "", "?", "NA", "n/a", "NaN", "-", "NULL", "#N/A"], [1, *[np.nan] * 8]),
        (["1,234"] * 11_000 + ["1,5"], [1.234] * 11_000 + [1.5]),
        (["n.a."] + ["7"] * 11_000 + ["1,5"], [np.nan] + [7] * 11_000 + [1.5]),
    ],
)
def test_numbers_in_their_spellings(column, cells, values):
    read = column(cells)
    assert read.kind == "number"
    np.testing.assert_array_equal(read.numbers(), values)
    np.testing.assert_array_equal(read.missing, np.isnan(values))


@pytest.mark.parametrize(
    ("cell", "point", "comma"), [("1,234", 1234, 1.234), ("1.234", 1.234, 1234)]
)
def test_an_ambiguous_mark_needs_proof_or_an_option(column, cell, point, comma):
    with pytest.raises(thalweg.InputError, match=f'line 3, column "x": "{cell}" may.*--decimal'):
        column(["7", cell]).numbers()
    assert (
        column([cell], decimal="point").numbers() == column([cell], beside="0.5").numbers() == point
    )
    assert (
        column([cell], decimal="comma").numbers() == column([cell], beside="0,5").numbers() == comma
    )


def test_a_point_is_decimal_where_commas_separate(column):
    assert column(["1.234"], ",", beside="1,5").numbers() == 1.234


@pytest.mark.parametrize("row", [0, 3, 5])
@pytest.mark.parametrize(
    "typo", ["1O", "about 5", "1.2.3", "1_000", "10²", "inf", "1e999", "#REF!", "2,5"]
)
def test_one_typo_is_an_error_and_not_a_category(column, typo, row):
    cells = ["1.5", "2.5", "3.5", "4.5", "5.5", "6.5"]
    cells[row] = typo
    read = column(cells)
    assert read.kind == "number"
    with pytest.raises(thalweg.InputError, match=f'line {row + 2}, column "x": "{typo}"'):
        read.numbers()


@pytest.mark.parametrize("cells", [["5%", "5"], ["$5", "€5"], ["59:30", "1:02:03"], ["1:30", "2"]])
def test_mixed_units_are_refused(column, cells):
    with pytest.raises(thalweg.InputError, match="not in the unit of"):
        column(cells).numbers()


def test_further_spellings_of_missing(column):
    read = column(["1", "-999.0", "Unknown", "2"], missing=("-999", "unknown"))
    np.testing.assert_array_equal(read.numbers(), [1, np.nan, np.nan, 2])
    assert read.missing.tolist() == [False, True, True, False]


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["0", "1", "2", "3+"] * 5, "text"),
        ([*map(str, range(30)), *["unknown"] * 15], "number"),
        ([*map(str, range(30)), *(f"PC {n}" for n in range(10))], "text"),
        (["2024-01-31", "2024-02-01", "soon"], "date"),
        (["2023", "2024"], "number"),
        (["NA", ""], "empty"),
    ],
)
def test_kinds(column, cells, kind):
    assert column(cells).kind == kind


@pytest.mark.parametrize(
    ("cells", "labels", "codes"),
    [
        (["Dream", "dream ", "Dream", "ＤＲＥＡＭ", "Dream.", "?"], ("Dream",), [0] * 5 + [-1]),
        (["Köln", "Ko\u0308ln", "New  York", "Köln"], ("Köln", "New York"), [0, 0, 1, 0]),
        (["AA", "Aa", "aa"], ("AA", "Aa", "aa"), [0, 1, 2]),
        (["+", "-", "None"], ("+", "-", "None"), [0, 1, 2]),
        (["10", "2.0", "2", "-0", ""], ("0", "2", "10"), [2, 1, 1, 0, -1]),
        (["NA", "SA", "AF", ""], ("AF", "NA", "SA"), [1, 2, 0, -1]),
        (["NA", "EU", "APAC"], ("EU", "NA", "APAC"), [1, 0, 2]),
        (["Na", "Cl", "K", "N/A"], ("Cl", "K", "Na"), [2, 0, 1, -1]),
        (["NA", "yes", "no"], ("no", "yes"), [-1, 1, 0]),
        (["NA", "YES", "NO"], ("NO", "YES"), [-1, 1, 0]),
        (["NA", "M", "F"], ("F", "M"), [-1, 1, 0]),
        (["07:00", "08:30"], ("07:00", "08:30"), [0, 1]),
        (["007", "8"], ("007", "8"), [0, 1]),
        (
            ["9007199254740993", "9007199254740992"],
            ("9007199254740992", "9007199254740993"),
            [1, 0],
        ),
    ],
)
def test_categories(column, cells, labels, codes):
    found, indices = column(cells).categories()
    assert (found, indices.tolist()) == (labels, codes)


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        *(
            (cell, "2024-01-31")
            for cell in (
                *("2024-01-31", "2024/1/31", "20240131", "31/01/2024", "1/31/2024", "31.01.24"),
                *(
                    "31 Jan 2024",
                    "31-Jan-24",
                    "31JAN2024",
                    "January 31st, 2024",
                    "Wed, 31 Jan 2024",
                ),
            )
        ),
        ("01.02.2024", "2024-02-01"),
        ("1949-02", "1949-02-01"),
        ("Feb-49", "1949-02-01"),
        ("2/2024", "2024-02-01"),
        ("Sept 2024", "2024-09-01"),
        ("2024 Q3", "2024-07-01"),
        ("2024-W05", "2024-01-29"),
        ("2024-01-31T10:30:15.250Z", "2024-01-31T10:30:15"),
        ("1/31/2024 12:05 AM", "2024-01-31T00:05"),
        ("14/06/2021 07.30.00", "2021-06-14T07:30"),
        ("FY2019", "2019-01-01"),
        ("31.01.2024 24:00", "2024-02-01"),
    ],
)
def test_dates_in_their_spellings(column, cell, moment):
    np.testing.assert_array_equal(column([cell, "NA"]).dates(), np.array([moment, "NaT"], "M8[s]"))


def test_the_order_of_day_and_month_needs_proof_or_an_option(column):
    def first(cells, **options):
        return str(column(cells, **options).dates()[0])[:10]

    assert first(["01/02/2024", "13/02/2024"]) == first(["01/02/2024"], dates="dmy") == "2024-02-01"
    assert first(["01/02/2024", "02/13/2024"]) == first(["01/02/2024"], dates="mdy") == "2024-01-02"
    monthly = [f"{month}/1/{year}" for year in (85, 86) for month in range(2, 13)]
    assert first(monthly) == "1985-02-01"
    assert first(["17-01-07"], dates="ymd") == "2017-01-07"
    with pytest.raises(thalweg.InputError, match=r'line 3.*"2024-02-01" or "2024-01-02".*--dates'):
        first(["01/01/2024", "01/02/2024"])
    with pytest.raises(thalweg.InputError, match="or ymd"):
        first(["17-01-07", "17-01-08", "17-01-09"])


@pytest.mark.parametrize("bad", ["2023-02-29", "2024-13-01", "soon", "2024-01-31 25:00"])
def test_a_bad_date_is_named(column, bad):
    with pytest.raises(thalweg.InputError, match=f'line 4, column "x": "{bad}" is not a'):
        column(["2024-01-30", "2024-01-31", bad]).dates()


def test_a_change_of_offset_keeps_hours_and_days_evenly_spaced(column):
    hours = column(["2024-03-31T01:00+01:00", "2024-03-31T03:00+02:00"]).dates()
    days = column(["2024-03-31T00:00+01:00", "2024-04-01T00:00+02:00"]).dates()
    assert np.diff(hours) == np.timedelta64(1, "h")
    assert np.diff(days) == np.timedelta64(1, "D")


def test_na_is_a_label_if_a_model_learnt_it_as_one(column):
    assert column(["NA", "NA"]).categories(["NA", "SA"])[1].tolist() == [0, 0]
    assert column(["NA", "SA"]).categories(["AF", "SA"])[1].tolist() == [-1, 0]
    assert column(["NA", "SA"], missing=("NA",)).categories()[1].tolist() == [-1, 0]


def test_a_doubtful_na_is_remarked_on(column):
    assert "NA is a label" in column(["NA", "SA"]).remark()
    assert "NA is read as missing" in column(["NA", "EMEA", "APAC"]).remark()


@pytest.mark.parametrize("stand_in", ["9999-12-31", "31.12.9999", "0001-01-01", "1900-01-01"])
def test_a_stand_in_for_no_date_is_missing(column, stand_in):
    read = column([stand_in, "2024-01-31"])
    assert read.dates().astype(str).tolist() == ["NaT", "2024-01-31T00:00:00"]
    assert stand_in in read.remark()


def test_a_day_among_its_neighbours_is_no_stand_in(column):
    assert not np.isnat(column(["1900-01-01", "1901-01-01"]).dates()).any()


def test_two_digit_years_do_not_cut_a_run_of_years_in_two(column):
    years = column([f"Jan-{year}" for year in range(35, 45)]).dates().astype("M8[Y]")
    assert years.astype(str).tolist() == [str(year) for year in range(1935, 1945)]


def test_numbers_are_dates_under_a_name_that_says_so(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text(
        "sale_date,StartDate,candidates,date_count\n45322,20240131,45322,3\nNA,NA,NA,NA\n"
    )
    columns = read_table(path).columns
    assert [column.kind for column in columns] == ["date", "date", "number", "number"]
    for column in columns[:2]:
        assert column.dates().astype(str).tolist() == ["2024-01-31T00:00:00", "NaT"]


def test_no_end_is_missing_among_dates_written_as_numbers(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("end_date,EndDate\n45322,20240131\n2958465,99991231\n")
    for column in read_table(path).columns:
        assert column.dates().astype(str).tolist() == ["2024-01-31T00:00:00", "NaT"]
