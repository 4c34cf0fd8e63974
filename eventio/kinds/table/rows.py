"""What callers give as a table, as column names and rows of plain Python cells."""

from __future__ import annotations

import numbers
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

import numpy as np

from eventio.arrays import to_array
from eventio.errors import InputError
from eventio.kinds.table.markup import Cell
from eventio.lazy import loaded_class
from eventio.text import count, describe, free_name, no_such

Grid = tuple[list[str], list[Sequence[Any]]]  # the columns' names, and each row's cells

_FORMS = "a list of dicts, a list of rows with columns=, a dict of columns or a dataframe"


def to_grid(table: Any, columns: Any) -> Grid:
    """Arrange any form of table. If its cells have names already, `columns` picks among those."""
    names = None if columns is None else _names(_listed(columns, "columns", "a list of names"))
    grid = _of_columns(table) if isinstance(table, Mapping) else frame_grid(table)
    if grid is None:
        return _of_rows(_listed(table, "the table", _FORMS), names)
    own, rows = grid
    if names is None:
        return _names(own), rows
    for name in names:
        if name not in own:
            raise InputError(no_such("column", name, own))
    _names(x for x in own if x in names)
    places = list(map(own.index, names))
    return names, [[row[place] for place in places] for row in rows]


def frame_grid(frame: Any) -> Grid | None:
    """Arrange a dataframe of pandas, Polars or Arrow. Return None for anything else."""
    if hasattr(frame, "iloc") and hasattr(frame, "columns"):
        found = [(name, _pandas_cells(x)) for name, x in _with_labels(frame).items()]
    elif hasattr(frame, "get_columns"):
        found = [(x.name, x.to_list()) for x in frame.get_columns()]
    elif hasattr(frame, "column_names") and hasattr(frame, "columns"):
        found = list(zip(frame.column_names, (x.to_pylist() for x in frame.columns), strict=True))
    else:
        return None
    return [str(name) for name, _ in found], list(zip(*(x for _, x in found), strict=True))


def _with_labels(frame: Any) -> Any:
    """Return a pandas frame whose index is among its columns, unless that only numbers the rows."""
    if frame.columns.nlevels > 1:  # as after `groupby().agg()`
        names = ["/".join(filter(None, map(str, levels))) for levels in frame.columns]
        frame = frame.set_axis(names, axis=1)
    if frame.index.names == [None] and frame.index.dtype.kind not in "iu":  # as after `describe()`
        frame = frame.rename_axis(free_name("index", frame.columns, "row "))
    return with_named_index(frame)


def with_named_index(frame: Any) -> Any:
    """Return a pandas frame in which each level of the index that has a name is a column."""
    levels = [x for x in frame.index.names if x is not None and x not in frame.columns]
    return frame.reset_index(levels) if levels else frame


def _pandas_cells(column: Any) -> list[Any]:
    """Return a column's cells. Outside a column of floats, NaN is pandas' word for None."""
    cells: list[Any] = column.tolist()
    if isinstance(column.dtype, np.dtype) and column.dtype.kind == "f":
        return cells
    return [None if is_missing else x for x, is_missing in zip(cells, column.isna(), strict=True)]


def _of_columns(table: Mapping[Any, Any]) -> Grid:
    names, wanted = _names(table), "a list of cells; a single row goes into a list, as [row]"
    cells = [_listed(x, f"column {name!r}", wanted) for name, x in table.items()]
    for name, column in zip(names, cells, strict=True):
        if len(column) != len(cells[0]):
            sizes = f"{count(len(column), 'cell')}, but {names[0]!r} has {len(cells[0]):,}"
            raise InputError(f"column {name!r} has {sizes}")
    return names, list(zip(*cells, strict=True))


def _of_rows(rows: list[Any], names: list[str] | None) -> Grid:
    if names is None:
        rows = [x._asdict() if hasattr(x, "_asdict") else x for x in rows]  # a named tuple
    rows = [
        dict(zip(_names(x), x.values(), strict=True)) if isinstance(x, Mapping) else x for x in rows
    ]
    if names is None:
        for number, row in enumerate(rows):
            if not isinstance(row, dict):
                raise InputError(
                    f"row {number} is {describe(row)}; use a dict, or a list with columns="
                )
        names = list(dict.fromkeys(name for row in rows for name in row))
    return names, [_row_cells(row, number, names) for number, row in enumerate(rows)]


def _row_cells(row: Any, number: int, names: list[str]) -> Sequence[Any]:
    if isinstance(row, dict):
        return list(map(row.get, names))
    cells = _listed(row, f"row {number}", "a dict or a list of cells")
    if len(cells) != len(names):
        sizes = f"{count(len(cells), 'cell')} for {count(len(names), 'column')}"
        raise InputError(f"row {number} has {sizes}")
    return cells


def _listed(items: Any, what: str, wanted: str) -> list[Any]:
    """Return the items of a sequence. An array leaves its device once, and not cell by cell."""
    if hasattr(items, "iloc") and not hasattr(items, "columns"):
        return _pandas_cells(items)
    if hasattr(items, "to_pylist"):
        return list(items.to_pylist())
    if hasattr(items, "__dlpack__"):
        items = to_array(items)
    is_unordered = isinstance(items, Set) and not isinstance(items, type({}.keys()))
    is_single = isinstance(items, str | bytes) or getattr(items, "ndim", None) == 0
    if is_single or is_unordered or not isinstance(items, Iterable):
        raise InputError(f"{what} is {describe(items)}; use {wanted}")
    return list(items)


def _names(given: Iterable[Any]) -> list[str]:
    names = []
    for name in given:
        if not isinstance(name, str) and not isinstance(name, numbers.Integral):
            raise InputError(f"a column is named {describe(name)}; use a string")
        names.append(str.__str__(name) if isinstance(name, str) else str(name))
    if len(set(names)) < len(names):
        raise InputError(f"two columns are named {Counter(names).most_common(1)[0][0]!r}")
    return names


def plain_rows(grid: Grid) -> list[list[Cell]]:
    """Return the rows with each cell as a built-in type, or name the cell that has none."""
    names, rows = grid
    plain = []
    for number, row in enumerate(rows):
        cells = []
        for name, cell in zip(names, row, strict=True):
            try:
                cells.append(_plain(cell))
            except InputError as error:
                raise InputError(f"row {number}, column {name!r}: {error}") from None
        plain.append(cells)
    return plain


def _plain(cell: Any) -> Cell:
    if cell is None or isinstance(cell, bool):
        return cell
    if isinstance(cell, str):
        return str.__str__(cell)  # also of an enum's member, whose `str` would be its name
    if isinstance(cell, float):
        return float(cell)
    if isinstance(cell, int):
        return _printable_integer(int(cell))
    missing = loaded_class("pandas", "NA"), loaded_class("pandas", "NaT")
    if any(cell is x and not isinstance(x, tuple) for x in missing):
        return None
    if hasattr(cell, "__array__") or hasattr(cell, "__dlpack__"):
        array = to_array(cell)
        if array.size == 1 and array.dtype.kind in "biufU":
            return float(array.flat[0]) if array.dtype.kind == "f" else _plain(array.item())
    raise InputError(
        f"a cell is text, a number, a bool or None, not {describe(cell)}; "
        "convert it, as with str() or float()"
    )


def _printable_integer(number: int) -> int:
    try:
        str(number)
    except ValueError:
        raise InputError(f"{describe(number)} is too long for Python to print") from None
    return number
