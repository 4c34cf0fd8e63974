"""Trainings, or groups of them, side by side."""

from __future__ import annotations

import math
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from eventio.errors import DivergenceWarning, UnknownNameError, warn
from eventio.kinds.base import same
from eventio.model.divergence import Divergence, divergence_of
from eventio.model.leading import sorted_tags
from eventio.model.names import run_order
from eventio.model.selection import NameFilter, Names
from eventio.model.series import Series
from eventio.model.table import SeriesByName, Table
from eventio.queries.cells import Cell, CellRule
from eventio.queries.grouping import By, Group, group_named, group_trainings, hparam_names
from eventio.queries.significance import Difference, Sample, differences
from eventio.queries.summaries import Summarizer, Summary
from eventio.queries.tags import directions, one_tag, tags_of
from eventio.text import free_name, no_such, some

SeriesByTraining = dict[str, dict[str, Series]]


@dataclass(repr=False, eq=False)
class Compared:
    """The rows of a comparison, and what a printed table needs to know about its columns."""

    columns: list[str]
    rows: list[dict[str, Any]]
    # These two are by the column of a tag's value. `companions` has its other columns, by role.
    companions: dict[str, dict[str, str]] = field(default_factory=dict)
    signs: dict[str, int] = field(default_factory=dict)
    grouped_by: tuple[str, ...] | None = None  # the columns that a group's name repeats
    folder: str = "."  # what to call the run "."
    # The rows in which a training has diverged, by name, and whether all of their trainings have.
    diverged: Mapping[str, bool] = field(default_factory=dict)
    meanings: dict[str, str] = field(default_factory=dict)  # by column, as in "the best value"
    baseline: str | None = None  # the group that the others are held against


def compare(
    table: Table,
    *,
    minimize: Names = (),
    maximize: Names = (),
    sort_by: str | None = None,
    by: By = None,
    at: str | None = None,
    last: int | None = None,
    baseline: str | None = None,
    columns: Names = None,
    summaries: Mapping[str, Summary] | None = None,
) -> Compared:
    """See `ScalarTable.compare`. With the `summaries`, each series may be only its last point."""
    summarizer = Summarizer(minimize, maximize, sort_by, at, last)
    table = table.by_training()
    tags, known = sorted_tags(table.tags), tags_of(table.loaded.values())
    sort_by, at = (name and one_tag(name, known) for name in (sort_by, at))
    if at is not None and at not in known:
        raise UnknownNameError(no_such("tag", at, known))
    rule = CellRule(directions(known, minimize, maximize), at, last)
    series = series_by_training(table, table.loaded)
    if summaries is None:
        shown = series_by_training(table, table.series)
        summaries = {x: summarizer.summary(series[x], shown[x], table.smoothing) for x in series}
    groups = None if by is None else group_trainings(table, by)
    hidden = [sort_by] if sort_by and sort_by in known and sort_by not in tags else []

    by_column, sort_columns, grouped_by = _leading_columns(
        table, list(series), groups, by, NameFilter(columns, "columns")
    )
    result = Compared([], [], grouped_by=grouped_by, folder=table.folder or ".")
    if baseline is not None:
        result.baseline = group_named(baseline, groups)
    diverged = dict.fromkeys(name for name in series if summaries[name].divergence)
    result.diverged = dict.fromkeys(diverged, True)
    if groups is not None:
        lost = {name: [run in diverged for run in x.runs] for name, x in groups.items()}
        result.diverged = {name: all(flags) for name, flags in lost.items() if any(flags)}
    cells = {
        name: {tag: summaries[name].cell(tag, at, own.get(tag)) for tag in tags + hidden}
        for name, own in series.items()
    }
    taken = {*by_column, *tags}
    for tag in tags + hidden:
        if groups is None:
            values, others = _by_role(["step", "note"], [own[tag] for own in cells.values()])
        else:
            seeds = (_distinct(table, tag, group.runs, cells) for group in groups.values())
            rows = [_over_group(tag, names, cells, series, rule) for names in seeds]
            values, others = _by_role(["std", "count", "note"], rows)
            if result.baseline is not None:
                notes = {"note": others.pop("note")}
                others |= _against_baseline(rows, list(groups).index(result.baseline)) | notes
        sort_columns[tag] = values
        if tag not in hidden:
            name = free_name(tag, by_column, "tags/")
            by_column[name], result.signs[name] = values, rule.signs.get(tag, 0)
            result.meanings[name] = rule.meaning(tag)
            result.companions[name] = companions = {}
            for role, column in others.items():
                if role != "note" or any(column):
                    companions[role] = free_name(f"{tag} {role}", taken, "tags/")
                    by_column[companions[role]] = column
            taken.update((name, *companions.values()))

    result.columns = list(by_column)
    result.rows = [
        dict(zip(by_column, x, strict=True)) for x in zip(*by_column.values(), strict=True)
    ]
    if sort_by in sort_columns:
        losers = result.diverged if sort_by in known else ()
        _sort_rows(result, sort_columns[sort_by], rule.signs.get(sort_by, 1), losers)
    elif sort_by not in (None, result.columns[0]):
        raise UnknownNameError(no_such("tag or hyperparameter", str(sort_by), sort_columns))
    return result


