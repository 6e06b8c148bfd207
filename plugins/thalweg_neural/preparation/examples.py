"""The inputs and targets to learn from, chosen from a table or a built-in data set."""

from collections import defaultdict
from collections.abc import Sequence

import attrs
import numpy as np

from thalweg import Indices, InputError, Matrix
from thalweg_neural.datasets.dataset import Dataset
from thalweg_neural.datasets.groups import group_copies
from thalweg_neural.datasets.splits import Split
from thalweg_neural.preparation import roles
from thalweg_neural.preparation.features import Feature
from thalweg_neural.preparation.options import ColumnOptions
from thalweg_neural.preparation.variables import Variable, counted, listing
from thalweg_neural.tables import Column, Table

FEWEST_ROWS = 5  # One to test on, and enough left to cross-validate.


@attrs.frozen(eq=False)
class Examples:
    """The rows that have every target. `notes` words each decision that led here."""

    name: str
    columns: tuple[str, ...]
    named: bool
    inputs: Sequence[Variable]
    targets: Sequence[Variable]
    groups: Indices | None
    """Rows that share a number stay on one side of every split."""
    tame: bool
    """Whether outliers are to be pulled in."""
    notes: Sequence[str] = ()
    split: Split | None = None

    def __len__(self) -> int:
        return len(self.targets[0].values)

    def groups_of(self, rows: Indices) -> Indices | None:
        """The groups of some rows."""
        return None if self.groups is None else self.groups[rows]

    @property
    def target_groups(self) -> list[list[Variable]]:
        """The targets by the networks that learn them: classes alone, quantities together."""
        quantities = [target for target in self.targets if not target.labels]
        return [[t] for t in self.targets if t.labels] + [quantities] * bool(quantities)

    def dataset(self, inputs: Matrix, group: Sequence[Variable], rows: Indices) -> Dataset:
        """Join the encoded inputs of some rows to one group's targets in those rows."""
        labels, values = group[0].labels, np.column_stack([target.values[rows] for target in group])
        targets = values[:, 0].astype(np.intp) if labels else values
        return Dataset(inputs, targets, labels or None, name=self.name, groups=self.groups_of(rows))

    def features(self, rows: Indices) -> tuple[tuple[Feature, ...], tuple[Variable, ...]]:
        """Fit a coding on these rows for each input that varies in them."""
        fitted = [(Feature.fit(variable, rows), variable) for variable in self.inputs]
        varying = [(feature, variable) for feature, variable in fitted if feature]
        if not varying:
            raise InputError(f"{self.name} has no input column that varies in the training rows.")
        features, variables = zip(*varying, strict=True)
        return features, variables


def from_dataset(dataset: Dataset, tame: bool) -> Examples:
    """Present built-in data as a table without a header: the inputs, then the targets."""
    inputs = [Variable(f"x{i}", "number", x) for i, x in enumerate(dataset.inputs.T, 1)]
    if dataset.classes is None:
        targets = [Variable(f"y{i}", "number", y) for i, y in enumerate(dataset.targets.T, 1)]
    else:
        labels = tuple(map(str, dataset.classes))
        targets = [Variable("class", "category", dataset.targets.astype(np.float64), labels)]
    names = tuple(variable.name for variable in inputs + targets)
    groups, split = dataset.groups, dataset.split
    return Examples(dataset.name, names, False, inputs, targets, groups, tame, split=split)


