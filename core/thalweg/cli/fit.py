"""`thalweg fit`."""

import math
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from thalweg import terminal
from thalweg.api.fitting import Fit, curve_fit
from thalweg.api.fitting.table import TableFit, lay_over
from thalweg.cli import fit_output
from thalweg.cli.variables import parse_range
from thalweg.errors import InputError
from thalweg.plugins.tables import read_columns
from thalweg.problems.variables import Integer, Real


def command(
    data: Annotated[Path, typer.Argument(help="A table, such as a CSV or Excel file.")],
    formula: Annotated[str, typer.Argument(help='Such as "y = a * exp(-x / tau)".')],
    start: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="A start; the fit finds those that are not given."),
    ] = None,
    var: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=RANGE", help="Bounds: tau=1:50, or tau=0: with one end open."),
    ] = None,
    loss: Annotated[
        Literal["squared", "soft_l1", "huber", "cauchy"],
        typer.Option(help="The last three resist outliers."),
    ] = "squared",
    sigma: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Each row's relative standard deviation.")
    ] = None,
    absolute_sigma: Annotated[
        bool, typer.Option("--absolute-sigma", help="Take --sigma at face value.")
    ] = False,
    level: Annotated[float, typer.Option(help="The probability of intervals and bands.")] = 0.95,
    budget: Annotated[int | None, typer.Option(help="The most evaluations.")] = None,
    seed: Annotated[int | None, typer.Option(help="Try other guesses at a start.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write a figure, the rows and the result.")
    ] = None,
    force: terminal.ForceFlag = False,
    as_json: terminal.JsonFlag = False,
) -> None:
    """Fit a formula to a table's columns. Any name that is not a column is a parameter.

    Example: thalweg fit cooling.csv "temp = room + excess * exp(-secs / tau)"
    """
    if not 0 < level < 1:
        raise InputError(f"--level must be between 0 and 1, such as 0.95, not {level:g}.")
    if absolute_sigma and sigma is None:
        raise InputError("--absolute-sigma needs --sigma, the column of standard deviations.")
    starts = {name: _number(name, text) for name, text in _assignments(start, "--start").items()}
    bounds = {name: _range(name, text) for name, text in _assignments(var, "--var").items()}
    if out is not None:
        fit_output.check_folder(out, data, force)
    table = read_columns(data)
    job = lay_over(table, formula, [*starts, *bounds], sigma)
    if left_out := len(table.lines) - len(job.rows):
        terminal.note(f"Left out {left_out:,} of {len(table.lines):,} rows, which lack a value.")
    keywords = {"loss": loss, "absolute_sigma": absolute_sigma, "budget": budget, "seed": seed}
    result = _fit(job, starts, bounds, keywords)
    if as_json:
        terminal.print_json(fit_output.document(job, result, level))
    else:
        fit_output.show(job, result, level)
    if out is not None and math.isfinite(result.fun):
        written = fit_output.write_folder(out, job, result, level)
        terminal.note(f"Wrote {', '.join(written)} in {out}.")
    if not result.success:
        raise typer.Exit(1)


def _fit(job: TableFit, starts: dict[str, float], bounds: dict[str, Any], keywords: Any) -> Fit:
    p0 = {name: starts.get(name) for name in job.parameters}
    ranges = {name: bounds.get(name, (None, None)) for name in job.parameters}
    shown = sys.stderr.isatty()
    return curve_fit(
        job.model, job.x, job.y, p0, bounds=ranges, sigma=job.sigma, progress=shown, **keywords
    )


def _assignments(texts: list[str] | None, flag: str) -> dict[str, str]:
    """Read `a=1,b=2`, which may be spread over several flags."""
    values: dict[str, str] = {}
    for item in ",".join(texts).split(",") if texts else []:
        name, _, value = map(str.strip, item.partition("="))
        if not name or not value:
            example = "tau=100" if flag == "--start" else "tau=1:50"
            raise InputError(f'Cannot read {flag} "{item}". Write it as {example}.')
        if name in values:
            raise InputError(f'{flag} names "{name}" twice.')
        values[name] = value
    return values


def _number(name: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f'The value of {name} must be a number, not "{text}".') from None


def _range(name: str, text: str) -> Real | Integer:
    """Read a range whose ends may be open, or one number, which fixes the parameter."""
    if ":" not in text:
        return Real(_number(name, text), _number(name, text))
    low, high, *kind = text.split(":")
    ends = [low.strip() or "-inf", high.strip() or "inf"]
    return parse_range(":".join([*ends, *kind]), f"--var {name}={text}")
