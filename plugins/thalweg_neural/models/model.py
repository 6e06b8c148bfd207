"""A trained model: everything between a table's cells and the predictions."""

from collections.abc import Callable, Sequence

import attrs
import numpy as np

from thalweg import Indices, Matrix
from thalweg_neural.datasets.dataset import Dataset
from thalweg_neural.preparation.cleaner import Cleaner
from thalweg_neural.preparation.examples import Examples
from thalweg_neural.preparation.features import Feature, encode
from thalweg_neural.preparation.variables import Variable
from thalweg_neural.training.ensemble import Ensemble

_BLOCK_CELLS = 2**21  # 16 MB of inputs at a time, however long the table is.


@attrs.frozen(eq=False)
class Head(Ensemble):
    """The networks that predict one target with `labels`, or else some quantities together."""

    targets: tuple[str, ...]
    labels: tuple[str, ...]


@attrs.frozen(eq=False)
class Model:
    """The preparation and the networks, with what is needed to read a new table like the first.

    The fields, and those of their types, are the keys of the model file.
    """

    columns: tuple[str, ...]
    """All the columns of the training table."""
    named: bool
    """Whether that table had a header."""
    missing: tuple[str, ...]
    """The user's own spellings of a missing cell."""
    features: tuple[Feature, ...]
    cleaner: Cleaner
    heads: tuple[Head, ...]

    @classmethod
    def fit(
        cls, examples: Examples, rows: Indices, train: Callable[[Dataset], Ensemble]
    ) -> "Model":
        """Fit the preparation and then the networks, all on these rows alone."""
        features, variables = examples.features(rows)
        inputs = encode(features, variables, rows)
        only_classes = all(target.labels for target in examples.targets)
        cleaner = Cleaner.fit(inputs, only_classes, examples.tame)
        cleaner.apply(inputs)
        heads = []
        for group in examples.target_groups:
            ensemble = attrs.asdict(train(examples.dataset(inputs, group, rows)), recurse=False)
            heads.append(
                Head(**ensemble, targets=tuple(v.name for v in group), labels=group[0].labels)
            )
        return cls(examples.columns, examples.named, (), features, cleaner, tuple(heads))

    @property
    def labels(self) -> dict[str, tuple[str, ...]]:
        """Each target's classes, which are none for a quantity."""
        return {target: head.labels for head in self.heads for target in head.targets}

    def answers(self, variables: Sequence[Variable], rows: Indices) -> dict[str, Matrix]:
        """Return for each target its class probabilities, or its values as one column."""
        by_name = {variable.name: variable for variable in variables}
        ordered = [by_name[feature.name] for feature in self.features]
        step = max(1, _BLOCK_CELLS // len(self.cleaner.fill))
        blocks = []
        for start in range(0, len(rows), step):
            inputs = self.cleaner.apply(encode(self.features, ordered, rows[start : start + step]))
            by_head = [np.hsplit(head.answers(inputs), len(head.targets)) for head in self.heads]
            blocks.append([part for parts in by_head for part in parts])
        return dict(zip(self.labels, map(np.concatenate, zip(*blocks, strict=True)), strict=True))
