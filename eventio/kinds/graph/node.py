"""The nodes of a graph, with their attributes and shapes as Python values."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from eventio.arrays import to_array
from eventio.errors import InputError
from eventio.kinds.tensor_proto import decode_tensor, dtype_name, encode_tensor
from eventio.limits import DEFAULT_LIMITS, Limits
from eventio.proto.graph_pb2 import AttrValue, NodeDef
from eventio.proto.tensor_pb2 import TensorProto, TensorShapeProto
from eventio.text import describe

if TYPE_CHECKING:
    from eventio.kinds.graph import RemoteGraph

_OUTPUT_SHAPES = "_output_shapes"
_REMOTE_INFO = "serialized_remote_fused_graph_execute_info"
_LIST_FIELDS = ("s", "i", "f", "b", "type", "shape", "tensor", "func")


@dataclass(frozen=True, slots=True, eq=False)
class Shape:
    """`dims` is None if the rank is unknown, and holds None for each unknown size.

    `names` has a name for each dimension, or is empty if none has one. A shape without names
    equals the tuple of its sizes.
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


def _to_shape(shape: Shape | Iterable[int | str | None] | None) -> Shape:
    """A string in a sequence is a dimension with that name and an unknown size."""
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


def _encode_shape(shape: Shape) -> TensorShapeProto:
    message = TensorShapeProto(unknown_rank=shape.dims is None)
    for index, size in enumerate(shape.dims or ()):
        name = shape.names[index] if shape.names else ""
        message.dim.add(size=-1 if size is None else size, name=name)
    return message


class Attributes(Mapping[str, Any]):
    """A node's attributes, each decoded when asked for: constants can be large."""

    def __init__(self, node: NodeDef, limits: Limits) -> None:
        self._node, self._limits = node, limits

    def __getitem__(self, name: str) -> Any:
        if name not in self._node.attr:
            raise KeyError(name)
        return self._decode(self._node.attr[name])

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._node.attr))

    def __len__(self) -> int:
        return len(self._node.attr)

    def __repr__(self) -> str:
        return f"<attributes {', '.join(self)}>"

    def _decode(self, attribute: AttrValue) -> Any:
        form = attribute.WhichOneof("value")
        if form == "list":
            items = ((name, x) for name in _LIST_FIELDS for x in getattr(attribute.list, name))
            return [self._decode_item(name, item) for name, item in items]
        return form and self._decode_item(form, getattr(attribute, form))

    def _decode_item(self, form: str, item: Any) -> Any:
        try:
            if form == "s":
                return item.decode()
            if form == "tensor":
                return decode_tensor(item, self._limits)
        except ValueError:
            return item  # bytes that are no text, or a tensor that has no array form
        if form == "func":
            attributes = {name: self._decode(value) for name, value in sorted(item.attr.items())}
            return {"name": item.name, "attrs": attributes}
        return (
            dtype_name(item) if form == "type" else decode_shape(item) if form == "shape" else item
        )


def _encode_attribute(value: Any, attribute: AttrValue) -> None:
    if isinstance(value, list | tuple):
        items = [_encode_item(item) for item in value]
        if len({form for form, _ in items}) <= 1:
            attribute.list.SetInParent()
            for form, item in items:
                getattr(attribute.list, form).append(item)
            return
    form, item = _encode_item(value)
    attribute.CopyFrom(AttrValue(**{form: item}))


def _encode_item(value: Any) -> tuple[str, Any]:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Shape):
        return "shape", _encode_shape(value)
    if hasattr(value, "__array__"):
        return "tensor", TensorProto.FromString(encode_tensor(to_array(value)))
    too_long = isinstance(value, int) and abs(value) >= 1 << 63
    for form, type_ in (("b", bool), ("i", int), ("f", float), ("s", bytes)):
        if isinstance(value, type_) and not too_long:
            return form, value
    return "s", str(value).encode(errors="backslashreplace")


class Node:
    """One operation. A "/" in its name nests it, and an input "name:1" is a second output."""

    __match_args__ = ("name", "op", "inputs")

    def __init__(
        self,
        name: str,
        op: str,
        inputs: str | Iterable[str] = (),
        *,
        control_inputs: str | Iterable[str] = (),
        device: str = "",
        attrs: Mapping[str, Any] | None = None,
        output_shapes: Sequence[Shape | Iterable[int | str | None] | None] = (),
    ) -> None:
        def listed(names: str | Iterable[str]) -> list[str]:
            return [names] if isinstance(names, str) else list(names)

        try:
            sources = listed(inputs) + ["^" + source for source in listed(control_inputs)]
            self.proto = NodeDef(name=name, op=op, input=sources, device=device)
            for key, value in (attrs or {}).items():
                _encode_attribute(value, self.proto.attr[key])
            if output_shapes:
                shapes = [_to_shape(shape) for shape in output_shapes]
                _encode_attribute(shapes, self.proto.attr[_OUTPUT_SHAPES])
        except (TypeError, ValueError) as error:
            raise InputError(f"node {describe(name)}: {error}") from None
        self._limits = DEFAULT_LIMITS

    @classmethod
    def _wrap(cls, message: NodeDef, limits: Limits) -> Node:
        node = cls.__new__(cls)
        node.proto, node._limits = message, limits
        return node

    @property
    def name(self) -> str:
        return self.proto.name

    @property
    def op(self) -> str:
        return self.proto.op

    @property
    def device(self) -> str:
        return self.proto.device

    @property
    def inputs(self) -> list[str]:
        return [name for name in self.proto.input if not name.startswith("^")]

    @property
    def control_inputs(self) -> list[str]:
        return [name[1:] for name in self.proto.input if name.startswith("^")]

    @property
    def attrs(self) -> Mapping[str, Any]:
        return Attributes(self.proto, self._limits)

    @property
    def output_shapes(self) -> list[Shape]:
        if _OUTPUT_SHAPES not in self.proto.attr:
            return []
        return [decode_shape(shape) for shape in self.proto.attr[_OUTPUT_SHAPES].list.shape]

    @property
    def remote_graph(self) -> RemoteGraph | None:
        """What a RemoteFusedGraphExecute node runs."""
        from eventio.kinds.graph import decode_remote

        if _REMOTE_INFO not in self.proto.attr:
            return None
        return decode_remote(self.name, self.proto.attr[_REMOTE_INFO].s, self._limits)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and self.proto == other.proto

    def __repr__(self) -> str:
        return f"Node({self.name!r}, {self.op!r}, {self.inputs!r})"
