"""Computation graphs. A node can hold a graph in turn, so the two types share this module."""

from __future__ import annotations

import collections
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from google.protobuf.message import DecodeError as ProtobufError

from eventio.errors import Damage, DamagedFileError, InputError, Reason, UnknownNameError
from eventio.kinds.base import Value
from eventio.kinds.entry import Entry
from eventio.kinds.graph import keras
from eventio.kinds.graph.attributes import Attributes, encode_attribute
from eventio.kinds.graph.shape import Shape, decode_shape, to_shape
from eventio.kinds.tensor_proto import decode_blob, dtype_name
from eventio.limits import DEFAULT_LIMITS, Limits
from eventio.pickling import public
from eventio.proto.graph_pb2 import FunctionDef, GraphDef, MetaGraphEnvelope, NodeDef
from eventio.text import describe, no_such, printable

Where = tuple[str, str, int, float]
_NOWHERE: Where = (".", "", 0, 0.0)
_OUTPUT_SHAPES = "_output_shapes"
_REMOTE_INFO = "serialized_remote_fused_graph_execute_info"

for _message in (FunctionDef, GraphDef, NodeDef):  # they are pickled with the classes below
    public(_message)


@public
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
                encode_attribute(value, self.proto.attr[key])
            if output_shapes:
                shapes = [to_shape(shape) for shape in output_shapes]
                encode_attribute(shapes, self.proto.attr[_OUTPUT_SHAPES])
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
        if _REMOTE_INFO not in self.proto.attr:
            return None
        return _decode_remote(self.name, self.proto.attr[_REMOTE_INFO].s, self._limits)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and self.proto == other.proto

    def __repr__(self) -> str:
        return f"Node({self.name!r}, {self.op!r}, {self.inputs!r})"


@public
@dataclass(frozen=True, slots=True, repr=False)
class Function:
    """An entry of a graph's library."""

    name: str
    inputs: list[str]
    outputs: list[str]
    nodes: list[Node]
    proto: FunctionDef

    def __repr__(self) -> str:
        return f"Function({self.name!r}, {len(self.nodes)} nodes)"


@public
@dataclass(slots=True, eq=False, repr=False, init=False)
class Graph(Value):
    """A graph read from a log, or built by hand from nodes. `graph[name]` is a node."""

    kind = "graph"

    proto: GraphDef
    nodes: list[Node]
    functions: dict[str, Function]
    keras_model: dict[str, Any] | None  # the parsed JSON, if the graph came as a Keras model

    def __init__(self, nodes: Iterable[Node] = ()) -> None:
        nodes = list(nodes)
        if not all(isinstance(node, Node) for node in nodes):
            raise InputError(f"a Graph takes a list of Node objects, not {describe(nodes)}")
        for name, count in collections.Counter(node.name for node in nodes).most_common(1):
            if count > 1:
                raise InputError(f"{count} nodes are named {name!r}; names must be unique")
        self._adopt(GraphDef(node=[node.proto for node in nodes]), _NOWHERE, DEFAULT_LIMITS)

    def _adopt(self, message: GraphDef, where: Where, limits: Limits) -> None:
        self.run, self.tag, self.step, self.wall_time = where
        self.proto, self.keras_model = message, None
        self.nodes = [Node._wrap(node, limits) for node in message.node]
        self.functions = {}
        for function in message.library.function:
            signature = function.signature
            self.functions[signature.name] = Function(
                signature.name,
                [argument.name for argument in signature.input_arg],
                [argument.name for argument in signature.output_arg],
                [Node._wrap(node, limits) for node in function.node_def],
                function,
            )

    def __getitem__(self, name: str) -> Node:
        for node in self.nodes:
            if node.name == name:
                return node
        raise UnknownNameError(no_such("node", name, (node.name for node in self.nodes)))

    def __iter__(self) -> Iterator[Node]:
        return iter(self.nodes)

    def to_dot(self) -> str:
        """Return the graph in Graphviz's DOT language. Control edges are dashed."""
        numbers = {node.name: number for number, node in enumerate(self.nodes)}
        lines = ["digraph {", "  node [shape=box];"]
        for number, node in enumerate(self.nodes):
            label = _dot_label(node.name, node.op, " ".join(map(str, node.output_shapes)))
            lines.append(f"  n{number} [label={label}];")
        for number, node in enumerate(self.nodes):
            for source in node.proto.input:
                style = " [style=dashed]" if source.startswith("^") else ""
                name = source.removeprefix("^")
                if name not in numbers and name.rpartition(":")[2].isdigit():
                    name = name.rpartition(":")[0]
                if name not in numbers:
                    numbers[name] = len(self.nodes) + len(numbers)
                    lines.append(f"  n{numbers[name]} [label={_dot_label(name)}, style=dotted];")
                lines.append(f"  n{numbers[name]} -> n{number}{style};")
        return "\n".join([*lines, "}", ""])

    def _brief(self) -> str:
        functions = f", {len(self.functions)} functions" if self.functions else ""
        return f"{len(self.nodes):,} nodes{functions}"


def _dot_label(*lines: str) -> str:
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(printable(line).translate(escapes) for line in lines if line) + '"'


def wrap(message: GraphDef, where: Where, limits: Limits) -> Graph:
    graph = Graph.__new__(Graph)
    graph._adopt(message, where, limits)
    return graph


@public
@dataclass(frozen=True, slots=True)
class RemoteGraph:
    """What a RemoteFusedGraphExecute node runs. Each default is a dtype's name and a shape."""

    graph: Graph
    executor: str
    executor_parameters: bytes
    inputs: list[str]
    outputs: list[str]
    default_input_shapes: list[tuple[str, Shape]]
    default_output_shapes: list[tuple[str, Shape]]


def _decode_remote(node_name: str, data: bytes, limits: Limits) -> RemoteGraph:
    from eventio.proto.transfer_pb2 import RemoteFusedGraphExecuteInfo

    try:
        info = RemoteFusedGraphExecuteInfo.FromString(data)
    except ProtobufError as error:
        raise DamagedFileError(Damage(node_name, 0, 0, Reason.BAD_VALUE, str(error))) from None
    input_shapes, output_shapes = (
        [(dtype_name(default.dtype), decode_shape(default.shape)) for default in defaults]
        for defaults in (
            info.default_graph_input_tensor_shape,
            info.default_graph_output_tensor_shape,
        )
    )
    return RemoteGraph(
        wrap(info.remote_graph, _NOWHERE, limits),
        info.executor_name,
        info.serialized_executor_parameters,
        list(info.graph_input_node_name),
        list(info.graph_output_node_name),
        input_shapes,
        output_shapes,
    )


def decode(entry: Entry, limits: Limits) -> Iterator[Graph]:
    if entry.form == "graph_def":
        yield wrap(GraphDef.FromString(entry.source.graph_def), entry.where, limits)
    elif entry.form == "meta_graph_def":
        envelope = MetaGraphEnvelope.FromString(entry.source.meta_graph_def)
        yield wrap(envelope.graph_def, entry.where, limits)
    elif entry.plugin == "graph_keras_model":
        model = json.loads(decode_blob(entry.source.tensor, limits))
        graph = wrap(GraphDef(node=keras.layers(model)), entry.where, limits)
        graph.keras_model = model
        yield graph
    else:
        from eventio.proto.trace_pb2 import RunMetadata

        for graphs in RunMetadata.FromString(
            decode_blob(entry.source.tensor, limits)
        ).function_graphs:
            yield wrap(graphs.pre_optimization_graph, entry.where, limits)
