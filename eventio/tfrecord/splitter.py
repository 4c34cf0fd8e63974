"""Bytes in, records and damage out. No I/O, and no knowledge of what the records hold.

The result does not depend on how the bytes are cut into chunks.
"""

from __future__ import annotations

import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from eventio.errors import Damage, Reason
from eventio.lazy import load
from eventio.limits import Limits, describe_excess
from eventio.tfrecord.diagnosis import SAMPLE_SIZE, diagnose
from eventio.tfrecord.framing import (
    ALL_ONES,
    FOOTER,
    FOOTER_SIZE,
    HEADER,
    HEADER_SIZE,
    OVERHEAD,
    could_begin_header,
    header_for,
    masked_crc32c,
    repaired_length,
    stated_length,
)

if TYPE_CHECKING:
    from eventio.arrays import Array

# SageMaker Debugger writes this in every footer.
_CONSTANT_CHECKSUM = masked_crc32c(b"0x12345678")
# Under this mean record size, searching every byte in bulk beats hopping from header to header.
_DENSE_RECORD_SIZE = 2048
_SHORTEST_CHAIN = 16
_BULK_SIZES = range(1 << 10, 8 << 20)  # a larger buffer holds one large record
_read_header, _read_footer = HEADER.unpack_from, FOOTER.unpack_from


@dataclass(slots=True)
class Batch:
    """Adjacent intact records. Each spans `buffer[start:end]`, header and footer included."""

    buffer: bytes
    offset: int  # of the buffer in the stream
    starts: list[int] | Array
    ends: list[int] | Array
    is_provisional: bool = False  # found at the end, so more bytes could change the result

    def __len__(self) -> int:
        return len(self.starts)

    def payload(self, index: int) -> memoryview:
        start, end = self.starts[index], self.ends[index]
        return memoryview(self.buffer)[start + HEADER_SIZE : end - FOOTER_SIZE]

    def extent(self, index: int) -> tuple[int, int]:
        """Return a record's offset in the stream, and its size."""
        return self.offset + int(self.starts[index]), int(self.ends[index] - self.starts[index])

    def checksums(self, indices: range) -> bytes:
        """Return the four-byte payload checksums of some records, to tell them from others."""
        ends = self.ends[indices.start : indices.stop]
        if isinstance(ends, list):
            footers = b"".join([self.buffer[end - FOOTER_SIZE : end] for end in ends])
        else:
            from eventio.arrays import view_at_every_byte

            footers = view_at_every_byte(self.buffer, "<u4")[ends - FOOTER_SIZE].tobytes()
        if FOOTER.pack(_CONSTANT_CHECKSUM) not in footers:
            return footers
        return b"".join(FOOTER.pack(masked_crc32c(self.payload(index))) for index in indices)


