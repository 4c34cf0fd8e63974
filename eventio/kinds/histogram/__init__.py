"""Histograms."""

from __future__ import annotations

import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from eventio.arrays import Array, to_flat_numbers, to_numbers
from eventio.errors import InputError
from eventio.kinds import wire
from eventio.kinds.base import DecodeError, Encode, Value, Warn
from eventio.kinds.entry import Entry
from eventio.kinds.histogram import buckets
from eventio.kinds.scalar import FLOAT32_MAX, to_number
from eventio.kinds.tensor_proto import decode_numbers, tensor_fields
from eventio.limits import Limits
from eventio.pickling import Upgradable, public
from eventio.proto.note_pb2 import NotedValue
from eventio.proto.plugins_pb2 import HistogramPluginData
from eventio.proto.summary_pb2 import HistogramProto
from eventio.text import describe

_STATISTICS = struct.Struct("<" + "Bd" * 5)
_NON_FINITE_KEY = wire.varint(1001 << 3)  # of `NotedValue.non_finite`


@public
@dataclass(slots=True, eq=False, repr=False)
class Histogram(Upgradable, Value):
    """A histogram, in which `counts[i]` values lie between `edges[i]` and `edges[i + 1]`.

    `non_finite` counts the NaN and infinite values that were left out. It is None if the file does
    not record that.
    """

    kind = "histogram"

    edges: Array
    counts: Array
    min: float
    max: float
    count: float
    sum: float | None
    sum_squares: float | None
    non_finite: int | None = None

    def _magnitude(self) -> float:
        """Return the root mean square: NaN if any value was not finite, -1 if there were none."""
        if self.non_finite or not (math.isfinite(self.min) and math.isfinite(self.max)):
            return math.nan
        if not self.count > 0:
            return -1.0
        largest = max(abs(self.min), abs(self.max))
        if self.sum_squares is not None and 0 < self.sum_squares < math.inf:
            return math.sqrt(self.sum_squares / self.count)
        with np.errstate(all="ignore"):  # no sum, or it overflowed: estimate from the buckets
            left, right = self.edges[:-1] / largest, self.edges[1:] / largest
            squares = self.counts @ (left * left + left * right + right * right) / 3 / self.count
        return largest * math.sqrt(squares) if 0 <= squares <= 1 else largest

    def _brief(self) -> str:
        finite = f"{self.count:,.0f} values from {self.min:.4g} to {self.max:.4g}"
        if not self.non_finite:
            return finite
        non_finite = f"{self.non_finite:,} values not finite"
        return f"{non_finite}, {finite}" if self.count else non_finite


def prepare(
    values: Any, bins: Any, max_bins: Any, warn: Warn, *, snapshot: bool
) -> tuple[Encode, int]:
    """Check the input; return a function that encodes it later, and the bytes held until then."""
    bins = buckets.check_bins(bins)
    most = None if max_bins is None else to_number(max_bins)
    if most is not None and not most >= 1:
        raise InputError(f"max_bins is {describe(max_bins)}; use 1 or more")
    array = to_flat_numbers(values, warn)
    fits_float32 = array.dtype == np.float32 or array.itemsize < 4
    array = array.astype(np.float32 if fits_float32 else np.float64, copy=snapshot)

    (low, high), size = _extremes(array), len(array)
    if not (math.isfinite(low) and math.isfinite(high)):
        array = _leave_out(array, np.isfinite(array), "NaN and infinite values", warn)
        low, high = _extremes(array)
    note = _NON_FINITE_KEY + wire.varint(size - len(array))
    if isinstance(bins, np.ndarray) and (low < bins[0] or high > bins[-1]):
        array = array.astype(np.float64, copy=False)
        inside = (array >= bins[0]) & (array <= bins[-1])
        array = _leave_out(array, inside, "values outside the given bins", warn)
        low, high = _extremes(array)

    def encode() -> bytes:
        if not len(array):
            return _legacy((0, 0, 0, 0, 0), array, array) + note
        counted = buckets.count(array, low, high, bins)
        edges, counts = buckets.merge_down(counted, most or math.inf)
        return _encode(edges, counts, (low, high, len(array), *buckets.sums(array))) + note

    return encode, array.nbytes


def _extremes(array: Array) -> tuple[float, float]:
    if not len(array):
        return 0.0, 0.0
    return array.item(array.argmin()), array.item(array.argmax())  # quicker than min and max


def _leave_out(array: Array, kept: Array, what: str, warn: Warn) -> Array:
    rest: Array = array[kept]
    if len(rest) < len(array):
        warn(f"{what} are left out of the histogram", f"{len(array) - len(rest)} of {len(array)}")
    return rest


