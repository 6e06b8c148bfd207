"""Checking a new table's cells against what a model was trained on."""

from collections.abc import Iterator

import numpy as np

from thalweg import InputError, Vector
from thalweg.terminal import number
from thalweg_neural.preparation.features import Feature
from thalweg_neural.preparation.variables import Variable, counted, listing
from thalweg_neural.tables.numbers import TIME_UNITS

_FAR, _OUTSIDE = 0.5, 0.1
"""Distances from the training range, as shares of its length. Fresh rows often fall a little
outside it, so the smaller distance counts only where most rows lie there."""


def check_column(feature: Feature, variable: Variable) -> Iterator[str]:
    """Word what makes predictions from this column doubtful; refuse one in other units."""
    missing = np.isnan(variable.values)
    if missing.any():
        yield f"{feature.name}: {counted(int(missing.sum()), 'missing cell')} filled in."
    if feature.kind == "category":
        codes = variable.values[np.isnan(feature.positions(variable)) & ~missing]
        if len(codes):
            labels = listing(variable.labels[int(code)] for code in np.unique(codes))
            yield (
                f"{feature.name}: {counted(len(codes), 'row')} with a label that the model does "
                f"not know ({labels}), treated as an average one."
            )
    elif feature.range is not None and not missing.all():
        yield from _check_values(feature, variable, *feature.range)


def _check_values(feature: Feature, variable: Variable, low: float, high: float) -> Iterator[str]:
    """Compare the unit and the values with those of training."""
    far = _far_outside(variable.present(), low, high)
    trained, given = feature.unit, variable.unit
    # Times are read as hours, with or without their seconds.
    if trained != given and not {trained, given} <= set(TIME_UNITS):
        change = f"was {_written(trained)} in training, and is {_written(given)} here"
        # Without a sign, 40 may well be €40, and 0.19 be 19%. The values tell.
        if (trained and given) or ("%" in (trained, given) and len(far)):
            raise InputError(f'Column "{feature.name}" {change}. Convert it, and write it alike.')
        percentage = " (19% is read as 0.19)" * ("%" in (trained, given))
        yield f"{feature.name} {change}. It is taken to be in the same unit{percentage}."
    if len(far):
        example, least, most = (_shown(value, feature) for value in (far[0], low, high))
        yield (
            f"{feature.name}: {counted(len(far), 'row')} far outside the {least} to {most} seen "
            f"in training, such as {example}. Check the units; the prediction there is a guess."
        )


def _far_outside(values: Vector, low: float, high: float) -> Vector:
    """The values that a model of the range `low` to `high` can only guess about."""
    length, distance = high - low, np.maximum(low - values, values - high)
    # In a larger unit, positive values crowd toward zero without getting far from the range.
    outside = (distance > _OUTSIDE * length) | ((low > 0) & (values < low / 2))
    return values[outside if outside.mean() > 0.5 else distance > _FAR * length]


def _written(unit: str) -> str:
    return f"in {unit}" if unit else "a plain number"


def _shown(value: float, feature: Feature) -> str:
    if feature.kind == "date":
        return str(np.datetime64(int(np.floor(value)), "D"))
    return f"{number(100 * value)}%" if feature.unit == "%" else number(value)
