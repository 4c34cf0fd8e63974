"""All that a report shows, before any of it is HTML. Every name in it has been scrubbed."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from eventio.showing.report.media import Gallery
from eventio.showing.report.provenance import WhatRan
from eventio.showing.report.rows import Column, Row


@dataclass(slots=True)
class Chart:
    kind: str
    tag: str
    x_label: str
    captions: list[str]
    lines: list[dict[str, Any]] = field(default_factory=list)  # as `charts.js` takes them
    members: list[dict[str, Any]] = field(default_factory=list)  # the lines of groups' runs
    scatter: dict[str, Any] | None = None  # in the place of lines
    points: int = 0
    points_shown: int = 0


class Key(NamedTuple):
    """A run or a group that has lines, with the rows of the table that it stands for."""

    label: str
    colour: str
    rows: list[int]
    name: str  # in full


class Alert(NamedTuple):
    """A finding, with its training's row and its chart's number."""

    row: int
    rule: str
    message: str
    recovered: bool
    chart: int | None
    number: int  # which its mark in that chart has too


class Album(NamedTuple):
    """The images, clips, texts or tables of one tag."""

    tag: str
    gallery: Gallery
    captions: dict[str, tuple[int, str]]  # by run: its training's row, and its own label


@dataclass(slots=True)
class Contents:
    title: str
    summary: str  # what was read
    last_event: float
    rows: list[Row]
    keys: list[Key]
    columns: list[Column]
    shared_settings: list[Column]
    what_ran: WhatRan
    charts: list[Chart]
    result: str  # what the scatters show
    order: list[int]  # of the rows at first
    sorted_by: Column | None
    alerts: list[Alert]
    albums: list[Album]
    notes: list[str]  # on what was left out or altered
    numbers: str  # packed
