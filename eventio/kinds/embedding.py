"""Embeddings for the projector. They live in files beside the log, listed in a text config."""

from __future__ import annotations

import io
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from google.protobuf import text_format

from eventio.arrays import Array, to_array, to_numbers
from eventio.errors import InputError
from eventio.kinds import image
from eventio.kinds.base import DecodeError, Value, Warn
from eventio.kinds.image import encoding, pixels
from eventio.pickling import public
from eventio.proto.plugins_pb2 import ProjectorConfig
from eventio.text import describe

_LONGEST_SPRITE = 8192  # pixels, in either direction

_BREAKS = re.compile("[\t\n\r\x0b\x0c\x1c-\x1e\x85\u2028\u2029]")
_NAME = re.compile(r"(.*):(-?[0-9]{1,19})( \([0-9]+\))?", re.DOTALL)


@public
@dataclass(slots=True, eq=False, repr=False)
class Embedding(Value):
    """A set of vectors for the projector.

    `labels` has a string per vector or, if there is a `header`, a list of them per vector. The
    projector records no time, so `wall_time` is 0.
    """

    kind = "embedding"

    vectors: Array
    labels: list[str] | list[list[str]] | None
    header: list[str] | None
    sprite: image.Image | None
    thumbnail_size: tuple[int, int] | None  # width and height

    def _brief(self) -> str:
        return f"{len(self.vectors):,} vectors of {self.vectors.shape[1]}"


@dataclass(slots=True)
class Encoded:
    files: dict[str, bytes]
    shape: tuple[int, ...]
    thumbnail_size: tuple[int, int] | None = None

    def config_entry(self, name: str, folder: str) -> bytes:
        """Return the text to append to a projector config to add this embedding."""
        config = ProjectorConfig()
        entry = config.embeddings.add(tensor_name=name, tensor_path=f"{folder}/tensors.tsv")
        entry.tensor_shape.extend(self.shape)
        if "metadata.tsv" in self.files:
            entry.metadata_path = f"{folder}/metadata.tsv"
        if self.thumbnail_size:
            entry.sprite.image_path = f"{folder}/sprite.png"
            entry.sprite.single_image_dim.extend(self.thumbnail_size)
        return b"\n" + text_format.MessageToString(config, as_utf8=False).encode()


def encode(matrix: Any, labels: Any, header: Any, images: Any, warn: Warn) -> Encoded:
    vectors = to_numbers(matrix, warn)
    if vectors.ndim != 2:
        raise InputError(f"mat has shape {vectors.shape}; use one row per point")
    table = io.BytesIO()
    digits = 9 if vectors.dtype.kind == "f" and vectors.itemsize <= 4 else 17
    np.savetxt(table, vectors, f"%.{digits}g", "\t")
    encoded = Encoded({"tensors.tsv": table.getvalue()}, vectors.shape)
    if labels is not None:
        encoded.files["metadata.tsv"] = _label_table(labels, header, len(vectors), warn)
    if images is not None:
        batch = pixels.arrange(*pixels.as_batch(images, None), "NHWC", warn)
        if len(batch) != len(vectors):
            raise InputError(f"got {len(batch)} images for {len(vectors)} points; give one each")
        side = math.ceil(math.sqrt(len(batch)))
        batch = _fit_sprite(pixels.to_bytes(batch, None, pixels.FloatScale(), warn), side, warn)
        sheet = pixels.tile(batch, side, side)
        encoded.files["sprite.png"] = encoding.to_png(encoding.to_pil(sheet))
        encoded.thumbnail_size = batch.shape[2], batch.shape[1]
    return encoded


