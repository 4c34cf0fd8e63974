"""Knowing a file by its content: whether it has only grown, and whether it repeats another."""

from __future__ import annotations

import contextlib
import dataclasses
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

    def matches(self, file: File) -> bool:
        """Whether the file is as it was. Once it is no longer fresh, that takes no reading."""
        if file.stamp != (self.size, self.version, self.inode):
            return False
        if self.fresh and self.ends != _sample(file, self.size):
            return False
        self.fresh = file.fresh
        return True

    def grew_into(self, file: File) -> bool:
        """Whether the file has only been appended to. Another inode is another file."""
        grew = self.ends is not None and file.inode == self.inode and file.size > self.size
        return grew and self.ends == _sample(file, self.size)


def has_healed(file: File, damage: Iterable[Damage], limits: Limits) -> bool:
    """Whether a stretch that was skipped now holds records, as when a download fills a hole."""
    for item in damage:
        if item.reason in _GAPS:
            stretch = dataclasses.replace(file, size=item.offset + item.size)
            cursor = RecordCursor(stretch, limits, offset=item.offset, as_listed=True)
            if any(isinstance(x, Batch) for x in cursor.to_end()):
                return True
    return False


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


class Comparer:
    """What has been learnt of files' contents. It is kept for as long as they are listed."""

    def __init__(self, limits: Limits, *, bulk: bool = True) -> None:
        self._limits, self._bulk = limits, bulk
        self._openings: dict[object, tuple[object, bytes]] = {}
        self._checksums: dict[object, _Checksums] = {}

    def keep_only(self, keys: Container[object]) -> None:
        self._openings = {key: x for key, x in self._openings.items() if key in keys}
        self._checksums = {key: x for key, x in self._checksums.items() if key in keys}

    def openings(self, files: list[File]) -> list[bytes | None]:
        """Each file's first bytes, decompressed; None if it cannot be read."""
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
        """By the key of each file that only repeats the records of another in its run: that one.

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
        if known and known.fingerprint.matches(file):
            return known.of_records
        parts, end = [], 0
        if known and known.resume_at and known.fingerprint.grew_into(file):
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
    """A file that is being copied anew must not be read further than it has been compared."""
    if file.seekable:
        file.size = min(file.size, size)


def _alike(openings: list[bytes | None]) -> Iterator[list[int]]:
    """The positions of each two or more openings that all start with one of them."""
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
