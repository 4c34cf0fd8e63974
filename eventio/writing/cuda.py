"""Numbers that a GPU may not have computed yet."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from typing import Any

from eventio.lazy import loaded_class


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
    return not torch.cuda.is_current_stream_capturing()


def fetch_later(tensor: Any) -> Callable[[], Any]:
    """Queue a copy behind the work on the tensor's stream. Return a function that waits for it."""
    cuda = sys.modules["torch"].cuda
    copy = tensor.detach().to("cpu", non_blocking=True)
    arrival = cuda.Event()
    arrival.record(cuda.current_stream(tensor.device))

    def fetch() -> Any:
        # Poll: `synchronize` spins, and with blocking events, recording the 57th would wait.
        while not arrival.query():
            time.sleep(0.005)
        return copy.item()

    return fetch
