"""Numbers that a GPU may not have computed yet.

The caller queues a copy to the host, and the writer's thread waits for it. Meanwhile the program
may begin to capture a CUDA graph, which that thread could spoil in two ways:

- By default, a capture forbids every thread to ask whether an event has happened. So the thread
  exempts itself while it asks, as the driver provides for.
- Freeing pinned memory makes torch record an event on the stream that filled it, which may be the
  one that is being captured. So that memory is never freed, but used again.
"""

from __future__ import annotations

import functools
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from eventio.lazy import loaded_class

_DRIVER = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
_RELAXED_CAPTURE_MODE = 2


class _Slot(NamedTuple):
    """Pinned memory for some numbers, and the event that says when they are there."""

    numbers: Any
    arrival: Any


_free_slots: dict[tuple[Any, Any, int], list[_Slot]] = {}  # by device, dtype and size


def is_one_number_on_gpu(value: Any) -> bool:
    """Return whether this is one number in a plain CUDA tensor, which can be fetched later.

    Any other sort of array is copied at the call.
    """
    if type(value) not in (loaded_class("torch", "Tensor"), loaded_class("torch.nn", "Parameter")):
        return False
    torch = sys.modules["torch"]
    is_plain = value.layout == torch.strided and not (value.is_nested or value.is_quantized)
    return is_plain and value.numel() == 1 and not value.is_complex() and can_fetch_later(value)


def can_fetch_later(tensor: Any) -> bool:
    """Return whether a plain torch tensor is on a GPU that the writer's thread can wait for."""
    if not tensor.is_cuda or _capture_mode_exchanger() is None:
        return False
    return not sys.modules["torch"].cuda.is_current_stream_capturing()


def fetch_later(tensor: Any) -> Callable[[], Any]:
    """Queue a copy behind the work on the tensor's stream. Return a function that waits for it."""
    return _copy_later(tensor, lambda numbers: numbers.item())


def fetch_array_later(tensor: Any) -> Callable[[], Any]:
    """Do as `fetch_later` does for many numbers, which come as a flat NumPy array."""
    return _copy_later(tensor, lambda numbers: numbers.numpy().copy())


def _copy_later(tensor: Any, read: Callable[[Any], Any]) -> Callable[[], Any]:
    torch, count = sys.modules["torch"], tensor.numel()
    size = 1 << (count - 1).bit_length()  # few sizes, since no slot is ever freed
    free = _free_slots.setdefault((tensor.device, tensor.dtype, size), [])
    try:
        slot = free.pop()
    except IndexError:
        with torch.inference_mode(False):  # or it could not be filled outside that mode
            numbers = torch.empty(size, dtype=tensor.dtype, device="cpu", pin_memory=True)
        slot = _Slot(numbers, torch.cuda.Event())
    filled = slot.numbers if count == size else slot.numbers[:count]
    filled.copy_(tensor.detach().reshape(-1), non_blocking=True)
    slot.arrival.record(torch.cuda.current_stream(tensor.device))

    def fetch() -> Any:
        # Poll: `synchronize` spins, and with blocking events, recording the 57th would wait.
        while not _has_happened(slot.arrival):
            time.sleep(0.005)
        result = read(filled)
        free.append(slot)
        return result

    return fetch


def _has_happened(event: Any) -> bool:
    """Return whether the GPU has reached an event, without disturbing the capture of a graph."""
    exchange_mode = _capture_mode_exchanger()
    assert exchange_mode
    earlier = exchange_mode(_RELAXED_CAPTURE_MODE)
    try:
        return bool(event.query())
    finally:
        exchange_mode(earlier)


@functools.cache
def _capture_mode_exchanger() -> Callable[[int], int] | None:
    """Return a function that sets this thread's capture mode and returns the earlier one.

    torch does not offer it. Without NVIDIA's driver, as on ROCm, there is none.
    """
    ctypes = sys.modules["ctypes"]  # which torch has imported
    if not sys.modules["torch"].version.cuda:
        return None
    try:
        exchange = ctypes.CDLL(_DRIVER).cuThreadExchangeStreamCaptureMode
    except (AttributeError, OSError):
        return None

    def exchange_mode(mode: int) -> int:
        exchange(ctypes.byref(held := ctypes.c_int(mode)))
        return int(held.value)

    return exchange_mode
