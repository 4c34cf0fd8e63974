"""Runs side by side."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from eventio.analysis.frames import Columns, Tabular, free_name, repeated
from eventio.analysis.series import Series
from eventio.arrays import Array
from eventio.errors import InputError, UnknownNameError
from eventio.kinds.base import same
from eventio.logs import run_names
from eventio.logs.run_names import HParamsByRun, run_order
from eventio.logs.selection import NameFilter, Names
from eventio.text import html_table, no_such

_ROWS_IN_NOTEBOOK = 100
_ABANDONED = "from an abandoned attempt: the run has since restarted from an earlier point"


class Comparison(Tabular):
    """`rows` has a dict for each run, with all of `columns` as keys and None for what it lacks.

    The columns are "run", the hyperparameters that differ, and "<tag>" and "<tag> step". Where a
    cell could mislead, "<tag> note" says why.
    """

    def __init__(
        self,
        columns: list[str],
        rows: list[dict[str, Any]],
        steps: dict[str, str],
        notes: dict[str, str],
    ) -> None:
        self.columns, self.rows = columns, rows
        self._step_columns, self._note_columns = steps, notes  # by the column of the value

    def _columns(self) -> Columns:
        return {name: repeated([row[name] for row in self.rows]) for name in self.columns}

    def __repr__(self) -> str:
        return f"Comparison({len(self.rows):,} runs, columns={self.columns})"

    def _repr_html_(self) -> str:
        rows = (row.values() for row in self.rows[:_ROWS_IN_NOTEBOOK])
        return html_table(self.columns, rows, f"{len(self.rows):,} runs")


def compare(
    curves: list[Series],
    hparams: HParamsByRun,
    abandoned: Mapping[tuple[str, str], Array],
    minimize: Names,
    maximize: Names,
    sort_by: str | None,
) -> Comparison:
    by_run = _curves_by_run(curves, hparams)
    tags = sorted({tag for run_curves in by_run.values() for tag in run_curves})
    signs = _directions(tags, minimize, maximize)
    settings = [run_names.settings_of(run, hparams) for run in by_run]
    names = sorted({name for values in settings for name in values})
    if sort_by is not None and sort_by not in (*tags, *names, "run"):
        raise UnknownNameError(no_such("tag or hyperparameter", sort_by, tags + names))

    cells: dict[str, list[Any]] = {"run": list(by_run)}
    sort_column = cells["run"]
    for name in names:
        column = [values.get(name) for values in settings]
        sort_column = column if name == sort_by else sort_column
        if not all(same(cell, column[0]) for cell in column):
            cells[free_name(name, {*cells, *tags}, "hparams/")] = column
    step_columns, note_columns = {}, {}
    for tag in tags:
        points = [_point(x.get(tag), signs.get(tag), abandoned) for x in by_run.values()]
        value_name = free_name(tag, cells, "tags/")
        step_name = step_columns[value_name] = free_name(f"{tag} step", {*cells, *tags}, "tags/")
        cells[value_name], cells[step_name], notes = map(list, zip(*points, strict=True))
        if any(notes):
            note_columns[value_name] = free_name(f"{tag} note", {*cells, *tags}, "tags/")
            cells[note_columns[value_name]] = notes
        sort_column = cells[value_name] if tag == sort_by else sort_column

    order: Iterable[int] = range(len(by_run))
    if sort_by not in (None, "run") or sort_by in tags:
        sign = signs.get(sort_by or "", 1)
        order = sorted(order, key=lambda row: _sort_key(sort_column[row], sign))
    rows = [{name: column[row] for name, column in cells.items()} for row in order]
    return Comparison(list(cells), rows, step_columns, note_columns)


def _curves_by_run(curves: list[Series], hparams: HParamsByRun) -> dict[str, dict[str, Series]]:
    """The metrics that torch's `add_hparams` puts into a sub-run join their run's row."""
    by_run: dict[str, dict[str, Series]] = {run: {} for run in hparams}
    for series in curves:
        run, parent = series.run, run_names.parent(series.run)
        if run_names.is_time_stamp(run) and run not in hparams and parent in hparams:
            run = parent
        run_curves = by_run.setdefault(run, {})
        run_curves[free_name(series.tag, run_curves, "hparams/")] = series
    return {run: by_run[run] for run in sorted(by_run, key=run_order)}


def _directions(tags: list[str], minimize: Names, maximize: Names) -> dict[str, int]:
    """1 for each tag whose lowest value is best, and -1 for each whose highest is."""
    signs: dict[str, int] = {}
    for sign, names in ((1, minimize), (-1, maximize)):
        wanted = NameFilter(() if names is None else names, "tags")
        for name in wanted.unmatched(tags):
            raise UnknownNameError(no_such("tag", name, tags))
        for tag in filter(wanted, tags):
            if signs.setdefault(tag, sign) != sign:
                raise InputError(f"tag {tag!r} is both minimised and maximised; choose one")
    return signs


def _point(
    series: Series | None, sign: int | None, abandoned: Mapping[tuple[str, str], Array]
) -> tuple[float | None, int | None, str | None]:
    """A value, its step and a note."""
    if series is None:
        return None, None, None
    known = np.flatnonzero(~np.isnan(series.values)) if sign else ()
    index = known[(sign * series.values[known]).argmin()] if sign and len(known) else -1
    stale = abandoned.get((series.run, series.tag))
    note = _ABANDONED if stale is not None and stale[index] else None
    return float(series.values[index]), int(series.steps[index]), note


def _sort_key(cell: Any, sign: int) -> tuple[int, Any]:
    """Numbers, then text, then NaN and what is missing."""
    if cell is None or cell != cell:
        return 2, 0
    return (1, cell) if isinstance(cell, str) else (0, sign * cell)
