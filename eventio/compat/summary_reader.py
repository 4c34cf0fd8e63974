"""tbparse's `SummaryReader`."""

from __future__ import annotations

import collections
import copy
import functools
import os
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from eventio.compat.forms import Accumulated, loader_by_form
from eventio.compat.tbparse_frames import Stretch, long_frame, pivoted_frame
from eventio.errors import InputError, UnknownNameError
from eventio.kinds import hparams
from eventio.kinds.tensor_proto import decode_strings
from eventio.limits import DEFAULT_LIMITS
from eventio.proto.plugins_pb2 import HParamsPluginData
from eventio.storage import PathLike, join_path, locate
from eventio.text import no_such

# The kind that holds each type of event.
_KINDS = {
    "images": "image",
    "audio": "audio",
    "histograms": "histogram",
    "scalars": "scalar",
    "tensors": "tensor",
    "hparams": "hparams",
    "text": "tensor",
}
_PLACE_COLUMNS = "dir_name", "file_name"
_MEDIA_COLUMNS = "min max num sum sum_squares width height content_type length_frames sample_rate"
_EXTRA_COLUMNS = (*_PLACE_COLUMNS, "wall_time", *_MEDIA_COLUMNS.split())
_TEXT_SUFFIX = "/text_summary"


class _Log(NamedTuple):
    parts: tuple[str, ...]  # of its path, below the reader's folder
    content: Accumulated

    def first_metadata(self, kind: str) -> dict[str, Any]:
        tags = self.content.tags(kind)
        return {x: next(self.content.events(kind, x))[1].metadata.plugin_data for x in tags}

    def hparams(self) -> dict[str, Any]:
        """Return the file's first hyperparameters as they are stored: every number is a float."""
        for kind in ("hparams", "tensor"):
            if self.content.has(kind, hparams.TAG):
                _, value = next(self.content.events(kind, hparams.TAG))
                data = HParamsPluginData.FromString(value.metadata.plugin_data.content)
                return {k: hparams.from_cell(x) for k, x in data.session_start_info.hparams.items()}
        return {}

    def tags(self, event_type: str) -> list[str]:
        if event_type == "hparams":
            return list(self.hparams())
        if _KINDS[event_type] != "tensor":
            return self.content.tags(_KINDS[event_type])
        type_of_plugin = {"text": "text", "hparams": "hparams"}
        return [
            tag
            for tag, x in self.first_metadata("tensor").items()
            if type_of_plugin.get(x.plugin_name, "tensors") == event_type
        ]

    def curves(self, event_type: str) -> Iterator[tuple[str, Any, Any, Any]]:
        """Yield each tag, with its times, steps and values."""
        if event_type == "hparams":
            yield from ((name, None, None, _objects([x])) for name, x in self.hparams().items())
        elif event_type == "scalars":
            yield from ((tag, *self.content.scalars(tag)) for tag in self.tags(event_type))
        else:
            for tag in self.tags(event_type):
                events = self.content.events("tensor", tag)
                rows = ((event.wall_time, event.step, _text(x.tensor)) for event, x in events)
                times, steps, texts = zip(*rows, strict=True)
                yield (
                    tag.removesuffix(_TEXT_SUFFIX),
                    np.array(times),
                    np.array(steps),
                    _objects(texts),
                )


