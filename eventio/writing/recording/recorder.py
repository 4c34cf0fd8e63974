"""The thread that records provenance and samples. It never raises in a training, or holds it up.

The thread runs while its writer has a file open, and begins again if a closed writer logs more.
Only the end of a writer waits for it, and only for a moment, so that a short program is recorded.
"""

from __future__ import annotations

import _thread
import contextlib
import os
import sys
import threading
import time
from collections.abc import Callable, Mapping

from eventio.errors import MissingExtraError, warn
from eventio.kinds import recorded, wire
from eventio.lazy import own_threads
from eventio.locks import lending
from eventio.storage import locate
from eventio.storage.credentials import secrets_in
from eventio.tfrecord.framing import frame
from eventio.writing.outputs import process
from eventio.writing.outputs.base import TOP_RUN, Settings
from eventio.writing.recording.provenance import Collector
from eventio.writing.recording.sampler import Sampler
from eventio.writing.run_state import RunState

_LONGEST_WAIT = 3.0  # seconds, at the writer's end
_SHORTEST_PAUSE = 0.5  # before a sample, over which the use of the CPU is measured


class _Shift:
    """One thread's time at work. Plain locks are its signals, since a handler may use them too."""

    def __init__(self, progress_before: object) -> None:
        self.progress_before = progress_before  # when the shift before it ended
        self.is_given_up = False
        self.alarm, self.done = threading.Lock(), threading.Lock()
        self.alarm.acquire()
        self.done.acquire()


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
        self._progress = progress
        self._progress_at_end: object = None
        self._next_sample_at = 0.0
        self._output, self._append = run.output, run.output.appender(TOP_RUN)
        self._pid, self._began, self._step = os.getpid(), time.time(), purge_step or 0
        is_local = locate(settings.location, settings.storage_options)[0].local
        self._folder = settings.location if is_local else None
        self._shift: _Shift | None = None
        # Whoever takes the collector from here writes its facts, so they are written only once.
        self._collectors: list[Collector] = []
        if provenance:
            known_secrets = secrets_in(settings.location, settings.storage_options)
            self._collectors.append(Collector(known_secrets))
        self._sampler: Sampler | None = None
        if system_metrics:
            is_resumed = purge_step is None and run.follows_earlier_logs()
            self._make_sampler(run, sub_runs, None if is_resumed else self._step)

    def _make_sampler(
        self, run: RunState, sub_runs: Mapping[str, RunState], step: int | None
    ) -> None:
        try:
            self._sampler = Sampler(run, sub_runs, self._folder, step)
        except MissingExtraError as error:
            warn(f"the machine is not sampled: {error}")
        if self._sampler and self._sampler.machine.lacks_nvml:
            warn("the GPUs are not sampled: install nvidia-ml-py, or eventio-tb's [system] extra")

    def start(self) -> None:
        """Start the thread, unless it runs, or this is a forked copy."""
        has_work = self._sampler or self._collectors
        if has_work and not self._shift and os.getpid() == self._pid and not process.exiting:
            self._shift = shift = _Shift(self._progress_at_end)
            try:
                _thread.start_new_thread(self._work, (shift,))
            except RuntimeError:  # the system allows no more threads
                self._shift = None

    def stop(self) -> None:
        """Write what is still to be written, and end the thread."""
        if os.getpid() != self._pid:
            return
        shift, self._shift, self._progress_at_end = self._shift, None, self._progress()
        if shift:
            with contextlib.suppress(RuntimeError):  # a signal handler has just done the same
                shift.alarm.release()
            if process.may_wait() and not sys.is_finalizing():
                with lending():
                    shift.done.acquire(timeout=_LONGEST_WAIT)
            shift.is_given_up = True
            if self._sampler:
                self._sampler.stop()
        self._write(self._provenance_record)  # with what is known, if git is slow

    def _work(self, shift: _Shift) -> None:
        own_threads.add(threading.get_ident())
        try:
            for collector in self._collectors[:]:
                collector.collect()
                self._write(self._provenance_record, shift)
            while self._sampler and self._sample_when_due(self._sampler, shift):
                pass
        finally:
            if self._shift is shift:  # it has found the files closed, or has nothing to sample
                self._shift = None
            if self._sampler and not self._shift:
                self._sampler.stop()
            own_threads.discard(threading.get_ident())
            shift.done.release()

    def _sample_when_due(self, sampler: Sampler, shift: _Shift) -> bool:
        """Wait for the next sample's time, or for the writer's end. Return whether to go on."""
        pause = max(self._next_sample_at - time.monotonic(), _SHORTEST_PAUSE)
        is_last = shift.alarm.acquire(timeout=min(pause, recorded.SAMPLE_SECONDS))
        if not self._output.is_open:
            return False
        # A closed writer may have opened a file only to say how the training ended.
        if self._progress() != shift.progress_before:
            self._next_sample_at = time.monotonic() + recorded.SAMPLE_SECONDS
            with contextlib.suppress(Exception):
                sampler.take_sample()
            self._write(lambda: sampler.records(is_last=is_last), shift)
        return not is_last

    def _provenance_record(self) -> bytes:
        if not self._collectors:
            return b""
        text = wire.text_fields(recorded.provenance_text(self._collectors.pop().facts()))
        value = wire.summary_value(recorded.PROVENANCE_TAG, text)
        return frame(wire.summary_event(self._began, self._step, value))

    def _write(self, make_records: Callable[[], bytes], shift: _Shift | None = None) -> None:
        """Write if the log is still there. A disk error is left for the program's calls to meet."""
        with contextlib.suppress(Exception):
            if (shift and shift.is_given_up) or (self._folder and not os.path.isdir(self._folder)):
                return
            if records := make_records():
                self._append(records)
