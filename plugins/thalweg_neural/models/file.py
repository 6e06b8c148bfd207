"""The model file: the fields of a `Model` as versioned JSON. See docs/model-format.md."""

import json
import math
from pathlib import Path
from typing import Any, get_args, get_origin

import attrs

from thalweg import InputError, Vector
from thalweg.files import atomic_write, to_json
from thalweg_neural.models.model import Head, Model
from thalweg_neural.networks.model import Network, finite
from thalweg_neural.preparation.variables import Kind

FORMAT, VERSION = "thalweg-model", 2
OPENING = rf'\s*\{{\s*"format":\s*"{FORMAT}"'
"""How a model file begins."""

_NEW_IN_VERSION_2: dict[str, Any] = {"unit": "", "range": None, "floors": []}
"""With these values nothing is checked or held at zero, as in version 1."""


def save_model(model: Model, path: Path) -> None:
    """Write the model, whole or not at all."""
    document = {"format": FORMAT, "version": VERSION, **attrs.asdict(model)}
    for entry, head in zip(document["heads"], model.heads, strict=True):
        entry["networks"] = [network.to_dict() for network in head.networks]
    with atomic_write(path) as file:
        file.write(to_json(document) + "\n")


def load_model(path: Path) -> Model:
    """Read a model. A missing, foreign, newer or damaged file is an `InputError`."""
    try:
        with path.open("rb") as file:
            # A table given in the model's place may be huge, and is refused without reading it.
            is_json = file.peek().lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")
            document = json.load(file) if is_json else {}
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, RecursionError):
        raise _damaged(path, "it is cut short, or is not JSON") from None
    if document.get("format") != FORMAT:
        raise InputError(
            f"{path} is not a Thalweg model. Give a file written by `thalweg train --out`."
        )
    if isinstance(version := document.get("version"), int) and version > VERSION:
        raise InputError(
            f"{path} is a model of version {version}, and this Thalweg reads up to version "
            f"{VERSION}. Upgrade Thalweg, or train the model again."
        )
    try:
        _require(version in (1, VERSION), "it has no valid version")
        return _checked(_read(Model, document, "model", _NEW_IN_VERSION_2 if version == 1 else {}))
    except KeyError as error:
        raise _damaged(path, f"{error} is missing") from None
    except (TypeError, ValueError, OverflowError) as error:
        raise _damaged(path, str(error).rstrip(".")) from None


def _read(kind: Any, data: Any, key: str, defaults: dict[str, Any]) -> Any:
    """Build a value of an annotated type from the JSON data under `key`."""
    if kind is Network:
        return Network.from_dict(data)
    if attrs.has(kind):
        fields, data = attrs.fields(kind), defaults | data
        return kind(*(_read(f.type, data[f.name], f.name, defaults) for f in fields))
    if kind == Vector:
        return finite(data, f"'{key}' is not all numbers").reshape(len(data))
    if type(None) in get_args(kind):
        return None if data is None else _read(get_args(kind)[0], data, key, defaults)
    if get_origin(kind) is tuple:
        _require(isinstance(data, list), f"'{key}' is not a list")
        return tuple(_read(get_args(kind)[0], item, key, defaults) for item in data)
    if kind is float:  # JSON has no infinity, so the lack of a floor is written as null.
        return -math.inf if data is None else float(finite(data, f"'{key}' is not all numbers"))
    _require(data in get_args(Kind) if kind == Kind else type(data) is kind, f"'{key}' is invalid")
    return data


def _checked(model: Model) -> Model:
    """Require that the parts fit each other."""
    for feature in model.features:
        _require(min(feature.cycles, default=1) > 0, "a cycle is not positive")
        _require(feature.kind == "date" or not feature.cycles, "only a date has cycles")
        low, high = feature.range or (0, 0)
        _require(-math.inf < low <= high, "a range is reversed")
    width, cleaner = sum(feature.width for feature in model.features), model.cleaner
    sizes = {len(cleaner.fill), len(cleaner.low), len(cleaner.high)}
    _require(width > 0 and sizes == {width}, "the cleaner does not fit the features")
    _require((cleaner.low <= cleaner.high).all(), "the cleaner's ranges are reversed")
    used = [f.name for f in model.features] + [t for head in model.heads for t in head.targets]
    known = model.heads and len(set(used) & set(model.columns)) == len(used)
    _require(known, "the features and targets do not match the columns")
    for head in model.heads:
        _check_head(head, cleaner.fill)
    return model


def _check_head(head: Head, usual_row: Vector) -> None:
    """Run each network once, which shows what it really takes and gives."""
    shares, targets, labels = head.shares, head.targets, head.labels
    whole = math.isclose(sum(shares), 1) and min(shares) >= 0
    _require(whole and len(shares) == len(head.networks), "the shares do not fit the networks")
    _require(len(head.floors) in (0, 0 if labels else len(targets)), "the floors do not fit")
    for network in head.networks:
        _require(network.shape.sizes[0] == len(usual_row), "a network does not fit the features")
        fits = (network.classes or ()) == labels and (len(targets) == 1 or not labels)
        width = network.answers(usual_row[None]).shape[1]
        _require(fits and width == len(labels or targets), "a network does not fit its targets")


def _require(sound: object, fault: str) -> None:
    if not sound:
        raise ValueError(fault)


def _damaged(path: Path, fault: str) -> InputError:
    return InputError(f"{path} is damaged: {fault}. Restore it from a copy, or train it again.")
