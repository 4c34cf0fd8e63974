"""Arrays whose numbers may be elsewhere: on other ranks, or not yet computed.

Often only one rank logs, so to fetch them from the others would hang the training.
"""

import sys
from typing import Any

from eventio.errors import InputError


class NotLocalError(InputError):
    """The value is numeric, but this process does not hold all of its numbers."""


def local_tensor(distributed: Any) -> Any:
    """Return the tensor in a torch DTensor. Raise unless this rank holds the whole of it."""
    for placement, ranks in zip(distributed.placements, distributed.device_mesh.shape, strict=True):
        if ranks > 1 and not placement.is_replicate():
            raise NotLocalError(
                f"this rank holds only a part of the DTensor ({placement!r}); call full_tensor() "
                "on every rank and log its result, or log this rank's part with to_local()"
            )
    if distributed.device_mesh.get_coordinate() is None:
        raise NotLocalError("this rank holds nothing of the DTensor; log it on a rank of its mesh")
    return distributed.to_local()


def refuse_if_elsewhere(value: Any) -> None:
    """Raise `NotLocalError` if a value failed to convert because JAX has not put it here.

    That is so of a tracer, and of an array that is sharded over several processes.
    """
    if isinstance(value, getattr(sys.modules.get("jax.core"), "Tracer", ())):
        raise NotLocalError(
            "a JAX tracer has no value yet; return it from the jitted function and log it "
            "outside, or log through jax.debug.callback"
        ) from None
    if getattr(value, "is_fully_addressable", True) is False:
        raise NotLocalError(
            "this process holds only a part of the JAX array; call multihost_utils."
            "process_allgather on every process, and log its result"
        ) from None
