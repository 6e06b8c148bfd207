"""A checksum of a function's source and plain data: the changes that need no call to be seen."""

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
    """Return a checksum of functions and data that is the same in every process.

    It covers `parts`, the user's source that they reach, and the plain data bound to that. A list
    or object that code merely reaches may as well be a log as a setting, so it is left to the
    recheck. Unless `strict`, so is what may differ between two launches of one script: absolute
    paths, and global numbers and text whose source is covered.
    """
    digest = hashlib.sha256()
    for piece in _Walk(strict).pieces(parts):
        digest.update(piece if isinstance(piece, bytes) else ascii(piece).encode())
    return digest.hexdigest()[:32]


def is_plain(value: object) -> bool:
    """Say whether a value is code, a number, text, an array, or a frozen record or tuple."""
    if isinstance(value, tuple):
        return all(map(is_plain, value))
    is_table = hasattr(type(value), "to_numpy") or hasattr(type(value), "fingerprint")
    kinds = (int, float, str, np.generic, np.ndarray, *_CODE)
    return is_table or isinstance(value, kinds) or _is_frozen(value)


class _Walk:
    def __init__(self, strict: bool) -> None:
        self._strict = strict
        self._seen: dict[int, object] = {}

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
        elif source.is_users_function(value):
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
        if isinstance(value, types.MethodType):
            return [value.__func__, value.__self__]
        if isinstance(value, types.FunctionType):
            return list(filter(is_plain, _enclosed(value)))
        if isinstance(value, type):
            members = [member for base in value.__mro__ for member in vars(base).values()]
            methods = [getattr(m, "__func__", getattr(m, "fget", m)) for m in members]
            return list(filter(source.is_users_function, methods))
        if callable(getattr(type(value), "fingerprint", None)):
            return [value.fingerprint()]
        if hasattr(value, "to_numpy"):
            return [value.to_numpy()]
        if attrs.has(type(value)):
            return [type(value), *(getattr(value, f.name, None) for f in attrs.fields(type(value)))]
        if _is_frozen(value):
            return [type(value), *(getattr(value, f.name) for f in dataclasses.fields(value))]
        attributes = getattr(value, "__dict__", {}).values()
        return [type(value), *(part for part in attributes if isinstance(part, _CODE))]

    def _reached(self, function: types.FunctionType) -> list[Any]:
        code = function.__code__
        values = [*_enclosed(function), *(function.__defaults__ or ())]
        values += (function.__kwdefaults__ or {}).values()
        stated = set() if self._strict else source.names_stated(function)
        for name in sorted(source.globals_read(code) - source.names_rebound(code)):
            value = function.__globals__.get(name)
            # A name that is not stated comes from another cell, an import or a loop.
            if name not in stated or not isinstance(value, int | float | str):
                values.append(value)
        return [v for v in values if is_plain(v) and (self._strict or not _is_absolute_path(v))]


def _enclosed(function: types.FunctionType) -> Iterator[object]:
    code = function.__code__
    rebound = source.names_rebound(code)
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # A name that is not bound yet.
            if name not in rebound:
                yield cell.cell_contents


def _is_frozen(value: object) -> bool:
    declared = getattr(type(value), "__dataclass_params__", None)
    return bool(declared and declared.frozen)


def _is_absolute_path(value: object) -> bool:
    """Whether a value may be a temporary folder, which is another at each launch."""
    if isinstance(value, tuple):
        return any(map(_is_absolute_path, value))
    return isinstance(value, str) and os.path.isabs(value)  # noqa: PTH117 - Path would parse it.
