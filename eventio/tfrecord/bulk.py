"""Framing for thousands of records at once, in NumPy."""

from __future__ import annotations

import array
import functools
from collections.abc import Sequence

import numpy as np
from crc32c import crc32c

from eventio.arrays import Array, all_true, view_at_every_byte
from eventio.tfrecord.framing import (
    ALL_ONES,
    FOOTER_SIZE,
    HEADER_SIZE,
    MASK_DELTA,
    OVERHEAD,
    header_for,
    rewind,
)

_WINDOW = 1 << 20
_FEWEST_ROWS, _LONGEST_ROW = 256, 200  # beyond these, one CRC call per row is quicker
_DELTA = np.uint32(MASK_DELTA)

# A chunk's temporary arrays take some megabytes. glibc would give those back to the system after
# each chunk, and fault them in again, until it has once seen a larger block freed.
np.empty(16 << 20, np.uint8)


def _byte_effects(size: int, position: int) -> Array:
    """Return what each value of the byte at `position` XORs into the CRC of `size` bytes.

    CRCs are linear, so each byte's effect is independent of the others.
    """
    blank = crc32c(bytes(size))
    effects = np.zeros(1, np.uint32)
    for bit in range(8):
        effect = crc32c((1 << 8 * position + bit).to_bytes(size, "little")) ^ blank
        effects = np.concatenate([effects, effects ^ np.uint32(effect)])
    return effects


def _mask(crcs: Array) -> Array:
    masked: Array = (crcs >> 15 | crcs << 17) + _DELTA
    return masked


# The CRC of a length under 4 GiB is _LOW[length % 65536] ^ _HIGH[length // 65536].
_BLANK = np.uint32(crc32c(bytes(8)))
_LOW = (_byte_effects(8, 1)[:, None] ^ _byte_effects(8, 0)).ravel() ^ _BLANK
_HIGH = (_byte_effects(8, 3)[:, None] ^ _byte_effects(8, 2)).ravel()
_SMALL_CHECKSUMS = _mask(_LOW)
_HIGHEST_BIT = np.array([max(x.bit_length() - 1, 0) for x in range(256)], np.intp)


def _rewound(words: Array, bits: int) -> Array:
    """Apply `rewind` to each word. It is linear, so a table for each byte does it."""
    registers = np.zeros(len(words), np.uint32)
    for byte, column in enumerate(words.astype("<u4").view(np.uint8).reshape(-1, 4).T):
        table = np.zeros(1, np.uint32)
        for bit in range(8):
            table = np.concatenate([table, table ^ np.uint32(rewind(1 << 8 * byte + bit, bits))])
        registers ^= table.take(column)
    return registers


# For each length, the word that takes a register from zero to all ones if that header follows it.
_REARM: Array = _rewound(np.arange(1 << 16), 32) ^ _rewound(_SMALL_CHECKSUMS, 96)
_REARM ^= np.uint32(rewind(ALL_ONES, bits=128))


def _candidates(buffer: bytes, length_bytes: int) -> Array:
    """Return the offsets where a header could start.

    There, the eight-byte length fits in its first `length_bytes`, and the checksum is not zero.
    """
    count = len(buffer) - HEADER_SIZE + 1
    if count <= 0:
        return np.empty(0, np.intp)
    # A bit for each byte, so that each operation covers 64 positions at a time.
    packed = ~np.packbits(np.frombuffer(buffer, np.uint8), bitorder="little")
    zero = np.append(packed, np.zeros(-len(packed) % 8, np.uint8)).view("<u8")
    pair = zero & _ahead(zero, 1)
    four = pair & _ahead(pair, 2)
    likely = _ahead(four, 4) & ~_ahead(four, 8)
    if length_bytes == 4:
        flags = np.unpackbits(likely.astype("<u8").view(np.uint8), count=count, bitorder="little")
        return flags.view(bool).nonzero()[0]
    likely &= _ahead(pair, 2)
    # A length under 256 also matches a byte early, as a high byte. Dropping those costs the rare
    # longer record whose checksum starts with a zero, which only breaks a chain. So does taking
    # just one of eight positions.
    likely &= _ahead(zero | ~likely, 1)
    eights = likely.astype("<u8", copy=False).view(np.uint8)
    found = eights.astype(bool).nonzero()[0]
    starts: Array = (found << 3) + _HIGHEST_BIT.take(eights.take(found))
    return starts[: starts.searchsorted(count)]


def _ahead(bits: Array, distance: int) -> Array:
    """Shift a bit array so that position i holds the bit from position i + `distance`."""
    moved = bits >> np.uint64(distance)
    moved[:-1] |= bits[1:] << np.uint64(64 - distance)
    return moved


