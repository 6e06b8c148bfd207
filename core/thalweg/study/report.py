"""Write a study's report: one self-contained page, and its tables and figures as files."""

import base64
import functools
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from thalweg.errors import InputError, ThalwegError, suggest
from thalweg.files import atomic_write, check_output, write_csv
from thalweg.parallel.pool import Failed, Pool
from thalweg.study import markup, records
from thalweg.study.analysis import Analysis
from thalweg.study.charts import Chart, charts, slug
from thalweg.study.tables import INTERVAL, all_tables, duels_table, ranks_table, results_table
from thalweg.study.verdict import METHOD, verdict
from thalweg.study.wording import counted
from thalweg.study.workers import usable_cores
from thalweg.terminal import text

FORMATS = ("html", "csv", "md", "tex", "svg", "pdf", "png")
_FIGURE_FORMATS = ("svg", "pdf", "png")
_FIGURES_WORTH_A_WORKER = 8
# How each kind of file in a report begins.
_OPENINGS = {
    ".html": r"(?s)\s*<!DOCTYPE html>.{0,300}content=\"default-src 'none'; img-src data:;",
    ".csv": r"problem,(algorithm,runs?|measure),",
    ".md": r"### .*\n\n\| ",
    ".tex": r"% Needs \\usepackage\{booktabs\}",
    ".svg": r"(?s).{0,1000}Matplotlib",
    ".png": r"(?s).{0,1000}Matplotlib",
    ".pdf": r"(?s)%PDF.*Matplotlib",
}


class _Picture(NamedTuple):
    caption: str
    address: str


def write_report(
    analysis: Analysis, folder: Path, formats: Collection[str], force: bool
) -> list[Path]:
    """Write report.html, tables/ and figures/ in the formats asked for, and list the files."""
    for name in formats:
        if name not in FORMATS:
            known = ", ".join(FORMATS)
            raise InputError(f'There is no format "{name}". {suggest(name, FORMATS)}Use: {known}.')
    # All are checked first, so that a refusal leaves no report half old and half new.
    names = ["report.html", "tables/tables.md", "tables/tables.tex"]
    names += [f"tables/{name}.csv" for name in ("runs", "summary", "tests", "ranks")]
    if (folder / "figures").is_dir():
        stems = [_stem(analysis, chart) for chart in charts(analysis)]
        names += [f"figures/{stem}.{kind}" for stem in stems for kind in _FIGURE_FORMATS]
    for path in (folder / name for name in names):
        if path.suffix[1:] in formats and path.exists():
            check_output(path, _OPENINGS[path.suffix], force=force)
    written = []

    def place(name: str) -> Path:
        written.append(path := folder / name)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot make the folder {path.parent}: {error.strerror}.") from None
        return path

    def save(name: str, content: bytes) -> None:
        with atomic_write(place(name), "wb") as file:
            file.write(content)

    if "csv" in formats:
        for name, rows in records.sheets(analysis).items():
            write_csv(place(f"tables/{name}.csv"), *records.as_grid(rows))
    tables = list(all_tables(analysis, detailed=True))
    if "md" in formats:
        save("tables/tables.md", markup.markdown(tables, verdict(analysis)).encode())
    if "tex" in formats:
        save("tables/tables.tex", markup.latex(tables).encode())
    kinds = [k for k in _FIGURE_FORMATS if k in formats or (k == "svg" and "html" in formats)]
    pictures: dict[str | None, list[_Picture]] = {}
    for chart, files in _rendered(analysis, kinds):
        for kind in files.keys() & formats:
            save(f"figures/{_stem(analysis, chart)}.{kind}", files[kind])
        if "html" in formats:
            address = "data:image/svg+xml;base64," + base64.b64encode(files["svg"]).decode()
            pictures.setdefault(chart.problem, []).append(_Picture(chart.caption, address))
    if "html" in formats:
        save("report.html", _page(analysis, pictures).encode())
    return written


def notebook_html(analysis: Analysis) -> str:
    """Return the tables and the verdict as a fragment of HTML."""
    return _fill("notebook.html", tables=all_tables(analysis), findings=verdict(analysis))


def _rendered(analysis: Analysis, kinds: Sequence[str]) -> list[tuple[Chart, dict[str, bytes]]]:
    if not kinds:
        return []
    wanted = list(charts(analysis))
    render = functools.partial(_render, analysis.outline.algorithms, kinds)
    workers = min(usable_cores(), len(wanted) // _FIGURES_WORTH_A_WORKER)
    if workers < 2:
        return [(chart, render((0, chart))) for chart in wanted]
    drawn = {}
    with Pool(render, workers) as pool:
        for (place, chart), files in pool.run(enumerate(wanted)):
            if isinstance(files, Failed):
                raise ThalwegError(f"Cannot draw {_stem(analysis, chart)}: {files.error}")
            drawn[place] = chart, files
    return [drawn[place] for place in sorted(drawn)]


def _render(
    algorithms: Sequence[str], kinds: Sequence[str], job: tuple[int, Chart]
) -> dict[str, bytes]:
    # Imported here so that only the processes that draw pay for matplotlib.
    from thalweg.study.figures import render

    return render(job[1], algorithms, kinds)


def _stem(analysis: Analysis, chart: Chart) -> str:
    if chart.problem is None:
        return chart.kind
    place = [facts.label for facts in analysis.outline.problems].index(chart.problem) + 1
    return "-".join(filter(None, [str(place), slug(chart.problem), chart.kind]))


def _page(analysis: Analysis, pictures: Mapping[str | None, list[_Picture]]) -> str:
    outline, overall = analysis.outline, analysis.overall
    sections = [
        {
            "label": contest.facts.label,
            "table": results_table(contest, detailed=True),
            "pictures": pictures.get(contest.facts.label, []),
            "tests": [
                duels_table(ranking, f"Pairwise tests of {contest.title(ranking.measure)}")
                for ranking in contest.rankings
                if len(ranking.order) > 1
            ],
        }
        for contest in analysis.contests
    ]
    scope = counted(len(outline.algorithms), "algorithm"), counted(len(sections), "problem")
    return _fill(
        "report.html",
        title=outline.settings.title or " on ".join(scope),
        outline=outline,
        stored=sum(map(len, analysis.samples)),
        findings=verdict(analysis),
        method=METHOD,
        overall=overall,
        ranks=overall and ranks_table(overall),
        overall_tests=overall and duels_table(overall, "Pairwise tests across problems"),
        rank_pictures=pictures.get(None, []),
        sections=sections,
        algorithms={pair.algorithm: pair.provenance for pair in outline.pairs if pair.key},
        problems={pair.problem: pair.provenance for pair in outline.pairs if pair.key},
        versions=records.versions(analysis),
    )


def _fill(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("thalweg.study"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: text(value).plain if type(value) is str else value,
    )
    environment.globals["INTERVAL"] = INTERVAL
    return environment.get_template(template).render(values)
