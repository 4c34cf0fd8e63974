"""TensorProto to and from NumPy, by the rules of TensorFlow's C++ reader."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from eventio.arrays import Array
from eventio.errors import InputError
from eventio.kinds import wire
from eventio.kinds.base import DecodeError
from eventio.limits import LimitError, Limits, check_size
from eventio.proto import tensor_pb2 as pb


class _Type(NamedTuple):
    name: str
    stored: str  # the NumPy dtype of its bytes
    field: str


_TYPES: dict[int, _Type] = {
    pb.DT_FLOAT: _Type("float32", "<f4", "float_val"),
    pb.DT_DOUBLE: _Type("float64", "<f8", "double_val"),
    pb.DT_HALF: _Type("float16", "<u2", "half_val"),
    pb.DT_BFLOAT16: _Type("bfloat16", "<u2", "half_val"),
    pb.DT_INT8: _Type("int8", "i1", "int_val"),
    pb.DT_INT16: _Type("int16", "<i2", "int_val"),
    pb.DT_INT32: _Type("int32", "<i4", "int_val"),
    pb.DT_INT64: _Type("int64", "<i8", "int64_val"),
    pb.DT_UINT8: _Type("uint8", "u1", "int_val"),
    pb.DT_UINT16: _Type("uint16", "<u2", "int_val"),
    pb.DT_UINT32: _Type("uint32", "<u4", "uint32_val"),
    pb.DT_UINT64: _Type("uint64", "<u8", "uint64_val"),
    pb.DT_BOOL: _Type("bool", "u1", "bool_val"),
    pb.DT_COMPLEX64: _Type("complex64", "<c8", "scomplex_val"),
    pb.DT_COMPLEX128: _Type("complex128", "<c16", "dcomplex_val"),
    pb.DT_STRING: _Type("string", "O", "string_val"),
    pb.DT_QINT8: _Type("qint8", "i1", "int_val"),
    pb.DT_QUINT8: _Type("quint8", "u1", "int_val"),
    pb.DT_QINT16: _Type("qint16", "<i2", "int_val"),
    pb.DT_QUINT16: _Type("quint16", "<u2", "int_val"),
    pb.DT_QINT32: _Type("qint32", "<i4", "int_val"),
    pb.DT_INT4: _Type("int4", "i1", "int_val"),
    pb.DT_UINT4: _Type("uint4", "u1", "int_val"),
    pb.DT_INT2: _Type("int2", "i1", "int_val"),
    pb.DT_UINT2: _Type("uint2", "u1", "int_val"),
    pb.DT_FLOAT8_E5M2: _Type("float8_e5m2", "u1", "float8_val"),
    pb.DT_FLOAT8_E4M3FN: _Type("float8_e4m3fn", "u1", "float8_val"),
    pb.DT_FLOAT8_E4M3FNUZ: _Type("float8_e4m3fnuz", "u1", "float8_val"),
    pb.DT_FLOAT8_E4M3B11FNUZ: _Type("float8_e4m3b11fnuz", "u1", "float8_val"),
    pb.DT_FLOAT8_E5M2FNUZ: _Type("float8_e5m2fnuz", "u1", "float8_val"),
    pb.DT_FLOAT4_E2M1FN: _Type("float4_e2m1fn", "u1", "float8_val"),
}
DTYPE_NUMBERS = {type_.name: number for number, type_ in _TYPES.items()}

# Bits of exponent, bits of mantissa, and bias.
_SMALL_FLOATS = {
    "float8_e5m2": (5, 2, 15),
    "float8_e4m3fn": (4, 3, 7),
    "float8_e4m3fnuz": (4, 3, 8),
    "float8_e4m3b11fnuz": (4, 3, 11),
    "float8_e5m2fnuz": (5, 2, 16),
    "float4_e2m1fn": (2, 1, 1),
}
_REFERENCE_OFFSET = 100  # TensorFlow 1 marks a mutable tensor by adding this to its type
_STRING_OVERHEAD = 64
_MOST_DIMENSIONS = 32


def dtype_name(number: int) -> str:
    if number > _REFERENCE_OFFSET:
        return dtype_name(number % _REFERENCE_OFFSET) + "_ref"
    if number in _TYPES:
        return _TYPES[number].name
    known = number in pb.DataType.values()
    return pb.DataType.Name(number).removeprefix("DT_").lower() if known else f"dtype {number}"


def decode_tensor(tensor: pb.TensorProto, limits: Limits) -> Array:
    """Convert a TensorProto to an array.

    Strings become an array of `bytes` objects, and floats that NumPy lacks become float32.
    """
    type_ = _TYPES.get(tensor.dtype % _REFERENCE_OFFSET)
    if type_ is None:
        raise DecodeError(f"a tensor of {dtype_name(tensor.dtype)} has no array form")
    shape = [dim.size for dim in tensor.tensor_shape.dim]
    check_shape([1] * len(shape), 0, limits)  # the rank, before any product is taken
    content = tensor.tensor_content
    if not content:
        flat = _widen(_typed_values(tensor, type_), type_.name)
    elif type_.name == "string":
        flat = _split_strings(content, math.prod(shape), limits)
    else:
        flat = _widen(np.frombuffer(content, type_.stored).copy(), type_.name)

    if shape.count(-1) == 1 and (rest := -math.prod(shape)) > 0 and len(flat) % rest == 0:
        shape[shape.index(-1)] = len(flat) // rest
    if any(size < 0 for size in shape):
        raise DecodeError(f"{len(flat)} values do not determine the shape {shape}")
    count = math.prod(shape)
    if content and len(flat) != count:
        raise DecodeError(f"{len(flat)} values do not fill the shape {shape}")
    item_size = flat.itemsize
    if type_.name == "string" and count > len(flat):  # the last is repeated, and later copied
        item_size += _STRING_OVERHEAD + len(flat[-1] if len(flat) else b"")
    check_shape(shape, item_size, limits)
    return _fit(flat, count).reshape(shape)


def check_shape(shape: Sequence[int], item_size: int, limits: Limits) -> None:
    if len(shape) > _MOST_DIMENSIONS:
        raise LimitError(f"a tensor has {len(shape)} dimensions; the most is {_MOST_DIMENSIONS}")
    # An empty tensor counts as if it were not: its other sizes still drive loops.
    size = math.prod(size or 1 for size in shape) * item_size
    check_size(f"a tensor with shape {list(shape)} and a size", size, limits)


def _typed_values(tensor: pb.TensorProto, type_: _Type) -> Array:
    values = getattr(tensor, type_.field)
    if type_.name == "string":
        return _objects(list(values))
    if type_.field == "float8_val":
        return np.frombuffer(values, np.uint8)
    if type_.name.startswith("complex"):
        return np.array(values[:], "<f4" if type_.name == "complex64" else "<f8").view(type_.stored)
    if type_.field not in ("half_val", "int_val"):
        return np.array(values[:], type_.stored)
    numbers = np.array(values[:], np.int32)
    if type_.field == "half_val" and ((numbers > 0xFFFF) | (numbers < -0x8000)).any():
        floats = numbers.view(np.float32)  # torch stores float32 bit patterns here
        with np.errstate(over="ignore"):
            return floats.astype(np.float16) if type_.name == "float16" else floats
    return numbers.astype(type_.stored)


def _widen(stored: Array, name: str) -> Array:
    """Convert bools and floats that are stored as unsigned integers to their real values."""
    if stored.dtype.kind != "u":
        return stored
    if name == "bool":
        return stored.astype(bool)
    if name == "float16":
        return stored.view("<f2")
    if name == "bfloat16":
        return (stored.astype(np.uint32) << 16).view(np.float32)
    return _small_float_table(name)[stored] if name in _SMALL_FLOATS else stored


@functools.cache
def _small_float_table(name: str) -> Array:
    exponent_bits, mantissa_bits, bias = _SMALL_FLOATS[name]
    exponent, mantissa = np.divmod(
        np.arange(1 << exponent_bits + mantissa_bits), 1 << mantissa_bits
    )
    significand = mantissa / (1 << mantissa_bits) + (exponent > 0)
    positive = significand * 2.0 ** (np.maximum(exponent, 1) - bias)
    if name == "float8_e5m2":
        positive[-4:] = [np.inf, np.nan, np.nan, np.nan]
    elif name == "float8_e4m3fn":
        positive[-1] = np.nan
    table = np.resize(np.concatenate([positive, -positive]), 256).astype(np.float32)
    if name.endswith("uz"):  # no negative zero: its pattern is the one NaN
        table[128] = np.nan
    return table


def _split_strings(content: bytes, count: int, limits: Limits) -> Array:
    """Split `tensor_content` into strings. It holds all lengths as varints, then all bytes."""
    check_size("a tensor of strings", count * _STRING_OVERHEAD, limits)
    lengths: list[int] = []
    position = length = shift = 0
    while len(lengths) < count and position < len(content) and shift < 64:
        length |= (content[position] & 0x7F) << shift
        shift += 7
        if content[position] < 0x80:
            lengths.append(length)
            length = shift = 0
        position += 1
    if len(lengths) != count or position + sum(lengths) != len(content):
        raise DecodeError(f"the tensor's content does not hold {count} strings")
    return _objects([content[position : (position := position + size)] for size in lengths])


def _objects(items: Sequence[Any]) -> Array:
    array = np.empty(len(items), object)
    array[:] = items
    return array


def _fit(flat: Array, count: int) -> Array:
    """Return exactly `count` values, by cutting off the surplus or repeating the last one."""
    if len(flat) >= count:
        return flat[:count]
    array = np.empty(count, flat.dtype)
    array[: len(flat)] = flat
    array[len(flat) :] = flat[-1:] if len(flat) else _objects([b""]) if flat.dtype == object else 0
    return array


def encode_tensor(array: Array) -> bytes:
    """Serialise an array as a TensorProto."""
    shape = wire.field(2, *(wire.field(2, wire.integer(1, size)) for size in array.shape))
    if array.dtype.kind in "OSU":
        strings = (wire.field(8, _to_bytes(item)) for item in array.flat)
        return b"".join((wire.integer(1, pb.DT_STRING), shape, *strings))
    if array.dtype.name not in DTYPE_NUMBERS:
        raise InputError(f"a tensor cannot hold {array.dtype}; convert it to numbers or strings")
    content = array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes()
    return wire.integer(1, DTYPE_NUMBERS[array.dtype.name]) + shape + wire.field(4, content)


def _to_bytes(item: object) -> bytes:
    if isinstance(item, str):
        return item.encode(errors="backslashreplace")
    if isinstance(item, bytes):
        return item
    raise InputError(f"a tensor holds numbers or strings, not {type(item).__name__}")


def tensor_fields(array: Array, plugin: str, content: bytes = b"") -> bytes:
    """Encode the fields of a `Summary.Value` that carries an array for a plugin."""
    return wire.field(8, encode_tensor(array)) + wire.metadata(plugin, content)


def decode_strings(tensor: pb.TensorProto, limits: Limits) -> Array:
    if tensor.dtype != pb.DT_STRING:
        raise DecodeError(f"expected strings, found {dtype_name(tensor.dtype)}")
    return decode_tensor(tensor, limits)


def decode_numbers(tensor: pb.TensorProto, limits: Limits) -> Array:
    array = decode_tensor(tensor, limits)
    if array.dtype.kind not in "biuf":
        raise DecodeError(f"expected real numbers, found {dtype_name(tensor.dtype)}")
    return array


def decode_blob(tensor: pb.TensorProto, limits: Limits) -> bytes:
    strings = decode_strings(tensor, limits)
    if strings.size != 1:
        raise DecodeError(f"expected one string, found {strings.size}")
    return bytes(strings.item())


def blob(data: bytes) -> Array:
    """Wrap bytes in an object array of rank 0. NumPy's bytes dtype would drop trailing zeros."""
    return _objects([data]).reshape(())
