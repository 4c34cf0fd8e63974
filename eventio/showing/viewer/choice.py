"""Which trainings a viewer shows, and which of their values are the best."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass

from eventio.counts import checked_count
from eventio.errors import InputError
from eventio.model.selection import Names
from eventio.model.snapshot import Snapshot
from eventio.queries.conditions import Where, meeting
from eventio.queries.grouping import By
from eventio.queries.selecting import best, outcomes_in
from eventio.queries.tags import directions, first_ranked, tags_of


@dataclass(frozen=True, slots=True)
class Choice:
    where: Where = None
    top: int | None = None
    minimize: Names = ()
    maximize: Names = ()
    by: By = None

    def __post_init__(self) -> None:
        if self.top is not None:
            checked_count("top", self.top)
            if not (self.minimize or self.maximize):
                raise InputError("top needs a tag to rank by, to minimize or to maximize")

    def meeting_conditions(self, snapshot: Snapshot) -> Snapshot:
        if not (snapshot.runs and self.where):
            return snapshot
        settings = {name: x.hparams for name, x in snapshot.trainings.items()}
        return _only(snapshot, meeting(self.where, settings, lambda: outcomes_in(snapshot)))

    def best(self, snapshot: Snapshot) -> Snapshot:
        """Return the `top` trainings. It is an error if a tag to rank by has not been logged."""
        if not (snapshot.runs and (self.minimize or self.maximize)):
            return snapshot
        table = snapshot.scalars(list(snapshot.runs.values())).by_training()
        tags = tags_of(table.series.values())
        signs = directions(tags, self.minimize, self.maximize)
        if not (self.top and (tag := first_ranked(tags, self.minimize, self.maximize))):
            return snapshot
        lowest, highest = (tag, None) if signs[tag] > 0 else (None, tag)
        return _only(snapshot, best(table, self.top, lowest, highest, self.by).all_runs)


def _only(snapshot: Snapshot, names: Iterable[str]) -> Snapshot:
    kept = set(names)
    trainings = {name: x for name, x in snapshot.trainings.items() if name in kept}
    runs = {name: run for x in trainings.values() for name, run in x.runs.items()}
    return dataclasses.replace(snapshot, trainings=trainings, runs=runs)
