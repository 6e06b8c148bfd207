"""A check on the name of a command's result, made before the work is done."""

from pathlib import Path

import thalweg


def check_csv_name(out: Path) -> None:
    """Refuse a name that promises another format, under which the file would not open."""
    if out.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods", ".tsv", ".mat", ".json"):
        raise thalweg.InputError(f"This command writes CSV. Use --out {out.with_suffix('.csv')}.")
