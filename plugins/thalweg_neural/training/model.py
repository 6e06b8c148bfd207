"""A trained model: everything between a table's cells and the predictions."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import attrs
import numpy as np

from thalweg import Indices, Matrix
from thalweg_neural.datasets.dataset import Dataset
from thalweg_neural.training.cleaner import Cleaner
from thalweg_neural.training.ensemble import Ensemble
from thalweg_neural.training.examples import Examples
from thalweg_neural.training.features import Feature, encode
from thalweg_neural.training.variables import Variable

Learner: TypeAlias = Callable[[Dataset], tuple[Ensemble, str]]

_BLOCK_CELLS = 2**21


@attrs.frozen(eq=False)
class Head:
    """The networks that predict one target with `labels`, or else some quantities together."""

    targets: tuple[str, ...]
    labels: tuple[str, ...]
    ensemble: Ensemble
    trainer: str


@attrs.frozen(eq=False)
class Model:
    """The preparation and the networks, with what is needed to read a new table like the first.

    `columns` lists the training table's, and `named` is false if it had no header. `missing` holds
    the user's own spellings of a missing cell.
    """

    columns: tuple[str, ...]
    named: bool
    features: tuple[Feature, ...]
    cleaner: Cleaner
    heads: tuple[Head, ...]
    missing: tuple[str, ...] = ()

    @classmethod
    def fit(cls, examples: Examples, rows: Indices, learn: Learner, tame: bool = True) -> "Model":
        """Fit the preparation and then the networks, all on these rows alone."""
        features, variables = examples.features(rows)
        inputs = encode(features, variables, rows)
        cleaner = Cleaner.fit(inputs, examples.only_classes, tame)
        cleaner.apply(inputs)
        heads = tuple(
            Head(
                tuple(target.name for target in group),
                group[0].labels,
                *learn(to_dataset(examples, inputs, group, rows)),
            )
            for group in target_groups(examples.targets)
        )
        return cls(examples.columns, examples.named, features, cleaner, heads)

    @property
    def labels(self) -> dict[str, tuple[str, ...]]:
        """Each target's classes, which are none for a quantity."""
        return {target: head.labels for head in self.heads for target in head.targets}

    def answers(self, variables: Sequence[Variable], rows: Indices) -> dict[str, Matrix]:
        """Return for each target its class probabilities, or its values as one column."""
        by_name = {variable.name: variable for variable in variables}
        ordered = [by_name[feature.name] for feature in self.features]
        found = {
            name: np.empty((len(rows), len(labels) or 1)) for name, labels in self.labels.items()
        }
        step = max(1, _BLOCK_CELLS // len(self.cleaner.fill))
        for start in range(0, len(rows), step):
            block = slice(start, start + step)
            inputs = self.cleaner.apply(encode(self.features, ordered, rows[block]))
            for head in self.heads:
                parts = np.hsplit(head.ensemble.answers(inputs), len(head.targets))
                for name, part in zip(head.targets, parts, strict=True):
                    found[name][block] = part
        return found


def target_groups(targets: Sequence[Variable]) -> list[list[Variable]]:
    """Group the targets by the networks that learn them: classes alone, quantities together."""
    quantities = [target for target in targets if not target.labels]
    return [[target] for target in targets if target.labels] + [quantities] * bool(quantities)


def to_dataset(
    examples: Examples, inputs: Matrix, group: Sequence[Variable], rows: Indices
) -> Dataset:
    """Join the inputs of some rows to one group's targets in those rows."""
    labels, targets = group[0].labels, np.column_stack([target.values[rows] for target in group])
    if labels:
        targets = targets[:, 0].astype(np.intp)
    return Dataset(
        inputs, targets, labels or None, name=examples.name, groups=examples.groups_of(rows)
    )
