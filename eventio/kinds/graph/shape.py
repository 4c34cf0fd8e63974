"""The shape of a tensor in a graph."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from eventio.errors import InputError
from eventio.pickling import public
from eventio.proto.tensor_pb2 import TensorShapeProto


@public
@dataclass(frozen=True, slots=True, eq=False)
class Shape:
    """The shape of a tensor in a graph.

    `dims` is None if the rank is unknown, and holds None for each unknown size. `names` has a name
    for each dimension, or is empty if none has one. A shape without names equals the tuple of its
    sizes.
    """

    dims: tuple[int | None, ...] | None
    names: tuple[str, ...] = ()

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Shape):
            return (self.dims, self.names) == (other.dims, other.names)
        return not self.names and isinstance(other, tuple) and self.dims == other

    def __hash__(self) -> int:
        return hash(self.dims)

    def __str__(self) -> str:
        if self.dims is None:
            return "[...]"
        sizes = ["?" if size is None else str(size) for size in self.dims]
        for index, name in enumerate(self.names):
            sizes[index] = f"{name}={sizes[index]}" if name else sizes[index]
        return f"[{', '.join(sizes)}]"


def decode_shape(message: TensorShapeProto) -> Shape:
    if message.unknown_rank:
        return Shape(None)
    names = tuple(dim.name for dim in message.dim)
    sizes = tuple(None if dim.size < 0 else dim.size for dim in message.dim)
    return Shape(sizes, names if any(names) else ())


def to_shape(shape: Shape | Iterable[int | str | None] | None) -> Shape:
    """Convert a user's shape to a `Shape`. A string is a named dimension of unknown size."""
    if shape is None or isinstance(shape, Shape):
        return shape or Shape(None)
    if not isinstance(shape, Iterable):
        raise InputError(
            f"output_shapes has a shape for each output, as in [(8, 3)], not {shape!r}"
        )
    dims = list(shape)
    names = tuple(dim if isinstance(dim, str) else "" for dim in dims)
    sizes = tuple(
        None if dim is None or isinstance(dim, str) or dim < 0 else int(dim) for dim in dims
    )
    return Shape(sizes, names if any(names) else ())


def encode_shape(shape: Shape) -> TensorShapeProto:
    message = TensorShapeProto(unknown_rank=shape.dims is None)
    for index, size in enumerate(shape.dims or ()):
        name = shape.names[index] if shape.names else ""
        message.dim.add(size=-1 if size is None else size, name=name)
    return message
