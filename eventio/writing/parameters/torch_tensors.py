"""Measuring torch's tensors on their devices.

A kernel for each tensor and statistic would be thousands of launches. So tensors are copied side by
side into a *batch* of bounded size, each padded with zeros to whole blocks, and a dozen kernels
reduce all its blocks at once. No step depends on a value, so nothing waits for the device.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from eventio.locality import NotLocalError, local_tensor
from eventio.writing import cuda
from eventio.writing.parameters.blocks import Measured, Rows, scale_bounds, split

# Elements in a batch. On a CPU it stays in the cache, and on a GPU it outweighs the launches.
_CPU_BATCH, _DEVICE_BATCH = 1 << 18, 1 << 24
# Elements in a block. Large tensors get wide ones, so that few rows travel.
_NARROW, _WIDE, _LARGE_TENSOR = 1 << 9, 1 << 15, 1 << 18


@dataclass(slots=True)
class _Batch:
    width: int
    padding: Any  # a block of zeros
    pieces: list[Any] = field(default_factory=list)
    owners: list[int] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)
    size: int = 0


class TorchTensors:
    def __init__(self) -> None:
        self._torch = torch = sys.modules["torch"]
        self._floats = {torch.float16, torch.bfloat16, torch.float32, torch.float64}
        self._open: dict[tuple[Any, Any, int], _Batch] = {}  # by device, dtype and width
        self._reduced: dict[Any, list[tuple[Any, _Batch]]] = {}  # by device

    def add(self, owner: int, tensor: Any, *, is_shard: bool) -> Measured:
        """Queue the work on one tensor. Raise `ValueError` if it has no values to read."""
        if hasattr(tensor, "placements"):
            try:
                tensor = local_tensor(tensor.detach())
            except NotLocalError:
                tensor, is_shard = tensor.detach().to_local(), True
        if self._torch.nn.parameter.is_lazy(tensor):
            return Measured(0)
        if tensor.is_meta:
            raise ValueError("it is on the meta device")
        if tensor.is_cuda and self._torch.cuda.is_current_stream_capturing():
            raise ValueError("a CUDA graph is being captured")
        size = tensor.numel()
        for values in self._stored_values(tensor.detach()):
            self._queue(owner, values)
        return Measured(size, self._torch.distributed.get_rank() if is_shard else None)

    def _stored_values(self, tensor: Any) -> Iterator[Any]:
        """Yield ordinary tensors that hold the values, apart from the zeros of a sparse one."""
        torch = self._torch
        if tensor.is_nested:
            yield from tensor.unbind()
        elif tensor.is_quantized or type(tensor).dequantize is not torch.Tensor.dequantize:
            yield tensor.dequantize()
        elif type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
            yield from self._stored_values(_unwrapped(tensor))
        elif tensor.layout == torch.strided:
            yield tensor
        elif tensor.is_mkldnn:
            yield tensor.to_dense()
        else:  # an embedding's gradient lists a row once for each time that it was looked up
            yield (tensor.coalesce() if tensor.is_sparse else tensor).values()

    def _queue(self, owner: int, tensor: Any) -> None:
        if not (size := tensor.numel()):
            return
        most = _CPU_BATCH if tensor.is_cpu else _DEVICE_BATCH
        width = _WIDE if size >= _LARGE_TENSOR else _NARROW
        if not tensor.is_contiguous():  # if only its axes are in another order, nothing is copied
            tensor = tensor.permute(sorted(range(tensor.dim()), key=tensor.stride, reverse=True))
        for part in split(tensor.view(-1) if tensor.is_contiguous() else tensor, most):
            piece = part if part.dim() == 1 else part.reshape(-1)
            if piece.dtype not in self._floats:
                piece = self._as_floats(piece)
            key, length = (piece.device, piece.dtype, width), piece.numel()
            if key in self._open and self._open[key].size + length > most:
                self._reduce(self._open[key])
                del self._open[key]  # only now, so that a failure loses no other tensor's rows
            if (batch := self._open.get(key)) is None:
                batch = self._open[key] = _Batch(width, piece.new_zeros(width))
            batch.pieces.append(piece)
            if missing := -length % width:
                batch.pieces.append(batch.padding[:missing])
            batch.owners.append(owner)
            batch.counts.append((length + missing) // width)
            batch.size += length + missing

    def _as_floats(self, piece: Any) -> Any:
        if not piece.is_complex():
            return piece.float()
        # The magnitude of a finite complex64 may be beyond float32. Apple's GPUs have no float64.
        return (piece if piece.is_mps else piece.to(self._torch.complex128)).abs()

    def _reduce(self, batch: _Batch) -> None:
        torch = self._torch
        blocks = torch.cat(batch.pieces).view(-1, batch.width)  # a copy, which may be overwritten
        if blocks.element_size() < 4:
            blocks = blocks.float()
        finite = blocks.nan_to_num(0.0, 0.0, 0.0)
        non_finite = blocks.ne_(finite).sum(1)
        largest = finite.abs_().amax(1)
        scale = largest.clamp(*scale_bounds(blocks.element_size()))
        squares = finite.div_(scale[:, None]).square_().sum(1)
        rows = torch.stack([largest, scale, squares, non_finite], 1)
        self._reduced.setdefault(rows.device, []).append((rows, batch))
        batch.pieces.clear()

    def finish(self, *, may_wait_later: bool) -> list[Rows]:
        """Return the rows of each device, which take one transfer."""
        while self._open:
            self._reduce(self._open.popitem()[1])
        found = []
        for reduced in self._reduced.values():
            rows = self._torch.cat([rows for rows, _ in reduced])
            is_awaited = may_wait_later and cuda.can_fetch_later(rows)
            found.append(
                Rows(
                    cuda.fetch_array_later(rows) if is_awaited else _fetcher(rows),
                    [owner for _, batch in reduced for owner in batch.owners],
                    [count for _, batch in reduced for count in batch.counts],
                    is_awaited,
                )
            )
        return found


def _unwrapped(tensor: Any) -> Any:
    """Return the tensor in a subclass that only wraps one, as those for training in float8 do."""
    if hasattr(tensor, "wait"):  # the result of a collective that is under way
        return tensor.wait()
    names = tensor.__tensor_flatten__()[0] if hasattr(tensor, "__tensor_flatten__") else ()
    inner = [getattr(tensor, name) for name in names]
    if [(x.shape, x.dtype) for x in inner] != [(tensor.shape, tensor.dtype)]:
        raise ValueError(f"a {type(tensor).__name__} does not show its values")
    return inner[0].detach()


def _fetcher(rows: Any) -> Callable[[], Any]:
    return lambda: rows.numpy(force=True)
