"""Bounds that keep a hostile or broken file from exhausting memory."""

import sys
from dataclasses import dataclass

from eventio.counts import checked_count, checked_number
from eventio.errors import InputError
from eventio.pickling import public


@public
@dataclass(frozen=True, slots=True)
class Limits:
    """How much eventio accepts, in reading and in writing.

    `record_bytes` bounds one record, and one tensor once decoded. A compressed file may expand
    to `record_bytes` plus `expansion` times its own size.
    """

    record_bytes: int = 256 << 20
    expansion: int = 200

    @property
    def _values_per_record(self) -> int:
        """The most values in a record. Each takes about half a KiB in memory, however small."""
        return max(self.record_bytes, 256 << 20) >> 10

    def __post_init__(self) -> None:
        for name in ("record_bytes", "expansion"):  # either may be given as 1e9, or as infinity
            number = min(checked_number(name, getattr(self, name), 1), sys.float_info.max)
            object.__setattr__(self, name, checked_count(name, int(number)))


DEFAULT_LIMITS = Limits()


class LimitError(InputError):
    """Something is larger than the limits allow."""


def check_size(what: str, size: int, limits: Limits) -> None:
    if size > limits.record_bytes:
        raise LimitError(describe_excess(what, size, limits))


def describe_excess(what: str, size: int, limits: Limits) -> str:
    return (
        f"{what} of {size:,} bytes exceeds the limit of {limits.record_bytes:,}, "
        "which Limits(record_bytes=...) raises"
    )


def expands_too_far(compressed: int, expanded: int, limits: Limits) -> bool:
    return expanded > limits.record_bytes + limits.expansion * compressed
