"""Writing what stays of a run. A record that nothing changes is copied as it is."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

import numpy as np

from eventio.arrays import Array
from eventio.errors import Damage, InputError
from eventio.kinds import mesh, wire
from eventio.kinds.entry import Classifier
from eventio.kinds.registry import NO_VALUE
from eventio.logs.discovery import has_log_name
from eventio.proto.event_pb2 import Event
from eventio.proto.note_pb2 import Note, NotedEvent
from eventio.proto.plugins_pb2 import MeshPluginData
from eventio.proto.summary_pb2 import Summary
from eventio.rewriting.plan import Plan, RewriteReport, is_curve
from eventio.rewriting.sieve import Sieve, Sifted
from eventio.scanning.rows import NO_SERIES, Key
from eventio.storage import File
from eventio.storage.staging import draft_name
from eventio.text import safe_folder
from eventio.tfrecord.framing import frame


def copy_runs(
    files: Iterable[File], plan: Plan, output: Path | None
) -> Iterator[tuple[RewriteReport, set[str]]]:
    """Each run's report, and every tag that was met. With no output, nothing is written."""
    for run, group in itertools.groupby(files, lambda file: file.folder):
        run_files = list(group)
        for file in run_files:
            file.head = b""  # a run may have more files than memory has room for
        copier = _RunCopier(run_files, plan)
        if output:
            output.stat()  # if the caller has given up and removed it, do not make it anew
        copier.copy(output and output / safe_folder(run))
        yield copier.report, {key.tag for key in copier.met}


