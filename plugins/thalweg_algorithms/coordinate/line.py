"""A global search along one line, a place at a time."""

import bisect
import math

from thalweg_algorithms._shared.parabola import parabola_minimum

_GOLDEN_SECTION = 0.382
"""(3 − √5)/2: the cut of a gap that narrows it most surely."""


class Line:
    """The places tried along one coordinate, and their heights above the current point."""

    def __init__(self, x: float, low: float, high: float, scale: float, integral: bool) -> None:
        if integral:
            x, low, high = min(max(round(x), low + 0.5), high - 0.5), low + 0.5, high - 0.5
        self.integral, self.low, self.high = integral, low, high
        self.places, self.heights = [x], [0.0]
        # The ends are tried first.
        self.waiting = sorted({max(low, x - scale), min(high, x + scale)} - {x})
        # Places closer than this count as one.
        self.resolution = 0.75 if integral else 1e-10 * scale + 1e-14 * abs(x)

    def add(self, place: float, height: float) -> None:
        """Record a tried place, keeping them in order."""
        i = bisect.bisect(self.places, place)
        self.places.insert(i, place)
        self.heights.insert(i, height)

    def move(self, place: float) -> None:
        """Make a tried place the current one."""
        drop = self.heights[self.places.index(place)]
        self.heights = [height - drop for height in self.heights]

    def propose(self, turn: int, rounding: float) -> float | None:
        """The next place to try, or None if there is none. Gains under `rounding` cannot show."""
        if self.waiting:
            return self.waiting.pop()
        places, heights = self.places, self.heights
        for end in (0, -1):  # Where there is no bound, follow a slope outwards.
            if heights[end] == 0 < heights[-1 - end] and self.low < places[end] < self.high:
                return min(max(3 * places[end] - 2 * places[-1 - end], self.low), self.high)
        # Brent's steps near a dip come first; STEP's exploration takes the turns that they leave.
        place = self._narrow() if turn % 4 == 0 else None
        finite = sorted(height for height in heights if height < math.inf)
        typical = max(0, finite[len(finite) // 2])
        if place is None:
            place = self._refine(max(1e-12 * typical, rounding))
        if place is None:
            place = self._explore(1e-3 * typical, 2 * max(0, finite[-1]))
        return round(place) if self.integral and place is not None else place

    def _narrow(self) -> float | None:
        """The golden section of the wider gap beside the best, where a kink misleads parabolas."""
        i = self.heights.index(min(self.heights))
        here = self.places[i]
        gap = max((place - here for place in self.places[max(0, i - 1) : i + 2]), key=abs)
        return here + _GOLDEN_SECTION * gap if abs(gap) > 2 * self.resolution else None

    def _refine(self, gain: float) -> float | None:
        """The bottom of the most promising dip, if it promises to gain so much."""
        places, heights = self.places, self.heights
        lowest, chosen = -gain, None
        for i in range(1, len(places) - 1):
            if heights[i - 1] > heights[i] <= heights[i + 1]:
                a, b, c = places[i - 1 : i + 2]
                place, height = parabola_minimum(a, b, c, *heights[i - 1 : i + 2])
                if height < lowest and abs(place - b) > self.resolution and a < place < c:
                    lowest, chosen = height, place
        return chosen

    def _explore(self, gain: float, ceiling: float) -> float | None:
        """The middle of the gap where a parabola could most easily dip `gain` below the best."""
        roots = [math.sqrt(min(max(height, 0), ceiling) + gain) for height in self.heights]
        places, easiest, chosen = self.places, 0.0, None
        for i in range(len(places) - 1):
            width = places[i + 1] - places[i]
            ease = width / (roots[i] + roots[i + 1] or 1)
            if ease > easiest and width > 2 * self.resolution:
                easiest, chosen = ease, places[i] + width / 2
        return chosen
