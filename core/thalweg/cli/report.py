"""`thalweg report`: turn a stored study into a page, tables and figures."""

from pathlib import Path
from typing import Annotated

import typer

from thalweg.cli.compare import RankByFlag
from thalweg.terminal import ForceFlag, JsonFlag, print_json, say


def command(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="The folder given to thalweg compare --out.")
    ],
    formats: Annotated[
        list[str] | None,
        typer.Option(
            "--format",
            metavar="KIND",
            help="html, csv, md, tex, svg, pdf or png; repeat it for several. Default: all.",
        ),
    ] = None,
    rank_by: RankByFlag = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write here, not beside the study.")
    ] = None,
    force: ForceFlag = False,
    json: JsonFlag = False,
) -> None:
    """Write a stored study's report: one HTML page, and its tables and figures as files.

    Example: thalweg report results --rank-by time
    """
    from thalweg.study.study import Study

    study = Study.load(folder)
    if rank_by:
        study = study.ranked_by(rank_by)
    target = out or (folder.parent if folder.is_file() else folder)
    files = study.report(
        target, [kind for given in formats or [] for kind in given.split(",")], force=force
    )
    if json:
        print_json(study.to_dict() | {"files": files})
        return
    study.show()
    places = dict.fromkeys(file if file.parent == target else file.parent for file in files[::-1])
    say(f"\nWrote {', '.join(map(str, places)) or 'nothing'}")
