"""A study's runs, grouped by problem and ranked."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from thalweg.errors import suggest
from thalweg.study import statistics
from thalweg.study.outline import Outline, ProblemFacts
from thalweg.study.ranking import OverallRanking, ProblemRanking, Ranking
from thalweg.study.samples import COSTS, Sample
from thalweg.study.store import Store

_TEST_LOSSES = ("test_log_loss", "test_mse")
_PRECISION = 1e-8  # The final target of COCO and of the CEC competitions.
_RUNS_FOR_TYPICAL_START = 15  # Only its order of magnitude matters.
# A result's fields and a table's headings name measures too.
_ALIASES = {field: name for name, field in COSTS.items()}
_ALIASES |= {"evals": "evaluations", "iters": "iterations"}
_ALIASES |= dict.fromkeys(["fun", "distance", "value", "objective"], "loss")


class Contest:
    """All algorithms on one problem, ranked by `measure`."""

    def __init__(self, facts: ProblemFacts, samples: Sequence[Sample], rank_by: str | None) -> None:
        self.facts = facts
        self.samples = [sample for sample in samples if len(sample)]
        self.absent = [sample.pair for sample in samples if not len(sample)]
        self.goal = samples[0].goal
        self.metrics = list(dict.fromkeys(name for s in self.samples for name in s.metrics))
        self.test_loss = next((name for name in _TEST_LOSSES if name in self.metrics), None)
        self.training_loss = self._training_loss()
        # A low training loss may be nothing but overfitting, so held-out rows decide by default.
        self.measure = self.test_loss or "loss"
        if rank_by in ("loss", *COSTS, *self.metrics):
            self.measure = rank_by
        elif rank_by == "training_loss":
            self.measure = self.training_loss

    def _training_loss(self) -> str:
        """Return the test loss's twin on the training rows, unless the objective is just that."""
        twin = (self.test_loss or "").replace("test_", "train_")
        is_apart = twin in self.metrics and not all(
            np.allclose(sample.values(twin), sample.values("loss"), rtol=1e-6, atol=0)
            for sample in self.samples
        )
        return twin if is_apart else "loss"

    @property
    def beaten_by(self) -> dict[str, float]:
        """The algorithms that passed the stated optimum, each with its widest margin."""
        lowest = {s.pair.algorithm: float(s.values("loss").min()) for s in self.samples}
        is_stated = self.facts.optimum is not None
        return {name: -loss for name, loss in lowest.items() if is_stated and loss < 0}

    @functools.cached_property
    def rankings(self) -> list[ProblemRanking]:
        """The ranking by `measure`, then those by what else a verdict must not leave out."""
        measures = [self.measure, self.test_loss or "loss", self.training_loss, "loss"]
        if self.measure not in COSTS and any(sample.reached.any() for sample in self.samples):
            measures.append("evaluations")
        if not self.samples:
            return []
        return [ProblemRanking(self.samples, measure) for measure in dict.fromkeys(measures)]

    @property
    def crowns(self) -> bool:
        """Whether being best by `measure` is a win.

        Fitting the training rows may be overfitting, and a low cost with no goal may be giving up.
        """
        if self.measure in COSTS:
            return self.goal is not None
        is_fit = self.measure == "loss" or self.measure.startswith("train_")
        return not (self.test_loss and is_fit)

    @property
    def best_first(self) -> list[Sample]:
        return [ranking.samples[name] for ranking in self.rankings[:1] for name in ranking.order]

    def title(self, measure: str) -> str:
        """Return what to call a measure on this problem."""
        if measure == self.test_loss:
            return "test loss"
        if self.training_loss != "loss" and measure in (self.training_loss, "loss"):
            return "objective" if measure == "loss" else "training loss"
        if measure != "loss":
            return measure.replace("_", " ")
        if self.facts.optimum is not None:
            return "distance"
        if self.facts.maximize:
            return "value"
        return "training loss" if any(n.startswith("train_") for n in self.metrics) else "loss"


