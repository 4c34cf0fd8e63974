"""Images that have to be drawn first: boxes, figures and videos."""

from __future__ import annotations

import io
import math
import struct
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np
import PIL.Image
import PIL.ImageDraw
import PIL.ImageFont  # ImageDraw would import it later, on the background thread

from eventio.arrays import Array, to_numbers
from eventio.counts import checked_number
from eventio.errors import InputError
from eventio.kinds.base import Encode, Warn
from eventio.kinds.image import encoding
from eventio.kinds.image.pixels import tile
from eventio.kinds.scalar import to_number
from eventio.lazy import require
from eventio.limits import LimitError, Limits
from eventio.text import describe

# A GIF counts time in hundredths of a second, and browsers slow down anything under two.
_SHORTEST_FRAME, _LONGEST_FRAME = 2, 0xFFFF
_LONGEST_SIDE = 0xFFFF
_MOST_PIXELS_PER_BYTE = 16  # per byte of the record limit; a GIF may compress that well
_FRAME_TOO_LONG = (
    "a GIF cannot hold a picture for over 655 seconds; raise fps, or drop repeated frames"
)
_MOST_RESCALED_PIXELS = 1 << 27  # which take half a gigabyte


def prepare_boxes(pixels: Array, boxes: Any, labels: Any, rescale: Any, warn: Warn) -> Encode:
    corners = to_numbers(boxes).astype(np.float64)
    if corners.size and (corners.ndim not in (1, 2) or corners.shape[-1] < 4):
        raise InputError(f"boxes have shape {corners.shape}; use N rows of xmin, ymin, xmax, ymax")
    corners = np.atleast_2d(corners)[:, :4] if corners.size else corners.reshape(0, 4)
    several = isinstance(labels, Iterable) and not isinstance(labels, str)
    texts = [] if labels is None else list(labels) if several else [labels]
    if texts and len(texts) != len(corners):
        warn("labels are left out", f"{len(texts)} labels for {len(corners)} boxes")
        texts = []
    captions = ["" if text is None else str(text) for text in texts] or [""] * len(corners)
    drawable = np.isfinite(corners).all(axis=1)
    if not drawable.all():
        warn("boxes with NaN or infinite corners are left out")
    factor = to_number(rescale)
    height, width = pixels.shape[:2]
    most = max(min(math.sqrt(_MOST_RESCALED_PIXELS / max(height * width, 1)), 1000), 1)
    checked_number("rescale", factor, 0, most, open_ends="low")

    def encode() -> bytes:
        canvas = encoding.to_pil(pixels).convert("RGBA" if pixels.shape[2] % 2 == 0 else "RGB")
        pen = PIL.ImageDraw.Draw(canvas)
        for index in np.flatnonzero(drawable):
            points = np.sort(corners[index].clip(-1e6, 1e6).reshape(2, 2), axis=0)
            pen.rectangle(points.ravel().tolist(), outline="red", width=2)
            if caption := captions[index].encode(errors="replace").decode():
                anchor = float(points[0, 0]) + 2, float(points[0, 1]) + 1
                pen.rectangle(pen.textbbox(anchor, caption), fill="red")
                pen.text(anchor, caption, fill="white")
        if factor != 1:
            size = max(int(canvas.width * factor), 1), max(int(canvas.height * factor), 1)
            canvas = canvas.resize(size, PIL.Image.Resampling.LANCZOS)
        return encoding.fields(
            encoding.to_png(canvas), canvas.height, canvas.width, len(canvas.mode)
        )

    return encode


def render_figures(figures: Any, close: bool) -> tuple[Array, str]:
    """Render matplotlib figures. Return the pixels and their axes, "CHW" or "NCHW"."""
    several = isinstance(figures, list | tuple)
    figures = list(figures) if several else [figures]
    if not figures or not all(hasattr(figure, "set_canvas") for figure in figures):
        raise InputError(f"expected a matplotlib Figure or a list of them, got {describe(figures)}")
    agg = require("matplotlib.backends.backend_agg", "plot")
    rendered = []
    for figure in figures:
        own_canvas = figure.canvas
        try:
            data, size = agg.FigureCanvasAgg(figure).print_to_buffer()
        finally:
            figure.set_canvas(own_canvas)
        rendered.append(PIL.Image.frombytes("RGBA", size, data).convert("RGB"))
        if close and (pyplot := sys.modules.get("matplotlib.pyplot")):
            pyplot.close(figure)
    batch = to_numbers(list(map(np.asarray, rendered))).transpose(0, 3, 1, 2)
    return (batch, "NCHW") if several else (batch[0], "CHW")


def check_video(videos: Array, limits: Limits) -> None:
    """Raise `LimitError` if NTHWC videos are too large for one GIF or one record."""
    count, frames, height, width, _ = videos.shape
    rows, columns = _arrangement(count)
    height, width = rows * height, columns * width
    if max(height, width) > _LONGEST_SIDE:
        raise LimitError(f"a GIF has at most {_LONGEST_SIDE:,} pixels a side, not {width}×{height}")
    if frames * height * width > _MOST_PIXELS_PER_BYTE * limits.record_bytes:
        raise LimitError(
            f"{frames:,} frames of {width}×{height} are too many pixels for one record; "
            "Limits(record_bytes=...) raises the limit"
        )


def _arrangement(count: int) -> tuple[int, int]:
    """Return the rows and columns in which torch plays `count` videos side by side."""
    rows = 1 << (count.bit_length() - 1) // 2
    return rows, (1 << (count - 1).bit_length()) // rows


def prepare_video(videos: Array, fps: Any, warn: Warn) -> Encode:
    """Check the frame rate, and return a function that encodes uint8 NTHWC videos as a GIF."""
    rate = to_number(fps)
    if not 0 < rate < math.inf:
        raise InputError(f"fps is {describe(fps)}; use a positive number")
    delay = min(max(100 / rate, _SHORTEST_FRAME), _LONGEST_FRAME)
    if delay != 100 / rate:
        warn("a GIF cannot play at this rate", f"it plays at {100 / delay:g} frames a second")
    if (frames := videos.shape[1]) * delay > _LONGEST_FRAME:  # Pillow joins frames that are equal
        changes = [
            n for n in range(1, frames) if not np.array_equal(videos[:, n], videos[:, n - 1])
        ]
        if np.diff([0, *changes, frames]).max() * delay > _LONGEST_FRAME:
            raise LimitError(_FRAME_TOO_LONG)

    def encode() -> bytes:
        rows, columns = _arrangement(len(videos))
        film = tile(videos, columns, rows)
        first, *rest = (encoding.to_pil(frame).convert("RGB") for frame in film)
        # Rounding each frame's start, and not its length, keeps the mean rate exact.
        durations = (np.diff(np.round(np.arange(len(film) + 1) * delay)) * 10).tolist()
        output = io.BytesIO()
        duration = durations if rest else durations[0]
        try:
            first.save(output, "GIF", save_all=True, append_images=rest, duration=duration, loop=0)
        except (OverflowError, struct.error):  # frames that differ, but not in 256 colours
            raise LimitError(_FRAME_TOO_LONG) from None
        return encoding.fields(output.getvalue(), first.height, first.width, 3)

    return encode
