"""The kinds of variable that a space is made of. A new kind is a subclass of `Variable` here."""

from thalweg.problems.variables.base import Variable
from thalweg.problems.variables.listed import Choice, Permutation
from thalweg.problems.variables.numeric import Integer, Real

__all__ = ["KINDS", "Choice", "Integer", "Permutation", "Real", "Variable"]

KINDS: dict[str, type[Variable]] = {
    "real": Real,
    "log": Real,
    "integer": Integer,
    "choice": Choice,
    "permutation": Permutation,
}
"""The class behind each "kind" of a description."""
