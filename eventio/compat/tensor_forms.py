"""Events as TensorBoard's `EventFileLoader` gives them: every value a tensor, with a data class."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from eventio.kinds import wire
from eventio.proto import summary_pb2 as pb
from eventio.proto.event_pb2 import Event
from eventio.proto.tensor_pb2 import DT_FLOAT, DT_STRING, TensorProto

_GRAPH_PLUGINS = "graph_run_metadata", "graph_run_metadata_graph", "graph_keras_model"
_DATA_CLASS_OF_PLUGIN = {
    "scalars": pb.DATA_CLASS_SCALAR,
    **dict.fromkeys(
        ["custom_scalars", "histograms", "hparams", "mesh", "pr_curves", "text"],
        pb.DATA_CLASS_TENSOR,
    ),
    **dict.fromkeys(["audio", "images", *_GRAPH_PLUGINS], pb.DATA_CLASS_BLOB_SEQUENCE),
}
# What the plugins' own metadata says: that the value was converted, and that a clip is a WAV.
_CONVERTED_IMAGE = wire.integer(2, 1)
_CONVERTED_WAV = wire.integer(2, 11) + wire.integer(3, 1)


class TensorForms:
    """Converts the events of one file, in which only a tag's first value need name its plugin."""

    def __init__(self) -> None:
        self._plugins: dict[str, str] = {}  # by tag; empty for one that has a data class already

    def convert(self, event: Event) -> list[Event]:
        """Return the events that take this one's place. It may itself be changed."""
        if event.HasField("graph_def"):
            return [event, _blob_event(event, "__run_graph__", "graphs", event.graph_def)]
        if event.HasField("tagged_run_metadata"):
            trace = event.tagged_run_metadata
            return [_blob_event(event, trace.tag, "graph_tagged_run_metadata", trace.run_metadata)]
        for value in event.summary.value:
            _store_as_tensor(value)
            metadata = value.metadata
            unclassed = "" if metadata.data_class else metadata.plugin_data.plugin_name
            _give_data_class(value, self._plugins.setdefault(value.tag, unclassed))
        return [event]


def _store_as_tensor(value: pb.Summary.Value) -> None:
    """Move a scalar, histogram, image or clip from the field of its own into a tensor."""
    form, content = value.WhichOneof("value"), b""
    if form == "simple_value":
        plugin, tensor = "scalars", _tensor([], dtype=DT_FLOAT, float_val=[value.simple_value])
    elif form == "histo":
        plugin, tensor = "histograms", _buckets(value.histo)
    elif form == "image":
        image, content = value.image, _CONVERTED_IMAGE
        parts = [b"%d" % image.width, b"%d" % image.height, image.encoded_image_string]
        plugin, tensor = "images", _tensor([3], dtype=DT_STRING, string_val=parts)
    elif form == "audio":
        parts, content = [value.audio.encoded_audio_string, b""], _CONVERTED_WAV
        plugin, tensor = "audio", _tensor([1, 2], dtype=DT_STRING, string_val=parts)
    else:
        return
    metadata = pb.SummaryMetadata(
        plugin_data=pb.SummaryMetadata.PluginData(plugin_name=plugin, content=content),
        display_name=value.metadata.display_name or value.tag,
        summary_description=value.metadata.summary_description,
    )
    value.CopyFrom(pb.Summary.Value(tag=value.tag, metadata=metadata, tensor=tensor))


def _buckets(histogram: pb.HistogramProto) -> TensorProto:
    """Return a row of left edge, right edge and count for each bucket but the empty outer ones."""
    counts = np.array(histogram.bucket[: len(histogram.bucket_limit) + 1])
    filled = np.flatnonzero(counts > 0)
    if not len(filled):
        return _tensor([0, 3], dtype=DT_FLOAT)
    first, last = filled[[0, -1]].tolist()
    edges = [histogram.min, *histogram.bucket_limit[first:last], histogram.max]
    with np.errstate(over="ignore"):
        rows = np.column_stack([edges[:-1], edges[1:], counts[first : last + 1]]).astype("<f4")
    return _tensor(rows.shape, dtype=DT_FLOAT, tensor_content=rows.tobytes())


def _give_data_class(value: pb.Summary.Value, plugin: str) -> None:
    """Name the value's data class, and give its tensor the shape that this class has."""
    if plugin not in _DATA_CLASS_OF_PLUGIN:
        return
    if value.HasField("metadata"):
        value.metadata.data_class = _DATA_CLASS_OF_PLUGIN[plugin]
    dimensions = value.tensor.tensor_shape.dim
    if plugin == "audio" and len(dimensions) > 1:  # each clip has a label beside it
        per_clip = max(math.prod(x.size for x in dimensions[1:]), 1)
        value.tensor.string_val[:] = value.tensor.string_val[::per_clip]
        del dimensions[1:]
    elif plugin == "hparams" and not value.HasField("tensor"):
        value.tensor.CopyFrom(_tensor([0], dtype=DT_FLOAT))
    elif plugin in _GRAPH_PLUGINS and not dimensions:
        dimensions.add(size=1)


def _blob_event(original: Event, tag: str, plugin: str, blob: bytes) -> Event:
    event = Event(wall_time=original.wall_time, step=original.step)
    value = event.summary.value.add(
        tag=tag, tensor=_tensor([1], dtype=DT_STRING, string_val=[blob])
    )
    value.metadata.plugin_data.plugin_name = plugin
    value.metadata.data_class = pb.DATA_CLASS_BLOB_SEQUENCE
    return event


def _tensor(shape: Sequence[int], **fields: Any) -> TensorProto:
    return TensorProto(tensor_shape={"dim": [{"size": size} for size in shape]}, **fields)
