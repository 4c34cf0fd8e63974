"""Each kind's entries, in the form that its TensorBoard plugin takes."""

from __future__ import annotations

import numpy as np

from eventio.arrays import Array
from eventio.kinds import audio, histogram, image
from eventio.kinds.entry import Entry
from eventio.kinds.tensor_proto import decode_blob, decode_tensor
from eventio.limits import Limits

GRAPHS = "graphs"
PLUGIN_OF_KIND = {
    "scalar": "scalars",
    "histogram": "histograms",
    "image": "images",
    "audio": "audio",
    "text": "text",
    "table": "text",
    "pr_curve": "pr_curves",
    "mesh": "mesh",
    "custom_scalars": "custom_scalars",
    "graph": GRAPHS,
    "run_metadata": GRAPHS,
}
_TAGGED_TRACES = "graph_tagged_run_metadata"
GRAPH_PLUGINS = (
    *(GRAPHS, _TAGGED_TRACES),
    *("graph_keras_model", "graph_run_metadata", "graph_run_metadata_graph"),
)
# The other plugins need the content that was written. That of audio says WAV.
CONTENT_OF_PLUGIN = dict.fromkeys(["histograms", "images", "text", "custom_scalars"], b"") | {
    "audio": b"\x10\x0b"
}


def tensor_of(entry: Entry, limits: Limits) -> Array:
    if entry.kind == "histogram" and entry.form != "tensor":
        return _buckets(next(histogram.decode(entry, limits)))
    array = decode_tensor(entry.source.tensor, limits)
    if entry.kind in ("text", "table"):  # the plugin fails on what is not UTF-8
        cells = [cell.decode(errors="backslashreplace").encode() for cell in array.flat]
        return np.array(cells, object).reshape(array.shape)
    return array


def _buckets(value: histogram.Histogram) -> Array:
    """Return each bucket's left edge, right edge and count, without empty ones at the ends."""
    if not len(filled := (value.counts > 0).nonzero()[0]):
        return np.empty((0, 3))
    edges = value.edges[filled[0] : filled[-1] + 2].copy()
    if np.isfinite([value.min, value.max]).all():
        edges[[0, -1]] = value.min, value.max
    return np.column_stack([edges[:-1], edges[1:], value.counts[filled[0] : filled[-1] + 1]])


def length_of(plugin: str, values: int) -> int:
    """Return the length of the blob sequence for an entry with so many values."""
    return {"images": 2 + values, "audio": values}.get(plugin, 1)


def blobs_of(entry: Entry, limits: Limits) -> list[bytes]:
    if entry.kind == "image":
        images = list(image.decode(entry, limits))
        return [b"%d" % images[0].width, b"%d" % images[0].height, *(x.data for x in images)]
    if entry.kind == "audio":
        return [clip.data for clip in audio.decode(entry, limits)]
    if entry.form == "graph_def":
        return [entry.source.graph_def]
    if entry.form == "tagged_run_metadata":
        return [entry.source.tagged_run_metadata.run_metadata]
    return [decode_blob(entry.source.tensor, limits)]


def graph_home(entry: Entry) -> tuple[str, str] | None:
    """Return the plugin and tag that serve a graph or a trace, or None, as for a MetaGraph."""
    if entry.form == "graph_def":
        return GRAPHS, "__run_graph__"
    if entry.form == "tagged_run_metadata":
        return _TAGGED_TRACES, entry.tag
    return (entry.plugin, entry.tag) if entry.plugin in GRAPH_PLUGINS else None
