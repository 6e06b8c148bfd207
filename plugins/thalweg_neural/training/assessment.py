"""Training a model, and measuring it on rows that it never saw, beside two baselines."""

import functools
from collections.abc import Sequence

import attrs
import numpy as np

from thalweg import Indices, InputError, Matrix
from thalweg_neural.datasets.splits import Split, choose_split, count_groups, folds
from thalweg_neural.options import NetworkOptions
from thalweg_neural.training.examples import Examples
from thalweg_neural.training.model import Model, target_groups
from thalweg_neural.training.scores import confusion, score
from thalweg_neural.training.trainer import Recipe, train_ensemble, train_linear
from thalweg_neural.training.variables import Variable
from thalweg_neural.training.workshop import Advance

_MOST_BASELINE_ROWS = 50_000
_FEWEST_TRAINING_ROWS = 2


@attrs.frozen
class TargetScores:
    """One target's metrics, in its own units. Without test rows only `train` is filled."""

    name: str
    labels: tuple[str, ...]
    confusion: list[list[int]] | None
    train: dict[str, float]
    test: dict[str, float] = attrs.field(factory=dict)
    linear: dict[str, float] = attrs.field(factory=dict)
    trivial: dict[str, float] = attrs.field(factory=dict)


@attrs.frozen(eq=False)
class Assessment:
    """A model, the rows it was fitted on, and its scores on the test rows of `splits`."""

    model: Model
    rows: Indices
    splits: Sequence[Split]
    scores: Sequence[TargetScores]


def plan_splits(
    examples: Examples, options: NetworkOptions, fold_count: int | None, seed: int
) -> list[Split]:
    """Return the one split into training and test rows, or one for each fold."""
    count, strata, groups = len(examples), examples.strata, examples.groups
    if fold_count:
        if options.test is not None or options.split is not None:
            raise InputError("--folds tests on every row in turn. Leave out --test and --split.")
        held = folds(count, strata, fold_count, seed, groups)
        return [Split(np.delete(np.arange(count), fold), test=fold) for fold in held]
    # Validation rows are the trainer's business, and it takes them from the training rows.
    options = attrs.evolve(options, validation=0)
    split = choose_split(count, strata, options, seed, examples.split, groups)
    if count_groups(len(split.train), examples.groups_of(split.train)) < _FEWEST_TRAINING_ROWS:
        raise InputError("That leaves a single row to train on. Lower --test.")
    return [split]


def assess(
    examples: Examples,
    splits: Sequence[Split],
    recipe: Recipe,
    seed: int,
    tame: bool,
    advance: Advance,
) -> Assessment:
    """Train and test on each split. After several, the model is trained once more on all rows."""
    fits = (len(splits) + (len(splits) > 1)) * len(target_groups(examples.targets))
    learn = functools.partial(
        train_ensemble, recipe=recipe, seed=seed, advance=lambda share: advance(share / fits)
    )
    rounds = []
    for split in splits:
        model = Model.fit(examples, split.train, learn, tame)
        if len(split.test):
            tested = model.answers(examples.inputs, split.test)
            rounds.append((tested, *_baselines(examples, split, seed, tame)))
    rows = splits[0].train
    if len(splits) > 1:
        rows = np.arange(len(examples))
        model = Model.fit(examples, rows, learn, tame)

    fitted = model.answers(examples.inputs, rows)
    test_rows = np.concatenate([split.test for split in splits])
    scores = []
    for target in examples.targets:
        name, classes, actual = target.name, bool(target.labels), target.values[test_rows]
        contenders = zip(*rounds, strict=True)
        pooled = [np.concatenate([part[name] for part in parts]) for parts in contenders]
        metrics = [score(fitted[name], target.values[rows], classes)]
        metrics += [score(answers, actual, classes) for answers in pooled]
        counts = confusion(pooled[0], actual).tolist() if pooled and classes else None
        scores.append(TargetScores(name, target.labels, counts, *metrics))
    return Assessment(model, rows, splits, scores)


def _baselines(
    examples: Examples, split: Split, seed: int, tame: bool
) -> tuple[dict[str, Matrix], dict[str, Matrix]]:
    """Return the answers of a linear model, and of one that ignores the inputs."""
    sample = np.random.default_rng(seed).permutation(split.train)[:_MOST_BASELINE_ROWS]
    linear = Model.fit(examples, np.sort(sample), lambda data: (train_linear(data, seed), ""), tame)
    trivial = {
        target.name: np.tile(_usual(target, split.train), (len(split.test), 1))
        for target in examples.targets
    }
    return linear.answers(examples.inputs, split.test), trivial


def _usual(target: Variable, rows: Indices) -> Matrix:
    """Return the classes' shares, or the quantity's mean."""
    values = target.values[rows]
    if not target.labels:
        return np.array([values.mean()])
    return np.bincount(values.astype(np.intp), minlength=len(target.labels)) / len(rows)
