"""Numbers and lists in the words that tables and verdicts share."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from thalweg.problems.measure import Measure
from thalweg.study.analysis.results import ProblemResults
from thalweg.terminal import number

NOTHING = "–"
_LONGEST_SLUG = 60  # With its folders, a file's path then stays within Windows' 260 characters.
_MOST_DIGITS = 9  # More would not fit a table in 80 columns.
_LONGEST_WHOLE_NUMBER = 1e7  # From here, an exponent is shorter.
_LEAST_SECONDS = 0.0995  # What rounds to 0.10 s; shorter times are in milliseconds.


def listed(names: Sequence[str]) -> str:
    """Join names as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def counted(count: int, noun: str) -> str:
    """Return "1 run" or "2 runs"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def slug(name: str) -> str:
    """Return the letters and digits of a name, fit for a file's name."""
    return "-".join(re.findall("[a-z0-9]+", name.lower()))[:_LONGEST_SLUG]


def grouped(facts: Iterable[tuple[str, str | None]]) -> list[tuple[str, str]]:
    """Turn (name, fact) into (names, fact), with the names that share a fact listed together."""
    names: dict[str, list[str]] = {}
    for name, fact in facts:
        if fact:
            names.setdefault(fact, []).append(name)
    return [(listed(sharing), fact) for fact, sharing in names.items()]


def libraries(origins: Mapping[str, Mapping[str, Any]]) -> list[str]:
    """Return a note that credits the algorithms of other libraries, if there are any."""
    found = grouped((name, origin.get("library")) for name, origin in origins.items())
    credited = "; ".join(f"{library} for {names}" for names, library in found)
    return [f"Libraries: {credited}."] if found else []


def digits_for(problem: ProblemResults, measure: Measure) -> int:
    """Return the significant digits for a problem's medians."""
    return digits_among(sample.median(measure) for sample in problem.samples)


def digits_among(values: Iterable[float]) -> int:
    """Return three significant digits, or more where a common offset would hide differences."""
    finite = list(filter(math.isfinite, values))
    if not finite or not 0 < (span := max(finite) - min(finite)) < math.inf:
        return 3 if len(finite) > 1 else 4
    return min(3 + max(0, int(math.log10(max(map(abs, finite)) / span))), _MOST_DIGITS)


def figure(value: float, measure: Measure, digits: int = 3) -> str:
    """Format a value of a measure, in its unit."""
    if not math.isfinite(value):
        return NOTHING
    if measure.name == "time":
        is_long = value >= _LEAST_SECONDS
        return f"{value:,.2f} s" if is_long else f"{figure(1000 * value, Measure('ms'), 2)} ms"
    if measure.percent:
        return f"{value:.1%}"
    is_count = measure.name in ("evaluations", "iterations")
    if is_count or value == 0 or 10 ** (digits - 1) <= abs(value) < _LONGEST_WHOLE_NUMBER:
        return number(round(value))
    return f"{value:#.{digits}g}".removesuffix(".")
