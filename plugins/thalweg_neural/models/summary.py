"""What `train` tells the user: its decisions, then its scores, as text or as JSON."""

import statistics
from collections.abc import Iterator
from typing import Any

import numpy as np

from thalweg.terminal import number, say, show_table
from thalweg_neural.models.assessment import Assessment, TargetScores
from thalweg_neural.preparation.examples import Examples
from thalweg_neural.preparation.features import encode
from thalweg_neural.preparation.leaks import suspected_leaks
from thalweg_neural.preparation.variables import counted, listing

# A larger matrix would not fit 80 columns, so its worst cells are listed instead.
_MOST_CONFUSION_CLASSES, _WORST_CONFUSIONS = 12, 10
_KINDS = {
    "number": "Numbers",
    "category": "Categories, one input per label",
    "date": "Dates, as trend and seasons",
}
_CLASS_METRICS = {"error": "Error rate", "log_loss": "Log loss"}
_QUANTITY_METRICS = {"rmse": "RMSE", "mae": "MAE", "r2": "R²"}


def decisions(examples: Examples, assessment: Assessment) -> Iterator[str]:
    """Word each choice that was made for the user."""
    model = assessment.model
    yield from examples.notes
    if examples.groups is not None and (copies := len(examples) - len(np.unique(examples.groups))):
        yield f"Repeated rows, each kept with its first copy in every split drawn: {copies:,}."
    used = {feature.name: feature for feature in model.features}
    if constant := [variable.name for variable in examples.inputs if variable.name not in used]:
        yield f"Left out as constant: {listing(constant)}."
    for kind, title in _KINDS.items():
        features = [feature for feature in model.features if feature.kind == kind]
        if names := [f"{f.name} ({len(f.labels)})" if f.labels else f.name for f in features]:
            yield f"{title}: {listing(names)}."

    gaps, rare, tamed, first = [], [], [], 0
    for variable in examples.inputs:
        if (feature := used.get(variable.name)) is None:
            continue
        if missing := int(np.isnan(variable.values).sum()):
            gaps.append(f"{feature.name} ({missing:,})")
        if unknown := len(variable.labels) - len(feature.labels):
            rare.append(f"{feature.name} ({unknown:,})")
        if feature.kind == "number":
            values = encode([feature], [variable], assessment.rows)[:, 0]
            low, high = model.cleaner.low[first], model.cleaner.high[first]
            # A value just past the range is hardly moved, which is not worth a line.
            if np.any(np.abs(values - (low / 2 + high / 2)) > high - low):
                tamed.append(feature.name)
        first += feature.width
    if gaps:
        yield f"Missing cells filled in: {listing(gaps)}."
    if rare:
        yield f"Labels too rare to learn, treated as average ones: {listing(rare)}."
    if tamed:
        yield f"Extreme values pulled in (--outliers keep leaves them): {listing(tamed)}."
    for head in model.heads:
        yield f"Networks{f' for {listing(head.targets)}' * (len(model.heads) > 1)}: {head.trainer}."
        pairs = zip(head.targets, head.floors, strict=False)
        if floored := [target for target, floor in pairs if floor == 0]:
            yield f"Never predicted below 0: {listing(floored)}."
    yield from suspected_leaks(examples.inputs, examples.targets)


def show_summary(examples: Examples, assessment: Assessment, seed: int) -> None:
    """Print the decisions and the scores."""
    splits = assessment.splits
    plan = f"{len(splits[0].train):,} to train, {len(splits[0].test):,} to test"
    if len(splits) > 1:
        plan = f"tested in {len(splits)} folds, then trained on all"
    say(f"{examples.name}: {counted(len(examples), 'row')}, {plan}. Seed {seed}.")
    for decision in decisions(examples, assessment):
        say(f"  {decision}")
    for scores in assessment.scores:
        say()
        _show_scores(scores)
        if scores.confusion:
            say()
            _show_confusion(scores.labels, scores.confusion)


def summary_document(examples: Examples, assessment: Assessment, seed: int) -> dict[str, Any]:
    """Return the same facts as plain data. `metrics` is the mean over the targets."""
    targets = [_target_document(scores) for scores in assessment.scores]
    metrics = [target["metrics"] for target in targets]
    return {
        "rows": len(examples),
        "features": [feature.name for feature in assessment.model.features],
        "task": targets[0]["task"],
        "metrics": {
            key: statistics.fmean(own[key] for own in metrics if key in own)
            for key in dict.fromkeys(key for own in metrics for key in own)
        },
        "targets": targets,
        "train_rows": len(assessment.rows),
        "test_rows": sum(len(split.test) for split in assessment.splits),
        "folds": len(assessment.splits) if len(assessment.splits) > 1 else None,
        "seed": seed,
        "decisions": list(decisions(examples, assessment)),
    }


def _target_document(scores: TargetScores) -> dict[str, Any]:
    document = {
        "name": scores.name,
        "task": "classification" if scores.labels else "regression",
        "metrics": _prefixed("train", scores.train) | _prefixed("test", scores.test),
        "baselines": {
            name: _prefixed("test", getattr(scores, name)) for name in ("linear", "trivial")
        },
    }
    classes = {"classes": scores.labels, "confusion": scores.confusion}
    return document | classes if scores.labels else document


def _prefixed(part: str, metrics: dict[str, float]) -> dict[str, float]:
    return {f"{part}_{key}": value for key, value in metrics.items()}


def _show_scores(scores: TargetScores) -> None:
    shown = _CLASS_METRICS if scores.labels else _QUANTITY_METRICS
    trivial = "Class shares alone" if scores.labels else "The mean alone"
    compared = {"This model": scores.test, "Linear model": scores.linear, trivial: scores.trivial}
    fit = ", ".join(f"{title} {number(scores.train[key])}" for key, title in shown.items())
    if not scores.test:
        say(f"{scores.name}, on the training rows (there are no test rows): {fit}.")
        return
    show_table(
        ["", *shown.values()],
        [[name, *(metrics[key] for key in shown)] for name, metrics in compared.items()],
        title=f"{scores.name}, on the test rows",
        caption=f"On the training rows: {fit}.",
    )


def _show_confusion(labels: tuple[str, ...], counts: list[list[int]]) -> None:
    if len(labels) <= _MOST_CONFUSION_CLASSES:
        rows = [[label, *row] for label, row in zip(labels, counts, strict=True)]
        show_table(["true \\ predicted", *labels], rows, title="Confusion matrix")
        return
    mistakes = [
        (true, predicted, count)
        for true, row in zip(labels, counts, strict=True)
        for predicted, count in zip(labels, row, strict=True)
        if count and true != predicted
    ]
    show_table(
        ["true", "predicted", "rows"],
        sorted(mistakes, key=lambda mistake: -mistake[2])[:_WORST_CONFUSIONS],
        title="Commonest confusions",
        caption="--json gives the whole confusion matrix.",
    )
