"""All that a page shows, before any of it is HTML. Its names are scrubbed."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from eventio.showing.report.media import Gallery
from eventio.showing.report.runs import Column, Row


@dataclass(slots=True)
class Chart:
    kind: str
    tag: str
    x_label: str
    captions: list[str]
    lines: list[dict[str, Any]] = field(default_factory=list)  # as `charts.js` takes them
    points: int = 0
    points_shown: int = 0


class Key(NamedTuple):
    """A run or a group in the legend, with its rows of the table."""

    label: str
    colour: str
    rows: list[int]


class Alert(NamedTuple):
    row: int
    rule: str
    message: str
    recovered: bool
    chart: int | None


class Album(NamedTuple):
    tag: str
    gallery: Gallery
    row_of: dict[str, int]


@dataclass(slots=True)
class Sheet:
    title: str
    summary: str  # what was read
    last_event: float
    rows: list[Row]
    keys: list[Key]
    columns: list[Column]
    shared_settings: list[Column]
    charts: list[Chart]
    alerts: list[Alert]
    albums: list[Album]
    notes: list[str]  # on what was left out or altered
    numbers: str  # packed
