"""A study's runs, grouped by problem and ranked."""

import functools
from collections import defaultdict
from collections.abc import Sequence

import attrs
import numpy as np

from thalweg.problems.measure import Measure
from thalweg.study import measures
from thalweg.study.analysis import hypervolume, statistics
from thalweg.study.analysis.ranking import OverallRanking, ProblemRanking, Ranking
from thalweg.study.analysis.samples import Sample
from thalweg.study.measures import COSTS
from thalweg.study.outline import Outline, Pair, ProblemFacts
from thalweg.study.store import Store

_PRECISION = 1e-8  # The final target of COCO and of the CEC competitions.
_A_FEW_PROBLEMS = 4  # Their tables and verdicts fill about one screen.
_RUNS_FOR_TYPICAL_START = 15  # Only its order of magnitude matters.
_SAME_LOSS = 1e-6  # Two sums of the same errors, in other units and another order, agree to this.


class ProblemResults:
    """All algorithms on one problem.

    Attributes:
        samples: The runs of each algorithm that has some; `absent` has the other pairs.
        spec: The problem's spec, if it was given as one.
        family: What it shares with its variants.
        group: Its group in a suite, or nothing.
        name: What it calls itself, which for a suite's function is its whole spec.
        is_bbob: COCO's targets and file format apply to it.
        metrics: The problem's own measures.
        loss: The objective, or its distance from a stated optimum.
        reference: With several objectives, whose loss is the hypervolume, its reference point.
        test_loss: The loss on held-out data, if there is one.
        training_loss: The loss to show beside it. It is `loss`, unless that is in other units or
            belongs to another model than the one that was tested.
        measure: The one that ranks the algorithms.
    """

    def __init__(
        self,
        facts: ProblemFacts,
        pairs: Sequence[Pair],
        outline: Outline,
        store: Store,
        rank_by: str,
    ) -> None:
        self.facts, self.label, self.goal = facts, facts.label, outline.settings.goal
        self.control = outline.control
        origin = next((pair.provenance for pair in pairs if pair.key), {})
        self.spec: str | None = origin.get("problem")
        self.family: str = origin.get("family") or self.spec or facts.label
        self.group: str = origin.get("group", "")
        self.name: str = origin.get("problem_name") or self.spec or ""
        self.is_bbob = self.name.partition(":")[0] == "bbob" and facts.optimum is not None
        samples = [Sample(pair, facts, outline.settings, store) for pair in pairs]
        self.samples = [sample for sample in samples if len(sample)]
        self.absent = [sample.pair for sample in samples if not len(sample)]
        names = dict.fromkeys(name for sample in samples for name in sample.metrics)
        self.metrics = measures.describe(names, outline.measures.get(facts.label, ()))

        has_fronts = any(sample.fronts for sample in samples)
        self.reference = hypervolume.score(self.samples) if has_fronts else None
        self.loss = self.training_loss = self._loss()
        test, training = (measures.loss_on(data, self.metrics) for data in ("test", "training"))
        self.test_loss = test and attrs.evolve(test, title="test loss")
        if test and training and not self._is_loss(training):
            self.training_loss = attrs.evolve(training, title="training loss")
            self.loss = attrs.evolve(self.loss, title="objective")

        # A low training loss may be nothing but overfitting, so held-out data decide by default.
        self._default = self.test_loss or self.loss
        known = [*self.metrics, *map(Measure, COSTS), self.loss, self.training_loss, self._default]
        by_name = {m.name: m for m in known} | {"training_loss": self.training_loss}
        self.measure = by_name.get(measures.canonical(rank_by), self._default)

    @functools.cached_property
    def rankings(self) -> list[ProblemRanking]:
        """The ranking by `measure`, then those by what else a verdict must not leave out."""
        wanted = [self.measure, self._default, self.training_loss, self.loss]
        if self.measure.name not in COSTS and any(s.reached.any() for s in self.samples):
            wanted.append(Measure("evaluations"))
        distinct = dict.fromkeys(wanted if self.samples else [])
        return [ProblemRanking(self.samples, measure, self.control) for measure in distinct]

    @property
    def best_first(self) -> list[Sample]:
        """The samples in the order of the ranking by `measure`."""
        return [ranking.samples[name] for ranking in self.rankings[:1] for name in ranking.order]

    @property
    def can_be_won(self) -> bool:
        """Whether being best by `measure` is a win.

        Fitting the training data may be overfitting, and a low cost with no goal may be giving up.
        """
        if self.measure.name in COSTS:
            return self.goal is not None
        return not (
            self.test_loss and (self.measure == self.loss or self.measure.data == "training")
        )

    @property
    def beaten_by(self) -> dict[str, float]:
        """The algorithms that passed the stated optimum, each with its widest margin."""
        lowest = {s.algorithm: float(s.values(self.loss).min()) for s in self.samples}
        is_stated = self.facts.optimum is not None
        return {name: -loss for name, loss in lowest.items() if is_stated and loss < 0}

    def _loss(self) -> Measure:
        """Return the objective as a measure, titled by what it is on this problem."""
        if self.reference is not None:
            return Measure("loss", maximize=True, precision=_PRECISION, title="hypervolume")
        loss = Measure("loss", precision=self._precision())
        if self.facts.optimum is not None:
            return attrs.evolve(loss, title="distance")
        if self.facts.maximize:
            return attrs.evolve(loss, title="value", maximize=True)
        is_trained = any(measure.data == "training" for measure in self.metrics)
        return attrs.evolve(loss, title="training loss") if is_trained else loss

    def _precision(self) -> float:
        """Return the gap up to which losses tie.

        It is 1e-8, or that share of the fall from a typical start to the best end where the fall is
        under 1, so that a tiny objective still ranks. A finer goal shows that finer gaps matter.
        """
        sign, starts, ends = -1 if self.facts.maximize else 1, [], []
        for sample in self.samples:
            if histories := sample.histories(_RUNS_FOR_TYPICAL_START):
                starts.append(sign * np.median([history[0, 2] for history in histories]))
                ends.append(min(sign * sample.column("loss")[~sample.failed]))
        fall = float(np.clip(max(starts) - min(ends), 0, 1)) if starts else 0.0
        precision = min(_PRECISION * fall, abs(self.goal or 1.0))
        return max(precision, statistics.ROUNDING * abs(self.facts.optimum or 0.0))

    def _is_loss(self, metric: Measure) -> bool:
        """Say whether a metric only repeats the objective, in every run."""
        columns = ((sample.values(metric), sample.values(self.loss)) for sample in self.samples)
        return all(np.allclose(own, loss, rtol=_SAME_LOSS, atol=0) for own, loss in columns)


