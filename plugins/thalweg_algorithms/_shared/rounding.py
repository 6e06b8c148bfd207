"""Reading from an objective's values how coarsely they are rounded."""

import decimal

import numpy as np

from thalweg import Vector

MOST_DIGITS = 12
"""A double that was never rounded needs 15 to 17 digits; one with so few was printed short."""


def resolution(values: Vector) -> float:
    """The unit of their last digit, if they were printed short or in single precision; else 0."""
    units = []
    for value in values[np.isfinite(values) & (values != 0)].tolist():
        _, digits, exponent = decimal.Decimal(repr(value)).normalize().as_tuple()
        if len(digits) <= MOST_DIGITS:
            units.append(10.0 ** int(exponent))
        elif abs(value) < 1e38 and float(single := np.float32(value)) == value:
            units.append(abs(float(np.spacing(single))))
        else:
            return 0
    return min(units, default=0)
