"""Deciding which values of a run stay. What a decision needs to know ahead costs a pass."""

from __future__ import annotations

import collections
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from eventio import progress
from eventio.analysis.thinning import Thinner, evenly
from eventio.arrays import Array
from eventio.errors import Damage
from eventio.kinds.decoding import ValueDecoder
from eventio.kinds.entry import Classifier
from eventio.kinds.scalar import Scalar
from eventio.logs.indexer import Request, index_in_turn
from eventio.logs.restarts import Restarts
from eventio.logs.selection import Selection, within
from eventio.proto.note_pb2 import Note
from eventio.rewriting.plan import Plan, is_curve
from eventio.rewriting.series import OnePerValue, group_by_series
from eventio.scanning.rows import Key, Rows
from eventio.scanning.scanner import Scanner
from eventio.scanning.templates import Templates
from eventio.storage import File, read_ahead
from eventio.tfrecord.files import RecordCursor

# What a restart replaced is thinned apart from the rest, whose extremes it must not displace.
Strand = tuple[Key, bool]


class Sifted(NamedTuple):
    rows: Rows
    series: dict[Key, Array]  # the rows of each
    damage: list[Damage]
    kept: Array  # a bool for each row
    replaced: Array  # likewise


class Sieve:
    def __init__(self, files: list[File], plan: Plan) -> None:
        self._files, self._plan = files, plan
        self._restarts: Restarts | None = None
        if plan.drop_superseded or plan.thin or (plan.filters and len(files) > 1):
            progress.expect(sum(file.size for file in files))
            request = Request(Selection(kinds=()), plan.limits, columns=False)
            indexes = list(index_in_turn(files, request, Templates()))
            self._first_segments = [0, *itertools.accumulate(len(x.segments) for x in indexes)]
            self._restarts = Restarts(indexes)
        self._chosen: dict[Strand, Array] = {}
        if plan.thin:
            self._chosen = self._choose(plan.thin)

    def sift(self) -> Iterator[tuple[RecordCursor, Classifier, Iterator[Sifted | Damage]]]:
        """Each file's rows. Finish one file before asking for the next."""
        passed: collections.Counter[Strand] = collections.Counter()
        classifier, templates = OnePerValue(self._files[0].folder), Templates()
        limits = self._plan.limits
        for number, file in enumerate(read_ahead(self._files)):
            cursor = RecordCursor(file, limits, as_listed=True)
            scanned = Scanner(file.name, classifier, templates, limits).scan(cursor.to_end())
            sifted = self._filter(number, scanned)
            yield cursor, classifier, self._thin(sifted, passed) if self._chosen else sifted

    def takeover(self, number: int) -> Note.Takeover:
        """What a file that has lost values must say, for restarts to resolve as before."""
        if not self._restarts:
            return Note.AS_THE_VALUES_TELL
        writer = self._restarts.writers[self._first_segments[number]]
        if writer not in self._restarts.resumers:
            return Note.AS_THE_VALUES_TELL
        # A step that went back may now come first, and the curve that showed it to resume be gone.
        went_back = any(x.lowest_step < x.first_step for x in writer.curves.values())
        return Note.NOTHING if went_back and self._plan.drop_superseded else Note.FROM_FIRST_STEP

    def _filter(self, number: int, scanned: Iterator[Rows | Damage]) -> Iterator[Sifted | Damage]:
        plan, restarts = self._plan, self._restarts
        decoder, path = ValueDecoder(plan.limits), self._files[number].name
        segments = iter(range(*self._first_segments[number : number + 2]) if restarts else ())
        segment = next(segments, 0)
        for rows in scanned:
            if isinstance(rows, Damage):
                yield rows
                continue
            if rows.marker:
                segment = next(segments, segment)
            series, kept, damage = group_by_series(rows, decoder, path)
            steps, replaced = np.asarray(rows.columns.steps), np.zeros(len(kept), bool)
            for key, members in series.items():
                kept[members] = plan.keeps(key.kind, key.tag)
                if is_curve(key.kind) and plan.steps is not None:
                    kept[members] &= within(steps[members], plan.steps)
                if restarts and (plan.drop_superseded or plan.thin):
                    replaced[members], _ = restarts.replaced(segment, key, steps[members])
            replaced &= kept
            yield Sifted(
                rows, series, damage, kept & ~replaced if plan.drop_superseded else kept, replaced
            )

    def _thin(
        self, scanned: Iterator[Sifted | Damage], passed: collections.Counter[Strand]
    ) -> Iterator[Sifted | Damage]:
        # A writer's first point of a tag tells what it replaced, so it has to stay.
        keep_first = not self._plan.drop_superseded
        begun: set[Key] = set()
        for sifted in scanned:
            if isinstance(sifted, Sifted):
                curves = sorted(_curves(sifted), key=lambda pair: pair[1][0])
                for curve, members in curves:
                    if curve in self._chosen:
                        chosen, before = self._chosen[curve], passed[curve]
                        passed[curve] += len(members)
                        low, high = chosen.searchsorted([before, passed[curve]])
                        sifted.kept[members] = False
                        sifted.kept[members[chosen[low:high] - before]] = True
                        sifted.kept[members[0]] |= keep_first and curve[0] not in begun
                    begun.add(curve[0])
            yield sifted

    def _choose(self, limit: int) -> dict[Strand, Array]:
        """For each long curve, the positions that stay among the values that pass the filters."""
        totals: collections.Counter[Strand] = collections.Counter()
        for curve, values in self._passing_values():
            totals[curve] += len(values)
        long = {curve: total for curve, total in totals.items() if total > limit}
        thinners = {
            x: Thinner(total, limit) for x, total in long.items() if x[0].kind == Scalar.kind
        }
        for curve, values in self._passing_values() if thinners else ():
            if curve in thinners:
                thinners[curve].feed(values)
        return {x: thinners[x].chosen() if x in thinners else evenly(long[x], limit) for x in long}

    def _passing_values(self) -> Iterator[tuple[Strand, Array]]:
        progress.expect(sum(file.size for file in self._files))
        for _, _, scanned in self.sift():
            for sifted in scanned:
                if isinstance(sifted, Sifted):
                    yield from (
                        (curve, np.asarray(sifted.rows.columns.values)[x])
                        for curve, x in _curves(sifted)
                    )


def _curves(sifted: Sifted) -> Iterator[tuple[Strand, Array]]:
    """The rows that are still kept, by curve."""
    for key, members in sifted.series.items():
        for replaced in (False, True) if is_curve(key.kind) else ():
            rows = members[sifted.kept[members] & (sifted.replaced[members] == replaced)]
            if len(rows):
                yield (key, replaced), rows
