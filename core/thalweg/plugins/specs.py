"""The one grammar that names algorithms and problems: `name` or `name:key=value,key=value`."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from thalweg.errors import InputError

Options: TypeAlias = Mapping[str, str | list[str]]
"""The options of a spec, still as text. A repeated key has a list."""

_KEY = r"[A-Za-z_][\w-]*"
_QUOTED = r"\"[^\"]*\"|'[^']*'"
_OPTIONS_START = re.compile(rf":(?=\s*{_KEY}\s*=)")
_OPTION = re.compile(rf"\s*({_KEY})\s*=\s*(?:({_QUOTED})\s*|([^,\"'][^,]*|))(?:,|$)")
# A plus before a digit belongs to a number, as in 1e+3.
_LINK_OR_QUOTED = re.compile(rf"=\s*(?:{_QUOTED})|(\+)(?=\s*[A-Za-z])")
_RANGE = re.compile(r"(-?[0-9]{1,100})\.\.(-?[0-9]{1,100})")


class Spec(NamedTuple):
    """A name with its options, still as text."""

    name: str
    options: Options


def parse_spec(text: str) -> Spec:
    """Split a spec into its name and its options; a repeated key makes a list."""
    name = _OPTIONS_START.split(text, maxsplit=1)[0]
    if not name.strip():
        raise InputError(f'"{text}" has no name. Write name or name:key=value,key=value.')
    values: dict[str, list[str]] = {}
    for match in _options(text):
        key, quoted, bare = match.groups()
        values.setdefault(key, []).append(quoted[1:-1] if quoted else bare.strip())
    options = {key: given[0] if len(given) == 1 else given for key, given in values.items()}
    return Spec(name.strip(), options)


def split_chain(text: str) -> list[str]:
    """Split `ga:size=50+lm` into the specs of its stages."""
    links = [match.start() for match in _LINK_OR_QUOTED.finditer(text) if match[1]]
    starts = [0, *(link + 1 for link in links)]
    return [text[start:end] for start, end in zip(starts, [*links, len(text)], strict=True)]


def bare_values(stages: Sequence[str]) -> Iterator[tuple[str, slice]]:
    """Yield the key of each unquoted option, and where its value is in the stages joined by +."""
    offset = 0
    for stage in stages:
        for match in _options(stage):
            if match[3]:
                yield match[1], slice(offset + match.start(3), offset + match.end(3))
        offset += len(stage) + 1


def expand_sweep(stages: Sequence[str], most: int) -> Iterator[tuple[str, str]]:
    """Yield each spec that ranges and alternatives stand for, with the options that were chosen.

    `pso:size=20|50` gives ("pso:size=20", "size=20"), and then the same for 50. The last option
    changes fastest, and all else stays as it was typed.
    """
    text = "+".join(stages)
    found = ((key, place, _choices(text[place], text)) for key, place in bare_values(stages))
    swept = [(key, place, parts) for key, place, parts in found if parts]
    sizes = (
        sum(p.stop - p.start if isinstance(p, range) else 1 for p in parts) for *_, parts in swept
    )
    if math.prod(sizes) > most:
        raise InputError(
            f'"{text}" stands for more than {most:,} entries, which is the most that a study may '
            "have. Narrow its ranges, or quote a value that is meant as it stands."
        )
    values = ([str(value) for part in parts for value in part] for *_, parts in swept)
    for chosen in itertools.product(*values):
        spec, choices = text, list(zip(swept, chosen, strict=True))
        for (_, place, _), value in reversed(choices):
            spec = spec[: place.start] + value + spec[place.stop :]
        yield spec, ",".join(f"{key}={value}" for (key, _, _), value in choices)


def _choices(value: str, spec: str) -> list[Sequence[object]]:
    """Return the runs of values that a value stands for; none if it is only itself."""
    parts = [part.strip() for part in value.split("|")]
    if not all(parts) or (len(parts) == 1 and not _RANGE.fullmatch(parts[0])):
        return []
    choices: list[Sequence[object]] = []
    for part in parts:
        ends = _RANGE.fullmatch(part)
        choices.append(range(int(ends[1]), int(ends[2]) + 1) if ends else [part])
        if ends and not choices[-1]:
            raise InputError(
                f'The range {part} in "{spec}" is empty. Write {ends[2]}..{ends[1]}, or quote it.'
            )
    return choices


def _options(text: str) -> Iterator[re.Match[str]]:
    """Yield each option of a spec as its key, its quoted value and its bare value."""
    text = text.rstrip()
    place = start.end() if (start := _OPTIONS_START.search(text)) else len(text)
    while place < len(text):
        if (match := _OPTION.match(text, place)) is None:
            raise InputError(
                f'Cannot read "{text[place:]}" in "{text}". Options are written '
                "key=value,key=value; quote a value that holds a comma."
            )
        yield match
        place = match.end()
