"""Pixels as PNG files."""

from __future__ import annotations

import io
import struct
import zlib
from collections.abc import Iterator

import numpy as np
import PIL.Image

from eventio.arrays import Array
from eventio.kinds import wire
from eventio.kinds.tensor_proto import tensor_fields

PIL.Image.preinit()  # so that a background thread never has to import

_QUICK_SETTINGS = (1, zlib.Z_RLE), (1, zlib.Z_DEFAULT_STRATEGY), (3, zlib.Z_DEFAULT_STRATEGY)
_COLOUR_TYPES, _PAETH = {"L": 0, "RGB": 2, "LA": 4, "RGBA": 6}, 4
_BLOCK = 1 << 16  # bytes at a time, so that temporaries stay in the cache
_FEW_COLOURS = 24
_SIZE_ALLOWANCE = 1.08
_SAMPLED_FROM = 128 * 128  # pixels; smaller images are quick at any setting
_BANDS, _BAND_ROWS = 3, 5


def to_pil(pixels: Array) -> PIL.Image.Image:
    """Convert uint8 HWC pixels to a PIL image."""
    if pixels.shape[2] == 1:
        return PIL.Image.fromarray(pixels[:, :, 0])
    if pixels.flags.c_contiguous:
        return PIL.Image.fromarray(pixels)
    # Pillow interleaves planes many times faster than NumPy does.
    planes = [PIL.Image.fromarray(plane) for plane in pixels.transpose(2, 0, 1)]
    return PIL.Image.merge({2: "LA", 3: "RGB", 4: "RGBA"}[len(planes)], planes)


def to_png(image: PIL.Image.Image) -> bytes:
    """Encode an image as PNG, with the quickest setting that compresses about as well as Pillow.

    Pillow's default is slow on photographs. The best setting varies, so each is tried on a sample.
    """
    is_small = image.width * image.height < _SAMPLED_FROM or image.height < 8 * _BANDS * _BAND_ROWS
    if is_small or image.mode not in _COLOUR_TYPES:
        return _default_png(image)
    sample = image.crop((0, 0, image.width, _BANDS * _BAND_ROWS))
    for band in range(_BANDS):
        top = (2 * band + 1) * image.height // (2 * _BANDS)
        sample.paste(image.crop((0, top, image.width, top + _BAND_ROWS)), (0, band * _BAND_ROWS))
    # The sample would misjudge an image with few colours, such as a mask.
    if sample.getcolors(_FEW_COLOURS ** min(len(image.mode), 2)):
        return _default_png(image)
    allowed = len(_default_png(sample)) * _SIZE_ALLOWANCE
    quickest = next((x for x in _QUICK_SETTINGS if len(_quick_png(sample, *x)) <= allowed), None)
    return _quick_png(image, *quickest) if quickest else _default_png(image)


def _default_png(image: PIL.Image.Image) -> bytes:
    output = io.BytesIO()
    image.save(output, "PNG")
    return output.getvalue()


def _quick_png(image: PIL.Image.Image, level: int, strategy: int) -> bytes:
    """Encode a PNG with the Paeth filter on every row.

    Pillow tries each filter on each row, which takes as long as the compression.
    """
    deflater = zlib.compressobj(level, memLevel=9, strategy=strategy)
    data = b"".join([*map(deflater.compress, _paeth_rows(image)), deflater.flush()])
    header = struct.pack(">IIBB3x", *image.size, 8, _COLOUR_TYPES[image.mode])
    chunks = b"IHDR" + header, b"IDAT" + data, b"IEND"
    framed = (struct.pack(f">I{len(x)}sI", len(x) - 4, x, zlib.crc32(x)) for x in chunks)
    return b"".join([b"\x89PNG\r\n\x1a\n", *framed])


def _paeth_rows(image: PIL.Image.Image) -> Iterator[bytes]:
    """Yield the image's rows, a block at a time, after PNG's Paeth filter.

    From each byte it subtracts the left, upper or upper-left neighbour, whichever is nearest to
    left + upper - upper-left.
    """
    pixel = len(image.mode)
    padded = np.pad(np.asarray(image).reshape(image.height, -1), ((1, 0), (pixel, 0)))
    rows = _BLOCK // padded.shape[1] + 1
    for top in range(0, image.height, rows):
        block = padded[top : top + rows + 1].astype(np.int16)
        corner = block[:-1, :-pixel]
        left, above = block[1:, :-pixel] - corner, block[:-1, pixel:] - corner
        to_left, to_above, to_corner = abs(above), abs(left), abs(left + above)
        is_left = to_left <= np.minimum(to_above, to_corner)
        guess = corner + left * is_left + above * ((to_above <= to_corner) & ~is_left)
        lines = np.full((len(guess), 1 + guess.shape[1]), _PAETH, np.uint8)
        lines[:, 1:] = block[1:, pixel:] - guess
        yield lines.tobytes()


def encode(pixels: Array) -> bytes:
    return fields(to_png(to_pil(pixels)), *pixels.shape)


def encode_batch(batch: Array) -> bytes:
    """Encode uint8 NHWC images as one PNG file per image, as TensorFlow does."""
    height, width = batch.shape[1:3]
    files = [to_png(to_pil(pixels)) for pixels in batch]
    return tensor_fields(np.array([b"%d" % width, b"%d" % height, *files], object), "images")


def fields(data: bytes, height: int, width: int, channels: int) -> bytes:
    sizes = wire.integer(1, height) + wire.integer(2, width) + wire.integer(3, channels)
    return wire.field(4, sizes, wire.opening(4, len(data)), data)
