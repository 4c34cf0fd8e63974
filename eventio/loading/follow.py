"""Watching logs that are still being written, and maybe mirrored, renamed or cut meanwhile.

A file that has grown is read from where it was left. Any other is read from its start, passing
over the records that a file which has since gone began with too. So each value is given once.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from eventio.errors import Damage, DamageHandler, Reason, StorageError
from eventio.kinds.base import Value
from eventio.kinds.decoding import ValueDecoder
from eventio.kinds.entry import Classifier
from eventio.kinds.registry import EMBEDDING
from eventio.limits import Limits
from eventio.loading.discovery import RunFiles, Source
from eventio.loading.identity import Change, Fingerprint, change_since
from eventio.loading.picking import Picker
from eventio.loading.projector import Projector
from eventio.loading.repeats import Trail, Trails
from eventio.loading.scanning.scanner import Scanner
from eventio.loading.scanning.templates import Templates
from eventio.model.selection import Selection
from eventio.storage import File
from eventio.tfrecord.files import RecordCursor

# The pause grows with the cost of a listing, up to a limit that keeps news under a second old.
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.2, 0.7
_PAUSE_PER_LISTING_TIME = 50


@dataclass(eq=False, slots=True)
class _Watched:
    trail: Trail
    decoder: ValueDecoder
    fingerprint: Fingerprint | None = None
    resume_at: int = 0
    skipped: list[Damage] = field(default_factory=list)
    at_the_end: list[Damage] = field(default_factory=list)  # reported once the file stays so


class Follower:
    def __init__(
        self, source: Source, selection: Selection, report: DamageHandler, limits: Limits
    ) -> None:
        self._source, self._selection, self._limits = source, selection, limits
        self._report, self._reported = report, set[object]()
        self._picker, self._templates = Picker(selection, self._report_once), Templates()
        self._classifiers: dict[str, Classifier] = {}
        self._watched: dict[object, _Watched] = {}
        self._trails = Trails()
        self._projectors: dict[str, tuple[Projector, set[str]]] = {}  # with the names given
        self._judged_filters, self._pause = False, _SHORTEST_PAUSE

    def follow(self, stop: threading.Event) -> Generator[Iterable[Value], None, None]:
        while not stop.is_set():
            yield from self.look()
            stop.wait(self._pause)

    def look(self) -> Iterator[Iterable[Value]]:
        """Yield what is new since the last look."""
        selection, began = self._selection, time.monotonic()
        self._pause = _LONGEST_PAUSE
        try:
            configs = EMBEDDING in selection.kinds
            listed = self._source.runs(self._report_once, configs=configs, required=False)
        except StorageError as error:  # an outage, which may pass
            self._report_once(Damage(self._source.name, 0, 0, Reason.UNREADABLE, str(error)))
            return
        if self._source.is_local:
            pause = (time.monotonic() - began) * _PAUSE_PER_LISTING_TIME
            self._pause = min(max(pause, _SHORTEST_PAUSE), _LONGEST_PAUSE)
        yield from self._read_runs(self._source.select(selection.runs, listed))
        # Names can be judged once there is something to compare them with.
        if not self._judged_filters and (self._picker.series or (listed and not self._watched)):
            self._judged_filters = True
            selection.warn_if_unmatched(listed, self._picker.series, any_value=True)

    def _read_runs(self, runs: list[RunFiles]) -> Iterator[Iterable[Value]]:
        before, self._watched, due = self._watched, {}, []
        for file in (file for run in runs for file in run.logs):
            key = file.folder, file.inode or file.key
            watched = before.get(key) or _Watched(Trail(file.folder), ValueDecoder(self._limits))
            seen = watched.fingerprint, watched.resume_at, watched.skipped
            change = change_since(file, *seen, self._limits)
            if change is Change.SAME:
                while watched.at_the_end:
                    self._report_once(watched.at_the_end.pop(0), watched)
            else:
                if change is Change.OTHER:
                    watched = _Watched(Trail(file.folder), ValueDecoder(self._limits))
                due.append((file, watched))
            self._watched[key] = watched
        self._trails.watch([watched.trail for watched in self._watched.values()])
        for file, watched in due:
            yield from self._read(file, watched)
        yield from (self._new_embeddings(run) for run in runs if run.configs)

    def _new_embeddings(self, run: RunFiles) -> Iterator[Value]:
        before, given = self._projectors.get(run.name, (Projector(), set()))
        projector = before.updated(run.configs)
        for damage in projector.damage:
            self._report_once(damage)
        news = [x for x in projector.listed if x.entry.tensor_name not in given]
        self._projectors[run.name] = projector, given | {x.entry.tensor_name for x in news}
        return self._picker.pick_embeddings(news)

    def _read(self, file: File, watched: _Watched) -> Iterator[Iterable[Value]]:
        if file.folder not in self._classifiers:
            self._classifiers[file.folder] = Classifier(file.folder)
        classifier, media = self._classifiers[file.folder], self._picker.media
        fingerprint, watched.at_the_end = Fingerprint.of(file), []
        cursor = RecordCursor(file, self._limits, offset=watched.resume_at, as_listed=True)
        scanner = Scanner(file.name, classifier, self._templates, self._limits, media=media)
        for rows in scanner.scan(cursor.to_end()):
            if isinstance(rows, Damage):
                if cursor.finishing and rows.reason is not Reason.UNREADABLE:
                    watched.at_the_end.append(rows)
                elif not cursor.failed or not file.store.local or file.store.exists(file.path):
                    watched.skipped.append(rows)
                    self._report_once(rows, watched)
            elif not cursor.finishing:
                new = self._trails.extend(watched.trail, rows.batch.checksums(rows.indices))
                watched.resume_at = 0 if cursor.splitter.compressed else rows.end
                if new.any():
                    new_rows = new[np.asarray(rows.columns.records) - rows.indices.start]
                    yield from self._picker.pick(rows, file, watched.decoder, new_rows)
        watched.fingerprint = None if cursor.failed else fingerprint

    def _report_once(self, damage: Damage, watched: _Watched | None = None) -> None:
        """Report damage only once, though its file is read again or gets another name."""
        file = (watched and bytes(watched.trail.checksums[-16:])) or damage.path
        identity = file, damage.offset, damage.reason, damage.detail
        if identity not in self._reported:
            self._reported.add(identity)
            self._report(damage)
