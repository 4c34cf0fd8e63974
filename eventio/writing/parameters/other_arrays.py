"""Measuring the arrays of MLX and TensorFlow on their devices, and any other with NumPy."""

from __future__ import annotations

import functools
import math
import sys
from typing import Any

import numpy as np

from eventio.arrays import to_array
from eventio.writing.parameters.blocks import Measured, Rows, row_of, split

_HOST_BLOCK, _DEVICE_BLOCK = 1 << 16, 1 << 22  # elements


class NumpyArrays:
    def __init__(self) -> None:
        self._owners: list[int] = []
        self._rows: list[Any] = []

    def add(self, owner: int, array: Any, *, is_shard: bool) -> Measured:
        if type(array) is not np.ndarray:
            array = to_array(array)
        if not array.size or array.dtype.names or not np.can_cast(array.dtype, np.clongdouble):
            return Measured(0)  # as is the gradient that JAX gives an integer
        wide = np.complex128 if array.dtype.kind == "c" else np.float64
        with np.errstate(all="ignore"):
            for block in split(array, _HOST_BLOCK):
                self._rows.append(row_of(np.abs(block.astype(wide)), 8, np))
                self._owners.append(owner)
        return Measured(array.size)

    def finish(self, *, may_wait_later: bool) -> list[Rows]:
        return [Rows(self._rows.copy, self._owners, [1] * len(self._owners))]


class MlxArrays:
    def __init__(self) -> None:
        self._mlx = sys.modules["mlx.core"]
        self._owners: list[int] = []
        self._rows: list[Any] = []

    def add(self, owner: int, array: Any, *, is_shard: bool) -> Measured:
        mlx = self._mlx
        is_double = array.dtype == mlx.float64
        for block in split(array, _DEVICE_BLOCK) if array.size else ():
            is_kept = is_double or block.dtype == mlx.complex64
            with mlx.stream(mlx.cpu if is_double else mlx.default_device()):
                magnitudes = mlx.abs(block if is_kept else block.astype(mlx.float32))
                row = row_of(magnitudes, magnitudes.itemsize, mlx)
            mlx.async_eval(row)  # or all blocks' temporary arrays could be alive at once
            self._rows.append(row)
            self._owners.append(owner)
        return Measured(array.size)

    def finish(self, *, may_wait_later: bool) -> list[Rows]:
        """Return the rows, which need no transfer, since the host shares MLX's memory."""
        rows = [np.array(row) for row in self._rows]
        return [Rows(rows.copy, self._owners, [1] * len(rows))]


class TensorFlowTensors:
    def __init__(self) -> None:
        self._tf = sys.modules["tensorflow"]
        self._rows: dict[str, list[tuple[int, Any]]] = {}  # by device, each with its owner

    def add(self, owner: int, tensor: Any, *, is_shard: bool) -> Measured:
        tf = self._tf
        if not tf.executing_eagerly():
            raise ValueError("it has no value inside a tf.function")
        if isinstance(tensor, tf.IndexedSlices):  # which lists a row each time it was looked up
            size = math.prod(tensor.dense_shape.numpy().tolist())
            distinct, places = tf.unique(tensor.indices)
            tensor = tf.math.unsorted_segment_sum(tensor.values, places, tf.size(distinct))
        else:
            tensor = tf.convert_to_tensor(tensor)
            size = math.prod(tensor.shape)
        if not (tensor.dtype.is_numeric or tensor.dtype.is_bool):
            return Measured(0)
        with tf.device(tensor.device):
            for block in split(tensor, _DEVICE_BLOCK) if math.prod(tensor.shape) else ():
                is_kept = block.dtype.is_complex or block.dtype == tf.float64
                magnitudes = tf.abs(block if is_kept else tf.cast(block, tf.float32))
                row = row_of(magnitudes, magnitudes.dtype.size, tf.experimental.numpy)
                self._rows.setdefault(tensor.device, []).append((owner, tf.cast(row, tf.float64)))
        return Measured(size)

    def finish(self, *, may_wait_later: bool) -> list[Rows]:
        """Return the rows of each device, which take one transfer."""
        found = []
        for device, pairs in self._rows.items():
            owners, rows = zip(*pairs, strict=True)
            with self._tf.device(device):
                fetch = functools.partial(np.asarray, self._tf.stack(rows))
            found.append(Rows(fetch, list(owners), [1] * len(owners)))
        return found
