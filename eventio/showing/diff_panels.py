"""Which curves a diff's picture shows. `diff_figure.py` draws them, and alone needs matplotlib."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from eventio.arrays import Array
from eventio.model.series import Series
from eventio.queries.diffing.audit import Audit
from eventio.queries.diffing.rows import Row
from eventio.queries.diffing.seeds import Stretches
from eventio.queries.diffing.sides import Side

_MOST_PANELS = 4


class Panel(NamedTuple):
    title: str
    base: Sequence[Series]  # several if they are seeds
    new: Series | None
    step: int | None  # at which they part
    labels: tuple[str, str]
    interval: tuple[Stretches, Array, Array] | None = None  # that the seeds give


def of_rows(
    rows: Sequence[Row],
    intervals: Mapping[str, tuple[Stretches, Array, Array]],
    base: Sequence[Side],
    new: Side,
    labels: tuple[str, str],
) -> list[Panel]:
    """Describe the first tags that fail, or else the first that pass."""
    shown = [row for row in rows if row.has_failed] or rows
    return [
        Panel(
            f"{row.tag}: {row.verdict}",
            [side.curves[row.tag] for side in base if row.tag in side.curves],
            new.curves.get(row.tag),
            row.step,
            labels,
            intervals.get(row.tag),
        )
        for row in shown[:_MOST_PANELS]
    ]


def of_audits(audits: Sequence[Audit]) -> list[Panel]:
    """Describe the restarts that fail, or else the latest."""
    shown = [audit for audit in audits if not audit.passed] or audits
    return [
        Panel(
            f"{x.copies[0].tag}, from step {x.first_step:,}: {x.verdict}",
            x.copies[:1],
            x.copies[1],
            x.step,
            ("before the restart", "after it"),
        )
        for x in shown[-_MOST_PANELS:]
        if x.copies
    ]
