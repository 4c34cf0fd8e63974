"""`Snapshot`: all runs and trainings under some paths, at one moment.

A snapshot never changes, so any thread may read it without a lock. A refresh makes a new one, which
shares every run and training that has stayed the same, and the earlier values of those that grew.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from eventio.errors import Damage
from eventio.kinds.scalar import Scalar
from eventio.model.contents import Key
from eventio.model.job_names import Join
from eventio.model.jobs import Resolver, Target, Tie, Ties
from eventio.model.joined import JoinedTraining
from eventio.model.names import ancestors, run_order
from eventio.model.parts import (
    HParams,
    HParamsByRun,
    Part,
    find_parts,
    hparams_of_some,
    members_of_jobs,
    own_hparams,
    same_settings,
    settings_of,
    settings_of_training,
)
from eventio.model.run import KindAndTag, Run
from eventio.model.selection import Selection
from eventio.model.table import Table
from eventio.model.training import Lineage, Training


class Layout(NamedTuple):
    """How runs make up trainings, as it was decided with more runs in view than are at hand."""

    parts: Mapping[str, Part]
    hparams: HParamsByRun
    ties: Mapping[str, Tie] | None  # None if they are still to be found


@dataclass(frozen=True, eq=False)
class Snapshot:
    selection: Selection  # what the reader asked for
    keeps_replaced: bool  # whether it also asked for the values that restarts replaced
    source: str  # the paths, as messages name them
    folder: str  # what to call the run "."
    join: Join
    resolve: Resolver
    layout: Layout | None = None  # None if the runs at hand decide

    runs: Mapping[str, Run] = field(default_factory=dict)  # the selected ones, in order
    trainings: Mapping[str, Training] = field(default_factory=dict)  # those that they belong to
    parts: Mapping[str, Part] = field(default_factory=dict)
    hparams: HParamsByRun = field(default_factory=dict)  # by the run that has them
    all_runs: Collection[str] = ()  # selected or not
    listing_damage: Sequence[Damage] = ()  # of paths that belong to no run

    as_read: Mapping[str, Run] = field(default_factory=dict)  # with relatives, and no restarts
    jobs: Mapping[str, Training] = field(default_factory=dict)  # each that was read, alone
    ties: Mapping[str, Tie] = field(default_factory=dict)  # by the later job
    joined: Mapping[str, JoinedTraining] = field(default_factory=dict)  # by each of their own jobs
    used_as_evidence: Collection[str] = ()  # the jobs whose curves were compared to find ties
    problems: Mapping[str, str] = field(default_factory=dict)  # why a job lacks its history
    misfits: Mapping[str, str] = field(default_factory=dict)  # as `Ties` has them

    def following(
        self, read: Mapping[str, Run], all_runs: Collection[str], listing_damage: Sequence[Damage]
    ) -> Snapshot:
        """Return the next snapshot, given the selected runs and their relatives as they are now."""
        layout = self.layout
        if (jobs := self._jobs_if_only_grown(read, all_runs)) is not None:
            parts, hparams = self.parts, self.hparams
        else:
            parts = layout.parts if layout else find_parts(read)
            hparams = layout.hparams if layout else own_hparams(read, parts)
            jobs = {}
            for name, names in members_of_jobs(read, parts).items():
                selected = [x for x in names if self.selection.has_run(x, name, name in all_runs)]
                own_parts = {x: parts[x] for x in names if x in parts}
                settings, members = settings_of_training(names, hparams), [read[x] for x in names]
                jobs[name] = self._job(name, members, own_parts, settings, selected)
        runs = {name: run for job in jobs.values() for name, run in job.runs.items()}

        ties = Ties(jobs, self.join, self.resolve, layout.ties if layout else None)
        joined: dict[str, JoinedTraining] = {}
        for name, chain in ties.chains().items():
            training = self.joined.get(name)
            if not (training and training.chain == chain):
                training = JoinedTraining(name, chain, self.keeps_replaced)
            joined |= dict.fromkeys(chain.own_jobs, training)
        whole = (joined.get(name, job) for name, job in jobs.items())
        trainings = {training.name: training for training in whole if training.runs}
        return dataclasses.replace(
            self,
            runs={name: runs[name] for name in read if name in runs},
            trainings=trainings,
            parts=parts,
            hparams=hparams,
            all_runs=all_runs,
            listing_damage=listing_damage,
            jobs=jobs,
            joined=joined,
            used_as_evidence=ties.used_as_evidence,
            as_read=dict(read),
            ties=ties.by_job,
            problems=ties.problems,
            misfits=ties.misfits,
        )

    def _jobs_if_only_grown(
        self, read: Mapping[str, Run], all_runs: Collection[str]
    ) -> dict[str, Training] | None:
        """Return the jobs, if no run has changed in a way that could regroup them.

        That is the usual refresh, which then need not think about thousands of other runs.
        """
        before = self.as_read
        if not before or list(read) != list(before) or all_runs != self.all_runs:
            return None
        jobs = dict(self.jobs)
        for name in [name for name, run in read.items() if run is not before[name]]:
            old, new = before[name], read[name]
            if (old.curve_tags, old.has_curves) != (new.curve_tags, new.has_curves):
                return None
            if not same_settings(old.own_hparams, new.own_hparams):
                return None
            job = jobs[self.job_of(name)]
            members = [read[run.name] for run in job.members]
            jobs[job.name] = Training(
                job.name, members, job.parts, job.hparams, list(job.runs), self.keeps_replaced
            )
        return jobs

    def for_some_runs(self, runs: Collection[str], layout: Layout | None) -> Snapshot:
        """Return an empty snapshot for some of the runs, which is small enough to send elsewhere.

        It has their share of the layout. Without a layout, it takes each job alone.
        """
        if layout:
            parts = {run: layout.parts[run] for run in runs if run in layout.parts}
            around = {folder for run in runs for folder in (run, *ancestors(run))}
            hparams = {run: layout.hparams[run] for run in around if run in layout.hparams}
            jobs, ties = members_of_jobs(runs, parts), layout.ties or {}
            layout = Layout(parts, hparams, {job: ties[job] for job in jobs if job in ties})
        return Snapshot(
            self.selection, self.keeps_replaced, self.source, self.folder, False, _nowhere, layout
        )

    def _job(
        self,
        name: str,
        members: list[Run],
        parts: dict[str, Part],
        settings: HParams,
        selected: list[str],
    ) -> Training:
        """Return the known job if nothing about it has changed, and otherwise a new one."""
        known = self.jobs.get(name)
        is_same = known and (known.members, known.parts, [*known.runs]) == (
            members,
            parts,
            selected,
        )
        if known and is_same and same_settings(known.hparams, settings):
            return known
        return Training(name, members, parts, settings, selected, self.keeps_replaced)

    @functools.cached_property
    def whole(self) -> Snapshot:
        """The same trainings, with a joined one's whole runs in the place of its jobs' runs.

        There each training counts as a single job.
        """
        if not self.joined:
            return self
        parts = {run: x for run, x in self.parts.items() if x.training not in self.joined}
        hparams = {run: x for run, x in self.hparams.items() if self.job_of(run) not in self.joined}
        for name, training in self.trainings.items():
            if name in self.joined:
                parts |= training.parts
            if training.hparams and (name in self.joined or not settings_of(name, hparams)):
                hparams[name] = training.hparams
        runs = {name: run for x in self.trainings.values() for name, run in x.runs.items()}
        return dataclasses.replace(
            self, runs=runs, parts=parts, hparams=hparams, jobs=self.trainings, joined={}
        )

    def job_of(self, run: str) -> str:
        return self.parts[run].training if run in self.parts else run

    def whole_runs(self, runs: Iterable[Run]) -> list[Run]:
        """Return the whole runs of the joined trainings that some runs belong to."""
        chosen = {run.name for run in runs} if self.joined else set()
        found: dict[str, Run] = {}
        for name in dict.fromkeys(filter(self.joined.__contains__, map(self.job_of, chosen))):
            job, training = self.jobs[name], self.joined[name]
            parts = {run.part for run in job.runs.values() if run.name in chosen}
            is_whole = chosen.issuperset(job.runs)
            found |= {x: run for x, run in training.runs.items() if is_whole or run.part in parts}
        return [found[name] for name in sorted(found, key=run_order)]

    def lineages(self) -> dict[str, Lineage]:
        """Return the lineage of each training that has several jobs or a parent."""
        joined = (x for x in self.trainings.values() if isinstance(x, JoinedTraining))
        return {training.name: training.lineage for training in joined}

    def settings(self, run: str) -> HParams:
        return settings_of(run, self.hparams)

    @property
    def damage(self) -> list[Damage]:
        return [*self.listing_damage, *(item for run in self.runs.values() for item in run.damage)]

    def selected_tags(self) -> set[KindAndTag]:
        """Return the selected kinds and tags, both as logged and as their trainings have them."""
        return tags_in_trainings((run, run.keys) for run in self.runs.values())

    def empty_table(self, runs: Collection[str]) -> Table:
        """Return a table for some runs that has all but their series."""
        parts = {run: self.parts[run] for run in runs if run in self.parts}
        names = dict.fromkeys(parts[run].training if run in parts else run for run in runs)
        spans = {name: found for name in names if (found := self.jobs[name].spans)}
        hparams = hparams_of_some(runs, self.hparams, self.parts)
        return Table({}, hparams, 0, parts, spans, self.folder, lineages=self.lineages())

    def scalars(self, runs: Sequence[Run], wanted: Selection | None = None) -> Table:
        """Return a table of some runs' scalars. `wanted` narrows the tags and steps further."""
        table = self.empty_table([run.name for run in runs])
        for run in runs:
            table.add_scalars(run, wanted)
        if self.joined:
            table.whole_runs = functools.partial(self.joined_scalars, runs, wanted)
        return table

    def joined_scalars(self, runs: Iterable[Run], wanted: Selection | None = None) -> Table | None:
        """Return the table of whole runs that belongs to a table of these runs, if it needs one."""
        if not (whole_runs := self.whole_runs(runs)):
            return None
        table = self.whole.scalars(whole_runs, wanted)
        copies = {run for x in self.trainings.values() if x.is_only_a_copy for run in x.runs}
        table.series = {key: x for key, x in table.series.items() if x.run not in copies}
        table.replaced = sum(self._replaced_across_jobs(run, wanted) for run in whole_runs)
        for series in table.series.values():
            training, part = self.whole.job_of(series.run), self.whole.runs[series.run].part
            key = Key(Scalar.kind, series.tag, series.tag).in_part(part)
            if marks := self.trainings[training].marks(key):
                table.marks[training, key.tag] = marks
        return table

    def _replaced_across_jobs(self, whole: Run, wanted: Selection | None) -> int:
        """Count the points that later jobs replaced. A fork takes none from its parent."""
        jobs, parent, _ = self.trainings[self.whole.job_of(whole.name)].lineage
        runs = (x for job in jobs for x in self.jobs[job].runs.values() if x.part == whole.part)
        counts = [run.replaced([Scalar.kind], wanted).total for run in (whole, *runs)]
        return 0 if parent else counts[0] - sum(counts[1:])

    def select_runs(self, wanted: Selection) -> list[Run]:
        """Return the runs that a further filter selects."""
        chosen = {
            run
            for name, job in self.jobs.items()
            for run in job.runs
            if wanted.has_run(run, name, name in self.all_runs)
        }
        return [run for name, run in self.runs.items() if name in chosen]

    def warn_if_unmatched(self, any_value: bool, wanted: Selection | None = None) -> None:
        """Warn of the names in the reader's filters, or in further ones, that match nothing."""
        if wanted is None and self.selection.has_filters:
            tags = tags_in_trainings((run, run.all_tags()) for run in self.runs.values())
            self.selection.warn_if_unmatched([*self.all_runs, *self.jobs], tags, any_value)
        elif wanted and wanted.has_filters:
            tags = tags_in_trainings((run, run.keys) for run in self.select_runs(wanted))
            wanted.warn_if_unmatched(
                [*self.runs, *(x for x, job in self.jobs.items() if job.runs)], tags, any_value
            )


def _nowhere(job: str, link: str) -> Target:
    return Target(None, link)


def tags_in_trainings(tags_of_runs: Iterable[tuple[Run, Iterable[KindAndTag]]]) -> set[KindAndTag]:
    """Return the kinds and tags, and also those that a part's tags have in their training."""
    found = set()
    for run, tags in tags_of_runs:
        for kind, tag in tags:
            found.add((kind, tag))
            if run.part:
                found.add((kind, Key(kind, tag, tag).in_part(run.part).tag))
    return found
