"""Load `FILE.py:NAME` from a user's own file, so that it also reaches worker processes."""

import hashlib
import importlib.util
import re
import sys
import types
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from typing import Any

from thalweg.errors import InputError, describe_error, suggest
from thalweg.problems.problem import Problem

_REFERENCE = re.compile(r"(.+\.py)(?::(\w*))?")


def is_reference(text: str) -> bool:
    """Say whether `text` names a Python file, or something in one."""
    return _REFERENCE.fullmatch(text) is not None


def load_reference(text: str) -> Any:
    """Return the object that `FILE.py:NAME` names. Its file may import its neighbours."""
    match = _REFERENCE.fullmatch(text)
    assert match is not None
    file, name = match.groups()
    module = _load_module(*_read(file))
    if name and hasattr(module, name):
        return getattr(module, name)
    own = [
        key
        for key, value in vars(module).items()
        if callable(value) and not key.startswith("_")
        if getattr(value, "__module__", "") in (module.__name__, Problem.__module__)
    ]
    cause = f'{file} has no "{name}". {suggest(name, own)}' if name else f"Write {file}:NAME. "
    raise InputError(f"{cause}It defines: {', '.join(own) or 'nothing'}.")


class FileFunction:
    """A function from a file, which a worker gets by running the same source again.

    Pickling the function itself fails where its file opens a library, a lock or a connection.
    """

    def __init__(self, reference: str) -> None:
        self.__wrapped__ = load_reference(reference)
        file, _, self.__name__ = reference.rpartition(":")
        if not callable(self.__wrapped__):
            raise InputError(f"{reference} is not a function.")
        self._origin = _read(file)

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        return self.__wrapped__(*args, **keywords)

    def __reduce__(self) -> tuple[Any, ...]:
        return _load_member, (*self._origin, self.__name__)

    def fingerprint(self) -> str:
        from thalweg.checksum.fingerprint import fingerprint

        return fingerprint(self.__wrapped__, strict=False)


def _read(file: str) -> tuple[Path, bytes]:
    path = Path(file).expanduser()
    try:
        return path.resolve(), path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from None


def _load_member(path: Path, source: bytes, name: str) -> Any:
    return getattr(_load_module(path, source), name)


def _load_module(path: Path, source: bytes) -> types.ModuleType:
    import cloudpickle

    # Never the file's own name, which could hide a real module such as `random`.
    name = "thalweg_file_" + hashlib.sha256(bytes(path) + source).hexdigest()[:16]
    if name in sys.modules:
        return sys.modules[name]
    # With a location in its spec it would pass for a package, whose every byte a study checks.
    spec = ModuleSpec(name, SourceFileLoader(name, str(path)))
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    module.__file__ = str(path)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        del sys.modules[name]
        raise InputError(f"{path.name} could not be loaded: {describe_error(error)}") from error
    # Workers cannot import this module by its made-up name.
    cloudpickle.register_pickle_by_value(module)
    return module
