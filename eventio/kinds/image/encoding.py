"""Pixels as PNG files."""

from __future__ import annotations

import io
import zlib
from typing import Any

import numpy as np
import PIL.Image

from eventio.arrays import Array
from eventio.kinds import wire
from eventio.kinds.tensor_proto import tensor_fields

PIL.Image.preinit()  # so that a background thread never has to import

_QUICK_SETTINGS = [{"compress_type": zlib.Z_RLE}, {"compress_level": 1}, {"compress_level": 3}]
_SIZE_ALLOWANCE = 1.06
_SAMPLED_FROM = 128 * 128  # pixels; smaller images are quick at any setting
_BANDS, _BAND_ROWS = 3, 5


def to_pil(pixels: Array) -> PIL.Image.Image:
    """From uint8 HWC."""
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
