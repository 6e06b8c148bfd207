"""`thalweg plugins`: list, write, install, remove and check plugins."""

import contextlib
import json
import os
import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from thalweg import terminal
from thalweg.api import lookup
from thalweg.errors import InputError, PluginError, ThalwegError, describe_error, suggest
from thalweg.plugins import installer, registry, toolenv
from thalweg.plugins.hooks import Library
from thalweg.terminal import JsonFlag

command = typer.Typer(add_completion=False)

_Row = dict[str, str | None]
_PASS_THROUGH = {"ignore_unknown_options": True}
_STYLES = {"passed": "green", "failed": "bold red", "skipped": "dim"}


@command.callback(invoke_without_command=True)
def plugins(context: typer.Context, as_json: JsonFlag = False) -> None:
    """List, write, install, remove and check plugins.

    Example: thalweg plugins new demo
    """
    if context.invoked_subcommand is None:
        list_plugins(None, as_json)
    elif as_json:
        raise InputError(f'Put --json after "{context.invoked_subcommand}".')


@command.command("list")
def list_plugins(
    names: Annotated[
        list[str] | None, typer.Argument(help="Only these packages or entries.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """List every plugin, with its package and any error in loading it.

    Example: thalweg plugins list
    """
    entries = [entry for kind in registry.KINDS for entry in registry.entries(kind)]
    _show([_load_row(entry) for entry in _select(entries, names or ())], as_json)


@command.command()
def new(
    name: Annotated[str, typer.Argument(help="What users will call the algorithm.")],
    as_json: JsonFlag = False,
) -> None:
    """Write a small working plugin package into ./thalweg-NAME.

    Example: thalweg plugins new demo
    """
    from thalweg.plugins.scaffold import create_package

    folder = create_package(name, Path())
    if as_json:
        terminal.print_json({"folder": folder.resolve()})
        return
    terminal.say(f"Wrote {folder}; the algorithm is in its src folder. Next:")
    terminal.say(f"  thalweg plugins install -e ./{folder}")
    terminal.say(f"  thalweg plugins check {folder.name.removeprefix('thalweg-')}")


@command.command(context_settings=_PASS_THROUGH)
def install(
    packages: Annotated[
        list[str], typer.Argument(help="Whatever pip takes: a name, a path, a git URL, -e PATH.")
    ],
    as_json: JsonFlag = False,
) -> None:
    """Install plugin packages, and report what they add.

    Example: thalweg plugins install -e ./thalweg-demo
    """
    _refuse_if_managed(toolenv.owner_command(add=packages))
    changed = installer.install(packages)
    rows = _load_in_new_process(changed) if changed else []
    if rows or as_json:
        _show(rows, as_json)
    else:
        terminal.say("No plugin was added or changed.")
    if any(row["error"] for row in rows):
        raise ThalwegError('Installed, but not usable. "thalweg plugins uninstall" removes it.')


@command.command(context_settings=_PASS_THROUGH)
def uninstall(
    packages: Annotated[
        list[str], typer.Argument(help="A package, one of its entries, or its path or URL.")
    ],
    as_json: JsonFlag = False,
) -> None:
    """Remove plugin packages.

    Example: thalweg plugins uninstall thalweg-demo
    """
    # pip's flags, which users type from habit.
    ignored = {"-y", "--yes", *installer.EDITABLE_FLAGS}
    found = sorted({installer.find_package(name) for name in packages if name not in ignored})
    if not found:
        raise InputError("Name the plugin to remove, as in: thalweg plugins uninstall thalweg-demo")
    _refuse_if_managed(toolenv.owner_command(remove=found))
    installer.uninstall(found)
    if as_json:
        terminal.print_json({"removed": found})
    else:
        terminal.say(f"Removed {', '.join(found)}.")


@command.command()
def check(
    algorithm: Annotated[str, typer.Argument(help="A name, a spec with options, or FILE.py:NAME.")],
    as_json: JsonFlag = False,
) -> None:
    """Check an algorithm's conduct, and measure its centre bias.

    Example: thalweg plugins check pso:size=20
    """
    from thalweg import testing

    findings = []
    with (
        contextlib.redirect_stdout(sys.stderr),
        terminal.progress(len(testing.CHECKS), "Checking") as advance,
    ):
        for finding in testing.run_checks(algorithm):
            findings.append(finding)
            advance()
    report = testing.Report(algorithm, tuple(findings))
    if as_json:
        terminal.print_json(report.to_dict())
    else:
        terminal.show_table(
            ["Check", "Result", "Detail"],
            [(f.check, terminal.text(f.status, _STYLES[f.status]), f.detail) for f in findings],
        )
    if not report.passed:
        raise ThalwegError(f"{algorithm} failed: {', '.join(f.check for f in report.failures)}.")


def _select(entries: list[registry.Entry], names: Sequence[str]) -> list[registry.Entry]:
    def titles(entry: registry.Entry) -> set[str]:
        return {installer.canonical(entry.name), installer.canonical(entry.distribution)}

    wanted = set(map(installer.canonical, names))
    known = {title for entry in entries for title in titles(entry)}
    for name in sorted(wanted - known):
        raise InputError(
            f'There is no plugin "{name}". {suggest(name, known)}"thalweg plugins" lists them all.'
        )
    return [entry for entry in entries if not wanted or wanted & titles(entry)]


def _load_row(entry: registry.Entry) -> _Row:
    error = None
    try:
        with contextlib.redirect_stdout(sys.stderr):
            _use_once(entry)
    except PluginError as failure:
        error = describe_error(failure.__cause__ or failure)
    except (Exception, SystemExit) as failure:
        error = describe_error(failure)
    fields = {key: getattr(entry, key) for key in ("name", "kind", "distribution", "version")}
    return fields | {"error": error}


def _use_once(entry: registry.Entry) -> None:
    """Raise what the first use of an entry would."""
    offered = registry.load(entry)
    if entry.kind == "problem":
        offered.thalweg_problem_names()
    elif entry.kind == "algorithm" and not isinstance(offered, Library):
        lookup.algorithm(entry.name)  # Importing every library would take many seconds.
    elif entry.kind == "command":
        registry.find(entry.kind, entry.name)


def _load_in_new_process(packages: list[str]) -> list[_Row]:
    """Load packages in a new process: this one cannot see editable installs or upgraded modules."""
    listing = subprocess.run(
        [sys.executable, "-P", "-m", "thalweg", "plugins", "list", "--json", *packages],
        env=os.environ | {"THALWEG_PLUGINS": "all"},
        stdout=subprocess.PIPE,
        check=False,
    )
    if listing.returncode or not listing.stdout:
        raise ThalwegError(f"{', '.join(packages)} is installed, but loading it ends the process.")
    rows: list[_Row] = json.loads(listing.stdout)
    return rows


def _show(rows: list[_Row], as_json: bool) -> None:
    if as_json:
        terminal.print_json(rows)
        return
    terminal.show_table(
        ["Name", "Kind", "Distribution", "Version", "Status"],
        [
            [*fields, terminal.text(error, "red") if error else "ok"]
            for *fields, error in (row.values() for row in rows)
        ],
    )


def _refuse_if_managed(owner_command: list[str] | None) -> None:
    if owner_command:
        terminal.note(
            f"Nothing was changed: {owner_command[0]} manages this environment, and would undo "
            "it at the next upgrade. Run:"
        )
        # Never wrapped, so that it can be copied.
        typer.echo(terminal.text(shlex.join(owner_command)).plain, err=True)
        raise typer.Exit(2)
