"""`thalweg suggest`."""

import re
import secrets
from pathlib import Path
from typing import Annotated, Any

import typer

from thalweg import terminal
from thalweg.api.campaign import recording, sheet
from thalweg.api.campaign.suggesting import next_experiments
from thalweg.api.campaign.visit import visit
from thalweg.api.known import read_known
from thalweg.cli.outcome import warnings_as_notes
from thalweg.cli.variables import parse_names, parse_variables
from thalweg.errors import InputError
from thalweg.files import plain
from thalweg.journal.campaign import Campaign, Experiment
from thalweg.journal.file import Record
from thalweg.problems.objectives import Objectives
from thalweg.problems.rows import labels
from thalweg.problems.space import Space

_MOST_AT_ONCE = 2000  # Enough for a plate of 1,536 wells.


def _first(*names: str, help: str, **details: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="On the first call", **details)


def command(
    journal: Annotated[Path, typer.Argument(help="The campaign's file; the first call makes it.")],
    count: Annotated[
        int, typer.Option("-n", "--count", min=1, max=_MOST_AT_ONCE, help="How many to suggest.")
    ] = 1,
    out: Annotated[
        Path | None, typer.Option(metavar="SHEET.csv", help="Write them as a sheet to fill in.")
    ] = None,
    only_open: Annotated[
        bool, typer.Option("--open", help="Suggest nothing new; list those without a result.")
    ] = False,
    budget: Annotated[
        int | None, typer.Option(min=1, help="How many to suggest in all; it can be changed.")
    ] = None,
    var: Annotated[
        list[str] | None,
        _first(metavar="NAME=RANGE", help="x=-5:5, r=1e-5:1:log, n=1:8:int or k=a,b."),
    ] = None,
    maximize: Annotated[bool, _first("--maximize", help="Find the highest value.")] = False,
    objective: Annotated[
        list[str] | None,
        _first(metavar="NAME[:max]", help="For several objectives, once for each."),
    ] = None,
    seed: Annotated[int | None, _first(min=0, help="Makes the suggestions repeatable.")] = None,
    known: Annotated[
        Path | None, _first(metavar="FILE", help="Earlier results: a table or a journal.")
    ] = None,
    force: terminal.ForceFlag = False,
    as_json: terminal.JsonFlag = False,
) -> None:
    """Suggest the next experiments to run by hand. "thalweg record" takes their results.

    Examples:
      thalweg suggest lab.jsonl --var temp=20:80 --var base=KOH,NaOH --budget 30 -n 6
      thalweg suggest lab.jsonl -n 4 --out tuesday.csv
    """
    settings, several = None, _several(parse_names(objective), maximize)
    names = several.get("objectives", {}).get("names", ())
    if var:
        space = _space(var)
        settings = {"space": space.describe(), "maximize": maximize, "budget": budget, **several}
        settings["seed"] = secrets.randbits(32) if seed is None else seed
        if out:  # Also checked here, so that a refusal leaves no campaign half begun.
            sheet.check_sheet(out, journal, labels(space), force, names)
    elif known:
        raise InputError("--known goes with the --var of a first call. Later, use thalweg record.")
    with warnings_as_notes():
        earlier = recording.earlier(read_known(known, space, not names), names) if known else []
    with visit(journal, settings) as held:
        campaign = held.campaign
        _check_same(journal, campaign, settings, seed, maximize, several)
        if out:
            sheet.check_sheet(out, journal, campaign.labels, force, campaign.objectives)
        if budget:
            held.allow(budget)
        held.write(recording.news(campaign, earlier, correct=False)[0])
        experiments = campaign.open if only_open else next_experiments(campaign, count)
        if not only_open:
            held.write(experiments)
        if out and experiments:
            sheet.write_sheet(out, campaign, experiments)
    _show(campaign, experiments, as_json)
    if not only_open and len(experiments) < count:
        is_spent = campaign.budget is not None and campaign.suggested >= campaign.budget
        terminal.note(
            f"The budget of {campaign.budget:,} is handed out; a larger --budget goes on."
            if is_spent
            else "Every point of the space has been suggested."
        )
    if out and experiments:
        terminal.note(f"Fill in {out}, then run: thalweg record {journal} --from {out}")
    terminal.note(recording.still_open(campaign))


def _space(texts: list[str]) -> Space:
    space = Space(parse_variables(texts, True))  # As for a program, choices keep their spelling.
    if not space.finite.all():
        raise InputError("Each variable of a campaign needs finite bounds, such as temp=20:80.")
    return space


def _several(texts: list[str], maximize: bool) -> Record:
    """Return what a campaign's header says of several objectives."""
    if not texts:
        return {}
    names = [re.sub(":(max|min)$", "", text) for text in texts]
    highs = [
        name for name, text in zip(names, texts, strict=True) if maximize or text.endswith(":max")
    ]
    declared = Objectives.read(names, highs)
    return {"objectives": plain({"names": declared.names, "maximize": declared.maximize})}


def _check_same(
    journal: Path,
    campaign: Campaign,
    settings: Record | None,
    seed: int | None,
    maximize: bool,
    several: Record,
) -> None:
    """The first call's flags may be repeated, but not changed."""
    own = {"names": campaign.objectives, "maximize": campaign.maximize}
    for differs, what in (
        (settings and settings["space"] != campaign.variables, "other variables"),
        (seed not in (None, campaign.seed), f"the seed {campaign.seed}"),
        (maximize and not campaign.maximize, "no --maximize"),
        (several and several["objectives"] != own, "other objectives"),
    ):
        if differs:
            raise InputError(
                f"The campaign in {journal} was begun with {what}. Leave out the first call's "
                "flags, or carry its results over to a new one: thalweg suggest NEW.jsonl "
                f"--var ... --known {journal}"
            )


def _show(campaign: Campaign, experiments: list[Experiment], as_json: bool) -> None:
    if as_json:
        terminal.print_json(
            {"suggestions": [{"id": e.id, "x": campaign.x(e)} for e in experiments]}
        )
    elif experiments:
        rows = ([each.id, *campaign.cells(each).values()] for each in experiments)
        texts = (["" if cell is None else str(cell) for cell in row] for row in rows)
        terminal.show_table(sheet.header(campaign.labels)[:-1], texts)
