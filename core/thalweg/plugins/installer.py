"""Install and remove plugin packages with the environment's own installer."""

import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

from thalweg.errors import InputError, ThalwegError, suggest
from thalweg.plugins.registry import KINDS

_GROUPS = {f"thalweg.{kind}s" for kind in KINDS}
EDITABLE_FLAGS = ("-e", "--editable")


def install(arguments: Sequence[str]) -> list[str]:
    """Install what pip's `arguments` name; return the plugin packages that are new or changed."""
    before = _file_lists()
    with tempfile.TemporaryDirectory() as scratch:
        # A plugin's dependency on Thalweg is met by this copy, and may never replace it.
        constraint = Path(scratch, "constraints.txt")
        constraint.write_text(f"thalweg=={metadata.version('thalweg')}\n", encoding="utf-8")
        _run("install", ["--constraint", str(constraint), *arguments])
    return sorted(name for name, files in _file_lists().items() if before.get(name) != files)


def uninstall(packages: Sequence[str]) -> None:
    """Remove plugin packages, named as `find_package` returns them."""
    _run("uninstall", packages)


def find_package(wanted: str) -> str:
    """Return the plugin package with this name or entry, or that came from this path or URL."""
    packages = _plugin_packages()
    name = canonical(wanted)
    if name in packages:
        return name
    owners = [
        package
        for package, distribution in packages.items()
        if wanted in {point.name for point in distribution.entry_points if point.group in _GROUPS}
        or _came_from(distribution, wanted)
    ]
    if len(owners) > 1:
        raise InputError(f'"{wanted}" is in {" and ".join(owners)}. Name the package to remove.')
    if not owners:
        known = f"Installed: {', '.join(sorted(packages))}." if packages else "None is installed."
        raise InputError(
            f'"{wanted}" is not a third-party plugin. {suggest(name, packages)}{known}'
        )
    return owners[0]


def canonical(name: str) -> str:
    """Return a package's name in the form in which installers compare it."""
    return re.sub(r"[-_.]+", "-", name).lower()


def _plugin_packages() -> dict[str, metadata.Distribution]:
    importlib.invalidate_caches()
    found: dict[str, metadata.Distribution] = {}
    for distribution in metadata.distributions():
        if distribution.entry_points.groups & _GROUPS:
            found.setdefault(canonical(distribution.name), distribution)
    found.pop("thalweg", None)
    return found


def _file_lists() -> dict[str, str]:
    """Return each plugin package's files and checksums, which tell a change within one version."""
    return {name: found.read_text("RECORD") or "" for name, found in _plugin_packages().items()}


def _came_from(distribution: metadata.Distribution, place: str) -> bool:
    url = json.loads(distribution.read_text("direct_url.json") or "{}").get("url")
    return url in (place.removeprefix("git+"), Path(os.path.realpath(place)).as_uri())


def _run(action: str, arguments: Sequence[str]) -> None:
    if importlib.util.find_spec("pip"):
        installer = "pip"
        unattended = ["--yes"] if action == "uninstall" else []
        command = [sys.executable, "-P", "-m", "pip", action, *unattended]
    elif uv := shutil.which(os.environ.get("UV", "uv")):
        installer = "uv"
        command = [uv, "pip", action, "--python", sys.executable]
    else:
        raise InputError(
            f'This environment has no pip, and uv is not on the PATH. Run "{sys.executable} -m '
            'ensurepip", or install uv.'
        )
    # The installer's account goes to stderr, and leaves stdout to the result.
    if subprocess.run([*command, *arguments], stdout=2, check=False).returncode:
        raise ThalwegError(f"{installer} could not {action} that; its reason is above.")
