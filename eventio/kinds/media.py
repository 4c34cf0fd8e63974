"""What images and audio share: their data is a whole file."""

from __future__ import annotations

import base64
import re
from dataclasses import dataclass
from typing import ClassVar

from eventio.errors import Damage, DamagedFileError, Reason
from eventio.kinds.base import Value
from eventio.storage import PathLike, StorageOptions, write_file
from eventio.storage.suffixes import check_suffix, suffix_of

_FORMATS = [
    (rb"\x89PNG", ".png", "image/png"),
    (rb"\xff\xd8\xff", ".jpg", "image/jpeg"),
    (rb"GIF8", ".gif", "image/gif"),
    (rb"BM", ".bmp", "image/bmp"),
    (rb"RIFF....WEBP", ".webp", "image/webp"),
    (rb"II\*\0|MM\0\*", ".tiff", "image/tiff"),
    (rb"\s*<(\?xml|svg)", ".svg", "image/svg+xml"),
    (rb"RIFF....WAVE", ".wav", "audio/wav"),
    (rb"fLaC", ".flac", "audio/flac"),
    (rb"OggS", ".ogg", "audio/ogg"),
    (rb"ID3|\xff[\xe0-\xff]", ".mp3", "audio/mpeg"),
    (rb"", ".bin", "application/octet-stream"),
]


@dataclass(slots=True, eq=False, repr=False)
class Media(Value):
    _CONVERSIONS: ClassVar[tuple[str, ...]] = ()  # the usual ones

    data: bytes

    @property
    def suffix(self) -> str:
        """The usual file name ending for `data`, such as ".png"."""
        return self._format()[0]

    def save(self, path: PathLike, *, storage_options: StorageOptions = None) -> None:
        """Write `data` to a file. An image is converted if the name asks for another format."""
        write_file(path, self._bytes_for(str(path)), storage_options)

    def _bytes_for(self, file_name: str) -> bytes:
        suffix = suffix_of(file_name).replace(".jpeg", ".jpg")
        if suffix != self.suffix and (converted := self._converted(suffix)):
            return converted
        if suffix != self.suffix and self.suffix != ".bin":
            check_suffix(file_name, list(dict.fromkeys([self.suffix, *self._CONVERSIONS])))
        return self.data

    def _converted(self, suffix: str) -> bytes | None:
        return None

    def _format(self) -> tuple[str, str]:
        return next(row[1:] for row in _FORMATS if re.match(row[0], self.data, re.DOTALL))

    def _data_url(self) -> str:
        return f"data:{self._format()[1]};base64,{base64.b64encode(self.data).decode()}"

    def _undecodable(self, cause: object) -> DamagedFileError:
        detail = f"{self.kind} {self.tag!r} at step {self.step}: {cause}"
        return DamagedFileError(Damage(self.run, 0, 0, Reason.BAD_VALUE, detail))
