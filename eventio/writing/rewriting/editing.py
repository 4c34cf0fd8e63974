"""Records with other steps and tags, or fewer values. One that nothing changes stays as it is."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from eventio.arrays import Array
from eventio.kinds import bulk_wire, mesh
from eventio.kinds.bulk_wire import Part, grouped, stretches
from eventio.kinds.entry import value_tag
from eventio.loading.scanning.family import UNKNOWN
from eventio.loading.scanning.stamps import Stamps
from eventio.loading.scanning.templates import number_bytes
from eventio.model.contents import Key
from eventio.proto.event_pb2 import Event
from eventio.proto.plugins_pb2 import MeshPluginData
from eventio.proto.summary_pb2 import Summary
from eventio.tfrecord.framing import frame
from eventio.writing.rewriting.plan import Plan, shifts
from eventio.writing.rewriting.series import Catalogue
from eventio.writing.rewriting.sieve import Sifted

_FEWEST_RENAMED = 16  # records of one template; any fewer are quicker through protobuf


class _Renamed(NamedTuple):
    """A template's new body, and where the numbers' bytes come from and go."""

    body: Array
    sources: Array
    targets: Array


class Editor:
    """Applies a plan's renames, shifts and drops to the records of one file."""

    def __init__(self, plan: Plan, catalogue: Catalogue) -> None:
        self._plan, self._catalogue = plan, catalogue
        self._renamed: dict[int, _Renamed] = {}  # by template

    def content(self, sifted: Sifted, owed: Mapping[int, bytes]) -> memoryview:
        """Return the framed records that stay, with the plan's edits applied.

        `owed` maps a row to the metadata that it inherits from its series' dropped first value.
        """
        rows, plan, flags = sifted.rows, self._plan, self._catalogue.flags
        span = slice(rows.indices.start, rows.indices.stop)
        starts, ends = np.asarray(rows.batch.starts[span]), np.asarray(rows.batch.ends[span])
        records = np.asarray(rows.columns.records) - span.start

        def records_with(marked: Array) -> Array:
            if len(records) == len(starts):
                return marked
            return np.bincount(records[marked], minlength=len(starts)) > 0

        irregular = ~sifted.kept
        irregular[list(owed)] = True
        irregular, renamed = (
            records_with(irregular),
            records_with(flags(plan.renames_series).take(sifted.series)),
        )
        edited = (
            irregular | renamed | records_with(flags(shifts).take(sifted.series) & bool(plan.shift))
        )
        if not edited.any():
            return memoryview(rows.batch.buffer)[starts[0] : ends[-1]]

        untouched, parts = (~edited).nonzero()[0], []
        for size, members in grouped((ends - starts)[untouched]):
            places = untouched[members]
            parts.append(Part(places, stretches(rows.batch.buffer, starts[places], size)))
        left = edited & records_with(sifted.kept)
        if rows.stamps:
            is_matched = (rows.templates[span] != UNKNOWN) & (rows.stamps.times[span] != 0)
            regular = left & ~irregular & is_matched
            for part in self._in_bulk(rows.stamps, rows.templates, span.start, regular, renamed):
                parts.append(part)
                left[part.places] = False
        parts += self._one_by_one(sifted, records, left.nonzero()[0], owed)
        return bulk_wire.joined(parts).data

    def _in_bulk(
        self, stamps: Stamps, templates: Array, first: int, chosen: Array, renamed: Array
    ) -> Iterator[Part]:
        """Edit, as rows of bytes, the events that hold only scalars and lose none of them."""
        same, other = (
            (chosen & ~renamed).nonzero()[0] + first,
            (chosen & renamed).nonzero()[0] + first,
        )
        groups = [(None, same[x]) for _, x in grouped(stamps.sizes[same])]
        by_template = ((template, other[x]) for template, x in grouped(templates[other]))
        for template, indices in [
            *groups,
            *(x for x in by_template if len(x[1]) >= _FEWEST_RENAMED),
        ]:
            size, steps = int(stamps.sizes[indices[0]]), stamps.steps[indices]
            bodies = stretches(stamps.buffer, stamps.ends[indices] - size, size)
            if template is not None:
                body, sources, targets = self._renamed_template(template, bodies[0].tobytes())
                numbers, bodies = bodies[:, sources], np.tile(body, (len(bodies), 1))
                bodies[:, targets] = numbers
            lowest = int(steps.min())
            self._plan.shifted(int(steps.max()))  # which refuses one that would not fit
            steps = steps - lowest + self._plan.shifted(lowest)
            yield from bulk_wire.events(indices - first, stamps.times[indices], steps, bodies)

    def _renamed_template(self, template: int, body: bytes) -> _Renamed:
        if template not in self._renamed:
            event = Event.FromString(body)
            sources = number_bytes(event.summary)
            for value in event.summary.value:
                if (tag := value_tag(value)) in self._plan.renames:
                    value.tag = self._plan.renames[tag]
            new = np.frombuffer(event.SerializeToString(), np.uint8)
            self._renamed[template] = _Renamed(new, sources, number_bytes(event.summary))
        return self._renamed[template]

    def _one_by_one(
        self, sifted: Sifted, records: Array, places: Array, owed: Mapping[int, bytes]
    ) -> Iterator[Part]:
        batch, keys, framed = sifted.rows.batch, self._catalogue.keys, []
        bounds = (records.searchsorted(x).tolist() for x in (places, places + 1))
        for place, start, stop in zip(places.tolist(), *bounds, strict=True):
            payload = bytes(batch.payload(sifted.rows.indices.start + place))
            numbers = np.where(sifted.kept[start:stop], sifted.series[start:stop], -1).tolist()
            kept = [keys[number] if number >= 0 else None for number in numbers]
            metadata = map(owed.get, range(start, stop))
            framed.append(frame(self._edit(Event.FromString(payload), kept, metadata) or payload))
        for size, members in grouped(np.array(list(map(len, framed)), np.intp)):
            data = b"".join([framed[member] for member in members.tolist()])
            yield Part(places[members], np.frombuffer(data, np.uint8).reshape(-1, size))

    def _edit(
        self, event: Event, keys: list[Key | None], owed: Iterable[bytes | None]
    ) -> bytes | None:
        """Edit an event and return its new payload, or None if nothing changed."""
        original = event.SerializeToString()
        if any(key and shifts(key) for key in keys):
            event.step = self._plan.shifted(event.step)
        if event.HasField("tagged_run_metadata"):
            trace = event.tagged_run_metadata
            trace.tag = self._plan.renames.get(trace.tag, trace.tag)
        elif event.HasField("summary"):
            for key, value, metadata in zip(keys, event.summary.value, owed, strict=True):
                if key:
                    self._edit_value(value, key, metadata)
            for position in reversed([i for i, key in enumerate(keys) if key is None]):
                del event.summary.value[position]
        payload = event.SerializeToString()
        return None if payload == original else payload

    def _edit_value(self, value: Summary.Value, key: Key, first_metadata: bytes | None) -> None:
        if first_metadata and not value.metadata.plugin_data.plugin_name:
            value.metadata.ParseFromString(first_metadata)
        if key.tag in self._plan.renames:
            value.tag = new = self._plan.renames[key.tag]
            if key.kind == mesh.Mesh.kind:
                value.tag = new + key.stored_tag.removeprefix(key.tag)
                if value.metadata.plugin_data.content:
                    content = MeshPluginData.FromString(value.metadata.plugin_data.content)
                    content.name = new
                    value.metadata.plugin_data.content = content.SerializeToString()
