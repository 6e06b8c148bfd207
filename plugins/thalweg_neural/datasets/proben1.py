"""Prechelt's Proben1 problems: where their files come from, and the ``.dt`` format.

L. Prechelt, PROBEN1: A Set of Neural Network Benchmark Problems and Benchmarking Rules, Technical
Report 21/94, Universität Karlsruhe, 1994. The files state no licence, so they are fetched on first
use and not shipped.
"""

import hashlib
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np

import thalweg
from thalweg_neural.datasets.dataset import Dataset
from thalweg_neural.datasets.splits import Split

ORIGIN = (
    "https://raw.githubusercontent.com/jeffheaton/proben1/1c63a400c5811fdd924510e08ccdba631d118c96"
)
_PARTS = ("training_examples", "validation_examples", "test_examples")
_HEADER = ("bool_in", "real_in", "bool_out", "real_out", *_PARTS)


class Published(NamedTuple):
    """A file's place in the collection, and its SHA-256."""

    path: str
    checksum: str


def published(name: str) -> Published:
    """The file of one of the 45 problems."""
    text = Path(__file__).with_name("proben1.txt").read_text(encoding="utf-8")
    return next(Published(*line.split()) for line in text.splitlines() if f"/{name}.dt " in line)


def locate(file: Published, origin: str = ORIGIN) -> Path:
    """The file in the folder that ``THALWEG_DATA`` names, else in the cache, downloaded once."""
    name = Path(file.path).name
    if folder := os.environ.get("THALWEG_DATA"):
        for place in (name, file.path, f"proben1/{name}", f"proben1/{file.path}"):
            if (path := Path(folder, place).expanduser()).is_file():
                # Line endings aside, since git may have converted them.
                content = path.read_bytes()
                spellings = (content, content.replace(b"\r\n", b"\n"))
                if all(hashlib.sha256(text).hexdigest() != file.checksum for text in spellings):
                    raise thalweg.InputError(
                        f"{path} differs from the published {name}. Replace it, or give its path "
                        "as the problem to use it as it is."
                    )
                return path
    return _download(f"{origin}/{file.path}", file.checksum, name)


def _download(url: str, checksum: str, name: str) -> Path:
    import pooch

    cache = Path(pooch.os_cache("thalweg"), "proben1")
    try:
        downloader = pooch.HTTPDownloader(timeout=20)
        return Path(pooch.retrieve(url, f"sha256:{checksum}", name, cache, downloader=downloader))
    except (OSError, ValueError) as error:
        cause = type(error).__name__ if isinstance(error, OSError) else "its checksum is wrong"
        raise thalweg.InputError(
            f"{name} could not be downloaded ({cause}). Save {url} as {cache / name}, or set "
            "THALWEG_DATA to a folder that holds it."
        ) from None


def read_dt(path: Path) -> Dataset:
    """Read seven ``key=count`` lines and then the training, validation and test rows."""
    try:
        lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    except OSError as error:
        raise thalweg.InputError(f"{path} cannot be read: {error.strerror}.") from None
    header = _read_header(path, lines[: len(_HEADER)])
    inputs = header["bool_in"] + header["real_in"]
    width = inputs + header["bool_out"] + header["real_out"]
    numbered = enumerate(lines[len(_HEADER) :], len(_HEADER) + 1)
    rows = [_read_row(path, number, line, width) for number, line in numbered if line.strip()]
    sizes = [header[part] for part in _PARTS]
    if len(rows) != sum(sizes) or not rows:
        raise thalweg.InputError(
            f"{path} has {len(rows)} rows, and its header promises {sum(sizes)}. "
            "Correct the header, or fetch the file again."
        )
    X, Y = np.hsplit(np.array(rows), [inputs])
    split = Split(*np.split(np.arange(len(rows)), np.cumsum(sizes[:2])))
    if Y.shape[1] > 1 and np.isin(Y, (0, 1)).all() and (Y.sum(axis=1) == 1).all():
        return Dataset(X, Y.argmax(axis=1), tuple(range(Y.shape[1])), split, path.stem)
    return Dataset(X, Y, None, split, path.stem, scaled_targets=bool(((Y >= 0) & (Y <= 1)).all()))


def _read_header(path: Path, lines: list[str]) -> dict[str, int]:
    pairs = (line.replace(" ", "").partition("=") for line in lines)
    header = {key: int(value) for key, _, value in pairs if value.isdecimal() and len(value) < 19}
    for key in _HEADER:
        if key not in header:
            raise thalweg.InputError(
                f"{path} is not a Proben1 file: its first seven lines lack {key}=COUNT."
            )
    return header


def _read_row(path: Path, number: int, line: str, width: int) -> thalweg.Vector:
    try:
        row = np.array(line.split(), dtype=np.float64)
    except ValueError as error:
        raise thalweg.InputError(f"{path}, line {number}: {error}.") from None
    if len(row) != width or not np.isfinite(row).all():
        raise thalweg.InputError(
            f"{path}, line {number}: the header promises {width} finite numbers in each row, and "
            f"this one has {np.isfinite(row).sum()}."
        )
    return row
