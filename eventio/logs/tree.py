"""The runs under some paths. One `update` serves the first load and each refresh.

After an update, every run is as a first load would have found it.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field

from eventio import progress
from eventio.errors import Damage, DamageHandler
from eventio.kinds.registry import EMBEDDING
from eventio.logs import run_names
from eventio.logs.discovery import RunFiles, Source
from eventio.logs.holdings import Holdings, Shared
from eventio.logs.index import FileIndex
from eventio.logs.indexer import Request, index_file
from eventio.logs.parallel import map_files
from eventio.logs.run import Run
from eventio.logs.run_names import HParamsByRun
from eventio.logs.selection import Selection
from eventio.logs.small_files import index_files
from eventio.scanning.templates import Templates
from eventio.storage import File


@dataclass(slots=True)
class _Change:
    """What has become of one file."""

    file: File
    known: FileIndex | None = None  # what still holds of it
    grown: bool = False
    read: FileIndex | None = None  # the whole file, or its growth

    @property
    def latest(self) -> FileIndex:
        return self.read or self.known  # type: ignore[return-value]


@dataclass(slots=True)
class _Seen:
    """What an update compares a run with."""

    configs: Sequence[object] = field(default_factory=list)
    config_damage: list[Damage] = field(default_factory=list)
    reported: frozenset[tuple[object, ...]] = frozenset()


class Tree:
    def __init__(
        self,
        source: Source,
        request: Request,
        report: DamageHandler,
        executor: Executor | None,
        *,
        resolve_restarts: bool = False,
    ) -> None:
        self.source, self.selection = source, request.selection
        self.shared = Shared(request, resolve_restarts)
        self.listed: dict[str, RunFiles] = {}
        self.runs: dict[str, Run] = {}  # the selected ones
        self.hparams: HParamsByRun = {}  # by the run that has them, selected or not
        self.adopted: dict[str, str] = {}
        self._report, self._executor = report, executor
        self._helpers: dict[str, Run] = {}  # not selected, and read for their hparams alone
        self._for_helpers = Shared(
            Request(Selection(kinds=()), request.limits, columns=False, lasting=request.lasting),
            False,
        )
        self._seen: dict[str, _Seen] = {}
        self._faults: set[Damage] = set()
        self._templates = Templates()
        self.changed: set[str] = set()  # until the caller clears it

    def update(self, *, required: bool = False) -> Iterator[Run]:
        """Read what is new. Yields each selected run once it is up to date."""
        faults: list[Damage] = []
        configs = EMBEDDING in self.selection.kinds
        self.listed = self.source.runs(faults.append, configs=configs, required=required)
        news, self._faults = [x for x in faults if x not in self._faults], set(faults)
        for fault in news:
            self._report(fault)
        chosen = self.source.select(self.selection.runs, self.listed)
        runs = {x.name: self.runs.get(x.name) or Run(x.name, self.shared) for x in chosen}
        try:
            for files, run in self._read(chosen, runs, self.shared.request):
                self._take_in(files, run)
                yield run
        finally:
            with self.shared.lock:
                for name in self.runs.keys() - runs.keys():
                    self.runs[name]._holdings = Holdings(self.shared, [], [], [])
                    self._seen.pop(name, None)
                self.changed |= self.runs.keys() ^ runs.keys()
                self.runs = runs

    def update_hparams(self) -> None:
        """Filters apply last, so this also reads the runs that the selected ones inherit from."""
        own = _own_hparams(self.runs)
        if not self.selection.runs.everything:
            wanted = run_names.hparams_sources(self.runs, own, self.listed)
            chosen = self.source.select(wanted.__contains__, self.listed)
            known = self._helpers
            self._helpers = {
                x.name: known.get(x.name) or Run(x.name, self._for_helpers) for x in chosen
            }
            for _ in self._read(chosen, self._helpers, self._for_helpers.request):
                pass
            own |= _own_hparams(self._helpers)
        with self.shared.lock:
            self.adopted = run_names.adoptions(own, self.listed)
            self.hparams = {self.adopted.get(x, x): own[x] for x in self.listed if x in own}
            for name, run in self.runs.items():
                settings = run_names.settings_of(name, self.hparams) if self.hparams else {}
                if settings is not run._hparams and repr(settings) != repr(run._hparams):
                    run._hparams = settings
                    self.changed.add(name)

    def warn_if_unmatched(self, any_value: bool) -> None:
        if self.selection.has_filters:
            series = {x for run in self.runs.values() for x in run._holdings.all_series()}
            self.selection.warn_if_unmatched(self.listed, series, any_value)

    def _read(
        self, chosen: list[RunFiles], runs: dict[str, Run], request: Request
    ) -> Iterator[tuple[RunFiles, Run]]:
        plans = [_changes(x.logs, runs[x.name]._holdings) for x in chosen]
        new = [change.file for plan in plans for change in plan if not change.known]
        indexes = map_files(functools.partial(index_files, request=request), new, self._executor)
        for files, plan in zip(chosen, plans, strict=True):
            for change in plan:
                if not change.known:
                    change.read = next(indexes)
                elif change.grown:
                    change.read = index_file(
                        change.file, request, self._templates, known=change.known
                    )
            self._pass_metadata_on(plan, request)
            self._commit(runs[files.name], plan)
            yield files, runs[files.name]
        next(indexes, None)  # an executor tells of its failures last

    def _pass_metadata_on(self, plan: list[_Change], request: Request) -> None:
        """TensorFlow 1 gave a tag's metadata only once. Read again what assumed otherwise."""
        needing = [n for n, x in enumerate(plan) if x.latest.assumed]
        inherited: dict[str, bytes] = {}
        for change in plan[: needing[-1] + 1] if needing else ():
            index = change.latest
            if index.metadata is None or any(
                inherited.get(t) != x for t, x in index.assumed.items()
            ):
                progress.expect(change.file.size)
                change.known, change.read = (
                    None,
                    index_file(change.file, request, self._templates, inherited),
                )
            inherited = (change.latest.metadata or {}) | inherited

    def _commit(self, run: Run, plan: list[_Change]) -> None:
        before = run._holdings
        with self.shared.lock:
            grown = False
            for change in plan:
                if change.known and change.read:
                    grown |= bool(change.read.records)
                    change.known.extend(change.read)
            files, indexes = [x.file for x in plan], [x.known or x.latest for x in plan]
            changed = grown or not _same(indexes, before.indexes)
            if changed or any(x.read for x in plan) or _paths(files) != _paths(before.files):
                run._holdings = Holdings(run._shared, files, indexes, before.embeddings)
            if changed and run._shared is self.shared:
                self.changed.add(run.name)
        plan.clear()

    def _take_in(self, files: RunFiles, run: Run) -> None:
        """Bring the embeddings up to date, and report the damage that is new."""
        seen = self._seen.get(run.name) or _Seen()
        configs = [(x.key, x.stamp, x.fresh) for x in files.configs]
        if configs != seen.configs or any(x.fresh for x in files.configs):
            from eventio.logs.projector import list_embeddings

            seen.configs, seen.config_damage = configs, []
            listed = list(list_embeddings(files.configs, seen.config_damage.append))
            with self.shared.lock:
                before = run._holdings
                run._holdings = Holdings(self.shared, before.files, before.indexes, listed)
            if [x.entry for x in listed] != [x.entry for x in before.embeddings]:
                self.changed.add(run.name)
        damage = [x for index in run._holdings.indexes for x in index.damage] + seen.config_damage
        if damage or configs or seen.reported:
            self._seen[run.name], reported = seen, seen.reported
            seen.reported = frozenset(map(_identity, damage))
            for item in damage:
                if _identity(item) not in reported:
                    self._report(item)


