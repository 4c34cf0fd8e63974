"""The table of trainings: what each is called, its colour, its settings and its results."""

from __future__ import annotations

import colorsys
import math
from typing import NamedTuple

from eventio.kinds.base import same
from eventio.model.metrics import leading_first, metric_of
from eventio.model.selection import Names
from eventio.model.table import Table
from eventio.model.training import Training
from eventio.queries.cells import Cell, CellRule
from eventio.queries.comparison import divergences, series_by_training
from eventio.queries.grouping import Group
from eventio.queries.tags import directions, tags_of
from eventio.showing.report.privacy import Scrubber
from eventio.showing.report.secrets import HIDDEN
from eventio.text import cell_text

MOST_METRICS = 6
_PALETTE = "2563eb ea580c 16a34a dc2626 9333ea 0891b2 ca8a04 db2777 64748b 78350f".split()  # noqa: SIM905


class Entry(NamedTuple):
    """A cell as it is shown. It sorts by `number` if it has one."""

    text: str
    number: float | None = None
    hint: str = ""
    is_doubtful: bool = False
    is_best: bool = False


class Column(NamedTuple):
    name: str
    role: str  # "" for a hyperparameter; else "last", "lowest" or "highest"
    entries: list[Entry]


class Row(NamedTuple):
    label: str
    colour: str


class Rows:
    """A row for each training. Those of a group share its colour."""

    def __init__(
        self, trainings: list[Training], groups: dict[str, Group], labels: dict[str, str]
    ) -> None:
        self.trainings, self.labels = {training.name: training for training in trainings}, labels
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
            Row(labels[name], by_group.get(number) or self._row_colour(name))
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
        differing, shared = list[Column](), list[Column]()
        for name in sorted({name for values in by_row for name in values}):
            cells = [values.get(name) for values in by_row]
            scrubber.tell_apart(x for x in cells if isinstance(x, str))
            column = Column(scrubber.name(name), "", [_setting(name, x, scrubber) for x in cells])
            (shared if all(same(x, cells[0]) for x in cells) else differing).append(column)
        return differing, shared

    def jobs(self) -> list[Column]:
        """Return a column with each training's job folders, if any has several."""
        jobs = [training.lineage.jobs for training in self.trainings.values()]
        entries = [Entry(", ".join(self.labels.get(job, job) for job in x)) for x in jobs]
        return [Column("jobs", "", entries)] if any(len(x) > 1 for x in jobs) else []

    def results(
        self, table: Table, minimize: Names, maximize: Names, scrubber: Scrubber
    ) -> list[Column]:
        """Return columns for the tags that were named, and then for those that look like results.

        A wrong guess at a direction misleads no one, since a column says "lowest" or "highest".
        """
        known = tags_of(table.series.values())
        named = directions(known, minimize, maximize)
        tags = sorted(leading_first(list(known)), key=lambda tag: tag not in named)
        tags = tags[: max(MOST_METRICS, len(named))]
        signs = {tag: named.get(tag) or metric_of(tag).direction for tag in tags}
        series, diverged = series_by_training(table), divergences(table)
        best, last = (
            [rule.cells(series.get(name, {}), tags, diverged.get(name)) for name in self.trainings]
            for rule in (CellRule(signs, None, None), CellRule({}, None, None))
        )
        columns, lost = [], [name in diverged for name in self.trainings]
        for tag in tags:
            name = scrubber.name(tag)
            if sign := signs[tag]:
                entries = _with_best([_result(cells[tag], scrubber) for cells in best], sign, lost)
                columns.append(Column(name, "lowest" if sign > 0 else "highest", entries))
            columns.append(Column(name, "last", [_result(cells[tag], scrubber) for cells in last]))
        return columns


def _with_best(entries: list[Entry], sign: int, diverged: list[bool]) -> list[Entry]:
    numbers = [None if lost else x.number for x, lost in zip(entries, diverged, strict=True)]
    known = [number for number in numbers if number is not None]
    if not known or sum(entry.number is not None for entry in entries) < 2:
        return entries
    best = min(known, key=lambda number: sign * number)
    return [x._replace(is_best=y == best) for x, y in zip(entries, numbers, strict=True)]


def colour(number: int) -> str:
    if number < len(_PALETTE):
        return f"#{_PALETTE[number]}"
    shade = colorsys.hls_to_rgb(number * 0.381966 % 1, (0.62, 0.3, 0.48)[number % 3], 0.65)
    return "#" + "".join(f"{round(x * 255):02x}" for x in shade)


def _setting(name: str, value: object, scrubber: Scrubber) -> Entry:
    if scrubber.hides(name, value):
        return Entry(HIDDEN)
    if isinstance(value, str):
        return Entry(scrubber.setting(value))
    if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e308:
        return Entry(str(value), float(value))
    return Entry(cell_text(value))


def _result(cell: Cell, scrubber: Scrubber) -> Entry:
    if cell.value is None:
        return Entry("")
    hint = scrubber.name("; ".join(filter(None, [f"at step {cell.step:,}", cell.note])))
    is_whole = cell.value.is_integer() or 1e4 <= abs(cell.value) < 1e15
    text = f"{cell.value:,.0f}" if is_whole and abs(cell.value) < 1e15 else f"{cell.value:#.4g}"
    return Entry(text, cell.value if math.isfinite(cell.value) else None, hint, bool(cell.note))
