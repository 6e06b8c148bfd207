"""`thalweg report`: turn a journal or a stored study into a page."""

from pathlib import Path
from typing import Annotated

import typer

from thalweg.cli.compare import ControlFlag, RankByFlag
from thalweg.errors import InputError
from thalweg.files import check_output, make_folder
from thalweg.journal.file import is_journal
from thalweg.journal.trials import open_trials
from thalweg.terminal import ForceFlag, JsonFlag, print_json, say


def command(
    source: Annotated[
        Path,
        typer.Argument(metavar="JOURNAL|DIR", help="A journal, or the folder of compare --out."),
    ],
    formats: Annotated[
        list[str] | None,
        typer.Option(
            "--format",
            metavar="KIND",
            help="For a study: html, csv, md, tex, svg, pdf, png or coco, or several. "
            "Default: all but coco.",
        ),
    ] = None,
    rank_by: RankByFlag = None,
    control: ControlFlag = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write here, not beside the source.")
    ] = None,
    force: ForceFlag = False,
    json: JsonFlag = False,
) -> None:
    """Report on one run or campaign, or on a study: a summary here, and an HTML page.

    Examples:
      thalweg report sim.jsonl
      thalweg report results --rank-by time
    """
    if is_journal(source) or source.suffix == ".jsonl":
        if rank_by or control or set(formats or []) - {"html"}:
            raise InputError(
                "--rank-by, --control and --format are for studies. "
                f'For CSV: "thalweg journal {source}".'
            )
        _report_run(source, out, force, json)
    else:
        _report_study(source, formats, rank_by, control, out, force, json)


def _report_run(journal: Path, out: Path | None, force: bool, json: bool) -> None:
    from thalweg.report import output
    from thalweg.report.front import FrontReport
    from thalweg.report.run import Run

    header, trials = open_trials(journal)
    run = (FrontReport if header.get("objectives") else Run)(journal.name, header, trials)
    page = journal.with_suffix(".html")
    if out:
        page = out if out.suffix == ".html" else make_folder(out) / page.name
    check_output(page, output.PAGE_OPENING, force=force, inputs=[journal])
    if not json:
        output.show(run) if isinstance(run, Run) else run.show()
    output.write_page(run, page) if isinstance(run, Run) else run.write_page(page)
    if json:
        print_json(run.to_dict() | {"files": [page]})
    else:
        say(f"\nWrote {page}")


def _report_study(
    folder: Path,
    formats: list[str] | None,
    rank_by: str | None,
    control: str | None,
    out: Path | None,
    force: bool,
    json: bool,
) -> None:
    from thalweg.study.study import Study

    study = Study.load(folder)
    if rank_by:
        study = study.ranked_by(rank_by)
    if control:
        study = study.against(control)
    target = out or (folder.parent if folder.is_file() else folder)
    files = study.report(
        target, [kind for given in formats or [] for kind in given.split(",")], force=force
    )
    if json:
        print_json(study.to_dict() | {"files": files})
        return
    study.show()
    places = dict.fromkeys(target / file.relative_to(target).parts[0] for file in files[::-1])
    say(f"\nWrote {', '.join(map(str, places)) or 'nothing'}")
