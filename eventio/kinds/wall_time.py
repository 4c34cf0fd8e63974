"""Dates and times as the seconds since 1970 that events record."""

from __future__ import annotations

import datetime
import math
from typing import Any

from eventio.kinds.scalar import to_number
from eventio.lazy import load


def to_seconds(moment: Any) -> float:
    """Convert a time, date, duration or number to seconds. NaT becomes NaN.

    A time with no zone is local time if it is Python's, and UTC if it is NumPy's or pandas'.
    """
    if getattr(getattr(moment, "dtype", None), "kind", None) in ("M", "m", "O"):
        return float(to_number(array_to_seconds(moment)))
    if isinstance(moment, datetime.timedelta):
        return moment.total_seconds()
    if hasattr(moment, "timestamp"):
        return float(moment.timestamp()) if moment == moment else math.nan
    if isinstance(moment, datetime.date):
        return datetime.datetime.combine(moment, datetime.time()).timestamp()
    return float(to_number(moment))


def array_to_seconds(moments: Any) -> Any:
    """Convert an array or list of times to float64 seconds."""
    arrays = load("eventio.arrays")
    np, array = arrays.np, arrays.to_array(moments)
    if array.dtype.kind == "O":
        return np.reshape([to_seconds(item) for item in array.flat], array.shape)
    if array.dtype.kind == "M":
        array = array - np.datetime64(0, "s")
    if array.dtype.kind == "m":
        return np.asarray(array / np.timedelta64(1, "s"))
    return arrays.to_numbers(array).astype(np.float64)
