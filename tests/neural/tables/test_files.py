"""Files as people save them give the clean file's table, or a message that names the cause."""

import csv
import datetime as dt
import io
import re

import numpy as np
import openpyxl
import pytest
import scipy.io
from hypothesis import given, settings
from hypothesis import strategies as st

import thalweg
from thalweg_neural.tables import ReadOptions, read_table, reader

CLEAN = """town,area,price
Århus,50.5,1200
Köln,61.25,1500
Århus,70,1710
Köln,82.5,2050
Århus,95.75,2300
"""
ROWS = [line.split(",") for line in CLEAN.splitlines()]
HEADER, BODY = CLEAN.split("\n", 1)


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "flats.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, ReadOptions(**options))

    return read


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(raw := io.BytesIO())
    return raw.getvalue()


def assert_is_the_clean_table(table, names=("town", "area", "price")):
    town, area, price = map(table.column, names)
    assert len(table.columns) == 3
    assert (town.kind, area.kind, price.kind) == ("text", "number", "number")
    labels, codes = town.categories()
    assert [labels[code] for code in codes] == ["Århus", "Köln", "Århus", "Köln", "Århus"]
    assert area.numbers().tolist() == [50.5, 61.25, 70, 82.5, 95.75]
    assert price.numbers().tolist() == [1200, 1500, 1710, 2050, 2300]


