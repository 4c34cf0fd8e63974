"""A block's values as rows, grouped by series, whichever path has read them."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eventio.arrays import Array
from eventio.errors import Damage
from eventio.kinds.entry import Entry, value_tag
from eventio.kinds.registry import NO_VALUE
from eventio.kinds.scalar import Scalar
from eventio.kinds.session_log import is_start
from eventio.proto.summary_pb2 import Summary
from eventio.scanning.scanner import Block, Scanner


class Key(NamedTuple):
    """A series."""

    kind: str
    tag: str  # as the user knows it
    stored_tag: str  # differs for the parts of a mesh


@dataclass(slots=True)
class Rows:
    """One row for each value, in file order. A damaged value is in no series."""

    records: Array
    steps: Array
    values: Array  # of scalars
    series: dict[Key, Array]  # the rows of each
    starts: list[tuple[int, Entry]]  # START markers, with their records
    damage: list[Damage]


def rows_of(scanner: Scanner, block: Block) -> Rows:
    keys: dict[Key | None, int] = {None: 0}
    parsed, starts, damage = [], [], []
    for index, entry in _one_entry_per_value(block):
        decoded = scanner.decode(block, index, entry) if entry.kind != NO_VALUE else []
        faults = [value for value in decoded if isinstance(value, Damage)]
        damage += faults
        stored = value_tag(entry.source) if isinstance(entry.source, Summary.Value) else entry.tag
        key = None if faults else Key(entry.kind, entry.tag, stored)
        number = decoded[0].value if decoded and isinstance(decoded[0], Scalar) else np.nan
        parsed.append((index, keys.setdefault(key, len(keys)), entry.step, number))
        if is_start(entry):
            starts.append((index, entry))

    parts = [[np.array(column) for column in zip(*parsed, strict=True)]] if parsed else []
    if fast := block.scalars:
        codes = np.zeros(len(scanner.tags), np.intp)
        for tag_id in np.bincount(fast.tag_ids).nonzero()[0].tolist():
            tag = scanner.tags[tag_id]
            codes[tag_id] = keys.setdefault(Key(Scalar.kind, tag, tag), len(keys))
        parts.append([fast.records, codes[fast.tag_ids], fast.steps, fast.values])
    columns = [np.concatenate(x) for x in zip(*parts, strict=True)] or [np.empty(0, np.intp)] * 4
    in_file_order = columns[0].argsort(kind="stable")
    records, codes, steps, values = (column[in_file_order] for column in columns)

    by_code = codes.argsort(kind="stable")
    bounds = itertools.pairwise([0, *np.bincount(codes, minlength=len(keys)).cumsum().tolist()])
    series = {key: by_code[a:b] for key, (a, b) in zip(keys, bounds, strict=True) if key}
    return Rows(records, steps, values, series, starts, damage)


def _one_entry_per_value(block: Block) -> Iterator[tuple[int, Entry]]:
    """A trace is also a graph; here it counts once, as a trace."""
    for index, entries in block.parsed:
        for previous, entry in zip([None, *entries], entries, strict=False):
            if previous is None or previous.source is not entry.source:
                yield index, entry
