"""A node's attributes as Python values."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from eventio.arrays import to_array
from eventio.kinds.graph.shape import Shape, decode_shape, encode_shape
from eventio.kinds.tensor_proto import decode_tensor, dtype_name, encode_tensor
from eventio.limits import Limits
from eventio.proto.graph_pb2 import AttrValue, NodeDef
from eventio.proto.tensor_pb2 import TensorProto

_LIST_FIELDS = ("s", "i", "f", "b", "type", "shape", "tensor", "func")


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


def encode_attribute(value: Any, attribute: AttrValue) -> None:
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
        return "shape", encode_shape(value)
    if hasattr(value, "__array__"):
        return "tensor", TensorProto.FromString(encode_tensor(to_array(value)))
    too_long = isinstance(value, int) and abs(value) >= 1 << 63
    for form, type_ in (("b", bool), ("i", int), ("f", float), ("s", bytes)):
        if isinstance(value, type_) and not too_long:
            return form, value
    return "s", str(value).encode(errors="backslashreplace")
