"""Whether a journal belongs to a run: its header, and the checksum of the objective."""

import itertools
import os
from collections.abc import Iterable
from pathlib import Path

from thalweg.errors import InputError
from thalweg.files import plain
from thalweg.journal.file import VERSION, Journal, Record, is_journal, scan
from thalweg.problems.known import Known
from thalweg.problems.problem import Problem

_SETTING_WORDS = {
    "objectives": "set of objectives",
    "x0": "start (x0)",
    "maximize": "direction (maximize)",
}


def checksum(problem: Problem) -> str:
    """Return a checksum of the objective that two launches of one script share."""
    from thalweg.checksum.fingerprint import fingerprint

    if type(problem).fingerprint is not Problem.fingerprint:
        return problem.fingerprint()
    return fingerprint(*problem.definition, strict=False)


def check_header(
    journal: Journal, problem: Problem, algorithm: str, seed: int | None, source: str
) -> None:
    """Begin a new journal, or refuse one that belongs to another run."""
    settings = {"space": problem.space.describe(), "algorithm": algorithm, "seed": seed}
    settings |= {"x0": plain(problem.x0), "maximize": problem.maximize, "noisy": problem.noisy}
    if journal.header and journal.header.get("campaign"):
        raise InputError(
            f"{journal.path} is the journal of a campaign. Name another file for this run, which "
            f'can learn from it: known="{journal.path}" (--known).'
        )
    if (declared := problem.objectives) is not None:
        settings["objectives"] = plain({"names": declared.names, "maximize": declared.maximize})
    # With no evaluation in it there is nothing to mix up, as after a mistyped command.
    if journal.header is None or not any(map(_is_work, journal.records())):
        journal.begin({**settings, "source": source})
        return
    for name, value in plain({"objectives": None} | settings).items():
        if (recorded := journal.header.get(name)) != value:
            if name == "space":
                pairs = itertools.zip_longest(recorded or [], value, fillvalue="no such variable")
                recorded, value = next(pair for pair in pairs if pair[0] != pair[1])
            raise InputError(
                f"The journal {journal.path} was written with another "
                f"{_SETTING_WORDS.get(name, name)}: {recorded!s:.100} there, {value!s:.100} now. "
                f"Use the same, or start another journal that learns from this one: "
                f'known="{journal.path}" (--known) with a new journal.'
            )


def agree(journal: Journal, problem: Problem, known: Known, asynchronous: bool) -> Known:
    """Store the known evaluations that are new, and return all of them.

    They and `asynchronous` decide what a search asks for. If either has changed, the search
    begins anew, from all that the journal holds.
    """
    stored = [record for record in journal.records() if "known" in record and "n" not in record]

    def key(record: Record) -> tuple[object, ...]:
        objectives = sorted(record["columns"].items()) if problem.objectives else ()
        return *record["known"], record["f"], *objectives

    seen = set(map(key, stored))
    new = [record for record in known.records() if key(record) not in seen]
    has_work = any(map(_is_work, journal.records()))
    if new or asynchronous != _latest_mode(journal.records()):
        restart = {"restart": True} if has_work else {}
        journal.append(*new, {**restart, "asynchronous": asynchronous})
    return Known.of(problem.space, stored + new)


def is_asynchronous(path: str | os.PathLike[str]) -> bool | None:
    """Say whether a journal's run is asynchronous; None if it has not begun."""
    if not is_journal(Path(path)):
        return None
    if not any(_is_work(record) for record, _ in scan(Path(path))):
        return None
    return _latest_mode(record for record, _ in scan(Path(path)))


def _latest_mode(records: Iterable[Record]) -> bool:
    return [False, *(record["asynchronous"] for record in records if "asynchronous" in record)][-1]


def _is_work(record: Record) -> bool:
    return "x" in record or {"known", "n"} <= record.keys()


def recorded_source(journal: Journal) -> str | None:
    """Return the objective's latest checksum, unless an earlier format computed it."""
    assert journal.header is not None
    *_, last = journal.header, *(record for record in journal.records() if "source" in record)
    return last["source"] if last.get("version") == VERSION else None


def record_source(journal: Journal, source: str) -> None:
    """Note that the stored values hold for the objective with this checksum."""
    journal.append({"source": source, "version": VERSION})


def changed(journal: Journal, how: str) -> InputError:
    """Return the refusal of a journal whose values may no longer hold."""
    return InputError(
        f"The objective has changed since the journal {journal.path} was written: {how}. If the "
        "stored values still hold, pass trust_journal=True (--trust-journal); otherwise name "
        "another file."
    )
