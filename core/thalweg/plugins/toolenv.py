"""Environments that `uv tool` or pipx owns, and the commands that change them for good."""

import sys
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from thalweg.plugins.installer import EDITABLE_FLAGS, canonical


def owner_command(*, add: Sequence[str] = (), remove: Sequence[str] = ()) -> list[str] | None:
    """Return the owning tool's command that adds or removes packages; None if no tool owns us.

    `add` holds pip's arguments. Such a tool rebuilds the environment from its own records when it
    upgrades, and drops whatever was installed behind its back.
    """
    prefix = Path(sys.prefix)
    if (prefix / "pipx_metadata.json").is_file():
        return ["pipx", "inject" if add else "uninject", prefix.name, *add, *remove]
    if not (receipt := prefix / "uv-receipt.toml").is_file():
        return None
    # uv has no command that adds one package: the whole list must be given again.
    tool = tomllib.loads(receipt.read_text(encoding="utf-8"))["tool"]
    main, *others = tool["requirements"]
    command = ["uv", "tool", "install", *(["--editable"] if "editable" in main else [])]
    command.append(_requirement(main))
    if "python" in tool:
        command += ["--python", tool["python"]]
    for other in others:
        if canonical(other["name"]) not in remove:
            command += ["--with-editable" if "editable" in other else "--with", _requirement(other)]
    return command + _with_flags(add)


def _requirement(recorded: Mapping[str, Any]) -> str:
    """Write an entry of uv's receipt as the requirement that it came from."""
    extras = f"[{','.join(recorded['extras'])}]" if recorded.get("extras") else ""
    if path := recorded.get("editable") or recorded.get("directory") or recorded.get("path"):
        return f"{path}{extras}"
    name = f"{recorded['name']}{extras}"
    if "git" in recorded:
        url = urlsplit(recorded["git"])
        query = dict(parse_qsl(url.query))
        folder = query.pop("subdirectory", None)
        revision = "".join(f"@{value}" for value in query.values())
        address = recorded["git"].partition("?")[0].partition("#")[0]
        return f"{name} @ git+{address}{revision}" + (f"#subdirectory={folder}" if folder else "")
    if "url" in recorded:
        return f"{name} @ {recorded['url']}"
    return f"{name}{recorded.get('specifier', '')}"


def _with_flags(arguments: Sequence[str]) -> list[str]:
    """Turn pip's arguments into those of `uv tool install`."""
    renamed = dict.fromkeys(EDITABLE_FLAGS, "--with-editable")
    renamed |= dict.fromkeys(("-r", "--requirement"), "--with-requirements")
    valued = {*renamed, "-c", "--constraint", "-f", "--find-links"}
    valued |= {"-i", "--index-url", "--extra-index-url"}
    flags = []
    for previous, argument in zip(["", *arguments], arguments, strict=False):
        if argument.startswith("-"):
            flags.append(renamed.get(argument, argument))
        else:
            flags += [argument] if previous in valued else ["--with", argument]
    return flags
