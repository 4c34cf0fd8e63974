"""Precision-recall curves."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from eventio.arrays import Array, to_numbers
from eventio.errors import InputError
from eventio.kinds.base import DecodeError, Value, Warn
from eventio.kinds.entry import Entry
from eventio.kinds.scalar import to_number
from eventio.kinds.tensor_proto import decode_numbers, tensor_fields
from eventio.limits import Limits
from eventio.pickling import public
from eventio.proto.plugins_pb2 import PrCurvePluginData
from eventio.text import describe

_MOST_THRESHOLDS = 1 << 20


@public
@dataclass(slots=True, eq=False, repr=False)
class PRCurve(Value):
    """A precision-recall curve. Each array has an element for each of `thresholds`."""

    kind = "pr_curve"

    true_positives: Array
    false_positives: Array
    true_negatives: Array
    false_negatives: Array
    precision: Array
    recall: Array

    @property
    def thresholds(self) -> Array:
        """The probability at which each point of the curve was counted."""
        return np.linspace(0, 1, len(self.precision))

    def _brief(self) -> str:
        return f"{len(self.precision)} thresholds"


def encode(labels: Any, predictions: Any, thresholds: Any, weights: Any, warn: Warn) -> bytes:
    if not 1 <= to_number(thresholds) <= _MOST_THRESHOLDS:
        raise InputError(f"num_thresholds is {describe(thresholds)}; use 1 to {_MOST_THRESHOLDS:,}")
    count = int(to_number(thresholds))
    scores = to_numbers(predictions)
    truth = _like(scores, to_numbers(labels), "labels")
    weight = _like(scores, to_numbers(1 if weights is None else weights), "weights")
    scores = scores.ravel()
    if not ((scores >= 0) & (scores <= 1)).all():
        warn("predictions outside 0 to 1 are clipped, and NaN is left out")
        known = scores == scores
        scores, truth, weight = scores[known].clip(0, 1), truth[known], weight[known]
    scores = scores.astype(np.promote_types(scores.dtype, np.float32), copy=False)
    buckets = np.floor(scores * (count - 1)).astype(np.intp)

    def at_or_above(amounts: Array) -> Array:
        return np.bincount(buckets, amounts, count)[::-1].cumsum()[::-1]

    hits, false_alarms = at_or_above(truth * weight), at_or_above((1 - truth) * weight)
    rejections, misses = false_alarms[0] - false_alarms, hits[0] - hits
    precision, recall = (
        np.divide(hits, total, out=np.zeros(count), where=total > 0)
        for total in (hits + false_alarms, hits + misses)
    )
    return encode_raw([hits, false_alarms, rejections, misses, precision, recall])


def _like(scores: Array, array: Array, what: str) -> Array:
    try:
        spread = array if array.size == scores.size else np.broadcast_to(array, scores.shape)
    except ValueError:
        raise InputError(
            f"{what} have shape {array.shape} and predictions {scores.shape}; give one for each"
        ) from None
    return spread.ravel().astype(np.float64)


def encode_raw(rows: Sequence[Any]) -> bytes:
    arrays = [to_numbers(row).ravel() for row in rows]
    if len({len(array) for array in arrays}) > 1:
        lengths = [len(array) for array in arrays]
        raise InputError(f"the six arrays have lengths {lengths}; give one number per threshold")
    content = PrCurvePluginData(num_thresholds=len(arrays[0])).SerializeToString()
    return tensor_fields(np.array(arrays, np.float32), "pr_curves", content)


def decode(entry: Entry, limits: Limits) -> Iterator[PRCurve]:
    rows = decode_numbers(entry.source.tensor, limits)
    if rows.ndim != 2 or len(rows) != 6:
        raise DecodeError(f"a PR curve has shape [6, thresholds], not {list(rows.shape)}")
    yield PRCurve(*entry.where, *rows)