SAVED = {
    "clean": CLEAN,
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "excel unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "no final newline": CLEAN.rstrip(),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "bars": CLEAN.replace(",", " | "),
    "aligned": "".join(f"{a:>8} {b:>9}\t{c}  \n" for a, b, c in ROWS),
    "spaces and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "all quoted": "".join(", ".join(f'"{cell}"' for cell in row) + "\n" for row in ROWS),
    "excel hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Flats for rent,,\n,,\n" + CLEAN,
    "bare title": "Flats, by town\n\n" + CLEAN,
    "export details": "Exported:,2024-01-31\nRows:,5\n\n" + CLEAN,
    "padded export details": "Exported:,2024-01-31,\nRows:,5,\n,,\n" + CLEAN,
    "comments": "# Source: a, b\n# Rows: 5\n" + CLEAN,
    "header as a comment": "# " + CLEAN,
    "spaced header as a comment": "# " + CLEAN.replace(",", " "),
    "group names": "Place,Figures,\n" + CLEAN,
    "units": f"{HEADER}\n,m²,EUR\n{BODY}",
    "units in brackets": f"{HEADER}\n[-],[sq ft],[£/month]\n{BODY}",
    "blank rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in the data": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "trailing separator in the header": f"{HEADER},\n{BODY}",
    "empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "totals": CLEAN + "Total,360,8760\n",
    "footnote": CLEAN + "\nSource: the town halls\n",
    "code fence": f"```csv\n{CLEAN}```\n",
    "matlab comments": "% Flats for rent, by town\n% " + CLEAN.replace(",", " ") + "% the end\n",
    "matlab rows": HEADER + "\n" + BODY.replace("\n", ";\n"),
    "struck-out rows": CLEAN.replace(",", " ").replace("Köln", "# Bonn 7 9\nKöln"),
    "ruled": f"{HEADER}\n____,-----,======\n{BODY}---,---,---\n",
    "symbols as units": f"{HEADER}\nK,um,N\n{BODY}",
    "header repeated": CLEAN.replace("Köln", f"{HEADER}\nKöln"),
    "statistics": CLEAN + "Min,50.5,1200\nMax,95.75,2300\n",
    "average apart": CLEAN + "\nAverage,72,1752\n",
    "units with words": f"{HEADER}\ntype,in (m²),1990=100\n{BODY}",
    "units spelt out": f"{HEADER}\nname,metres,thousand euros\n{BODY}",
    "units repeated": f"{HEADER}\n-,m²,EUR\n{BODY}".replace("Köln", f"{HEADER}\n-,m²,EUR\nKöln"),
    "a group for each name": "Place,Size,Cost\n" + CLEAN,
    "long preamble": "".join(f"Setting {n}: on\n" for n in range(70)) + CLEAN,
    "long padded preamble": "".join(f"Setting {n}: on,,\n" for n in range(300)) + CLEAN,
    "untidy names": CLEAN.replace(HEADER, " Town ,AREA,\u00a0Price"),
}
SHEET = [ROWS[0], *([town, float(area), int(price)] for town, area, price in ROWS[1:])]
SAVED |= {
    "sheet": workbook(Data=SHEET),
    "sheet of text": workbook(Data=[[cell.replace(".", ",") for cell in row] for row in ROWS]),
    "after a cover": workbook(Cover=[["Flats"], ["Made in", 2024]], Empty=[], Data=SHEET),
    "offset sheet": workbook(Data=[[], [None, "Flats"], *([None, *row] for row in SHEET)]),
    "side note": workbook(Data=[*SHEET[:2], [*SHEET[2], None, "check this"], *SHEET[3:]]),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_saved_form_gives_the_clean_table(read, how):
    assert_is_the_clean_table(read(SAVED[how]))


@pytest.mark.parametrize(
    "content",
    [
        BODY,
        BODY.replace(",", ";").replace(".", ","),
        "Flats for rent\n" + BODY,
        "# a note\n" + BODY,
    ],
)
def test_without_a_header_no_row_is_lost(read, content):
    table = read(content)
    assert not table.has_header
    assert_is_the_clean_table(table, ("column1", "2", "Column 3"))


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        ("colour,size\nred,big\nred,small\nblue,big\n", ("colour", "size"), 3),
        ("red,big\nred,small\nblue,big\n", ("column1", "column2"), 3),
        ("0,1,2\n0.5,3.5,1\n1.5,2.5,0\n", ("0", "1", "2"), 2),
        ("0,1,2\n3,4,5\n6,7,8\n", ("column1", "column2", "column3"), 3),
        ("land,2019,2020,2021\nPeru,1,2,3\nMali,4,5,6\n", ("land", "2019", "2020", "2021"), 2),
        ("400,402,404,406,408,y\n.1,.2,.1,.3,.2,7\n", ("400", "402", "404", "406", "408", "y"), 1),
        (",y\n0,5\n1,7\n", ("column1", "y"), 2),
        ('"x" "y"\n"1" 5 6\n"2" 7 8\n', ("column1", "x", "y"), 2),
        ("x y\nAnn 5 6\nBo 7 8\nCy 9 1\n", ("column1", "x", "y"), 3),
        ("Month,0\n2024-01,5.5\n2024-02,7.5\n", ("Month", "0"), 2),
        (",a,b\n1,yes,no\n2,no,no\n", ("column1", "a", "b"), 2),
        ("item,Jan-24,Feb-24\nnuts,1,2\nbolts,3,4\n", ("item", "Jan-24", "Feb-24"), 2),
        ("x,x,y\n1,2,3\n", ("x", "x (2)", "y"), 1),
        ("£,€\n£5,€1\n£7,€2\n".encode("cp1252"), ("£", "€"), 2),
        (
            "Station,12\nUnit,mm\n\nday,rain\n2024-01-01,3\n2024-01-02,4\n2024-01-03,5\n",
            ("day", "rain"),
            3,
        ),
        ("#,name,age\n1,Ann,30\n2,Bo,40\n", ("#", "name", "age"), 2),
        ("Monthly sales\n1,5\n2,25\n3\n", ("Monthly sales",), 3),
        ("when,y\n2024-01-31 10:00,1\n2024-01-31 11:00,2\n", ("when", "y"), 2),
        ("Load (N)  Wear [mm]\n1  2.5\n3  4.5\n", ("Load (N)", "Wear [mm]"), 2),
        ("% Fat,% Water\n1,2\n3,4\n", ("% Fat", "% Water"), 2),
        ("name,age\nAnn,30\nBo,40\nMax,50\n", ("name", "age"), 3),
        ("tags,y\na;b,1\nc;d,2\n", ("tags", "y"), 2),
        ("a,b,c\nAnn,NA,NA\nBo,1,2\nCy,3,4\n", ("a", "b", "c"), 3),
        ("Ann,,\nBo,1,2\nCy,3,4\nDi,5,6\n", ("column1", "column2", "column3"), 4),
        ("?,?,3\n1,2,3\n4,5,6\n", ("column1", "column2", "column3"), 3),
        ("size,y\nS,\nM,2\nL,3\n", ("size", "y"), 3),
        ("kind,y\nTotal,1\nPart,2\nTotal,3\n", ("kind", "y"), 3),
        ('y\n1\n""\n3\n', ("y",), 3),
        ("name,town\nAnn,Rome\n", ("name", "town"), 1),
        ('note,y\n"two\nlines",1\n"a, b",2\n', ("note", "y"), 2),
    ],
)
def test_the_header_and_the_rows_are_told_apart(read, content, names, rows):
    table = read(content)
    assert (table.names, len(table)) == (names, rows)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEADER, "no rows of data"),
        (CLEAN.replace(",1710", ""), 'line 4 has 2 cells, but the header has 3.*"price"'),
        (CLEAN.replace(",1200", ""), "line 2 has 2 cells"),
        (CLEAN.replace(",50.5,1200", ""), "line 2 has 1 cell,"),
        (CLEAN + "Köln\n", "line 7 has 1 cell,"),
        (CLEAN.replace("61.25", "61,25"), 'line 3 has 4 cells.*"1500"'),
        (CLEAN.replace("\n", ",\n").replace(",70", ""), "line 4 has 2 cells"),
        ("day,y\n1,1,5\n2,2,5\n3,7,5\n", "line 2 has 3 cells, but the header has 2"),
        (BODY.replace(",1710", ""), "line 3 has 2 cells, but the other rows have 3"),
        (BODY.replace(",1710", ",1710,9"), "line 3 has 4 cells"),
        ("5\n1,2,3\n4,5,6\n7,8,9\n", "line 1 has 1 cell,"),
        (CLEAN.replace("Köln", '"Köln', 1), "line 3: a cell opens a quote"),
        (CLEAN.replace("Köln", '"Köln'), "line 3: a cell opens a quote"),
        ("1,2,x3\n4,5,6\n7,8,9\n", 'line 1, column 3: "x3".*--header yes'),
        (bytes(range(256)) * 20, "not a workbook, nor text"),
        (b"PK\x03\x04 cut short", "cannot be opened as a workbook"),
    ],
)
def test_what_cannot_be_read_is_named(read, content, message):
    with pytest.raises(thalweg.InputError, match=f"^flats.csv.*{message}"):
        read(content)


