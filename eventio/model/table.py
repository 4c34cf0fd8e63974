"""`Table`: the series of many runs, with what queries need to know about their trainings."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from eventio.kinds.scalar import Scalar
from eventio.model.names import TOP, run_order
from eventio.model.parts import (
    HParams,
    HParamsByRun,
    Part,
    find_parts,
    hparams_of_some,
    own_hparams,
    settings_of,
    settings_of_training,
)
from eventio.model.run import Run
from eventio.model.selection import Selection
from eventio.model.series import Series
from eventio.model.training import Lineage, Span, as_one_training

SeriesByName = dict[tuple[str, str], Series]  # by run and tag


@dataclass(slots=True)
class Table:
    """Series by run, or after `by_training` by training. It never reads a file."""

    series: SeriesByName
    hparams: HParamsByRun
    replaced: int = 0  # how many points restarts have replaced
    parts: dict[str, Part] = field(default_factory=dict)  # by run, for the runs that are parts
    spans: dict[str, list[Span]] = field(default_factory=dict)  # by training
    folder: str = ""  # what to call the run "."

    # Selecting and smoothing must not move a point along its axis, nor hide that a loss diverged.
    as_loaded: SeriesByName | None = None  # None while `series` is that
    smoothing: tuple[float, ...] = ()  # the weights that `series` has been smoothed by

    lineages: dict[str, Lineage] = field(default_factory=dict)  # of trainings with jobs or a parent
    # Their whole runs, which `by_training` takes in place of the jobs'. A function that makes them
    # stands here until they are first needed, since many tables are only read by run.
    whole_runs: Table | Callable[[], Table | None] | None = None
    marks: dict[tuple[str, str], list[tuple[int, str]]] = field(default_factory=dict)  # on those

    @classmethod
    def of(cls, series: Iterable[Series], hparams: HParamsByRun, replaced: int = 0) -> Table:
        """Make a table of series that come from no log. Their names tell which runs are parts."""
        table = cls({(x.run, x.tag): x for x in series if len(x.steps)}, hparams, replaced)
        outlines = {run: _Outline(own, [], False) for run, own in hparams.items()}
        for (run, tag), x in table.series.items():
            own, tags, has_curves = outlines.get(run) or _Outline(None, [], False)
            tags.append(tag)
            outlines[run] = _Outline(own, tags, has_curves or bool(x.steps[0] != x.steps[-1]))
        table.parts = find_parts(outlines)
        table.hparams = own_hparams(outlines, table.parts)
        return table

    @property
    def joined(self) -> Table | None:
        if callable(whole_runs := self.whole_runs):
            self.whole_runs = whole_runs = whole_runs()
        return whole_runs

    @property
    def loaded(self) -> SeriesByName:
        return self.series if self.as_loaded is None else self.as_loaded

    @property
    def runs(self) -> list[str]:
        """The runs that have series."""
        return list(dict.fromkeys(run for run, _ in self.series))

    @property
    def all_runs(self) -> list[str]:
        """Also those that have only hyperparameters."""
        return list(dict.fromkeys([*self.runs, *self.hparams]))

    @property
    def all_trainings(self) -> list[str]:
        """In a table by training: also those that have logged only tags which were left out."""
        spanned = self.trainings_of(self.spans).values()
        return list(dict.fromkeys([*self.all_runs, *spanned]))

    @property
    def tags(self) -> list[str]:
        return sorted({tag for _, tag in self.series})

    def settings(self, run: str) -> HParams:
        return settings_of(run, self.hparams)

    def label(self, run: str) -> str:
        """Return what to call a run in a legend, where "." would say nothing."""
        return self.folder if run == TOP and self.folder else run

    def job_of(self, run: str) -> str:
        return self.parts[run].training if run in self.parts else run

    def trainings_of(self, runs: Iterable[str]) -> dict[str, str]:
        """Return the name of each run's training."""
        of_job = {job: name for name, x in self.lineages.items() for job in x.jobs}
        return {run: of_job.get(job := self.job_of(run), job) for run in runs}

    def origin_of(self, training: str) -> str:
        return self.lineages[training].origin if training in self.lineages else training

    def add_scalars(self, run: Run, wanted: Selection | None = None) -> None:
        """Add a run's scalars to a table that is being built."""
        name = run.name
        self.series.update({(name, x.tag): x for x in run.all_series(Scalar.kind, wanted)})
        if run.restarts:
            self.replaced += run.replaced([Scalar.kind], wanted).total

    def with_series(self, series: Iterable[Series]) -> Table:
        """Return a table of some of the series, or of altered ones."""
        chosen = {(x.run, x.tag): x for x in series}
        return dataclasses.replace(self, series=chosen, as_loaded=self.loaded)

    def changed(self, change: Callable[[Table], Table]) -> Table:
        """Apply a change of the series, such as smoothing, to the whole runs too."""
        return dataclasses.replace(change(self), whole_runs=self.joined and change(self.joined))

    def of_runs(self, runs: Collection[str]) -> Table:
        chosen = set(runs)
        table = self.with_series(x for x in self.series.values() if x.run in chosen)
        table.hparams = hparams_of_some(runs, self.hparams, self.parts)
        jobs = set(map(self.job_of, runs))
        table.spans = {job: spans for job, spans in self.spans.items() if job in jobs}
        if self.joined:  # a job stands for its whole training, and a part for that part
            trainings, ours = self.trainings_of(self.all_runs), self.trainings_of(chosen)
            whole_jobs = {self.job_of(run) for run in chosen}
            whole_jobs -= {self.job_of(run) for run in self.runs if run not in chosen}
            whole = {trainings[run] for run in trainings if self.job_of(run) in whole_jobs}
            parts = {(ours[run], self._part_name(run)) for run in chosen}
            joined = self.joined
            table.whole_runs = joined.of_runs(
                [
                    run
                    for run, name in joined.trainings_of(joined.all_runs).items()
                    if name in whole or (name, joined._part_name(run)) in parts
                ]
            )
        return table

    def _part_name(self, run: str) -> str:
        return self.parts[run].name if run in self.parts else ""

    def _with_whole_runs(self, joined: Table) -> Table:
        """Return the table with the whole runs of joined trainings in the place of their jobs'."""
        jobs = {job for lineage in self.lineages.values() for job in lineage.jobs}

        def combined(ours: SeriesByName, whole: SeriesByName) -> SeriesByName:
            others = {key: x for key, x in ours.items() if self.job_of(key[0]) not in jobs}
            return dict(sorted((others | whole).items(), key=lambda item: run_order(item[0][0])))

        alone = [run for run in self.all_runs if self.job_of(run) not in jobs]
        owners = hparams_of_some(alone, self.hparams, self.parts)
        return dataclasses.replace(
            self,
            series=combined(self.series, joined.series),
            as_loaded=None if self.as_loaded is None else combined(self.loaded, joined.loaded),
            hparams=owners | joined.hparams,
            parts={run: x for run, x in self.parts.items() if x.training not in jobs}
            | joined.parts,
            spans=self.spans | joined.spans,
            marks=joined.marks,
            replaced=self.replaced + joined.replaced,
            whole_runs=None,
        )

    def by_training(self) -> Table:
        """Return the same series by training, each part's under `<part>/<tag>`."""
        if self.joined:
            return self._with_whole_runs(self.joined).by_training()
        if not self.parts:
            return dataclasses.replace(self)
        members: dict[str, list[str]] = {}
        for run in self.all_runs:
            members.setdefault(self.job_of(run), []).append(run)
        hparams = {
            name: settings_of_training(runs, self.hparams)
            for name, runs in members.items()
            if any(run in self.hparams for run in runs)
        }
        loaded = self._merged(self.loaded)
        if self.as_loaded is None:
            return dataclasses.replace(self, series=loaded, hparams=hparams, parts={})
        series = self._merged(self.series)
        return dataclasses.replace(self, series=series, hparams=hparams, parts={}, as_loaded=loaded)

    def _merged(self, series: SeriesByName) -> SeriesByName:
        by_training: dict[str, list[Series]] = {}
        for x in series.values():
            by_training.setdefault(self.job_of(x.run), []).append(x)
        return {
            (name, tag): x
            for name in sorted(by_training, key=run_order)
            for tag, x in sorted(as_one_training(name, by_training[name], self.parts).items())
        }


class _Outline(NamedTuple):
    own_hparams: HParams | None
    curve_tags: list[str]
    has_curves: bool
