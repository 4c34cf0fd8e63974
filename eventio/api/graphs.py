"""`summarize_graphs`: what graphs are made of, and where traces spent their time."""

from __future__ import annotations

import collections
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from eventio.api.stream import NOT_FOR_STREAMS, read
from eventio.counts import checked_count
from eventio.kinds.graph import Graph
from eventio.kinds.run_metadata import OpStats, RunMetadata
from eventio.loading.options import Paths, ReadKeywords, takes_read_keywords
from eventio.pickling import public

if TYPE_CHECKING:
    from typing_extensions import Unpack

# TensorFlow writes a run's graph in two carriers, and traces its helper functions again and again.
_REPEAT_WINDOW = 64


@public
@dataclass(slots=True)
class GraphSummary:
    """What `summarize_graphs` says about one graph.

    `ops` has the most common operations and `functions` the largest functions, each with its number
    of nodes.
    """

    kind: str
    run: str
    tag: str
    step: int
    nodes: int
    distinct_ops: int
    ops: dict[str, int]
    function_count: int
    functions: dict[str, int]


@public
@dataclass(slots=True)
class TraceSummary:
    """What `summarize_graphs` says about one trace.

    `devices` has each device's total "micros" and "bytes", and `slowest` the slowest operations.
    """

    kind: str
    run: str
    tag: str
    step: int
    devices: dict[str, dict[str, int]]
    slowest: list[OpStats]


@public
@dataclass(slots=True)
class GraphReport:
    """What `summarize_graphs` returns: a summary of each graph and each timed trace.

    `largest_graph` and `last_trace` are those values themselves, or None if the logs have none.
    """

    summaries: list[GraphSummary | TraceSummary] = field(default_factory=list)
    largest_graph: Graph | None = None
    last_trace: RunMetadata | None = None  # of those that have times


@takes_read_keywords(but=NOT_FOR_STREAMS)
def summarize_graphs(
    path: Paths, *, top: int = 10, **keywords: Unpack[ReadKeywords]
) -> GraphReport:
    """Summarise each graph and each timed trace. Each ranking has the `top` entries."""
    report, top = GraphReport(), checked_count("top", top, 0)
    for value in read(path, kinds=(Graph, RunMetadata), **keywords):
        if isinstance(value, Graph):
            if not report.largest_graph or len(value.nodes) >= len(report.largest_graph.nodes):
                report.largest_graph = value
            summary = _of_graph(value, top)
            if summary not in report.summaries[-_REPEAT_WINDOW:]:
                report.summaries.append(summary)
        elif isinstance(value, RunMetadata) and value.ops:
            report.last_trace = value
            report.summaries.append(_of_trace(value, top))
    return report


def _of_graph(graph: Graph, top: int) -> GraphSummary:
    ops = collections.Counter(node.op for node in graph.nodes)
    functions = collections.Counter({name: len(x.nodes) for name, x in graph.functions.items()})
    return GraphSummary(
        *(graph.kind, graph.run, graph.tag, graph.step),
        nodes=len(graph.nodes),
        distinct_ops=len(ops),
        ops=dict(ops.most_common(top)),
        function_count=len(functions),
        functions=dict(functions.most_common(top)),
    )


def _of_trace(trace: RunMetadata, top: int) -> TraceSummary:
    slowest = sorted(trace.ops, key=lambda op: -op.duration_micros)[:top]
    devices = {name: {"micros": x[0], "bytes": x[1]} for name, x in trace.devices.items()}
    return TraceSummary(trace.kind, trace.run, trace.tag, trace.step, devices, slowest)
