"""The fast path: scalar events repeat a few byte templates, which differ only in their numbers.

protobuf parses one event of each template. Any other whose bytes are the same, numbers aside, is
then read by position.
"""

from __future__ import annotations

import array
import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eventio.arrays import Array, all_true, view_at_every_byte
from eventio.kinds.entry import Classifier, Entry
from eventio.kinds.scalar import EXACT_KEY, exact_number
from eventio.proto.event_pb2 import Event
from eventio.proto.summary_pb2 import Summary
from eventio.proto.tensor_pb2 import DT_DOUBLE, DT_FLOAT
from eventio.scanning.rows import Columns, Keys
from eventio.scanning.stamps import Stamps

UNKNOWN = -1

_MEMORY_BUDGET = 12 << 20
_TEMPLATE_OVERHEAD = 300
_KEY_SIZE = 100
_MOST_FAMILIES_PER_SIZE = 16
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


class _Place(NamedTuple):
    """Where a scalar's numbers start, in bytes from the body's end; zero for one that it lacks.

    The float64 is the value, if it rounds to the float32 or there is none.
    """

    single: int
    double: int


class _Family:
    """Templates of one size with their numbers in the same places. They differ in their tags."""

    def __init__(self, mask: bytes) -> None:
        self.mask = mask  # zero where the numbers are; padded in front to whole words
        weights = np.arange(1, len(mask) // 8 + 1, dtype=np.uint64) * _GOLDEN_RATIO
        self._weights = (weights ^ weights >> np.uint64(29)) * _GOLDEN_RATIO | np.uint64(1)
        self.members: dict[bytes, int] = {}
        self._hashes: Array = np.empty(0)  # sorted, with `_rows` and `_ids` in the same order
        self._rows: Array = np.empty(0)
        self._ids: Array = np.empty(0)

    def key(self, body: bytes) -> bytes:
        masked = int.from_bytes(body, "big") & int.from_bytes(self.mask, "big")
        return masked.to_bytes(len(self.mask), "big")

    def identify(self, buffer: bytes, ends: Array) -> Array:
        if len(self._ids) != len(self.members):
            rows = np.frombuffer(b"".join(self.members), "<u8").reshape(len(self.members), -1)
            hashes = self._hash(rows)
            order = hashes.argsort()
            self._hashes, self._rows = hashes[order], rows[order]
            self._ids = np.fromiter(self.members.values(), np.intp)[order]
        size = len(self.mask)
        rows = (
            view_at_every_byte(buffer, f"V{size}")[ends - size].view("<u8").reshape(len(ends), -1)
        )
        rows &= np.frombuffer(self.mask * len(ends), "<u8").reshape(rows.shape)  # no short loops
        # The hash only proposes a template. Equal bytes decide.
        proposed = self._hashes[:-1].searchsorted(self._hash(rows))
        equal = rows == self._rows.take(proposed, axis=0)
        ids: Array = self._ids.take(proposed)
        if not all_true(equal):
            ids[~equal.all(axis=1)] = UNKNOWN
        return ids

    def _hash(self, rows: Array) -> Array:
        # Products carry only upwards, so high bytes are folded down first.
        folded = rows >> np.uint64(32)
        folded ^= rows
        return np.einsum("ij,j->i", folded, self._weights)  # type: ignore[no-any-return]


class Templates:
    """The templates learnt so far, for one scanner after another."""

    def __init__(self) -> None:
        self._classifier: Classifier | None = None
        self._reset()

    def _reset(self) -> None:
        self.keys = Keys()
        self._families: dict[int, list[_Family]] = {}
        # A template has a slot for each value: those from its first slot up to the next one's.
        self._first_slots = array.array("q", [0])
        self._slots = array.array("q")  # rows of a series and a `_Place`
        self._any_wide = self._needs_metadata = False
        self._size = 0

    def serve(self, classifier: Classifier) -> None:
        """Each classifier must see metadata for itself, and a tensor's meaning depends on that."""
        if classifier is not self._classifier:
            self._classifier = classifier
            if self._needs_metadata or self._size + _KEY_SIZE * len(self.keys) > _MEMORY_BUDGET:
                self._reset()

    def learn(self, stamps: Stamps, row: int, event: Event, entries: Sequence[Entry]) -> bool:
        """Learn the template of a parsed record, if it holds scalars and nothing else."""
        if any(entry.kind != "scalar" for entry in entries):
            return False
        size, end = int(stamps.sizes[row]), int(stamps.ends[row])
        if size <= 0 or self._size > _MEMORY_BUDGET or len(entries) != len(event.summary.value):
            return False
        body = stamps.buffer[end - size : end]
        families = self._families.get(size, [])
        if any(family.key(body) in family.members for family in families):
            return False
        located = _locate_numbers(body, event.summary)
        if located is None:
            return False
        mask, places = located
        family = next((family for family in families if family.mask == mask), None)
        if family is None:
            if len(families) == _MOST_FAMILIES_PER_SIZE:
                return False
            self._families.setdefault(size, []).append(family := _Family(mask))

        family.members[family.key(body)] = len(self._first_slots) - 1
        for entry, place in zip(entries, places, strict=True):
            series = self.keys.number(entry.kind, entry.tag, entry.tag)
            self._slots.extend((series, *place))
            self._any_wide |= bool(place.double)
            self._needs_metadata |= entry.form == "tensor" or entry.source.HasField("metadata")
        self._first_slots.append(len(self._slots) // 3)
        self._size += 3 * size + 24 * len(entries) + _TEMPLATE_OVERHEAD
        return True

    def identify(self, stamps: Stamps, rows: Array, ids: Array) -> None:
        """Set `ids` at those of `rows` whose template is known."""
        sizes = stamps.sizes.take(rows)
        known = self._families.keys()
        for size in known if len(known) <= 16 else known & set(np.unique(sizes).tolist()):
            group = rows[sizes == size]
            for family in self._families[size]:
                if not len(group):
                    break
                found = ids[group] = family.identify(stamps.buffer, stamps.ends.take(group))
                if family is not self._families[size][-1]:
                    group = group[found == UNKNOWN]

    def gather(self, stamps: Stamps, ids: Array, indices: range) -> Columns | None:
        """The scalars in those of the records that were identified."""
        rows = (ids[indices.start : indices.stop] != UNKNOWN).nonzero()[0]
        if not len(rows):
            return None
        rows += indices.start
        same_rows = len(rows) == len(indices)
        slots = ids[indices.start : indices.stop] if same_rows else ids.take(rows)
        table = np.frombuffer(self._slots, np.int64).reshape(-1, 3)
        if len(table) >= len(self._first_slots):  # some template has several values
            firsts = np.frombuffer(self._first_slots, np.int64)
            counts = firsts[1:].take(slots) - firsts.take(slots)
            rows, same_rows = rows.repeat(counts), False
            slots = (firsts.take(slots) - counts.cumsum() + counts).repeat(counts)
            slots += np.arange(len(rows))
        ends, steps, times = (
            column[indices.start : indices.stop] if same_rows else column.take(rows)
            for column in (stamps.ends, stamps.steps, stamps.times)
        )
        singles = table[:, 1].take(slots)
        with np.errstate(invalid="ignore", over="ignore"):  # a signalling NaN, a vast number
            values = view_at_every_byte(stamps.buffer, "<f4")[ends - singles].astype(np.float64)
            if self._any_wide:
                doubles = table[:, 2].take(slots)
                wide = doubles.nonzero()[0]
                exact = view_at_every_byte(stamps.buffer, "<f8")[ends[wide] - doubles[wide]]
                holds = (singles[wide] == 0) | (exact.astype(np.float32) == values[wide])
                values[wide[holds]] = exact[holds]
        series = table[:, 0].take(slots)
        return Columns(rows, series, steps, times, values)


def _locate_numbers(body: bytes, summary: Summary) -> tuple[bytes, list[_Place]] | None:
    """A mask over the numbers' bytes, and the place of each value.

    The message is serialised with two different fillings, and what differs is the numbers. That
    holds for `body` only if serialising the message as it is gives `body` back.
    """
    probe = Event(summary=summary)
    if probe.SerializeToString() != body:
        return None
    fillings = []
    for filler in (b"\x11", b"\x22"):
        widths = [_fill(value, filler) for value in probe.summary.value]
        if not all(widths):
            return None
        fillings.append(probe.SerializeToString())
    size = len(body)
    difference = int.from_bytes(fillings[0], "big") ^ int.from_bytes(fillings[1], "big")
    mask = difference.to_bytes(size, "big").translate(b"\xff" + bytes(255))
    places, position = [], 0
    for value, value_widths in zip(summary.value, widths, strict=True):
        from_end = {4: 0, 8: 0}
        for width in value_widths:
            position = mask.index(0, position) + width
            from_end[width] = size - position + width
        # In a tensor, the float64 wins whatever the float32 is.
        in_doubt = value.HasField("simple_value") or not from_end[8]
        places.append(_Place(from_end[4] if in_doubt else 0, from_end[8]))
    return bytes(-size % 8) + mask, places


def _fill(value: Summary.Value, filler: bytes) -> tuple[int, ...]:
    """Overwrite a scalar's numbers and give their widths; none if its form is a rare one."""
    (single,), (double,) = struct.unpack("<f", filler * 4), struct.unpack("<d", filler * 8)
    if value.HasField("simple_value"):
        value.simple_value = single
        if exact_number(value) is None:
            return (4,)
        data = value.SerializeToString()
        bare = type(value).FromString(data)
        bare.DiscardUnknownFields()
        if data[:-8] != bare.SerializeToString() + EXACT_KEY:  # there are other unknown fields
            return ()
        value.ParseFromString(data[:-8] + filler * 8)
        return (4, 8)
    tensor = value.tensor
    shape = [dim.size for dim in tensor.tensor_shape.dim]
    width = {DT_FLOAT: 4, DT_DOUBLE: 8}.get(tensor.dtype)
    if not width or shape not in ([], [1]):
        return ()
    form = len(tensor.tensor_content), len(tensor.float_val), len(tensor.double_val)
    if form == (width, 0, 0):
        tensor.tensor_content = filler * width
        return (width,)
    if form not in ([(0, 1, 0), (0, 1, 1)] if width == 4 else [(0, 0, 1)]):
        return ()
    tensor.float_val[:] = [single] * form[1]
    tensor.double_val[:] = [double] * form[2]
    return (4,) * form[1] + (8,) * form[2]
