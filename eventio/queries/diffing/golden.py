"""Golden files: a training's curves as a small JSON file, to keep beside the code.

The layout is that of Megatron-LM's functional tests:

    {"lm loss": {"start_step": 1, "end_step": 25, "step_interval": 1, "values": {"1": 12.59661}}}

Megatron rounds to five decimals, and writes "nan" where a step has no value. eventio keeps every
digit, and spells a real NaN as "NaN". A tag whose values could pass for rounded ones gets `exact`.
"""

from __future__ import annotations

import json
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from eventio.arrays import Array, median
from eventio.errors import InputError
from eventio.kinds.wire import STEP_MAX, STEP_MIN
from eventio.model.series import Series, by_step
from eventio.queries.diffing.sides import Side
from eventio.text import describe, encodable

MOST_POINTS = 100  # of a tag, apart from its last and the ends of each stretch of NaN

_DECIMALS = 5
_NO_VALUE = "nan"
_NOT_FINITE = {"NaN": math.nan, "Infinity": math.inf, "-Infinity": -math.inf}


def golden_text(curves: Iterable[Series]) -> str:
    entries = {encodable(x.tag): _entry(by_step(x)) for x in curves}
    return json.dumps(entries, indent=4, ensure_ascii=False) + "\n"


def _entry(curve: Series) -> dict[str, Any]:
    even = np.arange(0, len(curve), math.ceil(len(curve) / MOST_POINTS))
    is_bad = np.pad(~np.isfinite(curve.values), 1)
    ends_of_nan = np.flatnonzero(is_bad[1:-1] & ~(is_bad[:-2] & is_bad[2:]))
    kept = np.unique(np.concatenate([even, ends_of_nan, [len(curve) - 1]]))
    steps, values = curve.steps[kept].tolist(), list(map(_spelled, curve.values[kept].tolist()))
    entry = {
        "start_step": steps[0],
        "end_step": steps[-1],
        "step_interval": int(median(np.diff(curve.steps[even]))) if len(even) > 1 else 1,
        "values": dict(zip(map(str, steps), values, strict=True)),
    }
    numbers = np.array([x for x in values if not isinstance(x, str)], float)
    return entry | {"exact": True} if _may_be_rounded(numbers) else entry


def _spelled(value: float) -> float | str:
    if not math.isfinite(value):
        return json.dumps(value)
    with np.errstate(over="ignore"):
        single = np.float32(value)
    return float(str(single)) if float(single) == value and not value.is_integer() else value


def _may_be_rounded(values: Array) -> bool:
    return all(round(x, _DECIMALS) == x for x in values[np.isfinite(values)].tolist())


def golden_side(name: str, data: bytes) -> Side:
    """Read a golden file. If it is none, the error says why."""

    def refusal(why: str) -> InputError:
        return InputError(f"{name} is no golden file: {why}")

    try:
        entries = json.loads(data, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise refusal(
            f"it is not valid JSON ({error})" if data.strip() else "it is empty"
        ) from None
    if not isinstance(entries, dict) or not entries:
        raise refusal(f"it holds {describe(entries)}, and not an object with an entry for each tag")
    curves, rounding = {}, {}
    for tag, entry in entries.items():
        if not (isinstance(entry, dict) and isinstance(entry.get("values"), dict)):
            raise refusal(f'{tag!r} has no "values" that are an object, by step')
        try:
            points = sorted(_points(entry["values"]))
        except ValueError as error:
            raise refusal(f"in {tag!r}, {error}") from None
        if points:
            steps, values = np.array([x for x, _ in points]), np.array([x for _, x in points])
            curves[tag] = Series(name, tag, steps, values, np.zeros(len(steps)))
            if entry.get("exact") is not True and _may_be_rounded(values):
                rounding[tag] = 0.5001 * 10**-_DECIMALS
    if not curves:
        raise refusal("no tag has a value")
    return Side(name, curves, is_golden=True, rounding=rounding)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuse a repeated key, as a merge leaves it. One of its values would be lost."""
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key {key!r} comes twice")
        found[key] = value
    return found


def _points(values: dict[str, Any]) -> Iterable[tuple[int, float]]:
    for step, value in values.items():
        if not (step.removeprefix("-").isdecimal() and STEP_MIN <= int(step) <= STEP_MAX):
            raise ValueError(f"{describe(step)} is no step")
        if isinstance(value, str) and value in _NOT_FINITE:
            yield int(step), _NOT_FINITE[value]
        elif type(value) is float or (type(value) is int and abs(value) < 1e308):
            yield int(step), float(value)
        elif value != _NO_VALUE:
            raise ValueError(f"step {step} has {describe(value)}, which is no number")
