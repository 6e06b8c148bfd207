"""Names for the array shapes that cross the public interface."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Vector: TypeAlias = NDArray[np.float64]
"""One point, or one number for each point."""
Matrix: TypeAlias = NDArray[np.float64]
"""A batch, with a row for each point."""
Mask: TypeAlias = NDArray[np.bool_]
"""A truth value for each coordinate or row."""
Indices: TypeAlias = NDArray[np.intp]
"""Positions of coordinates or rows."""
