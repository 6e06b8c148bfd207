"""What `thalweg fit` prints, and what it writes with `--out`."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from thalweg import terminal
from thalweg.api.fitting import Fit
from thalweg.api.fitting.table import TableFit
from thalweg.arrays import Matrix, Vector
from thalweg.errors import InputError
from thalweg.figures.charts import Fitted, Line
from thalweg.files import atomic_write, check_output, to_json, write_csv
from thalweg.terminal import number

# Each file of the folder, and how it begins.
_OPENINGS = {
    "fit.png": r"(?s).{0,1000}Matplotlib",
    "fit.svg": r"(?s).{0,1000}Matplotlib",
    "fit.csv": r".*,fitted,low,high,residual\n",
    "fit.json": r'\{\s*"formula": ',
}
_CURVE_POINTS = 600


def document(job: TableFit, result: Fit, level: float) -> dict[str, Any]:
    """Return the result's fields, with the formula and the intervals."""
    return {
        "formula": _formula(job),
        **result.to_dict(),
        "rows": len(job.y),
        "level": level,
        "interval": None if result.covariance is None else result.interval(level),
    }


def show(job: TableFit, result: Fit, level: float) -> None:
    """Print the parameters, the figures of the fit, and how it ended."""
    terminal.say(terminal.text(_formula(job), "bold"))
    terminal.say()
    if math.isfinite(result.fun):
        _show_parameters(result, level)
        terminal.say()
        terminal.show_table(["fit", ""], _facts(job, result))
        terminal.say()
    terminal.say(terminal.text(result.message, "green" if result.success else "yellow"))


def _show_parameters(result: Fit, level: float) -> None:
    if result.covariance is None:
        terminal.show_table(
            ["parameter", "value"], [(k, number(v, 7)) for k, v in result.x.items()]
        )
        return
    rows = []
    for name, ends in result.interval(level).items():
        value, error = result.x[name], result.stderr[name]
        # Enough digits to show the error, however small it is beside the value.
        is_known = value != 0 and 0 < error < math.inf
        digits = min(max(math.ceil(math.log10(abs(value) / error)) + 2, 4), 12) if is_known else 7
        rows.append(
            [name, number(value, digits), number(error, 3), *(number(e, digits) for e in ends)]
        )
    share = f"{100 * level:g}%"
    terminal.show_table(
        ["parameter", "value", "standard error", f"{share} low", f"{share} high"], rows
    )


def _facts(job: TableFit, result: Fit) -> list[tuple[str, str]]:
    is_plain = result.loss == "squared"
    facts = [
        ("rows", number(len(job.y))),
        ("sum of squares" if is_plain else f"{result.loss} loss", number(result.fun, 7)),
    ]
    if result.noise is not None:
        facts.append(("noise" if job.sigma is None else "noise, in sigmas", number(result.noise)))
    if is_plain and job.sigma is None and np.ptp(job.y):
        facts.append(("R²", number(1 - result.fun / (len(job.y) * float(job.y.var())), 6)))
    return [*facts, ("evaluations", f"{round(result.spent):,} of {result.budget:,}")]


def check_folder(folder: Path, data: Path, force: bool) -> None:
    """Refuse a folder in which something would be lost."""
    if folder.is_file():
        check_output(folder, "(?!)", force=force, inputs=[data])  # No file is of a folder's kind.
    elif folder.is_dir():
        for name, opening in _OPENINGS.items():
            check_output(folder / name, opening, force=force, inputs=[data])


def write_folder(folder: Path, job: TableFit, result: Fit, level: float) -> list[str]:
    """Write the figure, each row beside its fitted value, and the result. List the files."""
    from thalweg.figures.drawing import render

    try:
        if folder.is_file():
            folder.unlink()
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from None
    fitted, band = _curve(result, job.x, len(job.y), level)
    ends = np.full((2, len(fitted)), None) if band is None else band
    columns = [*job.x.values(), job.y, fitted, *ends, job.y - fitted]
    header = [*job.x, job.left.text, "fitted", "low", "high", "residual"]
    write_csv(folder / "fit.csv", header, zip(*(each.tolist() for each in columns), strict=True))
    with atomic_write(folder / "fit.json") as file:
        file.write(to_json(document(job, result, level), indent=2) + "\n")
    for kind, content in render(
        _chart(job, result, fitted, band, level), [], ("png", "svg")
    ).items():
        with atomic_write(folder / f"fit.{kind}", "wb") as file:
            file.write(content)
    return list(_OPENINGS)


def _chart(job: TableFit, result: Fit, fitted: Vector, band: Matrix | None, level: float) -> Fitted:
    """Plot against the one independent column, or against the fitted values if there are more."""
    if len(job.x) == 1:
        ((label, x),) = job.x.items()
        # Evenly spaced, and also as dense as the data are, which may be spaced by decades.
        shares = np.linspace(0, 1, _CURVE_POINTS)
        grid = np.union1d(x.min() + np.ptp(x) * shares, np.quantile(x, shares))
        curve = Line(grid, *_curve(result, {label: grid}, len(grid), level))
    else:
        label, x, order = f"fitted {job.left.text}", fitted, np.argsort(fitted)
        curve = Line(x[order], x[order], None if band is None else band[:, order])
    return Fitted(
        kind="fit",
        title=_formula(job),
        caption="The data and the fitted curve, above the residuals.",
        x_label=label,
        y_label=job.left.text,
        points=Line(x, job.y),
        residuals=job.y - fitted,
        curve=curve,
        band_label=f"{100 * level:g}% band",
    )


def _curve(
    result: Fit, x: dict[str, Vector], count: int, level: float
) -> tuple[Vector, Matrix | None]:
    values = np.broadcast_to(result.model(x), count)
    if result.covariance is None:
        return values, None
    return values, np.array([np.broadcast_to(end, count) for end in result.band(x, level)])


def _formula(job: TableFit) -> str:
    return f"{job.left.text} = {job.right.text}"
