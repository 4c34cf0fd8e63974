"""What a writer needs to know of the run that it joins."""

from __future__ import annotations

import sys
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from eventio.kinds.entry import takes_tag
from eventio.kinds.registry import CURVE_KINDS
from eventio.kinds.scalar import Scalar
from eventio.lazy import load
from eventio.limits import Limits
from eventio.loading.discovery import LogSorter, RunFiles, has_log_name
from eventio.loading.indexer import Request, index_in_turn, index_opening
from eventio.model.attempts import History
from eventio.model.contents import Key, Track, hparams_in, tally_of
from eventio.model.restarts import Restarts
from eventio.model.selection import Selection
from eventio.storage import File, read_ahead

if TYPE_CHECKING:
    from eventio.kinds.hparams import HParam
    from eventio.loading.scanning.templates import Templates

# Reading so many bytes without NumPy takes about as long as importing it.
_WORTH_NUMPY = 1 << 20
_OPENING_SIZE = 4096  # holds a file's header and markers


@dataclass(slots=True)
class Survey:
    kinds: dict[str, str] = field(default_factory=dict)  # each tag's first
    highest: dict[str, int] = field(default_factory=dict)  # of the steps that no restart replaced
    last_scalars: dict[str, float | None] = field(default_factory=dict)  # None if replaced
    curves: dict[str, int] = field(default_factory=dict)  # first steps; metrics are no curves
    hparams: dict[str, HParam] | None = None


def survey(files: list[File], limits: Limits, purge_step: int | None) -> Survey:
    """Read a run's earlier files as they will load, once this writer's marker is among them.

    Damage is no concern of the writer's, and is passed over.
    """
    fast = "numpy" in sys.modules or sum(file.size for file in files) > _WORTH_NUMPY
    templates = _fast_path() if fast else None
    sorter = LogSorter(limits, bulk=fast)
    run = RunFiles("", sorter.logs_among(files, lambda damage: None))
    sorter.put_in_order([run])

    # Tallies are enough, and take no memory, unless a restart has replaced something.
    for columns in (False, True) if purge_step is None else (True,):
        request = Request(Selection(), limits, columns=columns, decodes=False)
        indexes = list(index_in_turn(run.logs, request, templates))
        history = History({"": indexes})
        if not (history.restarts or history.missing):
            break
    restarts = Restarts(history, purge_step)

    found = Survey(hparams=hparams_in(indexes))
    tracks: dict[Key, list[Track]] = {}
    for segment in (segment for index in indexes for segment in index.segments):
        for key, track in segment.tracks.items():
            tracks.setdefault(key, []).append(track)
    for key in filter(lambda key: takes_tag(key.kind), tracks):
        tally = tally_of(tracks[key])
        # No restart replaces the run's graph, so a new one must go above it.
        highest, last = (
            restarts.last_kept(key) if key.kind in CURVE_KINDS else (tally.highest_step, 0)
        )
        found.kinds.setdefault(key.tag, key.kind)
        found.highest[key.tag] = max(highest, found.highest.get(key.tag, highest))
        if key.kind == Scalar.kind:
            found.last_scalars[key.tag] = last
            if tally.rows > sum(index.metrics.get(key.tag, 0) for index in indexes):
                found.curves[key.tag] = tally.first_step
    return found


def unnoted_sizes(files: list[File], limits: Limits) -> list[tuple[float, float]]:
    """Return each file's first time and size for a marker, unless an earlier marker has them."""
    sizes, noted = set(), set[tuple[float, float]]()
    for file in read_ahead((x for x in files if has_log_name(x.base_name)), _OPENING_SIZE):
        if not (opening := index_opening(file, _OPENING_SIZE, limits)):
            continue
        noted.update(x for marker, _, _ in opening.segments if marker for x in marker.earlier)
        if opening.began:
            sizes.add((opening.began, float(file.size)))
    return sorted(sizes - noted)


def _fast_path() -> Templates:
    """Import the fast path before any reading, since a fork has to wait for imports to end."""
    for module in ("loading.sorting", "loading.scanning.matching", "tfrecord.bulk"):
        load(f"eventio.{module}")
    templates: Templates = load("eventio.loading.scanning.templates").Templates()
    return templates