def _by_role(
    roles: list[str], rows: Sequence[tuple[Any, ...]]
) -> tuple[list[Any], dict[str, list[Any]]]:
    """Turn rows of a value and its companions into the column of values and a column per role."""
    others = {role: [row[number] for row in rows] for number, role in enumerate(roles, 1)}
    return [row[0] for row in rows], others


def _against_baseline(rows: Sequence[tuple[Any, ...]], baseline: int) -> dict[str, list[Any]]:
    """Return columns that hold each group against one, given rows that begin as a `Sample`."""
    samples = [Sample(*row[:3]) for row in rows]
    found = differences(samples[:baseline] + samples[baseline + 1 :], samples[baseline])
    found.insert(baseline, Difference())
    return {role: [getattr(x, role) for x in found] for role in Difference._fields}


def _sort_rows(result: Compared, cells: list[Any], sign: int, losers: Container[str]) -> None:
    """Sort the rows by a cell each, with the `losers` last whatever their cells."""
    keys = [
        (row[result.columns[0]] in losers, _sort_key(cell, sign))
        for row, cell in zip(result.rows, cells, strict=True)
    ]
    result.rows = [result.rows[row] for row in sorted(range(len(keys)), key=keys.__getitem__)]


def top_rows(ranking: Compared, rows: list[dict[str, Any]], top: int) -> list[dict[str, Any]]:
    """Return the first of some sorted rows. One that has wholly diverged is never among them."""
    name = ranking.columns[0]
    lost = [row[name] for row in rows if ranking.diverged.get(row[name])]
    if lost and len(rows) - len(lost) < top:
        warn(DivergenceWarning(f"these have diverged, so they are not in the top: {some(lost)}"))
    return [row for row in rows if not ranking.diverged.get(row[name])][:top]


def divergences(table: Table) -> dict[str, Divergence]:
    """Return how each training has diverged that has. Smoothing and selecting change nothing."""
    curves = series_by_training(table, table.loaded)
    return {name: found for name, own in curves.items() if (found := divergence_of(own.values()))}


def series_by_training(table: Table, series: SeriesByName) -> SeriesByTraining:
    """Sort a table's series, or all that it had when it was loaded, by training and tag."""
    found: SeriesByTraining = {name: {} for name in sorted(table.all_runs, key=run_order)}
    for (name, tag), one in series.items():
        if name in found:
            found[name][tag] = one
    return found


