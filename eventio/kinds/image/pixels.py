"""From whatever a user calls an image to bytes: which axis is which, and what the numbers mean."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from eventio.arrays import Array, to_array, to_numbers
from eventio.errors import InputError
from eventio.kinds.base import Warn
from eventio.lazy import loaded_class
from eventio.text import describe

_BYTE_RANGE_FROM = 16  # no image that is meant as 0..1 overshoots this far
_BLOCK = 1 << 16
GRID_COLUMNS = 8


@dataclass(slots=True)
class FloatScale:
    """What a tag's float pixels are taken to mean. It is kept from one call to the next."""

    white: int = 1


def is_pil(image: Any) -> bool:
    return isinstance(image, loaded_class("PIL.Image", "Image"))


def arrange(images: Any, dataformats: str | None, axes: str, warn: Warn) -> Array:
    """Return the images as an array with exactly the given `axes`, which end in HWC.

    An axis that the input lacks gets size 1.
    """
    first = images
    while isinstance(first, list | tuple) and first:
        first = first[0]
    array = to_numbers(_from_pil(images) if is_pil(first) else images, warn)
    if not array.size:
        raise InputError(f"the image is empty: shape {array.shape}")
    if is_pil(first):
        given = axes[-array.ndim :]
    else:
        given = _infer(array.shape, axes) if dataformats is None else str(dataformats).upper()
    if not {"H", "W"} <= set(given) <= set(axes) or not array.ndim == len(set(given)) == len(given):
        raise InputError(
            f"shape {array.shape} does not fit dataformats={dataformats!r}; "
            f"use one letter of {axes} for each axis, H and W among them"
        )
    order = given + "".join(axis for axis in axes if axis not in given)
    array = array.reshape(array.shape + (1,) * (len(axes) - array.ndim))
    array = array.transpose([order.index(axis) for axis in axes])
    channels = np.size(array, -1)
    if channels > 4:
        raise InputError(f"as {given}, the image has {channels} channels; it takes 1 to 4")
    return array


def _from_pil(image: Any) -> Array:
    if isinstance(image, list | tuple):
        if len({getattr(item, "mode", None) for item in image}) > 1:
            image = [item.convert("RGBA") if is_pil(item) else item for item in image]
        return to_numbers([_from_pil(item) for item in image])
    return np.atleast_3d(pil_to_array(image) if is_pil(image) else to_numbers(image))


def pil_to_array(image: Any) -> Array:
    """Return a PIL image's grey or RGB values, with any alpha. Other modes are converted."""
    if image.mode not in ("1", "L", "LA", "RGB", "RGBA", "I", "F") and "I;16" not in image.mode:
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    return np.array(image.convert("L") if image.mode == "1" else image)


def _infer(shape: tuple[int, ...], axes: str) -> str:
    leading = len(shape) - 3
    if len(shape) == 2:
        return "HW"
    if 0 <= leading <= len(axes) - 3:
        batch = axes[:-3][len(axes) - 3 - leading :]
        for channels in ((1, 3, 4), (2,)):
            if shape[-3] in channels:
                return batch + "CHW"
            if shape[-1] in channels:
                return batch + "HWC"
    raise InputError(
        f"cannot take shape {shape} for an image; use HW, CHW or HWC with 1 to 4 channels, "
        f"{axes[:-3]} in front for several, or name the axes in dataformats"
    )


