"""What logs hold, and whether they are sound."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, field

from eventio.errors import Damage
from eventio.kinds.base import Value
from eventio.kinds.scalar import Scalar
from eventio.limits import Limits
from eventio.logs.parallel import map_files
from eventio.logs.selection import Selection
from eventio.reading.stream import select
from eventio.scanning.scanner import Block, Scanner, scanners
from eventio.scanning.templates import Templates
from eventio.storage import File
from eventio.text import shorten

_LONGEST_SUMMARY = 200


@dataclass(slots=True)
class TagSummary:
    run: str
    tag: str
    kind: str
    count: int
    min_step: int
    max_step: int
    last: float | str  # a scalar's value, or a few words on any other


@dataclass(slots=True)
class FileSummary:
    path: str
    run: str
    records: int
    unfinished_bytes: int
    damage: list[Damage]


@dataclass(slots=True)
class Inventory:
    tags: dict[tuple[str, str, str], TagSummary] = field(default_factory=dict)
    files: list[FileSummary] = field(default_factory=list)

    def add(self, new: TagSummary) -> None:
        known = self.tags.setdefault((new.run, new.tag, new.kind), new)
        if known is not new:
            known.count += new.count
            known.min_step = min(known.min_step, new.min_step)
            known.max_step = max(known.max_step, new.max_step)
            known.last = new.last

    def add_value(self, value: Value) -> None:
        self.add(_summary(value))


def take_inventory(
    files: list[File], selection: Selection, limits: Limits, executor: Executor | None
) -> Inventory:
    """Every selected value is decoded, so that damage to any of them is found."""
    total = Inventory()
    wanted = [file for file in files if selection.runs(file.folder)]
    work = functools.partial(_inspect, selection=selection, limits=limits)
    for part in map_files(work, wanted, executor, whole_runs=True):
        total.tags.update(part.tags)
        total.files += part.files
    return total


def _inspect(files: Iterable[File], selection: Selection, limits: Limits) -> Inventory:
    inventory = Inventory()
    for scanner in scanners(files, limits, Templates()):
        damage = []
        for item in scanner.to_end():
            if isinstance(item, Damage):
                damage.append(item)
                continue
            found = sorted(_summaries(scanner, item, selection), key=lambda pair: pair[0])
            for _, summary in found:
                if isinstance(summary, Damage):
                    damage.append(summary)
                else:
                    inventory.add(summary)
        for value in scanner.decoder.finish():
            inventory.add_value(value)
        unfinished = scanner.cursor.splitter.unfinished
        name = scanner.cursor.name
        inventory.files.append(FileSummary(name, scanner.run, scanner.records, unfinished, damage))
    return inventory


def _summaries(
    scanner: Scanner, block: Block, selection: Selection
) -> Iterator[tuple[int, TagSummary | Damage]]:
    """Each with the index of its last record."""
    if block.scalars and Scalar.kind in selection.kinds:
        for tag_id, x in select(block.scalars, scanner.tags, selection).tally().items():
            where = scanner.run, scanner.tags[tag_id], Scalar.kind
            yield (
                x.last_record,
                TagSummary(*where, x.points, x.lowest_step, x.highest_step, x.last_value),
            )
    for index, entries in block.parsed:
        for entry in filter(selection.accepts, entries):
            for value in scanner.decode(block, index, entry):
                yield index, value if isinstance(value, Damage) else _summary(value)


def _summary(value: Value) -> TagSummary:
    last = value.value if isinstance(value, Scalar) else shorten(value._brief(), _LONGEST_SUMMARY)
    return TagSummary(value.run, value.tag, value.kind, 1, value.step, value.step, last)
