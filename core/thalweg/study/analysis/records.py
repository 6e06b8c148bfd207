"""A study's runs and tests as flat records, for JSON, CSV and data frames."""

from collections.abc import Iterator, Mapping
from typing import Any

from thalweg.problems.measure import Measure
from thalweg.study.analysis.matrix import OUTCOMES, Matrix
from thalweg.study.analysis.ranking import Ranking
from thalweg.study.analysis.results import Analysis, ProblemResults
from thalweg.study.analysis.samples import Sample
from thalweg.study.analysis.statistics import describe
from thalweg.study.measures import COSTS

Record = dict[str, Any]


def runs(analysis: Analysis) -> list[Record]:
    """Return each run: its problem, algorithm and number, then the fields of its result."""
    return [
        {"problem": sample.pair.problem, "algorithm": sample.algorithm, "run": run, **result}
        | ({"hypervolume": loss if run in sample.fronts else None} if sample.fronts else {})
        for sample in analysis.samples
        for (run, result), loss in zip(
            sample.documents("result"), sample.column("loss").tolist(), strict=False
        )
    ]


def summary(analysis: Analysis) -> list[Record]:
    """Return the statistics of each pair, in the order that the study names them."""
    found = {(p.label, s.algorithm): _summarise(p, s) for p in analysis.problems for s in p.samples}
    return [
        {"problem": pair.problem, "algorithm": pair.algorithm}
        | found.get((pair.problem, pair.algorithm), {"runs": 0})
        | {"mismatch": pair.mismatch}
        for pair in analysis.outline.pairs
    ]


def rankings(analysis: Analysis) -> list[Record]:
    """Return the outcome of each ranking."""
    fields = "order", "winner", "leaders", "too_few", "mean_ranks", "control"
    return [about | {f: getattr(r, f) for f in fields} for about, r in _rankings(analysis)]


def tests(analysis: Analysis) -> list[Record]:
    """Return each pairwise test."""
    return [about | test._asdict() for about, r in _rankings(analysis) for test in r.tests]


def ranks(analysis: Analysis) -> list[Record]:
    """Return each algorithm's mean rank in each ranking."""
    return [
        about | {"algorithm": name, "mean_rank": rank}
        for about, ranking in _rankings(analysis)
        for name, rank in ranking.mean_ranks.items()
    ]


def matrix(analysis: Analysis) -> list[Record]:
    """Return the paper's table: a record for each problem, then the counts and the mean ranks.

    Outcomes are words, since a spreadsheet takes + and = for the start of a formula.
    """
    table, control, rows = Matrix(analysis), analysis.outline.control, []
    names = analysis.outline.algorithms
    rivals = [name for name in names if control and name != control]
    for problem in analysis.problems:
        row: Record = {"problem": problem.label, "measure": problem.measure.name}
        for name in names:
            cell = table.cells[problem.label].get(name)
            fields = {"mean": "mean", "std": "std", "left out": "left_out", "best": "is_best"}
            fields |= {"vs control": "outcome"} if name in rivals else {}
            row |= {f"{name} {title}": cell and getattr(cell, f) for title, f in fields.items()}
        rows.append(row)
    for outcome in OUTCOMES if rivals else ():
        counts = {f"{name} vs control": table.outcomes[name][outcome] for name in rivals}
        rows.append({"problem": outcome} | counts)
    places = {f"{name} mean": rank for name, rank in table.mean_ranks.items()}
    return [*rows, {"problem": "mean rank"} | places] if places else rows


def flatten(record: Record) -> Record:
    """Lift a record's metrics to the top: `NAME` in a run, `median_NAME` and so on in a summary.

    A metric never takes the place of a field with the same name.
    """
    flat = {key: value for key, value in record.items() if key != "metrics"}
    if isinstance(flat.get("fun"), list):  # A front, for which its hypervolume stands.
        flat["fun"] = None
    for name, value in record.get("metrics", {}).items():
        lifted = _named(name, value) if isinstance(value, Mapping) else {name: value}
        flat = flat | lifted | flat
    return flat


def versions(analysis: Analysis) -> dict[str, list[str]]:
    """Return every version of Python and of each library that computed a run."""
    seen: dict[str, set[str]] = {}
    for _, used in (run for sample in analysis.samples for run in sample.documents("versions")):
        for name, version in used.items():
            seen.setdefault(name, set()).add(version)
    for origin in analysis.origins.values():
        for library in filter(None, (origin.get("library") or "").split(", ")):
            name, _, version = library.rpartition(" ")
            seen.setdefault(name, set()).add(version)
    return {name: sorted(numbers) for name, numbers in seen.items()}


def _rankings(analysis: Analysis) -> Iterator[tuple[Record, Ranking]]:
    """Yield every ranking with its problem and measure, which are None for the overall one."""
    for problem in analysis.problems:
        for ranking in problem.rankings:
            yield {"problem": problem.label, "measure": ranking.measure.name}, ranking
    if analysis.overall:
        yield {"problem": None, "measure": None}, analysis.overall


def _summarise(problem: ProblemResults, sample: Sample) -> Record:
    """Return one pair's counts and statistics; `Study.summary` describes the fields."""
    record: Record = {"runs": len(sample), "failed": int(sample.failed.sum())}
    record |= {"handling": sample.handling, "precision": problem.loss.precision}
    record["library"] = sample.pair.provenance.get("library")
    if problem.facts.optimum is not None:
        record["beat_optimum"] = int((sample.values(problem.loss) < 0).sum())
    has_goal = problem.goal is not None
    record["reached"] = int(sample.reached.sum()) if has_goal else None
    record["success_rate"] = float(sample.reached.mean()) if has_goal else None
    record["expected_running_time"] = sample.expected_running_time() if has_goal else None
    for measure in (problem.loss, *map(Measure, COSTS)):
        name = "seconds" if measure.name == "time" else measure.name
        record |= _named(name, describe(sample.values(measure)))
    own = [measure for measure in problem.metrics if measure.name in sample.metrics]
    return record | {"metrics": {m.name: describe(sample.values(m)) for m in own}}


def _named(name: str, statistics: Mapping[str, Any]) -> Record:
    return {f"{statistic}_{name}": value for statistic, value in statistics.items()}
