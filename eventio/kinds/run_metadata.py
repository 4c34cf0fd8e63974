"""Traces: what one run of a graph cost, and the graphs that it ran."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from eventio.errors import InputError
from eventio.kinds import graph
from eventio.kinds.base import Value, Warn
from eventio.kinds.entry import Entry
from eventio.kinds.graph import Graph
from eventio.kinds.tensor_proto import decode_blob
from eventio.limits import DEFAULT_LIMITS, Limits
from eventio.pickling import public
from eventio.proto import trace_pb2
from eventio.text import describe

_SHORT_DEVICE = re.compile(r"(.*/)?(\w+?)(?::(\d+))?")

public(trace_pb2.RunMetadata)  # it is pickled with our own RunMetadata


@public
@dataclass(frozen=True, slots=True)
class OpStats:
    """One execution of one node."""

    name: str
    start_micros: int
    duration_micros: int
    device: str = "/device:CPU:0"
    memory_bytes: int = 0
    op: str = ""
    thread: int = 0


@public
@dataclass(frozen=True, slots=True)
class FunctionGraphs:
    """A traced function before and after optimisation, and as split over devices."""

    pre_optimization: Graph
    post_optimization: Graph
    partitions: list[Graph]


@public
@dataclass(slots=True, eq=False, repr=False, init=False)
class RunMetadata(Value):
    """A trace read from a log, or built by hand from `OpStats`."""

    kind = "run_metadata"

    proto: trace_pb2.RunMetadata
    _limits: Limits

    def __init__(self, ops: Iterable[OpStats] = ()) -> None:
        self.run, self.tag, self.step, self.wall_time = ".", "", 0, 0.0
        self.proto, self._limits = trace_pb2.RunMetadata(), DEFAULT_LIMITS
        devices: dict[str, trace_pb2.DeviceStepStats] = {}
        for op in ops:
            if not isinstance(op, OpStats):
                raise InputError(f"RunMetadata takes a list of OpStats, not {describe(op)}")
            if op.device not in devices:
                devices[op.device] = self.proto.step_stats.dev_stats.add(device=op.device)
            stats = devices[op.device].node_stats.add(
                node_name=op.name,
                all_start_micros=round(op.start_micros),
                all_end_rel_micros=round(op.duration_micros),
                op_end_rel_micros=round(op.duration_micros),
                timeline_label=op.op and f"{op.name} = {op.op}()",
                thread_id=op.thread,
            )
            if op.memory_bytes:
                stats.memory.add(total_bytes=op.memory_bytes)

    @property
    def ops(self) -> list[OpStats]:
        return [
            OpStats(
                stats.node_name,
                stats.all_start_micros,
                stats.all_end_rel_micros,
                device.device,
                sum(memory.total_bytes for memory in stats.memory),
                stats.timeline_label.partition(" = ")[2].partition("(")[0],
                stats.thread_id,
            )
            for device in self.proto.step_stats.dev_stats
            for stats in device.node_stats
        ]

    @property
    def devices(self) -> dict[str, tuple[int, int]]:
        """Each device's total microseconds and total bytes."""
        totals: dict[str, tuple[int, int]] = {}
        for op in self.ops:
            micros, size = totals.get(op.device, (0, 0))
            totals[op.device] = micros + op.duration_micros, size + op.memory_bytes
        return totals

    @property
    def function_graphs(self) -> list[FunctionGraphs]:
        return [
            FunctionGraphs(
                self._graph(function.pre_optimization_graph),
                self._graph(function.post_optimization_graph),
                [self._graph(partition) for partition in function.partition_graphs],
            )
            for function in self.proto.function_graphs
        ]

    @property
    def partition_graphs(self) -> list[Graph]:
        return [self._graph(partition) for partition in self.proto.partition_graphs]

    @property
    def cost_graph(self) -> trace_pb2.CostGraphDef:
        return self.proto.cost_graph

    def to_chrome_trace(self) -> dict[str, Any]:
        """Return JSON data for Perfetto or chrome://tracing. Each device is a process."""
        events: list[dict[str, Any]] = []
        processes: dict[str, int] = {}
        lanes: dict[str, list[int]] = {}
        for op in sorted(self.ops, key=lambda op: op.start_micros):
            if op.device not in processes:
                pid = processes[op.device] = len(processes) + 1
                name = {"name": op.device}
                events.append({"ph": "M", "name": "process_name", "pid": pid, "args": name})
            # Viewers drop slices that overlap on one track, so each op takes a lane that is free.
            busy_until = lanes.setdefault(op.device, [])
            free = (lane for lane, end in enumerate(busy_until) if end <= op.start_micros)
            lane, duration = next(free, len(busy_until)), max(op.duration_micros, 0)
            busy_until[lane : lane + 1] = [op.start_micros + duration]
            pid = processes[op.device]
            events.append(
                {
                    "ph": "X",
                    "name": op.name,
                    "cat": op.op or "op",
                    "pid": pid,
                    "tid": pid * 1000 + lane,
                    "ts": op.start_micros,
                    "dur": duration,
                    "args": {"op": op.op, "bytes": op.memory_bytes, "thread": op.thread},
                }
            )
        return {"traceEvents": events}

    def _graph(self, message: Any) -> Graph:
        return graph.wrap(message, (self.run, self.tag, self.step, self.wall_time), self._limits)

    def _brief(self) -> str:
        ops = sum(len(device.node_stats) for device in self.proto.step_stats.dev_stats)
        return f"{ops:,} timed ops, {len(self.proto.function_graphs)} functions"


def spell_out_devices(message: trace_pb2.RunMetadata, warn: Warn) -> None:
    """Respell short device names such as "cpu": TensorBoard ignores their statistics."""
    for device in message.step_stats.dev_stats:
        short = _SHORT_DEVICE.fullmatch(device.device)
        if short and "device:" not in device.device and "stream" not in device.device:
            full = f"{short[1] or '/'}device:{short[2].upper()}:{short[3] or 0}"
            warn("device names are spelled out for TensorBoard", f"{device.device} as {full}")
            device.device = full


def decode(entry: Entry, limits: Limits) -> Iterator[RunMetadata]:
    if entry.form == "tagged_run_metadata":
        data = entry.source.tagged_run_metadata.run_metadata
    else:
        data = decode_blob(entry.source.tensor, limits)
    value = RunMetadata()
    value.run, value.tag, value.step, value.wall_time = entry.where
    value.proto, value._limits = trace_pb2.RunMetadata.FromString(data), limits
    yield value