def to_bytes(array: Array, value_range: Any, scale: FloatScale, warn: Warn) -> Array:
    """Scale pixels to 0..255, and return them as a new uint8 array."""
    if value_range is None and array.dtype == np.uint8:
        return array.copy(order="K")
    low, high = float(array.min()), float(array.max())
    finite = math.isfinite(low) and math.isfinite(high)
    if value_range is not None:
        black, white = _check_range(value_range)
    elif finite:
        black, white = 0, _white_level(array.dtype, low, high, scale, warn)
    else:
        real = array[np.isfinite(array)]
        extremes = float(real.min(initial=0)), float(real.max(initial=0))
        black, white = 0, _white_level(array.dtype, *extremes, scale, warn)

    if not black <= low <= high <= white:
        nan = math.isnan(low)
        detail = "NaN becomes black" if nan else f"they span {low:g} to {high:g}"
        warn("pixels outside the range are clipped", f"range {black:g} to {white:g}; {detail}")
        array = array.astype(np.promote_types(array.dtype, np.float32), copy=False)
        array = np.fmax(array, black) if nan else array
        array = array.clip(black, white)
    return _quantise(array, black, white)


def _check_range(value_range: Any) -> tuple[float, float]:
    bounds = to_numbers(value_range).astype(np.float64)
    if bounds.shape != (2,) or not np.isfinite(bounds).all() or bounds[0] >= bounds[1]:
        raise InputError(f"value_range is {describe(value_range)}; use (black, white), ascending")
    return float(bounds[0]), float(bounds[1])


def _white_level(dtype: Any, low: float, high: float, scale: FloatScale, warn: Warn) -> float:
    if dtype == np.uint16:
        return 65535
    if dtype.kind != "f":
        return 1 if low >= 0 and high <= 1 else 255
    if scale.white == 1 and low >= 0 and high > _BYTE_RANGE_FROM:
        warn("float pixels are taken as 0 to 255 from here on", "value_range= sets another range")
        scale.white = 255
    return scale.white


def _quantise(array: Array, black: float, white: float) -> Array:
    """Scale and round, a cache-sized block at a time and in the order of memory."""
    result = np.empty_like(array, np.uint8, order="K")
    work = np.promote_types(array.dtype, np.float32)
    with np.nditer(
        [array, result],
        ["external_loop", "buffered"],
        [["readonly"], ["writeonly"]],
        op_dtypes=[work, np.dtype(np.uint8)],
        buffersize=_BLOCK,
    ) as blocks:
        for source, target in blocks:
            scaled = (source - black if black else source) * (255 / (white - black))
            scaled += 0.5
            target[...] = scaled
    return result


def tile(images: Array, columns: int, rows: int | None = None) -> Array:
    """Lay out the first axis of N...HWC row by row, on black."""
    count, *between, height, width, channels = images.shape
    if count == 1:
        return np.asarray(images[0])
    rows = rows or -(-count // columns)
    sheet = np.zeros((*between, rows * height, columns * width, channels), images.dtype)
    for index, image in enumerate(images):
        top, left = index // columns * height, index % columns * width
        sheet[..., top : top + height, left : left + width, :] = image
    return sheet


def to_sheet(
    images: Any, dataformats: str | None, value_range: Any, scale: FloatScale, warn: Warn
) -> Array:
    """Return the input as one uint8 HWC image. Several images are tiled into a grid."""
    batch = to_bytes(
        arrange(_same_size(images), dataformats, "NHWC", warn), value_range, scale, warn
    )
    return tile(batch, min(len(batch), GRID_COLUMNS))


def as_batch(images: Any, dataformats: str | None) -> tuple[Any, str | None]:
    """Return input that is known to be several images, and its axes (None to infer them)."""
    listed = isinstance(images, list | tuple)
    if listed and images and is_pil(images[0]):
        return images, None
    array = images if is_pil(images) else to_array(images)
    if dataformats is None:
        return array, "NHW" if getattr(array, "ndim", 0) == 3 else None
    # tensorboardX lets `dataformats` describe one image of a list.
    return array, f"N{dataformats}" if listed and len(
        str(dataformats)
    ) < array.ndim else dataformats


def _same_size(images: Any) -> Any:
    """Pad the PIL images in a list to one size. Any other input is returned unchanged."""
    if not (isinstance(images, list | tuple) and images and all(map(is_pil, images))):
        return images
    box = 0, 0, max(image.width for image in images), max(image.height for image in images)
    return [image.crop(box) for image in images]
