"""Hyperparameters."""

from __future__ import annotations

import dataclasses
import enum
import math
import re
import types
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from crc32c import crc32c

from eventio.arrays import to_array
from eventio.errors import InputError
from eventio.kinds.base import Value, same
from eventio.kinds.ending import Ending
from eventio.kinds.entry import Entry
from eventio.kinds.outcomes import FAILED, FINISHED
from eventio.kinds.tensor_proto import tensor_fields
from eventio.lazy import loaded_class
from eventio.limits import Limits
from eventio.pickling import public
from eventio.proto.plugins_pb2 import HParamsPluginData
from eventio.text import describe, encodable, html_table

TAG = "_hparams_/session_start_info"
HParam = bool | int | float | str

_LONGEST_EXACT_INT = 1 << 53
_BRACKETS: dict[type, str] = {list: "[{}]", tuple: "({})", set: "{{{}}}", frozenset: "{{{}}}"}
_DEEPEST_LIST, _DEEPEST_DICT = 8, 64
_LARGEST_ARRAY = 100  # elements; a larger array is logged as its shape and checksum
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+>")


@public
@dataclass(slots=True, eq=False, repr=False)
class HParams(Value):
    """The settings that a run recorded. `values` maps each name to its value."""

    kind = "hparams"

    values: dict[str, HParam]

    def _brief(self) -> str:
        return ", ".join(f"{name}={value!r}" for name, value in self.values.items())

    def _repr_html_(self) -> str:
        return html_table(["name", "value"], self.values.items(), self.run)


def flatten(config: Any) -> dict[str, HParam]:
    """Flatten nested settings into one dict, joining their names with "/"."""
    if _members(config) is None:
        raise InputError(f"expected a dict, a dataclass or a Namespace, got {describe(config)}")
    flat: dict[str, HParam] = {}

    def add(node: Any, prefix: str, ancestors: tuple[int, ...]) -> None:
        for key, value in (_members(node) or {}).items():
            name = encodable(f"{prefix}{key}")
            nested = len(ancestors) < _DEEPEST_DICT and id(value) not in (*ancestors, id(node))
            if nested and _has_members(value):
                add(value, name + "/", (*ancestors, id(node)))
            elif name in flat:
                raise InputError(f"two keys are both {name!r} when flattened; rename one")
            else:
                flat[name] = _leaf_or_placeholder(value)

    add(config, "", ())
    return flat


def _members(node: Any) -> Mapping[Any, Any] | None:
    if isinstance(node, Mapping):
        return node
    if dataclasses.is_dataclass(node) and not isinstance(node, type):
        return {field.name: getattr(node, field.name, None) for field in dataclasses.fields(node)}
    if isinstance(node, (types.SimpleNamespace, loaded_class("argparse", "Namespace"))):
        return vars(node)
    return None


def _has_members(value: Any) -> bool:
    try:
        return bool(dict(_members(value) or {}))
    except Exception:  # a lazy config whose values do not resolve, say
        return False


def _leaf_or_placeholder(value: Any) -> HParam:
    """Convert a setting to a hyperparameter, or to "<its type>" if that fails.

    A setting that cannot be converted or printed must not end the training.
    """
    try:
        leaf = _leaf(value)
        str(leaf)  # Python refuses to print a vast integer
    except Exception:
        return f"<{type(value).__name__}>"
    return leaf


def _is_array(value: Any) -> bool:
    return not isinstance(value, type) and (
        hasattr(value, "__array__") or hasattr(value, "__dlpack__")
    )


def _leaf(value: Any) -> HParam:
    if isinstance(value, enum.Enum):
        return f"{type(value).__name__}.{value.name}"
    if _is_array(value):
        array = to_array(value)
        if array.size != 1:
            value = array
        elif array.dtype.kind == "f":
            value = float(str(array.flat[0]))  # a float32 0.1 is meant as 0.1
        else:
            value = array.item()
    for type_ in (bool, int, float):
        if isinstance(value, type_):
            return type_(value)
    return encodable(_stable_text(value, str))