def _leading_columns(
    table: Table, trainings: list[str], groups: dict[str, Group] | None, by: By, chosen: NameFilter
) -> tuple[dict[str, list[Any]], dict[str, list[Any]], tuple[str, ...] | None]:
    """Return the columns before the tags, all that can be sorted by, and the grouping's columns."""
    names = known = sorted({name for x in trainings for name in table.settings(x)})
    for name in chosen.unmatched(known):
        raise UnknownNameError(no_such("hyperparameter", name, known))
    asked = [name for x in chosen.given for name in filter(NameFilter(x, "columns"), known)]
    if groups is None:
        settings = list(map(table.settings, trainings))
        columns: dict[str, list[Any]] = {"run": trainings}
    else:
        settings = [table.settings(group.runs[0]) for group in groups.values()]
        names, columns = hparam_names(by), {"group": list(groups)}
    sort_columns: dict[str, list[Any]] = {x: [values.get(x) for values in settings] for x in names}
    taken = {*columns, *table.tags, *(() if groups is None else ("runs", "mixed"))}

    def add(name: str, column: list[Any]) -> None:
        taken.add(name := free_name(name, taken, "hparams/"))
        columns[name] = column

    if groups is None and chosen.everything:
        names = [name for name, x in sort_columns.items() if not _is_constant(x)]
    elif groups is None:
        names = list(dict.fromkeys(asked))
    for name in names:
        add(name, sort_columns[name])
    if groups is None:
        lineages = [table.lineages.get(name) for name in trainings]
        folders = [", ".join(x.jobs) if x and len(x.jobs) > 1 else None for x in lineages]
        for name, column in ("jobs", folders), ("parent", [x and x.parent for x in lineages]):
            if any(column):
                columns[free_name(name, taken, "training/")] = column
        return columns, sort_columns, None
    grouped_by = tuple(columns)[1:]
    for name in dict.fromkeys(x for x in asked if x not in names):
        of_groups = ([table.settings(run).get(name) for run in x.runs] for x in groups.values())
        sort_columns[name] = list(map(_setting_of_group, of_groups))
        add(name, sort_columns[name])
    columns["runs"] = sort_columns["runs"] = [len(group.runs) for group in groups.values()]
    if any(group.mixed for group in groups.values()):
        columns["mixed"] = [", ".join(group.mixed) or None for group in groups.values()]
    return columns, sort_columns, grouped_by


def _is_constant(values: list[Any]) -> bool:
    return all(same(value, values[0]) for value in values)


def _setting_of_group(values: list[Any]) -> Any:
    """Return the value that a group's trainings share, or else all of their values as text."""
    texts = ("not set" if value is None else str(value) for value in values)
    return values[0] if _is_constant(values) else ", ".join(dict.fromkeys(texts))


def _distinct(
    table: Table, tag: str, trainings: list[str], cells: dict[str, dict[str, Cell]]
) -> list[str]:
    """Drop each fork whose cell is the same point as a relative's, from the history they share."""
    if not table.lineages:
        return trainings
    points = {name: (table.origin_of(name), *cells[name][tag][:2]) for name in reversed(trainings)}
    return list({point: name for name, point in points.items()}.values())[::-1]


def _over_group(
    tag: str,
    trainings: list[str],
    cells: dict[str, dict[str, Cell]],
    series: SeriesByTraining,
    rule: CellRule,
) -> tuple[Any, ...]:
    """Return the mean, deviation and count over the seeds that have a finite value, and a note."""
    own = [cells[name][tag] for name in trainings]
    given = [cell.value for cell in own if cell.value is not None]
    values = np.array([value for value in given if math.isfinite(value)])
    mean = std = math.nan if given else None
    if len(values):
        mean = float(values.mean())
    if len(values) > 1:
        std = math.sqrt(np.square(values - values.mean()).sum() / (len(values) - 1))
    notes = [cell.note for cell in own if cell.note]
    notes += rule.short_runs([series[name][tag] for name in trainings if tag in series[name]])
    return mean, std, len(values), "; ".join(dict.fromkeys(notes)) or None


def _sort_key(cell: Any, sign: int) -> tuple[int, Any]:
    """Put numbers first, then text, and then NaN and what is missing."""
    if cell is None or cell != cell:
        return 2, 0
    return (1, cell) if isinstance(cell, str) else (0, sign * cell)
