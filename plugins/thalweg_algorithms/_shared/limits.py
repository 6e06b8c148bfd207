"""Refusing a problem that a dense method could not hold."""

import thalweg


def refuse_above(limit: int, name: str, task: thalweg.Task, way_out: str = "") -> None:
    """Raise `Mismatch` if the task has more than `limit` variables."""
    if task.dimension > limit:
        raise thalweg.Mismatch(
            f"{name} handles up to {limit:,} variables, and this problem has {task.dimension:,}. "
            + (way_out or "Choose another algorithm, such as auto.")
        )
