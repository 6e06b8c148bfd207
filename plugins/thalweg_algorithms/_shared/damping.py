"""Rules for Levenberg-Marquardt's damping μ, which hear how each step went.

The ratio that they are told is the actual decrease over the predicted one.
"""

import attrs

FLOOR = 1e-20
"""The least damping: from zero, no factor could raise it again."""


@attrs.define
class Marquardt:
    """Divide μ by `factor` when the error falls, and multiply it when it does not."""

    value: float
    factor: float

    def accepted(self, ratio: float) -> None:
        self._divide(self.factor)

    def rejected(self) -> None:
        self.value *= self.factor

    def restart(self, value: float) -> None:
        """Forget a row of rejections."""
        self.value = value

    def _divide(self, divisor: float) -> None:
        self.value = max(self.value / divisor, FLOOR)


@attrs.define
class Norgaard(Marquardt):
    """Divide μ after a ratio over 0.75, and multiply it after one of 0.25 or less."""

    def accepted(self, ratio: float) -> None:
        if ratio > 0.75:
            self._divide(self.factor)
        elif ratio <= 0.25:
            self.rejected()


@attrs.define
class Nielsen(Marquardt):
    """Move μ smoothly with the ratio, down by `factor` at most; each rejection doubles the rise."""

    rise: float = 2.0

    def accepted(self, ratio: float) -> None:
        self._divide(1 / max(1 / self.factor, 1 - (2 * min(ratio, 1.0) - 1) ** 3))
        self.rise = 2.0

    def rejected(self) -> None:
        self.value *= self.rise
        self.rise *= 2

    def restart(self, value: float) -> None:
        self.value, self.rise = value, 2.0
