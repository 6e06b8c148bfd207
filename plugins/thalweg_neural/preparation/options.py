"""The options that say what each column of a table is for."""

from typing import Literal

import attrs

from thalweg import option


@attrs.frozen(kw_only=True)
class ColumnOptions:
    """Overrides of the decisions that are otherwise taken from the data."""

    target: tuple[str, ...] = option((), "Column to predict; the last one unless named")
    task: Literal["auto", "classification", "regression"] = option(
        "auto", "Whether the targets are classes or quantities"
    )
    drop: tuple[str, ...] = option((), "Column to leave out")
    keep: tuple[str, ...] = option((), "Column to use although it looks like an id or free text")
    categorical: tuple[str, ...] = option((), "Column whose numbers are labels, not amounts")
    outliers: Literal["tame", "keep"] = option(
        "tame", "Whether inputs far outside the usual range are pulled in"
    )
