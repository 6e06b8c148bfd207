"""What the user asked for, from arguments and a study file, before anything is looked up."""

import os
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import attrs

from thalweg.errors import InputError
from thalweg.options import configure
from thalweg.study.outline import Settings
from thalweg.study.plan.study_file import read_study_file


class Item(NamedTuple):
    """A spec or an object, with its label if it was given one, and where its paths start.

    `group` is that of the suite whose name stood for it.
    """

    given: Any
    label: str | None = None
    folder: Path = Path()
    group: str = ""


@attrs.frozen
class Request:
    """A study to be carried out. `command` repeats it, wherever the runs are made.

    With no `algorithms`, the problems' own line-ups are meant. `control` is a label, a spec or an
    object from among them.
    """

    problems: list[Item]
    algorithms: list[Item]
    settings: Settings
    out: Path | None
    workers: Any
    command: str
    control: Any = None


def read_request(
    problems: Any,
    algorithms: Any,
    settings: Mapping[str, object],
    out: str | os.PathLike[str] | None,
    workers: Any,
    control: Any = None,
) -> Request:
    """Combine the arguments with the study file that `problems` may name; the arguments win."""
    given = {key: value for key, value in settings.items() if value is not None}
    folder = None if out is None else Path(out).expanduser()
    wanted = _items(problems, "problem")
    chosen = [] if algorithms is None else _items(algorithms, "algorithm")
    base, path = Settings(), _study_file(wanted)
    # Spelt out, so that the command still repeats the study if the defaults change.
    flags = given if path else {"runs": base.runs, "seed": base.seed} | given
    others = {"control": control, "out": folder and str(folder)}
    command = _command(wanted, chosen, flags | {k: v for k, v in others.items() if v is not None})
    if path:
        file = read_study_file(path)
        base, folder = file.settings, folder or file.out
        workers = file.workers if workers is None else workers
        control = file.control if control is None else control
        wanted = _items(file.problems, "problem", path.parent)
        if file.algorithms is not None:
            own = _items(file.algorithms, "algorithm", path.parent)
            labelled = {item.label: item for item in own if item.label}
            picked = [labelled.get(c.given, c) if isinstance(c.given, str) else c for c in chosen]
            chosen = picked or own
    resolved = configure(base, given, "compare")
    return Request(wanted, chosen, resolved, folder, workers, command, control)


def is_bounded_function(given: Any) -> bool:
    """Say whether `given` is an `(f, bounds)` pair, rather than two problems or algorithms."""
    if not (isinstance(given, tuple) and len(given) == 2 and callable(given[0])):
        return False
    return not (callable(given[1]) or isinstance(given[1], str) or hasattr(given[1], "search"))


def _items(given: Any, kind: str, folder: Path = Path()) -> list[Item]:
    """Read one problem or algorithm, several, or a dict of them by label."""
    is_one = isinstance(given, str) or is_bounded_function(given) or not isinstance(given, Iterable)
    if not (several := [given] if is_one else list(given)):
        raise InputError(f"The list of {kind}s is empty. Name at least one.")
    if isinstance(given, Mapping):
        return [Item(_text(one), str(label), folder) for label, one in given.items()]
    return [Item(_text(one), None, folder) for one in several]


def _text(given: Any) -> Any:
    return os.fspath(given) if isinstance(given, os.PathLike) else given


def _study_file(problems: list[Item]) -> Path | None:
    """Return the study file among the problems, if any. One with "=" is an option's value."""
    for spec, *_ in problems:
        if isinstance(spec, str) and spec.lower().endswith(".toml") and "=" not in Path(spec).name:
            if len(problems) > 1:
                raise InputError(
                    f"{spec} is a study file, which names its own problems. Give it alone."
                )
            return Path(spec).expanduser()
    return None


def _command(problems: list[Item], algorithms: list[Item], flags: Mapping[str, object]) -> str:
    """Return a shell command, or a Python call if the study has objects or labels."""
    if all(isinstance(i.given, str) and i.label is None for i in [*problems, *algorithms]):
        words = ["thalweg", "compare", *(item.given for item in problems)]
        words += [word for item in algorithms for word in ("-a", item.given)]
        for key, value in flags.items():
            words += [f"--{key.replace('_', '-')}", str(value)]
        return shlex.join(words)
    arguments = [_literal(problems), _literal(algorithms) if algorithms else "None"]
    arguments += [f"{key}={value!r}" for key, value in flags.items()]
    return f"thalweg.compare({', '.join(arguments)})"


def _literal(items: list[Item]) -> str:
    """Return the items as they would be typed in Python."""
    if items[0].label is None:
        return repr([item.given for item in items])
    return repr({item.label: item.given for item in items})
