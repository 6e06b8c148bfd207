"""The libraries that compute the benchmark suites, which are optional."""

import importlib
from types import ModuleType

import thalweg


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a library, or say which extra installs it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError:
        raise thalweg.InputError(
            f'This suite needs {module}, which is not installed: pip install "thalweg[{extra}]"'
        ) from None
