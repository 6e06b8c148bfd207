"""The model file: versioned JSON that holds everything a prediction needs."""

import json
import math
from pathlib import Path
from typing import Any, TypeVar, get_args

import attrs
import numpy as np

from thalweg import InputError, Vector
from thalweg.files import atomic_write, to_json
from thalweg_neural.networks.model import Network
from thalweg_neural.training.cleaner import Cleaner
from thalweg_neural.training.ensemble import Ensemble, answers
from thalweg_neural.training.features import Feature
from thalweg_neural.training.model import Head, Model
from thalweg_neural.training.variables import Kind

T = TypeVar("T")

FORMAT = "thalweg-model"
VERSION = 2
OPENING = rf'\s*\{{\s*"format":\s*"{FORMAT}"'
"""How a model file begins."""

_OPENING_BYTES = 4096


def save_model(model: Model, path: Path) -> None:
    """Write the model, whole or not at all."""
    document = {
        "format": FORMAT,
        "version": VERSION,
        "columns": model.columns,
        "named": model.named,
        "missing": model.missing,
        "features": [attrs.asdict(feature) for feature in model.features],
        "cleaner": attrs.asdict(model.cleaner),
        "heads": [
            {
                "targets": head.targets,
                "labels": head.labels,
                "trainer": head.trainer,
                "floors": head.ensemble.floors,
                "shares": head.ensemble.shares,
                "networks": [network.to_dict() for network in head.ensemble.networks],
            }
            for head in model.heads
        ],
    }
    with atomic_write(path) as file:
        file.write(to_json(document) + "\n")


def load_model(path: Path) -> Model:
    """Read a model. A missing, foreign, newer or damaged file is an `InputError`."""
    foreign = f"{path} is not a Thalweg model. Give a file written by `thalweg train --out`."
    try:
        with path.open("rb") as file:
            # A table given in the model's place may be huge, and is refused without reading it.
            opening = file.read(_OPENING_BYTES)
            if not opening.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{"):
                raise InputError(foreign)
            document = json.loads(opening + file.read())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (json.JSONDecodeError, UnicodeError, RecursionError):
        raise _damaged(path, "it is cut short, or is not JSON") from None
    if document.get("format") != FORMAT:
        raise InputError(foreign)
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
        raise InputError(
            f"{path} is a model of version {version}, and this Thalweg reads up to version "
            f"{VERSION}. Upgrade Thalweg, or train the model again."
        )
    try:
        _require(version in (1, VERSION), "it has no valid version")
        return _model(_from_version_1(document) if version == 1 else document)
    except KeyError as error:
        raise _damaged(path, f"{error} is missing") from None
    except (TypeError, ValueError, OverflowError) as error:
        raise _damaged(path, str(error).rstrip(".")) from None


def _from_version_1(document: dict[str, Any]) -> dict[str, Any]:
    """Version 1 knew no units, ranges or floors, so nothing is checked or held at zero."""
    features = [entry | {"unit": "", "range": None} for entry in _items(document, "features", dict)]
    heads = [entry | {"floors": ()} for entry in _items(document, "heads", dict)]
    return document | {"features": features, "heads": heads}


def _model(document: dict[str, Any]) -> Model:
    columns = _items(document, "columns", str)
    features = tuple(map(_feature, _items(document, "features", dict)))
    width = sum(feature.width for feature in features)
    cleaner = Cleaner(*(_numbers(document["cleaner"], key) for key in attrs.fields_dict(Cleaner)))
    _require(
        width > 0 and len(cleaner.fill) == len(cleaner.low) == len(cleaner.high) == width,
        "the cleaner does not fit the features",
    )
    _require(bool((cleaner.low <= cleaner.high).all()), "the cleaner's ranges are reversed")
    heads = tuple(_head(head, cleaner.fill) for head in _items(document, "heads", dict))
    used = [feature.name for feature in features] + [t for head in heads for t in head.targets]
    _require(
        bool(heads) and len(set(used) & set(columns)) == len(used),
        "the features and targets do not match the columns",
    )
    missing = _items(document, "missing", str)
    return Model(columns, bool(document["named"]), features, cleaner, heads, missing)


def _feature(entry: dict[str, Any]) -> Feature:
    _require(entry["kind"] in get_args(Kind), "a feature is of an unknown kind")
    cycles = _numbers(entry, "cycles")
    _require(bool((cycles > 0).all()), "a cycle is not positive")
    _require(entry["kind"] == "date" or not len(cycles), "only a date has cycles")
    labels, flag = _items(entry, "labels", str), bool(entry["gap_flag"])
    extent = None if entry["range"] is None else tuple(_numbers(entry, "range").tolist())
    _require(extent is None or (len(extent) == 2 and extent[0] <= extent[1]), "a range is not one")
    name, unit = str(entry["name"]), str(entry["unit"])
    return Feature(name, entry["kind"], labels, tuple(cycles.tolist()), flag, unit, extent)


def _head(entry: dict[str, Any], usual_row: Vector) -> Head:
    targets, labels = _items(entry, "targets", str), _items(entry, "labels", str)
    networks = tuple(map(Network.from_dict, _items(entry, "networks", dict)))
    shares = _numbers(entry, "shares")
    _require(
        len(shares) == len(networks) and math.isclose(shares.sum(), 1) and shares.min() >= 0,
        "the shares do not fit the networks",
    )
    for network in networks:
        _require(network.shape.sizes[0] == len(usual_row), "a network does not fit the features")
        _require(
            (network.classes or ()) == labels
            and (len(targets) == 1 or not labels)
            and answers(network, usual_row[None]).shape[1] == len(labels or targets),
            "a network does not fit its targets",
        )
    floors = tuple(-math.inf if floor is None else float(floor) for floor in entry["floors"])
    _require(len(floors) in (0, 0 if labels else len(targets)), "the floors do not fit the targets")
    return Head(
        targets, labels, Ensemble(networks, tuple(shares.tolist()), floors), str(entry["trainer"])
    )


def _items(entry: dict[str, Any], key: str, kind: type[T]) -> tuple[T, ...]:
    items = entry[key]
    _require(
        isinstance(items, list) and all(isinstance(item, kind) for item in items),
        f"'{key}' is not a list of the right things",
    )
    return tuple(items)


def _numbers(entry: dict[str, Any], key: str) -> Vector:
    numbers = np.array(entry[key], dtype=np.float64)
    _require(numbers.ndim == 1 and bool(np.isfinite(numbers).all()), f"'{key}' is not all numbers")
    return numbers


def _require(sound: bool, fault: str) -> None:
    if not sound:
        raise ValueError(fault)


def _damaged(path: Path, fault: str) -> InputError:
    return InputError(f"{path} is damaged: {fault}. Restore it from a copy, or train it again.")
