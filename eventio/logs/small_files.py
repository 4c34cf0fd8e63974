"""Loading the scalars of many files. Small ones are joined, and scanned as if they were one.

A scan makes about a hundred NumPy calls, whose fixed cost outweighs the work on a small file.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor

import numpy as np

from eventio import progress
from eventio.errors import Damage
from eventio.kinds.entry import Classifier
from eventio.kinds.session_log import is_start
from eventio.limits import Limits
from eventio.logs.index import FileScalars, Loader
from eventio.logs.parallel import map_files
from eventio.logs.selection import NameFilter
from eventio.scanning.scanner import History, Scanner, scanners
from eventio.scanning.templates import Templates
from eventio.storage import File, read_ahead
from eventio.tfrecord.splitter import Batch, Splitter

_SMALL_FILE = 128 << 10
_BUNDLE_SIZE = 1 << 20


def load_runs(
    files: list[File], tags: NameFilter, limits: Limits, executor: Executor | None
) -> Iterator[list[FileScalars]]:
    """The results for each run's files. The files come run by run."""
    work = functools.partial(_load_files, tags=tags, limits=limits)
    results = itertools.chain.from_iterable(map_files(work, files, executor))
    for _, pairs in itertools.groupby(zip(files, results, strict=True), lambda pair: pair[1].run):
        run_files, loaded = zip(*pairs, strict=True)
        if all(file.self_contained for file in loaded[1:]):
            yield list(loaded)
        else:  # TensorFlow 1 gave a tag's metadata only once
            yield _load_in_turn(read_ahead(run_files), Templates(), tags, limits)


def _load_in_turn(
    files: Iterable[File], templates: Templates, tags: NameFilter, limits: Limits
) -> list[FileScalars]:
    return [
        Loader(x, templates, tags).load() for x in scanners(files, limits, templates, media=False)
    ]


def _load_files(files: Iterable[File], tags: NameFilter, limits: Limits) -> list[FileScalars]:
    """Each file as it reads on its own."""
    alone, bundled = Templates(), Templates()
    loaded = []
    for bundle in _bundles(files):
        results = _load_bundle(bundle, bundled, tags, limits) if len(bundle) > 1 else {}
        for number, file in enumerate(bundle):
            loaded.append(results.get(number) or _load_in_turn([file], alone, tags, limits)[0])
    return loaded


def _bundles(files: Iterable[File]) -> Iterator[list[File]]:
    bundle: list[File] = []
    size = 0
    for file in files:
        weight = file.size if 0 < file.size < _SMALL_FILE else _BUNDLE_SIZE
        if size + weight > _BUNDLE_SIZE and bundle:
            yield bundle
            bundle, size = [], 0
        bundle.append(file)
        size += weight
    yield bundle


def _load_bundle(
    files: list[File], templates: Templates, tags: NameFilter, limits: Limits
) -> dict[int, FileScalars]:
    """The results, by position, for those files that hold nothing out of the ordinary."""
    joined = _join(files, limits)
    if joined is None:
        return {}
    batch, firsts = joined
    file_of = np.arange(len(files)).repeat(np.diff(firsts, append=len(batch)))
    results = [FileScalars(file.folder, History(file.path)) for file in files]
    scanner = Scanner(files[0], Classifier("", remembers=False), templates, limits, media=False)
    loader = Loader(scanner, templates, tags)
    times, unusual = [], set()
    for block in scanner.scan([batch]):
        if isinstance(block, Damage):
            return {}
        times.append(block.wall_times)
        for index, writer in block.writers:
            results[file_of[index]].history.name_writer(writer)
        for index, entries in block.parsed:
            for entry in entries:
                loader.add_entry(block, index, entry, results[file_of[index]])
                if is_start(entry) or entry.kind == "tensor":
                    unusual.add(file_of[index])
        loader.points.add(block.scalars)

    for number, tag_id, buffers in loader.points.deal(file_of):
        if tags.everything or tags(templates.tags[tag_id]):
            results[number].points[templates.tags[tag_id]] = buffers
    stamps = np.concatenate(times)
    stamps[~np.isfinite(stamps)] = 0
    spans = zip(stamps[firsts].tolist(), np.maximum.reduceat(stamps, firsts).tolist(), strict=True)
    ordinary = {}
    for number, (result, (began, ended)) in enumerate(zip(results, spans, strict=True)):
        if began > 0 and not result.damage and number not in unusual:
            result.history.began, result.history.ended = began, ended
            ordinary[number] = result
    progress.advance(sum(files[number].size for number in ordinary))
    return ordinary


def _join(files: list[File], limits: Limits) -> tuple[Batch, list[int]] | None:
    """The records of all the files, and the index of each file's first; None if any is unsound."""
    try:
        contents = [_content(file) for file in files]
    except OSError:
        return None
    data = b"".join(contents)
    batch = next(Splitter("", limits).feed(data), None)
    if not all(contents) or not isinstance(batch, Batch) or batch.ends[-1] != len(data):
        return None
    offsets = [0, *itertools.accumulate(map(len, contents[:-1]))]
    firsts = np.searchsorted(batch.starts, offsets)
    aligned = np.array_equal(np.take(batch.starts, firsts, mode="clip"), offsets)
    return (batch, firsts.tolist()) if aligned else None


def _content(file: File) -> bytes:
    with file.open() as stream:
        content = stream.read(file.size)
    return content if len(content) == file.size else b""