class Analysis:
    """Everything that tables, verdicts and figures are made from."""

    def __init__(self, outline: Outline, store: Store, rank_by: str | None) -> None:
        self.outline = outline
        rank_by = rank_by or outline.settings.rank_by or ""
        pairs = defaultdict(list)
        for pair in outline.pairs:
            pairs[pair.problem].append(pair)
        self.problems = [
            ProblemResults(facts, pairs[facts.label], outline, store, rank_by)
            for facts in outline.problems
        ]
        self.origins = {pair.algorithm: pair.provenance for pair in outline.pairs if pair.key}
        """Where each algorithm that can run came from: its spec, options, plugin and library."""
        self.samples = [sample for problem in self.problems for sample in problem.samples]

    @functools.cached_property
    def compared(self) -> list[ProblemResults]:
        """The problems that two algorithms or more ran on.

        A spec that was given twice repeats its runs, so it counts once.
        """
        distinct: dict[str, ProblemResults] = {}
        for problem in self.problems:
            if len(problem.samples) > 1:
                distinct.setdefault(problem.spec or problem.label, problem)
        return list(distinct.values())

    @functools.cached_property
    def overall(self) -> OverallRanking | None:
        """The ranking across problems, where at least two were compared."""
        rankings = [problem.rankings[0] for problem in self.compared]
        families = [problem.family for problem in self.compared]
        control = self.outline.control
        return OverallRanking(rankings, families, control) if len(rankings) > 1 else None

    @property
    def broadest(self) -> Ranking | None:
        """The ranking across problems, or else that of the one problem that was compared."""
        return self.overall or next((problem.rankings[0] for problem in self.compared), None)

    @property
    def is_large(self) -> bool:
        """Whether there are too many problems to show a table and a verdict for each."""
        return len(self.problems) > _A_FEW_PROBLEMS
