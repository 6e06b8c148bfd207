"""Training a model, and measuring it on rows that it never saw, beside two baselines."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import attrs
import numpy as np

from thalweg import Indices, InputError, Matrix, Vector
from thalweg_neural.datasets.splits import Split, choose_split, count_groups, folds
from thalweg_neural.models.model import Model
from thalweg_neural.networks.metrics import class_metrics, log_losses, regression_metrics
from thalweg_neural.options import NetworkOptions
from thalweg_neural.preparation.examples import Examples
from thalweg_neural.preparation.variables import Variable
from thalweg_neural.training.runs import Advance
from thalweg_neural.training.trainer import Recipe, train_ensemble, train_linear

_MOST_BASELINE_ROWS = 50_000  # A linear model has learnt all it can by then.


class TargetScores(NamedTuple):
    """One target's metrics, in its own units. Without test rows only `train` is filled."""

    name: str
    labels: tuple[str, ...]
    confusion: list[list[int]] | None
    """The rows of each true class (down) that were given each class (across)."""
    train: dict[str, float]
    test: dict[str, float]
    linear: dict[str, float]
    trivial: dict[str, float]


class Assessment(NamedTuple):
    """A model, the rows it was fitted on, and its scores on the test rows of `splits`."""

    model: Model
    rows: Indices
    splits: Sequence[Split]
    scores: Sequence[TargetScores]


def plan_splits(
    examples: Examples, options: NetworkOptions, k: int | None, seed: int
) -> list[Split]:
    """Return the one split into training and test rows, or one for each of `k` folds."""
    count, groups = len(examples), examples.groups
    # The first target that has classes is kept in proportion.
    strata = next((t.values.astype(np.intp) for t in examples.targets if t.labels), None)
    if k:
        if options.test is not None or options.split is not None:
            raise InputError("--folds tests on every row in turn. Leave out --test and --split.")
        held = folds(count, strata, k, seed, groups)
        return [Split(np.delete(np.arange(count), fold), test=fold) for fold in held]
    # Validation rows are the trainer's business, and it takes them from the training rows.
    options = attrs.evolve(options, validation=0)
    split = choose_split(count, strata, options, seed, examples.split, groups)
    if count_groups(len(split.train), examples.groups_of(split.train)) < 2:
        raise InputError("That leaves a single row to train on. Lower --test.")
    return [split]


def assess(
    examples: Examples, splits: Sequence[Split], recipe: Recipe, seed: int, advance: Advance
) -> Assessment:
    """Train and test on each split. After several, the model is trained once more on all rows."""
    fits = (len(splits) + (len(splits) > 1)) * len(examples.target_groups)
    train = functools.partial(
        train_ensemble, recipe=recipe, seed=seed, advance=lambda share: advance(share / fits)
    )
    tested, linear = [], []
    for split in splits:
        model, rows = Model.fit(examples, split.train, train), split.train
        if len(split.test):
            sample = np.sort(np.random.default_rng(seed).permutation(rows)[:_MOST_BASELINE_ROWS])
            baseline = Model.fit(examples, sample, functools.partial(train_linear, seed=seed))
            tested.append(model.answers(examples.inputs, split.test))
            linear.append(baseline.answers(examples.inputs, split.test))
    if len(splits) > 1:
        rows = np.arange(len(examples))
        model = Model.fit(examples, rows, train)

    fitted, scores = model.answers(examples.inputs, rows), []
    for target in examples.targets:
        name, actual = target.name, np.concatenate([target.values[s.test] for s in splits])
        trivial = [np.tile(_usual(target, s.train), (len(s.test), 1)) for s in splits]
        # The folds are pooled, so that every row counts once.
        rivals = [part[name] for part in tested], [part[name] for part in linear], trivial
        metrics = [_score(target, np.concatenate(r), actual) if tested else {} for r in rivals]
        counts = _confusion(np.concatenate(rivals[0]), actual) if tested and target.labels else None
        on_training = _score(target, fitted[name], target.values[rows])
        scores.append(TargetScores(name, target.labels, counts, on_training, *metrics))
    return Assessment(model, rows, splits, scores)


def _usual(target: Variable, rows: Indices) -> Matrix:
    """Return the answer that ignores the inputs: the classes' shares, or the quantity's mean."""
    values = target.values[rows]
    if not target.labels:
        return np.array([values.mean()])
    return np.bincount(values.astype(np.intp), minlength=len(target.labels)) / len(rows)


def _score(target: Variable, answers: Matrix, actual: Vector) -> dict[str, float]:
    if not target.labels:
        return regression_metrics(answers, actual[:, None])
    classes = actual.astype(np.intp)
    scores = class_metrics(answers, classes, answers.argmax(axis=1))
    return scores | {"log_loss": float(log_losses(answers, classes).mean())}


def _confusion(probabilities: Matrix, actual: Vector) -> list[list[int]]:
    counts = np.zeros((probabilities.shape[1],) * 2, np.intp)
    np.add.at(counts, (actual.astype(np.intp), probabilities.argmax(axis=1)), 1)
    return list(counts.tolist())