def _stable_text(value: Any, spell: Callable[[Any], str] = repr, depth: int = 0) -> str:
    """Return text for a value that is the same in every process, so a resumed run matches it."""
    if _is_array(value) and not isinstance(value, np.generic):
        array = to_array(value)
        if array.size > _LARGEST_ARRAY:
            content = (
                _stable_text(array.tolist()).encode() if array.dtype == object else array.tobytes()
            )
            return f"<{array.dtype} array of shape {array.shape}, crc32c {crc32c(content):08x}>"
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if type(value) in _BRACKETS and value and depth < _DEEPEST_LIST:
        items = [_stable_text(item, depth=depth + 1) for item in value]
        text = ", ".join(items if isinstance(value, list | tuple) else sorted(items))
        if type(value) is tuple and len(items) == 1:
            text += ","
        return _BRACKETS[type(value)].format(text)
    if hasattr(value, "__qualname__"):
        return f"{getattr(value, '__module__', '')}.{value.__qualname__}"
    return _ADDRESS.sub(">", spell(value)) if not isinstance(value, str) else spell(value)


def differing(a: Mapping[str, HParam], b: Mapping[str, HParam]) -> list[str]:
    """Return the names that both have, but with different values.

    As in TensorBoard, 1 equals 1.0, and neither equals True.
    """
    return [
        name
        for name in a
        if name in b
        and not (same(a[name], b[name]) and isinstance(a[name], bool) == isinstance(b[name], bool))
    ]


def encode(values: Mapping[str, HParam], wall_time: float, *, amends: bool) -> bytes:
    """Encode hyperparameters as a session start record.

    No Experiment is written: without one, TensorBoard gives every run's keys a column.
    """
    return tensor_fields(
        np.empty(0, np.float32), "hparams", start_record(values, wall_time, amends)
    )


def start_record(values: Mapping[str, HParam], wall_time: float, amends: bool = False) -> bytes:
    data = HParamsPluginData()
    start = data.session_start_info
    start.start_time_secs, start.amends = wall_time, amends
    for name, value in values.items():
        cell = start.hparams[name]
        if isinstance(value, bool):
            cell.bool_value = value
        elif isinstance(value, str):
            cell.string_value = value
        elif abs(value) <= _LONGEST_EXACT_INT if isinstance(value, int) else math.isfinite(value):
            cell.number_value = value
            if isinstance(value, float) and value.is_integer():
                start.float_keys.append(name)
        else:
            cell.string_value = str(value)
            (start.integer_keys if isinstance(value, int) else start.float_keys).append(name)
    return data.SerializeToString(deterministic=True)


def decode(entry: Entry, limits: Limits) -> Iterator[HParams]:
    data = HParamsPluginData.FromString(entry.metadata.plugin_data.content)
    if not data.HasField("session_start_info"):
        return  # the Experiment and the end record hold no values
    start = data.session_start_info
    floats, integers = set(start.float_keys), set(start.integer_keys)
    values: dict[str, HParam] = {}
    for name, cell in sorted(start.hparams.items()):
        value = from_cell(cell)
        if name in floats:
            values[name] = float(value)
        elif isinstance(value, float):
            whole = value.is_integer() and abs(value) <= _LONGEST_EXACT_INT
            values[name] = int(value) if whole else value
        elif name in integers:
            values[name] = int(value)
        else:
            values[name] = value if isinstance(value, bool) else str(value)
    yield HParams(*entry.where, values)


def amends(entry: Entry) -> bool:
    return HParamsPluginData.FromString(
        entry.metadata.plugin_data.content
    ).session_start_info.amends


def trial(entry: Entry) -> str:
    content = entry.metadata.plugin_data.content
    return HParamsPluginData.FromString(content).session_start_info.group_name


def ending(entry: Entry) -> Ending | None:
    """Return the outcome that a session end record states, or None if the entry states none.

    A success without an end time is ignored, since torch writes one with every `add_hparams`.
    """
    end = HParamsPluginData.FromString(entry.metadata.plugin_data.content).session_end_info
    outcome = {1: end.end_time_secs and FINISHED, 2: FAILED}.get(end.status)
    return Ending(outcome, entry.wall_time) if outcome else None


def from_cell(cell: Any) -> Any:
    form = cell.WhichOneof("kind")
    if form == "list_value":
        return [from_cell(item) for item in cell.list_value.values]
    if form == "struct_value":
        return {key: from_cell(item) for key, item in sorted(cell.struct_value.fields.items())}
    return None if form in (None, "null_value") else getattr(cell, form)
