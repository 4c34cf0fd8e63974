"""Writing what stays of a run, and counting it."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

import numpy as np

from eventio.errors import Damage, InputError
from eventio.kinds import mesh, wire
from eventio.kinds.entry import Classifier
from eventio.kinds.registry import NO_VALUE
from eventio.loading.discovery import has_log_name
from eventio.model.contents import Key
from eventio.proto.note_pb2 import Note, NotedEvent
from eventio.storage import File
from eventio.storage.staging import draft_name
from eventio.text import safe_folder
from eventio.tfrecord.framing import frame
from eventio.threads import borrowed
from eventio.writing.rewriting.editing import Editor
from eventio.writing.rewriting.plan import Plan, RewriteReport
from eventio.writing.rewriting.series import Catalogue, first_rows, grown
from eventio.writing.rewriting.sieve import Sieve, Sifted, SiftedFile

_MOST_FOREIGN_SERIES = 1000  # series in a catalogue that a run does not have


def copy_runs(
    files: Iterable[File], plan: Plan, output: Path | None, idle: list[Catalogue]
) -> Iterator[tuple[RewriteReport, set[str]]]:
    """Yield each run's report, and every tag that was met. With no output, nothing is written.

    `idle` hands a catalogue on to a later run, on whichever thread.
    """
    for run, group in itertools.groupby(files, lambda file: file.folder):
        run_files = list(group)
        for file in run_files:
            file.head = b""  # a run may have more files than memory has room for
        with borrowed(idle, Catalogue) as catalogue:
            copier = _RunCopier(run_files, plan, catalogue)
            if output:
                output.stat()  # if the caller has given up and removed it, do not make it anew
            tags = copier.copy(output and output / safe_folder(run))
        # Many series left over from other runs would slow every later run down.
        if len(catalogue.keys) > _MOST_FOREIGN_SERIES + 2 * len(tags):
            idle.clear()
        yield copier.report, tags


class _RunCopier:
    def __init__(self, files: list[File], plan: Plan, catalogue: Catalogue) -> None:
        self.report = RewriteReport()
        self._files, self._plan, self._catalogue = files, plan, catalogue
        self._is_merged = len({os.path.dirname(file.name) for file in files}) > 1
        # By series: values met, values kept, and whether the first (with the metadata) was dropped.
        self._met, self._stayed = np.zeros((2, 0), np.int64)
        self._lost_first = np.zeros(0, bool)
        self._written: dict[str, Key] = {}  # by new tag

    def copy(self, folder: Path | None) -> set[str]:
        """Copy the run, and return the tags that were met."""
        names: set[str] = set()
        sieve = Sieve(self._files, self._plan, self._catalogue)
        for file in sieve.sift():
            with _create(folder, _new_name(file.cursor.file, names)) as stream:
                for data in self._file_content(file):
                    self.report.bytes_written += stream.write(data)
            self.report.files += 1
            self.report.bytes_read += file.cursor.splitter.consumed
        numbers = self._met[1:].nonzero()[0] + 1
        keys = [self._catalogue.keys[number] for number in numbers.tolist()]
        counted = self._catalogue.flags(_counts_as_value)[numbers]
        kinds = np.array([key.kind for key in keys], object)
        for kind in dict.fromkeys(kinds[counted]):
            met, stayed = (
                int(x[numbers[counted & (kinds == kind)]].sum()) for x in (self._met, self._stayed)
            )
            self.report.kept[kind], self.report.dropped[kind] = stayed, met - stayed
        return {key.tag for key in keys}

    def _file_content(self, file: SiftedFile) -> Iterator[bytes | memoryview]:
        """Yield what stays of a file, and then a note that lets its restarts resolve as before.

        The order of writers is told by their files' times and sizes, so the note keeps those too.
        """
        needs_note = len(self._files) > 1 or file.fates is not None
        size = read = written = 0
        began, ended, dropped_any = False, 0.0, False
        editor = Editor(self._plan, self._catalogue)
        for sifted in file.rows:
            if isinstance(sifted, Damage):
                self.report.damage.append(sifted)
                continue
            times = np.asarray(sifted.rows.columns.times)
            if needs_note and len(timed := np.flatnonzero((times > 0) & (times < np.inf))):
                if not began and not sifted.kept[timed[0]]:
                    yield frame(wire.event_head(times[timed[0]], 0))
                began, ended = True, max(ended, times[timed].max())
            size, read = sifted.rows.end_of_events or size, sifted.rows.end
            dropped_any = dropped_any or not sifted.kept.all()
            yield (data := editor.content(sifted, self._account(sifted, file.classifier)))
            written += len(data)
        if file.fates or self._is_merged or (began and (dropped_any or written != read)):
            note = Note(original_size=size, merged=self._is_merged)
            if file.fates and not self.report.merged_tags:  # merging renumbers the rows
                file.fates.write_into(note, self._plan.renames)
            yield frame(wire.event_head(ended, 0) + NotedEvent(note=note).SerializeToString())

    def _account(self, sifted: Sifted, classifier: Classifier) -> dict[int, bytes]:
        """Count the rows, and return by row any metadata inherited from a dropped first value."""
        keys, series, kept = self._catalogue.keys, sifted.series, sifted.kept
        self.report.damage += sifted.damage
        self.report.superseded += sifted.superseded
        met, stayed, lost = (
            grown(x, len(keys)) for x in (self._met, self._stayed, self._lost_first)
        )
        counts, staying = (np.bincount(x, minlength=len(keys)) for x in (series, series[kept]))
        if (new := (counts > staying) & (met == 0)).any():
            lost |= new & ~kept[first_rows(series, np.arange(len(series)), len(keys))]
        owed = {}
        if len(first_to_stay := np.flatnonzero((staying > 0) & (stayed == 0))):
            rows = first_rows(series, kept.nonzero()[0], len(keys))
            if self._plan.renames or lost.any():
                for number in first_to_stay.tolist():
                    self._check_no_clash(key := keys[number])
                    if lost[number] and (metadata := classifier.metadata.get(key.stored_tag)):
                        owed[int(rows[number])] = metadata
        self._met, self._stayed, self._lost_first = met + counts, stayed + staying, lost
        return owed

    def _check_no_clash(self, key: Key) -> None:
        renames = self._plan.renames
        if renames and key.kind != NO_VALUE:
            tag = renames.get(key.tag, key.tag)
            other = self._written.setdefault(tag, key)
            if other.kind == key.kind and other.tag != key.tag:
                self.report.merged_tags.add(tag)
            elif other.tag != key.tag:
                raise InputError(
                    f"renaming would put the kinds {key.kind} and {other.kind} under {tag!r}, "
                    "which TensorBoard cannot show"
                )


def _counts_as_value(key: Key) -> bool:
    """Return whether the report counts a series' rows. A mesh counts once, by its vertices."""
    other_part = key.kind == mesh.Mesh.kind and key.stored_tag != mesh.part_tag(
        key.tag, mesh.VERTEX
    )
    return key.kind != NO_VALUE and not other_part


def _new_name(file: File, taken: set[str]) -> str:
    """Return a unique name for a copy. The file's own keeps its order, if TensorBoard loads it."""
    name = re.sub(r"\.(gz|zz|zlib)$", "", file.base_name)
    name = name if has_log_name(name) else f"events.out.tfevents.{name}.0"
    while name in taken:
        name += ".1"
    taken.add(name)
    return name


def _create(folder: Path | None, name: str) -> contextlib.AbstractContextManager[IO[bytes]]:
    if folder is None:
        return open(os.devnull, "wb")
    folder.mkdir(parents=True, exist_ok=True)
    return (folder / draft_name(name)).open("wb")
