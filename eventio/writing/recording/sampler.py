"""Turning the machine's samples into records, at the training's step."""

from __future__ import annotations

import time
from collections.abc import Mapping

from eventio.kinds import scalar, wire
from eventio.kinds.recorded import SYSTEM_PREFIX
from eventio.tfrecord.framing import frame
from eventio.writing.recording import job
from eventio.writing.recording.election import SamplerLock
from eventio.writing.recording.machine import Machine
from eventio.writing.recording.steps import StepWatcher
from eventio.writing.run_state import RunState

_MOST_HELD = 24  # samples; four minutes, so that they are there before `status` looks for a hang


class Sampler:
    """Takes one writer's samples, and holds them until they are written.

    `start_step` stands in until the program logs a step. It is None for a resumed training whose
    step is not known yet.
    """

    def __init__(
        self,
        run: RunState,
        sub_runs: Mapping[str, RunState],
        local_folder: str | None,
        start_step: int | None,
    ) -> None:
        self.machine = Machine(local_folder)
        self._run, self._sub_runs, self._start_step = run, sub_runs, start_step
        self._steps = StepWatcher()
        self._held: list[tuple[float, bytes]] = []
        self._lock = SamplerLock(job.name_shared_by_ranks() or str(run.folder))
        place = job.this_job()
        self._prefix = SYSTEM_PREFIX + (f"node{place.node}/" if place.node else "")
        # The first rank of a machine has the first try. But it may be one that has no writer.
        self._skips_a_turn = bool(place.local_rank)

    def take_sample(self) -> None:
        """Measure the machine, unless another process does that for this training."""
        if self._skips_a_turn:
            self._skips_a_turn = False
        elif self._lock.try_to_take():
            values = (
                wire.summary_value(self._prefix + name, scalar.encode(number, wide=False))
                for name, number in self.machine.sample().items()
            )
            self._held.append((time.time(), b"".join(values)))

    def records(self, *, is_last: bool = False) -> bytes:
        """Return the samples that have not been written.

        Those of a resumed training wait for its first step. At step 0, they would make TensorBoard
        drop all the samples of the attempts before.
        """
        if not self._held:
            return b""
        step = self._steps.latest_step([self._run, *list(self._sub_runs.values())])
        if step is None:
            if self._start_step is None and len(self._held) < _MOST_HELD and not is_last:
                return b""
            step = self._start_step = self._start_step or 0
        held, self._held = self._held, []
        return b"".join(frame(wire.summary_event(when, step, values)) for when, values in held)

    def let_another_sample(self) -> None:
        self._lock.release()
