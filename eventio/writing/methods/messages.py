"""The writer's methods for graphs, traces and ready-made messages."""

from __future__ import annotations

import functools
from typing import Any, TypeVar

from eventio.errors import InputError
from eventio.kinds import wire
from eventio.kinds.base import Value
from eventio.lazy import loaded_class
from eventio.text import describe
from eventio.writing import late
from eventio.writing.call import one_step, renaming
from eventio.writing.core import WriterCore
from eventio.writing.interruptions import at_any_time
from eventio.writing.writer_state import WriterState

MessageType = TypeVar("MessageType")


class MessageMethods(WriterCore):
    @at_any_time
    def add_graph(
        self,
        model: Any,
        input_to_model: Any = None,
        verbose: bool = False,
        use_strict_trace: bool = True,
    ) -> None:
        """Log a model's structure for TensorBoard's Graphs dashboard.

        `model` is a torch module, a `Graph`, or any package's `GraphDef`. A module is run once on
        `input_to_model`: a tensor, a tuple of arguments, or a dict. `verbose` and
        `use_strict_trace` are accepted for torch's sake, and change nothing.
        """
        if isinstance(model, loaded_class("torch.nn", "Module")):
            model = late.torch_graph.trace(model, input_to_model)
        elif hasattr(model, "as_graph_def"):  # a TensorFlow graph
            model = model.as_graph_def(add_shapes=True)
        graph = _convert(model, late.graph_pb2.GraphDef, "a torch module, a Graph or a GraphDef")
        if not graph.node:
            raise InputError("the graph has no nodes, which TensorBoard cannot draw")
        # TensorBoard shows the graph with the highest step.
        call = self._eventio.call("")
        _, step = self._eventio.run.place("", "graph", None)
        _write_event(self._eventio, call.wall_time, step, wire.field(4, graph.SerializeToString()))

    @renaming(onnx_model_file="prototxt")
    @at_any_time
    def add_onnx_graph(self, prototxt: Any) -> None:
        """Log an ONNX model's structure, from its file or its `ModelProto`."""
        self.add_graph(late.onnx_graph.convert(prototxt))

    @at_any_time
    def add_run_metadata(
        self,
        run_metadata: Any,
        tag: str,
        global_step: Any = None,
        walltime: float | None = None,
        *,
        step: Any = None,
    ) -> None:
        """Log a trace: the time and memory that each operation took, as a `RunMetadata`.

        TensorBoard colours the run's graph by it.
        """
        global_step = one_step(global_step, step)
        if isinstance(run_metadata, str):  # every other method has the tag first
            run_metadata, tag = tag, run_metadata
        with self._eventio.call(tag, global_step, walltime) as call:
            message = _convert(run_metadata, late.trace_pb2.RunMetadata, "a RunMetadata")
            late.run_metadata.spell_out_devices(message, call.warn)
            track, step = self._eventio.run.place(call.tag, "run_metadata", call.step)
            name, data = wire.field(1, track.tag.encode()), message.SerializeToString()
            _write_event(
                self._eventio, call.wall_time, step, wire.field(8, name, wire.field(2, data))
            )

    @functools.cached_property
    def file_writer(self) -> FileWriter:
        """A writer of ready-made messages, like torch's attribute of this name."""
        return FileWriter(self)

    @functools.cached_property
    def all_writers(self) -> dict[str, FileWriter]:
        """File writers by folder, as in torch. The one entry flushes and closes sub-runs too."""
        return {self.log_dir: self.file_writer}

    def _get_file_writer(self) -> FileWriter:
        return FileWriter(self)


class FileWriter:
    """Writes any package's `Summary` and `Event` messages as they are."""

    def __init__(self, writer: MessageMethods) -> None:
        self._writer = writer
        self.get_logdir, self.flush, self.close = writer.get_logdir, writer.flush, writer.close

    @property
    def _eventio(self) -> WriterState:
        return self._writer._eventio

    @at_any_time
    def add_summary(
        self, summary: Any, global_step: Any = None, walltime: float | None = None
    ) -> None:
        """Write a ready-made `Summary` message, at a step and a time."""
        self.add_event(
            late.event_pb2.Event(summary=_convert(summary, late.summary_pb2.Summary, "a Summary")),
            global_step,
            walltime,
        )

    @at_any_time
    def add_event(self, event: Any, step: Any = None, walltime: float | None = None) -> None:
        """Write an event. It keeps its own step and time, unless they are given here."""
        run = self._eventio.run
        message = _convert(event, late.event_pb2.Event, "an Event")
        message.wall_time = run.to_time(
            "", (message.wall_time or None) if walltime is None else walltime
        )
        if step is not None:
            message.step = run.to_step("", step) or 0
        record = run.record(message.SerializeToString())
        for entry in late.entry.Classifier(run.name).entries(message):
            run.note(entry)
        run.write(record)


def _convert(message: Any, type_: type[MessageType], expected: str) -> MessageType:
    """Copy a message into our own class, through its bytes, as it may be another package's."""
    from google.protobuf.message import DecodeError

    source = getattr(message, "proto", None) if isinstance(message, Value) else message
    name = getattr(getattr(source, "DESCRIPTOR", None), "name", None)
    if name != type_.__name__ and not isinstance(source, bytes):
        raise InputError(f"expected {expected}, got {name or describe(message)}")
    try:
        data = source if isinstance(source, bytes) else source.SerializeToString()  # type: ignore[union-attr]
        return type_.FromString(data)  # type: ignore[attr-defined, no-any-return]
    except DecodeError as error:
        raise InputError(f"expected {expected}, but it does not parse as one: {error}") from None


def _write_event(state: WriterState, wall_time: float, step: int, content: bytes) -> None:
    state.run.write(state.run.record(wire.event_head(wall_time, step) + content))
