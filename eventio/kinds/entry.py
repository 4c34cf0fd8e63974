"""Sorting an event's contents into kinds, before the cost of decoding them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from google.protobuf.message import DecodeError

from eventio.kinds.registry import KIND_OF_FIELD, KINDS_OF_PLUGIN, NO_VALUE
from eventio.proto.event_pb2 import Event
from eventio.proto.plugins_pb2 import MeshPluginData
from eventio.proto.summary_pb2 import Summary, SummaryMetadata

_NO_METADATA = SummaryMetadata()


@dataclass(slots=True)
class Entry:
    """A value that is still a message."""

    kind: str
    run: str
    tag: str
    step: int
    wall_time: float
    form: str | None  # the field that is set in `source`
    source: Any  # a Summary.Value, or the Event itself
    metadata: SummaryMetadata

    @property
    def where(self) -> tuple[str, str, int, float]:
        """The fields that every `Value` starts with."""
        return self.run, self.tag, self.step, self.wall_time

    @property
    def takes_tag(self) -> bool:
        """Whether a writer must keep other kinds off this tag."""
        return self.kind not in (NO_VALUE, "session_log", "log_message")

    @property
    def plugin(self) -> str:
        return self.metadata.plugin_data.plugin_name


class Classifier:
    """Turns the events of one run into entries. It remembers each tag's first metadata."""

    def __init__(self, run: str, *, remembers: bool = True) -> None:
        self.run, self._remembers = run, remembers
        self.metadata: dict[str, bytes] = {}  # serialised: a message would pin its whole event
        self.consulted = False  # whether what it remembers has had a say

    def entries(self, event: Event) -> list[Entry]:
        what = event.WhichOneof("what")
        when = event.step, event.wall_time
        if what == "summary":
            entries = []
            for value in event.summary.value:
                tag, form = value_tag(value), value.WhichOneof("value")
                metadata = self._metadata_for(tag, form, value)
                kinds = _kinds(form, metadata)
                if kinds == ("mesh",):
                    tag = _mesh_name(metadata) or tag
                for kind in kinds:
                    entries.append(Entry(kind, self.run, tag, *when, form, value, metadata))
            return entries
        if what not in KIND_OF_FIELD:
            return []
        tag = event.tagged_run_metadata.tag
        return [Entry(KIND_OF_FIELD[what], self.run, tag, *when, what, event, _NO_METADATA)]

    def _metadata_for(self, tag: str, form: str | None, value: Summary.Value) -> SummaryMetadata:
        plugin = value.metadata.plugin_data.plugin_name if value.HasField("metadata") else ""
        if plugin and self._remembers and tag not in self.metadata:
            self.metadata[tag] = value.metadata.SerializeToString()
        # A known plugin wins over the first: TensorBoard would hide a second kind, and we keep it.
        if form == "tensor" and plugin not in KINDS_OF_PLUGIN:
            self.consulted = True
            if tag in self.metadata:
                return SummaryMetadata.FromString(self.metadata[tag])
        return value.metadata if plugin else _NO_METADATA


def value_tag(value: Summary.Value) -> str:
    return value.tag or value.node_name  # the oldest tensor summaries have only the node's name


def _kinds(form: str | None, metadata: SummaryMetadata) -> tuple[str, ...]:
    if form in KIND_OF_FIELD:
        return (KIND_OF_FIELD[form],)
    plugin = metadata.plugin_data.plugin_name
    if form is None and plugin != "hparams":  # whose data is all in the metadata
        return (NO_VALUE,)
    return KINDS_OF_PLUGIN.get(plugin, ("tensor",))


def _mesh_name(metadata: SummaryMetadata) -> str:
    try:
        return MeshPluginData.FromString(metadata.plugin_data.content).name
    except DecodeError:
        return ""  # decoding the mesh reports it
