"""Images, and the videos that are stored as animated ones."""

from __future__ import annotations

import functools
import io
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from eventio.arrays import Array
from eventio.kinds import wire
from eventio.kinds.base import DecodeError
from eventio.kinds.entry import Entry
from eventio.kinds.image.pixels import pil_to_array
from eventio.kinds.media import Media
from eventio.kinds.tensor_proto import decode_strings, tensor_fields
from eventio.limits import Limits

if TYPE_CHECKING:
    import PIL.Image

_QUICK_SETTINGS = [{"compress_type": zlib.Z_RLE}, {"compress_level": 1}, {"compress_level": 3}]
_SIZE_ALLOWANCE = 1.06
_SAMPLED_FROM = 128 * 128  # pixels; smaller images are quick at any setting
_BANDS, _BAND_ROWS = 3, 5


@dataclass(slots=True, eq=False, repr=False)
class Image(Media):
    """`data` is the encoded file, and `index` its place in a batch."""

    kind = "image"

    width: int
    height: int
    index: int = 0

    def to_pil(self) -> PIL.Image.Image:
        import PIL.Image

        try:
            image = PIL.Image.open(io.BytesIO(self.data))
            image.load()
        except Exception as error:  # each of Pillow's decoders has exceptions of its own
            raise self._undecodable(error) from error
        return image

    def to_numpy(self) -> Array:
        """Height × width × channels, or height × width for grey. Of a video, the first frame."""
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


@functools.cache
def load_pillow() -> None:
    """Import all that encoding needs, so that a background thread never has to."""
    import PIL.Image

    PIL.Image.preinit()


def to_pil(pixels: Array) -> PIL.Image.Image:
    """From uint8 HWC."""
    import PIL.Image

    if pixels.shape[2] == 1:
        return PIL.Image.fromarray(pixels[:, :, 0])
    if pixels.flags.c_contiguous:
        return PIL.Image.fromarray(pixels)
    # Pillow interleaves planes many times faster than NumPy does.
    planes = [PIL.Image.fromarray(plane) for plane in pixels.transpose(2, 0, 1)]
    return PIL.Image.merge({2: "LA", 3: "RGB", 4: "RGBA"}[len(planes)], planes)


def to_png(image: PIL.Image.Image) -> bytes:
    """zlib's default is slow on photographs, and which quicker setting does as well varies."""
    if image.width * image.height < _SAMPLED_FROM or image.height < 8 * _BANDS * _BAND_ROWS:
        return _save_png(image, {})
    sample = image.crop((0, 0, image.width, _BANDS * _BAND_ROWS))
    for band in range(_BANDS):
        top = (2 * band + 1) * image.height // (2 * _BANDS)
        sample.paste(image.crop((0, top, image.width, top + _BAND_ROWS)), (0, band * _BAND_ROWS))
    allowed = len(_save_png(sample, {})) * _SIZE_ALLOWANCE
    quickest = next((x for x in _QUICK_SETTINGS if len(_save_png(sample, x)) <= allowed), {})
    return _save_png(image, quickest)


def _save_png(image: PIL.Image.Image, settings: dict[str, Any]) -> bytes:
    output = io.BytesIO()
    image.save(output, "PNG", **settings)
    return output.getvalue()


def encode(pixels: Array) -> bytes:
    return fields(to_png(to_pil(pixels)), *pixels.shape)


def encode_batch(batch: Array) -> bytes:
    """From uint8 NHWC. Each image is a sample of its own, as TensorFlow writes them."""
    height, width = batch.shape[1:3]
    files = [to_png(to_pil(pixels)) for pixels in batch]
    return tensor_fields(np.array([b"%d" % width, b"%d" % height, *files], object), "images")


def fields(data: bytes, height: int, width: int, channels: int) -> bytes:
    sizes = wire.integer(1, height) + wire.integer(2, width) + wire.integer(3, channels)
    return wire.field(4, sizes, wire.opening(4, len(data)), data)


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
    """Writers leave the size out, or state the one from before they rescaled."""
    if data.startswith(b"\x89PNG") and data[12:16] == b"IHDR":
        return int.from_bytes(data[16:20], "big"), int.from_bytes(data[20:24], "big")
    if all(stated):
        return stated
    import PIL.Image

    try:
        return PIL.Image.open(io.BytesIO(data), formats=["JPEG", "GIF", "BMP", "WEBP"]).size
    except Exception:
        return stated
