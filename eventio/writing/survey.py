"""What a writer needs to know of the run that it joins."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from eventio.errors import Damage
from eventio.kinds.entry import Entry
from eventio.kinds.scalar import Scalar
from eventio.kinds.session_log import is_start
from eventio.limits import Limits
from eventio.scanning.scanner import Block, Scanner, scanners
from eventio.storage import File

if TYPE_CHECKING:
    from eventio.kinds.hparams import HParam


@dataclass(slots=True)
class Survey:
    kinds: dict[str, str] = field(default_factory=dict)  # each tag's first
    highest: dict[str, int] = field(default_factory=dict)
    last_scalars: dict[str, float] = field(default_factory=dict)
    hparams: dict[str, HParam] | None = None

    def note(self, tag: str, kind: str, step: int) -> None:
        self.kinds.setdefault(tag, kind)
        self.highest[tag] = max(step, self.highest.get(tag, step))


def survey(files: Iterable[File], limits: Limits) -> Survey:
    """Damage is no concern of the writer's, and is passed over."""
    found = Survey()
    templates = None
    if "numpy" in sys.modules:  # a program that logs only Python numbers is not made to load it
        from eventio.scanning.templates import Templates

        templates = Templates()
    for scanner in scanners(files, limits, templates, media=False):
        for item in scanner.to_end():
            if isinstance(item, Damage):
                continue
            for index, entries in item.parsed:
                for entry in entries:
                    _note_entry(found, scanner, item, index, entry)
            if item.scalars:
                for tag_id, tally in item.scalars.tally().items():
                    found.note(scanner.tags[tag_id], Scalar.kind, tally.highest_step)
                    found.last_scalars[scanner.tags[tag_id]] = tally.last_value
    return found


def _note_entry(found: Survey, scanner: Scanner, block: Block, index: int, entry: Entry) -> None:
    if is_start(entry):
        found.highest = {
            tag: min(x, entry.step - 1) if tag else x for tag, x in found.highest.items()
        }
    if entry.takes_tag:
        found.note(entry.tag, entry.kind, entry.step)
    if entry.kind == Scalar.kind or (entry.kind == "hparams" and found.hparams is None):
        for value in scanner.decode(block, index, entry):
            if isinstance(value, Scalar):
                found.last_scalars[entry.tag] = value.value
            elif not isinstance(value, Damage):
                found.hparams = value.values  # type: ignore[attr-defined]
