"""Scalars. Encoding a Python number needs neither NumPy nor protobuf."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from eventio.errors import InputError
from eventio.kinds import wire
from eventio.kinds.base import DecodeError, Value, Warn
from eventio.lazy import load, loaded_class
from eventio.locality import NotLocalError, local_tensor, refuse_if_elsewhere
from eventio.pickling import public
from eventio.text import describe

if TYPE_CHECKING:
    from eventio.kinds.entry import Entry
    from eventio.limits import Limits
    from eventio.proto.summary_pb2 import Summary

FLOAT32_MAX = 3.4028234663852886e38
FLOAT32_TINY = 1.1754943508222875e-38  # below this, float32 starts to lose digits
FLOAT32 = struct.Struct("<f")
EXACT_KEY = wire.varint(1000 << 3 | 1)  # of `NotedValue.exact`

_FLOAT64 = struct.Struct("<d")
_SIMPLE_VALUE_KEY = b"\x15"
_DT_FLOAT = 1


@public
@dataclass(slots=True, eq=False, repr=False)
class Scalar(Value):
    """One point of a curve: the number `value` at a `step`."""

    kind = "scalar"

    value: float

    def _brief(self) -> str:
        return f"value={self.value!r}"


def quick_converter(value: Any) -> Callable[[Any], Any]:
    """Return a quick stand-in for `to_number`, for all values of this value's type.

    For a value that it cannot handle, the stand-in raises or returns something that is no number.
    """
    kind = type(value)
    if kind is loaded_class("torch", "Tensor"):
        return kind.item  # type: ignore[no-any-return]
    if isinstance(value, loaded_class("numpy", "floating")):
        return float
    is_time = isinstance(value, loaded_class("numpy", "timedelta64"))
    return int if isinstance(value, loaded_class("numpy", "integer")) and not is_time else to_number


def to_number(value: Any) -> int | float:
    """Convert a number, a numeric string or an array with one element to a Python number."""
    if type(value) in (float, int):
        return value  # type: ignore[no-any-return]
    if hasattr(value, "placements"):  # a DTensor, whose `item` may wait for the other ranks
        value = local_tensor(value)
    try:
        if isinstance(value, loaded_class("numpy.ma", "MaskedArray")):
            value = value.astype(float).filled(math.nan)
        if hasattr(value, "item"):  # NumPy, torch, JAX: quicker than making an array
            value = value.item()
        elif isinstance(value, list | tuple) and len(value) == 1:
            return to_number(value[0])
        elif hasattr(value, "__array__"):
            value = load("eventio.arrays").to_array(value).item()
        return int(value) if isinstance(value, int) else float(value)
    except NotLocalError:
        raise
    except (TypeError, ValueError, RuntimeError, OverflowError):
        if isinstance(value, loaded_class("pandas.api.typing", "NAType")):
            return math.nan
        refuse_if_elsewhere(value)
        raise InputError(f"expected one real number, got {describe(value)}") from None


def to_float(value: Any, warn: Warn) -> tuple[float, bool]:
    """Return the value as a float, and whether it needs float64 (see `is_wide`)."""
    number = to_number(value)
    try:
        rounded = float(number)
    except OverflowError:
        raise InputError(f"{describe(number)} is beyond float64") from None
    if isinstance(number, int) and rounded != number:
        warn("integers beyond 2**53 are rounded to float64")
        number = int(rounded)
    return rounded, is_wide(number)


def is_wide(number: Any) -> Any:
    """Return whether a number needs float64. An array of floats gives an array.

    It does if float32 would overflow, underflow or change an integer. Rounding a float is accepted.
    """
    size = abs(number)
    if type(size) is int:  # exact in float32 only if its set bits span at most 24 places
        return size > FLOAT32_MAX or size > (size & -size) << 24
    return ((size > 0) & (size < FLOAT32_TINY)) | ((size > FLOAT32_MAX) & (size < math.inf))


def as_float32(number: float) -> float:
    try:
        return FLOAT32.unpack(FLOAT32.pack(number))[0]  # type: ignore[no-any-return]
    except OverflowError:
        return math.copysign(math.inf, number)


class Layout(NamedTuple):
    """A tag's entry of `Summary.value`, as `struct` packs it from `prefix` and the number."""

    prefix: bytes
    format: str


def layout(tag: str, *, wide: bool) -> Layout:
    """Return the `Layout` of a tag. In a wide one, `EXACT_KEY` and a float64 follow the float32."""
    suffix = f"f{len(EXACT_KEY)}sd" if wide else "f"
    entry = wire.summary_value(tag, encode(0.0, wide=wide))
    return Layout(entry[: -struct.calcsize(f"<{suffix}")], suffix)


def encode(
    number: float, *, wide: bool, as_tensor: bool = False, name: str = "", description: str = ""
) -> bytes:
    """Encode a scalar. `wide` adds the float64 beside the float32; other readers ignore it."""
    single = FLOAT32.pack(as_float32(number))
    metadata = b""
    if as_tensor or name or description:
        metadata = wire.metadata("scalars", b"", wire.SCALAR_CLASS, name, description)
    if as_tensor:
        double = wire.field(6, _FLOAT64.pack(number)) if wide else b""
        return wire.field(8, wire.integer(1, _DT_FLOAT), wire.field(5, single), double) + metadata
    exact = EXACT_KEY + _FLOAT64.pack(number) if wide else b""
    return _SIMPLE_VALUE_KEY + single + metadata + exact


def exact_number(value: Summary.Value) -> float | None:
    """Return the float64 stored beside a `simple_value`, or None. The two may disagree."""
    data = value.SerializeToString()
    if EXACT_KEY not in data:
        return None
    noted = load("eventio.proto.note_pb2").NotedValue.FromString(data)
    return noted.exact if noted.HasField("exact") else None


def decode(entry: Entry, limits: Limits) -> Iterator[Scalar]:
    yield Scalar(*entry.where, number_in(entry, limits))


def number_in(entry: Entry, limits: Limits) -> float:
    if entry.form == "simple_value":
        # Another tool may have changed the float32 and left our float64 stale, so they must agree.
        single, exact = float(entry.source.simple_value), exact_number(entry.source)
        return exact if exact is not None and as_float32(exact) == single else single
    tensor = entry.source.tensor
    if tensor.dtype == _DT_FLOAT and len(tensor.float_val) == len(tensor.double_val) == 1:
        return float(tensor.double_val[0])
    if any(dim.size > 1 for dim in tensor.tensor_shape.dim):
        shape = tuple(dim.size for dim in tensor.tensor_shape.dim[:8])
        raise DecodeError(f"a scalar is one number, not of shape {shape}")
    array = load("eventio.kinds.tensor_proto").decode_tensor(tensor, limits)
    if array.size != 1 or array.dtype.kind not in "biuf":
        raise DecodeError(f"a scalar is one number, not {array.dtype} of shape {array.shape}")
    return float(array.item())
