"""What a comparison of networks runs by default, and how it reads their metrics."""

from collections.abc import Collection
from typing import Any

import thalweg

LINE_UP = ("bp", "lm", "ga", "pso", "bat")
"""The five trainers of the 2012 comparison in docs/papers.md."""

_DATA: dict[str, Any] = {"train": "training", "test": "test"}
_HIGHER_IS_BETTER = ("r2", "accuracy", "auc", "f1")


def measures(names: Collection[str], precision: float = 0.0) -> list[thalweg.Measure]:
    """Describe metrics by their names: a part of the rows, then a score, as in `test_mse`.

    Losses that differ by `precision` or less tie.
    """
    loss = "log_loss" if "test_log_loss" in names else "mse"
    roles: dict[str, Any] = {loss: "loss", "error": "score", "r2": "score"}
    described = []
    for name in names:
        part, _, score = name.partition("_")
        described.append(
            thalweg.Measure(
                name,
                data=_DATA.get(part),
                role=roles.get(score) if part == "test" or score == loss else None,
                maximize=name.rpartition("_")[2] in _HIGHER_IS_BETTER,
                percent=score == "error" and part in (*_DATA, "validation"),
                precision=precision if score == loss else 0.0,
            )
        )
    return described
