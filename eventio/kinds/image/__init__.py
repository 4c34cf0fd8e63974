"""Images, and the videos that are stored as animated ones."""

from __future__ import annotations

import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from eventio.arrays import Array
from eventio.kinds.base import DecodeError
from eventio.kinds.entry import Entry
from eventio.kinds.image.pixels import pil_to_array
from eventio.kinds.media import Media
from eventio.kinds.tensor_proto import decode_strings
from eventio.limits import Limits
from eventio.pickling import public

if TYPE_CHECKING:
    import PIL.Image


@public
@dataclass(slots=True, eq=False, repr=False)
class Image(Media):
    """An image or a video. `data` is the encoded file, and `index` its place in a batch."""

    kind = "image"
    _CONVERSIONS = ".png", ".jpg", ".gif", ".webp", ".tiff", ".bmp"

    width: int
    height: int
    index: int = 0

    def to_pil(self) -> PIL.Image.Image:
        """Return the image as a PIL image."""
        import PIL.Image

        try:
            image = PIL.Image.open(io.BytesIO(self.data))
            image.load()
        except Exception as error:  # each of Pillow's decoders has exceptions of its own
            raise self._undecodable(error) from error
        return image

    def to_numpy(self) -> Array:
        """Return the pixels as height × width × channels, or height × width for grey.

        A video gives its first frame.
        """
        return pil_to_array(self.to_pil())

    def _converted(self, suffix: str) -> bytes | None:
        import PIL.Image

        format_ = PIL.Image.registered_extensions().get(suffix)
        if format_ not in PIL.Image.SAVE:
            return None
        image, output = self.to_pil(), io.BytesIO()
        (image.convert("RGB") if format_ == "JPEG" else image).save(output, format_)
        return output.getvalue()

    def _brief(self) -> str:
        return f"{self.width}×{self.height} {self.suffix[1:].upper()}, {len(self.data):,} bytes"

    def _repr_png_(self) -> bytes | None:
        return self.data if self.suffix == ".png" else None

    def _repr_html_(self) -> str | None:
        return None if self.suffix == ".png" else f'<img src="{self._data_url()}">'


def decode(entry: Entry, limits: Limits) -> Iterator[Image]:
    if entry.form == "image":
        message = entry.source.image
        stated, files = (message.width, message.height), [message.encoded_image_string]
    else:
        strings = decode_strings(entry.source.tensor, limits)
        if strings.ndim != 1 or len(strings) < 2:
            raise DecodeError("an image tensor lists a width, a height and then the images")
        stated, files = (int(strings[0] or 0), int(strings[1] or 0)), list(strings[2:])
    for index, data in enumerate(files):
        yield Image(*entry.where, data, *image_size(data, stated), index)


def image_size(data: bytes, stated: tuple[int, int] = (0, 0)) -> tuple[int, int]:
    """Return an image's width and height, from a PNG's header, else `stated`, else Pillow.

    Some writers leave the size out, or state the size from before they rescaled.
    """
    if data.startswith(b"\x89PNG") and data[12:16] == b"IHDR":
        return int.from_bytes(data[16:20], "big"), int.from_bytes(data[20:24], "big")
    if all(stated):
        return stated
    import PIL.Image

    try:
        return PIL.Image.open(io.BytesIO(data), formats=["JPEG", "GIF", "BMP", "WEBP"]).size
    except Exception:
        return stated
