"""An ONNX model's graph."""

from __future__ import annotations

import contextlib
import os
from typing import Any

from eventio.errors import InputError
from eventio.kinds.graph import Graph, Node
from eventio.kinds.graph.shape import Shape
from eventio.lazy import require
from eventio.storage import locate_file
from eventio.text import describe


def convert(model: Any) -> Graph:
    onnx = require("onnx", "onnx")
    if isinstance(model, str | os.PathLike):
        model = b"".join(locate_file(model).chunks())
    try:
        model = model if hasattr(model, "graph") else onnx.load_model_from_string(model)
    except Exception as error:
        raise InputError(f"expected an ONNX model or its path, got {describe(model)}") from error
    with contextlib.suppress(Exception):  # a custom op stops inference, and the rest still draws
        model = onnx.shape_inference.infer_shapes(model)
    return _Converter(onnx, model.graph).graph()


class _Converter:
    """Converts ONNX's graph, whose edges have names, to TensorBoard's, whose nodes must."""

    def __init__(self, onnx: Any, graph: Any) -> None:
        self._onnx, self._graph = onnx, graph
        described = (*graph.input, *graph.value_info, *graph.output)
        self._shapes = {value.name: _shape(value.type.tensor_type) for value in described}
        self._shapes |= {value.name: Shape(tuple(value.dims)) for value in graph.initializer}
        self._producers: dict[str, str] = {}
        self._nodes: dict[str, Node] = {}

    def graph(self) -> Graph:
        graph = self._graph
        for value in graph.initializer:
            self._add(value.name, "Const", [], [value.name])
        for value in graph.input:
            if value.name not in self._producers:
                self._add(value.name, "Input", [], [value.name])
        for node in graph.node:
            attrs = {attribute.name: self._attribute(attribute) for attribute in node.attribute}
            self._add(node.name or node.op_type, node.op_type, node.input, node.output, attrs)
        for value in graph.output:
            self._add(f"output/{value.name}", "Output", [value.name], [])
        return Graph(self._nodes.values())

    def _add(
        self, wanted: str, op: str, inputs: Any, outputs: Any, attrs: dict[str, Any] | None = None
    ) -> None:
        name = wanted.strip("/").replace(":", "_") or op
        while name in self._nodes:
            name = f"{name}_{len(self._nodes)}"
        sources = [self._producers.get(edge, edge) for edge in inputs if edge]
        shapes = [self._shapes.get(edge) for edge in outputs]
        self._nodes[name] = Node(name, op, sources, attrs=attrs, output_shapes=shapes)
        for index, edge in enumerate(outputs):
            self._producers[edge] = f"{name}:{index}" if index else name

    def _attribute(self, attribute: Any) -> Any:
        value = self._onnx.helper.get_attribute_value(attribute)
        first = value[0] if isinstance(value, list) and value else value
        return f"<{type(first).__name__}>" if hasattr(first, "DESCRIPTOR") else value


def _shape(tensor_type: Any) -> Shape:
    if not tensor_type.HasField("shape"):
        return Shape(None)
    dims = tensor_type.shape.dim
    sizes = tuple(dim.dim_value if dim.HasField("dim_value") else None for dim in dims)
    names = tuple(dim.dim_param for dim in dims)
    return Shape(sizes, names if any(names) else ())
