"""Totals from a TensorFlow memory log."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from eventio.errors import InputError
from eventio.kinds.graph.shape import Shape, decode_shape
from eventio.kinds.tensor_proto import dtype_name
from eventio.pickling import public
from eventio.proto import memory_pb2 as pb


@public
@dataclass(slots=True)
class AllocatorUsage:
    """How much memory one allocator handed out: in all, at its peak, and at the log's end."""

    allocations: int = 0
    total_bytes: int = 0
    peak_bytes: int = 0
    live_bytes: int = 0  # at the end of the log


@public
@dataclass(slots=True)
class KernelUsage:
    """How much memory one kernel asked for.

    `dtype` and `shape` are those of its largest allocation, and None for a raw buffer.
    """

    allocations: int = 0
    total_bytes: int = 0
    largest_bytes: int = 0
    dtype: str | None = None
    shape: Shape | None = None


@public
@dataclass(slots=True)
class MemoryReport:
    """The use of memory in a TensorFlow memory log, by allocator and by kernel.

    `kernels` has the one with the largest allocation first.

    `untracked` counts allocations with no id. Their release cannot be told, so they are in the
    totals but in neither the peak nor the live bytes.
    """

    allocators: dict[str, AllocatorUsage] = field(default_factory=dict)
    kernels: dict[str, KernelUsage] = field(default_factory=dict)
    untracked: int = 0


def memory_report(messages: Iterable[Any]) -> MemoryReport:
    """Add up the messages that `read_memory_log` yields."""
    if isinstance(messages, str) or not isinstance(messages, Iterable):
        raise InputError("memory_report takes messages: memory_report(read_memory_log(path))")
    ledger = _Ledger()
    for message in messages:
        match message:
            case pb.MemoryLogTensorAllocation(tensor=tensor):
                block = tensor.allocation_description
                size = block.allocated_bytes or block.requested_bytes
                ledger.allocate(block, size, message.kernel_name, tensor)
            case pb.MemoryLogRawAllocation():
                ledger.allocate(message, message.num_bytes, message.operation, None)
            # A deferred release is logged once more, when it happens.
            case pb.MemoryLogTensorDeallocation() | pb.MemoryLogRawDeallocation(deferred=False):
                ledger.release(message)
    report = ledger.report
    report.kernels = dict(sorted(report.kernels.items(), key=lambda item: -item[1].largest_bytes))
    return report


class _Ledger:
    def __init__(self) -> None:
        self.report = MemoryReport()
        self._live: dict[tuple[str, int], int] = {}

    def allocate(self, block: Any, size: int, kernel_name: str, tensor: Any) -> None:
        key = block.allocator_name, block.allocation_id
        if key in self._live or not (size or block.allocation_id):
            return  # a buffer that a second tensor now wraps, or an empty tensor that has none
        allocator = self.report.allocators.setdefault(block.allocator_name, AllocatorUsage())
        kernel = self.report.kernels.setdefault(kernel_name, KernelUsage())
        for usage in (allocator, kernel):
            usage.allocations += 1
            usage.total_bytes += size
        if size > kernel.largest_bytes:
            kernel.largest_bytes, kernel.dtype, kernel.shape = size, None, None
            if tensor is not None:
                kernel.dtype, kernel.shape = dtype_name(tensor.dtype), decode_shape(tensor.shape)
        if block.allocation_id:
            self._live[key] = size
            allocator.live_bytes += size
            allocator.peak_bytes = max(allocator.peak_bytes, allocator.live_bytes)
        else:
            self.report.untracked += 1

    def release(self, block: Any) -> None:
        if size := self._live.pop((block.allocator_name, block.allocation_id), 0):
            self.report.allocators[block.allocator_name].live_bytes -= size
