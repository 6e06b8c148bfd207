"""A figure by which runs can be ranked."""

from typing import Literal

import attrs


@attrs.frozen
class Measure:
    """How a comparison reads one of a result's `metrics`. A problem lists these as its `measures`.

    Attributes:
        name: The key in `Result.metrics`.
        data: What it is measured on. Being best on "training" data is never called a win, where
            there is a loss on "test" data.
        role: A "loss" on test data ranks the algorithms by default, and one on training data is
            shown beside it. A "score" gets a column too. Others appear only when ranked by.
        maximize: Higher values are better.
        percent: It is a share, and is shown as a percentage.
        precision: Values that differ by this much or less tie.
        title: What tables and verdicts call it; by default its name, with spaces.
    """

    name: str
    data: Literal["training", "test"] | None = None
    role: Literal["loss", "score"] | None = None
    maximize: bool = False
    percent: bool = False
    precision: float = 0.0
    title: str = attrs.Factory(lambda self: self.name.replace("_", " "), takes_self=True)

    @property
    def sign(self) -> float:
        """The factor that makes lower values better."""
        return -1.0 if self.maximize else 1.0
