"""The exceptions and warnings that Thalweg raises, and help with wording them."""

import difflib
from collections.abc import Iterable


class ThalwegError(Exception):
    """Work that could not be done. The command line prints it and exits 1."""


class InputError(ThalwegError, ValueError):
    """Something that the user gave is wrong. The command line prints it and exits 2."""


class ReturnError(InputError):
    """A function returned the wrong kind or shape. It is a bug, so it is never skipped."""


class Mismatch(InputError):
    """The algorithm needs something that the problem does not offer."""


class PluginError(InputError):
    """A plugin that was asked for cannot be loaded, or its name is claimed twice."""


class AlgorithmError(ThalwegError):
    """An algorithm broke a rule of the task, such as by leaving the bounds."""


class EvaluationError(ThalwegError):
    """An evaluation timed out, killed its worker, or was a program that failed."""


class ReplayWarning(UserWarning):
    """A resumed run asked for other points than its journal holds."""


class KnownWarning(UserWarning):
    """Some rows of `known` cannot be used, and are left out."""


def suggest(name: str, known: Iterable[str]) -> str:
    """Return 'Did you mean "x"? ' for the known names nearest to `name`, or '' if none is near."""
    spelling = {candidate.casefold(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.casefold(), spelling, n=3)
    if not nearest:
        return ""
    return "Did you mean " + " or ".join(f'"{spelling[near]}"' for near in nearest) + "? "


def describe_error(error: BaseException) -> str:
    """Return an exception as text; its type is left out where the message was written to stand."""
    if isinstance(error, ThalwegError):
        return str(error)
    return f"{type(error).__name__}: {error}".removesuffix(": ")
