"""Study files: the settings of `thalweg compare`, in TOML."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any

import attrs

from thalweg.errors import InputError, suggest
from thalweg.options import configure
from thalweg.study.outline import Settings

_SPEC_KEYS = ("problems", "algorithms")
_SETTING_KEYS = tuple(attrs.fields_dict(Settings))
_KEYS = (*_SPEC_KEYS, *_SETTING_KEYS, "control", "workers", "out")
_LARGEST_FILE = 2**20  # Thousands of specs; a larger file is data, named by mistake.
# What TOML makes of a Windows path such as "data\new.csv".
_ESCAPED = re.compile("[\b\t\n\f\r]")
_QUOTING = 'Text goes in "straight quotes", and paths take / in place of \\.'


@attrs.frozen
class StudyFile:
    """A study as a file gives it. Paths in its specs are relative to the file's folder."""

    problems: list[str] | dict[str, str]
    algorithms: list[str] | dict[str, str] | None
    settings: Settings
    workers: Any
    out: Path | None
    control: str | None


def read_study_file(path: Path) -> StudyFile:
    """Read a study file, refusing any key that is not known."""
    content = {key.replace("-", "_"): value for key, value in _parse(path).items()}
    for key in content:
        if key not in _KEYS:
            raise InputError(
                f'{path} has an unknown key "{key}". {suggest(key, _KEYS)}Keys: {", ".join(_KEYS)}.'
            )
    problems, algorithms = (_specs(path, key, content.get(key)) for key in _SPEC_KEYS)
    if problems is None:
        raise InputError(f'{path} names no problems. Add a line such as problems = ["iris"].')
    given = {key: content[key] for key in _SETTING_KEYS if key in content}
    settings = configure(Settings(), given, str(path))
    if not isinstance(out := content.get("out", ""), str):
        raise InputError(f"{path}: out must be the name of a folder, not {out!r}.")
    folder = path.parent / Path(out).expanduser() if out else None
    if not isinstance(control := content.get("control"), str | None):
        raise InputError(f"{path}: control must be one algorithm's label or spec, not {control!r}.")
    return StudyFile(problems, algorithms, settings, content.get("workers"), folder, control)


def _parse(path: Path) -> dict[str, Any]:
    """Return a file's TOML, or say in one line why it cannot be read."""
    try:
        with path.open("rb") as file:
            raw = file.read(_LARGEST_FILE + 1)
        if len(raw) > _LARGEST_FILE:
            raise InputError(f"{path} is over 1 MB, which is too large for a study file.")
        # By its byte order mark, since Notepad and PowerShell also save UTF-16.
        return tomllib.loads(raw.decode(json.detect_encoding(raw)))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it again with that encoding.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}. {_QUOTING}") from None


def _specs(path: Path, key: str, given: Any) -> list[str] | dict[str, str] | None:
    """Check a list or a table of specs, for the slips that TOML itself accepts."""
    if given is None:
        return None
    specs = given if isinstance(given, list | dict) else [given]
    for label, spec in specs.items() if isinstance(specs, dict) else enumerate(specs):
        if str(label).replace("-", "_") in _KEYS:
            raise InputError(f'{path}: "{label}" falls under [{key}]. Move it above that line.')
        if not isinstance(spec, str):
            raise InputError(
                f"{path}: {key} holds {spec!r}, where a spec in quotes belongs, such as "
                '"name:key=value". Quote a label that holds a dot or a space.'
            )
        if _ESCAPED.search(spec):
            raise InputError(f"{path}: a backslash in {spec!r} was read as an escape. {_QUOTING}")
    return specs
