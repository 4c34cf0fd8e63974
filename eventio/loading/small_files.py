"""Indexing many files. Small ones are joined, and scanned as if they were one.

A scan makes about a hundred NumPy calls, whose fixed cost outweighs the work on a small file.

A writer makes many small files in an object store. With a track for each tag in each of them, the
tracks would cost more than the points. So consecutive files of one writer form a *bundle*, whose
first file takes the scalars of all. No rule can tell, since the rules go by writers.
"""

from __future__ import annotations

import bisect
import dataclasses
import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from eventio import progress
from eventio.errors import Damage
from eventio.kinds import ending
from eventio.kinds.session_log import is_start
from eventio.loading.cache import Cache, index_whole
from eventio.loading.identity import Fingerprint
from eventio.loading.index import FileIndex
from eventio.loading.indexer import Indexer, Request
from eventio.loading.scanning.rows import Columns
from eventio.loading.scanning.scanner import Scanner
from eventio.loading.scanning.templates import Templates
from eventio.loading.sorting import sort_into_tracks
from eventio.model.recorded import is_sample
from eventio.storage import File
from eventio.tfrecord.splitter import Batch, Splitter
from eventio.threads import borrowed

_SMALL_FILE = 512 << 10
_JOINED_SIZE = 2 << 20


def index_files(
    files: Iterable[File], request: Request, cache: Cache | None, idle: list[Templates]
) -> Iterator[FileIndex]:
    """Index each file as it reads on its own, with no metadata from earlier ones.

    `idle` hands the templates of one call on to a later one, on whichever thread.
    """
    classifier = request.classifier("", remembers=False)
    joined = Scanner("", classifier, Templates(), request.limits, media=request.media)
    with borrowed(idle, Templates) as alone:
        for group in _groups(files):
            indexes = _index_joined(group, joined, request) if len(group) > 1 and not cache else {}
            for number, file in enumerate(group):
                if number in indexes:
                    yield indexes.pop(number)
                else:
                    yield index_whole(file, request, cache, alone, {})


def _groups(files: Iterable[File]) -> Iterator[list[File]]:
    group: list[File] = []
    size = 0
    for file in files:
        weight = file.size if 0 < file.size < _SMALL_FILE else _JOINED_SIZE
        if size + weight > _JOINED_SIZE and group:
            yield group
            group, size = [], 0
        group.append(file)
        size += weight
    yield group


def _index_joined(files: list[File], scanner: Scanner, request: Request) -> dict[int, FileIndex]:
    """Index small files in one scan. Return, by position, those that held nothing unusual."""
    try:
        contents = [file.read(0, file.size + 1) for file in files]
    except OSError:
        return {}
    offsets = [0, *itertools.accumulate(file.size for file in files)]
    if list(map(len, contents)) != [file.size for file in files]:
        return {}
    if not (found := _split(b"".join(contents), offsets, request)):
        return {}
    batch, firsts = found
    indexers = [Indexer(file, request) for file in files]
    if not (scan := _scan(scanner, batch, indexers, offsets, firsts)):
        return {}
    indexes, unusual = [indexer.index for indexer in indexers], scan.unusual
    bundles = [] if request.by_file else list(_bundles(files, indexes, unusual))
    scalars_go_to = list(range(len(files)))
    for bundle in bundles:
        names = tuple(files[number].relative for number in bundle)
        for number in bundle:
            scalars_go_to[number], indexes[number].bundle = bundle[0], names
    sort_into_tracks(
        scan.parts,
        scanner.keys,
        request.keeps,
        indexes,
        np.concatenate([part.records for part in scan.parts]).searchsorted(firsts[:-1]),
        scalars_go_to=scalars_go_to if bundles else None,
    )

    # A description is given once, and only a reading on its own tells in which file.
    described = scanner.classifier.descriptions if request.refreshable else {}
    for number, index in enumerate(indexes):
        if described and any(key.stored_tag in described for key in index.segments[0].tracks):
            unusual.update(next((x for x in bundles if number in x), [number]))
    ordinary = {number: x for number, x in enumerate(indexes) if number not in unusual}
    for number, index in ordinary.items():
        file, end = files[number], offsets[number + 1]
        while end in scan.idle and end > offsets[number]:
            end = scan.idle[end]
        index.records = firsts[number + 1] - firsts[number]
        index.resume_at, index.size = file.size, end - offsets[number]
        if request.refreshable:
            index.fingerprint = Fingerprint.of(dataclasses.replace(file, head=contents[number]))
    progress.advance(sum(files[number].size for number in ordinary))
    return ordinary


class _Scan(NamedTuple):
    parts: list[Columns]
    unusual: set[int]  # the files that must be read on their own
    idle: dict[int, int]  # where each end mark and each sample begins, by where it ends


def _scan(
    scanner: Scanner, batch: Batch, indexers: list[Indexer], offsets: list[int], firsts: list[int]
) -> _Scan | None:
    """Scan joined files, given each one's offset and first record. Return None on any damage."""
    scan = _Scan([], set(), {})
    for rows in scanner.scan([batch]):
        if isinstance(rows, Damage):
            return None
        scan.parts.append(rows.columns)
        for row, entry in rows.entries.items():
            number = bisect.bisect_right(firsts, rows.columns.records[row]) - 1
            if is_start(entry) or entry.kind == "tensor":
                scan.unusual.add(number)
            else:
                indexers[number].add_entry(rows, row, offsets[number])
            if entry.form == ending.FORM:
                scan.idle[sum(rows.extent(row))] = rows.extent(row)[0]
        if 1 in (samples := scanner.keys.flags(is_sample)):
            are_samples = np.frombuffer(samples, bool).take(rows.columns.series)
            records = np.asarray(rows.columns.records)
            for record in np.setdiff1d(records[are_samples], records[~are_samples]).tolist():
                offset, size = rows.batch.extent(record)
                scan.idle[offset + size] = offset
    scan.unusual.update(n for n, x in enumerate(indexers) if x.index.damage or x.decoder.incomplete)
    return scan


def _bundles(files: list[File], indexes: list[FileIndex], unusual: set[int]) -> Iterator[list[int]]:
    """Yield the positions of each stretch of files that one writer made in one run."""

    def writer_of(number: int) -> object:
        index = indexes[number]
        is_plain = index.writer and not index.settled and number not in unusual
        return (files[number].folder, index.writer) if is_plain else number

    for _, stretch in itertools.groupby(range(len(files)), writer_of):
        if len(numbers := list(stretch)) > 1:
            yield numbers


def _split(data: bytes, offsets: list[int], request: Request) -> tuple[Batch, list[int]] | None:
    """Return all records and the number of the one at each offset, or None if any is damaged."""
    batch = next(Splitter("", request.limits).feed(data), None)
    if not isinstance(batch, Batch):
        return None
    bounds = np.append(batch.starts, batch.ends[-1])
    firsts = bounds.searchsorted(offsets)
    return (
        (batch, firsts.tolist())
        if np.array_equal(bounds.take(firsts, mode="clip"), offsets)
        else None
    )
