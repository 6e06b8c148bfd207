"""`thalweg journal`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from thalweg.journal.file import export_journal


def command(
    file: Annotated[Path, typer.Argument(help="A journal; its run may still be going.")],
    out: Annotated[Path | None, typer.Option(help="The CSV file; by default, stdout.")] = None,
) -> None:
    """Export a journal's evaluations as CSV.

    Example: thalweg journal sim.jsonl --out evaluations.csv
    """
    export_journal(file, out or sys.stdout)
