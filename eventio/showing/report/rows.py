"""The table of trainings: what each is called, its colour, its settings and its results."""

from __future__ import annotations

import colorsys
import math
from typing import Any, NamedTuple

from eventio.kinds.base import same
from eventio.model.leading import is_detail, leading_first
from eventio.model.metrics import metric_of
from eventio.model.selection import Names
from eventio.model.settings import identity
from eventio.model.table import Table
from eventio.model.training import Training
from eventio.queries.cells import Cell, CellRule
from eventio.queries.comparison import divergences, series_by_training
from eventio.queries.grouping import Group
from eventio.queries.tags import directions, first_ranked, tags_of
from eventio.secrets import HIDDEN
from eventio.showing.labels import short_labels
from eventio.showing.report.privacy import Scrubber
from eventio.text import cell_text

MOST_METRICS = 6
_DIGITS = 4  # of a setting, unless it takes more to tell two apart
_PALETTE = "2563eb ea580c 16a34a dc2626 9333ea 0891b2 ca8a04 db2777 64748b 78350f".split()  # noqa: SIM905


class Entry(NamedTuple):
    """A cell as it is shown. It sorts by `number` if it has one."""

    text: str
    number: float | None = None
    hint: str = ""
    is_doubtful: bool = False
    is_best: bool = False
    result: float | None = None  # for a scatter and for the order; NaN if its training has diverged


class Column(NamedTuple):
    name: str
    role: str  # "" for a hyperparameter; else "last", "lowest" or "highest"
    entries: list[Entry]
    sign: int = 0  # which results are better


class Row(NamedTuple):
    label: str
    colour: str
    name: str  # in full
    has_diverged: bool


class Rows:
    """A row for each training. Those of a group share its colour."""

    def __init__(
        self,
        trainings: list[Training],
        groups: dict[str, Group],
        names: dict[str, str],
        table: Table,
    ) -> None:
        """`names` has the scrubbed name of each run and training, and `table` their scalars."""
        self.trainings, self.names = {training.name: training for training in trainings}, names
        self._table, self._diverged = table, divergences(table)
        short = short_labels(dict.fromkeys(names[name] for name in self.trainings))
        self.labels = {x.name: short[names[x.name]] for x in trainings}
        for training in trainings:
            for run in training.runs.keys() - self.labels.keys():
                whole, label = names[training.name], self.labels[training.name]
                is_below = names[run].startswith(f"{whole}/")
                self.labels[run] = label + names[run][len(whole) :] if is_below else names[run]
        self.left_out: list[str] = []  # the tags for which the table has no room
        self.number_of = {  # the row of each training, and of each of its runs
            name: number for number, x in enumerate(trainings) for name in (x.name, *x.runs)
        }
        self._colours = {(True, name): colour(number) for number, name in enumerate(groups)}
        by_group = {
            self.number_of[run]: self._colours[True, name]
            for name, group in reversed(groups.items())
            for run in group.runs
        }
        self.rows = [
            Row(
                self.labels[name],
                by_group.get(number) or self._row_colour(name),
                names[name],
                name in self._diverged,
            )
            for number, name in enumerate(self.trainings)
        ]

    def _row_colour(self, training: str) -> str:
        """Return a training's colour. With no scalars of its own, it shares its first part's."""
        runs = self.trainings[training].runs
        has_own_scalars = training in runs and any(
            kind == "scalar" for kind, _ in runs[training].keys
        )
        first_part = next((run for run in runs if run != training), training)
        return self.colour_of(training if has_own_scalars else first_part, False)

    def colour_of(self, name: str, is_group: bool) -> str:
        return self._colours.setdefault((is_group, name), colour(len(self._colours)))

    def settings(self, scrubber: Scrubber) -> tuple[list[Column], list[Column]]:
        """Return the hyperparameters that differ, and those that all trainings share."""
        by_row = [training.hparams for training in self.trainings.values()]
        for hparams in by_row:  # first, since a secret may also be part of another setting
            for name, value in hparams.items():
                scrubber.hide_if_secret(name, value)
        differing, shared = list[Column](), list[Column]()
        for name in sorted({name for values in by_row for name in values}):
            cells = [values.get(name) for values in by_row]
            scrubber.tell_apart(x for x in cells if isinstance(x, str))
            digits = _digits_that_tell_apart(cells)
            entries = [_setting(name, x, digits, scrubber) for x in cells]
            column = Column(scrubber.name(name), "", entries)
            (shared if all(same(x, cells[0]) for x in cells) else differing).append(column)
        return differing, shared

    def jobs(self) -> list[Column]:
        """Return a column with each training's job folders, if any has several."""
        jobs = [training.lineage.jobs for training in self.trainings.values()]
        entries = [Entry(", ".join(self.names.get(job, job) for job in x)) for x in jobs]
        return [Column("jobs", "", entries)] if any(len(x) > 1 for x in jobs) else []

    def results(self, minimize: Names, maximize: Names, scrubber: Scrubber) -> list[Column]:
        """Return columns for the tags that were named, and then for those that look like results.

        A wrong guess at a direction misleads no one, since a column says "lowest" or "highest".
        """
        known = tags_of(self._table.series.values())
        named, first = (
            directions(known, minimize, maximize),
            first_ranked(known, minimize, maximize),
        )
        tags = sorted(leading_first(known), key=lambda tag: (tag != first, tag not in named))
        tags = [tag for tag in tags if tag in named or not is_detail(tag)]
        room = max(MOST_METRICS, len(named))
        tags, self.left_out = tags[:room], list(map(scrubber.name, tags[room:]))
        signs = {tag: named.get(tag) or metric_of(tag).direction for tag in tags}
        series = series_by_training(self._table, self._table.loaded | self._table.series)
        best, last = (
            [rule.cells(series.get(x, {}), tags, self._diverged.get(x)) for x in self.trainings]
            for rule in (CellRule(signs, None, None), CellRule({}, None, None))
        )

        def entries(tag: str, by_row: list[dict[str, Cell]]) -> list[Entry]:
            pairs = zip(by_row, self.rows, strict=True)
            return [_result(cells[tag], row.has_diverged, scrubber) for cells, row in pairs]

        columns = []
        for tag in tags:
            name = scrubber.name(tag)
            if sign := signs[tag]:
                role = "lowest" if sign > 0 else "highest"
                columns.append(Column(name, role, _with_best(entries(tag, best), sign), sign))
            columns.append(Column(name, "last", entries(tag, last)))
        return columns