class Analysis:
    """Everything that tables, verdicts and figures are made from."""

    def __init__(self, outline: Outline, store: Store, rank_by: str | None) -> None:
        self.outline, self.store = outline, store
        settings = outline.settings
        self.rank_by = rank_by and _measure(rank_by)
        self.contests = []
        for facts in outline.problems:
            samples = [
                Sample(pair, facts, settings.goal, store.documents("result", pair, settings.runs))
                for pair in outline.pairs
                if pair.problem == facts.label
            ]
            precision = _precision(samples, store)
            for sample in samples:
                sample.precision = precision
            self.contests.append(Contest(facts, samples, self.rank_by))
        self.samples = [sample for contest in self.contests for sample in contest.samples]

    @functools.cached_property
    def contested(self) -> list[Contest]:
        """The problems that had rivals. A spec given twice repeats its runs, and counts once."""
        distinct: dict[str, Contest] = {}
        for contest in self.contests:
            if len(contest.samples) > 1:
                spec = contest.samples[0].pair.provenance.get("problem")
                distinct.setdefault(spec or contest.facts.label, contest)
        return list(distinct.values())

    @functools.cached_property
    def overall(self) -> OverallRanking | None:
        """The ranking across problems, where at least two had rivals."""
        rankings = [contest.rankings[0] for contest in self.contested]
        return OverallRanking(rankings) if len(rankings) > 1 else None

    def rankings(self) -> Iterator[tuple[dict[str, str | None], Ranking]]:
        """Yield every ranking with its problem and measure, which are None for the overall one."""
        for contest in self.contests:
            for ranking in contest.rankings:
                yield {"problem": contest.facts.label, "measure": ranking.measure}, ranking
        if self.overall:
            yield {"problem": None, "measure": None}, self.overall

    def summary(self) -> list[dict[str, Any]]:
        """Return a record for each pair, in the order that the study names them."""
        samples = {(s.pair.problem, s.pair.algorithm): s for s in self.samples}
        records = []
        for pair in self.outline.pairs:
            record = {"problem": pair.problem, "algorithm": pair.algorithm, "runs": 0}
            if sample := samples.get((pair.problem, pair.algorithm)):
                record |= _summarise(sample)
            records.append(record | {"mismatch": pair.mismatch})
        return records


def unknown_measure(rank_by: str, metrics: Sequence[str]) -> str | None:
    """Return the complaint about a measure that is neither built in nor among `metrics`."""
    test_loss = ["test_loss"] if set(metrics) & set(_TEST_LOSSES) else []
    known = list(dict.fromkeys(["loss", *COSTS, *test_loss, *metrics]))
    if _measure(rank_by) in (*known, "training_loss"):
        return None
    return f'Cannot rank by "{rank_by}". {suggest(rank_by, known)}Measures: {", ".join(known)}.'


def _precision(samples: Sequence[Sample], store: Store) -> float:
    """Return the gap up to which losses on one problem tie.

    It is 1e-8, or that share of the fall from a typical start to the best end where the fall is
    under 1, so that a tiny objective still ranks. A finer goal shows that finer gaps matter.
    """
    starts, ends = [], []
    for sample in filter(len, samples):
        histories = store.histories(sample.pair, _RUNS_FOR_TYPICAL_START)
        if first := [history[0, 2] for history in histories if len(history)]:
            starts.append(sample.sign("loss") * statistics.median(sample.loss(np.array(first))))
        ends.append(float((sample.sign("loss") * sample.values("loss")).min()))
    fall = max(starts) - min(ends) if starts else 0.0
    precision = min(_PRECISION * min(max(fall, 0.0), 1.0), abs(samples[0].goal or 1.0))
    return max(precision, statistics.ROUNDING * abs(samples[0].facts.optimum or 0.0))


def _measure(name: str) -> str:
    name = name.replace("-", "_").replace(" ", "_")
    return _ALIASES.get(name, name)


def _summarise(sample: Sample) -> dict[str, Any]:
    record: dict[str, Any] = {"runs": len(sample), "failed": int(sample.failed.sum())}
    record |= {"handling": sample.handling, "precision": sample.precision}
    if sample.facts.optimum is not None:
        record["beat_optimum"] = int((sample.values("loss") < 0).sum())
    has_goal = sample.goal is not None
    record["reached"] = int(sample.reached.sum()) if has_goal else None
    record["success_rate"] = float(sample.reached.mean()) if has_goal else None
    record["expected_running_time"] = sample.expected_running_time() if has_goal else None
    for measure in ("loss", *COSTS):
        name = "seconds" if measure == "time" else measure
        record |= {f"{kind}_{name}": value for kind, value in sample.describe(measure).items()}
    return record | {"metrics": {name: sample.describe(name) for name in sample.metrics}}
