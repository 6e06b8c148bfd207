"""Inputs and targets, checked once so that nothing downstream has to."""

import hashlib
from typing import Any, Literal, TypeAlias, get_args

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray

import thalweg
from thalweg_neural.datasets.groups import group_copies
from thalweg_neural.datasets.splits import Split

Label: TypeAlias = str | int | float | bool
Kind: TypeAlias = Literal["auto", "classification", "regression"]

MOST_INTEGER_CLASSES = 20
"""An integer target with more distinct values than this is read as a quantity."""


@attrs.frozen(eq=False)
class Dataset:
    """A table of numbers to learn from.

    For classification `targets` holds one index into `classes` for each row. For regression it has
    a column for each target, and `classes` is None. `scaled_targets` says that the targets already
    lie in [0, 1] and are to be fitted as they are. Rows that share a number in `groups` stay on
    one side of every split that is drawn.
    """

    inputs: thalweg.Matrix = attrs.field(repr=False)
    targets: NDArray[Any] = attrs.field(repr=False)
    classes: tuple[Label, ...] | None = None
    split: Split | None = attrs.field(default=None, repr=False)
    name: str = "network"
    scaled_targets: bool = False
    groups: thalweg.Indices | None = attrs.field(default=None, repr=False)

    def __attrs_post_init__(self) -> None:
        if len(self.inputs) != len(self.targets):
            raise thalweg.InputError(
                f"{self.name} has {len(self.inputs)} rows of inputs and {len(self.targets)} of "
                "targets. Give one target for each row."
            )
        if not self.inputs.size or not self.targets.size:
            raise thalweg.InputError(
                f"{self.name} is empty. A network needs a row, an input and a target at least."
            )
        if self.split is not None:
            self.split.check(self.rows)

    @classmethod
    def from_arrays(
        cls,
        X: ArrayLike,
        y: ArrayLike,
        task: Kind = "auto",
        split: Split | None = None,
        name: str = "network",
    ) -> "Dataset":
        """Check and encode arrays.

        With ``task="auto"`` one column of text, of booleans, or of integers that take at most 20
        values and repeat, holds classes. Floats and several columns are quantities.
        """
        if task not in get_args(Kind):
            raise thalweg.InputError(
                f'task is "auto", "classification" or "regression", not {task!r}.'
            )
        inputs = as_matrix(X, "X")
        try:
            targets = np.asarray(y)
            if targets.dtype == object and not any(isinstance(v, str) for v in targets.flat):
                targets = np.array(targets.tolist())
        except ValueError:
            raise thalweg.InputError("The rows of y differ in length. Make them equal.") from None
        if targets.ndim == 2 and targets.shape[1] == 1:
            targets = targets[:, 0]
        if task == "classification" or (task == "auto" and _holds_classes(targets)):
            return cls(inputs, *_encode(targets), split, name).with_copies_grouped()
        quantities = as_matrix(targets[:, None] if targets.ndim == 1 else y, "y")
        return cls(inputs, quantities, None, split, name).with_copies_grouped()

    def with_copies_grouped(self) -> "Dataset":
        """The same data, with each set of repeated rows as a group."""
        targets = self.targets.reshape(self.rows, -1)
        return attrs.evolve(self, groups=group_copies(self.inputs.T, targets.T))

    @property
    def rows(self) -> int:
        """The number of rows, in all parts together."""
        return len(self.inputs)

    @property
    def labels(self) -> NDArray[np.integer] | None:
        """Each row's class index, or None for regression."""
        return None if self.classes is None else self.targets

    def outputs(self, coding: str = "one-hot") -> int:
        """The number of outputs that a network needs for these targets."""
        if self.classes is None:
            return int(self.targets.shape[1])
        return len(self.classes) if coding == "one-hot" else 1

    def checksum(self) -> str:
        """A digest that changes when any value or the data's own split does."""
        digest = hashlib.sha256(repr((self.classes, self.scaled_targets)).encode())
        parts = attrs.astuple(self.split, recurse=False) if self.split else ()
        groups = () if self.groups is None else (self.groups,)
        for array in (self.inputs, self.targets, *parts, *groups):
            digest.update(repr(array.shape).encode())
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()


def as_matrix(values: ArrayLike, name: str) -> thalweg.Matrix:
    """The values as a table of finite floats, or an error that names the first bad cell."""
    try:
        if np.iscomplexobj(values):
            raise TypeError("it holds complex numbers")
        matrix = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise thalweg.InputError(f"{name} must be a table of real numbers: {error}") from None
    if matrix.ndim != 2:
        raise thalweg.InputError(
            f"{name} must have the shape (rows, columns), not {matrix.shape}. "
            f"For a single column use {name}.reshape(-1, 1)."
        )
    if not np.isfinite(matrix).all():
        row, column = np.argwhere(~np.isfinite(matrix))[0]
        raise thalweg.InputError(
            f"{name}[{row}, {column}] is {matrix[row, column]}. Fill in or drop such cells first."
        )
    return matrix


def coded_classes(classes: thalweg.Indices, outputs: int) -> thalweg.Matrix:
    """What the outputs should be for these classes: one-hot, or in a single output 1, 2, 3..."""
    coded = classes[:, None] + 1 if outputs == 1 else classes[:, None] == np.arange(outputs)
    return np.asarray(coded, dtype=np.float64)


def floor_of(target: thalweg.Vector) -> float:
    """0 for a count, or for an amount that stops at zero; otherwise minus infinity.

    Being positive so far is not enough: a temperature may yet fall below zero.
    """
    least = target.min()
    return 0.0 if least == 0 or (least > 0 and (target % 1 == 0).all()) else -np.inf


def _holds_classes(targets: NDArray[Any]) -> bool:
    """Text and booleans are classes, and so are a few integers of which some repeat."""
    if targets.ndim == 1 and targets.dtype.kind in "iu":
        return 1 < len(np.unique(targets)) <= min(MOST_INTEGER_CLASSES, len(targets) - 1)
    return targets.ndim == 1 and targets.dtype.kind not in "fc"


def _encode(targets: NDArray[Any]) -> tuple[NDArray[np.intp], tuple[Label, ...]]:
    """Return each row's index among the sorted classes, and those classes."""
    if targets.ndim != 1:
        raise thalweg.InputError(f"Class labels are one column, but y has shape {targets.shape}.")
    if targets.dtype.kind == "f":
        as_matrix(targets[:, None], "y")
    elif targets.dtype.kind not in "biu":
        if targets.dtype == object and not all(isinstance(label, str) for label in targets):
            raise thalweg.InputError(
                "y has missing labels, or mixes text with numbers. Give every row a label."
            )
        targets = targets.astype(str)
    classes, codes = np.unique(targets, return_inverse=True)
    if len(classes) == 1:
        raise thalweg.InputError(
            f"y holds the one class {classes[0].item()!r}. Classification needs two or more."
        )
    return codes, tuple(classes.tolist())
