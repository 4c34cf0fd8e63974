"""Runs, or groups of them, side by side."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any

import numpy as np

from eventio.errors import UnknownNameError
from eventio.kinds.base import same
from eventio.model import names as run_names
from eventio.model.names import HParamsByRun, run_order
from eventio.model.series import Series
from eventio.queries.cells import Cell, Picker
from eventio.queries.frames import Columns, Tabular, free_name, repeated
from eventio.text import html_table, no_such

_ROWS_IN_NOTEBOOK = 100

CurvesByRun = dict[str, dict[str, Series]]


class Comparison(Tabular):
    """`rows` has a dict for each run, with all of `columns` as keys and None for what it lacks.

    The columns are "run", the hyperparameters that differ, and "<tag>" and "<tag> step". For groups
    they are "group", its hyperparameters, "runs", and the mean "<tag>" with "<tag> std" and
    "<tag> count". Where a cell could mislead, "<tag> note" says why.
    """

    # By the column of a tag's value. They are on the class too, for what 0.1.0 pickled.
    _parts: Mapping[str, dict[str, str]] = MappingProxyType({})  # its other columns, by their role
    _signs: Mapping[str, int] = MappingProxyType({})
    _grouped_by: tuple[str, ...] | None = None  # the columns that a group's name repeats
    _folder = "."

    def __init__(self, columns: list[str], rows: list[dict[str, Any]]) -> None:
        self.columns, self.rows = columns, rows

    def __setstate__(self, state: dict[str, Any]) -> None:
        steps = state.pop("_step_columns", {})  # from 0.1.0
        vars(self).update({"_parts": {name: {"step": x} for name, x in steps.items()}} | state)

    def to_markdown(self, digits: int | None = None) -> str:
        """The best cell of each ranked tag is bold. `digits` is the number of decimals."""
        from eventio.showing import comparisons

        return comparisons.to_markdown(self, digits)

    def to_latex(self, digits: int | None = None) -> str:
        """A `tabular` that needs no package, and otherwise as `to_markdown`."""
        from eventio.showing import comparisons

        return comparisons.to_latex(self, digits)

    def to_csv(self) -> str:
        """Every column, with every digit."""
        from eventio.showing.files import csv_lines

        return "".join(csv_lines(self._columns()))

    def __str__(self) -> str:
        from eventio.showing import comparisons

        return comparisons.to_text(self)

    def _columns(self) -> Columns:
        return {name: repeated([row[name] for row in self.rows]) for name in self.columns}

    def __repr__(self) -> str:
        return f"Comparison({self._size()}, columns={self.columns})"

    def _repr_html_(self) -> str:
        rows = (row.values() for row in self.rows[:_ROWS_IN_NOTEBOOK])
        return html_table(self.columns, rows, self._size())

    def _size(self) -> str:
        return f"{len(self.rows):,} {'runs' if self._grouped_by is None else 'groups'}"


def curves_by_run(curves: Iterable[Series], hparams: HParamsByRun) -> CurvesByRun:
    """The metrics that torch's `add_hparams` puts into a sub-run join their run's row."""
    by_run: CurvesByRun = {run: {} for run in hparams}
    for run, members in itertools.groupby(curves, operator.attrgetter("run")):
        parent = run_names.parent(run)
        joins = run_names.is_time_stamp(run) and run not in hparams and parent in hparams
        known = by_run.setdefault(parent if joins else run, {})
        for series in members:
            known[free_name(series.tag, known, "hparams/")] = series
    return {run: by_run[run] for run in sorted(by_run, key=run_order)}


def compare(
    by_run: CurvesByRun,
    hparams: HParamsByRun,
    tags: list[str],
    picker: Picker,
    sort_by: str | None,
    grouping: tuple[dict[str, list[str]], list[str]] | None,
) -> Comparison:
    """`by_run` may have more than the `tags` to show. `grouping` has groups and hparams' names."""
    members = grouping[0] if grouping else {run: [run] for run in by_run}
    settings = [run_names.settings_of(runs[0], hparams) for runs in members.values()]
    names = grouping[1] if grouping else sorted({name for values in settings for name in values})
    cells: dict[str, list[Any]] = {"group" if grouping else "run": list(members)}
    sort_columns = {name: [values.get(name) for values in settings] for name in names}
    taken = {*cells, *tags, *["runs"] * bool(grouping)}
    for name, column in sort_columns.items():
        if grouping or not all(same(cell, column[0]) for cell in column):
            taken.add(name := free_name(name, taken, "hparams/"))
            cells[name] = column
    grouped_by = tuple(cells)[1:] if grouping else None
    if grouping:
        cells["runs"] = sort_columns["runs"] = [len(runs) for runs in members.values()]

    unseen = sort_by not in tags and any(sort_by in curves for curves in by_run.values())
    hidden = [sort_by] if sort_by and unseen else []
    picked = {run: picker.cells(curves, tags + hidden) for run, curves in by_run.items()}
    parts, signs = {}, {}
    for tag in tags + hidden:
        if grouping:
            spreads = (
                _spread(tag, {x: picked[x][tag] for x in y}, by_run, picker)
                for y in members.values()
            )
            values, *others = _transposed(spreads, 4)
        else:
            values, *others = _transposed((x[tag] for x in picked.values()), 3)
        sort_columns[tag] = values
        if tag in hidden:
            continue
        cells[name := free_name(tag, cells, "tags/")] = values
        roles = dict(
            zip(["std", "count", "note"] if grouping else ["step", "note"], others, strict=True)
        )
        roles = {role: x for role, x in roles.items() if role != "note" or any(x)}
        parts[name] = {role: free_name(f"{tag} {role}", taken, "tags/") for role in roles}
        signs[name] = picker.signs.get(tag, 0)
        cells |= {parts[name][role]: column for role, column in roles.items()}
        taken.update((name, *parts[name].values()))

    order: Iterable[int] = range(len(members))
    if sort_by in sort_columns:
        column, sign = sort_columns[sort_by], picker.signs.get(sort_by, 1)
        order = sorted(order, key=lambda row: _sort_key(column[row], sign))
    elif sort_by not in (None, next(iter(cells))):
        raise UnknownNameError(no_such("tag or hyperparameter", str(sort_by), tags + names))
    rows = [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]
    comparison = Comparison(list(cells), [rows[row] for row in order])
    comparison._parts, comparison._signs, comparison._grouped_by = parts, signs, grouped_by
    return comparison


def _transposed(rows: Iterable[tuple[Any, ...]], width: int) -> list[list[Any]]:
    return list(map(list, zip(*rows, strict=True))) or [[] for _ in range(width)]


def _spread(
    tag: str, cells: dict[str, Cell], by_run: CurvesByRun, picker: Picker
) -> tuple[Any, ...]:
    """The mean, deviation and count over the runs that have a finite value, and a note."""
    given = [cell.value for cell in cells.values() if cell.value is not None]
    values = np.array([value for value in given if math.isfinite(value)])
    mean = std = math.nan if given else None
    if len(values):
        mean = float(values.mean())
    if len(values) > 1:
        std = math.sqrt(np.square(values - values.mean()).sum() / (len(values) - 1))
    notes = [cell.note for cell in cells.values() if cell.note]
    notes += picker.short_runs([by_run[run][tag] for run in cells if tag in by_run[run]])
    return mean, std, len(values), "; ".join(dict.fromkeys(notes)) or None


def _sort_key(cell: Any, sign: int) -> tuple[int, Any]:
    """Numbers, then text, then NaN and what is missing."""
    if cell is None or cell != cell:
        return 2, 0
    return (1, cell) if isinstance(cell, str) else (0, sign * cell)
