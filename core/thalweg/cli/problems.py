"""`thalweg problems`."""

from typing import Annotated

import typer

from thalweg import terminal
from thalweg.api import lookup
from thalweg.cli.options_table import show_options


def command(
    name: Annotated[str | None, typer.Argument(help="Show this problem's options.")] = None,
    as_json: terminal.JsonFlag = False,
) -> None:
    """List the named problems, or show the options of one.

    Example: thalweg problems iris
    """
    listed = [
        {"name": known, "distribution": entry.distribution, "summary": summary}
        for entry, names in lookup.problem_names()
        for known, summary in names.items()
    ]
    if name is not None:
        options = lookup.problem_options(name)
        description = next(each["summary"] for each in listed if each["name"] == name)
        show_options({"name": name, "description": description}, options, as_json)
    elif as_json:
        terminal.print_json(listed)
    else:
        by_summary: dict[str, list[str]] = {}
        for each in listed:
            by_summary.setdefault(each["summary"], []).append(each["name"])
        terminal.show_table(
            ["problem", "what it is"],
            [[", ".join(names), summary] for summary, names in by_summary.items()],
            caption="A table or a .dt file is a problem too, and so is FILE.py:NAME.\n"
            '"thalweg problems NAME" shows the options of one.',
        )
