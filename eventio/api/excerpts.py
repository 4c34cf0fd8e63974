"""Cutting a stream of values down to an excerpt of each tag, one run at a time."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from eventio.arrays import Array
from eventio.kinds.base import Value
from eventio.kinds.scalar import Scalar
from eventio.loading.picking import Scalars
from eventio.loading.streaming import ValueGroups
from eventio.queries.excerpts import Excerpt
from eventio.text import natural_key

_MOST_PIECES = 256  # of one tag, before they are joined and what is not needed is let go

Piece = tuple[Array, Array, Array]  # steps, wall times, and numbers or else whole values


class _Collector:
    """The values of one tag that may yet be in its excerpt."""

    def __init__(self, excerpt: Excerpt) -> None:
        self._excerpt, self._pieces = excerpt, list[Piece]()

    def add(self, piece: Piece) -> None:
        self._pieces.append(piece)
        if len(self._pieces) > _MOST_PIECES:
            self._pieces = [self._joined() if self._excerpt.needs_whole_curves else self.taken()]

    def _joined(self) -> Piece:
        steps, times, values = map(np.concatenate, zip(*self._pieces, strict=True))
        return steps, times, values

    def taken(self) -> Piece:
        steps, times, values = self._joined()
        rows = self._excerpt.rows(steps, np.zeros(len(steps)) if values.dtype == object else values)
        return steps[rows], times[rows], values[rows]


def excerpts(groups: ValueGroups, excerpt: Excerpt) -> ValueGroups:
    """Give each run's tags by name, and the chosen values of each in the order written."""
    with contextlib.closing(groups):
        pieces = itertools.chain.from_iterable(map(_pieces, groups))
        for run, of_run in itertools.groupby(pieces, lambda item: item[0]):
            collectors: dict[tuple[str, str], _Collector] = {}
            for _, tag, kind, piece in of_run:
                collectors.setdefault((tag, kind), _Collector(excerpt)).add(piece)
            for tag, kind in sorted(collectors, key=lambda key: (natural_key(key[0]), key[1])):
                steps, times, values = collectors.pop((tag, kind)).taken()
                if kind == Scalar.kind:
                    yield Scalars(run, [tag], np.zeros(len(steps), np.intp), steps, times, values)
                else:
                    yield values.tolist()


def _pieces(group: Iterable[Value]) -> Iterator[tuple[str, str, str, Piece]]:
    """Split a group of values by run, tag and kind."""
    if isinstance(group, Scalars):
        order = np.argsort(group.series, kind="stable")
        numbers, starts = np.unique(group.series[order], return_index=True)
        for number, rows in zip(numbers.tolist(), np.split(order, starts)[1:], strict=True):
            piece = group.steps[rows], group.times[rows], group.values[rows]
            yield group.run, group.tags[number], Scalar.kind, piece
        return
    for value in group:
        cell = np.empty(1, float if isinstance(value, Scalar) else object)
        cell[0] = value.value if isinstance(value, Scalar) else value
        piece = np.array([value.step], np.int64), np.array([value.wall_time]), cell
        yield value.run, value.tag, value.kind, piece
