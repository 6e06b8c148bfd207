"""Charts, tables and pages of plain data, with no study behind them."""

import numpy as np
import pytest

from thalweg.figures.charts import Line, Lines
from thalweg.figures.drawing import draw
from thalweg.figures.latex import latex
from thalweg.figures.tables import Table


@pytest.mark.parametrize(
    ("y", "scale"), [([1, 2], "linear"), ([1, 1e3], "log"), ([-1, 1e3], "linear")]
)
def test_an_axis_is_logarithmic_where_its_values_span_decades(y, scale):
    chart = Lines("fit", "", "", "x", {"model": Line(np.array([1.0, 2.0]), np.array(y))}, "y")
    (axes,) = draw(chart, ["model"]).axes
    assert axes.get_yscale() == scale
    assert axes.get_ylim()[0] <= min(y) < max(y) <= axes.get_ylim()[1]


def test_a_table_is_built_by_columns():
    table = Table("100%")
    table.add("name", ["a|b", "c"])
    table.add("value", ["1", "2"], bold_rows=[1])
    assert table.markdown().splitlines()[-2:] == [r"| a\|b | 1 |", "| c | **2** |"]
    assert r"c & \textbf{2} \\" in latex([table])
    assert r"\caption{100\%.}" in latex([table])