def _encode(edges: Array, counts: Array, statistics: tuple[float, ...]) -> bytes:
    low, high = statistics[:2]
    if max(-low, high) > FLOAT32_MAX:
        # TensorBoard's Python loader would round the legacy form's edges to infinity.
        edges = np.where(np.isfinite(edges), edges, edges.clip(low, high))
        return tensor_fields(np.column_stack((edges[:-1], edges[1:], counts)), "histograms")
    if edges[0] == low and edges[-1] == high:
        return _legacy(statistics, edges[1:], counts)
    # TensorBoard takes min and max for the outer edges. So that its edges ascend, the limits stay
    # between them, and the edges that the user named travel in the metadata.
    named = HistogramPluginData(edges=edges.tolist()).SerializeToString()
    limits = edges[1:].clip(low, high)
    limits[-1] = edges[-1] if math.isfinite(edges[-1]) else high
    return _legacy(statistics, limits, counts) + wire.metadata("histograms", named)


def _legacy(statistics: tuple[float, ...], limits: Array, counts: Array) -> bytes:
    low, high, count, total, squares = statistics
    return wire.field(
        5,
        _STATISTICS.pack(0x09, low, 0x11, high, 0x19, count, 0x21, total, 0x29, squares),
        wire.field(6, limits.astype("<f8", copy=False).tobytes()),
        wire.field(7, counts.astype("<f8", copy=False).tobytes()),
    )


def encode_raw(statistics: tuple[Any, ...], limits: Any, counts: Any, warn: Warn) -> bytes:
    """Encode ready-made buckets. `statistics` are min, max, count, sum and sum of squares."""
    limits, counts = to_numbers(limits).ravel(), to_numbers(counts).ravel()
    if len(limits) == len(counts) + 1:  # edges, as NumPy gives them
        limits = limits[1:]
    if len(limits) != len(counts):
        detail = f"{len(limits)} limits, {len(counts)} counts"
        warn("bucket limits and counts are cut to the same length", detail)
        limits, counts = limits[: len(counts)], counts[: len(limits)]
    return _legacy(
        tuple(0.0 if x is None else float(to_number(x)) for x in statistics), limits, counts
    )


def decode(entry: Entry, limits: Limits) -> Iterator[Histogram]:
    if entry.form == "tensor":
        histogram = _from_rows(entry, decode_numbers(entry.source.tensor, limits))
    elif entry.form == "histo":
        histogram = _from_legacy(entry, entry.source.histo)
    else:
        message = HistogramProto.FromString(entry.source.obsolete_old_style_histogram)
        histogram = _from_legacy(entry, message)
    noted = NotedValue.FromString(entry.source.SerializeToString())
    if noted.HasField("non_finite"):
        histogram.non_finite = noted.non_finite
        if noted.non_finite and not histogram.count:  # the zeros are for TensorBoard's sake
            histogram.min = histogram.max = math.nan
    yield histogram


def _from_rows(entry: Entry, rows: Array) -> Histogram:
    if rows.ndim != 2 or rows.shape[1] != 3:
        raise DecodeError(f"a histogram has shape [k, 3], not {list(rows.shape)}")
    left, right, counts = rows.astype(np.float64).T
    edges = np.append(left, right[-1] if len(rows) else 0.0)
    with np.errstate(all="ignore"):
        count = float(counts.sum())
    low, high = float(edges[0]), float(edges[-1])
    return Histogram(*entry.where, edges, counts.copy(), low, high, count, None, None)


def _from_legacy(entry: Entry, message: HistogramProto) -> Histogram:
    limits, counts = np.array(message.bucket_limit[:]), np.array(message.bucket[:])
    if len(limits) != len(counts):
        raise DecodeError(f"a histogram has {len(limits)} limits and {len(counts)} counts")
    low, high = message.min, message.max
    if low > high and not counts.any():  # how TensorFlow 1 says that it saw no values
        low = high = 0.0
    edges = np.array(HistogramPluginData.FromString(entry.metadata.plugin_data.content).edges[:])
    if len(edges) != len(counts) + 1:
        edges = np.concatenate(([low], limits[:-1], [high]))[: len(counts) + 1]
        if math.isfinite(low) and math.isfinite(high):
            edges = edges.clip(low, high)  # empty buckets at the ends reach beyond the values
        else:  # torch lets NaN and infinity into min and max, though not into the buckets
            edges = np.concatenate((limits[:1] if len(limits) else [0.0], limits))
    sums = message.sum, message.sum_squares
    return Histogram(*entry.where, edges, counts, low, high, message.num, *sums)