class SummaryReader:
    """Replaces tbparse's class of this name, which gives logs as pandas dataframes.

    It reads every event file at or below `log_path` at once. Attributes such as `scalars` are the
    dataframes. `pivot` gives each tag a column, `extra_columns` adds columns such as "wall_time",
    and `event_types` limits what is read.
    """

    def __init__(
        self,
        log_path: PathLike,
        *,
        pivot: bool = False,
        extra_columns: Iterable[str] | None = None,
        event_types: Iterable[str] | None = None,
    ) -> None:
        self._log_path, self._pivot = log_path, pivot
        self._columns = _checked("column", extra_columns or (), _EXTRA_COLUMNS)
        self._event_types = _checked("event type", event_types or _KINDS, _KINDS)
        store, root = locate(log_path)
        if not store.exists(root):
            raise InputError(f"{store.display(root)} does not exist")
        kinds = {_KINDS[name] for name in self._event_types}
        if "hparams" in kinds:  # which TensorFlow stores as a tensor
            kinds.add("tensor")
        logs = (
            _Log(tuple(file.relative.split("/")), Accumulated([file], [index]))
            for read in loader_by_form(log_path, list(kinds)).runs_as_written()
            for file, index in zip(read.files, read.indexes, strict=True)
        )
        self._logs = sorted(logs, key=lambda log: log.parts)

    @property
    def log_path(self) -> PathLike:
        return self._log_path

    @property
    def children(self) -> dict[str, SummaryReader]:
        """A reader for each file and folder in this one's folder. They read nothing again."""
        store, root = locate(self._log_path)
        below = collections.defaultdict(list)
        for parts, content in self._logs:
            below[parts[0]].append(_Log(parts[1:] or parts, content))
        names = [] if store.is_file(root) else sorted(store.names(root))
        children = {name: copy.copy(self) for name in names}
        for name, child in children.items():
            child._log_path, child._logs = join_path(self._log_path, name), below[name]
        return children

    def __getitem__(self, child_idx: str) -> SummaryReader:
        return self.children[child_idx]

    @property
    def tags(self) -> dict[str, list[str]]:
        return {name: self.get_tags(name) for name in _KINDS}

    def get_tags(self, event_type: str | None = None) -> Any:
        """Return the tags of one type of event, or a dict with those of every type."""
        if event_type is None:
            return self.tags
        _check_event_type(event_type)
        logs = self._logs if event_type in self._event_types else []
        return list(dict.fromkeys(tag for log in logs for tag in log.tags(event_type)))

    def get_events(self, event_type: str) -> Any:
        """Return the dataframe of one type of event, such as "scalars"."""
        _check_event_type(event_type)
        if event_type not in ("scalars", "hparams", "text"):
            way = f"eventio.read(path, kinds={_KINDS[event_type]!r})"
            if event_type == "tensors":
                way = f"eventio.load_scalars(path).to_pandas() for TensorFlow's scalars, or {way}"
            raise InputError(f"eventio's SummaryReader has no frame of {event_type}; use {way}")
        if event_type not in self._event_types:
            raise InputError(f"{event_type!r} is not among the reader's event_types")
        wanted = [name for name in _PLACE_COLUMNS if name in self._columns]
        stretches = []
        for log in self._logs:
            place = {"dir_name": "/".join(log.parts[:-1]), "file_name": log.parts[-1]}
            names = tuple(place[name] for name in wanted)
            stretches += [Stretch(names, *x) for x in log.curves(event_type) if len(x[-1])]
        timed = "wall_time" in self._columns and event_type != "hparams"
        return (pivoted_frame if self._pivot else long_frame)(stretches, wanted, timed)

    scalars = property(functools.partial(get_events, event_type="scalars"))
    hparams = property(functools.partial(get_events, event_type="hparams"))
    text = property(functools.partial(get_events, event_type="text"))

    def __getattr__(self, name: str) -> Any:
        if name in _KINDS:
            return self.get_events(name)  # which says what to use
        way = "eventio.read(path) or eventio.read_events(path)"
        raise AttributeError(f"eventio's SummaryReader has no {name!r}; use {way}")

    def __repr__(self) -> str:
        return f"SummaryReader(log_path={os.fspath(self._log_path)!r})"


def _checked(noun: str, names: Iterable[str], known: Iterable[str]) -> set[str]:
    chosen = {names} if isinstance(names, str) else set(names)
    for name in chosen.difference(known):
        raise UnknownNameError(no_such(noun, name, known))
    return chosen


def _check_event_type(name: str) -> None:
    if name not in _KINDS:
        raise InputError(no_such("event type", name, _KINDS))


def _text(tensor: Any) -> Any:
    """Return a text tensor's string. A table, on which tbparse fails, is a list of rows."""
    cells = decode_strings(tensor, DEFAULT_LIMITS)
    texts = np.array([x.decode(errors="backslashreplace") for x in cells.flat], object)
    return texts.item() if texts.size == 1 else texts.reshape(cells.shape).tolist()


def _objects(items: Iterable[Any]) -> Any:
    return np.fromiter(items, object)
