"""The reader printed in the manual, which imports nothing of ours, agrees with `predict`."""

import json
import re
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from support.houses import houses, write_table

PAGE = Path(__file__).parents[3] / "docs" / "model-format.md"


def sales(rows, seed):
    columns = houses(rows, seed)
    columns["sold"] = [datetime(2020, 1, 1) + timedelta(hours=67 * row) for row in range(rows)]
    columns["area"][::9] = [None] * len(columns["area"][::9])
    columns["grade"] = [["A", "a", "best."][row % 3] for row in range(rows)]
    columns["agent_id"] = [float(row % 4) for row in range(rows)]
    return columns


@pytest.mark.parametrize(
    "flags",
    [
        "--target price --target size",
        "--target price --outliers keep --hidden 3x2 --activation softsign --output logistic",
        "--target size --coding ordinal --activation logistic --budget 300",
        "--target size --model rbf --loss mse --budget 300",
    ],
)
def test_the_manuals_reader_runs_a_model(cli, tmp_path, flags):
    source = re.search(r"# file: run_model.py\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)[1]
    assert "thalweg" not in source
    exec(source, reader := {})

    path, table = tmp_path / "model.json", write_table(tmp_path / "old.csv", sales(150, 0))
    assert cli("train", table, *flags.split(), "--seed", 0, "--out", path).code == 0
    model = json.loads(path.read_text("utf-8"))
    new = sales(12, 1)
    new["area"][1:3], new["district"][3:6] = [5000.0, -900.0], ["NORTH", "moon", None]
    new["sold"][7], new["grade"][8] = None, "Best"
    expected = cli("predict", path, write_table(tmp_path / "new.csv", new), "--json").json

    for row, cells in enumerate(zip(*new.values(), strict=True)):
        found = reader["predict"](model, dict(zip(new, cells, strict=True)))
        assert len(found) == flags.count("--target")
        named = {f"probability_{label}": p for label, p in found.get("size", {}).items()}
        named |= {"predicted_price": found["price"]} if "price" in found else {}
        assert named == pytest.approx({name: expected["predictions"][name][row] for name in named})
