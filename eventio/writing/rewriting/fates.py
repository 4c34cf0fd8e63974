"""What restarts have made of each value, so that a rewritten log loads as its source does.

The rules on restarts go by the main curve, which a rewrite may thin or drop. So they are applied to
the source first. Each new file then ends with a note of which of its rows were replaced.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from eventio.arrays import Array
from eventio.kinds.registry import CURVE_KINDS, EMBEDDING
from eventio.limits import Limits
from eventio.loading.discovery import RunFiles
from eventio.loading.indexer import Request, index_in_turn
from eventio.loading.loader import Loader
from eventio.loading.options import ReadOptions
from eventio.loading.scanning.rows import Keys
from eventio.loading.scanning.templates import Templates
from eventio.loading.stored import StoredFiles
from eventio.model.attempts import History
from eventio.model.contents import Key
from eventio.model.restarts import Fate, Restarts
from eventio.model.run import Run
from eventio.model.selection import Selection
from eventio.proto.note_pb2 import Note
from eventio.storage import File
from eventio.text import digest

_BYTES_AT_ONCE = 256 << 20  # of the logs whose steps and times are in memory together
_ENDLESS = 1 << 40  # rows, for what a file has gained since its fates were found


class FileFates(NamedTuple):
    rewrite_id: int
    is_restart: bool  # True only for a restart that has no marker
    stretches: dict[Key, list[tuple[int, int]]]  # (fate, length in rows) of each stretch


FatesByFile = Mapping[tuple[str, str], FileFates]  # by a file's name and relative path


def name_of(file: File) -> tuple[str, str]:
    return file.name, file.relative


def find_fates(options: ReadOptions, runs: Iterable[RunFiles]) -> FatesByFile:
    """Apply the rules to each training in which a run has several files."""
    found: dict[tuple[str, str], FileFates] = {}
    for names in _batches(run for run in runs if len(run.logs) > 1):
        selection = Selection(names, kinds=CURVE_KINDS - {EMBEDDING}, whole_trainings=True)
        quietly = dataclasses.replace(
            options, selection=selection, on_damage="ignore", cache=False, join=False
        )
        loader = Loader(quietly, decodes=False, by_file=True)
        for training in loader.refresh().trainings.values():
            for run in map(training.with_restarts, training.members):
                found |= _fates_of(run, loader.files_of(run.name))
    return found


def fates_within(files: list[File], limits: Limits, templates: Templates) -> FatesByFile:
    """Apply the rules to one run alone, which has a marker in the middle of a file."""
    indexes = list(index_in_turn(files, Request(Selection(), limits, decodes=False), templates))
    restarts, source = Restarts(History({"": indexes})), StoredFiles(files, indexes, limits)
    return dict(_fates_of(Run("", indexes, Selection(), source, restarts=restarts), files))


def _batches(runs: Iterable[RunFiles]) -> Iterator[list[str]]:
    names, size = [], 0
    for run in runs:
        names.append(run.name)
        size += sum(file.size for file in run.logs)
        if size >= _BYTES_AT_ONCE:
            yield names
            names, size = [], 0
    if names:
        yield names


def _fates_of(run: Run, files: list[File]) -> Iterator[tuple[tuple[str, str], FileFates]]:
    if not run.restarts:
        return
    history = run.restarts.history
    rewrite_id = int(digest(repr([(x.first_time, x.last_time) for x in history.writers])), 16) + 1
    restarts = {id(file) for x in history.restarts if not x.marker for _, file in x.files}
    fates = {key: column for key, column in run.fates().items() if column.any()}
    done = dict.fromkeys(fates, 0)
    for file, contents in zip(files, run.files, strict=True):
        stretches = {}
        for key, column in fates.items():
            rows = sum(x.tracks[key].rows for x in contents.segments if key in x.tracks)
            own, done[key] = column[done[key] : done[key] + rows], done[key] + rows
            if own.any():
                starts = np.append(0, np.flatnonzero(np.diff(own)) + 1)
                lengths = np.diff(starts, append=rows)
                stretches[key] = list(zip(own[starts].tolist(), lengths.tolist(), strict=True))
        yield name_of(file), FileFates(rewrite_id, id(contents) in restarts, stretches)


class FateReader:
    """Gives the fates of one file's rows as they come, and counts those that stay."""

    def __init__(self, fates: FileFates, keys: Keys) -> None:
        self._file_fates = fates
        # The series' rows are numbered through, each series beginning at a multiple of `_ENDLESS`.
        self._next_rows = {keys.number(*key): n * _ENDLESS for n, key in enumerate(fates.stretches)}
        self._keys: list[Key] = []
        stretch_fates, ends = [], []
        for number, (key, stretches) in enumerate(fates.stretches.items()):
            self._keys += [key] * (len(stretches) + 1)
            stretch_fates += [*(fate for fate, _ in stretches), Fate.KEPT]
            lengths = np.cumsum([length for _, length in stretches])
            ends += [*(number * _ENDLESS + lengths), (number + 1) * _ENDLESS]
        # One more stretch at the end stands for the rows of every other series.
        self._fates, self._ends = np.array([*stretch_fates, Fate.KEPT]), np.array(ends, np.int64)
        self._stayed = np.zeros(len(self._fates), np.int64)

    def stretches_of(self, series: Array) -> Array:
        """Return which stretch each of the next rows lies in, given the number of its series."""
        stretches = np.full(len(series), len(self._ends))
        rows = np.isin(series, list(self._next_rows)).nonzero()[0]
        rows = rows[series[rows].argsort(kind="stable")]
        numbers, firsts, counts = np.unique(series[rows], return_index=True, return_counts=True)
        bases = np.array([self._next_rows[number] for number in numbers.tolist()], np.int64)
        positions = (bases - firsts).repeat(counts) + np.arange(len(rows))
        self._next_rows.update(zip(numbers.tolist(), (bases + counts).tolist(), strict=True))
        stretches[rows] = self._ends.searchsorted(positions, "right")
        return stretches

    def is_replaced(self, stretches: Array) -> Array:
        replaced: Array = self._fates.take(stretches) >= Fate.REPLACED
        return replaced

    def count(self, stretches: Array) -> None:
        """Count rows that go into the new file."""
        self._stayed += np.bincount(stretches, minlength=len(self._stayed))

    def write_into(self, note: Note, renames: Mapping[str, str]) -> None:
        """Record the fates of the rows that were counted."""
        note.settled.rewrite_id = self._file_fates.rewrite_id
        if self._file_fates.is_restart:
            note.takeover = Note.FROM_FIRST_STEP
        listed: dict[Key, Note.Settled.Series] = {}
        for key, fate, rows in zip(
            self._keys, self._fates.tolist(), self._stayed.tolist(), strict=False
        ):
            if rows:
                if key not in listed:
                    tag = renames.get(key.tag, key.tag) + key.stored_tag.removeprefix(key.tag)
                    listed[key] = note.settled.series.add(kind=key.kind, stored_tag=tag)
                listed[key].fates.append(fate)
                listed[key].lengths.append(rows)
