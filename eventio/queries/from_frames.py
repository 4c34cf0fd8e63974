"""Curves out of a dataframe of pandas, Polars or Arrow."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from eventio.arrays import Array
from eventio.errors import InputError, UnknownNameError, warn
from eventio.kinds.hparams import flatten
from eventio.kinds.table.rows import with_named_index
from eventio.kinds.wall_time import array_to_seconds
from eventio.model.names import run_order
from eventio.model.parts import HParamsByRun
from eventio.model.series import Series
from eventio.text import count, describe, no_such, some


class Names(NamedTuple):
    """Of the columns that are no curves."""

    run: str
    tag: str
    step: str | None
    wall_time: str
    value: str


_OWN_NAMES = Names("run", "tag", "step", "wall_time", "value")
# Words that trainers use for their step, the likeliest first.
_STEP_WORDS = "step", "iter", "update", "batch_idx", "epoch", "episode", "round", "frame", "token"


class _Column(NamedTuple):
    name: str
    cells: Array
    empty: Array

    def numbers(self) -> Array:
        """NaN where it is empty."""
        cells, numbers = self.cells[~self.empty], np.full(len(self.cells), np.nan)
        if cells.dtype.kind in "biufOU":
            with contextlib.suppress(TypeError, ValueError, OverflowError):
                numbers[~self.empty] = cells.astype(np.float64)
                return numbers
        row = next((n for n in np.flatnonzero(~self.empty) if not _is_number(self.cells[n])), None)
        if row is None:
            return numbers
        raise InputError(
            f"column {self.name!r} has {describe(self.cells[row])} in row {row}, which is no "
            "number; convert the column, drop it, or name it in hparams"
        )

    def labels(self) -> Array:
        if self.empty.any():
            raise InputError(f"column {self.name!r} is empty in row {self.empty.argmax()}")
        return self.cells


def _is_number(cell: Any) -> bool:
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        return not isinstance(cell, np.generic) and isinstance(float(cell), float)
    return False


def _columns_of(frame: Any) -> dict[str, _Column]:
    if hasattr(frame, "iloc") and hasattr(frame, "columns"):
        frame = with_named_index(frame)
        found = [(name, x.to_numpy(), x.isna().to_numpy()) for name, x in frame.items()]
    elif hasattr(frame, "get_columns"):
        found = [(x.name, x.to_numpy(), x.is_null().to_numpy()) for x in frame.get_columns()]
    elif hasattr(frame, "column_names"):
        pairs = zip(frame.column_names, frame.columns, strict=True)
        found = [(name, np.asarray(x), np.asarray(x.is_null())) for name, x in pairs]
    else:
        raise InputError(f"expected a dataframe of pandas, Polars or Arrow, got {describe(frame)}")
    columns: dict[str, _Column] = {}
    for name, cells, empty in found:
        if cells.dtype == object:
            empty = empty | np.fromiter((type(x) is str and not x.strip() for x in cells), bool)
        if columns.setdefault(str(name), x := _Column(str(name), cells, empty)) is not x:
            raise InputError(f"two columns are named {name!r}; rename one")
    return columns


def _rows_by(labels: Array, rows: Array) -> Iterator[tuple[str, Array]]:
    codes: dict[Any, int] = {}
    numbers = np.fromiter((codes.setdefault(x, len(codes)) for x in labels[rows].tolist()), np.intp)
    parts = np.split(rows[numbers.argsort(kind="stable")], np.bincount(numbers).cumsum())
    return zip(map(str, codes), parts, strict=False)


def _steps(column: _Column) -> Array:
    if column.cells.dtype.kind == "i":
        return column.cells.astype(np.int64)
    numbers = np.where(column.empty, 0, column.numbers())
    for row in np.flatnonzero((numbers != np.floor(numbers)) | (abs(numbers) >= 2**63))[:1]:
        raise InputError(
            f"column {column.name!r} has {numbers[row]} in row {row}, but steps are whole numbers; "
            "name another as step, and use this one as x"
        )
    return numbers.astype(np.int64)


def _times(column: _Column) -> Array:
    times = np.full(len(column.cells), np.nan)
    try:
        times[~column.empty] = array_to_seconds(column.cells[~column.empty])
    except InputError as error:
        raise InputError(
            f"column {column.name!r} holds neither dates nor seconds: {error}"
        ) from None
    return times


def _settings(column: _Column, runs: dict[str, Array]) -> dict[str, Any] | None:
    """Return each run's one value in a column, or None if some run has several."""
    found = {run: {*column.cells[rows][~column.empty[rows]].tolist()} for run, rows in runs.items()}
    if any(len(values) > 1 for values in found.values()):
        return None
    return {run: values.pop() for run, values in found.items() if values}


