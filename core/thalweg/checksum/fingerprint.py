"""A checksum of what an object computes, so that stored values are never mixed with another's."""

import collections
import contextlib
import dataclasses
import functools
import hashlib
import os
import types
from collections.abc import Iterator, Mapping
from typing import Any

import attrs
import numpy as np

from thalweg.checksum import source

_SCALARS = (str, bytes, int, float, complex, os.PathLike, types.NoneType)
_CODE = (types.FunctionType, types.MethodType, types.ModuleType, functools.partial)


def fingerprint(*parts: object, strict: bool = True) -> str:
    """Return a checksum of functions, classes and data that is the same in every process.

    It covers the user's own source, what that reaches, and the data bound to it, except for what
    the code itself changes: logs, counters and caches. Unless `strict`, it also leaves out what
    may differ between two launches of one script: absolute paths, changeable objects that a
    function merely reaches, and global numbers and text whose source it covers.
    """
    digest = hashlib.sha256()
    states: set[int] = set()
    if not strict:  # One function may read a log that another, met later, adds to.
        collections.deque(_Walk(strict, states).pieces(parts), maxlen=0)
    for piece in _Walk(strict, states).pieces(parts):
        digest.update(piece if isinstance(piece, bytes) else ascii(piece).encode())
    return digest.hexdigest()[:32]


class _Walk:
    def __init__(self, strict: bool, states: set[int]) -> None:
        self._strict, self._states = strict, states
        self._seen: dict[int, object] = {}
        self._opened: set[int] = set()

    def pieces(self, value: Any) -> Iterator[object]:
        if isinstance(value, _SCALARS):
            yield str(value)
            return
        if id(value) in self._seen:
            return
        self._seen[id(value)] = value  # Held, so that its id is not used again.
        if isinstance(value, np.ndarray | np.generic) and value.dtype != object:
            yield from (value.shape, value.dtype.name, value.tobytes())
        elif isinstance(value, types.ModuleType):
            if source.is_users(file := getattr(value, "__file__", None)):
                yield source.module_source(file or "")
        elif isinstance(value, types.FunctionType) and source.is_users(value.__code__.co_filename):
            yield from source.function_source(value)
            yield from source.late_imports(value)
            if self._strict:  # The file may have been edited since the function was loaded.
                yield from source.bytecode(value.__code__)
            yield from self.pieces(self._reached(value))
        else:
            yield getattr(value, "__qualname__", type(value).__name__)
            for part in self._parts(value):
                yield from self.pieces(part)

    def _parts(self, value: Any) -> list[Any]:
        """List what else decides the behaviour of `value`."""
        if isinstance(value, np.ndarray):
            return [*value.flat]
        if isinstance(value, Mapping):
            return list(value.items())
        if isinstance(value, list | tuple):
            return list(value)
        if isinstance(value, functools.partial):
            return [value.func, value.args, value.keywords]
        if isinstance(value, staticmethod | classmethod | property):
            return [value.fget if isinstance(value, property) else value.__func__]
        if isinstance(value, types.MethodType):
            return [value.__func__, value.__self__]
        if isinstance(value, types.FunctionType):
            return self._enclosed(value)
        if isinstance(value, set | frozenset) and self._strict:
            return sorted(value, key=repr)
        if isinstance(value, type):
            shared = {n: v for cls in value.__mro__[::-1] for n, v in vars(cls).items()}
            constants = {n: v for n, v in shared.items() if not n.startswith("__")}
            is_own = self._strict and _own_methods(value)
            return [*_methods(value), *(self._attributes(value, constants) if is_own else [])]
        if callable(getattr(type(value), "fingerprint", None)):
            return [value.fingerprint()]
        if hasattr(value, "to_numpy"):
            return [value.to_numpy()]
        if attrs.has(type(value)):
            return [type(value), *(getattr(value, f.name, None) for f in attrs.fields(type(value)))]
        if (declared := getattr(value, "__dataclass_params__", None)) and (
            declared.frozen or (self._strict and not _own_methods(type(value)))
        ):
            return [type(value), *(getattr(value, f.name) for f in dataclasses.fields(value))]
        return [type(value), *self._attributes(type(value), getattr(value, "__dict__", {}))]

    def _attributes(self, cls: type, attributes: Mapping[str, object]) -> list[Any]:
        if not (methods := _own_methods(cls)) and cls is not types.SimpleNamespace:
            # A library's object may lead to anything, such as every logger or thread.
            return list(filter(self._is_data, attributes.values()))
        working = [method.__code__ for method in methods if not method.__name__.endswith("init__")]
        changed = set().union(*map(source.names_changed, working))
        if not self._strict:
            changed = changed.union(*map(source.attributes_set, working))
        return [part for name, v in attributes.items() for part in self._kept(v, name in changed)]

    def _reached(self, function: types.FunctionType) -> list[Any]:
        code = function.__code__
        changed, names = source.names_changed(code), source.globals_read(code)
        stated = set() if self._strict else source.names_stated(function)
        kept = self._enclosed(function)
        for name in sorted(names - source.names_rebound(code)):
            value = function.__globals__.get(name)
            # A name that is not stated comes from another cell, an import or a loop.
            if name not in stated or not isinstance(value, int | float | str):
                kept += self._kept(value, name in changed)
        defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
        return kept + [part for value in defaults for part in self._kept(value, False)]

    def _enclosed(self, function: types.FunctionType) -> list[Any]:
        code, values = function.__code__, []
        rebound, changed = source.names_rebound(code), source.names_changed(code)
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):  # A name that is not bound yet.
                is_private = name in changed or not source.is_users(code.co_filename)
                if name not in rebound:
                    values += self._kept(cell.cell_contents, is_private)
        return values

    def _kept(self, value: object, is_state: bool) -> list[Any]:
        """List what counts of a value that code reaches; `is_state` if the code changes it."""
        if self._is_data(value) or (not is_state and (self._strict or _is_parameter(value))):
            return [value]
        if is_state:
            self._states.add(id(value))
        is_closed = id(value) in self._states or id(value) in self._opened
        if is_closed or not isinstance(value, list | tuple | dict):
            return []
        self._opened.add(id(value))
        members = value.values() if isinstance(value, dict) else value
        return [part for member in members for part in self._kept(member, False)]

    def _is_data(self, value: object) -> bool:
        if isinstance(value, tuple):
            return all(map(self._is_data, value))
        if isinstance(value, int | str):
            return self._strict
        is_table = hasattr(type(value), "to_numpy") or hasattr(type(value), "fingerprint")
        return is_table or isinstance(value, (float, np.ndarray, *_CODE))


def _is_parameter(value: object) -> bool:
    """Whether a value can only have been chosen. An absolute path may be a temporary folder."""
    if isinstance(value, str):
        return not os.path.isabs(value)  # noqa: PTH117 - Path would parse each word of a long list.
    declared = getattr(type(value), "__dataclass_params__", None)
    return isinstance(value, int | np.generic) or bool(declared and declared.frozen)


def _methods(cls: type) -> list[types.FunctionType]:
    members = [member for base in cls.__mro__ for member in vars(base).values()]
    functions = [member for member in members if isinstance(member, types.FunctionType)]
    # Methods that attrs and dataclasses generate have names such as "<attrs generated>".
    return [f for f in functions if not f.__code__.co_filename.startswith(("<attrs", "<str"))]


def _own_methods(cls: type) -> list[types.FunctionType]:
    return [method for method in _methods(cls) if source.is_users(method.__code__.co_filename)]
