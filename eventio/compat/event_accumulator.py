"""TensorBoard's `EventAccumulator`, and TensorFlow's `summary_iterator`."""

from __future__ import annotations

import contextlib
import gc
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from eventio.api.stream import read_events
from eventio.compat.forms import Accumulated, loader_by_form
from eventio.errors import InputError, UnknownNameError
from eventio.loading.loader import Loader
from eventio.proto.event_pb2 import Event
from eventio.proto.tensor_pb2 import TensorProto
from eventio.storage import PathLike
from eventio.text import no_such

AUDIO = "audio"
COMPRESSED_HISTOGRAMS = "distributions"
GRAPH = "graph"
HISTOGRAMS = "histograms"
IMAGES = "images"
META_GRAPH = "meta_graph"
RUN_METADATA = "run_metadata"
SCALARS = "scalars"
TENSORS = "tensors"

STORE_EVERYTHING_SIZE_GUIDANCE = dict.fromkeys(
    (COMPRESSED_HISTOGRAMS, IMAGES, AUDIO, SCALARS, HISTOGRAMS, TENSORS), 0
)
DEFAULT_SIZE_GUIDANCE = dict(STORE_EVERYTHING_SIZE_GUIDANCE)

_OWN_WAYS = {
    "CompressedHistograms": "eventio.read(path, kinds='histogram')",
    "Graph": "eventio.read(path, kinds='graph')",
    "SerializedGraph": "eventio.read(path, kinds='graph')",
    "MetaGraph": "eventio.read_events(path)",
    "RunMetadata": "eventio.read(path, kinds='run_metadata')",
    "PluginTagToContent": "eventio.load_hparams(path) or eventio.read(path)",
    "PluginRunToTagToContent": "eventio.load_hparams(path) or eventio.read(path)",
    "SummaryMetadata": "eventio.Logs(path)[run].tags",
    "summary_metadata": "eventio.Logs(path)[run].tags",
}


class _Record:
    """A dataclass that also acts as a tuple: TensorBoard's events have been both.

    It unpacks through `__getitem__`. With `__iter__`, pandas would take it for a plain list, and
    number a frame's columns.
    """

    def __getitem__(self, index: int) -> Any:
        return list(vars(self).values())[index]


@dataclass(unsafe_hash=True)
class ScalarEvent(_Record):
    wall_time: float
    step: int
    value: float


@dataclass(unsafe_hash=True)
class HistogramValue(_Record):
    min: float
    max: float
    num: float
    sum: float
    sum_squares: float
    bucket_limit: list[float]
    bucket: list[float]


@dataclass(unsafe_hash=True)
class HistogramEvent(_Record):
    wall_time: float
    step: int
    histogram_value: HistogramValue


@dataclass(unsafe_hash=True)
class ImageEvent(_Record):
    wall_time: float
    step: int
    encoded_image_string: bytes
    width: int
    height: int


@dataclass(unsafe_hash=True)
class AudioEvent(_Record):
    wall_time: float
    step: int
    encoded_audio_string: bytes
    content_type: str
    sample_rate: float
    length_frames: int


@dataclass(unsafe_hash=True)
class TensorEvent(_Record):
    wall_time: float
    step: int
    tensor_proto: TensorProto


class _Reservoir(NamedTuple):
    """One kind's tags and events, which scripts reach as in `accumulator.scalars.Keys()`."""

    Keys: Callable[[], list[str]]
    Items: Callable[[str], list[Any]]