def test_whatever_is_skipped_is_noted(read):
    table = read(f"Flats,,\n{HEADER}\n,m²,EUR\n{BODY}Total,360,8760\n")
    assert [note.split(":")[0] for note in table.notes] == [
        "Skipped line 1 as a title",
        "Skipped line 3 as units",
        "Skipped line 9 as totals",
    ]


@pytest.mark.parametrize("lines", [70, 1500])
@pytest.mark.parametrize("separator", ",;\t ")
@pytest.mark.parametrize(
    "setting", ["Setting {}: on", "Gain{0}|{0}", "Channel {0} = {0}.5 V", "# note {}", "-----"]
)
def test_a_preamble_longer_than_the_data_is_skipped_and_noted(read, setting, separator, lines):
    preamble = "".join(setting.format(n) + "\n" for n in range(lines))
    data = "t|u|v|w\n" + "".join(f"{n}|{n}.5|3|4\n" for n in range(60))
    table = read((preamble + data).replace("|", separator))
    assert (table.names, len(table)) == (("t", "u", "v", "w"), 60)
    assert table.notes[0].startswith(f"Skipped lines 1 to {lines} as")


@pytest.mark.parametrize(
    ("heading", "names"),
    [
        ("Inlet,Outlet,Pump\nflow,flow,power", "Inlet flow,Outlet flow,Pump power"),
        ("Inlet,Inlet,Outlet\nflow,heat,flow", "Inlet flow,Inlet heat,Outlet flow"),
        ("Trial 7,,\nInlet,,Outlet\nflow,heat,flow", "Inlet flow,Inlet heat,Outlet flow"),
        ("Run,In,,Out,\n,flow,heat,flow,heat", "Run,In flow,In heat,Out flow,Out heat"),
        (",In,,,Out,,\nRun,x,y,z,x,y,z", "Run,In x,In y,In z,Out x,Out y,Out z"),
        ("Run,Inlet,,Pump\n,flow,heat,power", "Run,flow,heat,power"),
        (",2019,,2020,\nid,buy,sell,buy,sell", "id,2019 buy,2019 sell,2020 buy,2020 sell"),
        ("Inlet,Outlet,Pump\nflow,flow,power\nl/s,l/s,kW", "Inlet flow,Outlet flow,Pump power"),
        (",In,In,Out\n,low,top,top\nrun,,,", "run,In low,In top,Out top"),
        ("A,,,B\nx,,y,x\nlo,hi,lo,lo", "A x lo,A x hi,A y lo,B x lo"),
        ("speed,load,power\nkm/h,in (kN),1990=100", "speed,load,power"),
        ("speed,load,power\nknots,short tons,Index (2015 = 100)", "speed,load,power"),
        ("length,width,mass\nm,m,kg", "length,width,mass"),
        ("Station,Oslo\nyear,rain", "year,rain"),
        ("Station,Oslo\nSpeed (km/h),Load (kN)", "Speed (km/h),Load (kN)"),
    ],
)
def test_a_heading_of_several_rows_gives_one_name_for_each_column(read, heading, names):
    rows = [line.split(",") for line in heading.splitlines()]
    rows += [[row + column / 2 for column in range(len(rows[0]))] for row in range(6)]
    text = "".join(",".join(map(str, row)) + "\n" for row in rows)
    for table in (read(text), read(workbook(Data=rows))):
        assert (",".join(table.names), len(table)) == (names, 6)


