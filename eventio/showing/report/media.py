"""Images, clips, text and tables: the steps that fit into the budget, and their markup."""

from __future__ import annotations

import bisect
import collections
import functools
import heapq
import html
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from eventio.errors import DamagedFileError
from eventio.kinds.audio import Audio
from eventio.kinds.base import Value
from eventio.kinds.image import Image
from eventio.kinds.recorded import PROVENANCE_TAG
from eventio.kinds.table import Table
from eventio.kinds.text import Text
from eventio.lazy import require
from eventio.model.run import Run
from eventio.model.values import Entries
from eventio.showing.report.logged_tables import table_markup
from eventio.showing.report.privacy import Scrubber
from eventio.text import count

NOUNS = {Image.kind: "image", Audio.kind: "clip", Text.kind: "text", Table.kind: "table"}
KINDS = tuple(NOUNS)

MOST_POSITIONS = 500  # of a slider
_ENTRIES_AT_ONCE = 16  # of one step; any more get further positions, unless they are tables
_MARKUP = 80  # bytes around a value
_LONGEST_MARKDOWN = 100_000  # characters; parsing takes a second for a few times that

Position = tuple[int, int]  # a step, and a page of what was logged at it


@dataclass(slots=True, eq=False)
class Frame:
    """What one run shows at one position of the slider."""

    run: str
    position: Position
    numbers: list[int] = field(default_factory=list)  # of its values
    size: float = 0  # in the page: an estimate until it has `markup`
    markup: str | None = None

    @property
    def label(self) -> str:
        step, page = self.position
        return f"step {step:,}, part {page + 1:,}" if page else f"step {step:,}"


class RunFrames(NamedTuple):
    entries: Entries
    frames: list[Frame]  # by position


@dataclass(slots=True)
class Gallery:
    """One tag, in all runs."""

    kind: str
    tag: str
    by_run: dict[str, RunFrames] = field(default_factory=dict)

    @property
    def frames(self) -> list[Frame]:
        return [frame for run in self.by_run.values() for frame in run.frames]

    def slider_positions(self) -> dict[Position, int]:
        """Number the positions at which the page has a frame."""
        kept = {frame.position for frame in self.frames if frame.markup is not None}
        return {position: number for number, position in enumerate(sorted(kept))}

    def left_out(self) -> str:
        if all(frame.markup is not None for frame in self.frames):
            return ""
        steps = count(len({frame.position for frame in self.frames}), "step")
        return f"{len(self.slider_positions()):,} of {steps}, for the file's size"

    def rounds(self) -> Iterator[list[Frame]]:
        """Yield all runs' frames at the last position, at the first, then ever finer between.

        The positions that no run skips come first, since only at those can runs be compared.
        """
        sharers, seen = collections.Counter(x.position for x in self.frames), set[Frame]()
        firsts, lasts = (
            sorted(x.frames[end].position for x in self.by_run.values()) for end in (0, -1)
        )
        skipping = {  # how many runs have positions before and after it, but not itself
            x: bisect.bisect_right(firsts, x) - bisect.bisect_left(lasts, x) - runs
            for x, runs in sorted(sharers.items())
        }
        order = [lasts[-1]]
        for runs in sorted(set(skipping.values())):
            alike = [position for position, n in skipping.items() if n == runs]
            shared = [x for x in alike if sharers[x] > 1]
            if not runs and 0 < len(shared) < len(alike):
                # One run goes on alone, so the ends of what the runs share would come late.
                order += (shared[number] for number in _coarse_to_fine(len(shared))[:2])
            order += (alike[number] for number in _coarse_to_fine(len(alike)))
        for position in list(dict.fromkeys(order))[:MOST_POSITIONS]:
            latest = (
                x.frames[max(bisect.bisect(x.frames, position, key=_position) - 1, 0)]
                for x in self.by_run.values()
            )
            if new := [frame for frame in latest if frame not in seen]:
                seen.update(new)
                yield new


def _position(frame: Frame) -> Position:
    return frame.position


