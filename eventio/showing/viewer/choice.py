"""Which trainings a viewer shows, and which of their values are the best."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass

from eventio.errors import InputError
from eventio.model.metrics import HIGHER_IS_BETTER, LOWER_IS_BETTER
from eventio.model.selection import NameFilter, Names
from eventio.model.snapshot import Snapshot
from eventio.queries.conditions import Where, meeting
from eventio.queries.grouping import By
from eventio.queries.selecting import best, check_top
from eventio.queries.tags import Tags, directions, first_ranked, tags_of


@dataclass(frozen=True, slots=True)
class Choice:
    where: Where = None
    top: int | None = None
    minimize: Names = ()
    maximize: Names = ()
    by: By = None

    def __post_init__(self) -> None:
        if self.top is not None:
            check_top(self.top)
            if not (self.minimize or self.maximize):
                raise InputError("top needs a tag to rank by, to minimize or to maximize")

    def signs(self, tags: Tags) -> dict[str, int]:
        """Return which values are better. A tag that is named may not have been logged yet."""
        signs: dict[str, int] = {}
        for sign, names in (LOWER_IS_BETTER, self.minimize), (HIGHER_IS_BETTER, self.maximize):
            is_named = NameFilter(names or (), "tags")
            signs |= {tag: sign for tag, own in tags.items() if is_named(tag) or is_named(own)}
        return signs

    def applied_to(self, snapshot: Snapshot) -> Snapshot:
        """Return the snapshot with only the chosen trainings."""
        if not (snapshot.runs and (self.where or self.top or self.minimize or self.maximize)):
            return snapshot
        names = meeting(self.where, {name: x.hparams for name, x in snapshot.trainings.items()})
        runs = [run for name in names for run in snapshot.trainings[name].runs.values()]
        if runs and (self.minimize or self.maximize):
            table = snapshot.scalars(runs).by_training()
            tags = tags_of(table.series.values())
            signs = directions(tags, self.minimize, self.maximize)
            if self.top and (tag := first_ranked(tags, self.minimize, self.maximize)):
                lowest, highest = (tag, None) if signs[tag] > 0 else (None, tag)
                names = best(table, self.top, lowest, highest, self.by).all_runs
        kept = set(names)
        trainings = {name: x for name, x in snapshot.trainings.items() if name in kept}
        shown = {name: run for x in trainings.values() for name, run in x.runs.items()}
        return dataclasses.replace(snapshot, trainings=trainings, runs=shown)