def _fit_sprite(batch: Array, side: int, warn: Warn) -> Array:
    """Shrink uint8 NHWC thumbnails, if needed, so that a grid `side` wide fits the sprite."""
    _, height, width, _ = batch.shape
    longest = max(_LONGEST_SPRITE // side, 1)
    if max(height, width) <= longest:
        return batch
    size = [max(x * longest // max(height, width), 1) for x in (width, height)]
    warn("thumbnails are shrunk to fit the projector", f"{width}×{height} to {size[0]}×{size[1]}")
    shrunk = (encoding.to_pil(thumbnail).resize((size[0], size[1])) for thumbnail in batch)
    return np.stack([np.atleast_3d(np.asarray(thumbnail)) for thumbnail in shrunk])


def _label_table(labels: Any, header: Any, count: int, warn: Warn) -> bytes:
    if hasattr(labels, "columns"):  # a dataframe, whose columns keep their own types
        columns = list(getattr(labels, "column_names", labels.columns))
        header = columns if header is None else header
        labels = list(zip(*(_to_builtin(labels[name]) for name in columns), strict=True))
    try:
        items = list(_to_builtin(labels))
        names = [] if header is None else [header] if isinstance(header, str) else list(header)
    except TypeError:
        raise InputError(f"expected a label for each point, got {describe(labels)}") from None
    if len(items) != count:
        raise InputError(f"got {len(items)} labels for {count} points; give one each")
    items = [_to_builtin(item) for item in items]
    rows = [list(item) if names and _is_row(item) else [item] for item in items]
    if names and any(len(row) != len(names) for row in rows):
        if len(rows[0]) != len(names):
            raise InputError(f"metadata_header has {len(names)} names for {len(rows[0])} columns")
        warn("rows of labels are cut or padded to the header's length")
        rows = [(row + [""] * len(names))[: len(names)] for row in rows]
    if len(names) > 1:  # the projector takes the header of a single column for a label
        rows.insert(0, names)
    return "".join(_line(row, warn) for row in rows).encode(errors="backslashreplace")


def _is_row(item: Any) -> bool:
    return isinstance(item, Iterable) and not isinstance(item, str | bytes)


def _to_builtin(value: Any) -> Any:
    return to_array(value).tolist() if hasattr(value, "__array__") else value


def _line(cells: list[Any], warn: Warn) -> str:
    texts = [str(_to_builtin(cell)) for cell in cells]
    safe = [_BREAKS.sub(" ", text) for text in texts]
    if not "".join(safe).strip():
        safe[0] = "(blank)"  # the projector skips blank lines, which shifts all later labels
    if safe != texts:
        warn("tabs and line breaks in labels become spaces, and blank labels '(blank)'")
    return "\t".join(safe) + "\n"


def parse_config(text: bytes) -> ProjectorConfig:
    try:
        return text_format.Merge("\n".join(_lines(text)), ProjectorConfig())
    except (text_format.ParseError, UnicodeDecodeError) as error:
        raise DecodeError(f"not a projector config: {error}") from None


def tag_and_step(tensor_name: str) -> tuple[str, int]:
    match = _NAME.fullmatch(tensor_name)
    return (match[1], int(match[2])) if match else (tensor_name, 0)


def decode_vectors(data: bytes, shape: list[int]) -> Array:
    """Parse vectors from TSV or, failing that, from raw float32 if its size fits `shape`."""
    try:
        if not data.strip():
            return np.empty((0, 0), np.float32)
        lines = [line.rstrip() for line in _lines(data)]
        return np.loadtxt(lines, np.float64, delimiter="\t", comments=None, ndmin=2)
    except ValueError:
        if len(shape) == 2 and math.prod(shape) * 4 == len(data):
            return np.frombuffer(data, "<f4").reshape(shape).copy()
        raise


def decode_labels(data: bytes, count: int) -> tuple[list[str] | list[list[str]], list[str] | None]:
    """Return the labels of `count` vectors, and their header or None."""
    if b"\0" in data:
        raise DecodeError("its labels are not UTF-8, which is all that TensorBoard reads")
    lines = _lines(data, errors="backslashreplace")
    while len(lines) > count and not lines[-1].strip():
        lines.pop()
    if len(lines) == count + 1:
        header, *rows = (line.split("\t") for line in lines)
        return rows, header
    if len(lines) != count:
        raise DecodeError(f"{len(lines)} lines of labels for {count} vectors")
    return lines, None


def _lines(data: bytes, errors: str = "strict") -> list[str]:
    return [line.rstrip("\n") for line in io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", errors)]
