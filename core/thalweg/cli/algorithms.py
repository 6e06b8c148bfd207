"""`thalweg algorithms`."""

import inspect
import shutil
import textwrap
from typing import Annotated, Any

import typer

from thalweg import terminal
from thalweg.api import lookup
from thalweg.cli.options_table import show_options
from thalweg.errors import PluginError
from thalweg.plugins import registry
from thalweg.plugins.hooks import Library
from thalweg.plugins.specs import parse_spec, split_chain
from thalweg.plugins.userfiles import is_reference
from thalweg.search.algorithms import needs_of


def command(
    name: Annotated[str | None, typer.Argument(help="Show this algorithm's options.")] = None,
    as_json: terminal.JsonFlag = False,
) -> None:
    """List the installed algorithms, or show the options of one or the methods of a library.

    Example: thalweg algorithms pso
    """
    if name is not None and (library := _library(name)):
        _show_library(name, library, as_json)
        return
    if name is not None:
        algorithm = lookup.algorithm(name)
        description = inspect.getdoc(algorithm) or ""
        facts = {"name": name, "description": description, "needs": needs_of(algorithm)}
        show_options(facts, algorithm, as_json)
        return
    listed = list(map(_summarise, registry.entries("algorithm")))
    if as_json:
        terminal.print_json(listed)
        return
    rows = [[each["name"], ", ".join(each["needs"]), _about(each)] for each in listed]
    caption = '"thalweg algorithms NAME" shows the options of one, or the methods of a library.'
    terminal.show_table(["algorithm", "needs", "what it is"], rows, caption=caption)


def _library(spec: str) -> Library | None:
    """Return the library that a spec names, if it names one and no method of it."""
    if is_reference(spec) or parse_spec(spec).options or len(split_chain(spec)) > 1:
        return None
    offered = registry.load(registry.find("algorithm", spec))
    return offered if isinstance(offered, Library) else None


def _show_library(name: str, library: Library, as_json: bool) -> None:
    methods, default = library.methods(), lookup.algorithm(name)
    usable = [method for method, reason in methods.items() if not reason]
    refused = {method: reason for method, reason in methods.items() if reason}
    description = f"{inspect.getdoc(library)} The default is {inspect.getdoc(default)}"
    facts = {"name": name, "description": description, "needs": needs_of(default)}
    show_options(facts | {"methods": usable, "refused": refused}, default, as_json)
    if as_json:
        return
    rows = [["Methods", ", ".join(usable)]]
    for reason in dict.fromkeys(refused.values()):
        rows.append([f"Refused: {reason}", ", ".join(m for m in refused if refused[m] == reason)])
    for heading, names in rows:
        terminal.say(terminal.text(f"\n{heading}", "bold"))
        terminal.say(
            textwrap.fill(names, shutil.get_terminal_size().columns, break_on_hyphens=False)
        )
    terminal.say(f'\n"thalweg algorithms {name}:method=NAME" shows the options of one.')


def _summarise(entry: registry.Entry) -> dict[str, Any]:
    facts: dict[str, Any] = {"name": entry.name, "distribution": entry.distribution}
    facts["installed"] = True
    try:
        algorithm = registry.load(entry)
    except PluginError as error:
        return facts | {"summary": "", "needs": [], "error": str(error)}
    summary = " ".join((inspect.getdoc(algorithm) or "").partition("\n\n")[0].split())
    if isinstance(algorithm, Library) and (missing := algorithm.missing()):
        summary, facts["installed"] = f"{summary} {missing}", False
    return facts | {"summary": summary, "needs": needs_of(algorithm), "error": None}


def _about(facts: dict[str, Any]) -> object:
    if facts["error"]:
        return terminal.text(facts["error"], "red")
    origin = "" if facts["distribution"] == "thalweg" else f" (from {facts['distribution']})"
    return facts["summary"] + origin
