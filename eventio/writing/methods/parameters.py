"""The writer's method for the statistics of a model's weights and gradients."""

from __future__ import annotations

import functools
from typing import Any

from eventio.kinds import scalar, wire
from eventio.kinds.scalar import FLOAT32_MAX, FLOAT32_TINY, Scalar
from eventio.writing import late
from eventio.writing.call import one_step
from eventio.writing.core import WriterCore
from eventio.writing.interruptions import at_any_time
from eventio.writing.methods.scalars import records_of
from eventio.writing.run_state import NO_STEP, RunState, TagState


class ParameterMethods(WriterCore):
    @at_any_time
    def add_parameters(
        self,
        model: Any,
        global_step: Any = None,
        walltime: float | None = None,
        *,
        gradients: Any = None,
        step: Any = None,
    ) -> None:
        """Log the root mean square, largest magnitude and non-finite count of a model's tensors.

        `model` is a module, or nested dicts and lists of any framework's arrays. torch's tensors
        bring their own gradients; give others as `gradients`, nested in the same way. The numbers
        are computed where the tensors lie, and a sharded tensor is logged as this rank's shard.
        """
        run = self._eventio.run
        step, wall_time = run.to_step("", one_step(global_step, step)), run.to_time("", walltime)
        tags, numbers, is_awaited = late.measuring.measure(
            model, gradients, functools.partial(run.warn, ""), may_wait_later=bool(run.submit)
        )
        if not tags:
            return
        at = _next_step(run, tags) if step is None else step
        tracks = [run.place(tag, Scalar.kind, at)[0] for tag in tags]

        def record() -> bytes:
            return records_of(run, wall_time, at, list(map(_entry, tracks, numbers())))

        if is_awaited and run.submit:
            run.submit(record, 0, "parameters")
        else:
            run.write(record())


def _next_step(run: RunState, tags: list[str]) -> int:
    """Return one step for all tags, also for those of gradients that have only now appeared."""
    run.consult()
    highest = max(run.track(tag, Scalar.kind).highest for tag in tags)
    return 0 if highest == NO_STEP else min(highest + 1, wire.STEP_MAX)


def _entry(track: TagState, number: float) -> bytes:
    if number == 0 or FLOAT32_TINY <= number <= FLOAT32_MAX:
        return _prefix(track.tag) + scalar.FLOAT32.pack(number)
    return wire.summary_value(track.tag, scalar.encode(number, wide=scalar.is_wide(number)))


@functools.lru_cache(1 << 16)
def _prefix(tag: str) -> bytes:
    return scalar.layout(tag, wide=False).prefix
