"""Deciding which values of a run stay. What a decision needs to know ahead costs a pass."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from eventio import progress
from eventio.arrays import Array
from eventio.errors import Damage
from eventio.kinds.bulk_wire import grouped
from eventio.kinds.decoding import ValueDecoder
from eventio.kinds.entry import Classifier
from eventio.loading.indexer import Request, index_in_turn
from eventio.loading.parallel import reads_ahead
from eventio.loading.scanning.rows import Rows, is_scalar
from eventio.loading.scanning.scanner import Scanner
from eventio.model.restarts import Restarts
from eventio.model.selection import Selection, within
from eventio.proto.note_pb2 import Note
from eventio.storage import File, read_ahead
from eventio.tfrecord.files import RecordCursor
from eventio.writing.rewriting.plan import Plan, has_steps
from eventio.writing.rewriting.series import Catalogue, OnePerValue, grown
from eventio.writing.rewriting.thinning import Notes, Thinning


class Sifted(NamedTuple):
    rows: Rows
    series: Array  # each row's number in the catalogue
    damage: list[Damage]
    kept: Array  # a bool for each row
    superseded: int  # how many went for that


class Sieve:
    def __init__(self, files: list[File], plan: Plan, catalogue: Catalogue) -> None:
        self._files, self._plan, self._catalogue = files, plan, catalogue
        self._restarts: Restarts | None = None
        self._thinning: Thinning | None = None
        self._first_segments = [0]  # of each file
        self._cuts: tuple[int, Array, Array] | None = None  # of the segment last asked about
        if plan.drop_superseded or plan.thin or (plan.filters and len(files) > 1):
            with contextlib.closing(Notes()) as notes:
                self._survey(notes)
                if plan.thin:
                    self._thinning = Thinning(
                        notes,
                        plan.thin,
                        catalogue.flags(is_scalar),
                        self._replaced,
                        with_replaced=not plan.drop_superseded,
                    )

    def _survey(self, notes: Notes) -> None:
        plan, segment, decoder = self._plan, 0, ValueDecoder(self._plan.limits)

        def note(rows: Rows) -> None:
            nonlocal segment
            segment += bool(rows.marker)
            series, _, kept = self._filter(rows, decoder, "")
            chosen = kept & self._catalogue.flags(has_steps).take(series)
            columns = series, np.asarray(rows.columns.steps), np.asarray(rows.columns.values)
            notes.add(segment, *(x if chosen.all() else x[chosen] for x in columns))

        progress.expect(sum(file.size for file in self._files))
        request = Request(Selection(kinds=()), plan.limits, columns=False, classifier=OnePerValue)
        indexes, templates = [], self._catalogue.templates
        for index in index_in_turn(self._files, request, templates, note if plan.thin else None):
            indexes.append(index)
            segment, decoder = (
                self._first_segments[-1] + len(index.segments),
                ValueDecoder(plan.limits),
            )
            self._first_segments.append(segment)
        self._restarts = Restarts(indexes)

    def sift(self) -> Iterator[tuple[RecordCursor, Classifier, Iterator[Sifted | Damage]]]:
        """Each file's rows. Finish one file before asking for the next."""
        classifier, limits = OnePerValue(self._files[0].folder), self._plan.limits
        for number, file in enumerate(read_ahead(self._files)):
            cursor = RecordCursor(file, limits, as_listed=True)
            scanner = Scanner(file.name, classifier, self._catalogue.templates, limits)
            scanned = scanner.scan(cursor.to_end(), ahead=reads_ahead(file))
            yield cursor, classifier, self._sift_file(number, scanned)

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

    def _sift_file(
        self, number: int, scanned: Iterator[Rows | Damage]
    ) -> Iterator[Sifted | Damage]:
        plan, decoder = self._plan, ValueDecoder(self._plan.limits)
        segments = iter(range(*self._first_segments[number : number + 2]) if self._restarts else ())
        segment = next(segments, 0)
        if self._thinning:
            self._thinning.begin_file()
        for rows in scanned:
            if isinstance(rows, Damage):
                yield rows
                continue
            segment = next(segments, segment) if rows.marker else segment
            series, damage, kept = self._filter(rows, decoder, self._files[number].name)
            superseded = 0
            if plan.drop_superseded or self._thinning:
                replaced = self._replaced(segment, series, np.asarray(rows.columns.steps)) & kept
            if plan.drop_superseded:
                kept, superseded = kept & ~replaced, int(np.count_nonzero(replaced))
            if self._thinning:
                curves = kept & self._catalogue.flags(has_steps).take(series)
                kept &= ~self._thinning.drops(series, replaced, curves.nonzero()[0])
            yield Sifted(rows, series, damage, kept, superseded)

    def _filter(
        self, rows: Rows, decoder: ValueDecoder, path: str
    ) -> tuple[Array, list[Damage], Array]:
        """The rows' series and damage, and which of them pass by their tag, kind and step."""
        plan, catalogue = self._plan, self._catalogue
        series, damage = catalogue.series_of(rows, decoder, path)
        kept = catalogue.flags(plan.keeps_series).take(series)
        kept[list(damage)] = False
        if plan.steps is not None:
            in_range = within(np.asarray(rows.columns.steps), plan.steps)
            kept &= in_range | ~catalogue.flags(has_steps).take(series)
        return series, list(damage.values()), kept

    def _replaced(self, segment: int, series: Array, steps: Array) -> Array:
        restarts, keys = self._restarts, self._catalogue.keys
        if not restarts or len(restarts.segments) == 1:
            return np.zeros(len(series), bool)
        if not self._cuts or self._cuts[0] != segment:
            ceilings = {
                keys.number(*x): restarts.ceiling(segment, x)
                for x in restarts.segments[segment].tracks
            }
            cut = {number: step for number, step in ceilings.items() if step < math.inf}
            self._cuts = segment, np.zeros(len(keys), bool), np.zeros(len(keys), np.int64)
            self._cuts[1][list(cut)], self._cuts[2][list(cut)] = True, list(cut.values())
        is_cut, from_step = (grown(x, len(keys)).take(series) for x in self._cuts[1:])
        replaced: Array = is_cut & (steps >= from_step)
        revisited = np.isin(series, [keys.number(*x) for x in restarts.revisited]).nonzero()[0]
        for number, members in grouped(series[revisited]):
            rows = revisited[members]
            replaced[rows], _ = restarts.replaced(segment, keys[number], steps[rows])
        return replaced
