"""Every kind, and the forms in which events carry it."""

from __future__ import annotations

from typing import NamedTuple


class Kind(NamedTuple):
    """`eventio.kinds.<name>` has its types and `decode`, and is imported when the kind turns up."""

    name: str
    types: str  # the public ones, between spaces
    fields: str = ""  # of `Summary.Value` or `Event`
    plugins: str = ""  # whose tensors hold it
    whole_run: bool = False  # it describes the run, and has no steps to cut, thin or replace


_TRACES = "graph_run_metadata graph_run_metadata_graph"

REGISTRY = (
    Kind("scalar", "Scalar", "simple_value", "scalars"),
    Kind("histogram", "Histogram", "histo obsolete_old_style_histogram", "histograms"),
    Kind("image", "Image", "image", "images"),
    Kind("audio", "Audio", "audio", "audio"),
    Kind("text", "Text", plugins="text"),
    Kind("hparams", "HParams", plugins="hparams", whole_run=True),
    Kind("pr_curve", "PRCurve", plugins="pr_curves"),
    Kind("mesh", "Mesh", plugins="mesh"),
    Kind("custom_scalars", "CustomScalars", plugins="custom_scalars", whole_run=True),
    Kind("tensor", "Tensor", plugins="tensor"),  # and those of unknown plugins
    Kind("run_metadata", "RunMetadata OpStats", "tagged_run_metadata", _TRACES),
    Kind("graph", "Graph Node", "graph_def meta_graph_def", f"graph_keras_model {_TRACES}", True),
    Kind("session_log", "SessionLog", "session_log", whole_run=True),
    Kind("log_message", "LogMessage", "log_message"),
    Kind("embedding", "Embedding"),
)

EMBEDDING = "embedding"  # the one kind that lives outside the events
PROJECTOR_CONFIG = "projector_config.pbtxt"  # which lists a run's embeddings
NO_VALUE = ""  # in place of a kind: a file's header, or a summary value that is only metadata

KINDS = tuple(kind.name for kind in REGISTRY)
EVENT_KINDS = tuple(name for name in KINDS if name != EMBEDDING)
CURVE_KINDS = frozenset(kind.name for kind in REGISTRY if not kind.whole_run)
KIND_OF_FIELD = {field: kind.name for kind in REGISTRY for field in kind.fields.split()}
KINDS_OF_PLUGIN = {
    plugin: tuple(kind.name for kind in REGISTRY if plugin in kind.plugins.split())
    for plugin in " ".join(kind.plugins for kind in REGISTRY).split()
}
