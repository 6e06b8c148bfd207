"""The sample of grocery visits that comes with the package. Its file opens with its credit."""

from pathlib import Path

import attrs

from thalweg_neural.datasets.catalogue import VISITS
from thalweg_neural.forecast.options import SeriesOptions


def locate(name: str, options: SeriesOptions) -> tuple[Path, SeriesOptions]:
    """Return the file that a name stands for, with the sample's columns filled in."""
    if name != VISITS:
        return Path(name).expanduser(), options
    return Path(__file__).with_name("visits.csv"), attrs.evolve(
        options,
        value=options.value or "visit_spend",
        time=options.time or "visit_date",
        group=options.group or ("customer_id",),
    )
