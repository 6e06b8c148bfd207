"""Formulas such as "y = a * exp(-x / tau)": arithmetic and named functions, never run as code.

Python's parser supplies the tree. Only the nodes listed here become steps for a stack of arrays.
"""

import ast
import functools
import importlib
import math
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

import attrs
import numpy as np

from thalweg.errors import InputError, suggest

LONGEST = 2000  # characters; a model of fifty parameters takes about half of them

_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_NAME = r"`[^`]*`|\"[^\"]*\"|'[^']*'|[^\W\d]\w*"
_TOKEN = re.compile(rf"(?P<number>{_NUMBER})|(?P<name>{_NAME})|\*\*|\S")
_SIGNS = {"^": "**", "×": "*", "·": "*", "−": "-", **{s: s for s in ("**", *"+-*/(),")}}
_GRAMMAR = "A formula has numbers, names, + - * / ^, brackets and functions such as exp(x)."


class _Operation(NamedTuple):
    function: Callable[..., Any]
    arity: int = 1


def _special(name: str, x: Any) -> Any:
    return getattr(importlib.import_module("scipy.special"), name)(x)


_FUNCTIONS = {
    **{
        name: _Operation(getattr(np, name))
        for name in (
            *("exp", "expm1", "log", "log1p", "log2", "log10", "sqrt", "abs", "sign", "floor"),
            *("sin", "cos", "tan", "asin", "acos", "atan", "arcsin", "arccos", "arctan"),
            *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
        )
    },
    **{name: _Operation(functools.partial(_special, name)) for name in ("erf", "erfc", "gamma")},
    "ln": _Operation(np.log),
    "step": _Operation(lambda x: np.heaviside(x, 1.0)),
    "atan2": _Operation(np.arctan2, 2),
    "min": _Operation(np.minimum, 2),
    "max": _Operation(np.maximum, 2),
    "pow": _Operation(np.power, 2),
}
_OPERATORS: dict[type, _Operation] = {
    ast.Add: _Operation(np.add, 2),
    ast.Sub: _Operation(np.subtract, 2),
    ast.Mult: _Operation(np.multiply, 2),
    ast.Div: _Operation(np.divide, 2),
    ast.Pow: _Operation(np.power, 2),
    ast.UAdd: _Operation(np.positive),
    ast.USub: _Operation(np.negative),
}


@attrs.frozen
class Expression:
    """One side of a formula. `steps` are numbers, names and operations, in postfix order."""

    text: str
    steps: tuple[float | str | _Operation, ...]

    @property
    def names(self) -> list[str]:
        """The names whose values it needs, in the order in which they are written."""
        return list(dict.fromkeys(step for step in self.steps if isinstance(step, str)))

    def __call__(self, values: Mapping[str, Any]) -> Any:
        stack: list[Any] = []
        with np.errstate(all="ignore"):
            for step in self.steps:
                if isinstance(step, _Operation):
                    stack[-step.arity :] = [step.function(*stack[-step.arity :])]
                else:
                    stack.append(values[step] if isinstance(step, str) else step)
        return stack[0]


def parse_formula(text: str, taken: Collection[str] = ()) -> tuple[Expression, Expression]:
    """Return the two sides. A name that is `taken` is never one of the constants `pi` and `e`."""
    if len(text) > LONGEST:
        raise InputError(f"The formula has {len(text):,} characters; the limit is {LONGEST:,}.")
    cuts = [token.start() for token in _TOKEN.finditer(text) if token[0] in ("=", "~")]
    if len(cuts) != 1:
        raise InputError('A formula has one "=", as in "y = a * exp(-x / tau)".')
    return _parse(text[: cuts[0]].strip(), taken), _parse(text[cuts[0] + 1 :].strip(), taken)


def _parse(text: str, taken: Collection[str]) -> Expression:
    tree, leaves = _tree(text)
    steps: list[float | str | _Operation] = []
    # Without recursion, as a long sum is a deep tree. The steps come out in reverse.
    pending: list[ast.expr | float] = [tree]
    while pending:
        match node := pending.pop():
            case float():
                steps.append(node)
            case ast.Name(key):
                steps.append(math.pi if leaves[key] == "pi" and "pi" not in taken else leaves[key])
            # Anywhere else, e is the parameter that comes after d.
            case ast.BinOp(ast.Name(key), ast.Pow(), power) if (
                leaves[key] == "e" and "e" not in taken
            ):
                steps.append(_FUNCTIONS["exp"])
                pending.append(power)
            case ast.BinOp(left, operator, right):
                steps.append(_OPERATORS[type(operator)])
                pending += [left, right]
            case ast.UnaryOp(sign, operand):
                steps.append(_OPERATORS[type(sign)])
                pending.append(operand)
            case ast.Call(ast.Name(key), arguments, []):
                steps.append(_function(leaves[key], len(arguments)))
                pending += arguments
            case _:
                raise _unreadable(text)
    return Expression(text, tuple(reversed(steps)))


def _tree(text: str) -> tuple[ast.expr, dict[str, float | str]]:
    """Parse the text with a key in place of each name and number, so that Python sees none."""
    words: list[str] = []
    leaves: dict[str, float | str] = {}
    for token in _TOKEN.finditer(text):
        if token.lastgroup is None and token[0] not in _SIGNS:
            raise InputError(
                f'A formula cannot hold "{token[0]}". {_GRAMMAR} Put a column\'s name in quotes if '
                "it has other signs in it."
            )
        words.append(f"_{len(words)}" if token.lastgroup else _SIGNS[token[0]])
        if token.lastgroup:
            name = token[0][1:-1] if token[0][0] in "`\"'" else token[0]
            leaves[words[-1]] = float(token[0]) if token["number"] else name
    try:
        return ast.parse(" ".join(words), mode="eval").body, leaves
    except (SyntaxError, RecursionError, MemoryError):
        raise _unreadable(text) from None


def _function(name: float | str, count: int) -> _Operation:
    if not isinstance(name, str):
        raise InputError(f"A product needs its sign: write {name:g} * (...).")
    if name not in _FUNCTIONS:
        raise InputError(
            f'There is no function "{name}". {suggest(name, _FUNCTIONS)}For a product, write '
            f"{name} * (...). Functions: {', '.join(sorted(_FUNCTIONS))}."
        )
    if (arity := _FUNCTIONS[name].arity) != count:
        raise InputError(f"{name} takes {('one argument', 'two')[arity - 1]}, not {count}.")
    return _FUNCTIONS[name]


def _unreadable(text: str) -> InputError:
    return InputError(
        f'Cannot read "{text:.200}". {_GRAMMAR} Write every * out, close every bracket, and put a '
        "column's name in quotes if it has a space in it."
    )
