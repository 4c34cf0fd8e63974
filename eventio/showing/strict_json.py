"""Values as JSON."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import math
from typing import Any

import numpy as np

from eventio.errors import Reason
from eventio.kinds.base import Value
from eventio.kinds.graph import Graph
from eventio.kinds.graph.shape import Shape
from eventio.kinds.media import Media
from eventio.kinds.run_metadata import RunMetadata
from eventio.text import encodable

_encode = json.JSONEncoder(allow_nan=False).encode


def to_json(data: Any) -> str:
    """Return strict JSON, in which NaN and infinities are "NaN", "Infinity" and "-Infinity"."""
    with contextlib.suppress(TypeError, ValueError):
        if "\\ud" not in (text := _encode(data)):  # which may begin a lone surrogate
            return text
    return _encode(_to_builtin(data))


def _to_builtin(data: Any) -> Any:
    match data:
        case float() if not math.isfinite(data):
            return json.dumps(data)
        case str():
            return encodable(data)
        case bytes():
            return data.decode(errors="backslashreplace")
        case complex():
            return _to_builtin([data.real, data.imag])
        case dict():
            return {_to_builtin(key): _to_builtin(item) for key, item in data.items()}
        case list() | tuple():
            return [_to_builtin(item) for item in data]
        case set():
            return _to_builtin(sorted(data))
        case np.ndarray() | np.generic():
            return _to_builtin(data.tolist())
        case Reason():
            return data.name.lower()
        case Shape():
            return _to_builtin(data.dims)
        case Value():
            return _to_builtin(_value_fields(data))
    return _to_builtin(_fields(data)) if dataclasses.is_dataclass(data) else data


def _fields(data: Any) -> dict[str, Any]:
    return {field.name: getattr(data, field.name) for field in dataclasses.fields(data)}


def _value_fields(value: Value) -> dict[str, Any]:
    """Return a value's fields for JSON. Encoded media and graphs are described, not included."""
    fields = {"kind": value.kind, **_fields(value)}
    if isinstance(value, Media):
        fields |= {"format": value.suffix[1:], "bytes": len(fields.pop("data"))}
    elif isinstance(value, Graph):
        del fields["proto"]
        fields |= {"nodes": len(value.nodes), "functions": list(value.functions)}
    elif isinstance(value, RunMetadata):
        del fields["proto"], fields["_limits"]
        fields |= {"ops": value.ops, "functions": len(value.proto.function_graphs)}
    return fields
