"""Packed files in a log folder: zip and tar archives, and bzip2 or xz files."""

from __future__ import annotations

import bz2
import contextlib
import dataclasses
import lzma
import posixpath
from collections.abc import Callable, Iterator
from typing import IO, Any

from eventio.errors import DamageHandler
from eventio.storage.archives import ArchiveStore, unpacking
from eventio.storage.base import File, Readable

_DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {"bz2": bz2.open, "xz": lzma.open}


class _CompressedFile(File):
    """The content of a bzip2 or xz file. `path`, `size` and `version` are the packed file's."""

    @contextlib.contextmanager
    def open(self, offset: int = 0) -> Iterator[Readable]:
        pack = File(self.store, self.path, self.relative, self.size)
        with unpacking(), self.store.open_seekable(pack) as packed:
            stream = _DECOMPRESSORS[self.path.rpartition(".")[2].lower()](packed)
            stream.seek(offset)
            yield stream


def unpack(
    file: File, is_archive: bool, wanted: Callable[[str], bool], report: DamageHandler
) -> list[File]:
    """Return the wanted files in an archive or compressed file, named as if unpacked beside it.

    Leading folders that all of them share are left out of the names.
    """
    if not is_archive:
        name = file.relative.rpartition(".")[0]
        return [
            _CompressedFile(file.store, file.path, name, file.size, file.version, seekable=False)
        ]
    members, folder = ArchiveStore(file).walk("", wanted, report), posixpath.dirname(file.relative)
    shared = len(posixpath.commonprefix([x.path for x in members]).rpartition("/")[0])
    return [
        dataclasses.replace(x, relative=posixpath.join(folder, x.path[shared:].lstrip("/")))
        for x in members
    ]
