"""An output whose encoding and writing happen on another thread."""

from __future__ import annotations

import _thread
import functools
import queue
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from eventio.errors import EventIOError, StorageError
from eventio.lazy import own_threads
from eventio.locks import PATIENCE, lending, locked
from eventio.storage import File
from eventio.writing.outputs import process
from eventio.writing.outputs.base import Output, Submit

# The queue is full at so many bytes, or at so much encoding: a kill must cost under a second.
_QUEUE_BYTES = 16 << 20
_QUEUE_SECONDS = 0.6
_JOB_OVERHEAD = 512
_BATCH_BYTES = 256 << 10
_LINGER = 0.05

# How long the last encoding took, by the kind of work and the magnitude of its input.
_seconds: dict[tuple[str, int], float] = {}


class _Job(NamedTuple):
    run: str
    records: bytes | Callable[[], bytes]
    position: int  # bytes accepted, up to and including this job


@dataclass(slots=True)
class _Request:
    """Work on the inner output, done once all earlier jobs are written or have failed again."""

    work: Callable[[], None]
    awaited: bool
    done: threading.Lock = field(default_factory=threading.Lock)
    error: BaseException | None = None


class Background(Output):
    """Queues records for a thread, which alone writes to the inner output.

    No call on that thread waits for it, so a signal handler or a finalizer may log, flush or close
    at any time. The thread ends when it is idle.
    """

    def __init__(self, inner: Output) -> None:
        self._inner = inner
        self._start_afresh()

    def after_fork(self) -> None:
        self._inner.after_fork()
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._queue: queue.SimpleQueue[_Job | _Request] = queue.SimpleQueue()
        self._workers: set[int] = set()  # the threads that drain the queue, or wait to
        self._lock = threading.RLock()  # of the one that drains it
        self._awake = False
        self._accepted = self._done = 0
        self._unwritten: dict[str, bytearray] = {}  # by run; it stays here while the disk fails
        self._failing: set[str] = set()
        self._error: EventIOError | None = None  # until it has been raised

    def appender(self, run: str) -> Callable[[bytes], None]:
        return functools.partial(self._put, run)

    def submitter(self, run: str) -> Submit:
        return functools.partial(self._submit, run)

    def _submit(self, run: str, encode: Callable[[], bytes], size: int, work: str) -> None:
        if not size:  # it only waits, as for a GPU, and those behind it wait meanwhile
            return self._put(run, encode)
        key = work, size.bit_length()

        def timed() -> bytes:
            start = time.perf_counter()
            records = encode()
            _seconds[key] = time.perf_counter() - start
            return records

        share = _seconds[key] / _QUEUE_SECONDS if key in _seconds else 1 / 3
        return self._put(run, timed, max(size, int(share * _QUEUE_BYTES)))

    def _put(self, run: str, records: bytes | Callable[[], bytes], size: int = 0) -> None:
        full = self._accepted - self._done > _QUEUE_BYTES
        if (self._error or full or run in self._failing) and process.may_wait():
            self._make_room(run)
        self._accepted += _JOB_OVERHEAD + (len(records) if isinstance(records, bytes) else size)
        self._queue.put(_Job(run, records, self._accepted))
        self._note_change()

    def _make_room(self, run: str) -> None:
        self._raise_error()
        if run in self._failing:
            self.flush()  # a run accepts nothing new until its backlog has been written
        with lending():
            while self._accepted - self._done > _QUEUE_BYTES and not self._queue.empty():
                self._wake()
                time.sleep(0.001)

    def _note_change(self) -> None:
        self._wake()
        if self._inner.spools:
            process.unfinished.add(self)
            if process.exiting:
                self.at_exit()

    def _wake(self) -> None:
        if not self._awake:
            process.watch_for_exit()
        if process.exiting:
            self._work_at_exit()
        elif not self._awake:
            try:
                self._awake = True
                # Ctrl-C within `Thread.start` can leave the new thread stuck. This is one C call.
                _thread.start_new_thread(self._work, ())
            except BaseException:
                self._awake = False
                raise

    def _work(self) -> None:
        own_threads.add(threading.get_ident())
        try:
            self._take_turn(wait=_LINGER)
        finally:
            self._awake = False
            self._take_turn(wait=0)  # whatever came from callers who still saw it awake
            own_threads.discard(threading.get_ident())

    def _work_at_exit(self) -> None:
        """Drain the queue on the caller's thread, since no other can be counted on any more."""
        if sys.is_finalizing():  # the thread is stopped wherever it was
            self._lock = threading.RLock()
        if not process.may_wait():
            if not self._workers:  # or else one of those will find the job
                self._take_turn(wait=0)
        elif threading.current_thread() is threading.main_thread():
            self._take_turn(wait=0)
        else:  # the main thread may wait for this one, which therefore must not wait in turn
            try:
                own_threads.add(threading.get_ident())
                self._take_turn(wait=0)
            finally:
                own_threads.discard(threading.get_ident())

    def _take_turn(self, wait: float) -> None:
        """Drain the queue, one thread at a time, since racing callers may have started two.

        A call that interrupts this thread's own turn returns at once, and that turn goes on later.
        """
        thread = threading.get_ident()
        while thread not in self._workers:
            try:
                self._workers.add(thread)
                self._drain(wait)
            finally:
                self._workers.discard(thread)
            if self._queue.empty():
                return

    @locked
    def _drain(self, wait: float) -> None:
        batched = 0
        while True:
            try:
                # At exit no thread lingers: from Python 3.13 on, the queue would hand it a job
                # even after the interpreter has stopped it. On 3.10, a timeout of 0 can hang.
                job = self._queue.get(block=wait > 0 and not process.exiting, timeout=wait)
            except queue.Empty:
                return
            if isinstance(job, _Request):
                self._write_out(retry=True)
                self._carry_out(job)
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

    def _carry_out(self, request: _Request) -> None:
        try:
            request.work()
        except Exception as error:
            request.error = error
            if not request.awaited:
                self._error = self._error or StorageError(str(error))
        finally:
            request.done.release()

    def _ask(self, work: Callable[[], None], *, wait: bool = True) -> None:
        wait = wait and process.may_wait() and threading.get_ident() not in self._workers
        request = _Request(work, wait)
        request.done.acquire()
        self._queue.put(request)
        self._wake()
        if not request.awaited:
            return
        if not request.done.acquire(timeout=PATIENCE):
            with lending():
                while not request.done.acquire(timeout=1):
                    if not self._workers:  # we have interrupted the thread's start
                        self._awake = False
                        self._wake()
        self._raise_error()
        if request.error:
            raise request.error

    def _raise_error(self) -> None:
        error, self._error = self._error, None
        if error:
            raise error

    @property
    def is_open(self) -> bool:
        return self._accepted > self._done or bool(self._unwritten) or self._inner.is_open

    def release(self) -> None:
        self._ask(self._inner.release, wait=False)

    def end(self, mark: bytes, *, again: bool) -> None:
        self._ask(functools.partial(self._inner.end, mark, again=again), wait=False)
        if again:
            self._note_change()

    def flush(self) -> None:
        self._ask(self._inner.flush)

    def sync(self) -> None:
        self._ask(self._inner.sync)

    def close(self) -> None:
        def close_inner() -> None:
            try:
                self._inner.close()
            finally:
                if self._queue.empty():
                    process.unfinished.discard(self)

        self._ask(close_inner)

    def at_exit(self) -> None:
        self._ask(self._inner.at_exit)

    def open(self) -> None:
        self._inner.open()  # before any other call can reach it
        if self._inner.spools:
            self._note_change()

    def earlier_files(self, run: str) -> list[File]:
        return self._inner.earlier_files(run)

    def earlier_names(self, run: str) -> list[str]:
        return self._inner.earlier_names(run)

    def reserve(self, folder: str) -> bool:
        return self._inner.reserve(folder)

    def read_side_file(self, name: str) -> bytes:
        return self._inner.read_side_file(name)

    def append_side_file(self, name: str, data: bytes) -> None:
        self._ask(functools.partial(self._inner.append_side_file, name, data))
        self._note_change()
