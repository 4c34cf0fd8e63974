"""All the scalars of a file as arrays, tag by tag, with what is needed to resolve restarts."""

from __future__ import annotations

from dataclasses import dataclass, field

from eventio.errors import Damage
from eventio.kinds.entry import Entry
from eventio.kinds.hparams import HParam, HParams
from eventio.kinds.scalar import Scalar
from eventio.kinds.session_log import is_start
from eventio.logs.grouping import Buffers, Points, extend
from eventio.logs.selection import NameFilter
from eventio.scanning.scanner import Block, History, Scanner, Start
from eventio.scanning.templates import Templates

# Points are sorted by tag in groups of this many, which bounds the temporary memory.
_GROUP_SIZE = 1 << 18


@dataclass(slots=True)
class FileScalars:
    run: str
    history: History
    points: dict[str, Buffers] = field(default_factory=dict)
    hparams: dict[str, HParam] | None = None
    damage: list[Damage] = field(default_factory=list)
    self_contained: bool = True  # no metadata from an earlier file could change how it reads


class Loader:
    def __init__(self, scanner: Scanner, templates: Templates, tags: NameFilter) -> None:
        self._scanner, self._templates, self._tags = scanner, templates, tags
        self.points = Points()

    def load(self) -> FileScalars:
        scanner = self._scanner
        result = FileScalars(scanner.run, scanner.history)
        for item in scanner.to_end():
            if isinstance(item, Damage):
                result.damage.append(item)
            else:
                self._add_block(item, result)
        self._deal(result)
        result.self_contained = not scanner.classifier.consulted
        return result

    def _add_block(self, block: Block, result: FileScalars) -> None:
        fast = block.scalars
        if fast:
            self.points.add(None)  # earlier rows may be numbered within another batch
        for index, entries in block.parsed:
            for entry in entries:
                if is_start(entry):
                    split = int(fast.records.searchsorted(index)) if fast else 0
                    self.points.add(fast and fast.take(slice(split)))
                    fast = fast and fast.take(slice(split, None))
                    self._deal(result)
                    counts = {tag: len(buffers[0]) // 8 for tag, buffers in result.points.items()}
                    result.history.starts.append(Start(entry.step, entry.wall_time, counts))
                else:
                    self.add_entry(block, index, entry, result)
        if fast:
            self.points.add(fast)
        if len(self.points) >= _GROUP_SIZE:
            self._deal(result)

    def add_entry(self, block: Block, index: int, entry: Entry, result: FileScalars) -> None:
        if entry.kind != HParams.kind and not (entry.kind == Scalar.kind and self._tags(entry.tag)):
            return
        for value in self._scanner.decode(block, index, entry):
            if isinstance(value, Scalar):
                tag_id = self._templates.tag_id(value.tag)
                self.points.rows.append((index, tag_id, value.step, value.wall_time, value.value))
            elif isinstance(value, Damage):
                result.damage.append(value)
            elif isinstance(value, HParams) and result.hparams is None:
                result.hparams = value.values

    def _deal(self, result: FileScalars) -> None:
        for _, tag_id, buffers in self.points.deal():
            if self._tags(tag := self._templates.tags[tag_id]):
                extend(result.points, tag, buffers)
