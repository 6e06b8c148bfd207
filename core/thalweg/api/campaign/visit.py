"""Holding a campaign's journal for the length of one command."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from thalweg.errors import InputError
from thalweg.journal.campaign import Campaign, Experiment
from thalweg.journal.file import Journal, Record, read_header

_PATIENCE_SECONDS = 60  # Each visit takes a second or two, so a roomful of people can queue.


class Visit:
    """A campaign that no one else can change meanwhile."""

    def __init__(self, journal: Journal) -> None:
        assert journal.header is not None
        self._journal = journal
        self.campaign = Campaign(journal.header, journal.records())

    def write(self, experiments: list[Experiment]) -> None:
        """Add experiments, or new states of them, in one write."""
        self._append(*(each.record() for each in experiments))

    def allow(self, budget: int) -> None:
        """Change the budget."""
        if budget != self.campaign.budget:
            self._append({"allowed": budget})

    def _append(self, *records: Record) -> None:
        self._journal.append(*records)
        for record in records:
            self.campaign.take(record)


@contextlib.contextmanager
def visit(path: Path, settings: Record | None = None) -> Iterator[Visit]:
    """Wait for a campaign's journal and hold it. If there is none, `settings` begin one."""
    # Looked at first, since opening makes the file, and a run would hold its own for hours.
    _check(path, read_header(path) if path.exists() else None, settings)
    with contextlib.closing(Journal(path, patience=_PATIENCE_SECONDS)) as journal:
        _check(path, journal.header, settings)
        if settings and journal.header is None:
            journal.begin(settings | {"campaign": True})
        yield Visit(journal)


def _check(path: Path, header: Record | None, settings: Record | None) -> None:
    if header is None and settings is None:
        raise InputError(
            f"There is no campaign in {path}. To begin one, give its variables: "
            f"thalweg suggest {path} --var temp=20:80 --var catalyst=a,b"
        )
    if header is not None and not header.get("campaign"):
        raise InputError(
            f"{path} is the journal of a run, not of a campaign. To go on from it by hand, begin "
            f"one in another file: thalweg suggest NEW.jsonl --var ... --known {path}"
        )
