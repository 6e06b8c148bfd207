"""Interpolation for searches along a line."""

import math


def parabola_minimum(
    a: float, b: float, c: float, fa: float, fb: float, fc: float
) -> tuple[float, float]:
    """The place and height of the bottom of the parabola through three points a < b < c.

    Both are NaN if it has no bottom.
    """
    left, right = (fb - fa) / (b - a), (fc - fb) / (c - b)
    curvature = (right - left) / (c - a)
    if not 0 < curvature < math.inf:
        return math.nan, math.nan
    offset = -(left + curvature * (b - a)) / (2 * curvature)
    return b + offset, fb - curvature * offset * offset
