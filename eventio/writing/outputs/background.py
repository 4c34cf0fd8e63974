"""An output whose encoding and writing happen on another thread."""

from __future__ import annotations

import _thread
import functools
import queue
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from eventio.errors import EventIOError, StorageError
from eventio.storage import File
from eventio.writing.outputs import base
from eventio.writing.outputs.base import Output

# The queue is full at so many bytes, or at so much encoding: a kill must cost under a second.
_QUEUE_BYTES = 16 << 20
_QUEUE_SECONDS = 0.6
_JOB_OVERHEAD = 512
_BATCH_BYTES = 256 << 10
_LINGER = 0.05

# How long the last encoding took, by the kind of work and the magnitude of its input.
_seconds: dict[tuple[str, int], float] = {}

base.finish_before_threads_end()


class _Job(NamedTuple):
    run: str
    records: bytes | Callable[[], bytes]
    position: int  # bytes accepted, up to and including this job


class Background(Output):
    """Callers take no lock that the thread needs, so a signal handler may log or flush at any time.

    The thread ends when it is idle.
    """

    defers = True

    def __init__(self, inner: Output) -> None:
        super().__init__()
        self._inner = inner
        self.after_fork()

    def after_fork(self) -> None:
        self._queue: queue.SimpleQueue[_Job | threading.Lock] = queue.SimpleQueue()
        self._turn = threading.RLock()
        self._awake = False
        self._accepted = self._done = 0
        self._unwritten: dict[str, bytearray] = {}  # by run; it stays here while the disk fails
        self._failing: set[str] = set()
        self._error: EventIOError | None = None  # until it has been raised

    def appender(self, run: str) -> Callable[[bytes], None]:
        return functools.partial(self._put, run)

    def submit(self, run: str, encode: Callable[[], bytes], size: int, work: str) -> None:
        key = work, size.bit_length()

        def timed() -> bytes:
            start = time.perf_counter()
            records = encode()
            _seconds[key] = time.perf_counter() - start
            return records

        share = _seconds[key] / _QUEUE_SECONDS if key in _seconds else 1 / 3
        self._put(run, timed, max(size, int(share * _QUEUE_BYTES)))

    def _put(self, run: str, records: bytes | Callable[[], bytes], size: int = 0) -> None:
        if self._error:
            self._raise_error()
        if run in self._failing:
            self.flush()  # a run accepts nothing new until its backlog has been written
        while self._accepted - self._done > _QUEUE_BYTES and not self._queue.empty():
            self._wake()
            time.sleep(0.001)
        self._accepted += _JOB_OVERHEAD + (len(records) if isinstance(records, bytes) else size)
        self._queue.put(_Job(run, records, self._accepted))
        self._wake()

    def _wake(self) -> None:
        if base.exiting:
            with self._turn:
                self._drain(wait=0)
        elif not self._awake:
            try:
                self._awake = True
                # Ctrl-C within `Thread.start` can leave the new thread stuck. This is one C call.
                _thread.start_new_thread(self._work, ())
            except BaseException:
                self._awake = False
                raise

    def _work(self) -> None:
        with self._turn:  # racing callers may have started two
            try:
                self._drain(wait=_LINGER)
            finally:
                self._awake = False
            self._drain(wait=0)  # whatever came from callers who still saw it awake

    def _drain(self, wait: float) -> None:
        batched = 0
        while True:
            try:
                job = self._queue.get(timeout=wait)
            except queue.Empty:
                return
            if not isinstance(job, _Job):
                self._write_out(retry=True)
                job.release()
                continue
            batched += self._encode(job)
            if batched > _BATCH_BYTES or callable(job.records) or self._queue.empty():
                self._write_out(retry=False)
                batched = 0
            self._done = job.position

    def _encode(self, job: _Job) -> int:
        try:
            records = job.records() if callable(job.records) else job.records
        except Exception as error:
            self._error = EventIOError(f"an earlier value could not be encoded: {error}")
            return 0
        self._unwritten.setdefault(job.run, bytearray()).extend(records)
        return len(records)

    def _write_out(self, retry: bool) -> None:
        for run, records in list(self._unwritten.items()):
            if run in self._failing and not retry:
                continue
            try:
                self._inner.appender(run)(bytes(records))
            except Warning as warning:  # turned into an error, before the write
                self._error = StorageError(str(warning))
            except StorageError as error:
                del records[: getattr(error, "kept", 0)]
                self._error = error
            else:
                del self._unwritten[run]
        self._failing = set(self._unwritten)

    def _wait(self) -> None:
        """Until all that was accepted has been written, or has failed once more."""
        done = threading.Lock()
        done.acquire()
        self._queue.put(done)
        self._wake()
        while not done.acquire(timeout=1):
            if self._turn.acquire(blocking=False):  # we have interrupted the thread's start
                self._turn.release()
                self._awake = False
                self._wake()

    def _raise_error(self) -> None:
        error, self._error = self._error, None
        if error:
            raise error

    def flush(self) -> None:
        self._wait()
        self._raise_error()
        self._inner.flush()

    def sync(self) -> None:
        self.flush()
        self._inner.sync()

    def close(self) -> None:
        try:
            self.flush()
        finally:
            self._inner.close()

    def open(self) -> None:
        self._inner.open()

    def earlier_files(self, run: str) -> list[File]:
        return self._inner.earlier_files(run)

    def earlier_names(self, run: str) -> list[str]:
        return self._inner.earlier_names(run)

    def reserve(self, folder: str) -> bool:
        return self._inner.reserve(folder)

    def read_side_file(self, name: str) -> bytes:
        return self._inner.read_side_file(name)

    def append_side_file(self, name: str, data: bytes) -> None:
        self._inner.append_side_file(name, data)
