"""Values as lines of text or of JSON, for `cat`."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator

import numpy as np

from eventio.arrays import Array
from eventio.kinds.base import Value
from eventio.kinds.scalar import Scalar, as_float32
from eventio.kinds.table import Table
from eventio.kinds.text import Text
from eventio.loading.picking import Scalars
from eventio.showing.strict_json import to_json
from eventio.text import printable

_FEWEST_AT_ONCE = 32
_POWERS = np.array([float(10**n) for n in range(23)])  # which float64 holds exactly


def lines(groups: Iterable[Iterable[Value]], *, as_json: bool) -> Iterator[str]:
    """Yield the values as text, one or many lines at a time, with no newline at the end."""
    for group in groups:
        if isinstance(group, Scalars) and len(group.steps) >= _FEWEST_AT_ONCE:
            yield _json_lines(group) if as_json else _text_lines(group)
        else:
            yield from map(to_json if as_json else _line, group)


def _line(value: Value) -> str:
    if isinstance(value, Scalar):
        content = _shortest(value.value)
    elif isinstance(value, Table):
        content = repr(value.rows)
    else:
        content = value.text if isinstance(value, Text) else f"<{value.kind}: {value._brief()}>"
    return "\t".join(map(printable, (value.run, value.tag, str(value.step), content)))


def _shortest(number: float) -> str:
    """Format with the fewest digits that give the number back: 0.1, not 0.10000000149011612."""
    if number.is_integer() and abs(number) < 1e16:
        return f"{number:.0f}"
    texts = (f"{number:.{digits}g}" for digits in (6, 7, 8, 9))
    return next((text for text in texts if as_float32(float(text)) == number), repr(number))


def _text_lines(group: Scalars) -> str:
    """Format many scalars in one operation. Unusual numbers go through `_shortest` first."""
    rounded, is_usual = _rounded(group.values)
    numbers = rounded.tolist()
    for row in np.flatnonzero(~is_usual).tolist():
        numbers[row] = _shortest(numbers[row])
    forms = _forms(group, is_usual, as_json=False)
    return _fill(forms, group.steps.tolist(), numbers)


def _rounded(values: Array) -> tuple[Array, Array]:
    """Round each float32 to its fewest digits. Also return where that is sure to have worked."""
    with np.errstate(all="ignore"):
        sizes, singles = abs(values), values.astype(np.float32)
        usual = (singles == values) & (sizes > 1e-13) & (sizes < 1e5)
        places = 5 - np.floor(np.log10(np.where(usual, sizes, 1))).astype(np.intp)
        rounded, found = values.copy(), values == 0
        for more in range(4):
            scale = _POWERS.take(places + more)
            attempt = np.rint(values * scale) / scale
            fits = usual & ~found & (attempt.astype(np.float32) == singles)
            rounded, found = np.where(fits, attempt, rounded), found | fits
    return rounded, found | ((sizes < 1e9) & (np.rint(values) == values))


def _json_lines(group: Scalars) -> str:
    columns = [group.times.tolist(), group.values.tolist()]
    for numbers, column in zip(columns, (group.times, group.values), strict=True):
        for row in np.flatnonzero(~np.isfinite(column)).tolist():
            numbers[row] = to_json(numbers[row])
    return _fill(_forms(group, True, as_json=True), group.steps.tolist(), *columns)


def _forms(group: Scalars, is_usual: Array | bool, *, as_json: bool) -> list[str]:
    labels, rows = np.unique(2 * group.series + is_usual, return_inverse=True)
    forms = [_form(group.run, group.tags[x >> 1], x & 1, as_json) for x in labels.tolist()]
    return list(np.array(forms, object).take(rows))


@functools.lru_cache(1 << 16)
def _form(run: str, tag: str, is_usual: bool, as_json: bool) -> str:
    if as_json:
        start = to_json({"kind": Scalar.kind, "run": run, "tag": tag})[:-1].replace("%", "%%")
        return start + ', "step": %d, "wall_time": %s, "value": %s}'
    start = f"{printable(run)}\t{printable(tag)}".replace("%", "%%")
    return start + ("\t%d\t%.9g" if is_usual else "\t%d\t%s")


def _fill(forms: list[str], *columns: list[object]) -> str:
    cells: list[object] = [None] * (len(forms) * len(columns))
    for number, column in enumerate(columns):
        cells[number :: len(columns)] = column
    return "\n".join(forms) % tuple(cells)
