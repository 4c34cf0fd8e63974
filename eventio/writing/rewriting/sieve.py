"""Deciding which values of a run stay. Thinning has to know them all first, which takes a pass."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from eventio import progress
from eventio.arrays import Array
from eventio.errors import Damage
from eventio.kinds import ending
from eventio.kinds.decoding import ValueDecoder
from eventio.kinds.entry import Classifier
from eventio.kinds.registry import NO_VALUE
from eventio.loading.parallel import reads_ahead
from eventio.loading.scanning.rows import Rows, is_scalar
from eventio.loading.scanning.scanner import Scanner
from eventio.model.selection import within
from eventio.proto.event_pb2 import Event
from eventio.storage import File, read_ahead
from eventio.tfrecord.files import RecordCursor
from eventio.writing.rewriting.fates import FateReader, fates_within, name_of
from eventio.writing.rewriting.plan import Plan, has_steps
from eventio.writing.rewriting.series import Catalogue, OnePerValue, damage_in
from eventio.writing.rewriting.thinning import Notes, Thinning


class Sifted(NamedTuple):
    rows: Rows
    series: Array  # each row's number in the catalogue
    damage: list[Damage]
    kept: Array  # a bool for each row
    replaced: Array  # likewise: whether a restart has replaced it
    superseded: int  # how many rows went for that reason


class SiftedFile(NamedTuple):
    cursor: RecordCursor
    classifier: Classifier
    fates: FateReader | None
    rows: Iterator[Sifted | Damage]


class Sieve:
    def __init__(self, files: list[File], plan: Plan, catalogue: Catalogue) -> None:
        self._files, self._plan, self._catalogue = files, plan, catalogue
        self._fates = plan.fates
        self._thinning: Thinning | None = None
        is_judged = any(name_of(file) in plan.fates for file in files)
        if plan.thin or (plan.drop_superseded and not is_judged):
            has_inner_marker = self._first_pass()
            if has_inner_marker and not is_judged:
                self._fates = fates_within(files, plan.limits, catalogue.templates)
                if plan.thin:
                    self._first_pass()

    def _first_pass(self) -> bool:
        """Choose what thinning keeps. Return whether a marker follows values in its own file."""
        plan, has_inner_marker, self._thinning = self._plan, False, None
        progress.expect(sum(file.size for file in self._files))
        with contextlib.closing(Notes()) as notes:
            for file in self.sift():
                has_values = False
                for sifted in (x for x in file.rows if isinstance(x, Sifted)):
                    has_inner_marker |= has_values and bool(sifted.rows.marker)
                    curves = self._catalogue.flags(has_steps).take(sifted.series)
                    has_values |= bool(curves.any())
                    if plan.thin:
                        rows = (sifted.kept & curves).nonzero()[0]
                        values = np.asarray(sifted.rows.columns.values)
                        notes.add(_strands(sifted.series, sifted.replaced)[rows], values[rows])
            if plan.thin:
                self._thinning = Thinning(
                    notes, plan.thin, self._catalogue.flags(is_scalar).repeat(2)
                )
        return has_inner_marker

    def sift(self) -> Iterator[SiftedFile]:
        """Yield each file with its rows. Finish one file before asking for the next."""
        classifier, limits = OnePerValue(self._files[0].folder), self._plan.limits
        for file in read_ahead(self._files):
            cursor = RecordCursor(file, limits, as_listed=True)
            scanner = Scanner(file.name, classifier, self._catalogue.templates, limits)
            scanned = scanner.scan(cursor.to_end(), ahead=reads_ahead(file))
            known = self._fates.get(name_of(file))
            fates = FateReader(known, self._catalogue.keys) if known else None
            yield SiftedFile(cursor, classifier, fates, self._sift_file(file, scanned, fates))

    def _sift_file(
        self, file: File, scanned: Iterator[Rows | Damage], fates: FateReader | None
    ) -> Iterator[Sifted | Damage]:
        plan, catalogue, decoder = self._plan, self._catalogue, ValueDecoder(self._plan.limits)
        for rows in scanned:
            if isinstance(rows, Damage):
                yield rows
                continue
            series = catalogue.series_of(rows)
            replaced, superseded = np.zeros(len(series), bool), 0
            if fates:
                stretches = fates.stretches_of(series)
                replaced = fates.is_replaced(stretches)
            damage = damage_in(rows, decoder, file.name)
            series[list(damage)] = 0  # a damaged value is in no series, as a header is
            kept = self._passes_filters(rows, series)
            kept[list(damage)] = False
            if plan.changes_series and not fates:
                kept[_stale_notes(rows)] = False
            if plan.drop_superseded:
                kept, superseded = kept & ~replaced, int(np.count_nonzero(kept & replaced))
            if self._thinning:
                curves = (kept & catalogue.flags(has_steps).take(series)).nonzero()[0]
                kept[curves] = self._thinning.keeps(_strands(series, replaced)[curves])
            if fates:
                fates.count(stretches[kept])
            yield Sifted(rows, series, list(damage.values()), kept, replaced, superseded)

    def _passes_filters(self, rows: Rows, series: Array) -> Array:
        """Return which rows pass by their tag, kind and step."""
        plan, flags = self._plan, self._catalogue.flags
        kept: Array = flags(plan.keeps_series).take(series)
        if plan.steps is not None:
            kept &= within(np.asarray(rows.columns.steps), plan.steps) | ~flags(has_steps).take(
                series
            )
        return kept


def _strands(series: Array, replaced: Array) -> Array:
    """Number each series' replaced rows apart, so that they displace no others in thinning."""
    strands: Array = 2 * series + replaced
    return strands


def _stale_notes(rows: Rows) -> list[int]:
    """Return the rows of an earlier rewrite's notes on fates, which this one does not renew."""
    notes = ((row, x) for row, x in rows.entries.items() if x.kind == NO_VALUE and x.form is None)
    return [row for row, entry in notes if _is_settled(entry.source)]


def _is_settled(source: object) -> bool:
    return isinstance(source, Event) and ending.note_of(source).HasField("settled")