def test_a_merged_cell_counts_in_each_of_its_rows_and_columns(read):
    rows = [["Site", "Inlet", None, "Outlet"], [None, "flow", "heat", "flow"]]
    rows += [["north", 1, 2, 3], [None, 4, 5, 6], ["south", 7, 8, 9], [None, 1, 2, 3]]
    book = openpyxl.Workbook()
    for row in [[], *rows]:
        book.active.append([None, *row])
    for cells in ("B2:B3", "C2:D2", "B4:B5"):
        book.active.merge_cells(cells)
    book.save(raw := io.BytesIO())
    table = read(raw.getvalue())
    assert table.names == ("Site", "Inlet flow", "Inlet heat", "Outlet flow")
    assert list(table.column("site").cells()) == ["north", "north", "south", ""]


def test_any_row_of_a_heading_finds_its_column(read):
    table = read("Inlet,Outlet,Pump\nflow,flow,power\n1,2,3\n")
    assert table.column("power") is table.column("Pump") is table.column("pump_power")
    with pytest.raises(thalweg.InputError, match='"Inlet flow" and "Outlet flow"'):
        table.column("flow")
    table = read("Inlet,Outlet,Pump\nflow,heat,power\n1,2,3\n")
    assert table.column("power") is table.column("Pump") is table.column("pump_power")


def test_a_first_row_of_declared_gaps_is_data(read):
    assert len(read("x,y\nn.d.,n.d.\n1,2\n3,4\n", missing=("n.d.",))) == 3


def test_a_sheets_durations_are_hours_and_its_last_day_is_no_date(read):
    rows = [
        ["took", "at", "until"],
        [dt.timedelta(hours=26, minutes=30), dt.time(7, 15), dt.date(2024, 2, 1)],
        [dt.timedelta(seconds=4.5), dt.time(0), dt.datetime(9999, 12, 31, 23, 59, 59)],
    ]
    table = read(workbook(Data=rows))
    took, at, until = table.columns
    assert (took.numbers().tolist(), at.numbers().tolist()) == ([26.5, 4.5 / 3600], [7.25, 0])
    assert until.dates().astype(str).tolist() == ["2024-02-01T00:00:00", "NaT"]
    assert "read as hours" in table.notes[0]
    assert '"9999-12-31 23:59:59" means "no date"' in table.notes[2]


@pytest.mark.parametrize("separator", ",\t ")
def test_too_many_columns_are_refused(read, separator):
    with pytest.raises(thalweg.InputError, match="limit of 100,000 columns"):
        read((separator.join("1" * 100_001) + "\n") * 3)


def test_line_numbers_count_blank_lines_and_line_breaks_in_cells(read):
    rows = "".join(f"r{n},{n}\n" for n in range(30_000))
    table = read(f'Title\n\nname,y\n"two\nlines",1\n\n{rows}last,1O\n')
    assert len(table) == 30_002
    with pytest.raises(thalweg.InputError, match='line 30007, column "y": "1O" is not a number'):
        table.column("y").numbers()


def test_options_override_what_is_worked_out(read):
    assert read("1,2\n3,4\n", header="yes").names == ("1", "2")
    assert len(read(CLEAN, header="no")) == 6
    assert_is_the_clean_table(read("1,2,3\n4,5,6\n" + CLEAN, skip=2))
    assert_is_the_clean_table(read(CLEAN.replace(",", ":"), separator=":"))
    assert read("город,y\nОмск,1\n".encode("cp1251"), encoding="cp1251").names == ("город", "y")
    for options, message in [
        ({"encoding": "utf-9"}, "not a text encoding"),
        ({"encoding": "ascii"}, "not ascii text"),
        ({"separator": "::"}, "cannot be a separator"),
        ({"sheet": "1"}, "not a workbook"),
    ]:
        with pytest.raises(thalweg.InputError, match=message):
            read(CLEAN, **options)


