"""The graph that a TorchScript module carries, for when there is no example to run it on."""

from __future__ import annotations

from typing import Any

import torch

from eventio.kinds.graph import Graph, Node


def convert(module: Any) -> Graph:
    """Convert a module's graph. Constants, lists and lookups of non-tensors get no nodes.

    A list passes its items on to whichever node uses it.
    """
    graph, top = module.inlined_graph, module.original_name
    nodes: list[Node] = []
    sources: dict[int, list[str]] = {}  # by value
    paths: dict[int, str] = {}  # of the module, and of the attributes below it

    def inputs(values: Any) -> list[str]:
        return [name for value in values for name in sources.get(value.unique(), ())]

    def add(name: str, op: str, needs: list[str], outputs: list[Any]) -> None:
        shapes = [x.type().sizes() if _is_tensor(x) else None for x in outputs]
        nodes.append(Node(name, op, needs, output_shapes=shapes))
        for index, value in enumerate(outputs):
            sources[value.unique()] = [f"{name}:{index}" if index else name]

    itself, *arguments = graph.inputs()
    paths[itself.unique()] = top
    for argument in arguments:
        add(f"input/{argument.debugName()}", "Input", [], [argument])
    for number, node in enumerate(graph.nodes()):
        op, outputs = node.kind().rpartition("::")[2], list(node.outputs())
        if op == "GetAttr":
            path = f"{paths.get(node.input().unique(), top)}/{node.s('name')}"
            if _is_tensor(node.output()):
                add(f"{path}#{number}", "Parameter", [], outputs)
            paths[node.output().unique()] = path
        elif op in ("Constant", "ListConstruct", "TupleConstruct"):
            sources[node.output().unique()] = inputs(node.inputs())
        else:
            # A scope reads as "__module.a/__module.a.b".
            scope = node.scopeName().rpartition("/")[2].split(".")[1:]
            add("/".join([top, *scope, f"{op}#{number}"]), op, inputs(node.inputs()), outputs)
    nodes.append(Node("output/result", "Output", inputs(graph.outputs())))
    return Graph(nodes)


def _is_tensor(value: Any) -> bool:
    return isinstance(value.type(), torch.TensorType)
