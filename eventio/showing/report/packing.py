"""Packing the page's numbers into few bytes. `data.js` unpacks them."""

from __future__ import annotations

import base64
import json
import zlib
from typing import Any

import numpy as np

from eventio.arrays import Array

_TOLERANCE = 1e-6  # of a number's size; and a hundred times that of its column's range


class Packer:
    """Columns lie in two pools, of float32 and of float64. Equal columns are stored once."""

    def __init__(self) -> None:
        self._pools = {4: bytearray(), 8: bytearray()}
        self._known: dict[tuple[int, bool, bytes], list[int]] = {}

    def add(self, column: Array) -> list[int]:
        """Store a column. Return its width, start, length and whether it holds differences."""
        whole = column.dtype.kind == "i" and abs(column.astype(float)).max(initial=0) < 2**52
        numbers = np.diff(column, prepend=0).astype(float) if whole else column.astype(float)
        width = 4 if _fits_float32(numbers, exactly=whole) else 8
        key = width, whole, numbers.astype(f"<f{width}").tobytes()
        if key not in self._known:
            self._known[key] = [width, len(self._pools[width]) // width, len(column), int(whole)]
            self._pools[width] += key[-1]
        return self._known[key]

    def pack(self, contents: Any) -> str:
        """Return a line of JSON and the pools, compressed, as base64.

        Each pool is transposed: all its numbers' first bytes come first, then their second bytes.
        """
        sizes = [len(pool) for pool in self._pools.values()]
        line = json.dumps([sizes, contents], separators=(",", ":"), allow_nan=False) + "\n"
        planes = (
            np.frombuffer(pool, np.uint8).reshape(-1, width).T.tobytes()
            for width, pool in self._pools.items()
        )
        return base64.b64encode(zlib.compress(b"".join([line.encode(), *planes]))).decode()


def _fits_float32(numbers: Array, *, exactly: bool) -> bool:
    finite = numbers[np.isfinite(numbers)]
    with np.errstate(all="ignore"):
        errors = abs(finite.astype(np.float32) - finite)
        if exactly or not errors.any():
            return not errors.any()
        allowed = np.minimum(abs(finite), 100 * np.ptp(finite) or np.inf) * _TOLERANCE
        return bool((errors <= allowed).all())
