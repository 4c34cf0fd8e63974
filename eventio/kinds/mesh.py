"""Meshes and point clouds. Each part is a tensor under a tag of its own."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from eventio.arrays import Array, to_array, to_numbers
from eventio.errors import InputError
from eventio.kinds.base import DecodeError, Value, Warn
from eventio.kinds.entry import Entry
from eventio.kinds.tensor_proto import decode_numbers, tensor_fields
from eventio.limits import Limits, check_size
from eventio.pickling import public
from eventio.proto.plugins_pb2 import MeshPluginData

VERTEX, FACE, COLOR = MeshPluginData.VERTEX, MeshPluginData.FACE, MeshPluginData.COLOR
_DTYPES: dict[int, Any] = {VERTEX: np.float32, FACE: np.int32, COLOR: np.uint8}
_ALL_PARTS = 1 << VERTEX | 1 << FACE | 1 << COLOR


@public
@dataclass(slots=True, eq=False, repr=False)
class Mesh(Value):
    """A batch of meshes or point clouds. The arrays have shape batch × N × 3."""

    kind = "mesh"

    vertices: Array
    faces: Array | None
    colors: Array | None
    config: dict[str, Any]

    def _brief(self) -> str:
        faces = 0 if self.faces is None else self.faces.shape[1]
        return f"{len(self.vertices)} × {self.vertices.shape[1]:,} vertices, {faces:,} faces"


def check(vertices: Any, faces: Any, colors: Any, limits: Limits, warn: Warn) -> dict[int, Array]:
    parts: dict[int, Array] = {VERTEX: _batch(vertices, "vertices", 4, limits)}
    if faces is not None:
        parts[FACE] = _batch(faces, "faces", 4, limits)
        if not np.array_equal(_typed(parts)[FACE], parts[FACE]):
            warn("the indices of faces are cut to int32")
    if colors is not None:
        shades = _batch(colors, "colors", 1, limits)
        if shades.dtype.kind == "f" and shades.size and 0 < shades.max() <= 1:
            warn("colours from 0 to 1 are scaled to 0 to 255")
            shades = shades * 255 + 0.5
        elif not ((shades >= 0) & (shades <= 255)).all():
            warn("colours outside 0 to 255 are clipped")
        parts[COLOR] = np.nan_to_num(shades.astype(np.float32)).clip(0, 255)
    return _typed(parts)


def _typed(parts: dict[int, Array]) -> dict[int, Array]:
    with np.errstate(invalid="ignore", over="ignore"):
        return {part: array.astype(_DTYPES[part]) for part, array in parts.items()}


def _batch(value: Any, what: str, item_size: int, limits: Limits) -> Array:
    array = to_numbers(value)
    check_size(f"the array of {what}", array.size * item_size, limits)
    if array.ndim not in (2, 3):
        raise InputError(f"{what} have shape {array.shape}; use (N, 3) or (batch, N, 3)")
    return array if array.ndim == 3 else array[None]


def config_text(config: Any) -> str:
    try:
        return json.dumps(config or {}, sort_keys=True, default=lambda x: to_array(x).tolist())
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"config_dict does not convert to JSON: {error}") from None


def encode(name: str, parts: dict[int, Array], config: str) -> dict[str, bytes]:
    """Return the encoded `Summary.Value` fields of each part of a mesh, by the part's tag."""
    encoded = {}
    for part, array in parts.items():
        content = MeshPluginData(
            name=name,
            content_type=MeshPluginData.Part.Name(part),
            json_config=config,
            shape=array.shape,
            components=sum(1 << part for part in parts),
        )
        encoded[part_tag(name, part)] = tensor_fields(array, "mesh", content.SerializeToString())
    return encoded


def part_tag(name: str, part: int) -> str:
    return f"{name}_{MeshPluginData.Part.Name(part)}"


class Assembler:
    """Joins parts into meshes. torch puts them in one event, and TensorFlow in one each."""

    def __init__(self) -> None:
        self.waiting: dict[str, tuple[Entry, dict[int, Array], dict[str, Any]]] = {}

    def decode(self, entry: Entry, limits: Limits) -> Iterator[Mesh]:
        content = MeshPluginData.FromString(entry.metadata.plugin_data.content)
        array = decode_numbers(entry.source.tensor, limits)
        if array.ndim != 3 or content.content_type not in _DTYPES:
            raise DecodeError("a mesh's part is vertices, faces or colours, with three dimensions")
        config = json.loads(content.json_config or "{}")
        if entry.tag in self.waiting:
            first, parts, _ = self.waiting[entry.tag]
            if first.step != entry.step or content.content_type in parts:
                yield self._release(entry.tag)
        _, parts, _ = self.waiting.setdefault(entry.tag, (entry, {}, config))
        parts[content.content_type] = array
        if sum(1 << part for part in parts) == (content.components or _ALL_PARTS):
            yield self._release(entry.tag)

    def finish(self) -> list[Mesh]:
        """Return the meshes that still lack a part, and stop waiting for them."""
        return [self._release(tag) for tag in list(self.waiting)]

    def _release(self, tag: str) -> Mesh:
        entry, parts, config = self.waiting.pop(tag)
        parts = _typed({VERTEX: np.empty((0, 0, 3)), **parts})
        return Mesh(*entry.where, parts[VERTEX], parts.get(FACE), parts.get(COLOR), config)
