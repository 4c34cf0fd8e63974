"""A Keras model's JSON as a graph."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from eventio.kinds.base import DecodeError
from eventio.proto.graph_pb2 import NodeDef


def layers(model: Any) -> Iterator[NodeDef]:
    """Yield a node for each top-level layer of a Keras model."""
    try:
        config = model.get("config", {})
        listed = config if isinstance(config, list) else config.get("layers", [])
        names = [layer.get("name") or layer["config"]["name"] for layer in listed]
        known = set(names)
        for index, (name, layer) in enumerate(zip(names, listed, strict=True)):
            if "inbound_nodes" in layer:
                inputs = list(_layers_named_in(layer["inbound_nodes"], known))
            else:  # a Sequential model
                inputs = names[max(index - 1, 0) : index]
            yield NodeDef(name=name, op=layer["class_name"], input=inputs)
    except (AttributeError, LookupError, TypeError) as error:
        raise DecodeError(f"not a Keras model: {error!r}") from None


def _layers_named_in(inbound: Any, known: set[str]) -> Iterator[str]:
    """Yield the known layers that a layer's `inbound_nodes` refer to.

    Every version of Keras refers to an output as [layer, call, tensor, ...], at some depth.
    """
    match inbound:
        case [str(name), int(), int(), *_] if name in known:
            yield name
        case list() | dict():
            for item in inbound.values() if isinstance(inbound, dict) else inbound:
                yield from _layers_named_in(item, known)
