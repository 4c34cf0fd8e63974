"""Tables as columns of NumPy arrays, and their conversion to pandas, Polars and Arrow."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from eventio.arrays import Array
from eventio.lazy import require
from eventio.model.parts import HParams
from eventio.model.series import Series, by_step
from eventio.model.table import Table
from eventio.text import encodable, free_name


class Coded(NamedTuple):
    """Text: row i holds `names[codes[i]]`, or nothing where the code is negative."""

    codes: Array
    names: list[str]


class Gappy(NamedTuple):
    """Numbers or bools, of which some are missing."""

    values: Array
    missing: Array


class Objects(NamedTuple):
    """Free text, or cells of several types, as Python objects. None is missing."""

    cells: Array

    def texts(self) -> list[str | None]:
        """Return the cells as text, for the formats whose columns have one type."""
        return [None if cell is None else encodable(cell) for cell in self.cells]


Column = Array | Coded | Gappy | Objects
Columns = dict[str, Column]


def repeated(cells: Sequence[Any], counts: Array | int = 1) -> Column:
    """Repeat each cell so many times, in the narrowest type that alters none. None is missing."""
    present = [cell for cell in cells if cell is not None]
    dtype = _common_dtype(present)
    if dtype is None:
        codes = {name: code for code, name in enumerate(dict.fromkeys(map(str, present)))}
        numbers = [-1 if cell is None else codes[str(cell)] for cell in cells]
        return Coded(np.array(numbers, np.int32).repeat(counts), list(map(encodable, codes)))
    values = np.array([0 if cell is None else cell for cell in cells], dtype).repeat(counts)
    if len(present) == len(cells):
        return values
    return Gappy(values, np.array([cell is None for cell in cells]).repeat(counts))


def as_given(cells: list[Any]) -> Column:
    """Return the cells as numbers or bools if that alters none, and otherwise as they are."""
    if _common_dtype([cell for cell in cells if cell is not None]) is None:
        return Objects(np.array(cells, object))
    return repeated(cells)


def _common_dtype(cells: list[Any]) -> Any:
    types = set(map(type, cells))
    integers = [cell for cell in cells if type(cell) is int]
    low, high = min(integers, default=0), max(integers, default=0)
    if types == {bool}:
        return bool
    if types == {int} and low >= -(2**63) and high < 2**63:
        return np.int64
    if types == {int} and low >= 0 and high < 2**64:
        return np.uint64
    return (
        np.float64
        if float in types and types <= {int, float} and max(-low, high) <= 2**53
        else None
    )


def joined(arrays: Sequence[Array], dtype: Any) -> Array:
    return np.concatenate(arrays) if arrays else np.empty(0, dtype)


def to_pandas(columns: Columns) -> Any:
    pandas = require("pandas", "pandas")

    def convert(column: Column) -> Any:
        if isinstance(column, Coded):
            return pandas.Categorical.from_codes(column.codes, column.names)
        if isinstance(column, Objects):
            return pandas.Series(column.cells, dtype=object)
        if not isinstance(column, Gappy):
            return column
        if column.values.dtype.kind == "f":
            return np.where(column.missing, np.nan, column.values)
        is_bool = column.values.dtype == bool
        return (pandas.arrays.BooleanArray if is_bool else pandas.arrays.IntegerArray)(*column)

    return pandas.DataFrame({name: convert(x) for name, x in columns.items()}, copy=False)


def to_polars(columns: Columns) -> Any:
    polars = require("polars", "polars")

    def with_gaps(values: Array, missing: Array) -> Any:
        series = polars.Series(values)
        return series.scatter(np.flatnonzero(missing), None) if missing.any() else series

    def convert(column: Column) -> Any:
        if isinstance(column, Coded):
            names = polars.Series(column.names, dtype=polars.String).cast(polars.Categorical)
            return names.gather(with_gaps(column.codes, column.codes < 0))
        if isinstance(column, Objects):
            return polars.Series(column.texts(), dtype=polars.String)
        return with_gaps(*column) if isinstance(column, Gappy) else polars.Series(column)

    return polars.DataFrame({name: convert(column) for name, column in columns.items()})


def to_arrow(columns: Columns) -> Any:
    pyarrow = require("pyarrow", "arrow")

    def convert(column: Column) -> Any:
        if isinstance(column, Coded):
            missing = column.codes < 0
            codes = pyarrow.array(column.codes, mask=missing if missing.any() else None)
            return pyarrow.DictionaryArray.from_arrays(codes, pyarrow.array(column.names, "string"))
        if isinstance(column, Objects):
            return pyarrow.array(column.texts(), "large_string")
        if isinstance(column, Gappy):
            return pyarrow.array(column.values, mask=column.missing)
        return pyarrow.array(column)

    return pyarrow.table({name: convert(column) for name, column in columns.items()})


def rows(columns: Columns) -> Iterator[tuple[Any, ...]]:
    """Python values, row by row, with None for what is missing."""

    def cells(column: Column) -> Iterator[Any]:
        numbers = column[0] if isinstance(column, tuple) else column
        for start in range(0, len(numbers), 1 << 12):
            part = slice(start, start + (1 << 12))
            if isinstance(column, Coded):
                yield from (None if x < 0 else column.names[x] for x in numbers[part].tolist())
            elif isinstance(column, Gappy):
                yield from np.where(column.missing[part], None, numbers[part].astype(object))  # type: ignore[call-overload]
            else:
                yield from numbers[part].tolist()

    return zip(*map(cells, columns.values()), strict=True)


class TableSchema(NamedTuple):
    """What decides the columns of a table that is written a piece at a time."""

    tags: list[str]
    settings: dict[str, HParams]  # of each run that has points, in order


def table_columns(
    table: Table, wide: bool, with_hparams: bool, schema: TableSchema | None = None
) -> Columns:
    """Return a table's columns. With a `schema`, they fit the other pieces of a larger table."""
    columns, runs, counts = (
        _wide(table, schema.tags if schema else table.tags) if wide else _long(table)
    )
    if with_hparams:
        settings = schema.settings if schema else {run: table.settings(run) for run in table.runs}
        add_settings(columns, settings, runs, counts)
    return columns


