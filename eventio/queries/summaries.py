"""What a comparison needs to know of one training, so that its curves can be let go.

Which tag `at` means may depend on other trainings: a part's `validation/loss` is also known as
`loss`. So a summary has the cells for each meaning that its own tags allow.
"""

from __future__ import annotations

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from eventio.model.divergence import divergence_of
from eventio.model.selection import Names
from eventio.model.series import Series
from eventio.queries.cells import Cell, CellRule, sentence_on
from eventio.queries.smoothing import smooth
from eventio.queries.tags import directions_so_far, tags_of


class Summary(NamedTuple):
    cells: dict[str | None, dict[str, Cell]]  # by the meaning of `at`, and then by tag
    divergence: str | None  # in words, if it has diverged

    def cell(self, tag: str, at: str | None, series: Series | None) -> Cell:
        """Return a tag's cell, given what `at` has turned out to mean and the tag's last point."""
        if series is None:
            return Cell(None, None)
        if at in self.cells:
            return self.cells[at].get(tag, Cell(None, None))
        notes = filter(None, (self.divergence, f"{series.run!r} has no {at!r}"))
        return Cell(None, None, "; ".join(notes))


@dataclass(frozen=True)
class Summarizer:
    """The arguments of `compare` that decide the cells."""

    minimize: Names = ()
    maximize: Names = ()
    sort_by: str | None = None
    at: str | None = None
    last: int | None = None

    def summary(
        self,
        loaded: Mapping[str, Series],
        shown: Mapping[str, Series],
        smoothing: tuple[float, ...] = (),
    ) -> Summary:
        """Sum a training up, given all its curves as they were loaded, and those that are shown.

        The others still have a say: a loss may have diverged, and `at` or `sort_by` may name one.
        Those two are smoothed as the shown ones have been.
        """
        named = {self.at, self.sort_by}
        curves = {
            tag: functools.reduce(smooth, smoothing, series)
            for tag, series in loaded.items()
            if tag not in shown and (tag in named or series.own_tag in named)
        }
        curves |= shown
        diverged = divergence_of(loaded.values())
        tags = tags_of(curves.values()) if self.minimize or self.maximize else {}
        signs = directions_so_far(tags, self.minimize, self.maximize)
        meanings: list[str | None] = [None]
        if self.at is not None:
            meanings = [tag for tag in signs if self.at in (tag, tags[tag])]
        cells = {
            at: CellRule(signs, at, self.last).cells(curves, list(curves), diverged)
            for at in meanings
        }
        return Summary(cells, sentence_on(diverged))