class Splitter:
    """Splits one uncompressed stream into records, and finds its way back after damage.

    The stream may be taken up at an `offset` where an intact record ended.
    """

    def __init__(self, path: str, limits: Limits, *, bulk: bool = True, offset: int = 0) -> None:
        self.missing = 0  # bytes that must arrive before anything more can be decided
        self.unfinished = 0  # after `finish`: bytes of a last record that was cut short
        self.dense = True
        self._path, self._limits, self._bulk = path, limits, bulk
        self._parts: list[bytes] = []
        self._buffer = b""
        self._offset = offset
        self._headers: tuple[Sequence[int], Sequence[int]] | None = None
        self._sample = b""
        self._damage: tuple[int, Reason, str] | None = None  # open until the next intact record
        self._searching = False
        self._suspect_bytes = 0

    def feed(self, data: bytes) -> Iterator[Batch | Damage]:
        self._sample += data[: SAMPLE_SIZE - len(self._sample)]
        self._parts.append(data)
        self.missing = max(self.missing - len(data), 0)
        if not self.missing:
            yield from self._decode(final=False)

    def give_back(self, most: int) -> int:
        """Drop the start of an incomplete record, if it is short, and return its size.

        The caller must feed those bytes again. That spares copying the next chunk behind them.
        """
        size = sum(map(len, self._parts))
        if size > most or len(self._sample) < SAMPLE_SIZE:
            return 0
        self._parts, self._buffer, self.missing = [], b"", 0
        return size

    def finish(self) -> Iterator[Batch | Damage]:
        yield from self._decode(final=True)
        rest = self._buffer
        if self._searching or (len(rest) < HEADER_SIZE and not could_begin_header(rest)):
            self._open_damage(0, Reason.BAD_HEADER)
            rest = b""
        self.unfinished = len(rest)
        end = len(self._buffer) - len(rest)
        if self._damage and self._damage[0] == 0 and (cause := diagnose(self._sample)):
            self._damage = (0, Reason.NOT_TFRECORD, cause)
        yield from self._close_damage(end)

    def _decode(self, final: bool) -> Iterator[Batch | Damage]:
        self._buffer = buffer = b"".join(self._parts)
        self._parts, self._headers = [], None
        position = count = 0
        while True:
            if self._searching:
                position = self._search(position)
                if self._searching:
                    break
            batch = self._intact_records(position, in_bulk=not count and not self._headers)
            if len(batch):
                yield from self._close_damage(position)
                batch.is_provisional = final
                yield batch
                position, count = int(batch.ends[-1]), count + len(batch)
            resumed = self._skip_damage(position, final)
            if resumed is None:
                break
            position = resumed
        if count:
            self.dense = position < count * _DENSE_RECORD_SIZE
        self._offset += position
        self._buffer = buffer[position:]
        self._parts = [self._buffer] if self._buffer else []

    def _intact_records(self, position: int, in_bulk: bool) -> Batch:
        """Return every record from `position` up to the first that is damaged or incomplete."""
        if in_bulk and self._bulk and self.dense and len(self._buffer) in _BULK_SIZES:
            return self._follow_chains(position)
        return self._walk(position, len(self._buffer))

    def _walk(self, position: int, stop: int) -> Batch:
        """Return the intact records from `position` that start before `stop`, one by one."""
        buffer, view = self._buffer, memoryview(self._buffer)
        stop, longest = min(stop, len(buffer) - OVERHEAD + 1), self._limits.record_bytes
        last_footer = len(buffer) - FOOTER_SIZE
        starts, ends = [], []
        while position < stop:
            length = _read_header(buffer, position)[0]
            footer = position + HEADER_SIZE + length
            if length > longest or footer > last_footer:
                break
            if not buffer.startswith(header_for(length), position):
                break
            (checksum,) = _read_footer(buffer, footer)
            if checksum not in (masked_crc32c(view[footer - length : footer]), _CONSTANT_CHECKSUM):
                break
            starts.append(position)
            position = footer + FOOTER_SIZE
            ends.append(position)
        return Batch(buffer, self._offset, starts, ends)

    def _follow_chains(self, position: int) -> Batch:
        import numpy as np

        from eventio.tfrecord.bulk import Chains, all_intact

        chains = Chains(self._buffer)
        longest = self._limits.record_bytes + OVERHEAD
        pieces = []
        while True:
            starts, ends = chains.starting_at(position)
            stop = int(ends[-1]) if len(ends) else position + 1  # else a large record, or damage
            piece = Batch(self._buffer, self._offset, starts, ends)
            if (
                len(starts) < _SHORTEST_CHAIN
                or (stop - position > longest and (ends - starts).max() > longest)
                or not all_intact(self._buffer, starts, ends)
            ):
                piece = self._walk(position, stop)
            if len(piece):
                pieces.append(piece)
                position = int(piece.ends[-1])
            if position < stop or position == len(self._buffer):
                break
        if len(pieces) > 1:
            starts = np.concatenate([piece.starts for piece in pieces])
            ends = np.concatenate([piece.ends for piece in pieces])
            return Batch(self._buffer, self._offset, starts, ends)
        return pieces[0] if pieces else piece

    def _skip_damage(self, position: int, final: bool) -> int | None:
        """Note the damage at `position` and return where to resume, or None to wait for bytes."""
        size = len(self._buffer)
        header = self._buffer[position : position + HEADER_SIZE]
        if len(header) < HEADER_SIZE:
            return None
        stated = stated_length(header)
        length = repaired_length(header) if stated is None else stated
        if length is None or length > self._limits.record_bytes:
            if stated is None:
                self._open_damage(position, Reason.BAD_HEADER)
            else:
                excess = describe_excess("a record", stated, self._limits)
                self._open_damage(position, Reason.TOO_LARGE, excess)
            self._searching = True
            return position + 1

        end = position + OVERHEAD + length
        if not final and end + HEADER_SIZE > size:
            # A record that failed is judged by the header after it, so that must be here too.
            self.missing = end - size if end > size else end + HEADER_SIZE - size
            return None
        if (joined := self._joined_inside(position, end)) is not None:
            self._open_damage(position, Reason.TORN_RECORD)
            return joined
        if end > size and stated is not None:
            return None  # the writer is still at it, or was killed
        self._open_damage(position, Reason.BAD_HEADER if stated is None else Reason.BAD_CHECKSUM)
        return min(end, size)

    def _joined_inside(self, start: int, end: int) -> int | None:
        """Return where appended records start inside a torn one, or None if there are none.

        The torn record claims to span `start` to `end`. Records that are merely part of its payload
        stop short of its footer. Those appended after a tear go on through it, or to the very end
        of the stream.
        """
        size = len(self._buffer)
        self._suspect_bytes += min(end, size) - start
        if self._suspect_bytes > 4 * (self._offset + min(end, size)) + (16 << 20):
            return None  # only forged, overlapping headers get here; trusting them keeps us linear
        after = self._buffer[end : end + HEADER_SIZE]
        following = stated_length(after) if len(after) == HEADER_SIZE else None
        # Any payload of eight bytes, with its checksum, reads as the header of a vast record.
        ends_at_boundary = end == size or (following is not None and following <= ALL_ONES)
        starts, ends = self._all_headers()
        inside = range(bisect.bisect_right(starts, start), bisect.bisect_left(starts, end))
        for index in reversed(inside):
            crosses = end <= size and not ends_at_boundary and ends[index] > end - FOOTER_SIZE
            if crosses or ends[index] == min(end, size):
                return starts[inside[0]]  # what was appended may have had tears of its own
        return None

    def _search(self, position: int) -> int:
        """Return the offset of the next valid header, or the first where one may still arrive."""
        starts, _ = self._all_headers()
        index = bisect.bisect_left(starts, position)
        if index == len(starts):
            return max(position, len(self._buffer) - HEADER_SIZE + 1)
        self._searching = False
        return starts[index]

    def _all_headers(self) -> tuple[Sequence[int], Sequence[int]]:
        if self._headers is None:
            self._headers = load("eventio.tfrecord.bulk").find_headers(self._buffer)
        return self._headers

    def _open_damage(self, position: int, reason: Reason, detail: str = "") -> None:
        self._damage = self._damage or (self._offset + position, reason, detail)

    def _close_damage(self, position: int) -> Iterator[Damage]:
        if self._damage:
            (offset, reason, detail), self._damage = self._damage, None
            yield Damage(self._path, offset, self._offset + position - offset, reason, detail)
