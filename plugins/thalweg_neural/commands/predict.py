"""`thalweg predict`: a model and a table in, the table with predictions out."""

import sys
from pathlib import Path
from typing import Annotated

import attrs
import typer

import thalweg
from thalweg.files import check_output, write_csv
from thalweg.terminal import ForceFlag, JsonFlag, note, print_json
from thalweg_neural.commands.flags import Command, check_csv_name, option_flags
from thalweg_neural.tables import ReadOptions, read_table

# It ends with the added columns; any that follow them are someone's own.
_ADDED = "(?:predicted|probability)_"
_HEADER = rf'(?=.*,"?predicted_).*,(?:{_ADDED}[^,\n]*|"{_ADDED}[^"\n]*")\n'


@option_flags
def predict(
    model: Annotated[Path, typer.Argument(help="A file written by `thalweg train --out`.")],
    data: Annotated[Path, typer.Argument(help="A table with the model's input columns.")],
    *,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the CSV here instead of printing it.")
    ] = None,
    force: ForceFlag = False,
    json: JsonFlag = False,
    reading: ReadOptions,
) -> None:
    """Add a model's predictions, and its class probabilities, to each row of a table.

    Examples:
      thalweg predict houses.json new-houses.csv --out priced.csv
    """
    from thalweg_neural.models import prediction
    from thalweg_neural.models.file import load_model
    from thalweg_neural.preparation.variables import counted

    trained = load_model(model)
    table = read_table(data, attrs.evolve(reading, missing=reading.missing + trained.missing))
    if out:
        blank = [column.name for column in table.columns if not any(column.cells())]
        check_output(out, _HEADER, force=force, inputs=[model, data], blank=blank)
        check_csv_name(out)
    columns, doubts = prediction.predict(trained, table)
    for line in (*table.notes, *doubts):
        note(line)
    if out or not json:
        added = zip(*columns.values(), strict=True)
        rows = (old + new for old, new in zip(table.rows(), added, strict=True))
        write_csv(out or sys.stdout, [*table.names, *columns], rows)
    if json:
        print_json({"rows": len(table), "predictions": columns})
    elif out:
        note(f"Wrote {counted(len(table), 'row')} to {out}.")


@thalweg.hookimpl
def thalweg_command() -> Command:
    """Register `predict`."""
    return predict
