"""A method's parameters as Thalweg options, so that they are checked and listed like any other."""

import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Any, Literal

import attrs

import thalweg

_PLAIN = (bool, int, float, str, type(None))


def keyword_defaults(function: Callable[..., Any], without: Collection[str] = ()) -> dict[str, Any]:
    """Return the defaults that a spec could replace. A class also takes those of its parents."""
    defaults: dict[str, Any] = {}
    for owner in function.__mro__[:-1] if isinstance(function, type) else [function]:
        parameters = inspect.signature(owner).parameters.values()
        defaults |= {p.name: p.default for p in parameters if p.name not in defaults}
        if not any(p.kind is p.VAR_KEYWORD for p in parameters):
            break
    return {key: v for key, v in defaults.items() if key not in without and is_plain(v)}


def is_plain(value: object) -> bool:
    """Whether a value could be written in a spec."""
    if isinstance(value, tuple | list):
        return bool(value) and all(isinstance(item, int | float) for item in value)
    return isinstance(value, _PLAIN)


def declare(method: str, defaults: Mapping[str, object]) -> list[tuple[str, Any, Any]]:
    """Return the name, type and attrs field of each option. None leaves it to the library."""
    fields: list[tuple[str, Any, Any]] = [
        ("method", Literal[method], thalweg.option("", "Which of the library's methods")),
        ("seed", int | None, thalweg.option(None, "Else drawn from the run's", ge=0, lt=2**31)),
    ]
    for key, default in defaults.items():
        meaning = "As in the library" if default is None else f"Else {default}"
        fields.append((key, _kind(default) | None, thalweg.option(None, meaning)))
    return fields


def with_fields(name: str, base: type, fields: list[tuple[str, Any, Any]], /, **facts: Any) -> type:
    """Return a frozen attrs subclass with these fields and class attributes."""
    body = {key: field for key, _, field in fields}
    body["__annotations__"] = {key: kind for key, kind, _ in fields}
    made = type(name, (base,), body | facts | {"__module__": base.__module__})
    return attrs.frozen(made, slots=False)


def _kind(default: object) -> Any:
    if isinstance(default, tuple | list):
        return tuple[int | float, ...]
    if default is None:
        return int | float | bool | str
    # Python libraries write 1 for 1.0, so a whole default does not rule out a fraction.
    return next(kinds for kind, kinds in _KINDS.items() if isinstance(default, kind))


_KINDS: dict[type, Any] = {bool: bool, int: int | float, float: float, str: str}
