"""Variables and start points as they are written on the command line."""

import re
from typing import Any

from thalweg.errors import InputError
from thalweg.problems.space import Space
from thalweg.problems.variables import Choice, Integer, Real

_FORMS = "Write x=-5:5, rate=1e-5:1:log, n=1:8:int or kind=a,b,c."


def parse_variables(texts: list[str], for_program: bool) -> dict[str, Real | Integer | Choice]:
    """Read each `--var NAME=RANGE`."""
    variables: dict[str, Real | Integer | Choice] = {}
    for text in texts:
        name, _, values = map(str.strip, text.partition("="))
        if not name or not values:
            raise InputError(f'Cannot read --var "{text}". {_FORMS}')
        if name in variables:
            raise InputError(f'The variable "{name}" is declared twice.')
        is_range = ":" in values and not ("," in values and values.lstrip("+-.")[:1].isalpha())
        words = [word.strip() for word in values.split(",")]
        if is_range:
            variables[name] = parse_range(values, f"--var {text}")
        elif all(words):
            variables[name] = Choice([_typed(word, for_program) for word in words])
        else:
            raise InputError(f'--var "{text}" has an empty choice. {_FORMS}')
    return variables


def parse_range(text: str, flag: str) -> Real | Integer:
    """Read `LOW:HIGH`, which may end in `:log` or `:int`."""
    try:
        match [part.strip().lower() for part in text.split(":")]:
            case [low, high]:
                return Real(float(low), float(high))
            case [low, high, "log"]:
                return Real(float(low), float(high), log=True)
            case [low, high, "int"]:
                return Integer(int(low), int(high))
    except InputError as error:
        raise InputError(f"{flag}: {error}") from None
    except ValueError:
        pass
    raise InputError(f'Cannot read "{flag}". {_FORMS}')


def parse_start(texts: list[str], space: Space | None) -> Any:
    """Read `--x0 1,2,3` or `--x0 a=1,b=2`, which may be spread over several flags."""
    if not texts:
        return None
    items = [item.strip() for item in ",".join(texts).split(",")]
    names = space.names if space else None
    if all("=" in item for item in items):
        given = {k.strip(): v.strip() for k, _, v in (item.partition("=") for item in items)}
        if len(given) < len(items):
            raise InputError("--x0 names a variable twice.")
    elif names and len(names) == len(items):
        given = dict(zip(names, items, strict=True))
    else:
        return items
    if space and names:
        for index, values in space.choices.items():
            if (typed := given.get(names[index])) is not None:
                spelled = {str(value): value for value in values}
                given[names[index]] = spelled.get(typed, _typed(typed, False))
    return given


def _typed(word: str, for_program: bool) -> object:
    """Return the number or the truth that a word spells. A label such as 007 stays text.

    So does one that a program would get in another spelling, such as the version 1.10.
    """
    if word.lower() in ("false", "true") and not for_program:  # The text "False" would be true.
        return word.lower() == "true"
    if re.fullmatch(r"-?(0|[1-9]\d*)", word):
        return int(word)
    if not re.fullmatch(r"-?(\d*\.\d+|\d+(\.\d*)?[eE][+-]?\d+)", word):
        return word
    return word if for_program and str(float(word)) != word else float(word)