def _changes(files: list[File], before: Holdings) -> list[_Change]:
    """A renamed file is found by its inode."""
    if not before.files:
        return list(map(_Change, files))
    known = {x.inode or x.key: index for x, index in zip(before.files, before.indexes, strict=True)}
    changes = []
    for file in files:
        index = known.pop(file.inode or file.key, None)
        if index and index.fingerprint and index.fingerprint.matches(file):
            index.fingerprint = index.fingerprint._replace(fresh=file.fresh)
            changes.append(_Change(file, index))
        elif index and index.fingerprint and index.resume_at and index.fingerprint.grew_into(file):
            changes.append(_Change(file, index, grown=True))
        else:
            changes.append(_Change(file))
    return changes


def _same(new: list[FileIndex], old: list[FileIndex]) -> bool:
    """Whether they hold the same, as when a file has been touched or copied over itself."""
    return len(new) == len(old) and all(
        a is b or (a.segments, a.places, a.ended) == (b.segments, b.places, b.ended)
        for a, b in zip(new, old, strict=True)
    )


def _paths(files: list[File]) -> list[str]:
    return [file.path for file in files]


def _identity(damage: Damage) -> tuple[object, ...]:
    """A damaged stretch at a file's end may grow."""
    return damage.path, damage.offset, damage.reason, damage.detail


def _own_hparams(runs: dict[str, Run]) -> HParamsByRun:
    """TensorBoard keeps a run's first."""
    return {
        name: index.hparams
        for name, run in runs.items()
        for index in reversed(run._holdings.indexes)
        if index.hparams is not None
    }
