"""The one check for every count, size and threshold that a caller gives.

A count that costs memory or time, such as a grid's, has an upper end and is refused beyond it. One
that only caps something, such as `top`, may be as large as anyone likes and then means "all".
"""

from __future__ import annotations

import contextlib
import math
import operator
from typing import Any

from eventio.errors import InputError
from eventio.text import describe

_AS_GOOD_AS_ALL = 2**62  # more than any log holds, with room for sums in int64


def checked_count(name: str, value: Any, least: int = 1, most: int | None = None) -> int:
    """Return a whole number that arrays can hold, or refuse it unless it is `least` to `most`."""
    with contextlib.suppress(TypeError):
        if least <= (number := operator.index(value)) and (most is None or number <= most):
            return min(number, _AS_GOOD_AS_ALL)
    end = "" if most is None else f" to {most:,}"
    raise InputError(f"{name} is {describe(value)}; use a whole number from {least:,} up{end}")


def checked_number(
    name: str, value: Any, low: float, high: float = math.inf, *, open_ends: str = ""
) -> float:
    """Return a number as a `float`, or refuse it unless it lies from `low` to `high`.

    `open_ends` has "low", "high" or both, for ends that are not allowed themselves.
    """
    if hasattr(value, "__float__"):
        try:
            number = float(value)
        except OverflowError:
            number = -math.inf if value < 0 else math.inf
        is_high_enough = number > low if "low" in open_ends else number >= low
        is_low_enough = number < high if "high" in open_ends else number <= high
        if is_high_enough and is_low_enough:
            return number
    ends = [f"above {low:g}" if "low" in open_ends else f"of at least {low:g}"]
    if high < math.inf:
        ends.append(f"less than {high:g}" if "high" in open_ends else f"at most {high:g}")
    raise InputError(f"{name} is {describe(value)}; use a number {' and '.join(ends)}")