def find_headers(buffer: bytes) -> tuple[Sequence[int], Sequence[int]]:
    """Return the starts and ends of all records under 4 GiB with a valid header, at any offset."""
    words = view_at_every_byte(buffer, "<u4")
    all_starts, all_ends = array.array("q"), array.array("q")
    for offset in range(0, len(buffer), _WINDOW):
        window = buffer[offset : offset + _WINDOW + HEADER_SIZE - 1]
        starts = _candidates(window, length_bytes=4).astype(np.int64) + offset
        lengths = words[starts]
        valid = _mask(_LOW[lengths & 0xFFFF] ^ _HIGH[lengths >> 16]) == words[starts + 8]
        all_starts.frombytes(starts[valid].tobytes())
        all_ends.frombytes((starts + lengths + OVERHEAD)[valid].tobytes())
    return all_starts, all_ends


class Chains:
    """The records under 64 KiB in a buffer, as runs in which each ends where the next starts."""

    def __init__(self, buffer: bytes) -> None:
        starts = _candidates(buffer, length_bytes=2)
        headers = view_at_every_byte(buffer, f"V{HEADER_SIZE}")[starts].view("<u4")
        lengths, checksums = headers[::3].astype(np.intp), headers[2::3]
        ends = starts + lengths + OVERHEAD
        valid = (_SMALL_CHECKSUMS.take(lengths) == checksums) & (ends <= len(buffer))
        if not all_true(valid):
            starts, ends = starts[valid], ends[valid]
        self._starts, self._ends = starts, ends
        self._breaks = (ends[:-1] != starts[1:]).nonzero()[0]

    def starting_at(self, position: int) -> tuple[Array, Array]:
        """Return the starts and ends of the chain of records from `position`; empty if none."""
        first = stop = int(self._starts.searchsorted(position))
        if first < len(self._starts) and self._starts[first] == position:
            index = self._breaks.searchsorted(first)
            stop = self._breaks[index] + 1 if index < len(self._breaks) else len(self._starts)
        return self._starts[first:stop], self._ends[first:stop]


def all_intact(buffer: bytes, starts: Array, ends: Array) -> bool:
    """Verify a chain of small records with one CRC call.

    A CRC register that takes in its own value becomes zero. So in a copy, each footer is replaced
    by the register that its payload should leave, and a word that with the next header re-arms it.
    Intact records then leave the register as they found it, one after another.
    """
    begin = int(starts[0]) + HEADER_SIZE
    copy = np.frombuffer(buffer, np.uint8, int(ends[-1]) - begin, begin).copy()
    words, footers = view_at_every_byte(copy, "<u4"), ends - (begin + FOOTER_SIZE)
    rotated = words[footers] - _DELTA
    registers = ~(rotated << 15 | rotated >> 17)
    registers[:-1] ^= _REARM.take(ends[1:] - starts[1:] - OVERHEAD)
    words[footers] = registers
    return crc32c(copy.data) == ALL_ONES  # the package inverts on the way in and out


def frame_rows(records: Array) -> None:
    """Fill in the header and the footer of each row of bytes, around its payload."""
    count, size = records.shape
    length, end = size - OVERHEAD, size - FOOTER_SIZE
    if count < _FEWEST_ROWS or length > _LONGEST_ROW:
        crcs: Array = np.fromiter(map(crc32c, records[:, HEADER_SIZE:end]), np.uint32, count)
    else:  # One word of all rows at a time. Zeros in front do not change a register of zero.
        records[:, HEADER_SIZE - 4 : HEADER_SIZE] = 0
        words = records[:, HEADER_SIZE - -length % 4 : end].view("<u4").T.copy()
        crcs, (low, high) = np.zeros(count, "<u4"), _word_effects()
        for column in words:
            halves = np.bitwise_xor(crcs, column, out=column).view("<u2")
            crcs = low.take(halves[::2]) ^ high.take(halves[1::2])
        crcs ^= np.uint32(crc32c(bytes(length)))
    records[:, :HEADER_SIZE].view(f"V{HEADER_SIZE}")[:] = np.void(header_for(length))
    records[:, end:].view("<u4")[:, 0] = _mask(crcs)


@functools.cache
def _word_effects() -> list[Array]:
    """Return tables of what a 32-bit word's low half and its high half XOR into its CRC."""
    return [(_byte_effects(4, x + 1)[:, None] ^ _byte_effects(4, x)).ravel() for x in (0, 2)]