class _RunCopier:
    def __init__(self, files: list[File], plan: Plan) -> None:
        self.report = RewriteReport()
        self.met: set[Key] = set()
        self._files, self._plan = files, plan
        self._lost_first: set[Key] = set()  # their metadata went with it, until a value stays
        self._written: dict[str, Key] = {}  # by new tag

    def copy(self, folder: Path | None) -> None:
        names: set[str] = set()
        sieve = Sieve(self._files, self._plan)
        for number, (cursor, classifier, scanned) in enumerate(sieve.sift()):
            takeover = sieve.takeover(number) if len(self._files) > 1 else None
            with _create(folder, _new_name(cursor.file, names)) as stream:
                for data in self._file_content(classifier, scanned, takeover):
                    self.report.bytes_written += stream.write(data)
            self.report.files += 1
            self.report.bytes_read += cursor.splitter.consumed

    def _file_content(
        self,
        classifier: Classifier,
        scanned: Iterator[Sifted | Damage],
        takeover: Note.Takeover | None,
    ) -> Iterator[bytes | memoryview]:
        """Restarts among several files are told by their times and sizes, so those are kept."""
        size = read = written = 0
        began, ended, dropped_any = False, 0.0, False
        for sifted in scanned:
            if isinstance(sifted, Damage):
                self.report.damage.append(sifted)
                continue
            times = np.asarray(sifted.rows.columns.times)
            if takeover is not None and len(
                timed := np.flatnonzero((times > 0) & (times < np.inf))
            ):
                if not began and not sifted.kept[timed[0]]:
                    yield frame(wire.event_head(times[timed[0]], 0))
                began, ended = True, max(ended, times[timed].max())
            size, read = sifted.rows.end_of_events or size, sifted.rows.end
            dropped_any = dropped_any or not sifted.kept.all()
            for data in self._rows_content(classifier, sifted):
                written += len(data)
                yield data
        if began and (dropped_any or written != read):
            note = Note(takeover=takeover if dropped_any else None, original_size=size)
            yield frame(wire.event_head(ended, 0) + NotedEvent(note=note).SerializeToString())

    def _rows_content(self, classifier: Classifier, sifted: Sifted) -> Iterator[bytes | memoryview]:
        batch, indices = sifted.rows.batch, sifted.rows.indices
        records, kept = np.asarray(sifted.rows.columns.records), sifted.kept
        keys, edited = self._account(sifted)

        def per_record(rows: Array) -> Array:
            return np.bincount(records[rows] - indices.start, minlength=len(indices))

        some_kept, altered = per_record(kept) > 0, per_record(~kept | edited) > 0
        copy_from = indices.start
        for offset in [*altered.nonzero()[0].tolist(), len(indices)]:
            index = indices.start + offset
            if index > copy_from:
                yield memoryview(batch.buffer)[batch.starts[copy_from] : batch.ends[index - 1]]
            copy_from = index + 1
            if index < indices.stop and some_kept[offset]:
                rows = slice(*records.searchsorted([index, index + 1]))
                event = Event.FromString(bytes(batch.payload(index)))
                yield frame(
                    self._edit(event, keys[rows].tolist(), classifier)
                    or bytes(batch.payload(index))
                )

    def _account(self, sifted: Sifted) -> tuple[Array, Array]:
        """Count the rows. Gives each row's series, or None if it goes, and which need an edit."""
        plan, report = self._plan, self.report
        keys = np.full(len(sifted.kept), None)
        keys[sifted.kept] = _boxed(NO_SERIES)
        edited = np.zeros(len(sifted.kept), bool)
        report.damage += sifted.damage
        report.superseded += int(sifted.replaced.sum()) if plan.drop_superseded else 0
        for key, members in sifted.series.items():
            staying = members[sifted.kept[members]]
            if key not in self.met and not sifted.kept[members[0]]:
                self._lost_first.add(key)
            self.met.add(key)
            if _counts_as_value(key):
                report.kept[key.kind] += len(staying)
                report.dropped[key.kind] += len(members) - len(staying)
            if len(staying):
                self._check_no_clash(key)
                keys[staying] = _boxed(key)
                edited[staying] = key.tag in plan.renames or bool(plan.shift and _shifts(key))
                edited[staying[0]] |= key in self._lost_first
        return keys, edited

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

    def _edit(self, event: Event, keys: list[Key | None], classifier: Classifier) -> bytes | None:
        """The new payload; None if nothing changed after all."""
        original = event.SerializeToString()
        if any(key and _shifts(key) for key in keys):
            event.step = self._plan.shifted(event.step)
        if event.HasField("tagged_run_metadata"):
            trace = event.tagged_run_metadata
            trace.tag = self._plan.renames.get(trace.tag, trace.tag)
        elif event.HasField("summary"):
            for key, value in zip(keys, event.summary.value, strict=True):
                if key:
                    self._edit_value(value, key, classifier.metadata.get(key.stored_tag))
            for position in reversed([i for i, key in enumerate(keys) if key is None]):
                del event.summary.value[position]
        payload = event.SerializeToString()
        return None if payload == original else payload

    def _edit_value(self, value: Summary.Value, key: Key, first_metadata: bytes | None) -> None:
        if key in self._lost_first:
            self._lost_first.remove(key)
            if first_metadata and not value.metadata.plugin_data.plugin_name:
                value.metadata.ParseFromString(first_metadata)
        if key.tag in self._plan.renames:
            value.tag = new = self._plan.renames[key.tag]
            if key.kind == mesh.Mesh.kind:
                value.tag = new + key.stored_tag.removeprefix(key.tag)
                if value.metadata.plugin_data.content:
                    content = MeshPluginData.FromString(value.metadata.plugin_data.content)
                    content.name = new
                    value.metadata.plugin_data.content = content.SerializeToString()


def _boxed(key: Key) -> Array:
    """NumPy would take a tuple for several elements."""
    box = np.empty(1, object)
    box[0] = key
    return box


def _counts_as_value(key: Key) -> bool:
    """A mesh counts once, by its vertices."""
    other_part = key.kind == mesh.Mesh.kind and key.stored_tag != mesh.part_tag(
        key.tag, mesh.VERTEX
    )
    return key.kind != NO_VALUE and not other_part


def _shifts(key: Key) -> bool:
    return is_curve(key.kind) or key.kind == "session_log"


def _new_name(file: File, taken: set[str]) -> str:
    """The file's own name, which keeps its place in the order, if TensorBoard will load that."""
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
