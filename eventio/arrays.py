"""Converting any framework's array to NumPy without importing it. Masked elements become NaN."""

from __future__ import annotations

import sys
from collections.abc import Callable, KeysView, ValuesView
from typing import Any

import numpy as np
import numpy.typing as npt

from eventio.errors import InputError
from eventio.lazy import loaded_class
from eventio.locality import NotLocalError, local_tensor, refuse_if_elsewhere
from eventio.text import describe

Array = npt.NDArray[Any]

HUGE = 1e300  # beyond it, differences and the arithmetic of axes overflow


def to_array(value: Any) -> Array:
    """Convert a value to an array with a built-in dtype. It may share memory with the value."""
    try:
        array = _convert(value)
    except NotLocalError:
        raise
    except (TypeError, ValueError, RuntimeError) as error:
        refuse_if_elsewhere(value)
        raise InputError(f"cannot make an array of {describe(value)}: {error}") from error
    if array.dtype.isbuiltin == 2:  # registered by another package: bfloat16, float8, int4
        return array.astype(np.int8 if "int" in array.dtype.name else np.float32)
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def to_numbers(value: Any, warn: Callable[[str], None] | None = None) -> Array:
    """Convert a value to an array of bools, integers or floats.

    Complex numbers give their real part if there is a `warn` to say so, and are otherwise refused.
    """
    array = to_array(value)
    if array.dtype.kind in "biuf":
        return array
    if array.dtype.kind == "c" and warn:
        warn("only the real part of complex numbers is logged")
        return array.real
    if array.dtype.kind in "mM":
        return np.where(np.isnat(array), np.nan, array.astype(np.float64))
    if array.dtype.kind in "OSU":  # huge integers, decimals, digits as text
        try:
            return array.astype(np.float64)
        except (TypeError, ValueError, OverflowError):
            pass
    raise InputError(f"expected real numbers, got {describe(value)} with dtype {array.dtype}")


def to_flat_numbers(value: Any, warn: Callable[[str], None]) -> Array:
    """Return a value's numbers as a flat array, in any order. A ragged nested tensor works too."""
    if isinstance(value, loaded_class("torch", "Tensor")) and value.is_nested:
        return np.concatenate([np.empty(0), *(to_flat_numbers(x, warn) for x in value.unbind())])
    return to_numbers(value, warn).ravel(order="K")


def _convert(value: Any) -> Array:
    if type(value) is np.ndarray:
        return value
    if isinstance(value, loaded_class("torch", "Tensor")):
        return _from_torch(value, sys.modules["torch"])
    if isinstance(value, loaded_class("numpy.ma", "MaskedArray")) and value.mask.any():
        return np.asarray(value.astype(np.promote_types(value.dtype, np.float32)).filled(np.nan))
    if isinstance(value, loaded_class("mlx.core", "array")) and "bfloat16" in str(value.dtype):
        value = value.astype(sys.modules["mlx.core"].float32)
    if isinstance(value, ValuesView | KeysView):
        value = list(value)
    if isinstance(value, list | tuple):
        if not set(map(type, value)) <= {bool, int, float, str, bytes}:
            value = [to_array(item) for item in value]
    elif hasattr(value, "__cuda_array_interface__") and hasattr(value, "get"):
        value = value.get()  # CuPy refuses an implicit copy to the host
    array = np.asarray(value)
    if array.dtype == object and (missing := loaded_class("pandas.api.typing", "NAType")):
        is_missing = np.fromiter((type(cell) is missing for cell in array.flat), bool)
        return np.where(is_missing.reshape(array.shape), np.nan, array)
    return array


def _from_torch(tensor: Any, torch: Any) -> Array:
    if hasattr(tensor, "placements"):
        tensor = local_tensor(tensor)
    if tensor.is_nested:
        rows = tensor.unbind()
        if len({row.shape for row in rows}) > 1:
            raise ValueError("its rows differ in size; pad them with to_padded_tensor()")
        tensor = torch.stack(rows)
    tensor = tensor.detach()
    if tensor.is_quantized:
        tensor = tensor.dequantize()
    if tensor.layout != torch.strided:
        tensor = tensor.to_dense()
    if tensor.is_floating_point() and tensor.element_size() < 4 and tensor.dtype != torch.float16:
        tensor = tensor.float()  # NumPy has no bfloat16 or float8; float32 holds them exactly
    return np.asarray(tensor.numpy(force=True))


def view_at_every_byte(buffer: bytes | Array, dtype: str) -> Array:
    """Return a view whose element i is the value that starts at byte i. `dtype` is like "<u4"."""
    count = max(len(buffer) - int(dtype.lstrip("<uifV")) + 1, 0)
    return np.ndarray(count, dtype, buffer, 0, (1,))


def all_true(flags: Array) -> bool:
    """Return `flags.all()`, but more quickly on small arrays."""
    return bool(np.count_nonzero(flags) == flags.size)


def median(values: Array) -> float:
    """Return the middle value, or the upper of two. On a few it is far quicker than NumPy's."""
    middle = len(values) // 2
    return float(np.partition(values, middle)[middle])
