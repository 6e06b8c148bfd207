"""Write a new plugin package from the templates in this folder."""

import importlib.util
import re
import string
import tempfile
from importlib import metadata, resources
from pathlib import Path

from thalweg.errors import InputError
from thalweg.plugins import registry

_NAME = re.compile(r"[a-z][a-z0-9]*(-[a-z0-9]+)*")
_LONGEST_NAME = 40  # Well above any real name, and short enough for paths that hold it twice.


def create_package(name: str, parent: Path) -> Path:
    """Write the package `thalweg-NAME` into `parent`, whole or not at all, and return it."""
    name = name.removeprefix("thalweg-")
    module = "thalweg_" + name.replace("-", "_")
    folder = parent / f"thalweg-{name}"
    _check_name(name, module)
    if folder.exists():
        raise InputError(f"{folder} exists already. Choose another name, or move it away.")
    words = {
        "name": name,
        "module": module,
        "cls": "".join(part.capitalize() for part in name.split("-")) + "Search",
        "version": metadata.version("thalweg"),
    }
    files = {
        "pyproject.toml": _fill("pyproject.toml", words),
        "README.md": _fill("README.md", words),
        f"src/{module}/__init__.py": _fill("algorithm.py", words),
        f"src/{module}/py.typed": "",
        f"tests/test_{module}.py": _fill("test.py", words),
    }
    try:
        with tempfile.TemporaryDirectory(dir=parent, prefix=".thalweg-") as scratch:
            draft = Path(scratch, folder.name)
            for path, content in files.items():
                (draft / path).parent.mkdir(parents=True, exist_ok=True)
                (draft / path).write_text(content, encoding="utf-8")
            draft.rename(folder)
    except OSError as error:
        raise InputError(f"Cannot write {folder}: {error.strerror}.") from error
    return folder


def _check_name(name: str, module: str) -> None:
    if not _NAME.fullmatch(name) or len(name) > _LONGEST_NAME:
        raise InputError(
            f'"{name}" cannot name a plugin. Use up to {_LONGEST_NAME} small letters, digits and '
            "hyphens, starting with a letter, as in grey-wolf."
        )
    for entry in registry.entries("algorithm"):
        if entry.name == name:
            raise InputError(
                f'The algorithm "{name}" is registered by {entry.distribution} already. '
                f"Choose another name, such as my-{name}."
            )
    if importlib.util.find_spec(module):
        raise InputError(f"The module {module} is installed already. Choose another name.")


def _fill(template: str, words: dict[str, str]) -> str:
    source = resources.files(__name__).joinpath(f"{template}.in").read_text(encoding="utf-8")
    return string.Template(source).substitute(words)
