"""The options of a network problem, declared once for specs, flags and Python."""

import math
import operator
import re
from collections.abc import Iterable
from typing import Any, Literal, TypeAlias, TypeVar, get_type_hints

import attrs

import thalweg

Hidden: TypeAlias = tuple[int, ...] | str
"""The width of each hidden layer, or the formula ``sqrt+A``."""

T = TypeVar("T", bound=attrs.AttrsInstance)

DEFAULT_HIDDEN = "sqrt+3"  # Small enough for every algorithm to search.
MOST_MEMBERS = 1000  # Far past any gain from averaging.
LARGEST_LIMIT = 1e6  # As good as no limit on a weight, yet safe to square in single precision.
_FORMULA = re.compile(r"sqrt(?:\+(\d{1,9}))?")


def parse_hidden(value: Any) -> Hidden | None:
    """Read ``16x8``, ``8``, ``(16, 8)``, ``[16 8]``, ``0`` (no hidden layer) or ``sqrt+A``."""
    if value is None:
        return None
    if isinstance(value, str):
        value = value.strip().lower()
        if _FORMULA.fullmatch(value):
            return str(value)
        value = re.split(r"\s*[x×,]\s*|\s+", value.strip("[( )]"))
    parts = value if isinstance(value, Iterable) else [value]
    advice = "hidden takes widths such as 8 or 16x8, 0 for no hidden layer, or a formula: sqrt+3."
    try:
        widths = tuple(int(p) if isinstance(p, str) else operator.index(p) for p in parts)
    except (TypeError, ValueError):
        raise ValueError(advice) from None
    if widths == (0,):
        return ()
    if min(widths, default=1) < 1:
        raise ValueError(advice)
    return widths


@attrs.frozen(kw_only=True)
class NetworkOptions:
    """The shape of a network, its loss, and how its rows are split and scaled.

    Scaling is fitted on the training rows alone. It applies to the inputs and to quantities that
    are targets, except Proben1's, which already lie in [0, 1]. Logistic outputs get such targets
    mapped to [0.1, 0.9]. An input that is constant in the training rows is scaled to zero, so it
    moves no prediction.
    """

    model: Literal["mlp", "rbf"] = thalweg.option("mlp", "A perceptron, or radial-basis units")
    hidden: Hidden | None = thalweg.option(
        None,
        "Hidden layers: 8, 16x8, 0 for none, or sqrt+A for √(inputs + outputs) + A units "
        f"(unset: {DEFAULT_HIDDEN})",
        parse=parse_hidden,
    )
    activation: Literal["tanh", "logistic", "softsign", "relu"] = thalweg.option(
        "tanh", "Activation of a perceptron's hidden units"
    )
    output: Literal["linear", "logistic"] = thalweg.option("linear", "Activation of the outputs")
    loss: Literal["mse", "cross-entropy"] | None = thalweg.option(
        None, "Mean squared error, or cross-entropy of softmax outputs (unset: mse)"
    )
    coding: Literal["one-hot", "ordinal"] = thalweg.option(
        "one-hot", "One output for each class, or a single one coded 1, 2, 3 and rounded"
    )
    scaling: Literal["standard", "range", "peak", "none"] = thalweg.option(
        "standard", "Scale columns to unit variance, to -1..1, or by their largest magnitude"
    )
    init: Literal["glorot", "nguyen-widrow", "small"] = thalweg.option(
        "glorot", "A perceptron's starting weights; small is uniform within ±0.1"
    )
    limit: float = thalweg.option(
        5.0, "Largest weight in derivative-free search", gt=0, le=LARGEST_LIMIT
    )
    split: Literal["random", "even-odd", "ordered"] | None = thalweg.option(
        None, "How rows are held out (unset: the data's own split, else random, by class)"
    )
    test: float | None = thalweg.option(
        None, "Test rows: a share under 1, or a count (unset: 0.2)", ge=0, lt=math.inf
    )
    validation: float | None = thalweg.option(
        None, "Validation rows: a share under 1, or a count (unset: 0.2)", ge=0, lt=math.inf
    )
    decay: float = thalweg.option(
        0.0, "Weight decay: this times |w|² is added to the sum of squares", ge=0, lt=math.inf
    )
    patience: int | None = thalweg.option(
        None, "Stop after this many improvements that do not help the validation loss", ge=1
    )

    def hidden_widths(self, inputs: int, outputs: int) -> tuple[int, ...]:
        """The width of each hidden layer, with the formula worked out."""
        hidden = parse_hidden(DEFAULT_HIDDEN if self.hidden is None else self.hidden)
        if isinstance(hidden, str):
            return (round(math.sqrt(inputs + outputs)) + int(hidden.partition("+")[2] or 0),)
        return hidden or ()


def merged_options(name: str, *parts: type[attrs.AttrsInstance]) -> Any:
    """Return an options class that has the options of all the parts, for a spec that takes them."""
    fields = {
        f.name: attrs.field(
            default=f.default,
            validator=f.validator,
            converter=f.converter,
            metadata=f.metadata,
            type=get_type_hints(part)[f.name],
        )
        for part in parts
        for f in attrs.fields(part)
    }
    return attrs.make_class(name, fields, frozen=True, kw_only=True)


def part_of(options: object, part: type[T]) -> T:
    """Return the share of merged options that came from one class."""
    return part(**{name: getattr(options, name) for name in attrs.fields_dict(part)})
