"""What a writer needs to know of the run that it joins."""

from __future__ import annotations

import collections
import dataclasses
import sys
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from eventio.kinds.entry import takes_tag
from eventio.kinds.scalar import Scalar
from eventio.kinds.wire import STEP_MIN
from eventio.lazy import load
from eventio.limits import Limits
from eventio.loading.discovery import LogSorter, RunFiles, has_log_name
from eventio.loading.index import hparams_in
from eventio.loading.indexer import Request, index_file, index_in_turn
from eventio.model.restarts import Restarts
from eventio.model.selection import Selection
from eventio.storage import File, read_ahead
from eventio.tfrecord.framing import HEADER_SIZE, whole_records_size

if TYPE_CHECKING:
    from eventio.kinds.hparams import HParam
    from eventio.loading.scanning.templates import Templates

# Reading so many bytes without NumPy takes about as long as importing it.
_WORTH_NUMPY = 1 << 20
_OPENING_SIZE = 4096  # holds a file's header and markers


@dataclass(slots=True)
class Survey:
    kinds: dict[str, str] = field(default_factory=dict)  # each tag's first
    highest: dict[str, int] = field(default_factory=dict)  # below what restarts have replaced
    last_scalars: dict[str, float | None] = field(default_factory=dict)  # None if replaced
    curves: dict[str, int] = field(default_factory=dict)  # first steps; metrics are no curves
    hparams: dict[str, HParam] | None = None


def survey(files: list[File], limits: Limits) -> Survey:
    """Damage is no concern of the writer's, and is passed over."""
    fast = "numpy" in sys.modules or sum(file.size for file in files) > _WORTH_NUMPY
    templates = _fast_path() if fast else None
    sorter = LogSorter(limits, bulk=fast)
    run = RunFiles("", sorter.logs_among(files, lambda damage: None))
    sorter.put_in_order([run])
    request = Request(Selection(kinds=()), limits, columns=False)
    indexes = list(index_in_turn(run.logs, request, templates))

    found, restarts = Survey(), Restarts(indexes)
    found.hparams = hparams_in(indexes)
    points = collections.Counter[str]()  # but for those from `add_hparams`
    for index in indexes:
        points.subtract(index.metrics)
    for number, segment in enumerate(restarts.segments):
        for key, track in segment.tracks.items():
            if takes_tag(key.kind):
                highest = int(min(track.highest_step, restarts.ceiling(number, key) - 1))
                found.kinds.setdefault(key.tag, key.kind)
                found.highest[key.tag] = max(highest, found.highest.get(key.tag, STEP_MIN - 1))
            if key.kind == Scalar.kind:
                cut = track.highest_step >= restarts.ceiling(number, key)
                found.last_scalars[key.tag] = None if cut else track.last_number
                found.curves.setdefault(key.tag, track.first_step)
                points[key.tag] += track.rows
    found.curves = {tag: step for tag, step in found.curves.items() if points[tag] > 0}
    return found


def unnoted_sizes(files: list[File], limits: Limits) -> list[tuple[float, float]]:
    """For a marker: each file's first time and size, unless an earlier marker has those already."""
    request = Request(Selection(kinds=()), limits, columns=False)
    sizes, noted = set(), set[tuple[float, float]]()
    for file in read_ahead((x for x in files if has_log_name(x.base_name)), _OPENING_SIZE):
        try:
            head = file.read(0, _OPENING_SIZE)
        except OSError:
            continue
        if len(head) < file.size:  # a cut record would set off a search for damage
            head = head[: whole_records_size(head, len(head) - HEADER_SIZE)]
        opening = index_file(dataclasses.replace(file, size=len(head), head=head), request, None)
        noted.update(x for marker, _ in opening.segments if marker for x in marker.earlier)
        if opening.began and not opening.compressed:
            sizes.add((opening.began, float(file.size)))
    return sorted(sizes - noted)


def _fast_path() -> Templates:
    """Its imports come first. A fork waits for those, and not for the reading."""
    for module in ("loading.dealing", "loading.scanning.matching", "tfrecord.bulk"):
        load(f"eventio.{module}")
    templates: Templates = load("eventio.loading.scanning.templates").Templates()
    return templates
