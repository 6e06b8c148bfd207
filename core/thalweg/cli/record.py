"""`thalweg record`."""

import math
from pathlib import Path
from typing import Annotated

import attrs
import typer

from thalweg import terminal
from thalweg.api.campaign import recording, sheet
from thalweg.api.campaign.visit import visit
from thalweg.errors import InputError
from thalweg.journal.campaign import Campaign, Experiment, Value
from thalweg.plugins.tables import Columns, read_columns

_FAULTS_SHOWN = 10


def command(
    journal: Annotated[Path, typer.Argument(help="The campaign's file.")],
    id: Annotated[str | None, typer.Argument(help="The experiment's number.")] = None,
    value: Annotated[
        list[str] | None, typer.Argument(help="What was measured: a number for each objective.")
    ] = None,
    failed: Annotated[bool, typer.Option("--failed", help="It gave no value.")] = False,
    source: Annotated[
        Path | None,
        typer.Option("--from", metavar="SHEET", help="A table with id, the variables and value."),
    ] = None,
    correct: Annotated[bool, typer.Option("--correct", help="Replace an earlier result.")] = False,
    reopen: Annotated[bool, typer.Option("--reopen", help="Take its result back.")] = False,
    as_json: terminal.JsonFlag = False,
) -> None:
    """Record the results of experiments that "thalweg suggest" gave, in any order.

    Examples:
      thalweg record lab.jsonl 3 71.5
      thalweg record lab.jsonl 4 --failed
      thalweg record lab.jsonl --from tuesday.csv
    """
    for word in (str(journal), id, *(value or ())):
        if word and word.startswith("--"):
            raise InputError(f'There is no option {word}. See "thalweg record --help".')
    if bool(value) + failed + reopen + bool(source) != 1 or bool(id) == bool(source):
        raise InputError("After the journal, give one of: ID VALUE, ID --failed, --from SHEET.")
    table = read_columns(source) if source else None
    with visit(journal) as held:
        campaign = held.campaign
        if table:
            results = _from_sheet(table, campaign, correct)
        elif reopen:
            results = [attrs.evolve(recording.find(campaign, _id(id)), value=None, failed=False)]
        else:
            results = [recording.one_result(campaign, _id(id), _result(campaign, value), correct)]
        before = dict(campaign.experiments)
        held.write(results)
    if as_json:
        recorded = [_fields(campaign, each) for each in results]
        best = campaign.best and _fields(campaign, campaign.best)
        still_open = [each.id for each in campaign.open]
        front = [_fields(campaign, each) for each in campaign.front]
        leaders = {"front": front} if campaign.objectives else {"best": best}
        terminal.print_json({"recorded": recorded, **leaders, "open": still_open})
        return
    for each in results:
        terminal.say(_change(campaign, before.get(each.id), each))
    if not results:
        terminal.say(f"{source} holds no new result.")
    if leader := campaign.best:
        settings = recording.settings(campaign, leader)
        terminal.say(f"Best: {leader.result}, in experiment {leader.id} ({settings}).")
    if ids := [str(each.id) for each in campaign.front]:
        terminal.say(f"On the front: {', '.join(ids)}.")
    terminal.say(recording.still_open(campaign))


# Or a negative value would be taken for an option.
vars(command)["context_settings"] = {"ignore_unknown_options": True}


def _id(text: str | None) -> int:
    try:
        return int(text or "")
    except ValueError:
        raise InputError(f'"{text}" is no id. Give the id first, and then the value.') from None


def _result(campaign: Campaign, texts: list[str] | None) -> Value | None:
    if not texts:
        return None
    if len(texts) != (len(names := campaign.objectives) or 1):
        wanted = f"a value for each of {', '.join(names)}" if names else "one value"
        raise InputError(f"This campaign takes {wanted} after the id, not {' '.join(texts):.60}.")
    return tuple(map(_value, texts)) if names else _value(texts[0])


def _value(text: str) -> float:
    try:
        if math.isfinite(value := float(text.replace("−", "-"))):
            return value
    except ValueError:
        pass
    raise InputError(
        f'The value "{text}" is not a finite number. Write it as 12.5 or -1.25e3, or give '
        "--failed for an experiment without a result."
    )


def _from_sheet(table: Columns, campaign: Campaign, correct: bool) -> list[Experiment]:
    rows, unreadable = sheet.read_rows(table, campaign)
    results, conflicts = recording.news(campaign, rows, correct)
    if faults := unreadable + conflicts:
        more = [f"And {len(faults) - _FAULTS_SHOWN:,} more."] * (len(faults) > _FAULTS_SHOWN)
        raise InputError("\n".join([*faults[:_FAULTS_SHOWN], *more, "Nothing was recorded."]))
    return results


def _change(campaign: Campaign, before: Experiment | None, now: Experiment) -> str:
    words = f"Experiment {now.id}: {now.result or 'open'}"
    if before and not before.is_open:
        words += f", in place of {before.result}"
    if before is None or before.point != now.point:
        words += f", as run at {recording.settings(campaign, now)}"
    return f"{words}."


def _fields(campaign: Campaign, each: Experiment) -> dict[str, object]:
    return {"id": each.id, "x": campaign.x(each), "value": each.value, "failed": each.failed}
