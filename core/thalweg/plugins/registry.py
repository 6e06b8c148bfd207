"""Installed plugins: found from metadata alone, and imported one at a time under a guard."""

import contextlib
import functools
import os
import sys
from importlib import metadata
from typing import Any, Literal, TypeAlias, get_args

import attrs
import pluggy

from thalweg.errors import InputError, PluginError, describe_error, suggest
from thalweg.plugins import hooks

Kind: TypeAlias = Literal["algorithm", "problem", "command", "table"]
KINDS: tuple[Kind, ...] = get_args(Kind)


@attrs.frozen
class Entry:
    """One entry point of an installed distribution."""

    name: str
    kind: Kind
    point: metadata.EntryPoint = attrs.field(repr=False)

    @property
    def distribution(self) -> str:
        return _origin(self.point.dist)[0]

    @property
    def version(self) -> str:
        return _origin(self.point.dist)[1]

    @property
    def builtin(self) -> bool:
        return self.distribution == "thalweg"


def entries(kind: Kind) -> list[Entry]:
    """List the entries of one kind, built-in ones first, without importing any."""
    setting = os.environ.get("THALWEG_PLUGINS", "")
    if setting not in ("", "all", "builtin"):
        raise InputError(f'THALWEG_PLUGINS is "{setting}", but must be "builtin" or "all".')
    found = [Entry(point.name, kind, point) for point in _scan(kind)]
    wanted = [entry for entry in found if entry.builtin or setting != "builtin"]
    return sorted(wanted, key=lambda entry: (not entry.builtin, entry.name))


def find(kind: Kind, name: str) -> Entry:
    """Return the one entry that `name` or `distribution/name` stands for."""
    known = entries(kind)
    claims = [e for e in known if name in (e.name, f"{e.distribution}/{e.name}")]
    if len(claims) > 1:
        raise claimed_twice(name, claims)
    if not claims:
        hint = suggest(name, (entry.name for entry in known))
        raise InputError(f'There is no {kind} "{name}". {hint}"thalweg {kind}s" lists them all.')
    return claims[0]


def claimed_twice(name: str, claims: list[Entry]) -> PluginError:
    """Word the error for a name that several distributions register."""
    owners = " and ".join(entry.distribution for entry in claims)
    picks = " or ".join(f"{entry.distribution}/{name}" for entry in claims)
    return PluginError(f'The {claims[0].kind} "{name}" is registered by {owners}. Write {picks}.')


def load(entry: Entry) -> Any:
    """Import an entry: its algorithm, its command, or the hooks of a problem or table plugin.

    Whatever goes wrong in the plugin, `sys.exit` included, is raised as `PluginError`.
    """
    hook = f"thalweg_{entry.kind}"
    try:
        # What a plugin prints as it is imported must not end up among a command's results.
        with contextlib.redirect_stdout(sys.stderr):
            manager = _manager(entry.point.load())
        caller = getattr(manager.hook, hook)
        if not caller.get_hookimpls():
            raise InputError(f"{entry.point.value} has no {hook} marked with @thalweg.hookimpl")
        if entry.kind in ("problem", "table"):
            return manager.hook
        if (offered := caller(name=entry.name)) is None:
            raise InputError(f"its {hook} returned None")
        return offered
    except (Exception, SystemExit) as error:
        raise broken(entry, error) from error


def broken(entry: Entry, error: BaseException) -> PluginError:
    """Word the error for a plugin that failed."""
    return PluginError(
        f'The {entry.kind} "{entry.name}" of {entry.distribution} {entry.version} is broken: '
        + describe_error(error)
    )


def refresh() -> None:
    """Forget what is installed, so that the next look-up scans again."""
    _scan.cache_clear()
    _manager.cache_clear()


@functools.cache
def _manager(plugin: object) -> pluggy.PluginManager:
    """A manager for one plugin alone: pluggy's bulk loader stops at the first that fails."""
    manager = pluggy.PluginManager("thalweg")
    manager.add_hookspecs(hooks)
    manager.register(plugin)
    return manager


@functools.cache
def _scan(kind: Kind) -> metadata.EntryPoints:
    return metadata.entry_points(group=f"thalweg.{kind}s")


@functools.cache
def _origin(distribution: metadata.Distribution) -> tuple[str, str]:
    # Cached because each access of a distribution's metadata parses its whole README.
    fields = distribution.metadata
    return fields["Name"], fields["Version"]
