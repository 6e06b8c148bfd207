"""The one grammar that names algorithms and problems: `name` or `name:key=value,key=value`."""

import re
from collections.abc import Mapping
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


class Spec(NamedTuple):
    """A name with its options, still as text."""

    name: str
    options: Options


def parse_spec(text: str) -> Spec:
    """Split a spec into its name and its options; a repeated key makes a list."""
    name, *rest = _OPTIONS_START.split(text, maxsplit=1)
    if not name.strip():
        raise InputError(f'"{text}" has no name. Write name or name:key=value,key=value.')
    values: dict[str, list[str]] = {}
    tail = rest[0].rstrip() if rest else ""
    while tail:
        if (match := _OPTION.match(tail)) is None:
            raise InputError(
                f'Cannot read "{tail}" in "{text}". Options are written key=value,key=value; '
                "quote a value that holds a comma."
            )
        key, quoted, bare = match.groups()
        values.setdefault(key, []).append(quoted[1:-1] if quoted else bare.strip())
        tail = tail[match.end() :]
    options = {key: given[0] if len(given) == 1 else given for key, given in values.items()}
    return Spec(name.strip(), options)


def split_chain(text: str) -> list[str]:
    """Split `ga:size=50+lm` into the specs of its stages."""
    links = [match.start() for match in _LINK_OR_QUOTED.finditer(text) if match[1]]
    starts = [0, *(link + 1 for link in links)]
    return [text[start:end] for start, end in zip(starts, [*links, len(text)], strict=True)]
