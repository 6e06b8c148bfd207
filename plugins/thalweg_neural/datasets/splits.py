"""Which rows train a network, which choose among its weights, and which test it."""

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray

import thalweg
from thalweg import Indices
from thalweg_neural.options import NetworkOptions

Labels = NDArray[np.integer] | None
"""Each row's class, which a split keeps in proportion; None for quantities."""

DEFAULT_SHARE = 0.2  # The customary 60/20/20.


def _indices(rows: ArrayLike) -> Indices:
    array = np.asarray(rows)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise thalweg.InputError(
            "Each part of a split is a list of row numbers. For a mask, use numpy.flatnonzero."
        )
    return array.astype(np.intp, copy=False)


@attrs.frozen(eq=False)
class Split:
    """The row numbers of the three parts. Rows that are in none of them are left out.

    Give it to `problem` as `rows`, for folds of your own or a split by time. It is used as it is,
    so keep repeated rows on one side yourself.
    """

    train: Indices = attrs.field(converter=_indices)
    validation: Indices = attrs.field(default=(), converter=_indices)
    test: Indices = attrs.field(default=(), converter=_indices)

    def check(self, rows: int) -> None:
        """Refuse a split that does not fit the data, or that would leak rows between parts."""
        if not len(self.train):
            raise thalweg.InputError("The split has no training rows. Give at least one.")
        seen = np.zeros(rows, bool)
        for name, part in attrs.asdict(self, recurse=False).items():
            if len(part) and not 0 <= part.min() <= part.max() < rows:
                raise thalweg.InputError(f"The split's {name} rows must lie in 0 to {rows - 1}.")
            if (shared := part[seen[part]]).size:
                raise thalweg.InputError(
                    f"Row {shared[0]} is in the split's {name} rows and in an earlier part. "
                    "Give each row to one part."
                )
            seen[part] = True


def choose_split(
    rows: int,
    labels: Labels,
    options: NetworkOptions,
    seed: int,
    own: Split | None = None,
    groups: Indices | None = None,
) -> Split:
    """The split that a run with this seed gets. Rows that share one of `groups` stay together.

    The data's `own` split is kept unless the options ask for another. Given `validation` alone it
    still keeps its test rows, so that figures stay comparable.
    """
    keeps_own = options.split is None and options.test is None
    if own is not None and keeps_own and options.validation is None:
        return own
    everything = _Groups(np.arange(rows), labels, groups)
    if own is not None and keeps_own:
        rest, test = np.concatenate([own.train, own.validation]), own.test
    elif options.split == "even-odd":
        if options.test is not None:
            raise thalweg.InputError("split=even-odd tests on the odd rows. Leave out test.")
        rest, test = (everything.rows_of(np.arange(i, len(everything), 2)) for i in (0, 1))
    else:
        counts = _count("test", options.test, rows), _count("validation", options.validation, rows)
        _require_training_rows(rows, *counts)
        ordered = options.split == "ordered"
        order = np.arange(len(everything))[::-1] if ordered else everything.shuffled(seed)
        return Split(*reversed(everything.hold_out(order, *counts)))

    validation = _count("validation", options.validation or 0, len(rest))
    _require_training_rows(len(rest) + len(test), len(test), validation)
    pool = _Groups(rest, labels, groups)
    held, train = pool.hold_out(pool.shuffled(seed), validation)
    return Split(train, held, test)


def folds(
    rows: int, labels: Labels, k: int, seed: int, groups: Indices | None = None
) -> list[Indices]:
    """The test rows of each of `k` folds, with every class dealt evenly and no group divided."""
    pool = _Groups(np.arange(rows), labels, groups)
    if not 2 <= k <= len(pool):
        what = f"{len(pool)} {'rows' if groups is None else 'distinct rows'}"
        raise thalweg.InputError(f"{what} make between 2 and {len(pool)} folds, not {k}.")
    order = pool.by_class(seed)
    return [pool.rows_of(order[fold::k]) for fold in range(k)]


def count_groups(rows: int, groups: Indices | None) -> int:
    """The number of pieces that a split can deal out."""
    return rows if groups is None else len(np.unique(groups))


class _Groups:
    """Some rows, in the groups that are dealt out whole. A row on its own is a group of one."""

    def __init__(self, rows: Indices, labels: Labels, groups: Indices | None) -> None:
        first = numbers = np.arange(len(rows))
        if groups is not None:
            _, first, numbers = np.unique(groups[rows], return_index=True, return_inverse=True)
        self.rows, self.group_of_row, self.sizes = rows, numbers, np.bincount(numbers)
        self.labels = None if labels is None else labels[rows[first]]  # of each group's first row

    def __len__(self) -> int:
        return len(self.sizes)

    def rows_of(self, groups: Indices) -> Indices:
        """The rows of these groups, in the table's order."""
        return np.sort(self.rows[np.isin(self.group_of_row, groups, kind="table")])

    def by_class(self, seed: int) -> Indices:
        """The groups class by class, and at random within a class."""
        order = np.random.default_rng(seed).permutation(len(self))
        return order if self.labels is None else order[self.labels[order].argsort(kind="stable")]

    def shuffled(self, seed: int) -> Indices:
        """A random order in which every stretch holds the classes in their overall proportions."""
        order = self.by_class(seed)
        if self.labels is None:
            return order
        sizes = np.bincount(self.labels)
        rank = np.arange(len(self)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        position = (rank + 0.5) / np.repeat(sizes, sizes)
        # Training rows are taken from the end, so one group of every class goes last.
        position[rank == np.repeat(sizes, sizes) - 1] += 1
        return order[np.argsort(position, kind="stable")]

    def hold_out(self, order: Indices, *counts: int) -> list[Indices]:
        """Fill a part of each size from the front of `order`; return their rows, then the rest."""
        parts = []
        for count in counts:
            sizes, taken, room = self.sizes[order], np.zeros(len(order), bool), count
            # A group that would overfill the part is passed over for smaller ones.
            while len(fitting := np.flatnonzero(~taken & (sizes <= room))):
                taken[fitting[sizes[fitting].cumsum() <= room]] = True
                room = count - sizes[taken].sum()
            if count and not taken.any():
                taken[sizes.argmin()] = True
            if taken.all():
                raise thalweg.InputError(
                    "With repeated rows kept together, none is left to train on. "
                    "Lower test or validation."
                )
            parts.append(order[taken])
            order = order[~taken]
        return [self.rows_of(part) for part in (*parts, order)]


def _count(name: str, amount: float | None, rows: int) -> int:
    """Turn a share under 1, or a count, into rows. A share above 0 gives at least one."""
    if amount is None:
        return round(DEFAULT_SHARE * rows)
    if 0 < amount < 1:
        return max(1, round(amount * rows))
    if amount != int(amount):
        raise thalweg.InputError(f"{name}={amount} is neither a share under 1 nor a whole count.")
    return int(amount)


def _require_training_rows(rows: int, test: int, validation: int) -> None:
    if validation + test >= rows:
        raise thalweg.InputError(
            f"{test} test and {validation} validation rows leave none of the {rows} rows to train "
            "on. Lower test or validation."
        )
