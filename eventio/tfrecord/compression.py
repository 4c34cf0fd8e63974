"""Streams that may be gzip or zlib as a whole, told apart by their first bytes. No I/O."""

from __future__ import annotations

import contextlib
import zlib
from collections.abc import Iterator

from eventio.errors import Damage, Reason
from eventio.limits import Limits, expands_too_far
from eventio.tfrecord.diagnosis import starts_like_records
from eventio.tfrecord.framing import HEADER_SIZE
from eventio.tfrecord.splitter import Batch, Splitter

WINDOW_BITS = {"gzip": 16 + zlib.MAX_WBITS, "zlib": zlib.MAX_WBITS}
# With smaller chunks, threads mostly wait for the lock. Larger ones do not fit the CPU's cache.
CHUNK_SIZE = 2 << 20
_LARGE_RECORD = 64 << 10
_PIECE = 4096  # deflate expands at most 1,032-fold, so this bounds each step's output


def compression_of(start: bytes) -> str | None:
    if len(start) >= HEADER_SIZE and starts_like_records(start[:HEADER_SIZE]):
        return None  # a length can look like either signature
    if start.startswith(b"\x1f\x8b\x08"):
        return "gzip"
    if start.startswith((b"\x78\x01", b"\x78\x5e", b"\x78\x9c", b"\x78\xda")):
        return "zlib" if any(start[2:8]) else None
    return None


def expand_start(start: bytes) -> bytes:
    """Decompress a stream's first bytes as far as possible, or else return them unchanged."""
    if compression := compression_of(start):
        with contextlib.suppress(zlib.error):
            return zlib.decompressobj(WINDOW_BITS[compression]).decompress(start, len(start))
    return start


class StreamSplitter:
    """A `Splitter` for a file's raw bytes. Only an uncompressed file can start at an `offset`."""

    def __init__(self, path: str, limits: Limits, *, bulk: bool = True, offset: int = 0) -> None:
        self.consumed = offset
        self.abandoned = False  # nothing after a fault in a compressed stream can be recovered
        self._path, self._limits = path, limits
        self._records = Splitter(path, limits, bulk=bulk, offset=offset)
        self._start = None if offset else b""  # the first bytes, until they tell the compression
        self._window_bits = 0
        self._inflater: zlib._Decompress | None = None
        self._compressed = self._expanded = 0

    @property
    def unfinished(self) -> int:
        return self._records.unfinished

    @property
    def compressed(self) -> bool:
        return bool(self._window_bits)

    @property
    def read_size(self) -> int:
        """The best number of bytes to feed next."""
        if self._window_bits:
            return CHUNK_SIZE
        if self._records.missing >= _LARGE_RECORD:
            # Ending on the record's boundary spares the next chunk a copy.
            return min(self._records.missing, 2 * CHUNK_SIZE)
        return CHUNK_SIZE if self._records.dense else 2 * CHUNK_SIZE

    def feed(self, data: bytes) -> Iterator[Batch | Damage]:
        self.consumed += len(data)
        if self._start is None:
            return self._decode(data)
        self._start += data
        return self._begin() if len(self._start) >= HEADER_SIZE else iter(())

    def give_back(self, last_fed: int) -> int:
        """Return how many bytes of the last chunk must be fed again; see `Splitter.give_back`."""
        is_full_and_plain = last_fed >= CHUNK_SIZE and not self._window_bits
        size = self._records.give_back(last_fed // 32) if is_full_and_plain else 0
        self.consumed -= size
        return size

    def finish(self) -> Iterator[Batch | Damage]:
        yield from self._begin()
        if not self.abandoned:
            yield from self._records.finish()

    def _begin(self) -> Iterator[Batch | Damage]:
        start, self._start = self._start, None
        if start:
            self._window_bits = WINDOW_BITS.get(compression_of(start) or "", 0)
            yield from self._decode(start)

    def _decode(self, data: bytes) -> Iterator[Batch | Damage]:
        return self._decode_compressed(data) if self._window_bits else self._records.feed(data)

    def _decode_compressed(self, data: bytes) -> Iterator[Batch | Damage]:
        output = bytearray()
        for start in range(0, len(data), _PIECE):
            if self.abandoned:
                return
            fault = self._inflate(data[start : start + _PIECE], output)
            if fault or len(output) >= CHUNK_SIZE or start + _PIECE >= len(data):
                for part in range(0, len(output), CHUNK_SIZE):
                    yield from self._records.feed(bytes(output[part : part + CHUNK_SIZE]))
                output.clear()
            if fault:
                self.abandoned = True
                yield from self._records.finish()
                lost = self._records.unfinished
                self._records.unfinished = 0
                yield Damage(self._path, self._expanded - lost, lost, *fault)

    def _inflate(self, piece: bytes, output: bytearray) -> tuple[Reason, str] | None:
        self._compressed += len(piece)
        before = len(output)
        try:
            self._inflate_members(piece, output)
        except zlib.error as error:
            return Reason.BAD_COMPRESSION, f"{error}; the rest of the file is lost"
        finally:
            self._expanded += len(output) - before
        if expands_too_far(self._compressed, self._expanded, self._limits):
            return Reason.TOO_LARGE, (
                f"the stream expands more than {self._limits.expansion}-fold, a limit that "
                "Limits(expansion=...) raises; the rest of the file was not read"
            )
        return None

    def _inflate_members(self, piece: bytes, output: bytearray) -> None:
        while piece:
            if self._inflater is None or self._inflater.eof:  # `cat a.gz b.gz` is valid gzip
                if not (piece := piece.lstrip(b"\0")):  # and so is padding
                    return
                self._inflater = zlib.decompressobj(self._window_bits)
            spare = self._inflater.copy()
            try:
                output += self._inflater.decompress(piece)
            except zlib.error:
                # zlib discards a failing call's output, so redo it a byte at a time.
                with contextlib.suppress(zlib.error):
                    for index in range(len(piece)):
                        output += spare.decompress(piece[index : index + 1])
                raise
            piece = self._inflater.unused_data
