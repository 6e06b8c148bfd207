"""Write a study's report: one self-contained page, and its tables and figures as files."""

import functools
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from thalweg.errors import InputError, ThalwegError, suggest
from thalweg.figures.charts import Chart
from thalweg.figures.latex import latex
from thalweg.files import atomic_write, check_output, make_folder, write_csv
from thalweg.parallel.pool import Failed, open_pool
from thalweg.study.analysis import records
from thalweg.study.analysis.results import Analysis
from thalweg.study.report import coco, tables, text, wording
from thalweg.study.report.charts import problem_charts, series_names, study_charts
from thalweg.study.report.matrix import matrix_table
from thalweg.study.report.verdict import headline, method, verdict
from thalweg.study.report.wording import slug

# Each format, and how its files begin: only those of an earlier report may be replaced.
_FORMATS = {
    "html": r"(?s)\s*<!DOCTYPE html>.{0,300}content=\"default-src 'none'; img-src data:;",
    "csv": r"problem,(algorithm,runs?|measure),",
    "md": r"### .*\n\n\| ",
    "tex": r"% Needs \\usepackage\{booktabs\}",
    "svg": r"(?s).{0,1000}Matplotlib",
    "pdf": r"(?s)%PDF.*Matplotlib",
    "png": r"(?s).{0,1000}Matplotlib",
    "coco": r"suite = 'bbob', funcId|% f evaluations \| ",
}
_USUAL_FORMATS = [name for name in _FORMATS if name != "coco"]
# Beyond this, their figures would take many minutes to draw, and the page would be slow to open.
_MOST_PROBLEMS_IN_DETAIL = 60
_FIGURES_WORTH_A_WORKER = 8  # Fewer are drawn before a new process has imported matplotlib.


class _Figure(NamedTuple):
    """A chart, the name of its files, and the label of its problem if it has one."""

    chart: Chart
    stem: str
    problem: str | None
    is_on_page: bool


def write_report(
    analysis: Analysis, folder: Path, formats: Collection[str], force: bool
) -> list[Path]:
    """Write report.html, tables/ and figures/ in the given formats or the usual; list the files."""
    for name in (formats := formats or _USUAL_FORMATS):
        if name not in _FORMATS:
            hint, known = suggest(name, _FORMATS), ", ".join(_FORMATS)
            raise InputError(f'There is no format "{name}". {hint}Use: {known}.')
    files = {folder / name: content for name, content in _contents(analysis, formats)}
    # All are checked first, so that a refusal leaves no report half old and half new.
    for path in filter(Path.exists, files):
        check_output(path, _FORMATS.get(path.suffix[1:], _FORMATS["coco"]), force=force)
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

    values |= {"analysis": analysis, "findings": headline(analysis), "method": method(analysis)}
    values |= {"all_findings": verdict(analysis)}
    return fill(__package__, template, tables=tables, counted=wording.counted, **values)


def _contents(analysis: Analysis, formats: Collection[str]) -> Iterator[tuple[str, Any]]:
    """Yield each file's name, with its bytes or the records of a CSV file."""
    if "coco" in formats:
        yield from coco.files(analysis)
    for sheet in (records.runs, records.summary, records.tests, records.ranks, records.matrix):
        if "csv" in formats and (rows := sheet(analysis)):
            yield f"tables/{sheet.__name__}.csv", list(map(records.flatten, rows))
    if "md" in formats:
        yield "tables/tables.md", text.markdown(analysis, detailed=True).encode()
        yield "tables/matrix.md", matrix_table(analysis, is_short=False).markdown().encode()
    if "tex" in formats:
        yield "tables/tables.tex", latex(tables.all_tables(analysis, detailed=True)).encode()
        yield "tables/matrix.tex", latex([matrix_table(analysis)]).encode()
    saved = [kind for kind in ("svg", "pdf", "png") if kind in formats]
    kinds = saved if "svg" in saved or "html" not in formats else ["svg", *saved]
    wanted = [own for own in _figures(analysis) if saved or own.is_on_page] if kinds else []
    drawn = _render([own.chart for own in wanted], series_names(analysis), kinds)
    on_page = defaultdict(list)
    for figure, files in zip(wanted, drawn, strict=True):
        yield from ((f"figures/{figure.stem}.{kind}", files[kind]) for kind in saved)
        if figure.is_on_page and "html" in formats:
            on_page[figure.problem].append((figure.chart, files["svg"]))
    if "html" in formats:
        page = html(
            analysis,
            "report.html",
            figures=on_page,
            versions=records.versions(analysis),
            is_whole=len(analysis.problems) <= _MOST_PROBLEMS_IN_DETAIL,
        )
        yield "report.html", page.encode()


def _figures(analysis: Analysis) -> Iterator[_Figure]:
    """Yield the figures of the study, and of each problem unless there are too many to look at."""
    stems: Counter[str] = Counter()
    for chart in study_charts(analysis):
        stems[chart.kind] += 1
        copy = f"-{stems[chart.kind]}" if stems[chart.kind] > 1 else ""
        yield _Figure(chart, chart.kind + copy, None, is_on_page=True)
    if len(analysis.problems) > _MOST_PROBLEMS_IN_DETAIL:
        return
    # Numbered, since two labels may have the same slug.
    for number, problem in enumerate(analysis.problems, start=1):
        for chart in problem_charts(analysis, problem):
            stem = "-".join(filter(None, [str(number), slug(problem.label), chart.kind]))
            is_on_page = not analysis.is_large or chart.kind == "convergence"
            yield _Figure(chart, stem, problem.label, is_on_page)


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
