"""TensorBoard's `DataProvider` over a library. It knows one experiment, whatever its id."""

from __future__ import annotations

import base64
import contextvars
import json
import posixpath
import sys
from collections.abc import Callable, Iterator
from typing import Any

from tensorboard import errors
from tensorboard.data import provider

from eventio.errors import StorageError
from eventio.queries.frames import free_name
from eventio.showing.viewer.library import Library
from eventio.showing.viewer.shelves import SCALARS, Label, Points, RunShelf, Shelf
from eventio.text import encodable

HPARAMS = "hparams"

ByRunAndTag = dict[str, dict[str, Any]]
Found = tuple[str, str, Shelf, str, Label]  # a run and a tag as asked for, and where they are

unsampled = contextvars.ContextVar("unsampled", default=False)  # of the request being served


class Provider(provider.DataProvider):
    def __init__(self, library: Library) -> None:
        self.library = library

    def experiment_metadata(self, ctx: Any = None, *, experiment_id: str) -> Any:
        return provider.ExperimentMetadata(data_location=encodable(self.library.tree.source.name))

    def list_plugins(self, ctx: Any = None, *, experiment_id: str) -> list[str]:
        plugins = {plugin for shelf in self.library.shelves.values() for plugin in shelf.plugins}
        return sorted(plugins | ({HPARAMS} if self.library.tree.hparams else set()))

    def list_runs(self, ctx: Any = None, *, experiment_id: str) -> list[Any]:
        return [provider.Run(name, name, x.start_time) for name, x in self.library.shelves.items()]

    def list_scalars(self, ctx: Any = None, *, plugin_name: str, **query: Any) -> ByRunAndTag:
        return self._list(plugin_name, query, provider.ScalarTimeSeries)

    def list_tensors(self, ctx: Any = None, *, plugin_name: str, **query: Any) -> ByRunAndTag:
        return self._list(plugin_name, query, provider.TensorTimeSeries)

    def list_blob_sequences(
        self, ctx: Any = None, *, plugin_name: str, **query: Any
    ) -> ByRunAndTag:
        def describe(run: str, shelf: Shelf, tag: str, label: Label) -> Any:
            return listing(provider.BlobSequenceTimeSeries, label, max_length=label.length)

        return self._each(plugin_name, query, describe)

    def read_scalars(
        self, ctx: Any = None, *, plugin_name: str, downsample: int, **query: Any
    ) -> ByRunAndTag:
        count = _count(downsample)
        return self._each(
            plugin_name, query, lambda _, shelf, tag, __: self._data(shelf.points(tag, count))
        )

    def read_last_scalars(self, ctx: Any = None, **query: Any) -> ByRunAndTag:
        found = self.read_scalars(downsample=1, **query)
        return {run: {tag: x[-1] for tag, x in tags.items() if x} for run, tags in found.items()}

    def read_tensors(
        self, ctx: Any = None, *, plugin_name: str, downsample: int, **query: Any
    ) -> ByRunAndTag:
        def read(run: str, shelf: Shelf, tag: str, label: Label) -> list[Any]:
            return [
                provider.TensorDatum(*x)
                for x in shelf.tensors(plugin_name, tag, _count(downsample))
            ]

        return self._each(plugin_name, query, read)

    def read_blob_sequences(
        self, ctx: Any = None, *, plugin_name: str, **query: Any
    ) -> ByRunAndTag:
        """Every step, since only the keys are made now."""

        def read(run: str, shelf: Shelf, tag: str, label: Label) -> list[Any]:
            assert isinstance(shelf, RunShelf)
            data = []
            for step, time, length, name in shelf.sequences(plugin_name, tag):
                key = base64.urlsafe_b64encode(
                    json.dumps([run, plugin_name, tag, step, name]).encode()
                )
                keys = (f"{key.decode().rstrip('=')}.{index}" for index in range(length))
                data.append(
                    provider.BlobSequenceDatum(step, time, tuple(map(provider.BlobReference, keys)))
                )
            return data

        return self._each(plugin_name, query, read)

    def read_blob(self, ctx: Any = None, *, blob_key: str) -> bytes:
        try:
            encoded, _, index = blob_key.partition(".")
            run, *address = json.loads(base64.urlsafe_b64decode(encoded + "=="))
            shelf = self.library.shelves[run]
            return (shelf.blobs(*address) if isinstance(shelf, RunShelf) else [])[int(index)]
        except (ValueError, TypeError, LookupError, OverflowError, StorageError):
            raise errors.NotFoundError("the logs hold no such value") from None

    def _data(self, points: Points) -> list[Any]:
        steps, times, numbers = points
        return list(map(provider.ScalarDatum, steps.tolist(), times.tolist(), numbers.tolist()))

    def _list(self, plugin: str, query: dict[str, Any], class_: Any) -> ByRunAndTag:
        return self._each(plugin, query, lambda _, __, ___, label: listing(class_, label))

    def _each(
        self, plugin: str, query: dict[str, Any], make: Callable[[str, Shelf, str, Label], Any]
    ) -> ByRunAndTag:
        wanted = query.get("run_tag_filter") or provider.RunTagFilter()
        found: ByRunAndTag = {}
        try:
            for run, name, shelf, tag, label in self._series(plugin, wanted.runs, wanted.tags):
                found.setdefault(run, {})[name] = make(run, shelf, tag, label)
        except StorageError as error:  # a file has changed under us, which the next update mends
            raise errors.NotFoundError(str(error)) from None
        return found

    def _series(self, plugin: str, runs: Any, tags: Any) -> Iterator[Found]:
        shelves = self.library.shelves
        for run in shelves if runs is None else runs:
            # The hparams plugin asks for the top run as "./.".
            if shelf := shelves.get(run) or shelves.get(posixpath.normpath(run)):
                labels = shelf.labels(plugin)
                for tag in labels if tags is None else filter(labels.__contains__, tags):
                    yield run, tag, shelf, tag, labels[tag]
                if plugin == SCALARS and self._shows_adopted(runs, tags):
                    yield from (x for x in self._adopted(run) if tags is None or x[1] in tags)

    def _shows_adopted(self, runs: Any, tags: Any) -> bool:
        """Only by name, as when the table of hparams draws a metric. No listing has them here."""
        return runs is not None and tags is not None

    def _adopted(self, run: str) -> Iterator[Found]:
        """The metrics that torch's `add_hparams` has put into a sub-run."""
        shelves, parent = self.library.shelves, posixpath.normpath(run)
        if child := shelves.get(self.library.adopters.get(parent, "")):
            for tag, label in child.labels(SCALARS).items():
                yield (
                    run,
                    free_name(tag, shelves[parent].labels(SCALARS), "hparams/"),
                    child,
                    tag,
                    label,
                )


def _count(asked: int) -> int:
    """A plugin that asks for one means the last."""
    return sys.maxsize if unsampled.get() and asked > 1 else asked


def listing(class_: Any, label: Label, **more: int) -> Any:
    """No plugin looks at the highest step or time."""
    texts = {"display_name": label.display_name, "description": label.description}
    return class_(max_step=0, max_wall_time=0, plugin_content=label.content, **texts, **more)
