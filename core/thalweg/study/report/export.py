"""Write a study's report: one self-contained page, and its tables and figures as files."""

import functools
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from thalweg.errors import InputError, ThalwegError, suggest
from thalweg.figures.charts import Chart
from thalweg.figures.tables import latex
from thalweg.files import atomic_write, check_output, make_folder, write_csv
from thalweg.parallel.pool import Failed, open_pool
from thalweg.study.analysis import records
from thalweg.study.analysis.results import Analysis
from thalweg.study.report import tables, text, wording
from thalweg.study.report.charts import charts, slug
from thalweg.study.report.verdict import METHOD, verdict

# Each format, and how its files begin: only those of an earlier report may be replaced.
_FORMATS = {
    "html": r"(?s)\s*<!DOCTYPE html>.{0,300}content=\"default-src 'none'; img-src data:;",
    "csv": r"problem,(algorithm,runs?|measure),",
    "md": r"### .*\n\n\| ",
    "tex": r"% Needs \\usepackage\{booktabs\}",
    "svg": r"(?s).{0,1000}Matplotlib",
    "pdf": r"(?s)%PDF.*Matplotlib",
    "png": r"(?s).{0,1000}Matplotlib",
}
_FIGURES_WORTH_A_WORKER = 8  # Fewer are drawn before a new process has imported matplotlib.


def write_report(
    analysis: Analysis, folder: Path, formats: Collection[str], force: bool
) -> list[Path]:
    """Write report.html, tables/ and figures/ in the given formats or in all; list the files."""
    for name in (formats := formats or _FORMATS):
        if name not in _FORMATS:
            hint, known = suggest(name, _FORMATS), ", ".join(_FORMATS)
            raise InputError(f'There is no format "{name}". {hint}Use: {known}.')
    files = {folder / name: content for name, content in _contents(analysis, formats)}
    # All are checked first, so that a refusal leaves no report half old and half new.
    for path in filter(Path.exists, files):
        check_output(path, _FORMATS[path.suffix[1:]], force=force)
    for path, content in files.items():
        make_folder(path.parent)
        if isinstance(content, bytes):
            with atomic_write(path, "wb") as file:
                file.write(content)
        else:
            header = list(dict.fromkeys(key for row in content for key in row))
            write_csv(path, header, ([row.get(key) for key in header] for row in content))
    return list(files)


def html(analysis: Analysis, template: str, **values: object) -> str:
    """Fill in "report.html" or "notebook.html". Each picks its tables from `tables`."""
    from thalweg.figures.pages import fill  # Jinja is slow to import, and the terminal needs none.

    values |= {"analysis": analysis, "findings": verdict(analysis), "method": METHOD}
    return fill(__package__, template, tables=tables, counted=wording.counted, **values)


def _contents(analysis: Analysis, formats: Collection[str]) -> Iterator[tuple[str, Any]]:
    """Yield each file's name, with its bytes or the records of a CSV file."""
    for sheet in (records.runs, records.summary, records.tests, records.ranks):
        if "csv" in formats and (rows := sheet(analysis)):
            yield f"tables/{sheet.__name__}.csv", list(map(records.flatten, rows))
    if "md" in formats:
        yield "tables/tables.md", text.markdown(analysis, detailed=True).encode()
    if "tex" in formats:
        yield "tables/tables.tex", latex(tables.all_tables(analysis, detailed=True)).encode()
    kinds = [k for k in ("svg", "pdf", "png") if k in formats or (k == "svg" and "html" in formats)]
    wanted = list(charts(analysis)) if kinds else []
    figures = list(zip(wanted, _render(wanted, analysis.outline.algorithms, kinds), strict=True))
    # Numbered, since two labels may have the same slug.
    numbers = {problem.label: str(k) for k, problem in enumerate(analysis.problems, start=1)}
    for chart, files in figures:
        stem = "-".join(filter(None, [numbers.get(chart.title), slug(chart.title), chart.kind]))
        yield from ((f"figures/{stem}.{kind}", files[kind]) for kind in kinds if kind in formats)
    if "html" in formats:
        page = html(analysis, "report.html", figures=figures, versions=records.versions(analysis))
        yield "report.html", page.encode()


def _render(
    wanted: list[Chart], algorithms: Sequence[str], kinds: Sequence[str]
) -> list[dict[str, bytes]]:
    """Return each chart's files. Drawing is most of a report's time, so many use all cores."""
    import loky

    render = functools.partial(_render_one, algorithms, kinds)
    workers = min(loky.cpu_count(), len(wanted) // _FIGURES_WORTH_A_WORKER)
    if workers < 2:
        return list(map(render, wanted))
    drawn = {}
    with open_pool(render, workers) as pool:
        for chart, files in pool.run(wanted):
            if isinstance(files, Failed):
                raise ThalwegError(f"Cannot draw {chart.title} {chart.kind}: {files.error}")
            drawn[chart] = files
    return [drawn[chart] for chart in wanted]


def _render_one(algorithms: Sequence[str], kinds: Sequence[str], chart: Chart) -> dict[str, bytes]:
    # Imported here so that only the processes that draw pay for matplotlib.
    from thalweg.figures.drawing import render

    return render(chart, algorithms, kinds)
