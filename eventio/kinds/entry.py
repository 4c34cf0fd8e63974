"""Sorting an event's contents into kinds, before the cost of decoding them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from google.protobuf.message import DecodeError

from eventio.kinds import ending
from eventio.kinds.registry import KIND_OF_FIELD, KINDS_OF_PLUGIN, NO_VALUE, TABLE_MARK
from eventio.proto.event_pb2 import Event
from eventio.proto.plugins_pb2 import MeshPluginData
from eventio.proto.summary_pb2 import Summary, SummaryMetadata

_NO_METADATA = SummaryMetadata()


@dataclass(slots=True)
class Entry:
    """A value whose kind is known, but whose protobuf message is not decoded yet."""

    kind: str
    run: str
    tag: str
    step: int
    wall_time: float
    form: str | None  # the field that is set in `source`
    source: Any  # a Summary.Value, or the Event itself
    metadata: SummaryMetadata
    position: int = 0  # among the values of its event

    @property
    def where(self) -> tuple[str, str, int, float]:
        """The fields that every `Value` starts with."""
        return self.run, self.tag, self.step, self.wall_time

    @property
    def plugin(self) -> str:
        return self.metadata.plugin_data.plugin_name


class Classifier:
    """Turns events into entries. It remembers each tag's first metadata, for values that lack it.

    `inherited` is the metadata from the run's earlier files, and takes precedence over this file's.
    """

    def __init__(
        self, run: str, inherited: Mapping[str, bytes] | None = None, *, remembers: bool = True
    ) -> None:
        self.run, self._inherited, self._remembers = run, inherited or {}, remembers
        self.metadata: dict[str, bytes] = {}  # serialised: a message would pin its whole event
        self.assumed: dict[str, bytes | None] = {}  # by tag, each look-up in `inherited`
        self.descriptions: dict[str, tuple[str, str]] = {}  # (display name, description) by tag

    def entries(self, event: Event, only: int | None = None) -> list[Entry]:
        """Return an entry for each of the event's values, or for the one at index `only`.

        An event without values still gives one entry. A trace in a tensor gives two, since it is
        also a graph.
        """
        what = event.WhichOneof("what")
        when = event.step, event.wall_time
        values = event.summary.value if what == "summary" else ()
        if what is None and ending.note_of(event).HasField("ending"):
            return [Entry(NO_VALUE, self.run, "", 0, 0.0, ending.FORM, event, _NO_METADATA)]
        if not values:
            kind, tag = KIND_OF_FIELD.get(what, NO_VALUE), event.tagged_run_metadata.tag
            return [Entry(kind, self.run, tag, *when, what, event, _NO_METADATA)]
        entries = []
        # Indexing a repeated field is several times quicker than iterating over it.
        for position in range(len(values)) if only is None else (only,):
            value = values[position]
            tag, form = value_tag(value), value.WhichOneof("value")
            metadata = self._metadata_for(tag, form, value)
            kinds = self.kinds(form, metadata)
            if kinds == ("mesh",):
                tag = _mesh_name(metadata) or tag
            for kind in kinds:
                entries.append(Entry(kind, self.run, tag, *when, form, value, metadata, position))
        return entries

    @staticmethod
    def kinds(form: str | None, metadata: SummaryMetadata) -> tuple[str, ...]:
        if form in KIND_OF_FIELD:
            return (KIND_OF_FIELD[form],)
        plugin = metadata.plugin_data.plugin_name
        if form is None and plugin != "hparams":  # hparams keep all their data in the metadata
            return (NO_VALUE,)
        if plugin == "text" and metadata.plugin_data.content == TABLE_MARK:
            return ("table",)
        return KINDS_OF_PLUGIN.get(plugin, ("tensor",))

    def _metadata_for(self, tag: str, form: str | None, value: Summary.Value) -> SummaryMetadata:
        plugin = ""
        if value.HasField("metadata"):
            own = value.metadata
            plugin = own.plugin_data.plugin_name
            if plugin and self._remembers and tag not in self.metadata:
                self.metadata[tag] = own.SerializeToString()
            if tag not in self.descriptions and (own.display_name or own.summary_description):
                self.descriptions[tag] = own.display_name, own.summary_description
        # A value that names a known plugin keeps its own metadata. TensorBoard would use the tag's
        # first metadata, and so hide a second kind under one tag.
        if form == "tensor" and plugin not in KINDS_OF_PLUGIN:
            self.assumed[tag] = self._inherited.get(tag)
            if first := self.assumed[tag] or self.metadata.get(tag):
                return SummaryMetadata.FromString(first)
        return value.metadata if plugin else _NO_METADATA


def takes_tag(kind: str) -> bool:
    """Return whether a writer must keep other kinds off a tag that holds this kind."""
    return kind not in (NO_VALUE, "session_log", "log_message")


def value_tag(value: Summary.Value) -> str:
    return value.tag or value.node_name  # the oldest tensor summaries have only the node's name


def _mesh_name(metadata: SummaryMetadata) -> str:
    try:
        return MeshPluginData.FromString(metadata.plugin_data.content).name
    except DecodeError:
        return ""  # decoding the mesh reports it
