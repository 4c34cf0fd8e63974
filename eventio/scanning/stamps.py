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
    """Each payload is an optional time, an optional step, and a body that ends at `ends`.

    A record that does not fit this pattern gets a body size that no template has.
    """

    def __init__(self, batch: Batch) -> None:
        self.buffer = batch.buffer
        octets = np.frombuffer(self.buffer, np.uint8)
        starts = np.asarray(batch.starts) + HEADER_SIZE
        self.ends = np.asarray(batch.ends) - FOOTER_SIZE
        last_safe = len(octets) - _LONGEST_HEAD
        at = np.minimum(starts, last_safe)

        timed = octets.take(at) == _TIME_KEY
        self.times = view_at_every_byte(self.buffer, "<f8")[1:][at]
        if all_true(timed):
            at += 9
        else:
            self.times[~timed] = 0
            at += timed * 9

        stepped = octets.take(at) == _STEP_KEY
        self.steps, widths = self._varints(octets, at + 1, stepped)
        self.sizes = self.ends - at - widths
        if starts[-1] > last_safe:
            self.sizes[starts > last_safe] = -1

    def _varints(self, octets: Array, at: Array, present: Array) -> tuple[Array, Array]:
        """The numbers, and how many bytes each takes with its key."""
        words = view_at_every_byte(self.buffer, "<u8")[at]
        stops = ~words & _HIGH_BITS
        own = stops ^ (stops - _U64(1))  # the bits up to and including the first stop
        words &= own
        widths = ((own & _LOW_BITS) * _LOW_BITS >> _U64(56)).view(np.int64) + 1
        for low, high, shift in _SQUEEZES:
            words = words & low | (words & high) >> shift
        if not all_true(stops):  # negative and huge steps take a ninth byte, and maybe a tenth
            long = (stops == 0).nonzero()[0]
            ninth, tenth = octets[at[long] + 8], octets[at[long] + 9]
            has_tenth = ninth > 0x7F
            words[long] |= (ninth & 0x7F).astype(_U64) << _U64(56)
            words[long] |= (tenth * has_tenth).astype(_U64) << _U64(63)
            widths[long] += 1 + has_tenth + (has_tenth & (tenth > 1)) * (1 << 40)
        if not all_true(present):
            words *= present
            widths *= present
        return words.view(np.int64), widths
