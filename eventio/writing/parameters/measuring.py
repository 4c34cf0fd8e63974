"""Measuring all tensors of a model, each with its own framework."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from eventio.errors import InputError
from eventio.lazy import loaded_class
from eventio.locality import NotLocalError
from eventio.model.parameter_tags import STATISTICS, ParameterTag, shard_name
from eventio.text import describe, encodable
from eventio.writing.parameters.blocks import Measured, Rows, combine
from eventio.writing.parameters.jax_arrays import JaxArrays
from eventio.writing.parameters.naming import weights_and_gradients
from eventio.writing.parameters.other_arrays import MlxArrays, NumpyArrays, TensorFlowTensors
from eventio.writing.parameters.torch_tensors import TorchTensors


class _Framework(Protocol):
    def add(self, owner: int, array: Any, /, *, is_shard: bool) -> Measured: ...
    def finish(self, *, may_wait_later: bool) -> list[Rows]: ...


class Measurement(NamedTuple):
    tags: list[str]
    numbers: Callable[[], list[float]]  # one for each tag
    is_awaited: bool  # whether `numbers` waits for a device, and should be called by the thread


def measure(
    model: Any, gradients: Any, warn: Callable[[str, str], None], *, may_wait_later: bool
) -> Measurement:
    """Start the work on every device. A tensor that cannot be read is left out, with a warning."""
    leaves = list(weights_and_gradients(model, gradients))
    if not leaves:
        raise InputError(f"found no weights in {describe(model)}; give a model or a dict of arrays")
    frameworks: dict[type, _Framework] = {}
    tags: dict[int, tuple[str, ...]] = {}  # by the tensor's number
    sizes, taken = [0] * len(leaves), set[tuple[str, str]]()
    for number, (quantity, (name, array, is_shard)) in enumerate(leaves):
        if (kind := _framework_of(array)) not in frameworks:
            frameworks[kind] = kind()
        try:
            measured = frameworks[kind].add(number, array, is_shard=is_shard)
        except NotLocalError:
            raise
        except (RuntimeError, TypeError, ValueError) as error:
            reason = _first_line(error)
            warn("add_parameters leaves out tensors that it cannot read", f"{name!r}: {reason}")
            continue
        name = _unused(name or "tensor", quantity, taken)
        if measured.size:
            sizes[number], tags[number] = measured.size, _tags(quantity, name, measured.rank)
    try:
        parts = [x for y in frameworks.values() for x in y.finish(may_wait_later=may_wait_later)]
        for part in parts:
            if not part.is_awaited:  # then the transfer is made now, on the caller's thread
                part.fetch = part.fetch().copy
    except RuntimeError as error:  # such as a GPU without memory to spare
        warn("add_parameters logs nothing when a device fails it", _first_line(error))
        return Measurement([], list, False)

    def numbers() -> list[float]:
        return combine(parts, sizes)[list(tags)].ravel().tolist()

    is_awaited = any(part.is_awaited for part in parts)
    return Measurement([tag for three in tags.values() for tag in three], numbers, is_awaited)


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]


def _framework_of(array: Any) -> type:
    if isinstance(array, loaded_class("torch", "Tensor")):
        return TorchTensors
    if isinstance(array, loaded_class("jax", "Array")):
        return JaxArrays
    if isinstance(array, loaded_class("mlx.core", "array")):
        return MlxArrays
    of_tensorflow = (loaded_class("tensorflow", x) for x in ("Tensor", "Variable", "IndexedSlices"))
    return TensorFlowTensors if isinstance(array, tuple(of_tensorflow)) else NumpyArrays


def _unused(name: str, quantity: str, taken: set[tuple[str, str]]) -> str:
    """Number a name that has come before, as those of TensorFlow's variables may."""
    unused, number = name, 1
    while (quantity, unused) in taken:
        unused, number = f"{name}_{number}", number + 1
    taken.add((quantity, unused))
    return unused


@functools.lru_cache(1 << 15)
def _tags(quantity: str, name: str, rank: int | None) -> tuple[str, ...]:
    tensor = encodable(name if rank is None else shard_name(name, rank))
    return tuple(str(ParameterTag(quantity, statistic, tensor)) for statistic in STATISTICS)
