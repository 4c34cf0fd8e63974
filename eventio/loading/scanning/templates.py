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

from eventio.arrays import Array, view_at_every_byte
from eventio.kinds.entry import Classifier, Entry
from eventio.kinds.scalar import EXACT_KEY, exact_number
from eventio.loading.scanning.family import UNKNOWN, Family
from eventio.loading.scanning.rows import Columns, Keys
from eventio.loading.scanning.stamps import Stamps
from eventio.proto.event_pb2 import Event
from eventio.proto.summary_pb2 import Summary
from eventio.proto.tensor_pb2 import DT_DOUBLE, DT_FLOAT

_MEMORY_BUDGET = 40 << 20
_TEMPLATE_OVERHEAD = 300
_KEY_SIZE = 100
_MOST_FAMILIES_PER_SIZE = 16


class _Place(NamedTuple):
    """Where a scalar's numbers start, in bytes from the body's end; zero for one that it lacks.

    The float64 is the value, if it rounds to the float32 or there is none.
    """

    single: int
    double: int


class _Pattern(NamedTuple):
    """A template of one plain scalar, from which those with tags of the same length follow."""

    key: bytes
    tag: slice
    place: _Place


class Templates:
    """The templates learnt so far, for one scanner after another."""

    def __init__(self) -> None:
        self._classifier: Classifier | None = None
        self._reset()

    def _reset(self) -> None:
        self.keys = Keys()
        self._families: dict[int, list[Family]] = {}
        self._patterns: dict[Family, _Pattern] = {}
        # A template has a slot for each value: those from its first slot up to the next one's.
        self._first_slots = array.array("q", [0])
        self._slots = array.array("q")  # rows of a series and a `_Place`
        self._any_wide = self._needs_metadata = False
        self._size = 0

    def serve(self, classifier: Classifier) -> None:
        """Get ready for a classifier. A new one resets templates that are too many or use metadata.

        Each classifier must see metadata for itself, and a tensor's meaning depends on that.
        """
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
            self._families.setdefault(size, []).append(family := Family(mask))

        key, first = family.key(body), entries[0]
        self._add(family, key, [(x.tag, place) for x, place in zip(entries, places, strict=True)])
        if any(x.form == "tensor" or x.source.HasField("metadata") for x in entries):
            self._needs_metadata = True
        elif len(entries) == 1 and first.source.tag and not first.source.node_name:
            stop = len(key) - places[0].single - 1  # where the float32's key is
            tag = slice(stop - len(first.tag.encode()), stop)
            self._patterns.setdefault(family, _Pattern(key, tag, places[0]))
        return True

    def _add(self, family: Family, key: bytes, values: list[tuple[str, _Place]]) -> None:
        family.members[key] = len(self._first_slots) - 1
        for tag, place in values:
            self._slots.extend((self.keys.number("scalar", tag, tag), *place))
            self._any_wide |= bool(place.double)
        self._first_slots.append(len(self._slots) // 3)
        self._size += 3 * len(key) + 24 * len(values) + _TEMPLATE_OVERHEAD

    def _adopt(self, family: Family, rows: Array) -> bool:
        """Learn the bodies that differ from the family's pattern only in their tag. No parsing."""
        (model, tag, place), before = self._patterns[family], len(family.members)
        head, tail = model[: tag.start], model[tag.stop :]
        for key in dict.fromkeys(rows.view(f"V{len(model)}").ravel().tolist()):
            is_new = key not in family.members and self._size <= _MEMORY_BUDGET
            if is_new and key.startswith(head) and key.endswith(tail):
                try:
                    self._add(family, key, [(key[tag].decode(), place)])
                except UnicodeDecodeError:  # which protobuf will report
                    continue
        return len(family.members) > before

    def identify(self, stamps: Stamps, rows: Array, ids: Array) -> None:
        """Set `ids` at those of `rows` whose template is known."""
        sizes = stamps.sizes if len(rows) == len(ids) else stamps.sizes.take(rows)
        known = self._families.keys()
        for size in known if len(known) <= 16 else known & set(np.unique(sizes).tolist()):
            group = rows[sizes == size]
            for family in self._families[size]:
                if not len(group):
                    break
                found = family.identify(keys := family.keys(stamps.buffer, stamps.ends.take(group)))
                new = (found == UNKNOWN).nonzero()[0] if family in self._patterns else ()
                if len(new) and self._adopt(family, keys[new]):
                    found[new] = family.identify(keys[new])
                ids[group] = found
                if family is not self._families[size][-1]:
                    group = group[found == UNKNOWN]

    def gather(self, stamps: Stamps, ids: Array, indices: range) -> Columns | None:
        """Return the scalars of the identified records among `indices`, or None if none was."""
        rows = (ids[indices.start : indices.stop] != UNKNOWN).nonzero()[0]
        if not len(rows):
            return None
        rows += indices.start
        indices = range(rows[0], rows[-1] + 1)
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
        singles = table[:, 1]
        singles = singles[:1] if singles.min() == singles.max() else singles.take(slots)
        with np.errstate(invalid="ignore", over="ignore"):  # a signalling NaN, a vast number
            values = view_at_every_byte(stamps.buffer, "<f4")[ends - singles].astype(np.float64)
            if self._any_wide:
                singles, doubles = table[:, 1].take(slots), table[:, 2].take(slots)
                wide = doubles.nonzero()[0]
                exact = view_at_every_byte(stamps.buffer, "<f8")[ends[wide] - doubles[wide]]
                holds = (singles[wide] == 0) | (exact.astype(np.float32) == values[wide])
                values[wide[holds]] = exact[holds]
        series = table[:, 0].take(slots)
        return Columns(rows, series, steps, times, values)


def number_bytes(summary: Summary) -> Array:
    """Return the positions of the numbers' bytes in a template's body."""
    body = Event(summary=summary).SerializeToString()
    located = _locate_numbers(body, summary)
    assert located
    return np.flatnonzero(np.frombuffer(located[0][-len(body) :], np.uint8) == 0)


def _locate_numbers(body: bytes, summary: Summary) -> tuple[bytes, list[_Place]] | None:
    """Return a mask over the numbers' bytes and each value's place, or None if unsure.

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
