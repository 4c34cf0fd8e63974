"""`Loader`: it reads the runs under some paths, and publishes them as snapshots.

One `refresh` serves the first load and each later one. It lists the files, reads what is new, and
builds the next snapshot, which is always what a first load would have found. Only one thread may
refresh at a time, but any number may read the snapshots.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Container, Iterator
from typing import Any, NamedTuple

from eventio.errors import Damage, JobWarning, damage_handler, warn
from eventio.kinds.registry import EMBEDDING
from eventio.loading.cache import open_cache
from eventio.loading.changes import FileUpdate, plan_updates, updated_indexes
from eventio.loading.discovery import RunFiles, Source
from eventio.loading.identity import Change
from eventio.loading.index import FileIndex
from eventio.loading.indexer import Request
from eventio.loading.options import ReadOptions
from eventio.loading.other_jobs import JobFinder, resolve_link
from eventio.loading.parallel import is_pipe, map_files
from eventio.loading.projector import Projector
from eventio.loading.scanning.templates import Templates
from eventio.loading.small_files import index_files
from eventio.loading.stored import StoredFiles
from eventio.model import parts
from eventio.model.names import run_order
from eventio.model.run import Run
from eventio.model.snapshot import Snapshot, same_settings
from eventio.model.training import Training
from eventio.storage import File

_GROWTH = 1.25  # of the number of runs, between two early snapshots of a first load


class ReadRun(NamedTuple):
    """A run as it was written, with what it was made from."""

    run: Run
    files: list[File]
    indexes: list[FileIndex]
    projector: Projector


class Loader:
    def __init__(self, options: ReadOptions, **request: Any) -> None:
        """Prepare to read. `request` has further fields of the `Request` for each file."""
        self.options, self.report = options, damage_handler(options.on_damage)
        self.source = Source(options)
        self.listed: dict[str, RunFiles] = {}  # all runs, selected or not
        self.snapshot = Snapshot(
            options.selection,
            options.resume == "all",
            self.source.name,
            self.source.folder_name,
            options.join,
            functools.partial(resolve_link, self.source.roots),
        )
        self._job_finder = JobFinder(self.source.roots, options.join, options.limits)
        self._told: set[str] = set()  # the problems with jobs that have been warned of
        self._request = Request(options.selection, options.limits, **request)
        self._cache = open_cache(options.cache, self.source.roots, options.limits)
        self._templates = Templates()
        self._read: dict[str, ReadRun] = {}  # the selected runs, and their relatives
        self._published: dict[str, Run] | None = None  # those that the snapshot was made of
        self._changed: set[str] = set()
        self._listing_damage: list[Damage] = []
        self._reported: dict[str | None, list[Damage]] = {}  # by run, and under None the listing's

    def refresh(
        self, *, required: bool = False, early: Callable[[Snapshot], None] | None = None
    ) -> Snapshot:
        """Read what is new, and return the next snapshot.

        With `required`, finding no log is an error. `early` is given the runs read so far, now and
        then. After an error, the next refresh goes on from where this one stopped.
        """
        self._list(required)
        runs: dict[str, Run] = {}
        shown = 0
        for read in self._update(self.options.selection.runs):
            runs[read.run.name] = read.run
            self._report_new(read.run.name, read.run.damage)
            if early and len(runs) > shown * _GROWTH:
                shown = len(runs)
                early(self._next_snapshot(runs))
        if not self.options.selection.runs.everything:
            runs = self._with_relatives(runs)
        self._read = {name: self._read[name] for name in runs}
        if self._is_published(runs):
            return self.snapshot
        snapshot = self._with_needed_columns(runs)
        self._note_changes(snapshot)
        self.snapshot, self._published = snapshot, runs
        for run in snapshot.runs.values():
            self._report_new(run.name, run.damage)
        for problem in snapshot.problems.values():
            if problem not in self._told:
                self._told.add(problem)
                warn(JobWarning(problem))
        return snapshot

    def _is_published(self, runs: dict[str, Run]) -> bool:
        """Whether the snapshot already has the very runs and listing that were just found."""
        listing = self.snapshot.all_runs, self.snapshot.listing_damage
        return runs == self._published and listing == (self.listed.keys(), self._listing_damage)

    def take_changes(self) -> list[str]:
        """Return the runs that have come, changed or gone since this was last called."""
        changed, self._changed = self._changed, set()
        return sorted(changed, key=run_order)

    def runs_as_written(self, *, required: bool = False, keep: bool = False) -> Iterator[ReadRun]:
        """Read the selected runs one by one, with no trainings and no restarts.

        Without `keep` each is forgotten at once, so that only one is in memory.
        """
        self._list(required)
        for read in self._update(self.options.selection.runs):
            if not keep:
                del self._read[read.run.name]
            self._report_new(read.run.name, read.run.damage)
            yield read

    def files_of(self, run: str) -> list[File]:
        return self._read[run].files

    def _list(self, required: bool) -> None:
        cache, damage = None if self.listed else self._cache, list[Damage]()
        self.listed = self.source.runs(
            damage.append,
            configs=EMBEDDING in self.options.selection.kinds,
            required=required,
            meet=cache.spare_fetching if cache else None,
        )
        self._listing_damage = damage
        self._report_new(None, damage)

    def _update(self, is_wanted: Callable[[str], bool]) -> Iterator[ReadRun]:
        """Bring some runs up to date, and yield each as soon as it is."""
        chosen, request = self.source.select(is_wanted, self.listed), self._request
        plans = []
        for files in chosen:
            known = self._read.get(files.name)
            before = (known.files, known.indexes) if known else ([], [])
            plans.append(plan_updates(files.logs, *before, request.limits))
        unknown = [update.file for plan in plans for update in plan if not update.index]
        work = functools.partial(index_files, request=request, cache=self._cache, idle=[])
        new = map_files(work, unknown, self.options.executor)
        for files, plan in zip(chosen, plans, strict=True):
            indexes = updated_indexes(plan, new, request, self._cache, self._templates)
            self._read[files.name] = read = self._as_run(files, plan, indexes)
            plan.clear()
            yield read
        next(new, None)  # an executor tells of its failures last

    def _as_run(self, files: RunFiles, plan: list[FileUpdate], indexes: list[FileIndex]) -> ReadRun:
        """Return the known run if none of its files has changed, and otherwise a new one."""
        known = self._read.get(files.name)
        projector = (known.projector if known else Projector()).updated(files.configs)
        is_untouched = all(x.index is index for x, index in zip(plan, indexes, strict=True))
        if known and is_untouched and projector is known.projector:  # noqa: SIM102
            if _identities(files.logs) == _identities(known.files):
                return known
        run = Run(
            files.name,
            indexes,
            self.options.selection,
            StoredFiles(files.logs, indexes, self.options.limits),
            projector.listed,
            [item for index in indexes for item in index.damage] + projector.damage,
            is_shared=self._request.refreshable,
        )
        read = ReadRun(run, files.logs, indexes, projector)
        if files.name in self.snapshot.runs or files.name in self.snapshot.parts or known:
            has_grown = any(
                x.change is Change.GROWN and x.index and index.records > x.index.records
                for x, index in zip(plan, indexes, strict=True)
            )
            if has_grown or not known or _contents(read) != _contents(known):
                self._changed.add(files.name)
        return read

    def _with_relatives(self, runs: dict[str, Run]) -> dict[str, Run]:
        """Add the runs that the selected ones' trainings and hyperparameters depend on."""
        selection = self.options.selection
        needs_parts = {
            name
            for name, run in runs.items()
            if selection.whole_trainings or len(run.segments) > 1  # which may hold a restart
        }
        needs_parts.update(filter(selection.runs, parts.folders_of_splits(self.listed)))
        runs = dict(runs)
        other_jobs: set[str] = set()

        def is_needed(name: str) -> bool:
            return name in other_jobs or selection.runs(name)

        while True:
            wanted = set(parts.relatives(runs, needs_parts, self.listed, is_needed))
            if not wanted and (wanted := self._job_finder.further_runs(runs, self.listed)):
                other_jobs |= wanted
                needs_parts |= wanted | set(filter(selection.runs, runs))
            if not wanted:
                break
            runs |= {read.run.name: read.run for read in self._update(wanted.__contains__)}
        return {name: runs[name] for name in self.listed if name in runs}

    def _with_needed_columns(self, runs: dict[str, Run]) -> Snapshot:
        """Return the snapshot, after rereading each training that needs a filtered-out series."""
        tried: set[tuple[str, int, object]] = set()
        while True:
            snapshot, again = self._next_snapshot(runs), set[str]()
            for training, jobs in self._new_or_examined(snapshot):
                was_examined = training.name in snapshot.examined
                needed = {
                    (training.name, len(jobs), x)
                    for x in training.tags_to_load(was_examined=was_examined)
                }
                if needed - tried:
                    tried |= needed
                    extra = self._request.extra | {(key.kind, key.tag) for _, _, key in needed}
                    self._request = dataclasses.replace(self._request, extra=extra)
                    again.update(run.name for job in jobs for run in job.members)
            again = {name for name in again if not any(map(is_pipe, self._read[name].files))}
            if not again:
                return snapshot
            for name in again:
                del self._read[name]
            runs |= {read.run.name: read.run for read in self._update(again.__contains__)}

    def _new_or_examined(self, snapshot: Snapshot) -> Iterator[tuple[Training, list[Training]]]:
        """Yield the jobs and the joined trainings that may need more series, with their jobs."""
        for name, job in snapshot.jobs.items():
            if name in snapshot.examined or (job.runs and job is not self.snapshot.jobs.get(name)):
                yield job, [job]
        for name, training in snapshot.joined.items():
            if (
                name == training.name
                and training.runs
                and training is not self.snapshot.joined.get(name)
            ):
                yield training, [job for job, _ in training.chain.jobs]

    def _next_snapshot(self, runs: dict[str, Run]) -> Snapshot:
        return self.snapshot.following(runs, self.listed.keys(), self._listing_damage)

    def _note_changes(self, new: Snapshot) -> None:
        """Add the runs that hold other values although their own files may be the same."""
        old = self.snapshot
        touched: Container[str] = set(self._changed)
        self._changed |= old.runs.keys() ^ new.runs.keys()
        if not old.runs:
            return
        for name, training in new.jobs.items():
            known = old.jobs.get(name)
            if new.joined.get(name) is not old.joined.get(name) and name not in touched:
                whole = new.joined.get(name)  # of which no selected run need have changed
                if not (whole and any(run in touched for run in whole.folder_runs)):
                    self._changed.update(training.runs)
            if training is known:
                continue
            members = [run.name for run in training.members]
            is_regrouped = not known or members != [run.name for run in known.members]
            has_restarts = bool(training.restarts or (known and known.restarts))
            if is_regrouped or (has_restarts and any(x in touched for x in members)):
                self._changed.update(x for x in training.runs if x in new.parts or has_restarts)
            for run in training.runs:
                if old.parts.get(run) != new.parts.get(run):
                    self._changed.add(run)
                if not same_settings(old.settings(run), new.settings(run)):
                    self._changed.add(run)
        self._changed = {x for x in self._changed if x in old.runs or x in new.runs}

    def _report_new(self, run: str | None, damage: Any) -> None:
        """Report each damaged stretch once, also if it lies at a file's end and has grown."""
        known = self._reported.get(run, [])
        if damage is known or not (damage or known):
            return
        self._reported[run] = damage
        reported = {dataclasses.replace(item, size=0) for item in known}
        for item in damage:
            if not reported or dataclasses.replace(item, size=0) not in reported:
                self.report(item)


def _identities(files: list[File]) -> list[object]:
    return [(file.key, file.inode) for file in files]


def _contents(read: ReadRun) -> object:
    """Return what stays equal when a file is only touched, or copied over itself."""
    files = [(x.whole_segments(), x.ended, x.ending) for x in read.indexes]
    return files, [embedding.entry for embedding in read.projector.listed]
