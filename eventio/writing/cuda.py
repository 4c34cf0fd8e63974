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
    """Pinned memory for one number, and the event that says when the number is there."""

    number: Any
    arrival: Any


_free_slots: dict[tuple[Any, Any], list[_Slot]] = {}  # by device and dtype


def is_one_number_on_gpu(value: Any) -> bool:
    """Return whether this is one number in a plain CUDA tensor, which can be fetched later.

    Any other sort of array is copied at the call.
    """
    if type(value) not in (loaded_class("torch", "Tensor"), loaded_class("torch.nn", "Parameter")):
        return False
    torch = sys.modules["torch"]
    is_plain = value.layout == torch.strided and not (value.is_nested or value.is_quantized)
    if not (value.is_cuda and is_plain and value.numel() == 1 and not value.is_complex()):
        return False
    return _capture_mode_exchanger() is not None and not torch.cuda.is_current_stream_capturing()


def fetch_later(tensor: Any) -> Callable[[], Any]:
    """Queue a copy behind the work on the tensor's stream. Return a function that waits for it."""
    torch = sys.modules["torch"]
    free = _free_slots.setdefault((tensor.device, tensor.dtype), [])
    try:
        slot = free.pop()
    except IndexError:
        with torch.inference_mode(False):  # or it could not be filled outside that mode
            number = torch.empty((), dtype=tensor.dtype, device="cpu", pin_memory=True)
        slot = _Slot(number, torch.cuda.Event())
    slot.number.copy_(tensor.detach().reshape(()), non_blocking=True)
    slot.arrival.record(torch.cuda.current_stream(tensor.device))

    def fetch() -> Any:
        # Poll: `synchronize` spins, and with blocking events, recording the 57th would wait.
        while not _has_happened(slot.arrival):
            time.sleep(0.005)
        number = slot.number.item()
        free.append(slot)
        return number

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
