"""Keeping every worker busy."""

import math


def whole_batches(count: float, batch: int) -> int:
    """The fewest points that are at least `count` and fill their last batch."""
    return batch * math.ceil(count / batch)
