"""Running a model on a new table."""

import ast
import os
import re
import warnings
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from thalweg import InputError, Matrix, suggest
from thalweg.files import printable
from thalweg_neural.models.file import load_model
from thalweg_neural.models.model import Model
from thalweg_neural.preparation.checks import check_column
from thalweg_neural.preparation.variables import Variable, counted, listing
from thalweg_neural.tables import Column, ReadOptions, Table, fold, read_table
from thalweg_neural.tables.memory import as_table

_LITERAL = re.compile(r"True|False|-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?")


@attrs.frozen(eq=False)
class TrainedModel:
    """A model that `thalweg train` saved. It takes raw columns, and answers in the user's units.

    A table is a path, a data frame, a dict of columns, or an array of rows. Columns are matched by
    name; an array's are those of the training table, or else `features`, in order. A column in
    other units is an `InputError`. Gaps, unknown labels and values far outside those of training
    each give a warning that names the column.
    """

    _model: Model = attrs.field(repr=False)

    @property
    def features(self) -> tuple[str, ...]:
        """The names of the columns that a prediction needs."""
        return tuple(feature.name for feature in self._model.features)

    @property
    def targets(self) -> tuple[str, ...]:
        """The names of what is predicted, in the order of `predict`'s columns."""
        return tuple(self._model.labels)

    @property
    def classes(self) -> dict[str, NDArray[Any]]:
        """The classes of each target that has them. Labels that are all numbers are numbers."""
        return {name: _typed(labels) for name, labels in self._model.labels.items() if labels}

    def predict(self, table: Any) -> NDArray[Any]:
        """Return a value or a class for each row; with several targets, a column for each."""
        classes = self.classes
        columns = [
            classes[target][answers.argmax(axis=1)] if target in classes else answers[:, 0]
            for target, answers in self._answers(table).items()
        ]
        if len(columns) == 1:
            return np.asarray(columns[0])
        return np.array(columns, dtype=object if classes else float).T

    def probabilities(self, table: Any, target: str | None = None) -> Matrix:
        """Return each row's probability of each class. Name the `target` if several have any."""
        choices = [name for name in self.classes if target in (None, name)]
        if len(choices) != 1:
            known = listing(self.classes) or "this model has none"
            raise InputError(f"Name a target that has classes: {known}.")
        return self._answers(table)[choices[0]]

    def _answers(self, data: Any) -> dict[str, Matrix]:
        options = ReadOptions(missing=self._model.missing)
        read = read_table if isinstance(data, str | os.PathLike) else as_table
        answers, notes = _run(self._model, read(data, options))
        for note in notes:
            warnings.warn(printable(note), stacklevel=3)
        return answers


def load(path: str | os.PathLike[str]) -> TrainedModel:
    """Read the file that `thalweg train --out` wrote, in this release or an earlier one.

    A missing, foreign, newer or damaged file is an `InputError`. The file holds no code.
    """
    return TrainedModel(load_model(Path(path)))


def predict(model: Model, table: Table) -> tuple[dict[str, NDArray[Any]], list[str]]:
    """Return the columns to add to a table, and notes on its doubtful cells."""
    found, notes = _run(model, table)
    columns: dict[str, NDArray[Any]] = {}
    taken = set(map(fold, table.names))

    def add(name: str, values: NDArray[Any]) -> None:
        while fold(name) in taken:
            name += "_new"
        taken.add(fold(name))
        columns[name] = values

    classifies_several = sum(bool(head.labels) for head in model.heads) > 1
    for target, answers in found.items():
        labels = model.labels[target]
        best = np.array(labels, object)[answers.argmax(axis=1)] if labels else answers[:, 0]
        add(f"predicted_{target}", best)
        prefix = f"probability_{target}" if classifies_several else "probability"
        for place, label in enumerate(labels):
            add(f"{prefix}_{label}", answers[:, place])
    return columns, notes


def _run(model: Model, table: Table) -> tuple[dict[str, Matrix], list[str]]:
    """Return each target's answers, and notes on the doubtful columns."""
    variables: list[Variable] = []
    notes: list[str] = []
    for feature, column in zip(model.features, _match(model, table), strict=True):
        variable = Variable.read(column, feature.kind, feature.labels)
        variables.append(attrs.evolve(variable, name=feature.name))
        notes += check_column(feature, variable)
    return model.answers(variables, np.arange(len(table))), notes


def _typed(labels: tuple[str, ...]) -> NDArray[Any]:
    """Give labels the type that a data frame would, so that the two can be compared."""
    if all(map(_LITERAL.fullmatch, labels)):
        return np.array([ast.literal_eval(label) for label in labels])
    return np.array(labels, dtype=object)


def _match(model: Model, table: Table) -> list[Column]:
    """Find each feature's column: by name, or by position where either side has no names."""
    names = [feature.name for feature in model.features]
    if table.has_header:
        found = [column for name in names if (column := table.find(name))]
        if not (absent := [name for name in names if table.find(name) is None]):
            return found
        if model.named or len(absent) < len(names):
            spare = [name for name in table.names if name not in model.columns]
            raise InputError(
                f"{table.name} lacks {counted(len(absent), 'column')} that the model needs: "
                f"{listing(absent)}. {suggest(absent[0], spare)}Columns: {listing(table.names)}."
            )
    without_targets = [name for name in model.columns if name not in model.labels]
    for layout in (model.columns, without_targets, names):
        if len(layout) == len(table.columns):
            by_position = dict(zip(layout, table.columns, strict=True))
            return [by_position[name] for name in names]
    raise InputError(
        f"{table.name} has {counted(len(table.columns), 'column')}, and they cannot be matched by "
        f"name. Give the {len(model.columns)} columns of training in their order, with or without "
        f"the target, or add a header that names {listing(names)}."
    )
