"""The time and the step at the head of each event in a batch, as arrays."""

from __future__ import annotations

import numpy as np

from eventio.arrays import Array, all_true, view_at_every_byte
from eventio.tfrecord.framing import FOOTER_SIZE, HEADER_SIZE
from eventio.tfrecord.splitter import Batch

_TIME_KEY, _STEP_KEY = 0x09, 0x10
_LONGEST_HEAD = 20
_U64 = np.uint64
_HIGH_BITS, _LOW_BITS = _U64(0x8080808080808080), _U64(0x0101010101010101)
# Three rounds close the gaps between a varint's groups of seven bits.
_SQUEEZES = [
    (_U64(0x007F007F007F007F), _U64(0x7F007F007F007F00), _U64(1)),
    (_U64(0x00003FFF00003FFF), _U64(0x3FFF00003FFF0000), _U64(2)),
    (_U64(0x000000000FFFFFFF), _U64(0x0FFFFFFF00000000), _U64(4)),
]


class Stamps:
    """Splits each payload into an optional time, an optional step, and a body up to `ends`.

    A record that does not fit this pattern gets a body size that no template has.
    """

    def __init__(self, batch: Batch) -> None:
        self.buffer = batch.buffer
        octets = np.frombuffer(self.buffer, np.uint8)
        starts = np.asarray(batch.starts) + HEADER_SIZE
        self.ends = np.asarray(batch.ends) - FOOTER_SIZE
        last_safe = len(octets) - _LONGEST_HEAD
        at = np.minimum(starts, last_safe)

        # One gather takes the time, the step's key, and seven bytes of the step.
        heads = view_at_every_byte(self.buffer, "V16")[1:][at].view("<u8").reshape(-1, 2)
        self.times = heads[:, 0].view("<f8").copy()
        timed, words = octets.take(at) == _TIME_KEY, heads[:, 1].copy()
        at += timed * 9
        if not all_true(timed):
            self.times[~timed] = 0
            words = view_at_every_byte(self.buffer, "<u8")[at]
        self.steps, widths = _varints(octets, at, words)
        self.sizes = self.ends - at - widths
        if starts[-1] > last_safe:
            self.sizes[starts > last_safe] = -1


def _varints(octets: Array, at: Array, words: Array) -> tuple[Array, Array]:
    """Decode the steps in `words`, whose keys lie `at`. Return them and their fields' sizes."""
    present = words.astype(np.uint8) == _STEP_KEY
    words >>= _U64(8)
    stops = ~words & _HIGH_BITS
    own = stops ^ (stops - _U64(1))  # the bits up to and including the first stop
    words &= own
    widths = ((own & _LOW_BITS) * _LOW_BITS >> _U64(56)).view(np.int64) + 1
    longest = int(widths.max()) - 1
    for low, high, shift in _SQUEEZES[: 1 + (longest > 2) + (longest > 4)]:
        words = words & low | (words & high) >> shift
    # Negative and huge steps take up to ten bytes, of which the tenth holds one bit.
    long = (widths == 9).nonzero()[0]
    if len(long):
        for place in range(7, 10):
            octet = octets[at[long] + 1 + place]
            words[long] |= (octet & 0x7F).astype(_U64) << _U64(7 * place)
            widths[long] += octet > 0x7F if place < 9 else (octet > 1) * (1 << 40)
            long = long[octet > 0x7F]
    if not all_true(present):
        words *= present
        widths *= present
    return words.view(np.int64), widths
