"""What a rewrite is asked to do, and what it reports."""

from __future__ import annotations

import collections
import operator
from dataclasses import dataclass, field

from eventio.errors import Damage, InputError
from eventio.kinds.registry import CURVE_KINDS, NO_VALUE
from eventio.kinds.wire import STEP_MAX, STEP_MIN
from eventio.limits import Limits
from eventio.loading.scanning.rows import NO_SERIES
from eventio.model.contents import Key
from eventio.model.selection import NameFilter
from eventio.pickling import public
from eventio.text import describe
from eventio.writing.rewriting.fates import FatesByFile


@dataclass(frozen=True, slots=True)
class Plan:
    keep_tags: NameFilter
    drop_tags: NameFilter
    renames: dict[str, str]
    kinds: frozenset[str]
    steps: range | None
    shift: int
    thin: int | None
    drop_superseded: bool
    limits: Limits
    filters: bool  # whether anything is dropped by its tag, kind or step
    fates: FatesByFile = field(default_factory=dict)

    @property
    def changes_series(self) -> bool:
        """Whether a series may lose rows or change its name, which restarts might depend on."""
        return bool(self.filters or self.thin or self.drop_superseded or self.renames)

    def keeps(self, kind: str, tag: str) -> bool:
        if kind not in self.kinds and kind != NO_VALUE:
            return False
        is_dropped = self.drop_tags(tag) and kind != "session_log"
        return not is_dropped and (self.keep_tags(tag) or not is_curve(kind))

    def keeps_series(self, key: Key) -> bool:
        return key == NO_SERIES or self.keeps(key.kind, key.tag)

    def renames_series(self, key: Key) -> bool:
        return key != NO_SERIES and key.tag in self.renames

    def shifted(self, step: int) -> int:
        if not STEP_MIN <= step + self.shift <= STEP_MAX:
            shift = describe(self.shift)
            raise InputError(f"step {step}, shifted by {shift}, does not fit in int64")
        return step + self.shift


def is_curve(kind: str) -> bool:
    return kind in CURVE_KINDS


def has_steps(key: Key) -> bool:
    return is_curve(key.kind)


def shifts(key: Key) -> bool:
    return is_curve(key.kind) or key.kind == "session_log"


@public
@dataclass(slots=True)
class RewriteReport:
    """What a rewrite did.

    `kept` and `dropped` count values by kind. `superseded` is how many were dropped because a
    restart had replaced them.
    """

    files: int = 0
    bytes_read: int = 0
    bytes_written: int = 0
    kept: collections.Counter[str] = field(default_factory=collections.Counter)
    dropped: collections.Counter[str] = field(default_factory=collections.Counter)
    superseded: int = 0
    merged_tags: set[str] = field(default_factory=set)  # renaming put several curves under each
    damage: list[Damage] = field(default_factory=list)


def add_up(total: RewriteReport, part: RewriteReport) -> None:
    for name in RewriteReport.__slots__:
        combine = operator.or_ if name == "merged_tags" else operator.add
        setattr(total, name, combine(getattr(total, name), getattr(part, name)))
