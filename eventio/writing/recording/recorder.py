"""Recording provenance and samples on threads, which never raise in a training or hold it up.

One thread gathers the provenance, and ends. Another samples while the writer has a file open, and
is started again if a closed writer logs more. Only the end of a writer waits for them, and only for
a moment, so that a short program is recorded too.
"""

from __future__ import annotations

import contextlib
import functools
import os
import time
from collections.abc import Callable, Mapping

from eventio.errors import MissingExtraError, warn
from eventio.kinds import recorded, wire
from eventio.storage import locate
from eventio.storage.credentials import secrets_in
from eventio.tfrecord.framing import frame
from eventio.writing.outputs import process
from eventio.writing.outputs.base import TOP_RUN, Settings
from eventio.writing.recording.provenance import Collector
from eventio.writing.recording.sampler import Sampler
from eventio.writing.recording.worker import Worker
from eventio.writing.run_state import RunState

_LONGEST_WAIT = 3.0  # seconds, at the writer's end
_SHORTEST_PAUSE = 0.5  # before a sample, over which the use of the CPU is measured


class Recorder:
    def __init__(
        self,
        settings: Settings,
        run: RunState,
        sub_runs: Mapping[str, RunState],
        purge_step: int | None,
        progress: Callable[[], object],
        *,
        provenance: bool,
        system_metrics: bool,
    ) -> None:
        """`progress` returns something that changes whenever the program logs a further step."""
        self._output, self._append = run.output, run.output.appender(TOP_RUN)
        self._pid, self._began, self._step = os.getpid(), time.time(), purge_step or 0
        is_local = locate(settings.location, settings.storage_options)[0].local
        self._folder = settings.location if is_local else None

        self._sampler: Sampler | None = None
        self._sampling: Worker | None = None
        self._next_sample_at = 0.0
        self._progress = progress
        self._progress_when_stopped: object = None
        if system_metrics:
            is_resumed = purge_step is None and run.follows_earlier_logs()
            self._make_sampler(run, sub_runs, None if is_resumed else self._step)

        # Whoever pops the collector from this list writes its facts, so that happens only once.
        self._unwritten: list[Collector] = []
        self._collecting: Worker | None = None
        if provenance:
            collector = Collector(secrets_in(settings.location, settings.storage_options))
            self._unwritten.append(collector)
            self._collecting = Worker(functools.partial(self._collect, collector))

    def _make_sampler(
        self, run: RunState, sub_runs: Mapping[str, RunState], step: int | None
    ) -> None:
        try:
            self._sampler = Sampler(run, sub_runs, self._folder, step)
        except MissingExtraError as error:
            warn(f"the machine is not sampled: {error}")
        if self._sampler and self._sampler.machine.lacks_nvml:
            warn("the GPUs are not sampled: install nvidia-ml-py, or eventio-tb's [system] extra")

    def start_sampling(self) -> None:
        """Start that thread, unless it runs, or this is a forked copy."""
        is_running = self._sampling and not self._sampling.has_ended
        if self._sampler and not is_running and os.getpid() == self._pid and not process.exiting:
            self._sampling = Worker(functools.partial(self._keep_sampling, self._sampler))

    def stop(self) -> None:
        """Write what is still to be written, and end the threads."""
        if os.getpid() != self._pid:
            return
        deadline = time.monotonic() + _LONGEST_WAIT
        workers = self._sampling, self._collecting
        self._sampling = self._collecting = None
        for worker in filter(None, workers):
            worker.stop(deadline)
        self._progress_when_stopped = self._progress()
        if self._sampler:
            self._sampler.let_another_sample()
        self._write(self._provenance_record)  # with what is known, if git is slow

    def _collect(self, collector: Collector, worker: Worker) -> None:
        collector.collect()
        self._write(self._provenance_record)

    def _provenance_record(self) -> bytes:
        if not self._unwritten:
            return b""
        text = wire.text_fields(recorded.provenance_text(self._unwritten.pop().facts()))
        value = wire.summary_value(recorded.PROVENANCE_TAG, text)
        return frame(wire.summary_event(self._began, self._step, value))

    def _keep_sampling(self, sampler: Sampler, worker: Worker) -> None:
        is_last = False
        while not is_last:
            pause = max(self._next_sample_at - time.monotonic(), _SHORTEST_PAUSE)
            is_last = worker.sleep(min(pause, recorded.SAMPLE_SECONDS))
            if not self._output.is_open:
                return
            if self._progress() == self._progress_when_stopped:
                continue  # a closed writer may have opened a file only to say how it ended
            self._next_sample_at = time.monotonic() + recorded.SAMPLE_SECONDS
            with contextlib.suppress(Exception):
                sampler.take_sample()
            if not worker.is_too_late:
                self._write(functools.partial(sampler.records, is_last=is_last))

    def _write(self, make_records: Callable[[], bytes]) -> None:
        """Write if the log is still there. A disk error is left for the program's calls to meet."""
        with contextlib.suppress(Exception):
            if (not self._folder or os.path.isdir(self._folder)) and (records := make_records()):
                self._append(records)
