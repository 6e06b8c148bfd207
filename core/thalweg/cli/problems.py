"""`thalweg problems`."""

from collections.abc import Iterable
from typing import Annotated

import typer

from thalweg import terminal
from thalweg.api import lookup
from thalweg.cli.options_table import show_options
from thalweg.plugins.specs import parse_spec


def command(
    name: Annotated[
        str | None, typer.Argument(help="Show this problem's options, or this suite's problems.")
    ] = None,
    as_json: terminal.JsonFlag = False,
) -> None:
    """List the named problems and suites, or show one.

    Example: thalweg problems iris
    """
    listed = [
        {"name": known, "distribution": entry.distribution, "summary": summary}
        for entry, names in lookup.problem_names()
        for known, summary in names.items()
    ]
    summaries = {each["name"]: each["summary"] for each in listed}
    if name is not None:
        _show_one(name, summaries, as_json)
    elif as_json:
        terminal.print_json(listed)
    else:
        rows = [[names, summary] for summary, names in _gather(summaries.items()).items()]
        terminal.show_table(["problem", "what it is"], rows)
        terminal.show_table(
            ["suite", "problems", "groups"],
            [
                [suite, len(members), ", ".join(dict.fromkeys(members.values()))]
                for suite, members in lookup.suites({}).items()
            ],
            caption="A table or a .dt file is a problem too, and so is FILE.py:NAME.\n"
            '"thalweg problems NAME" shows the options of one, or the problems of a suite.',
        )


def _show_one(spec: str, summaries: dict[str, str], as_json: bool) -> None:
    name = parse_spec(spec).name
    members = lookup.expand_suite(spec) if name in lookup.suites({}) else {}
    # The problems of a suite share their options, so the first speaks for all.
    options = lookup.problem_options(parse_spec(next(iter(members), name)).name)
    description = summaries.get(name, f"A suite of {len(members)} problems.")
    facts: dict[str, object] = {"name": name, "description": description}
    if members:
        facts["problems"] = [{"spec": member, "group": group} for member, group in members.items()]
    show_options(facts, options, as_json)
    if members and not as_json:
        rows = [[group, specs] for group, specs in _gather(members.items(), "  ").items()]
        terminal.show_table(["group", "problems"], rows)


def _gather(pairs: Iterable[tuple[str, str]], separator: str = ", ") -> dict[str, str]:
    """Join the names that share a label."""
    names: dict[str, list[str]] = {}
    for name, label in pairs:
        names.setdefault(label, []).append(name)
    return {label: separator.join(alike) for label, alike in names.items()}
