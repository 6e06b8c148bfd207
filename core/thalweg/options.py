"""Options: declared once as attrs fields, then checked, parsed from text and described."""

import contextlib
import math
import numbers
import operator
import sys
import types
import typing
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple, TypeVar, overload

import attrs
import numpy as np

from thalweg.errors import InputError, suggest

T = TypeVar("T")

_LIMITS = {
    "gt": (operator.gt, ">"),
    "ge": (operator.ge, "≥"),
    "lt": (operator.lt, "<"),
    "le": (operator.le, "≤"),
}
_TRUTH = {"true": True, "yes": True, "on": True, "1": True}
_TRUTH |= {"false": False, "no": False, "off": False, "0": False}
_TYPE_WORDS = {
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    str: "text",
    types.NoneType: "none",
}
_UNREADABLE = (TypeError, ValueError, KeyError, OverflowError)


class OptionInfo(NamedTuple):
    """One option as a user sees it; `accepts` words its type and range."""

    name: str
    default: Any
    help: str
    accepts: str


def option(
    default: T,
    help: str,
    *,
    gt: float | None = None,
    ge: float | None = None,
    lt: float | None = None,
    le: float | None = None,
    parse: Callable[[Any], Any] | None = None,
) -> T:
    """Declare an option of an attrs class, with its default, its help and its range.

    The field's annotation is its type: `int`, `float`, `bool`, `str`, a `Literal`, a union of
    these, or `tuple[X, ...]` for a key that may be repeated. For anything else give `parse`, which
    takes text or a finished value and raises `ValueError` with the cause.
    """
    given = {"gt": gt, "ge": ge, "lt": lt, "le": le}
    limits = {name: limit for name, limit in given.items() if limit is not None}
    metadata = {"help": help, "limits": limits}
    return attrs.field(default=default, converter=parse, validator=_validate, metadata=metadata)


def argument(default: Any, help: str, converter: Any = None) -> Any:
    """Declare a field that has help, but is taken as it is given and never read from text."""
    return attrs.field(default=default, metadata={"help": help}, kw_only=True, converter=converter)


@overload
def configure(target: type[T], options: Mapping[str, object], owner: str) -> T: ...
@overload
def configure(target: T, options: Mapping[str, object], owner: str) -> T: ...
def configure(target: type[T] | T, options: Mapping[str, object], owner: str) -> T:
    """Build an attrs class, or alter a copy of an instance, from options as text or as values.

    Raises `InputError`, naming `owner`, for an unknown key or a value of the wrong type or range.
    """
    cls: Any = target if isinstance(target, type) else type(target)
    fields = _fields(cls)
    values = {}
    for key, value in options.items():
        if (field := fields.get(key.replace("-", "_"))) is None:
            known = f"Options: {', '.join(fields)}." if fields else "It takes no options."
            raise InputError(f'{owner} has no option "{key}". {suggest(key, fields)}{known}')
        try:
            values[field.alias] = _read(cls, field, value)
        except InputError as error:
            raise InputError(f"{owner}: {error}") from None
    if not values and target is not cls:
        return typing.cast("T", target)
    kept = {} if target is cls else {key: getattr(target, f.name) for key, f in fields.items()}
    try:
        built: T = cls(**kept | values)
    except (TypeError, ValueError) as error:
        raise InputError(f"{owner}: {error}") from None
    return built


def describe_options(target: object) -> list[OptionInfo]:
    """List the options of an attrs class, or of an instance with its own values as defaults."""
    cls = target if isinstance(target, type) else type(target)
    return [
        OptionInfo(
            name,
            field.default if target is cls else getattr(target, field.name),
            field.metadata.get("help", ""),
            "" if field.converter else _accepts(_annotation(cls, field), field),
        )
        for name, field in _fields(cls).items()
    ]


def _fields(cls: type) -> dict[str, "attrs.Attribute[Any]"]:
    return {f.alias: f for f in attrs.fields(cls) if f.init} if attrs.has(cls) else {}


def _annotation(cls: type, field: "attrs.Attribute[Any]") -> Any:
    if isinstance(field.type, str):
        # One field at a time: another may name a type that exists only for the type checker.
        holder = types.SimpleNamespace(__annotations__={field.name: field.type})
        module = sys.modules.get(cls.__module__, typing)
        try:
            return typing.get_type_hints(holder, vars(typing) | vars(module))[field.name]
        except NameError:
            return Any
    return type(field.default) if field.type is None else field.type


def _validate(instance: object, field: "attrs.Attribute[Any]", value: object) -> None:
    # Stored in its declared type, so that an instance made in Python equals one made from a spec.
    object.__setattr__(instance, field.name, _read(type(instance), field, value, converted=True))


def _read(cls: type, field: "attrs.Attribute[Any]", value: object, converted: bool = False) -> Any:
    if field.converter and not converted:
        return value
    kind = Any if field.converter else _annotation(cls, field)
    try:
        typed = _coerce(kind, value)
        for item in typed if isinstance(typed, tuple) else (typed,):
            for name, limit in field.metadata.get("limits", {}).items():
                if isinstance(item, numbers.Real) and not _LIMITS[name][0](item, limit):
                    raise ValueError
    except _UNREADABLE:
        if isinstance(value, list) and typing.get_origin(kind) is not tuple:
            raise InputError(f"{field.alias} takes one value, but is given {len(value)}.") from None
        raise InputError(f"{field.alias} must be {_accepts(kind, field)}, not {value!r}.") from None
    return typed


def _coerce(kind: Any, value: Any) -> Any:
    """Return `value` as a `kind`, reading text, or raise one of `_UNREADABLE`."""
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if origin in (typing.Union, types.UnionType):
        if value is None and types.NoneType in parts:
            return None
        # Text fits `str` always, so that goes last.
        for part in sorted(parts, key=lambda part: part is str):
            with contextlib.suppress(*_UNREADABLE):
                return _coerce(part, value)
        raise ValueError
    if origin is Literal:
        return {str(part).casefold(): part for part in parts}[str(value).casefold()]
    if origin is tuple:
        items = value if isinstance(value, list | tuple) else [value]
        return tuple(_coerce(parts[0], item) for item in items)
    if kind is types.NoneType:
        return {"none": None}[str(value).casefold()]
    if kind is bool:
        return _TRUTH[str(value).casefold()]
    if kind in (int, float):
        number = float(value)
        if isinstance(value, bool | np.bool_) or math.isnan(number):
            raise ValueError
        if kind is int and not number.is_integer():
            raise ValueError
        return int(value) if kind is int and str(value).isdecimal() else kind(number)
    if kind is str and not isinstance(value, str):
        raise TypeError
    return value


def _accepts(kind: Any, field: "attrs.Attribute[Any]") -> str:
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if origin in (typing.Union, types.UnionType):
        return " or ".join(_accepts(part, field) for part in parts)
    if origin is Literal:
        return " or ".join(map(str, parts))
    if origin is tuple:
        return f"{_accepts(parts[0], field)} (repeatable)"
    limits = field.metadata.get("limits", {}) if kind in (int, float, Any) else {}
    span = " and ".join(f"{_LIMITS[name][1]} {limit:,}" for name, limit in limits.items())
    return f"{_TYPE_WORDS.get(kind, 'a value')} {span}".strip()
