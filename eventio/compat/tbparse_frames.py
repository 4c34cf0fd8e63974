"""Dataframes in tbparse's two shapes, with its order of rows and columns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from eventio.arrays import Array
from eventio.lazy import require
from eventio.text import free_name


class Stretch(NamedTuple):
    """One tag in one file. Hyperparameters have neither times nor steps."""

    place: tuple[str, ...]  # those of its folder's and its file's names that were asked for
    tag: str
    times: Any
    steps: Any
    values: Array


class _Rows:
    """All stretches, concatenated. Places and tags are numbered in sorted order."""

    def __init__(self, stretches: Sequence[Stretch]) -> None:
        self.pandas, self._stretches = require("pandas", "pandas"), stretches
        self.has_steps = stretches[0].steps is not None
        self.places, self.place = self._numbered([x.place for x in stretches])
        self.tags, self.tag = self._numbered([x.tag for x in stretches])
        self.steps = self.joined("steps") if self.has_steps else np.zeros_like(self.tag)

    def _numbered(self, names: list[Any]) -> tuple[list[Any], Array]:
        numbers = {name: number for number, name in enumerate(sorted(set(names)))}
        counts = [len(x.values) for x in self._stretches]
        return list(numbers), np.repeat([numbers[name] for name in names], counts)

    def joined(self, column: str) -> Array:
        return np.concatenate([getattr(x, column) for x in self._stretches])

    def spelled(self, names: Sequence[str], numbers: Array) -> Any:
        return self.pandas.Series(names).array.take(numbers)

    def frame(self, columns: dict[str, Any], place_columns: list[str], rows: Array) -> Any:
        for name, names in zip(place_columns, zip(*self.places, strict=True), strict=True):
            columns[name] = self.spelled(names, self.place[rows])
        # From a list, pandas infers the type as it does for tbparse.
        lists = {
            k: x.tolist() for k, x in columns.items() if type(x) is np.ndarray and x.dtype == object
        }
        return self.pandas.DataFrame(columns | lists, copy=False)


def long_frame(stretches: Sequence[Stretch], place_columns: list[str], timed: bool) -> Any:
    if not stretches:
        return require("pandas", "pandas").DataFrame()
    rows = _Rows(stretches)
    order = np.lexsort((rows.steps, rows.place * len(rows.tags) + rows.tag))
    columns = {"step": rows.steps[order]} if rows.has_steps else {}
    columns["tag"] = rows.spelled(rows.tags, rows.tag[order])
    columns["value"] = rows.joined("values")[order]
    if timed:
        columns["wall_time"] = rows.joined("times")[order]
    return rows.frame(columns, place_columns, order)


def pivoted_frame(stretches: Sequence[Stretch], place_columns: list[str], timed: bool) -> Any:
    """Return a frame with a row for each place and step. A cell with several values is a list."""
    if not stretches:
        return require("pandas", "pandas").DataFrame()
    rows = _Rows(stretches)
    order = np.lexsort((rows.steps, rows.place))
    steps, places, tags = rows.steps[order], rows.place[order], rows.tag[order]
    begins = np.append(True, (steps[1:] != steps[:-1]) | (places[1:] != places[:-1]))
    lines, size = begins.cumsum() - 1, int(begins.sum())

    columns = {"step": steps[begins]} if rows.has_steps else {}
    values, by_tag = rows.joined("values")[order], tags.argsort(kind="stable")
    own_columns = {"step", "wall_time", *place_columns} if rows.has_steps else {*place_columns}
    for tag, chosen in zip(rows.tags, np.split(by_tag, np.bincount(tags).cumsum()), strict=False):
        name = free_name(tag, {*own_columns, *rows.tags}, "tags/") if tag in own_columns else tag
        columns[name] = _cells(values[chosen], lines[chosen], size)
    if timed:
        columns["wall_time"] = _cells(rows.joined("times")[order], lines, size)
    return rows.frame(columns, place_columns, order[begins])


def _cells(values: Array, lines: Array, size: int) -> Array:
    """Return a pivoted column, given each value's line in ascending order.

    As in tbparse, NaN is no value, since it also marks an empty cell.
    """
    known = values == values
    values, lines = values[known], lines[known]
    counts = np.bincount(lines, minlength=size)
    several = (counts > 1).nonzero()[0]
    cells = np.full(size, np.nan, object if len(several) else values.dtype)
    cells[lines] = values
    if len(several):
        listed, stops = values.tolist(), counts.cumsum()[several]
        spans = map(slice, (stops - counts[several]).tolist(), stops.tolist())
        cells[several] = np.fromiter(map(listed.__getitem__, spans), object)
    return cells
