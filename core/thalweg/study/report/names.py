"""Specs as a paper writes them: jSO for `minionpy:method=jSO`, and F3 for `function=3`."""

import re
from collections import Counter
from collections.abc import Sequence

_METHOD = re.compile(r"[\w-]+:method=(\w[\w-]*)(?:,(.+))?")
_REFERENCE = re.compile(r".+\.py:(\w+)(?::(.+))?")
_FUNCTION = re.compile(r"(\w+):((?:\w+=\w+,)*)function=(\d+)((?:,\w+=\w+)*)")


def algorithms(labels: Sequence[str]) -> dict[str, str]:
    """Return each label without its library or file, unless two would then be the same."""
    short = {}
    for label in labels:
        found = _METHOD.fullmatch(label) or _REFERENCE.fullmatch(label)
        short[label] = ":".join(filter(None, found.groups())) if found else label
    uses = Counter(name.casefold() for name in short.values())
    return {label: name if uses[name.casefold()] == 1 else label for label, name in short.items()}


def problems(labels: Sequence[str]) -> tuple[str, dict[str, str]]:
    """Return what the functions of one suite share, and what is left of each label."""
    found = [match for label in labels if (match := _FUNCTION.fullmatch(label))]
    if len(found) < len(labels) or len({match[1] for match in found}) > 1:
        return "", {label: label for label in labels}
    options = [[*filter(None, f"{match[2]},{match[4]}".split(","))] for match in found]
    shared = [option for option in options[0] if all(option in own for own in options)]
    short = [
        " ".join([f"F{match[3]}", *(option for option in own if option not in shared)])
        for match, own in zip(found, options, strict=True)
    ]
    if len(set(short)) < len(short):
        return "", {label: label for label in labels}
    # A table's title gives the number of variables anyway.
    suite = " ".join([found[0][1], *(own for own in shared if not own.startswith("dim="))])
    return suite, dict(zip(labels, short, strict=True))
