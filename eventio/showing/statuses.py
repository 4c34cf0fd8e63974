"""Runs' statuses as lines of text, and as JSON."""

from __future__ import annotations

import collections
import dataclasses
import math
from collections.abc import Iterator, Sequence
from typing import Any

from rich.text import Text

from eventio.kinds.outcomes import FAILED
from eventio.queries.diagnosing.findings import SPIKE, Finding
from eventio.queries.diagnosing.states import HUNG, STATES
from eventio.queries.diagnosing.statuses import RunStatus
from eventio.showing.tables import GAP, UNLIMITED, column_widths, padded
from eventio.text import count, duration, printable, shorten_name

_HEADER = (
    "run",
    "state",
    "step",
    "done",
    "left",
    "last event",
    "steps/s",
    "restarts",
    "findings",
    "last job",
)
_NUMBERS = range(2, 8)
_DISPENSABLE = [
    _HEADER.index(x) for x in ("restarts", "steps/s", "done", "last job")
]  # on a narrow screen
_METRIC = 18  # columns, for a name and a value
_COLOURS = {
    "failed": "bold red",
    "hung": "bold red",
    "quiet": "yellow",
    "running": "green",
    "stopped": "",
    "finished": "",
}
_BARS = "▁▂▃▄▅▆▇█"
_MOST_SENTENCES = 5  # of a run
_MOST_ROWS = 40  # unless more runs than that are in trouble


def to_object(status: RunStatus) -> dict[str, Any]:
    names = (x.name for x in dataclasses.fields(status) if not x.name.startswith("_"))
    return {name: getattr(status, name) for name in names}


def sparkline(values: Sequence[float]) -> str:
    """Draw a few values as bars, on a log scale if they fall so far that the end would be flat."""
    finite = [x for x in values if math.isfinite(x)] or [0]
    scale = math.log if 0 < 10 * min(finite) < max(finite) else lambda x: x / 2
    low, span = scale(min(finite)), scale(max(finite)) - scale(min(finite))
    heights = ((scale(x) - low) / (span or 1) if math.isfinite(x) else None for x in values)
    return "".join("×" if x is None else _BARS[round(x * (len(_BARS) - 1))] for x in heights)


@dataclasses.dataclass(frozen=True, slots=True)
class StatusTable:
    """Lays statuses out. `folder` names the run ".". `all_findings` puts each one in words."""

    folder: str
    width: int = UNLIMITED
    all_findings: bool = False

    def short_page(self, statuses: list[RunStatus]) -> list[Text]:
        """Return the `page` of every run that is in trouble, and of as many others as fit."""
        shown = [x for number, x in enumerate(statuses) if number < _MOST_ROWS or _is_troubled(x)]
        lines = self.page(shown)
        if len(shown) < len(statuses):
            tally = f"{_tally(statuses, len(shown))}; --all shows them"
            lines[len(shown) + 1] = Text(tally, "dim")
        return lines

    def page(self, statuses: list[RunStatus], height: int = UNLIMITED) -> list[Text]:
        """Return a line for each run, and then the findings in words, as far as there is room."""
        sentences = [x for status in statuses[:height] for x in self.sentences(status)]
        below = min(len(sentences), max(height - len(statuses) - 3, height // 4))
        shown = statuses[: max(height - below - 2 - bool(below), 1)]
        lines = [*self.rows(shown, header=True), Text(_tally(statuses, len(shown)), "dim")]
        return lines + [Text(x) for x in ["", *sentences[:below]] if below]

    def rows(self, statuses: list[RunStatus], *, header: bool = False) -> list[Text]:
        """Return a line for each status. rich's own tables would take a second for 1,000 runs."""
        if not statuses:
            return []
        rows = [self._cells(status) for status in statuses]
        columns = [n for n in range(len(_HEADER) + 1) if any(row[n] for row in rows)]
        rows = [[*_HEADER, "metrics"], *rows]
        widths = column_widths(rows)
        for column in _DISPENSABLE:
            needed = sum(widths[x] for x in columns[:-1]) + min(widths[columns[-1]] - GAP, _METRIC)
            if column in columns and needed > self.width:
                columns.remove(column)
        lines = []
        for row, status in zip(rows, [None, *statuses], strict=True):
            line = Text(style="" if status else "bold", no_wrap=True, overflow="ellipsis")
            for column in columns:
                cell = padded(row[column], widths[column], is_number=column in _NUMBERS)
                style = {1: _COLOURS[status.state], 8: "red"}.get(column, "") if status else ""
                line.append(cell, style).append(" " * GAP)
            line.rstrip()
            line.truncate(self.width, overflow="ellipsis")
            lines.append(line)
        return lines if header else lines[1:]

    def sentences(self, status: RunStatus) -> Iterator[str]:
        """Describe the chief findings. Of one curve's spikes, the latest stands for all."""
        by_urgency = sorted(status.findings, key=lambda x: (x.recovered, x.rule == SPIKE, -x.step))
        told: dict[tuple[str, str, bool], Finding] = {}
        for x in by_urgency:
            told.setdefault((x.rule, x.tag, x.rule != SPIKE and x.recovered), x)
        shown = status.findings if self.all_findings else list(told.values())[:_MOST_SENTENCES]
        for x in sorted(shown, key=lambda x: x.step):
            yield printable(f"{self._name(x.run)}: {x.rule}: {x.message}")
        if more := len(status.findings) - len(shown):
            yield printable(f"{self._name(status.run)}: {count(more, 'more finding')} in --json")

    def _name(self, run: str) -> str:
        return self.folder if run == "." else run

    def _cells(self, x: RunStatus) -> list[str]:
        rules = collections.Counter(finding.rule for finding in x.findings)
        rate, age = x.steps_per_second, x.seconds_since_last
        metrics = x.metrics.items()
        cells = (
            shorten_name(printable(self._name(x.run)), max(self.width // 4, 16)),
            x.state + "".join(f" ({y})" for y in (x.error, x.unreadable and "unreadable") if y),
            "" if x.step is None else f"{x.step:,}",
            f"{min(max(x.step, 0) / x.total, 1):.0%}" if x.total and x.step is not None else "",
            "" if x.seconds_left is None else duration(x.seconds_left),
            "" if age is None else f"{duration(age)} ago",
            "" if rate is None else f"{rate:,.0f}" if rate >= 100 else f"{rate:.3g}",
            str(x.restarts or ""),
            ", ".join(f"{rule} ×{n}" if n > 1 else rule for rule, n in rules.items()),
            shorten_name(x.jobs[-1], max(self.width // 4, 16)) if len(x.jobs) > 1 else "",
            "  ".join(f"{tag} {y:.4g} {sparkline(x._trends[tag].tolist())}" for tag, y in metrics),
        )
        return list(map(printable, cells))


def _is_troubled(status: RunStatus) -> bool:
    return bool(status.findings or status.unreadable or status.state in (FAILED, HUNG))


def _tally(statuses: list[RunStatus], shown: int) -> str:
    states = collections.Counter(status.state for status in statuses)
    parts = [f"{states[state]:,} {state}" for state in STATES if states[state]]
    if troubled := sum(bool(status.findings) for status in statuses):
        parts.append(f"{troubled:,} with findings")
    if shown < len(statuses):
        parts.append(f"{len(statuses) - shown:,} not shown")
    return f"{count(len(statuses), 'run')}: {', '.join(parts)}" if parts else "no runs yet"
