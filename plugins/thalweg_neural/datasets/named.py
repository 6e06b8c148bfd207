"""Loading the data sets that have names, and files in Proben1's format."""

from pathlib import Path

import numpy as np

from thalweg_neural.datasets import catalogue, proben1
from thalweg_neural.datasets.dataset import Dataset


def load_dataset(name: str) -> Dataset:
    """Read a shipped table, one of Proben1's problems, or the ``.dt`` file at this path."""
    if name in catalogue.SHIPPED:
        # After its credit and its header, a shipped table has numeric columns, then the class.
        lines = Path(__file__).with_name(f"{name}.csv").read_text(encoding="utf-8").splitlines()
        cells = np.array([line.split(",") for line in lines if not line.startswith("#")])[1:]
        return Dataset.from_arrays(cells[:, :-1].astype(float), cells[:, -1], name=name)
    path = proben1.locate(proben1.published(name)) if name in catalogue.PROBEN1 else Path(name)
    return proben1.read_dt(path).with_copies_grouped()
