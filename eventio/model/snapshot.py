"""`Snapshot`: all runs and trainings under some paths, at one moment.

A snapshot never changes, so any thread may read it without a lock. A refresh makes a new one, which
shares every run and training that has stayed the same, and the earlier values of those that grew.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from eventio.errors import Damage
from eventio.model.contents import Key
from eventio.model.names import run_order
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
from eventio.model.run import KindAndTag, Run
from eventio.model.selection import Selection
from eventio.model.table import Table
from eventio.model.training import Training


@dataclass(frozen=True, eq=False)
class Snapshot:
    selection: Selection  # what the reader asked for
    keeps_replaced: bool  # whether it also asked for the values that restarts replaced
    source: str  # the paths, as messages name them
    folder: str  # what to call the run "."

    runs: Mapping[str, Run] = field(default_factory=dict)  # the selected ones, in order
    trainings: Mapping[str, Training] = field(default_factory=dict)  # those that they belong to
    parts: Mapping[str, Part] = field(default_factory=dict)
    hparams: HParamsByRun = field(default_factory=dict)  # by the run that has them
    all_runs: Collection[str] = ()  # selected or not
    listing_damage: Sequence[Damage] = ()  # of paths that belong to no run

    def following(
        self, read: Mapping[str, Run], all_runs: Collection[str], listing_damage: Sequence[Damage]
    ) -> Snapshot:
        """Return the next snapshot, given the selected runs and their relatives as they are now."""
        parts = find_parts(read)
        hparams = own_hparams(read, parts)
        members: dict[str, list[Run]] = {}
        for name, run in read.items():
            members.setdefault(parts[name].training if name in parts else name, []).append(run)

        trainings = {}
        for name in sorted(members, key=run_order) if parts else members:
            names = [run.name for run in members[name]]
            selected = [x for x in names if self.selection.has_run(x, name, name in all_runs)]
            if selected:
                own_parts = {x: parts[x] for x in names if x in parts}
                settings = settings_of_training(names, hparams)
                trainings[name] = self._training(name, members[name], own_parts, settings, selected)
        runs = {name: run for x in trainings.values() for name, run in x.runs.items()}
        in_order = {name: runs[name] for name in read if name in runs}
        about = self.selection, self.keeps_replaced, self.source, self.folder
        return Snapshot(*about, in_order, trainings, parts, hparams, all_runs, listing_damage)

    def _training(
        self,
        name: str,
        members: list[Run],
        parts: dict[str, Part],
        settings: HParams,
        selected: list[str],
    ) -> Training:
        """Return the known training if nothing about it has changed, and otherwise a new one."""
        known = self.trainings.get(name)
        is_same = known and (known.members, known.parts, [*known.runs]) == (
            members,
            parts,
            selected,
        )
        if known and is_same and same_settings(known.hparams, settings):
            return known
        return Training(name, members, parts, settings, selected, self.keeps_replaced)

    def settings(self, run: str) -> HParams:
        return settings_of(run, self.hparams)

    @property
    def damage(self) -> list[Damage]:
        return [*self.listing_damage, *(item for run in self.runs.values() for item in run.damage)]

    def selected_tags(self) -> set[KindAndTag]:
        """Return the selected kinds and tags, both as logged and as their trainings have them."""
        return _with_parts((run, run.keys) for run in self.runs.values())

    def empty_table(self, runs: Collection[str]) -> Table:
        """Return a table for some runs that has all but their series."""
        parts = {run: self.parts[run] for run in runs if run in self.parts}
        names = dict.fromkeys(parts[run].training if run in parts else run for run in runs)
        spans = {name: found for name in names if (found := self.trainings[name].spans)}
        hparams = hparams_of_some(runs, self.hparams, self.parts)
        return Table({}, hparams, 0, parts, spans, self.folder)

    def scalars(self, runs: Sequence[Run], wanted: Selection | None = None) -> Table:
        """Return a table of some runs' scalars. `wanted` narrows the tags and steps further."""
        table = self.empty_table([run.name for run in runs])
        for run in runs:
            table.add_scalars(run, wanted)
        return table

    def select_runs(self, wanted: Selection) -> list[Run]:
        """Return the runs that a further filter selects."""
        chosen = {
            run
            for name, training in self.trainings.items()
            for run in training.runs
            if wanted.has_run(run, name, name in self.all_runs)
        }
        return [run for name, run in self.runs.items() if name in chosen]

    def warn_if_unmatched(self, any_value: bool, wanted: Selection | None = None) -> None:
        """Warn of the names in the reader's filters, or in further ones, that match nothing."""
        if wanted is None and self.selection.has_filters:
            tags = _with_parts((run, run.all_tags()) for run in self.runs.values())
            self.selection.warn_if_unmatched([*self.all_runs, *self.trainings], tags, any_value)
        elif wanted and wanted.has_filters:
            tags = _with_parts((run, run.keys) for run in self.select_runs(wanted))
            wanted.warn_if_unmatched([*self.runs, *self.trainings], tags, any_value)


def same_settings(a: HParams, b: HParams) -> bool:
    """Compare hyperparameters such that NaN equals NaN, and 1 differs from True."""
    return a is b or repr(a) == repr(b)


def _with_parts(tags_of_runs: Iterable[tuple[Run, Iterable[KindAndTag]]]) -> set[KindAndTag]:
    """Return the kinds and tags, and also those that a part's tags have in their training."""
    found = set()
    for run, tags in tags_of_runs:
        for kind, tag in tags:
            found.add((kind, tag))
            if run.part:
                found.add((kind, Key(kind, tag, tag).in_part(run.part).tag))
    return found
