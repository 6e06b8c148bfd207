"""`thalweg forecast`: the next values of one series or many, with a test against baselines."""

import io
import re
from pathlib import Path
from typing import Annotated

import typer

import thalweg
from thalweg.files import check_output, write_csv
from thalweg.terminal import ForceFlag, JsonFlag, note, print_json
from thalweg_neural.commands.flags import Command, check_csv_name, option_flags
from thalweg_neural.forecast import options, report
from thalweg_neural.forecast.backtest import run_forecast
from thalweg_neural.forecast.model import Trainer
from thalweg_neural.forecast.sample import locate
from thalweg_neural.forecast.series import series_from
from thalweg_neural.tables import ReadOptions, read_table


@option_flags
def forecast(
    data: Annotated[str, typer.Argument(help="A table file, or `visits` for the sample.")],
    *,
    algorithm: Annotated[
        str | None,
        typer.Option(
            "--algorithm", "-a", metavar="SPEC", help="Train the networks with this, not bayes-lm."
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="Write the next values to this CSV file.")
    ] = None,
    force: ForceFlag = False,
    json: JsonFlag = False,
    series: options.SeriesOptions,
    forecast: options.ForecastOptions,
    windows: options.WindowOptions,
    model: options.ModelOptions,
    reading: ReadOptions,
) -> None:
    """Forecast the next values of one series or many, tested on the latest ones.

    Examples:
      thalweg forecast passengers.csv --value passengers --horizon 12
      thalweg forecast sales.csv --value amount --time day --group shop --out next.csv
    """
    path, series = locate(data, series)
    trainer = Trainer(model, thalweg.algorithm(algorithm) if algorithm else None)
    history = series_from(read_table(path, reading), series)
    if out is not None:
        # Only the whole header tells a forecast from data with a column called "step".
        write_csv(header := io.StringIO(), report.header(history), [])
        check_output(out, re.escape(header.getvalue()), force=force, inputs=[path])
        check_csv_name(out)
    for remark in history.notes:
        note(remark)
    outcome = run_forecast(history, windows, forecast, trainer)
    for remark in report.remarks(history, outcome):
        note(remark)
    if json:
        print_json(report.document(history, outcome))
    else:
        report.show(history, outcome, with_values=out is None)
    if out is not None:
        write_csv(out, report.header(history), report.rows(history, outcome))
        note(f"Wrote the next values to {out}.")


@thalweg.hookimpl
def thalweg_command() -> Command:
    """Register `thalweg forecast`."""
    return forecast
