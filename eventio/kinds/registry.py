"""Every kind, and the forms in which events carry it."""

from __future__ import annotations

from typing import NamedTuple


class Kind(NamedTuple):
    """A kind of value, and where events carry it.

    `eventio.kinds.<name>` has its types and `decode`, and is imported when the kind turns up.
    """

    name: str
    fields: str = ""  # the fields of `Summary.Value` or `Event` that hold it, space-separated
    plugins: str = ""  # the plugins whose tensors hold it, space-separated
    whole_run: bool = False  # it describes the run, and has no steps to cut, thin or replace


_TRACES = "graph_run_metadata graph_run_metadata_graph"

REGISTRY = (
    Kind("scalar", "simple_value", "scalars"),
    Kind("histogram", "histo obsolete_old_style_histogram", "histograms"),
    Kind("image", "image", "images"),
    Kind("audio", "audio", "audio"),
    Kind("text", plugins="text"),
    Kind("table"),  # a text whose metadata has `TABLE_MARK`
    Kind("hparams", plugins="hparams", whole_run=True),
    Kind("pr_curve", plugins="pr_curves"),
    Kind("mesh", plugins="mesh"),
    Kind("custom_scalars", plugins="custom_scalars", whole_run=True),
    Kind("tensor", plugins="tensor"),  # also the tensors of unknown plugins
    Kind("run_metadata", "tagged_run_metadata", _TRACES),
    Kind("graph", "graph_def meta_graph_def", f"graph_keras_model {_TRACES}", True),
    Kind("session_log", "session_log", whole_run=True),
    Kind("log_message", "log_message"),
    Kind("embedding"),
)

EMBEDDING = "embedding"  # the one kind that lives outside the events
PROJECTOR_CONFIG = "projector_config.pbtxt"  # which lists a run's embeddings
NO_VALUE = ""  # in place of a kind: a file's header, or a summary value that is only metadata
# The text plugin's content for a table: field 1000 set to true, which TensorBoard skips.
TABLE_MARK = b"\xc0\x3e\x01"

KINDS = tuple(kind.name for kind in REGISTRY)
EVENT_KINDS = tuple(name for name in KINDS if name != EMBEDDING)
CURVE_KINDS = frozenset(kind.name for kind in REGISTRY if not kind.whole_run)
KIND_OF_FIELD = {field: kind.name for kind in REGISTRY for field in kind.fields.split()}
KINDS_OF_PLUGIN = {
    plugin: tuple(kind.name for kind in REGISTRY if plugin in kind.plugins.split())
    for plugin in " ".join(kind.plugins for kind in REGISTRY).split()
}
