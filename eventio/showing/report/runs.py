"""The table of runs: what each is called, its colour, its settings and its results."""

from __future__ import annotations

import colorsys
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from eventio.api.table import ScalarTable
from eventio.kinds.base import same
from eventio.model import metrics as roles, names as run_names
from eventio.model.selection import Names
from eventio.queries.cells import Cell, Picker, directions
from eventio.queries.comparison import curves_by_run
from eventio.showing.report.privacy import HIDDEN, Scrubber
from eventio.text import cell_text

MOST_METRICS = 6
_PALETTE = "2563eb ea580c 16a34a dc2626 9333ea 0891b2 ca8a04 db2777 64748b 78350f".split()  # noqa: SIM905
_HIGHER_IS_BETTER = re.compile(
    r"\b(acc(uracy)?|rew(ard)?s?|returns?|f 1|auc|auroc|bleu|rouge|m?iou|io u|m ap|dice|psnr|ssim"
    r"|precision|recall|success)\b"
)
_LOWER_IS_BETTER = re.compile(r"\b(err(or)?|wer|cer|fid|mae)\b")
_NO_RESULT = re.compile(r"\b(loss|err(or)?|std|var|num|count|time|grad|steps?|len|coef)\b")


class Entry(NamedTuple):
    """A cell as it is shown. It sorts by `number` if it has one."""

    text: str
    number: float | None = None
    hint: str = ""
    is_doubtful: bool = False


class Column(NamedTuple):
    name: str
    role: str  # "" for a hyperparameter; else "last", "lowest" or "highest"
    entries: list[Entry]


@dataclass(slots=True)
class Row:
    label: str
    colour: str
    group: str | None


class Rows:
    """The sub-run of torch's `add_hparams` shares its run's row, and a group one colour."""

    def __init__(
        self,
        runs: Iterable[str],
        table: ScalarTable,
        groups: dict[str, list[str]],
        labels: dict[str, str],
    ) -> None:
        self._table = table
        homes = {run: self._home(run) for run in runs}
        self.names = sorted({*homes.values()}, key=run_names.run_order)
        numbers = {name: number for number, name in enumerate(self.names)}
        self.number_of = numbers | {run: numbers[home] for run, home in homes.items()}
        self.members = {x: sorted({self.number_of[run] for run in y}) for x, y in groups.items()}
        group_of = {row: group for group, rows in self.members.items() for row in rows}
        self.group_colours = {group: colour(number) for number, group in enumerate(groups)}
        others = (colour(number) for number in range(len(groups), len(groups) + len(numbers)))
        self.rows = [
            Row(
                labels[name],
                self.group_colours[group_of[n]] if n in group_of else next(others),
                group_of.get(n),
            )
            for name, n in numbers.items()
        ]

    def _home(self, run: str) -> str:
        parent, hparams = run_names.parent(run), self._table.hparams
        return (
            parent
            if run_names.is_time_stamp(run) and run not in hparams and parent in hparams
            else run
        )

    def settings(self, scrubber: Scrubber) -> tuple[list[Column], list[Column]]:
        """The hyperparameters that differ, and those that all runs share."""
        by_row = [run_names.settings_of(name, self._table.hparams) for name in self.names]
        differing, shared = list[Column](), list[Column]()
        for name in sorted({name for values in by_row for name in values}):
            cells = [values.get(name) for values in by_row]
            scrubber.tell_apart(x for x in cells if isinstance(x, str))
            column = Column(scrubber.name(name), "", [_setting(name, x, scrubber) for x in cells])
            (shared if all(same(x, cells[0]) for x in cells) else differing).append(column)
        return differing, shared

    def results(self, minimize: Names, maximize: Names, scrubber: Scrubber) -> list[Column]:
        """Of the tags that were named, and then of those that look most like results."""
        by_run = curves_by_run(self._table.values(), self._table.hparams)
        known = sorted({tag for curves in by_run.values() for tag in curves})
        named = directions(known, minimize, maximize)
        signs = {tag: named.get(tag) or _guessed_direction(tag) for tag in known}
        tags = sorted(known, key=lambda x: (x not in named, not signs[x], not roles.is_held_out(x)))
        tags = tags[: max(MOST_METRICS, len(named))]
        best, last = (
            [
                Picker(x, None, None, self._table._abandoned).cells(by_run.get(run, {}), tags)
                for run in self.names
            ]
            for x in (signs, {})
        )
        columns = []
        for tag in tags:
            parts = {"lowest" if signs[tag] > 0 else "highest": best} if signs[tag] else {}
            columns += [
                Column(scrubber.name(tag), role, [_result(x[tag], scrubber) for x in cells])
                for role, cells in (parts | {"last": last}).items()
            ]
        return columns


def colour(number: int) -> str:
    if number < len(_PALETTE):
        return f"#{_PALETTE[number]}"
    shade = colorsys.hls_to_rgb(number * 0.381966 % 1, (0.62, 0.3, 0.48)[number % 3], 0.65)
    return "#" + "".join(f"{round(x * 255):02x}" for x in shade)


def _guessed_direction(tag: str) -> int:
    """A wrong guess misleads no one, since the column says "lowest" or "highest"."""
    words = roles.words(tag)
    if _HIGHER_IS_BETTER.search(words) and not _NO_RESULT.search(words):
        return -1
    return int(roles.is_loss(tag) or bool(_LOWER_IS_BETTER.search(words)))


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
