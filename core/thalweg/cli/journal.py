"""`thalweg journal`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from thalweg.files import check_output
from thalweg.journal.trials import export_journal
from thalweg.terminal import ForceFlag

_HEADER = r"(trial_)*evaluation,.*,(trial_)*fun,(trial_)*violation,(trial_)*error[,\n]"


def command(
    file: Annotated[Path, typer.Argument(help="A journal; its run may still be going.")],
    out: Annotated[Path | None, typer.Option(help="The CSV file; by default, stdout.")] = None,
    force: ForceFlag = False,
) -> None:
    """Export the trials of a run or a campaign as CSV.

    Example: thalweg journal sim.jsonl --out evaluations.csv
    """
    if out:
        check_output(out, _HEADER, force=force, inputs=[file])
    export_journal(file, out or sys.stdout)
