"""Sums over rows of products of pairs, from which JᵀJ is put together.

A layer's block of JᵀJ is Σ δᵢδⱼ aₖaₗ, which is symmetric in (i, j) and, apart from that, in (k, l).
Forming only the pairs with i ≤ j and k ≤ l halves even the work of a symmetric matrix product.
"""

import functools

import numpy as np

import thalweg
from thalweg_neural.networks.activations import Floats

_FEW_CELLS = 16_384  # Below it, NumPy's time for each call outweighs the arithmetic.


def outer(left: Floats, right: Floats, out: Floats | None = None) -> Floats:
    """left[i] × right[j] for every pair (i, j), in each row. `right` may differ for each i."""
    rows = left.shape[1]
    target = None if out is None else out.reshape(len(left), -1, rows)
    products: Floats = np.multiply(left[:, None], right, out=target)
    return products.reshape(-1, rows)


def add_gram(rows: Floats, total: Floats) -> None:
    """Add `rows @ rows.T` to the upper triangle of `total`, which must be contiguous."""
    from scipy.linalg import blas  # Slow to import, and only needed once a network is linearised.

    # The transposes are in Fortran order, so BLAS copies neither.
    blas.dsyrk(1.0, rows.T, beta=1.0, c=total.T, trans=True, lower=True, overwrite_c=True)


def folded(factors: Floats) -> Floats:
    """Σₖ factors[k, i] × factors[k, j] for the pairs with i ≤ j, in each row."""
    terms, count, rows = factors.shape
    if terms == 1 and count * count * rows <= _FEW_CELLS:
        # Two gathers move more memory than the loop below, but make fewer calls.
        low, high = pairs(count)
        products: Floats = factors[0].take(low, axis=0)
        products *= factors[0].take(high, axis=0)
        return products
    products, start = np.empty((count * (count + 1) // 2, rows)), 0
    for i in range(count):
        target = products[start : (start := start + count - i)]
        if terms == 1:
            np.multiply(factors[0, i], factors[0, i:], out=target)
        else:
            np.einsum("kn,kjn->jn", factors[:, i], factors[:, i:], out=target)
    return products


def unfold(moment: Floats, target: Floats) -> None:
    """Spread pairs of units by pairs of weights over the upper blocks of `target`.

    Its axes are (unit, weight, unit, weight).
    """
    target.transpose(0, 2, 1, 3)[pairs(len(target))] = moment.take(_places(target.shape[1]), axis=1)


@functools.lru_cache(maxsize=16)
def pairs(count: int) -> tuple[thalweg.Indices, ...]:
    """Every i and j with i ≤ j, in the order of a folded array."""
    return np.triu_indices(count)


@functools.lru_cache(maxsize=16)
def _places(count: int) -> thalweg.Indices:
    """For every (i, j), its place among the pairs with i ≤ j."""
    places = np.empty((count, count), np.intp)
    low, high = pairs(count)
    places[low, high] = places[high, low] = np.arange(len(low))
    return places