def best_first(column: Column) -> list[int]:
    """Return the numbers of the rows, with those that have diverged or lack the result last."""

    def rank(row: int) -> float:
        result = column.entries[row].result
        return math.inf if result is None or math.isnan(result) else column.sign * result

    return sorted(range(len(column.entries)), key=rank)


def _with_best(entries: list[Entry], sign: int) -> list[Entry]:
    results = [x.result for x in entries if x.result is not None and math.isfinite(x.result)]
    if not results or sum(entry.number is not None for entry in entries) < 2:
        return entries
    best = min(results, key=lambda number: sign * number)
    return [entry._replace(is_best=entry.result == best) for entry in entries]


def colour(number: int) -> str:
    if number < len(_PALETTE):
        return f"#{_PALETTE[number]}"
    shade = colorsys.hls_to_rgb(number * 0.381966 % 1, (0.62, 0.3, 0.48)[number % 3], 0.65)
    return "#" + "".join(f"{round(x * 255):02x}" for x in shade)


def _digits_that_tell_apart(values: list[Any]) -> int:
    numbers = {identity(value) for value in values if isinstance(value, float)}
    finite = [x for x in numbers if isinstance(x, float)]
    return next(n for n in range(_DIGITS, 18) if len({f"{x:.{n}g}" for x in finite}) == len(finite))


def _setting(name: str, value: object, digits: int, scrubber: Scrubber) -> Entry:
    if scrubber.hide_if_secret(name, value):
        return Entry(HIDDEN)
    if isinstance(value, str):
        return Entry(scrubber.setting(value))
    if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e308:
        is_whole = isinstance(value, int) or (value.is_integer() and abs(value) < 1e15)
        return Entry(str(value) if is_whole else f"{identity(value):.{digits}g}", float(value))
    return Entry(cell_text(value))


def _result(cell: Cell, has_diverged: bool, scrubber: Scrubber) -> Entry:
    if cell.value is None:
        return Entry("", result=math.nan if has_diverged else None)
    hint = scrubber.name("; ".join(filter(None, [f"at step {cell.step:,}", cell.note])))
    is_whole = cell.value.is_integer() or 1e4 <= abs(cell.value) < 1e15
    text = f"{cell.value:,.0f}" if is_whole and abs(cell.value) < 1e15 else f"{cell.value:#.4g}"
    number, result = (
        cell.value if math.isfinite(cell.value) else None,
        math.nan if has_diverged else cell.value,
    )
    return Entry(text, number, hint, bool(cell.note), result=result)