def test_sheets_are_chosen_by_name_or_position(read):
    book = workbook(First=SHEET, Second=[["z"], [1], [2]])
    assert 'Read sheet "First" of 2' in read(book).notes[0]
    assert read(book, sheet=" second").names == read(book, sheet="2").names == ("z",)
    with pytest.raises(thalweg.InputError, match=r'no sheet "Secnd"\. Did you mean "Second"'):
        read(book, sheet="Secnd")


def test_a_sheet_keeps_its_dates_its_points_and_its_row_numbers(read):
    rows = [[], ["day", "x", "y"], [dt.date(2024, 2, 1), 1.234, 1]]
    day, x, y = read(
        workbook(Data=[*rows, [dt.datetime(2024, 2, 2, 10), "2,5", "#DIV/0!"]])
    ).columns
    assert day.dates().astype(str).tolist() == ["2024-02-01T00:00:00", "2024-02-02T10:00:00"]
    assert x.numbers().tolist() == [1.234, 2.5]
    with pytest.raises(thalweg.InputError, match='row 4, column "y": "#DIV/0!"'):
        y.numbers()


def test_columns_are_found_loosely_and_misses_get_suggestions(read):
    table = read("Unit Price,b,B\n1,2,3\n")
    assert table.column("unit_price") is table.column("UnitPrice") is table.column("1")
    assert [table.column(name).cell(0) for name in "bB"] == ["2", "3"]
    assert table.find("1") is None
    with pytest.raises(thalweg.InputError) as error:
        table.column("unit prize")
    assert str(error.value) == (
        'flats.csv has no column "unit prize". Did you mean "Unit Price"? '
        "Columns: Unit Price, b, B."
    )


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    path = tmp_path / "huge.csv"
    with path.open("wb") as file:
        file.truncate(reader.MAX_TEXT_BYTES + 500_000_000)  # sparse: it takes no space
    with pytest.raises(
        thalweg.InputError, match=r"2\.5 GB, over the limit of 2 GB.*8 GB of memory"
    ):
        read_table(path)


def test_a_wrong_path_is_named(tmp_path):
    (tmp_path / "flats.csv").touch()
    with pytest.raises(thalweg.InputError, match=r'Did you mean "flats\.csv"'):
        read_table(tmp_path / "flat.csv")
    with pytest.raises(thalweg.InputError, match="cannot be read"):
        read_table(tmp_path)


TEXT = st.text('abé ,;"\t\n', min_size=1, max_size=6).map(lambda text: f"k{text}z")
NUMBER = st.floats(-1e12, 1e12).map(lambda value: f"{value:.17e}")


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(NUMBER, TEXT, NUMBER), min_size=1, max_size=8), st.sampled_from(",;\t|"))
def test_what_the_csv_module_writes_comes_back(tmp_path_factory, rows, separator):
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([("x", "label", "y"), *rows])
    table = read_table(path)
    assert list(table.rows()) == rows
    assert table.column("y").numbers().tolist() == [float(row[2]) for row in rows]


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from([*'1,,;.\n\n\t "#-a', "NA", "1/2/03", "Total"]), max_size=25))
def test_any_text_gives_a_table_or_an_input_error(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "noise.csv"
    path.write_text("".join(pieces))
    try:
        table = read_table(path)
        assert len(table) > 0 < len(table.columns)
        for column in table.columns:
            assert len(column.categories()[1]) == len(column.missing) == len(table)
            (column.dates if column.kind == "date" else column.numbers)()
    except thalweg.InputError as error:
        assert str(error).startswith("noise.csv")  # noqa: PT017 - either outcome is allowed


@pytest.mark.parametrize(
    ("name", "rows", "columns", "missing"),
    [
        ("auto-mpg.csv", 398, 9, 6),
        ("breast-cancer-wisconsin.data", 699, 11, 16),
        ("ENB2012_data.xlsx", 768, 10, 0),
        ("penguins.csv", 344, 8, 19),
        ("winequality-red.csv", 1599, 12, 0),
    ],
)
def test_public_tables_have_their_published_shape(reference_data, name, rows, columns, missing):
    table = read_table(reference_data / "tables" / name)
    assert (len(table), len(table.columns)) == (rows, columns)
    assert np.sum([column.missing for column in table.columns]) == missing


def test_a_mat_file_is_refused_with_the_way_to_export_it(read):
    scipy.io.savemat(raw := io.BytesIO(), {"X": np.eye(3)})
    with pytest.raises(thalweg.InputError, match=r"MAT-file.*writematrix"):
        read(raw.getvalue())
