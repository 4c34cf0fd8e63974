"""Narrowing a table down: by names, by hyperparameters, or to its best trainings."""

from __future__ import annotations

from eventio.counts import checked_count
from eventio.errors import InputError
from eventio.kinds.scalar import Scalar
from eventio.model.selection import Names, Selection
from eventio.model.series import Series
from eventio.model.snapshot import Snapshot
from eventio.model.table import Table
from eventio.model.training import Training
from eventio.queries.comparison import compare, series_by_training, top_rows
from eventio.queries.conditions import Outcome, Outcomes, Where, meeting
from eventio.queries.grouping import By, group_trainings
from eventio.queries.tags import one_tag, tags_of


def select(
    table: Table, runs: Names = None, where: Where = None, outcomes: Outcomes | None = None
) -> Table:
    """Return the runs that are named, and whose trainings meet the condition.

    The `outcomes` are needed if the table was loaded without some of its tags or points.
    """
    wanted, trainings = Selection(runs), table.by_training()

    def own_outcomes() -> dict[str, Outcome]:
        curves = series_by_training(trainings, trainings.loaded)
        return {name: Outcome.of(own.values()) for name, own in curves.items()}

    names = dict.fromkeys(table.all_runs)
    wanted.warn_if_unmatched([*names, *map(table.job_of, names)], (), True)
    named = table.trainings_of(
        run for run in names if wanted.has_run(run, job := table.job_of(run), job in names)
    )
    settings = {name: trainings.settings(name) for name in named.values()}
    chosen = set(meeting(where, settings, outcomes or own_outcomes))
    return table.of_runs([run for run, training in named.items() if training in chosen])


def outcome_of(training: Training) -> Outcome:
    return Outcome.of(training.series(Scalar.kind).values())


def outcomes_in(snapshot: Snapshot) -> dict[str, Outcome]:
    return {name: outcome_of(training) for name, training in snapshot.trainings.items()}


def select_tags(table: Table, tags: Names, whole: Table) -> Table:
    """Return the tags that are named. Warn of a name that not even the `whole` table has."""
    wanted = Selection(tags=tags)
    if wanted.tags.everything:
        return table

    def names(series: Series, home: Table) -> set[str]:
        part = home.parts.get(series.run)
        return {series.tag, series.own_tag, part.prefix + series.tag if part else series.tag}

    def narrowed(home: Table) -> Table:
        return home.with_series(
            x for x in home.series.values() if any(map(wanted.tags, names(x, home)))
        )

    known = {("scalar", name) for series in whole.series.values() for name in names(series, whole)}
    wanted.warn_if_unmatched(whole.all_runs, known, True)
    return table.changed(narrowed)


def best(table: Table, top: int, minimize: str | None, maximize: str | None, by: By) -> Table:
    """Return the runs of the best trainings, or with `by` those of the best groups."""
    if not (tag := minimize or maximize) or (minimize and maximize):
        raise InputError("top needs one tag, to minimize or to maximize")
    top = checked_count("top", top)
    trainings = table.by_training()
    tag = one_tag(tag, tags_of(trainings.loaded.values()))
    ranking = compare(trainings, minimize=minimize, maximize=maximize, sort_by=tag, by=by)
    rows = top_rows(ranking, [row for row in ranking.rows if row.get(tag, 0) is not None], top)
    winners = {row[ranking.columns[0]] for row in rows}
    if by is not None:
        groups = group_trainings(trainings, by)
        winners = {name for group in winners for name in groups[group].runs}
    return table.of_runs(
        [run for run, x in table.trainings_of(table.all_runs).items() if x in winners]
    )
