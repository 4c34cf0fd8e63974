"""Knowing a file by its content: what it is, whether it has only grown, and what repeats it."""

from __future__ import annotations

import contextlib

from eventio.storage import File, read_ahead
from eventio.tfrecord.compression import expand_start

_SAMPLE_SIZE = 4096
# A file's header, and the time of the event after it.
_OPENING_SIZE = 128


class Openings:
    """The first bytes of files, decompressed. Each is read again only once its file has changed."""

    def __init__(self) -> None:
        self._known: dict[tuple[str, str], tuple[object, bytes]] = {}

    def of(self, files: list[File]) -> list[bytes | None]:
        """None for a file that cannot be read."""
        unknown = [x for x in files if self._known.get(_key(x), (None,))[0] != x.stamp]
        for file in read_ahead(unknown, _SAMPLE_SIZE):
            self._known.pop(_key(file), None)
            with contextlib.suppress(OSError):  # whoever reads the file reports that
                opening = expand_start(file.read(0, _SAMPLE_SIZE))[:_OPENING_SIZE]
                self._known[_key(file)] = None if file.fresh else file.stamp, opening
        return [self._known.get(_key(file), (None, None))[1] for file in files]


def _key(file: File) -> tuple[str, str]:
    """The files of a pack share its path."""
    return file.path, file.relative
