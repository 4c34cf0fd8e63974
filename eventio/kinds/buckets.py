"""Counting finite values into buckets. Each holds its left edge; the last holds both."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from eventio.arrays import Array, to_numbers
from eventio.errors import InputError
from eventio.text import describe

Bins = str | int | Array | None
Buckets = tuple[Array, Array]  # k + 1 edges and k counts

_RULES = ("auto", "fd", "doane", "scott", "stone", "rice", "sturges", "sqrt")
_MOST_BUCKETS = 1 << 22
_BLOCK = 1 << 15  # values at a time, so that temporaries stay in the cache
_SORT_BELOW = 4096
_KEPT_MANTISSA_BITS = 3  # eight buckets to each power of two, so at most 12.5% wide


def check_bins(bins: Any) -> Bins:
    if bins is None:
        return None
    if isinstance(bins, str):
        if bins == "tensorflow" or bins in _RULES:
            return bins
    else:
        array = to_numbers(bins)
        if array.ndim == 0 and 1 <= array <= _MOST_BUCKETS and array % 1 == 0:
            return int(array)
        if array.ndim == 1 and len(array) > 1 and (array[1:] >= array[:-1]).all():
            return array.astype(np.float64)
    raise InputError(
        f"bins is {describe(bins)}; use a count, ascending edges, 'tensorflow', "
        f"or one of NumPy's rules: {', '.join(_RULES)}"
    )


def count(values: Array, low: float, high: float, bins: Bins) -> Buckets:
    """Bucket one or more floats that range from `low` to `high`."""
    if isinstance(bins, np.ndarray):
        return bins, np.histogram(values.astype(np.float64, copy=False), bins)[0]
    if low == high:
        return np.array([low, high]), np.array([len(values)])
    if bins is None:
        edges, counts = _logarithmic(values)
    elif bins == "tensorflow":
        edges, counts = _geometric(values)
    else:
        edges, counts = _even(values.astype(np.float64, copy=False), low, high, bins)
    edges[0], edges[-1] = low, high
    return edges, counts


def _logarithmic(values: Array) -> Buckets:
    """A float's leading bits name its bucket, so there is no search and no logarithm."""
    bits = values.view(f"i{values.itemsize}")
    shift = np.finfo(values.dtype).nmant - _KEPT_MANTISSA_BITS
    lowest = np.iinfo(bits.dtype).min
    if len(values) < _SORT_BELOW:
        keys = np.where(bits < 0, lowest - bits, bits) >> shift  # these order as the floats do
        keys.sort()
        bounds = np.concatenate(([True], keys[1:] != keys[:-1], [True])).nonzero()[0]
        keys, counts = keys[bounds[:-1]], bounds[1:] - bounds[:-1]
    else:
        tally = _tally(bits, shift)
        used = tally.nonzero()[0]
        keys, counts = (used - len(tally) // 2).astype(bits.dtype), tally[used]

    # Each bucket is followed by an empty one up to the next, unless that one is adjacent.
    edge_keys = keys.repeat(2)
    edge_keys[1::2] += 1
    spaced = np.zeros(len(edge_keys))
    spaced[::2] = counts
    kept = np.concatenate((edge_keys[1:] != edge_keys[:-1], [True]))
    edge_bits = edge_keys[kept] << shift
    edges = np.where(edge_bits < 0, lowest - edge_bits, edge_bits).view(values.dtype)
    return edges.astype(np.float64), spaced[kept][:-1]


def _tally(bits: Array, shift: int) -> Array:
    """How many values each key has, from the most negative key up."""
    width = 8 * bits.itemsize
    size = 1 << width - shift
    unsigned = bits.view(f"u{bits.itemsize}")
    tally = np.zeros(size, np.intp)
    for start in range(0, len(bits), 2 * _BLOCK):
        block = unsigned[start : start + 2 * _BLOCK]
        keys = block >> width - 1
        np.subtract(block, keys, out=keys)  # puts a negative edge into the bucket on its right
        keys >>= shift
        tally += np.bincount(keys.view(bits.dtype), minlength=size)
    half = size // 2
    tally[0] += tally[half - 1]  # where the subtraction sent -0.0
    tally[half - 1] = 0
    return np.concatenate((tally[: half - 1 : -1], tally[:half]))


@functools.cache
def _tensorflow_edges() -> Array:
    positive = [1e-12]
    while (edge := positive[-1] * 1.1) < 1e20:
        positive.append(edge)
    return np.array([-np.inf, *(-edge for edge in reversed(positive)), 0, *positive, np.inf])


def _geometric(values: Array) -> Buckets:
    edges = _tensorflow_edges()
    counts = np.histogram(values, edges)[0]
    first, last = counts.nonzero()[0][[0, -1]]
    return edges[first : last + 2].copy(), counts[first : last + 1]


def _even(values: Array, low: float, high: float, bins: str | int) -> Buckets:
    if isinstance(bins, str):
        try:
            with np.errstate(all="ignore"):
                bins = min(len(np.histogram_bin_edges(values, bins)) - 1, _MOST_BUCKETS)
        except (ValueError, MemoryError, OverflowError):
            bins = int(np.sqrt(len(values))) + 1  # an outlier made the rule ask for billions
    # Halving is exact, and keeps the width of the widest range finite.
    edges = np.linspace(low / 2, high / 2, bins + 1) * 2
    edges[0], edges[-1] = low, high
    return edges, np.histogram(values, edges)[0]


def merge_down(buckets: Buckets, most: int) -> Buckets:
    """Join neighbours until there are no more than `most` buckets."""
    edges, counts = buckets
    if len(counts) <= most:
        return buckets
    firsts = np.arange(0, len(counts), -(-len(counts) // most))
    return np.append(edges[firsts], edges[-1]), np.add.reduceat(counts, firsts)


def sums(values: Array) -> tuple[float, float]:
    """The sum and the sum of squares, in float64."""
    total = squares = 0.0
    with np.errstate(over="ignore", invalid="ignore"):
        for start in range(0, len(values), _BLOCK):
            block = values[start : start + _BLOCK].astype(np.float64, copy=False)
            total += float(np.add.reduce(block))
            squares += float(np.einsum("i,i", block, block))  # `dot` would wake BLAS's threads
    return total, squares
