"""`thalweg algorithms`."""

import inspect
from typing import Annotated, Any

import typer

from thalweg import terminal
from thalweg.api import lookup
from thalweg.cli.options_table import show_options
from thalweg.errors import PluginError
from thalweg.plugins import registry
from thalweg.search.algorithms import needs_of


def command(
    name: Annotated[str | None, typer.Argument(help="Show this algorithm's options.")] = None,
    as_json: terminal.JsonFlag = False,
) -> None:
    """List the installed algorithms, or show the options of one.

    Example: thalweg algorithms pso
    """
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
    caption = '"thalweg algorithms NAME" shows the options of one.'
    terminal.show_table(["algorithm", "needs", "what it is"], rows, caption=caption)


def _summarise(entry: registry.Entry) -> dict[str, Any]:
    facts: dict[str, Any] = {"name": entry.name, "distribution": entry.distribution}
    try:
        algorithm = registry.load(entry)
    except PluginError as error:
        return facts | {"summary": "", "needs": [], "error": str(error)}
    summary = " ".join((inspect.getdoc(algorithm) or "").partition("\n\n")[0].split())
    return facts | {"summary": summary, "needs": needs_of(algorithm), "error": None}


def _about(facts: dict[str, Any]) -> object:
    if facts["error"]:
        return terminal.text(facts["error"], "red")
    origin = "" if facts["distribution"] == "thalweg" else f" (from {facts['distribution']})"
    return facts["summary"] + origin
