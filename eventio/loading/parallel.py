"""Sharing out work on many files: to an executor, to threads, or not at all."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from typing import TypeVar

from eventio import progress, threads
from eventio.errors import EventIOError, InputError, warn
from eventio.storage import File, read_ahead
from eventio.text import describe

Task = TypeVar("Task")
Result = TypeVar("Result")
Work = Callable[[Iterable[File]], Iterable[Result]]

# A task is large enough to outweigh its round trip, and small enough to share the work out.
_TASK_BYTES = 8 << 20
_TASK_FILES = 128
_FEWEST_TASKS = 16

_LEAST_BYTES, _LEAST_MEAN_BYTES = 4 << 20, 256 << 10  # for threads
_LARGEST_SHARE = 0.7  # a larger task does better with the threads to itself


def map_files(
    work: Work[Result], files: list[File], executor: Executor | None, *, whole_runs: bool = False
) -> Iterator[Result]:
    """Apply `work` to consecutive groups of the files, and give what it yields in order."""
    if executor is not None and not any(map(is_pipe, files)):
        tasks = list(_tasks(files, whole_runs))
        sizes = [sum(file.size for file in task) for task in tasks]
        done = map_tasks(functools.partial(_do, work), tasks, sizes, executor)
        return itertools.chain.from_iterable(done)
    progress.expect(sum(file.size for file in files))
    tasks = list(_tasks(files, whole_runs)) if _threads_pay(files) else []
    sizes = [sum(file.size for file in task) for task in tasks]
    if not sizes or max(sizes) > _LARGEST_SHARE * sum(sizes):
        return iter(work(read_ahead(files)))
    results = threads.in_order(functools.partial(_do, work), tasks, threads.available())
    return itertools.chain.from_iterable(results)


def map_tasks(
    work: Callable[[Task], Result], tasks: list[Task], sizes: list[int], executor: Executor | None
) -> Iterator[Result]:
    """Give the result of each task in order, given how many bytes each one reads."""
    progress.expect(sum(sizes))
    if executor is None:
        return (_do_here(work, task) for task in tasks)
    if not hasattr(executor, "submit"):
        raise InputError(f"executor is a concurrent.futures.Executor, not {describe(executor)}")
    return _on_executor(executor, work, tasks, sizes)


def is_pipe(file: File) -> bool:
    """Whether a file can be read only once, and only by this process."""
    return file.store.local and not (file.seekable or file.size)


def _threads_pay(files: list[File]) -> bool:
    """Whether threads would make reading these files quicker.

    A store with latency has threads of its own, and small files are mostly Python's work.
    """
    size = sum(file.size for file in files)
    is_large = size >= max(_LEAST_BYTES, _LEAST_MEAN_BYTES * len(files))
    return is_large and all(x.store.local and x.seekable for x in files) and threads.available() > 1


def reads_ahead(file: File, start: int = 0) -> bool:
    """Whether a thread should split a file into records, while this one scans them."""
    return file.size - start >= _LEAST_BYTES and file.store.local and threads.available() > 1


def _tasks(files: list[File], whole_runs: bool) -> Iterator[list[File]]:
    most_files = min(_TASK_FILES, -(-len(files) // _FEWEST_TASKS))
    task: list[File] = []
    for _, unit in itertools.groupby(files, lambda file: file.folder if whole_runs else id(file)):
        task += unit
        if len(task) >= most_files or sum(file.size for file in task) >= _TASK_BYTES:
            yield task
            task = []
    if task:
        yield task


def _do(work: Work[Result], files: list[File]) -> list[Result]:
    return list(work(read_ahead(files)))


def _do_here(work: Callable[[Task], Result], task: Task) -> Result:
    with progress.already_expected():
        return work(task)


def _do_as_worker(work: Callable[[Task], Result], task: Task) -> Result:
    token = threads.is_worker.set(True)
    try:
        return work(task)
    finally:
        threads.is_worker.reset(token)


def _on_executor(
    executor: Executor, work: Callable[[Task], Result], tasks: list[Task], sizes: list[int]
) -> Iterator[Result]:
    """Run the tasks on the executor. One that fails there, as by a killed worker, runs here."""
    futures: dict[int, Future[Result]] = {}
    failures: list[Exception] = []

    def result(number: int) -> Result:
        try:
            if number in futures:
                outcome = futures.pop(number).result()
                progress.advance(sizes[number])
                return outcome
        except EventIOError:
            raise
        except Exception as error:
            failures.append(error)
        return _do_here(work, tasks[number])

    try:
        try:
            for number, task in enumerate(tasks):
                futures[number] = executor.submit(_do_as_worker, work, task)
        except RuntimeError as error:  # a pool that is broken already
            failures.append(error)
        yield from map(result, range(len(tasks)))
    finally:
        for future in futures.values():
            future.cancel()
    if failures:
        warn(f"the executor failed with {type(failures[0]).__name__}; the rest was read here")
