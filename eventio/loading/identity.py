"""Knowing a file by its content: whether it is the same, has grown, or is another file.

`change_since` gives that verdict to everything that reads a file more than once: a refresh, the
cache, a followed stream, and the search for copies below. It compares the file's size, version and
inode with those it had, and a checksum of its first and last 2 KiB. So it cannot see an edit in the
middle of a file that has also grown. It does look again at each stretch that was skipped as damage.
"""

from __future__ import annotations

import contextlib
import dataclasses
import enum
import errno
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from crc32c import crc32c

from eventio.errors import Damage, Reason
from eventio.limits import Limits
from eventio.storage import File, read_ahead
from eventio.tfrecord.compression import expand_start
from eventio.tfrecord.files import RecordCursor
from eventio.tfrecord.splitter import Batch

_GAPS = Reason.BAD_HEADER, Reason.BAD_CHECKSUM, Reason.TORN_RECORD
SAMPLE_SIZE = 2048
_OPENING_SIZE = 128  # a file's header, and the time of the event after it


@dataclass(slots=True)
class Fingerprint:
    """A file as it was listed, with a checksum of its first and last bytes."""

    size: int
    version: object
    inode: int
    fresh: bool
    ends: int | None

    @classmethod
    def of(cls, file: File) -> Fingerprint:
        return cls(file.size, file.version, file.inode, file.fresh, _sample(file, file.size))


class Change(enum.Enum):
    SAME = "the file is as it was"
    GROWN = "reading can go on from where it stopped"
    OTHER = "it must be read from its start"


def change_since(
    file: File, seen: Fingerprint | None, resume_at: int, skipped: Iterable[Damage], limits: Limits
) -> Change:
    """Say what has become of a file that was read up to `resume_at`, skipping some damage.

    `resume_at` is zero for a file that cannot be read from its middle.
    """
    if seen is None:
        return Change.OTHER
    if file.stamp == (seen.size, seen.version, seen.inode):
        # A write just after the last one may leave the stamp alone. Later on it takes no reading.
        if seen.fresh and seen.ends != _sample(file, seen.size):
            return Change.OTHER
        seen.fresh = file.fresh
        return Change.SAME
    is_longer = file.inode == seen.inode and file.size > seen.size
    if resume_at and is_longer and seen.ends is not None and seen.ends == _sample(file, seen.size):
        gaps = (x for x in skipped if x.offset < resume_at and x.reason in _GAPS)
        if not any(_has_healed(file, gap, limits) for gap in gaps):
            return Change.GROWN
    return Change.OTHER


def _has_healed(file: File, gap: Damage, limits: Limits) -> bool:
    """Whether a stretch that was skipped now holds records, as when a download fills a hole."""
    stretch = dataclasses.replace(file, size=gap.offset + gap.size)
    cursor = RecordCursor(stretch, limits, offset=gap.offset, as_listed=True)
    return any(isinstance(item, Batch) for item in cursor.to_end())


def _sample(file: File, size: int) -> int | None:
    with contextlib.suppress(OSError):  # whoever reads the file reports that
        if file.seekable and size <= 2 * SAMPLE_SIZE:
            return crc32c(file.read(0, size))
        if file.seekable:
            return crc32c(file.read(0, SAMPLE_SIZE) + file.read(size - SAMPLE_SIZE, SAMPLE_SIZE))
    return None


class _Checksums(NamedTuple):
    fingerprint: Fingerprint
    of_records: bytes
    resume_at: int  # zero if the file can only be read from its start


class CopyFinder:
    """Finds the files that only repeat another. It remembers each file while that is listed."""

    def __init__(self, limits: Limits, *, bulk: bool = True) -> None:
        self._limits, self._bulk = limits, bulk
        self._openings: dict[object, tuple[object, bytes]] = {}
        self._checksums: dict[object, _Checksums] = {}

    def keep_only(self, keys: Container[object]) -> None:
        self._openings = {key: x for key, x in self._openings.items() if key in keys}
        self._checksums = {key: x for key, x in self._checksums.items() if key in keys}

    def openings(self, files: list[File]) -> list[bytes | None]:
        """Return each file's first bytes, decompressed, or None if it cannot be read."""
        unknown = [x for x in files if self._openings.get(x.key, (None,))[0] != x.stamp]
        for file, fetched in zip(unknown, read_ahead(unknown, SAMPLE_SIZE), strict=True):
            self._openings.pop(file.key, None)
            try:
                start = fetched.read(0, SAMPLE_SIZE)
            except OSError as error:  # whoever reads the file reports that
                if error.errno == errno.ENOENT:
                    _limit_to(file, 0)
                continue
            if len(start) < SAMPLE_SIZE:
                _limit_to(file, len(start))
            opening = expand_start(start)[:_OPENING_SIZE]
            self._openings[file.key] = None if file.fresh else file.stamp, opening
        return [self._openings.get(file.key, (None, None))[1] for file in files]

    def originals(self, runs: list[list[File]]) -> dict[object, File]:
        """Map the key of each file that only repeats the records of another in its run to that one.

        Only files that open alike are compared. Of equal ones, the earlier is the original.
        """
        openings = iter(self.openings([file for files in runs for file in files]))
        found: dict[object, File] = {}
        for files in runs:
            for alike in _alike([next(openings) for _ in files]):
                sums = {number: self._record_checksums(files[number]) for number in sorted(alike)}
                distinct: list[int] = []
                for number in sorted(filter(sums.get, sums), key=lambda x: -len(sums[x])):
                    whole = next((x for x in distinct if _within(sums[number], sums[x])), None)
                    if whole is None:
                        distinct.append(number)
                    else:
                        found[files[number].key] = files[whole]
        return found

    def _record_checksums(self, file: File) -> bytes:
        known = self._checksums.get(file.key)
        parts, end = [], 0
        if known:
            change = change_since(file, known.fingerprint, known.resume_at, (), self._limits)
            if change is Change.SAME:
                return known.of_records
            if change is Change.GROWN:
                parts, end = [known.of_records], known.resume_at
        fingerprint = Fingerprint.of(file)
        cursor = RecordCursor(file, self._limits, bulk=self._bulk, offset=end, as_listed=True)
        for batch in cursor.to_end():
            if not isinstance(batch, Damage):
                parts.append(batch.checksums(range(len(batch))))
                end = sum(batch.extent(-1))
        known = _Checksums(fingerprint, b"".join(parts), 0 if cursor.splitter.compressed else end)
        if file.store.local and not cursor.splitter.abandoned:
            _limit_to(file, cursor.splitter.consumed)
        if not cursor.failed and file.size == fingerprint.size:
            self._checksums[file.key] = known
        return known.of_records


def _limit_to(file: File, size: int) -> None:
    """Keep a file that is being copied from being read further than it has been compared."""
    if file.seekable:
        file.size = min(file.size, size)


def _alike(openings: list[bytes | None]) -> Iterator[list[int]]:
    """Yield the positions of each group of openings that all start with one of them."""
    groups: dict[bytes, list[int]] = {}
    first = None
    for opening, number in sorted((x, number) for number, x in enumerate(openings) if x):
        first = first if first and opening.startswith(first) else opening
        groups.setdefault(first, []).append(number)
    return (group for group in groups.values() if len(group) > 1)


def _within(part: bytes, whole: bytes) -> bool:
    """Whether all of a part's records are in the whole, in order. Damage leaves gaps."""
    rest = iter(memoryview(whole).cast("I"))
    return whole.startswith(part) or all(x in rest for x in memoryview(part).cast("I"))
