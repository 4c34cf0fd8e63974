"""`RunReader`: from the listed files of some runs to those runs, and on to a snapshot of them.

It lists no folder and reports nothing, so it can do its work in another process too.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from typing import NamedTuple

from eventio.loading.cache import Cache
from eventio.loading.changes import FileUpdate, plan_updates, updated_indexes
from eventio.loading.discovery import RunFiles
from eventio.loading.index import FileIndex
from eventio.loading.indexer import Request
from eventio.loading.parallel import is_pipe, map_files
from eventio.loading.projector import Projector
from eventio.loading.scanning.templates import Templates
from eventio.loading.small_files import index_files
from eventio.loading.stored import StoredFiles
from eventio.model.run import Run
from eventio.model.snapshot import Snapshot
from eventio.model.training import Training
from eventio.storage import File


class ReadRun(NamedTuple):
    """A run as it was written, with what it was made from."""

    run: Run
    files: list[File]
    indexes: list[FileIndex]
    projector: Projector


class RunReader:
    """Reads runs and remembers them in `known`, so that a second reading costs what is new."""

    def __init__(
        self, request: Request, cache: Cache | None, executor: Executor | None = None
    ) -> None:
        self.request, self.cache, self._executor = request, cache, executor
        self.known: dict[str, ReadRun] = {}
        self.changed: set[str] = set()  # the runs that were new, or held other values than before
        self._templates = Templates()

    def read(self, chosen: Sequence[RunFiles]) -> Iterator[ReadRun]:
        """Bring some runs up to date, and yield each as soon as it is."""
        request, plans = self.request, []
        for files in chosen:
            known = self.known.get(files.name)
            before = (known.files, known.indexes) if known else ([], [])
            plans.append(plan_updates(files.logs, *before, request.limits))
        unknown = [update.file for plan in plans for update in plan if not update.index]
        work = functools.partial(index_files, request=request, cache=self.cache, idle=[])
        new = map_files(work, unknown, self._executor)
        for files, plan in zip(chosen, plans, strict=True):
            indexes = updated_indexes(plan, new, request, self.cache, self._templates)
            self.known[files.name] = read = self._as_run(files, plan, indexes)
            plan.clear()
            yield read
        next(new, None)  # an executor tells of its failures last

    def _as_run(self, files: RunFiles, plan: list[FileUpdate], indexes: list[FileIndex]) -> ReadRun:
        """Return the known run if none of its files has changed, and otherwise a new one."""
        known = self.known.get(files.name)
        projector = (known.projector if known else Projector()).updated(files.configs)
        is_untouched = all(x.index is index for x, index in zip(plan, indexes, strict=True))
        if known and is_untouched and projector is known.projector:  # noqa: SIM102
            if _identities(files.logs) == _identities(known.files):
                return known
        run = Run(
            files.name,
            indexes,
            self.request.selection,
            StoredFiles(files.logs, indexes, self.request.limits),
            projector.listed,
            [item for index in indexes for item in index.damage] + projector.damage,
            is_shared=self.request.refreshable,
        )
        read = ReadRun(run, files.logs, indexes, projector)
        if not known or _records(read) != _records(known) or _contents(read) != _contents(known):
            self.changed.add(files.name)
        return read

    def build_snapshot(
        self,
        runs: dict[str, Run],
        listed: Mapping[str, RunFiles],
        before: Snapshot,
        make_snapshot: Callable[[dict[str, Run]], Snapshot],
    ) -> Snapshot:
        """Build the snapshot of some runs that follows the one `before`.

        A training that turns out to need a filtered-out series is read again. That updates `runs`,
        and from then on the reader keeps that series.
        """
        tried: set[tuple[str, int, object]] = set()
        while True:
            snapshot, again = make_snapshot(runs), set[str]()
            for training, jobs in _new_or_evidence(snapshot, before):
                was_examined = training.name in snapshot.used_as_evidence
                needed = {
                    (training.name, len(jobs), x)
                    for x in training.tags_to_load(was_examined=was_examined)
                }
                if needed - tried:
                    tried |= needed
                    extra = self.request.extra | {(key.kind, key.tag) for _, _, key in needed}
                    self.request = dataclasses.replace(self.request, extra=extra)
                    again.update(run.name for job in jobs for run in job.members)
            again = {name for name in again if not any(map(is_pipe, self.known[name].files))}
            if not again:
                return snapshot
            for name in again:
                del self.known[name]
            chosen = [files for name, files in listed.items() if name in again]
            runs |= {read.run.name: read.run for read in self.read(chosen)}


def _new_or_evidence(
    snapshot: Snapshot, before: Snapshot
) -> Iterator[tuple[Training, list[Training]]]:
    """Yield the jobs and the joined trainings that may need more series, with their jobs."""
    for name, job in snapshot.jobs.items():
        if name in snapshot.used_as_evidence or (job is not before.jobs.get(name) and job.runs):
            yield job, [job]
    for name, training in snapshot.joined.items():
        if name == training.name and training.runs and training is not before.joined.get(name):
            yield training, [job for job, _ in training.chain.jobs]


def _identities(files: list[File]) -> list[object]:
    return [(file.key, file.inode) for file in files]


def _records(read: ReadRun) -> int:
    return sum(index.records for index in read.indexes)


def _contents(read: ReadRun) -> object:
    """Return what stays equal when a file is only touched, or copied over itself."""
    files = [(x.whole_segments(), x.ended, x.ending) for x in read.indexes]
    return files, [embedding.entry for embedding in read.projector.listed]