def _coarse_to_fine(count: int) -> list[int]:
    order, gaps = [count - 1, 0], collections.deque([(0, count - 1)])
    while gaps and len(order) < MOST_POSITIONS:
        low, high = gaps.popleft()
        if (middle := (low + high) // 2) > low:
            order.append(middle)
            gaps += (low, middle), (middle, high)
    return order


def galleries_of(runs: Iterable[Run]) -> list[Gallery]:
    """List every frame with an estimate of its size, without reading any file."""
    galleries: dict[tuple[str, str], Gallery] = {}
    for run in runs:
        shown = (name for name in run.keys if name[0] in KINDS and name[1] != PROVENANCE_TAG)
        tags = {name: run.entries(run.keys[name]) for name in shown}
        sharers = collections.Counter(x for y in tags.values() for x in y.offsets.tolist())
        for name, entries in tags.items():
            shares = entries.sizes / np.array([sharers[x] for x in entries.offsets.tolist()])
            is_table = name[0] == Table.kind  # which takes as much room in a page as in a log
            columns = entries.steps, entries.counts, shares if is_table else shares * 4 / 3
            if frames := _frames(run.name, *columns, has_pages=not is_table):
                gallery = galleries.setdefault(name, Gallery(*name))
                gallery.by_run[run.name] = RunFrames(entries, frames)
    return sorted(galleries.values(), key=lambda x: (KINDS.index(x.kind), x.tag))


def _frames(run: str, *columns: Any, has_pages: bool) -> list[Frame]:
    frames: dict[Position, Frame] = {}
    seen, number = collections.Counter[int](), 0
    for step, values, size in zip(*(column.tolist() for column in columns), strict=True):
        position = step, seen[step] // _ENTRIES_AT_ONCE if has_pages else 0
        seen[step] += 1
        frame = frames.setdefault(position, Frame(run, position))
        frame.numbers += range(number, number := number + values)
        frame.size += size + _MARKUP * values
    return sorted(frames.values(), key=_position)


def fill(galleries: list[Gallery], budget: float, scrubber: Scrubber) -> None:
    """Give markup to the frames that fit. Each file is read forwards, and only where needed."""
    planned = _plan(galleries, budget)
    wanted = set(planned)
    for run in (run for gallery in galleries for run in gallery.by_run.values()):
        frames = {n: x for x in run.frames if x in wanted for n in x.numbers}
        for number, value in zip(sorted(frames), run.entries.decode(sorted(frames)), strict=True):
            frames[number].markup = (frames[number].markup or "") + _markup(value, scrubber)
    for frame in planned:
        budget -= len((frame.markup or "").encode())
        frame.markup = frame.markup if budget >= 0 else None


def _plan(galleries: list[Gallery], budget: float) -> list[Frame]:
    """Choose the frames that fit: every tag's last step, then an even share of what is left."""
    rounds, planned = [gallery.rounds() for gallery in galleries], list[Frame]()
    queue: list[tuple[bool, float, int, list[Frame]]] = []

    def offer(number: int, spent: float) -> None:
        if frames := next(rounds[number], None):
            heapq.heappush(queue, (spent > 0, spent + sum(x.size for x in frames), number, frames))

    for number in range(len(galleries)):
        offer(number, 0)
    while queue:
        is_extra, spent, number, frames = heapq.heappop(queue)
        fits = sum(frame.size for frame in frames) <= budget
        for frame in frames:
            if (fits or not is_extra) and frame.size <= budget:
                planned.append(frame)
                budget -= frame.size
        if fits:
            offer(number, spent)
    return planned


def _markup(value: Value, scrubber: Scrubber) -> str:
    if isinstance(value, Text):
        return f'<div class="prose">{_prose(scrubber.text(value.text))}</div>'
    if isinstance(value, Table):
        return table_markup(value, scrubber)
    assert isinstance(value, Image | Audio)
    if isinstance(value, Audio):
        return f'<audio controls preload="metadata" src="{value._data_url()}"></audio>'
    if value.suffix in (".tiff", ".bin"):  # which browsers do not show
        try:
            value.data = value._converted(".png") or value.data
        except (DamagedFileError, OSError):
            return '<p class="absent">This image cannot be decoded.</p>'
    return f'<img alt="An image of {value.width}×{value.height} pixels" src="{value._data_url()}">'


def _prose(text: str) -> str:
    if len(text) > _LONGEST_MARKDOWN:
        return f"<pre>{html.escape(text)}</pre>"
    return str(_markdown().render(text))


@functools.cache
def _markdown() -> Any:
    """Return a Markdown parser that leaves links, images and HTML as text, except `<br>`.

    A table's cell needs that for its line breaks.
    """

    def line_break(renderer: object, tokens: Any, index: int, *rest: object) -> str:
        tag = tokens[index].content
        return "<br>" if tag.lower() in ("<br>", "<br/>", "<br />") else html.escape(tag)

    parser = require("markdown_it", "report").MarkdownIt().enable(["table", "strikethrough"])
    parser.disable(["link", "image", "autolink", "reference", "html_block"])
    parser.add_render_rule("html_inline", line_break)
    return parser
