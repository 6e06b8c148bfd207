"""A finished comparison, as Python and notebooks see it."""

import functools
import os
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import attrs

from thalweg.errors import InputError, suggest
from thalweg.figures.latex import latex
from thalweg.study import measures
from thalweg.study.analysis import records
from thalweg.study.analysis.results import Analysis
from thalweg.study.outline import Outline
from thalweg.study.report import export, text
from thalweg.study.report.charts import problem_charts, series_names, study_charts
from thalweg.study.report.tables import all_tables
from thalweg.study.report.verdict import verdict
from thalweg.study.store import Store

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Study:
    """The runs of a comparison, with their tables, tests and figures.

    `thalweg.compare` returns one, and `Study.load` reads one from the folder it was stored in.
    In a notebook it shows as its tables and verdict.

    Attributes:
        outline: The study's settings, problems and algorithms, and where each came from.
        reused: How many runs `compare` took from its folder, rather than carrying them out.
    """

    def __init__(
        self, store: Store, outline: Outline, rank_by: str | None = None, reused: int = 0
    ) -> None:
        self._store, self.outline, self.reused = store, outline, reused
        self._rank_by, self._analysis = rank_by, Analysis(outline, store, rank_by)
        if rank_by:
            measures.check(rank_by, (m for p in self._analysis.problems for m in p.metrics))

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Self:
        """Read the study that was last run in a folder, finished or not."""
        store = Store.reading(Path(folder).expanduser())
        return cls(store, store.outline())

    def ranked_by(self, measure: str) -> Self:
        """Return the same runs ranked by loss, evaluations, iterations, time or a metric."""
        return type(self)(self._store, self.outline, measure, self.reused)

    def against(self, control: str) -> Self:
        """Return the same runs with one algorithm (a label or spec) tested against the others."""
        specs = {own.get("algorithm_as_given"): n for n, own in self._analysis.origins.items()}
        label = control if control in self.outline.algorithms else specs.get(control, control)
        _check_label("algorithm", label, self.outline.algorithms)
        outline = attrs.evolve(self.outline, control=label)
        return type(self)(self._store, outline, self._rank_by, self.reused)

    @property
    def runs(self) -> list[dict[str, Any]]:
        """Each run's problem, algorithm and number, with the fields of its result."""
        return records.runs(self._analysis)

    @property
    def summary(self) -> list[dict[str, Any]]:
        """The statistics of each algorithm on each problem.

        The loss, each cost and each of `metrics` have a median, quartiles, a 95% interval, a mean
        and a deviation. With a goal there are `reached`, `success_rate` and
        `expected_running_time`, and with a stated optimum `beat_optimum`. `handling` names the
        handling of constraints, `library` any other library with its version, `precision` the gap
        up to which losses tie, and `mismatch` why a pair could not run.
        """
        return records.summary(self._analysis)

    @property
    def rankings(self) -> list[dict[str, Any]]:
        """The order, the leaders and the winner (or None) on each problem, then overall."""
        return records.rankings(self._analysis)

    @property
    def tests(self) -> list[dict[str, Any]]:
        """Each pairwise test, with its effect size and its p-value before and after correction."""
        return records.tests(self._analysis)

    @functools.cached_property
    def verdict(self) -> str:
        """The outcome in plain words, a line for each problem."""
        return "\n".join(f"{about}: {' '.join(said)}" for about, said in verdict(self._analysis))

    @property
    def stored(self) -> int:
        """How many runs have ended; fewer than `outline.total_runs` if the study was cut short."""
        return sum(map(len, self._analysis.samples))

    @property
    def all_failed(self) -> bool:
        """Whether no run gave a result."""
        return all(sample.failed.all() for sample in self._analysis.samples)

    def points(self, problem: str, algorithm: str) -> list[Any]:
        """Return the best point of each run of a pair, as plain lists or dicts."""
        _check_label("problem", problem, [facts.label for facts in self.outline.problems])
        _check_label("algorithm", algorithm, self.outline.algorithms)
        own = (s for s in self._analysis.samples if s.pair.problem == problem)
        return [x for s in own if s.algorithm == algorithm for _, x in s.documents("x")]

    def to_records(self) -> list[dict[str, Any]]:
        """Return `runs` with each metric as a key of its own, ready for `pandas.DataFrame`."""
        return [records.flatten(run) for run in self.runs]

    def to_dict(self) -> dict[str, Any]:
        """Return what `thalweg compare --json` prints: runs, summary, rankings, verdict, reused."""
        judged = {"rankings": self.rankings, "verdict": self.verdict.splitlines()}
        return {"runs": self.runs, "summary": self.summary, **judged, "reused": self.reused}

    def to_markdown(self) -> str:
        """Return the tables and the verdict as Markdown."""
        return text.markdown(self._analysis, detailed=True)

    def to_latex(self) -> str:
        """Return the tables as LaTeX, for the booktabs package.

        pdfLaTeX prints the letters of scripts other than Latin and plain Greek as their codes.
        """
        return latex(all_tables(self._analysis, detailed=True))

    def show(self) -> None:
        """Print the tables and the verdict, as the command line does."""
        text.show(self._analysis)

    def plot(self, kind: str = "convergence", problem: str | None = None) -> "Figure":
        """Draw "convergence", "time", "box" or "run-length" for a problem, or a study's own.

        Those are "ranks", "pooled" and the like: each is named as its file in the report is.
        `problem` is a label, by default the first. The figure shows in a notebook, and has
        `savefig`.
        """
        from thalweg.figures.drawing import draw

        labels = [facts.label for facts in self.outline.problems]
        _check_label("problem", problem := problem or labels[0], labels)
        own = problem_charts(self._analysis, self._analysis.problems[labels.index(problem)])
        offered = {chart.kind: chart for chart in own}
        if kind not in offered:
            offered |= {chart.kind: chart for chart in study_charts(self._analysis)}
        _check_label("figure", kind, offered)
        return draw(offered[kind], series_names(self._analysis))

    def report(
        self, folder: str | os.PathLike[str], formats: Collection[str] = (), *, force: bool = False
    ) -> list[Path]:
        """Write report.html, tables/ and figures/ into a folder, and return the files.

        `formats` picks some of html, csv, md, tex, svg, pdf and png, or asks for coco. Only an
        earlier report's files are replaced, unless `force` is true.
        """
        wanted = [formats] if isinstance(formats, str) else formats
        return export.write_report(self._analysis, Path(folder).expanduser(), wanted, force)

    def __repr__(self) -> str:
        return text.markdown(self._analysis, detailed=False)

    def _repr_html_(self) -> str:
        return export.html(self._analysis, "notebook.html")


def _check_label(kind: str, label: str, known: Collection[str]) -> None:
    if label not in known:
        raise InputError(
            f'The study has no {kind} "{label}". {suggest(label, known)}'
            f"It has: {', '.join(known) or 'none'}."
        )