def add_settings(
    columns: Columns, settings: dict[str, HParams], runs: list[str], counts: Array
) -> None:
    """Add a column for each setting, given the run and the length of each stretch of rows."""
    # The other runs take part with no rows, since their settings have a say in the types.
    in_rows = [*runs, *settings]
    counts = np.append(counts, np.zeros(len(settings), np.intp))
    for name in sorted({name for values in settings.values() for name in values}):
        cells = [settings[run].get(name) for run in in_rows]
        columns[free_name(name, columns, "hparams/")] = repeated(cells, counts)


def _long(table: Table) -> tuple[Columns, list[str], Array]:
    """Return the long form's columns, and the run and length of each stretch of rows."""
    curves = list(table.series.values())
    runs, counts = [x.run for x in curves], np.array([len(x) for x in curves], np.intp)
    columns = {
        "run": repeated(runs, counts),
        "tag": repeated([x.tag for x in curves], counts),
        "step": joined([x.steps for x in curves], np.int64),
        "wall_time": joined([x.wall_times for x in curves], np.float64),
        "value": joined([x.values for x in curves], np.float64),
    }
    return columns, runs, counts


def _wide(table: Table, tags: list[str]) -> tuple[Columns, list[str], Array]:
    by_run: dict[str, list[Series]] = {}
    for series in table.series.values():
        by_run.setdefault(series.run, []).append(by_step(series))
    steps = [_all_steps(curves) for curves in by_run.values()]
    counts = np.array([len(run_steps) for run_steps in steps], np.intp)
    size = int(counts.sum())
    values = {tag: Gappy(np.zeros(size), np.ones(size, bool)) for tag in tags}
    for curves, run_steps, stop in zip(by_run.values(), steps, counts.cumsum(), strict=True):
        for series in curves:
            rows = run_steps.searchsorted(series.steps) + (stop - len(run_steps))
            values[series.tag].values[rows], values[series.tag].missing[rows] = series.values, False
    columns: Columns = {"run": repeated(list(by_run), counts), "step": joined(steps, np.int64)}
    for tag, column in values.items():
        columns[free_name(tag, {*columns, *values}, "tags/") if tag in columns else tag] = column
    return columns, list(by_run), counts


def _all_steps(curves: list[Series]) -> Array:
    first = curves[0].steps
    others = [x.steps for x in curves[1:] if not np.array_equal(x.steps, first)]
    return np.unique(np.concatenate([first, *others])) if others else first