class EventAccumulator:
    """Replaces TensorBoard's class of this name, which reads the values of one run.

    It reads one file, or those directly in a folder, when you call `Reload`. It keeps every value,
    whatever `size_guidance` says.
    """

    def __init__(
        self,
        path: PathLike,
        size_guidance: Mapping[str, int] | None = None,
        compression_bps: Any = None,
        purge_orphaned_data: bool = True,
    ) -> None:
        if not os.fspath(path):
            raise InputError("path is empty; name an event file or a run's folder")
        if compression_bps is not None:
            way = _OWN_WAYS["CompressedHistograms"]
            raise InputError(f"compression_bps is not supported; {way} gives each one's buckets")
        self.path, self.purge_orphaned_data = path, purge_orphaned_data
        self._loader: Loader | None = None
        self._log, self._lock = Accumulated([], []), threading.RLock()
        self.scalars = _Reservoir(lambda: self._tags("scalar"), self.Scalars)
        self.histograms = _Reservoir(lambda: self._tags("histogram"), self.Histograms)
        self.images = _Reservoir(lambda: self._tags("image"), self.Images)
        self.audios = _Reservoir(lambda: self._tags("audio"), self.Audio)
        self.tensors = _Reservoir(lambda: self._tags("tensor"), self.Tensors)

    def Reload(self) -> EventAccumulator:
        """Read what is new."""
        with self._lock:
            self._loader = self._loader or loader_by_form(self.path, runs=".")
            read = list(self._loader.runs_as_written(keep=True))
            files, indexes = (read[0].files, read[0].indexes) if read else ([], [])
            self._log = Accumulated(files, indexes, purge=self.purge_orphaned_data)
        return self

    def FirstEventTimestamp(self) -> float:
        """Return the time of the first event, in seconds since 1970."""
        with self._lock:
            if not any(index.records for index in self._log.indexes):
                self.Reload()
            for index in self._log.indexes:
                if index.records:
                    return index.began
        raise InputError(f"{self.path} holds no event")

    def Tags(self) -> dict[str, Any]:
        """Return the tags that have been read, by kind of value."""
        graphs = self._events("graph", "") if "" in self._tags("graph") else []
        return {
            IMAGES: self._tags("image"),
            AUDIO: self._tags("audio"),
            HISTOGRAMS: self._tags("histogram"),
            SCALARS: self._tags("scalar"),
            COMPRESSED_HISTOGRAMS: self._tags("histogram"),
            TENSORS: self._tags("tensor"),
            GRAPH: bool(graphs),
            META_GRAPH: any(event.HasField("meta_graph_def") for event, _ in graphs),
            RUN_METADATA: self._tags("run_metadata"),
        }

    def Scalars(self, tag: str) -> list[ScalarEvent]:
        """Return a tag's scalars, each with `wall_time`, `step` and `value`."""
        with self._lock:
            self._check("scalar", tag)
            columns = [column.tolist() for column in self._log.scalars(tag)]
        with _collector_paused():
            return list(map(ScalarEvent, *columns))

    def Histograms(self, tag: str) -> list[HistogramEvent]:
        """Return a tag's histograms, each with its time and step."""

        def value(x: Any) -> HistogramValue:
            buckets = list(x.bucket_limit), list(x.bucket)
            return HistogramValue(x.min, x.max, x.num, x.sum, x.sum_squares, *buckets)

        events = self._events("histogram", tag)
        return [HistogramEvent(event.wall_time, event.step, value(x.histo)) for event, x in events]

    def Images(self, tag: str) -> list[ImageEvent]:
        """Return a tag's encoded images, each with its time and step."""
        return [_flat(ImageEvent, event, x.image) for event, x in self._events("image", tag)]

    def Audio(self, tag: str) -> list[AudioEvent]:
        """Return a tag's encoded clips, each with its time and step."""
        return [_flat(AudioEvent, event, x.audio) for event, x in self._events("audio", tag)]

    def Tensors(self, tag: str) -> list[TensorEvent]:
        """Return a tag's tensor messages, each with its time and step."""
        events = self._events("tensor", tag)
        return [TensorEvent(event.wall_time, event.step, x.tensor) for event, x in events]

    def _tags(self, kind: str) -> list[str]:
        with self._lock:
            return self._log.tags(kind)

    def _events(self, kind: str, tag: str) -> list[tuple[Event, Any]]:
        with self._lock:
            self._check(kind, tag)
            return list(self._log.events(kind, tag))

    def _check(self, kind: str, tag: str) -> None:
        if self._log.has(kind, tag):
            return
        if self._loader is None:
            raise UnknownNameError(f"no {kind} {tag!r}, since Reload() has not been called")
        if self._log.has("tensor", tag):
            way = "Tensors() or eventio.read(path)"
            raise UnknownNameError(f"{tag!r} is stored as a tensor, which {way} gives")
        raise UnknownNameError(no_such(kind, str(tag), self._log.tags(kind)))

    def __getattr__(self, name: str) -> Any:
        raise unsupported("EventAccumulator", name)


def unsupported(class_name: str, member: str) -> AttributeError:
    """Return the error for a member that only TensorBoard's class has. It names eventio's way."""
    way = _OWN_WAYS.get(member, "eventio.Logs(path)")
    return AttributeError(f"eventio's {class_name} has no {member!r}; use {way}")


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Pause garbage collection, which many new objects would set off several times."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _flat(type_: Any, event: Event, message: Any) -> Any:
    names = type_.__match_args__[2:]
    return type_(event.wall_time, event.step, *(getattr(message, name) for name in names))


def summary_iterator(path: PathLike) -> Iterator[Event]:
    """Yield a file's `Event` messages. Damage gives a warning, and what follows it is read."""
    return read_events(path)
