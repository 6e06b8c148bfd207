"""Whether a journal belongs to a run: its header, and the checksum of the objective."""

import itertools

from thalweg.errors import InputError
from thalweg.files import plain
from thalweg.journal.file import VERSION, Journal
from thalweg.problems.problem import Problem

_SETTING_WORDS = {"x0": "start (x0)", "maximize": "direction (maximize)"}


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
    # With no evaluation in it there is nothing to mix up, as after a mistyped command.
    if journal.header is None or not any("x" in record for record in journal.records()):
        journal.begin({**settings, "source": source})
        return
    for name, value in plain(settings).items():
        if (recorded := journal.header.get(name)) != value:
            if name == "space":
                pairs = itertools.zip_longest(recorded or [], value, fillvalue="no such variable")
                recorded, value = next(pair for pair in pairs if pair[0] != pair[1])
            raise InputError(
                f"The journal {journal.path} was written with another "
                f"{_SETTING_WORDS.get(name, name)}: {recorded!s:.100} there, {value!s:.100} now. "
                "Use the same, or name another file."
            )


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