def _is_text_setting(column: _Column, runs: dict[str, Array]) -> bool:
    cells = column.cells[~column.empty]
    is_text = cells.dtype == object and all(type(x) is str for x in cells)
    return is_text and not any(map(_is_number, set(cells))) and bool(_settings(column, runs))


def _holds_several_runs(series: Series) -> bool:
    order = series.steps.argsort(kind="stable")
    steps, values = series.steps[order], series.values[order]
    return bool(((steps[1:] == steps[:-1]) & (values[1:] != values[:-1])).any())


def _how_to_name_the_step(columns: dict[str, _Column]) -> str:
    """Say that there is no column "step", and which of the columns could serve as one."""
    counts = [name for name, column in columns.items() if _could_be_steps(column)]
    likely = [
        name
        for word in _STEP_WORDS
        for name in counts
        if re.search(f"{word}(s|ation|ations)?([^a-z]|$)", name.lower())
    ]
    likely = likely or [name for name in counts if _rises(columns[name])]
    advice = "no column 'step'; name the column of steps with {}, or count the rows with step=None"
    if likely := list(dict.fromkeys(likely)):
        return advice.format(f"step={likely[0]!r}") + f"; likely ones are {some(likely)}"
    return advice.format("step=") + (f"; there is {some(columns, 8)}" if columns else "")


def _could_be_steps(column: _Column) -> bool:
    try:
        _steps(column)
    except InputError:
        return False
    return not column.empty.all()


def _rises(column: _Column) -> bool:
    """Return whether a column counts up, as one of steps does. A clock is no such column."""
    steps = _steps(column)[~column.empty]
    is_clock = re.search("time(?!step)|date|sec", column.name.lower())
    return not is_clock and steps[-1] > steps[0] and bool((steps[1:] >= steps[:-1]).all())


def read_frame(
    frame: Any, names: Names, hparam_names: Sequence[str]
) -> tuple[list[Series], HParamsByRun]:
    columns = _columns_of(frame)
    renamed = (x for x, own in zip(names, _OWN_NAMES, strict=True) if x != own)
    if names.step == _OWN_NAMES.step and names.step not in columns:
        raise UnknownNameError(_how_to_name_the_step(columns))
    for name in (*renamed, *hparam_names):
        if name is not None and name not in columns:
            raise UnknownNameError(no_such("column", name, columns))
    is_long = names.tag in columns and names.value in columns
    is_our_export = is_long and list(columns)[:5] == list(_OWN_NAMES)
    everything = np.arange(len(frame))
    run, step, time = (columns.pop(x or "", None) for x in (names.run, names.step, names.wall_time))
    runs = dict(_rows_by(run.labels(), everything)) if run else {".": everything}
    steps = _steps(step) if step else everything.copy()
    for rows in () if step else runs.values():
        steps[rows] = np.arange(len(rows))
    times = _times(time) if time else np.full(len(steps), np.nan)
    tag, value = (columns.pop(names.tag), columns.pop(names.value)) if is_long else (None, None)

    hparams: HParamsByRun = {}
    for name, column in list(columns.items()):
        if is_long or name in hparam_names or (run and _is_text_setting(column, runs)):
            if (settings := _settings(columns.pop(name), runs)) is None:
                raise InputError(
                    f"column {name!r} varies within a run, so it is no hparam; drop it"
                )
            for owner, cell in settings.items():
                hparams.setdefault(owner, {}).update(flatten({name.removeprefix("hparams/"): cell}))

    if value and is_our_export and value.cells.dtype.kind == "f":  # pandas calls its NaN empty
        value = value._replace(empty=np.zeros(len(steps), bool))
    curves, stepless = [], 0
    for column in [value] if value else columns.values():
        numbers, kept = column.numbers(), ~column.empty
        if step:
            stepless += int((kept & step.empty).sum())
            kept &= ~step.empty
        own_name = column.name.removeprefix("tags/")
        own_name = own_name if own_name in ("run", "step") else column.name
        labels = tag.labels() if tag else None
        for owner, rows in runs.items():
            rows = rows[kept[rows]]
            for name, x in [(own_name, rows)] if labels is None else _rows_by(labels, rows):
                curves.append(Series(owner, name, steps[x], numbers[x], times[x]))
    if not is_our_export and (mixed := next(filter(_holds_several_runs, curves), None)):
        warn(
            f"{mixed.tag!r} has several values at one step in run {mixed.run!r}; if they are of "
            "different runs, name a column that tells those apart as run"
        )
    if stepless:
        warn(f"{count(stepless, 'value')} in rows with an empty {names.step!r} left out")
    return sorted(curves, key=lambda x: (run_order(x.run), x.tag)), hparams
