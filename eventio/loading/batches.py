"""Working on more trainings than fit into memory, or on many processes.

The runs are read a batch at a time. Some work is done on each training of a batch, and only its
result is kept. The results are those that a snapshot of all runs would give, although which runs
make a training is known only once all have been read:

1. Each batch is taken as it comes, and each job in it as a training of its own. That is mostly
   right. It also gives an outline of each run.
2. The outlines tell which runs are parts, and whose settings they inherit. A job that was seen
   otherwise, as when a batch ended among its parts, is read again.
3. If any job may go on from another, the main curves of those in question are read together, and
   tell the ties. Jobs that are tied are read again, as one training.

Logs that fit into one batch are simply read once.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from eventio import progress
from eventio.errors import Damage
from eventio.loading.cache import Cache
from eventio.loading.discovery import RunFiles
from eventio.loading.indexer import Request
from eventio.loading.loader import Loader
from eventio.loading.parallel import is_pipe, map_tasks
from eventio.loading.relatives import with_relatives
from eventio.loading.run_reader import RunReader
from eventio.model import jobs, parts
from eventio.model.contents import Key
from eventio.model.names import run_order
from eventio.model.run import KindAndTag, Run, RunOutline
from eventio.model.selection import Selection
from eventio.model.snapshot import Layout, Snapshot, tags_in_trainings
from eventio.model.training import Lineage, Training

Result = TypeVar("Result")
Work = Callable[[Snapshot, Training], Result]  # which must pickle, and must not warn

BATCH_BYTES = 96 << 20  # of files; what they hold takes no more in memory, unless compressed
_TASKS = 32  # at the least, for an executor, so that no worker is left alone at the end


@dataclass(slots=True)
class _Outcome(Generic[Result]):
    """The result for one training, and what the caller must be told of it."""

    result: Result
    lineage: Lineage
    damage: dict[str, Sequence[Damage]]  # for each selected run
    tags: Collection[KindAndTag]  # of those runs; empty unless the reader has a filter to check


class _JobAsSeen(NamedTuple):
    """What a batch took a job to consist of, and the curve by which it may go on from another."""

    members: list[str]
    parts: Mapping[str, parts.Part]
    hparams: parts.HParams
    late_curve: Key | None
    link: str | None


@dataclass(slots=True)
class _Report(Generic[Result]):
    """All that comes back from one batch."""

    outlines: dict[str, RunOutline]
    jobs: dict[str, _JobAsSeen]
    outcomes: dict[str, _Outcome[Result]]


class _RunBatch(NamedTuple):
    """Some runs, and all that another process needs to read them."""

    runs: list[RunFiles]
    blank: Snapshot  # with no runs yet
    request: Request
    cache: Cache | None

    @property
    def size(self) -> int:
        return sum(map(_size, self.runs))

    def read(self, executor: Executor | None = None) -> Snapshot:
        reader, listed = RunReader(self.request, self.cache, executor), self.listed
        runs = {read.run.name: read.run for read in reader.read(self.runs)}
        return reader.build_snapshot(
            runs, listed, self.blank, lambda runs: self.blank.following(runs, listed, ())
        )

    @property
    def listed(self) -> dict[str, RunFiles]:
        return {files.name: files for files in self.runs}


class Batches(Generic[Result]):
    """The results of some work on each training under some paths, by the training's name."""

    def __init__(self, loader: Loader, work: Work[Result], *, required: bool = True) -> None:
        """Read the logs of a new loader, and do the work. With `required`, there must be some."""
        self.loader, self._work = loader, work
        self._options = options = loader.options
        self._jobs: dict[str, _JobAsSeen] = {}
        self._outcomes: dict[str, _Outcome[Result]] = {}
        self._layout: Layout | None = None  # None if the loader holds all runs
        loader.list_runs(required)
        chosen = loader.source.select(options.selection.runs, loader.listed)
        has_pipe = any(is_pipe(file) for files in chosen for file in files.logs)
        if has_pipe or len(self._in_batches([x.name] for x in chosen)) <= 1:
            self._outcomes = _outcomes(loader.read_listed(), work)
        else:
            self._work_in_batches({files.name for files in chosen})
        self.results = {name: outcome.result for name, outcome in self._outcomes.items()}

    @property
    def lineages(self) -> dict[str, Lineage]:
        """The lineage of each training that has several jobs or a parent."""
        lineages = ((name, outcome.lineage) for name, outcome in self._outcomes.items())
        return {name: x for name, x in lineages if x.parent or len(x.jobs) > 1}

    @property
    def damage(self) -> list[Damage]:
        of_runs = (items for x in self._outcomes.values() for items in x.damage.values())
        return [*self.loader.listing_damage, *(item for items in of_runs for item in items)]

    def warn_if_unmatched(self, any_value: bool) -> None:
        """Warn of the names in the reader's filters that match nothing."""
        names = [*self.loader.listed, *(self._jobs or self.loader.snapshot.jobs)]
        tags = {tag for outcome in self._outcomes.values() for tag in outcome.tags}
        self._options.selection.warn_if_unmatched(names, tags, any_value)

    def reread_runs(self) -> Iterator[list[Run]]:
        """Yield the selected runs in order, some at a time. Nothing here keeps the earlier ones."""
        if self._layout is None:
            yield list(self.loader.snapshot.runs.values())
            return
        selected = {run for outcome in self._outcomes.values() for run in outcome.damage}
        progress.expect(self._size_of(selected))
        for names in _cut(([x] for x in self.loader.listed if x in selected), self._size_of):
            yield self._read_again(names)

    def _read_again(self, names: list[str]) -> list[Run]:
        """Read some runs with the other parts of their jobs, which have a say in their restarts."""
        assert self._layout
        homes = parts.members_of_jobs(names, self._layout.parts)
        batch = self._batch({run for job in homes for run in self._jobs[job].members})
        with progress.already_expected():
            snapshot = batch.read(self._options.executor)
        return [snapshot.runs[name] for name in names]

    def _work_in_batches(self, selected: set[str]) -> None:
        loader = self.loader
        outlines = with_relatives(
            self._first_look(selected),
            loader.listed,
            self._options.selection,
            loader.job_finder,
            self._first_look,
        )
        found = parts.find_parts(outlines)
        self._layout = Layout(found, parts.own_hparams(outlines, found), {})
        self._reread_misgrouped_jobs(parts.members_of_jobs(outlines, found))
        ties, problems = self._find_ties()
        for job in {*ties, *(tie.earlier for tie in ties.values())}:
            self._outcomes.pop(job, None)
        self._work_on(self._tied_groups(ties), ties)

        places = {name: min(map(run_order, x.lineage.jobs)) for name, x in self._outcomes.items()}
        self._outcomes = {x: self._outcomes[x] for x in sorted(places, key=places.__getitem__)}
        for outcome in self._outcomes.values():
            for run, damage in outcome.damage.items():
                loader.report_new(run, damage)
        loader.warn_of_jobs(problems, (x.lineage for x in self._outcomes.values()))

    def _first_look(self, names: set[str]) -> dict[str, RunOutline]:
        chosen = self.loader.source.select(names.__contains__, self.loader.listed)
        return self._work_on([files.name] for files in chosen)

    def _reread_misgrouped_jobs(self, members: Mapping[str, list[str]]) -> None:
        """Read the jobs again that their batches saw otherwise than they are."""
        assert self._layout
        layout, wrong = self._layout, []
        seen, self._jobs, outcomes, self._outcomes = self._jobs, {}, self._outcomes, {}
        for name, runs in members.items():
            own_parts = {run: layout.parts[run] for run in runs if run in layout.parts}
            settings = parts.settings_of_training(runs, layout.hparams)
            job = seen.get(name)
            has_its_runs = job and (job.members, job.parts) == (runs, own_parts)
            if job and has_its_runs and parts.same_settings(job.hparams, settings):
                self._jobs[name] = job
                if name in outcomes:
                    self._outcomes[name] = outcomes[name]
            else:
                wrong.append(runs)
        self._work_on(wrong)

    def _find_ties(self) -> tuple[Mapping[str, jobs.Tie], Mapping[str, str]]:
        """Return the ties among the jobs, and why some could not be made."""
        assert self._layout
        blank = self.loader.snapshot
        late = {name: job.late_curve for name, job in self._jobs.items() if job.late_curve}
        links = {name: job.link for name, job in self._jobs.items() if job.link is not None}
        names = jobs.jobs_in_question(self._jobs, late, links, blank.join, blank.resolve)
        if not names:
            return {}, {}
        # Nothing is selected, so that only the curves which are evidence take up memory.
        nothing = Selection(runs=(), tags=(), kinds=())
        main_curves = frozenset((key.kind, key.stored_tag) for key in late.values())
        batch = self._batch({run for name in names for run in self._jobs[name].members})
        batch = batch._replace(
            blank=dataclasses.replace(
                blank,
                selection=nothing,
                keeps_replaced=True,
                layout=self._layout._replace(ties=None),
            ),
            request=dataclasses.replace(batch.request, selection=nothing, extra=main_curves),
        )
        snapshot = batch.read(self._options.executor)
        return snapshot.ties, snapshot.problems

    def _tied_groups(self, ties: Mapping[str, jobs.Tie]) -> list[list[str]]:
        """Return the runs of each set of jobs that share some history."""
        groups = jobs.sharing_history(ties)
        return [[run for job in group for run in self._jobs[job].members] for group in groups]

    def _work_on(
        self, groups: Iterable[list[str]], ties: Mapping[str, jobs.Tie] | None = None
    ) -> dict[str, RunOutline]:
        """Do the work on some groups of runs, none of which is cut. Return the runs' outlines."""
        batches = [self._batch(names, ties) for names in self._in_batches(groups)]
        work = functools.partial(_report_on, self._work)
        outlines: dict[str, RunOutline] = {}
        for report in map_tasks(work, batches, [x.size for x in batches], self._options.executor):
            outlines |= report.outlines
            self._jobs |= report.jobs
            self._outcomes |= report.outcomes
        return outlines

    def _in_batches(self, groups: Iterable[list[str]]) -> list[list[str]]:
        groups, most = list(groups), BATCH_BYTES
        if self._options.executor:
            most = min(most, sum(map(self._size_of, groups)) // _TASKS)
        return list(_cut(groups, self._size_of, most))

    def _size_of(self, runs: Iterable[str]) -> int:
        return sum(_size(self.loader.listed[run]) for run in runs)

    def _batch(
        self, names: Collection[str], ties: Mapping[str, jobs.Tie] | None = None
    ) -> _RunBatch:
        runs = [self.loader.listed[name] for name in sorted(names, key=run_order)]
        layout = self._layout and self._layout._replace(ties=ties or {})
        blank = self.loader.snapshot.for_some_runs(names, layout)
        return _RunBatch(runs, blank, self.loader.reader.request, self.loader.reader.cache)


def _size(files: RunFiles) -> int:
    return sum(file.size for file in files.logs)


def _cut(
    groups: Iterable[list[str]], size_of: Callable[[list[str]], int], most: int | None = None
) -> Iterator[list[str]]:
    """Put consecutive groups of runs together, up to a size. A larger group stays alone."""
    batch, total = list[str](), 0
    for group in groups:
        size = size_of(group)
        if batch and total + size > (BATCH_BYTES if most is None else most):
            yield batch
            batch, total = [], 0
        batch += group
        total += size
    if batch:
        yield batch


def _report_on(work: Work[Result], batch: _RunBatch) -> _Report[Result]:
    """Read one batch and do the work on it. This is what a worker process runs."""
    snapshot = batch.read()
    outlines = {run.name: run.outline() for job in snapshot.jobs.values() for run in job.members}
    seen = {
        name: _JobAsSeen(
            [run.name for run in job.members],
            job.parts,
            job.hparams,
            jobs.late_curve(job),
            job.link.path if job.link else None,
        )
        for name, job in snapshot.jobs.items()
    }
    return _Report({x: outlines[x] for x in batch.listed}, seen, _outcomes(snapshot, work))


def _outcomes(snapshot: Snapshot, work: Work[Result]) -> dict[str, _Outcome[Result]]:
    outcomes, is_filtered = {}, snapshot.selection.has_filters
    for name, training in snapshot.trainings.items():
        runs = [snapshot.runs[run] for run in training.folder_runs]
        tags = tags_in_trainings((run, run.all_tags()) for run in runs) if is_filtered else ()
        damage = {run.name: run.damage for run in runs}
        outcomes[name] = _Outcome(work(snapshot, training), training.lineage, damage, tags)
    return outcomes
