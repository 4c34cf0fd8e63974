"""Plain tensors, and the data of plugins that eventio does not know."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from eventio.arrays import Array, to_array
from eventio.kinds.base import Value
from eventio.kinds.entry import Entry
from eventio.kinds.tensor_proto import check_shape, decode_tensor, tensor_fields
from eventio.limits import Limits
from eventio.pickling import public


@public
@dataclass(slots=True, eq=False, repr=False)
class Tensor(Value):
    """A logged array. `plugin` names the TensorBoard plugin that it was logged for, if any."""

    kind = "tensor"

    array: Array
    plugin: str

    def _brief(self) -> str:
        return f"{self.array.dtype} {self.array.shape}" + (self.plugin and f" for {self.plugin}")


def encode(tensor: Any, limits: Limits) -> bytes:
    array = to_array(tensor)
    check_shape(array.shape, array.itemsize, limits)
    return tensor_fields(array, "tensor")


def decode(entry: Entry, limits: Limits) -> Iterator[Tensor]:
    yield Tensor(*entry.where, decode_tensor(entry.source.tensor, limits), entry.plugin)
