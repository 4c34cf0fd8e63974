"""Files that have been packed where they lay: into zip or tar, or with bzip2 or xz."""

from __future__ import annotations

import bz2
import contextlib
import lzma
import posixpath
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, Any

from eventio.storage.base import File, Readable

_DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {"bz2": bz2.open, "xz": lzma.open}
# zipfile raises the RuntimeError for a password, or for a method that it lacks.
_FAULTS = (EOFError, RuntimeError, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile, zlib.error)


@dataclass(slots=True)
class PackedFile(File):
    """`path` and `version` are those of the pack."""

    member: zipfile.ZipInfo | tarfile.TarInfo | None = None

    @property
    def name(self) -> str:
        pack = self.store.display(self.path)
        return f"{pack}/{_name_of(self.member)}" if self.member else pack

    @contextlib.contextmanager
    def open(self, offset: int = 0) -> Iterator[Readable]:
        with _opened(self) as pack:
            stream = self._unpacked(pack)
            stream.seek(offset)
            yield stream

    def _unpacked(self, pack: IO[bytes]) -> Any:
        if isinstance(self.member, zipfile.ZipInfo):
            return zipfile.ZipFile(pack).open(self.member)
        if self.member:
            return tarfile.open(fileobj=pack).extractfile(self.member)
        return _DECOMPRESSORS[self.path.rpartition(".")[2].lower()](pack)


@contextlib.contextmanager
def _opened(file: File) -> Iterator[IO[bytes]]:
    try:
        with file.store.open_seekable(file.path) as pack:
            yield pack
    except _FAULTS as error:
        raise OSError(f"cannot unpack it: {error}") from None


def unpack(file: File, is_archive: bool, wanted: Callable[[str], bool]) -> list[File]:
    """The wanted files in a pack, as if it were unpacked without the folders that they share."""

    def packed(name: str, size: int, member: Any) -> File:
        relative = posixpath.join(posixpath.dirname(file.relative), name)
        return PackedFile(
            file.store, file.path, relative, size, file.version, seekable=False, member=member
        )

    if not is_archive:
        return [packed(file.base_name.rpartition(".")[0], file.size, None)]
    sizes: dict[Any, int]
    with _opened(file) as pack:
        if file.path.lower().endswith(".zip"):
            sizes = {x: x.file_size for x in zipfile.ZipFile(pack).infolist() if not x.is_dir()}
        else:
            sizes = {x: x.size for x in tarfile.open(fileobj=pack) if x.isfile()}  # noqa: SIM115
    names = {x: _name_of(x) for x in sizes if wanted(posixpath.basename(_name_of(x)))}
    shared = len(posixpath.commonprefix(list(names.values())).rpartition("/")[0])
    return [packed(name[shared:].lstrip("/"), sizes[x], x) for x, name in names.items()]


def _name_of(member: zipfile.ZipInfo | tarfile.TarInfo) -> str:
    name = member.filename if isinstance(member, zipfile.ZipInfo) else member.name
    return posixpath.normpath(f"/{name}").lstrip("/")
