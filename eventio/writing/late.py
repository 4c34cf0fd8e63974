"""The modules that need NumPy, Pillow or protobuf. Each is loaded at its first use."""

from typing import TYPE_CHECKING

from eventio.lazy import load

if TYPE_CHECKING:
    from eventio.kinds import (
        audio as audio,
        custom_scalars as custom_scalars,
        decoding as decoding,
        embedding as embedding,
        entry as entry,
        histogram as histogram,
        hparams as hparams,
        mesh as mesh,
        pr_curve as pr_curve,
        run_metadata as run_metadata,
        scalar_series as scalar_series,
        table as table,
        tensor as tensor,
        text as text,
    )
    from eventio.kinds.image import drawing as drawing, encoding as encoding, pixels as pixels
    from eventio.proto import (
        event_pb2 as event_pb2,
        graph_pb2 as graph_pb2,
        summary_pb2 as summary_pb2,
        trace_pb2 as trace_pb2,
    )
    from eventio.writing import (
        onnx_graph as onnx_graph,
        survey as survey,
        torch_graph as torch_graph,
    )
    from eventio.writing.parameters import measuring as measuring
else:
    _PACKAGES = {
        **dict.fromkeys(["drawing", "encoding", "pixels"], "kinds.image"),
        **dict.fromkeys(["event_pb2", "graph_pb2", "summary_pb2", "trace_pb2"], "proto"),
        **dict.fromkeys(["onnx_graph", "survey", "torch_graph"], "writing"),
        "measuring": "writing.parameters",
    }

    def __getattr__(name):
        if name.startswith("_"):
            raise AttributeError(name)
        module = globals()[name] = load(f"eventio.{_PACKAGES.get(name, 'kinds')}.{name}")
        return module