def from_table(table: Table, options: ColumnOptions) -> Examples:
    """Give each column its role, by the rules in `roles` unless `options` say otherwise."""
    drop, keep, categorical = (
        {table.column(name).name for name in names}
        for names in (options.drop, options.keep, options.categorical)
    )
    remaining = [column for column in table.columns if column.name not in drop]
    chosen = [table.column(name) for name in options.target] or remaining[-1:]
    wanted = {column.name: column for column in chosen}
    if clash := drop & (wanted.keys() | keep | categorical):
        raise InputError(f'Column "{min(clash)}" is both dropped and asked for. Choose one.')
    others = [column for column in remaining if column.name not in wanted]
    if not others:
        raise InputError(f"{table.name} has no column to learn from beside the target.")

    notes, targets = list(table.notes), []
    for name, column in wanted.items():
        task = "classification" if name in categorical else options.task
        target, note = _target(table.name, column, task, alone=len(wanted) == 1)
        targets.append(target)
        notes.append(note)
    inputs, left_out = _inputs(table, others, keep, categorical)
    if drop:
        notes.append(f"Left out as asked: {listing(n for n in table.names if n in drop)}.")
    notes += [f"Left out as {reason}: {listing(names)}." for reason, names in left_out.items()]
    if not inputs:
        raise InputError(f"{table.name} has no column to learn from. {notes[-1]}")

    rows = np.flatnonzero(~np.any([np.isnan(target.values) for target in targets], axis=0))
    if len(rows) < FEWEST_ROWS:
        raise InputError(
            f"{table.name} has {counted(len(rows), 'row')} with a value for {listing(wanted)}; "
            f"training needs at least {FEWEST_ROWS}."
        )
    if len(rows) < len(table):
        notes.append(f"Left out for want of a target: {counted(len(table) - len(rows), 'row')}.")
        inputs, targets = ([v.select(rows) for v in group] for group in (inputs, targets))
    for target in targets:
        if np.ptp(target.values) == 0:
            raise InputError(
                f'{table.name}: the target "{target.name}" has the same value in every row, so '
                "there is nothing to learn. Name another column with --target."
            )
    groups = group_copies([v.values for v in inputs], [v.values for v in targets])
    tame = options.outliers == "tame"
    return Examples(table.name, table.names, table.has_header, inputs, targets, groups, tame, notes)


def _target(source: str, column: Column, task: str, alone: bool) -> tuple[Variable, str]:
    """Read a target as classes or as a quantity, and say why."""
    title = f'{source}: the target "{column.name}"'
    if column.kind == "empty" or (column.kind == "date" and task == "auto"):
        what = "is empty" if column.kind == "empty" else "holds dates"
        raise InputError(f"{title} {what}. Name another column with --target.")
    reason: str | None = "as asked" if task == "classification" else "as it is text"
    if task == "regression" or (task == "auto" and column.kind == "number"):
        quantity = Variable.read(column, "number")
        if task == "regression" or not (why := roles.why_classes(quantity, alone)):
            return quantity, f"Target {column.name}: a quantity."
        reason = f"as {why} (--task regression makes it a quantity)"
    classes = Variable.read(column, "category")
    count = len(classes.labels)
    if count > roles.MOST_CLASSES or roles.is_free_text(classes):
        raise InputError(
            f"{title} has {count:,} different values in {len(classes.values):,} rows, too many "
            "to learn as classes. Name another column with --target"
            + (", or use --task regression." if column.kind == "number" else ".")
        )
    return classes, f"Target {column.name}: {count} classes, {reason}."


def _inputs(
    table: Table, columns: Sequence[Column], keep: set[str], categorical: set[str]
) -> tuple[list[Variable], dict[str, list[str]]]:
    """Read the columns that can be learned from, and list the others by reason."""
    inputs, left_out = [], defaultdict(list)
    for column in columns:
        if column.kind == "empty":
            left_out["empty"].append(column.name)
            continue
        variable = _read_input(column, column.name in categorical, column.name in keep)
        first = column.name == table.names[0] and len(columns) > 1
        asked = column.name in keep or column.name in categorical
        if not asked and roles.is_id(variable, first, table.has_header):
            left_out["an id (--keep uses it)"].append(column.name)
        elif not asked and variable.labels and roles.is_free_text(variable):
            left_out["free text (--keep uses it)"].append(column.name)
        else:
            inputs.append(variable)
    return inputs, left_out


def _read_input(column: Column, categorical: bool, kept: bool) -> Variable:
    """Numbers are labels if the user says so, or if the column's name does, as `store_id`."""
    if categorical or column.kind == "text":
        return Variable.read(column, "category")
    if column.kind == "number" and roles.names_a_thing(column.name) and not kept:
        labelled = Variable.read(column, "category")
        # With decimals, "ID" is an inner diameter.
        if not any("." in label for label in labelled.labels):
            return labelled
    return Variable.read(column, "date" if column.kind == "date" else "number")
