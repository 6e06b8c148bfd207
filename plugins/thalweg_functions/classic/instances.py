"""A classic function, moved and turned inside its box."""

import zlib
from collections.abc import Callable

import attrs
import numpy as np

import thalweg
from thalweg import Matrix, Vector
from thalweg_functions.classic.catalogue import CLASSICS

MAX_ROTATED_DIM = 2_000
"""A rotation of this size takes 32 MB, and four million products for each point."""


@attrs.frozen
class Options:
    """The options of a classic function."""

    dim: int = thalweg.option(10, "Variables", ge=1, le=1_000_000)
    shift: bool = thalweg.option(True, "Move the optimum to a random place off the centre")
    rotate: bool = thalweg.option(False, "Turn the function about its optimum, coupling variables")
    instance: int = thalweg.option(0, "Which shift and rotation", ge=0)


@attrs.frozen
class PlanarOptions(Options):
    """The options of a function of exactly two variables."""

    dim: int = thalweg.option(2, "Variables", ge=2, le=2)


@attrs.frozen(eq=False)
class Instance:
    """formula(home + rotation·(x − argmin)), where `home` is the formula's own best point.

    Every formula is at its lowest there in all of space, so `argmin` is a global minimiser.
    """

    formula: Callable[[Matrix], Vector]
    home: Vector
    argmin: Vector
    rotation: Matrix | None

    def __call__(self, points: Matrix) -> Vector:
        offsets = points - self.argmin
        if self.rotation is not None:
            # One product per point, so that rounding does not depend on how a batch is divided.
            offsets = (offsets[:, None, :] @ self.rotation)[:, 0]
        offsets += self.home
        return self.formula(offsets)


def options_class(name: str) -> type[Options]:
    """Return the class that declares the options of the function `name`."""
    return PlanarOptions if CLASSICS[name].planar else Options


def build(name: str, options: Options) -> thalweg.Problem:
    """Return the problem. The same name and options always give the same function."""
    classic, dim = CLASSICS[name], options.dim
    if dim < classic.min_dim:
        raise thalweg.InputError(
            f"{name} couples its variables: use dim={classic.min_dim} or more."
        )
    if options.rotate and dim > MAX_ROTATED_DIM:
        raise thalweg.InputError(
            f"{name}: rotate needs a dim × dim matrix, and takes dim={MAX_ROTATED_DIM} at most."
        )
    lower, upper, home = (
        np.full(dim, numbers, float) for numbers in (classic.lower, classic.upper, classic.argmin)
    )
    rng = np.random.default_rng([zlib.crc32(name.encode()), options.instance])
    # Between 20% and 80% of the way from the centre to a bound: neither place gives it away.
    way = rng.uniform(-0.6, 0.6, dim)
    way += np.copysign(0.2, way)
    argmin = (lower + upper + way * (upper - lower)) / 2 if options.shift else home
    rotation = _rotation(rng, dim) if options.rotate else None
    return thalweg.Problem(
        Instance(classic.formula, home, argmin, rotation),
        np.column_stack((lower, upper)),
        name=name,
        optimum=float(classic.formula(home[None])[0]),
        vectorized=True,
    )


def _rotation(rng: np.random.Generator, dim: int) -> Matrix:
    """Return a uniformly random orthogonal matrix."""
    q, r = np.linalg.qr(rng.standard_normal((dim, dim)))
    # The factorisation's own choice of signs is not uniform.
    return np.asarray(q * np.sign(np.diag(r)), dtype=np.float64)
