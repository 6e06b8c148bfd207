"""Variables and start points as they are written on the command line."""

import re
from typing import Any

from thalweg.errors import InputError
from thalweg.problems.space import Space
from thalweg.problems.variables import Choice, Integer, Permutation, Real, Variable
from thalweg.problems.variables.base import When

_FORMS = (
    "Write x=-5:5, rate=1e-5:1:log, n=1:8:int or kind=a,b,c. A range may go on with :step=0.1 or "
    ":shape=3x2; order=30:perm or order=a,b,c:perm is an ordering; and 'n=1:8:int if kind=a,b' "
    "exists only then."
)


def parse_variables(texts: list[str], for_program: bool) -> dict[str, Variable]:
    """Read each `--var NAME=RANGE`, which may end in `if NAME=VALUES and NAME=VALUES`."""
    variables: dict[str, Variable] = {}
    for text in texts:
        declaration, *conditions = re.split(r"\s+if\s+(?=[^=,]+=)", text, maxsplit=1)
        name, _, values = map(str.strip, declaration.partition("="))
        if not name or not values:
            raise InputError(f'Cannot read --var "{text}". {_FORMS}')
        if name in variables:
            raise InputError(f'The variable "{name}" is declared twice.')
        when = _when(conditions[0], text) if conditions else None
        if (items := values.removesuffix(":perm")) != values:
            listed = int(items) if items.isdecimal() else _values(items, text, for_program)
            variables[name] = Permutation(listed, when)
        elif ":" in values and not ("," in values and values.lstrip("+-.")[:1].isalpha()):
            variables[name] = parse_range(values, f"--var {text}", when)
        else:
            variables[name] = Choice(_values(values, text, for_program), when)
    return variables


def parse_range(text: str, flag: str, when: When = None) -> Real | Integer:
    """Read `LOW:HIGH`, which any of `:int`, `:log`, `:step=STEP` and `:shape=3x2` may follow."""
    try:
        low, high, *words = (part.strip().lower() for part in text.split(":"))
        kind: Any = Integer if "int" in words else Real
        number = int if kind is Integer else float
        options: dict[str, Any] = {}
        for word in words:
            match word.replace(" ", "").split("="):
                case ["log"]:
                    options["log"] = True
                case ["step", step]:
                    options["step"] = number(step)
                case ["shape", shape]:
                    options["shape"] = [*map(int, shape.split("x"))]
                case other if other != ["int"]:
                    raise ValueError(word)
        variable: Real | Integer = kind(number(low), number(high), **options, when=when)
    except InputError as error:
        raise InputError(f"{flag}: {error}") from None
    except ValueError:
        raise InputError(f'Cannot read "{flag}". {_FORMS}') from None
    return variable


def parse_start(texts: list[str], space: Space | None) -> Any:
    """Read `--x0 1,2,3` or `--x0 a=1,order=2,0,1`, which may be spread over several flags."""
    if not texts:
        return None
    items = [item.strip() for item in ",".join(texts).split(",")]
    if "=" not in items[0]:
        if not (space and space.names and len(items) == len(space.low)):
            return items
        given = {name: items[slots] for name, _, slots in space.placed}
    else:
        given = {}
        for item in items:
            if "=" in item:
                name, _, item = map(str.strip, item.partition("="))
                if name in given:
                    raise InputError("--x0 names a variable twice.")
            given.setdefault(name, []).append(item)
    return {name: words if len(words) > 1 else words[0] for name, words in given.items()}


def _when(conditions: str, text: str) -> When:
    """The values stay text, which each kind of variable reads in its own way."""
    when = {}
    for condition in re.split(r"\s+and\s+(?=[^=,]+=)", conditions):
        name, _, values = map(str.strip, condition.partition("="))
        if name in when:
            raise InputError(f'--var "{text}" names {name} twice. List its values: {name}=a,b.')
        when[name] = [word.strip() for word in values.split(",")]
    return when


def _values(listed: str, text: str, for_program: bool) -> list[object]:
    if not all(words := [word.strip() for word in listed.split(",")]):
        raise InputError(f'--var "{text}" has an empty choice. {_FORMS}')
    return [_typed(word, for_program) for word in words]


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


def parse_names(texts: list[str] | None) -> list[str]:
    """Return the names that a repeated flag gives, also as a,b."""
    return [name.strip() for text in texts or [] for name in text.split(",")]


def parse_maximize(texts: list[str] | None, objectives: list[str]) -> list[str] | bool:
    """Return the objectives to maximise. A number stands for the one in that place, from 1."""
    by_place = {str(place): name for place, name in enumerate(objectives, 1)}
    return [
        by_place.get(name, f"f{name}") if name.isdigit() and name not in objectives else name
        for name in parse_names(texts)
    ] or False
