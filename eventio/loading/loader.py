"""`Loader`: it reads the runs under some paths, and publishes them as snapshots.

One `refresh` serves the first load and each later one. It lists the files, reads what is new, and
builds the next snapshot, which is always what a first load would have found. Only one thread may
refresh at a time, but any number may read the snapshots.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any

from eventio.errors import Damage, JobWarning, damage_handler, warn
from eventio.kinds.registry import EMBEDDING
from eventio.loading.cache import open_cache
from eventio.loading.discovery import RunFiles, Source
from eventio.loading.indexer import Request
from eventio.loading.options import ReadOptions
from eventio.loading.other_jobs import JobFinder, resolve_link
from eventio.loading.relatives import with_relatives
from eventio.loading.run_reader import ReadRun, RunReader
from eventio.model.names import run_order
from eventio.model.parts import same_settings
from eventio.model.run import Run
from eventio.model.snapshot import Snapshot
from eventio.model.training import Lineage
from eventio.storage import File

_GROWTH = 1.25  # of the number of runs, between two early snapshots of a first load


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
        self.job_finder = JobFinder(self.source.roots, options.join, options.limits)
        self.reader = RunReader(
            Request(options.selection, options.limits, **request),
            open_cache(options.cache, self.source.roots, options.limits),
            options.executor,
        )
        self._told: set[str] = set()  # the problems with jobs that have been warned of
        self._published: dict[str, Run] | None = None  # those that the snapshot was made of
        self._is_current = False  # whether it has all that was listed, which an error may prevent
        self._changed: set[str] = set()
        self.listing_damage: list[Damage] = []
        self._reported: dict[str | None, list[Damage]] = {}  # by run, and under None the listing's

    def refresh(
        self, *, required: bool = False, early: Callable[[Snapshot], None] | None = None
    ) -> Snapshot:
        """Read what is new, and return the next snapshot.

        With `required`, finding no log is an error. `early` is given the runs read so far, now and
        then. After an error, the next refresh goes on from where this one stopped.
        """
        self.list_runs(required)
        return self.read_listed(early)

    def read_listed(self, early: Callable[[Snapshot], None] | None = None) -> Snapshot:
        """Return the next snapshot, of the files as they were last listed."""
        runs: dict[str, Run] = {}
        shown, selection = 0, self.options.selection
        for read in self._update(selection.runs):
            runs[read.run.name] = read.run
            self.report_new(read.run.name, read.run.damage)
            if early and len(runs) > shown * _GROWTH:
                shown = len(runs)
                early(self._next_snapshot(runs))
        runs = with_relatives(runs, self.listed, selection, self.job_finder, self._read_runs)
        self.reader.known = {name: self.reader.known[name] for name in runs}
        return self._publish(runs)

    def refresh_files(self, paths_by_run: Mapping[str, Collection[str]] | None) -> Snapshot:
        """Return the next snapshot, given the only local logs that have changed, if that is known.

        That spares listing all folders. If one of the files has gone, they are listed after all.
        """
        if paths_by_run is None or self._published is None or not self._is_current:
            return self.refresh()
        self._is_current = False
        chosen = [self.listed[name] for name in paths_by_run if name in self._published]
        if not all(self.source.look_again(x, paths_by_run[x.name]) for x in chosen):
            return self.refresh()
        runs = self._published | {x.run.name: x.run for x in self.reader.read(chosen)}
        selection = self.options.selection
        return self._publish(
            with_relatives(runs, self.listed, selection, self.job_finder, self._read_runs)
        )

    def _publish(self, runs: dict[str, Run]) -> Snapshot:
        if self._is_published(runs):
            self._is_current = True
            return self.snapshot
        snapshot = self.reader.build_snapshot(runs, self.listed, self.snapshot, self._next_snapshot)
        self._note_changes(snapshot)
        self.snapshot, self._published, self._is_current = snapshot, runs, True
        for run in snapshot.runs.values():
            if run.damage:
                self.report_new(run.name, run.damage)
        self.warn_of_jobs(snapshot.problems, (x.lineage for x in snapshot.trainings.values()))
        return snapshot

    def warn_of_jobs(self, problems: Mapping[str, str], selected: Iterable[Lineage]) -> None:
        """Warn once of each job of the selected trainings that lacks its history."""
        jobs = {job for lineage in selected for job in lineage.jobs} if problems else ()
        for job, problem in problems.items():
            if job in jobs and problem not in self._told:
                self._told.add(problem)
                warn(JobWarning(problem))

    def _is_published(self, runs: dict[str, Run]) -> bool:
        """Whether the snapshot already has the very runs and listing that were just found."""
        listing = self.snapshot.all_runs, self.snapshot.listing_damage
        return runs == self._published and listing == (self.listed.keys(), self.listing_damage)

    def take_changes(self) -> list[str]:
        """Return the runs that have come, changed or gone since this was last called."""
        changed, self._changed = self._changed, set()
        return sorted(changed, key=run_order)

    def runs_as_written(self, *, required: bool = False, keep: bool = False) -> Iterator[ReadRun]:
        """Read the selected runs one by one, with no trainings and no restarts.

        Without `keep` each is forgotten at once, so that only one is in memory.
        """
        self.reader.request = dataclasses.replace(self.reader.request, by_file=True)
        self.list_runs(required)
        for read in self._update(self.options.selection.runs):
            if not keep:
                del self.reader.known[read.run.name]
            self.report_new(read.run.name, read.run.damage)
            yield read

    def files_of(self, run: str) -> list[File]:
        return self.reader.known[run].files

    def list_runs(self, required: bool) -> None:
        """Fill `listed` with the files as they are now."""
        self._is_current = False
        cache, damage = None if self.listed else self.reader.cache, list[Damage]()
        self.listed = self.source.runs(
            damage.append,
            configs=EMBEDDING in self.options.selection.kinds,
            required=required,
            meet=cache.spare_fetching if cache else None,
        )
        self.listing_damage = damage
        self.report_new(None, damage)

    def _update(self, is_wanted: Callable[[str], bool]) -> Iterator[ReadRun]:
        return self.reader.read(self.source.select(is_wanted, self.listed))

    def _read_runs(self, names: set[str]) -> dict[str, Run]:
        return {read.run.name: read.run for read in self._update(names.__contains__)}

    def _next_snapshot(self, runs: dict[str, Run]) -> Snapshot:
        return self.snapshot.following(runs, self.listed.keys(), self.listing_damage)

    def _note_changes(self, new: Snapshot) -> None:
        """Add the runs that hold other values although their own files may be the same."""
        old = self.snapshot
        self._changed |= self.reader.changed
        self.reader.changed.clear()
        touched = set(self._changed)
        self._changed |= old.runs.keys() ^ new.runs.keys()
        if not old.runs:
            self._changed &= new.runs.keys()
            return
        has_joined = bool(new.joined or old.joined)
        for name, training in new.jobs.items():
            if training is (known := old.jobs.get(name)) and not has_joined:
                continue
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

    def report_new(self, run: str | None, damage: Any) -> None:
        """Report each damaged stretch once, also if it lies at a file's end and has grown."""
        known = self._reported.get(run, [])
        if damage is known or not (damage or known):
            return
        self._reported[run] = damage
        reported = {dataclasses.replace(item, size=0) for item in known}
        for item in damage:
            if not reported or dataclasses.replace(item, size=0) not in reported:
                self.report(item)
