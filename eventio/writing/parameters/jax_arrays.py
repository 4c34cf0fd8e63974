"""Measuring JAX's arrays on their devices, shard by shard, so that no collective is needed."""

from __future__ import annotations

import functools
import sys
from typing import Any

from eventio.locality import refuse_if_elsewhere
from eventio.writing.parameters.blocks import Measured, Rows, row_of


class JaxArrays:
    def __init__(self) -> None:
        self._jax = sys.modules["jax"]
        self._rows: dict[Any, list[tuple[int, Any]]] = {}  # by device, each with its owner

    def add(self, owner: int, array: Any, *, is_shard: bool) -> Measured:
        """Queue the work on one array. Of its replicas, only one is read."""
        jax = self._jax
        if isinstance(array, jax.core.Tracer):
            refuse_if_elsewhere(array)
        if jax.dtypes.issubdtype(array.dtype, jax.dtypes.extended):  # such as a random key
            return Measured(0)
        distinct: dict[str, Any] = {}
        for shard in array.addressable_shards:
            distinct.setdefault(str(shard.index), shard)
        size = 0
        for shard in (x for x in distinct.values() if x.data.size):
            with jax.set_mesh(None):  # a mesh that the program has set would claim the shard
                row = _compiled()[0](shard.data)
            self._rows.setdefault(shard.device, []).append((owner, row))
            size += shard.data.size
        return Measured(size, jax.process_index() if size < array.size else None)

    def finish(self, *, may_wait_later: bool) -> list[Rows]:
        """Return the rows of each device, which take one transfer."""
        found = []
        for pairs in self._rows.values():
            owners, rows = zip(*pairs, strict=True)
            with self._jax.set_mesh(None):
                stacked = _compiled()[1](rows)
            fetch = functools.partial(self._jax.device_get, stacked)
            found.append(Rows(fetch, list(owners), [1] * len(owners), may_wait_later))
        return found


@functools.cache
def _compiled() -> tuple[Any, Any]:
    """Return the functions that make a row and stack rows. Layers of one shape share the first."""
    jax = sys.modules["jax"]
    jnp = jax.numpy

    def row(array: Any) -> Any:
        if not (jnp.iscomplexobj(array) or array.dtype == jnp.float64):
            array = array.astype(jnp.float32)
        magnitudes = jnp.abs(array)
        return row_of(magnitudes, magnitudes.dtype.itemsize, jnp)

    return jax.jit(row), jax.jit(jnp.stack)
