"""A user's table as a problem, such as `houses.csv:target=price`."""

import multiprocessing
from collections.abc import Mapping
from pathlib import Path

import attrs
import numpy as np

import thalweg
from thalweg.terminal import note
from thalweg_neural.datasets.dataset import Dataset
from thalweg_neural.datasets.splits import Split
from thalweg_neural.options import NetworkOptions, merged_options, part_of
from thalweg_neural.preparation.cleaner import Cleaner
from thalweg_neural.preparation.examples import from_table
from thalweg_neural.preparation.features import encode
from thalweg_neural.preparation.leaks import suspected_leaks
from thalweg_neural.preparation.options import ColumnOptions
from thalweg_neural.problems.network import NetworkProblem
from thalweg_neural.tables import ReadOptions, read_table

TableProblemOptions = merged_options(
    "TableProblemOptions", ColumnOptions, ReadOptions, NetworkOptions
)
"""Every key of a table's spec: the same options as the flags of `train`."""


class TableProblem(NetworkProblem):
    """A network problem whose gaps and outliers are dealt with anew on each run's training rows.

    The list of inputs comes from the whole table, since every run must have the same weights. An
    input that never varies in a run's training rows is scaled to zero, so it has no effect.
    """

    def __init__(self, dataset: Dataset, options: NetworkOptions, tame: bool) -> None:
        super().__init__(dataset, options)
        self._tame = tame

    def dataset_for(self, split: Split) -> Dataset:
        inputs = self.dataset.inputs
        cleaner = Cleaner.fit(inputs[split.train], self.dataset.classes is not None, self._tame)
        return attrs.evolve(self.dataset, inputs=cleaner.apply(inputs.copy()))

    def fingerprint(self) -> str:
        return f"{super().fingerprint()}:{'tame' if self._tame else 'keep'}"


def table_problem(path: Path, options: Mapping[str, object]) -> TableProblem:
    """Read a table, and return the problem of fitting a network to its target."""
    chosen = thalweg.configure(TableProblemOptions, options, path.name)
    examples = from_table(
        read_table(path, part_of(chosen, ReadOptions)), part_of(chosen, ColumnOptions)
    )
    group, *others = examples.target_groups
    if others:
        raise thalweg.InputError(
            f"{path.name}: one network learns one column of classes, or several quantities. "
            "Name a single target, or add task=regression."
        )
    if multiprocessing.parent_process() is None:  # Each worker reads the table again.
        for warning in suspected_leaks(examples.inputs, examples.targets):
            note(f"{path.name}: {warning}")
    rows = np.arange(len(examples))
    dataset = examples.dataset(encode(*examples.features(rows), rows), group, rows)
    return TableProblem(dataset, part_of(chosen, NetworkOptions), examples.tame)
