"""TensorBoard's `DataProvider` over live logs. It knows one experiment, whatever its id."""

from __future__ import annotations

import base64
import contextvars
import json
import sys
from collections.abc import Callable, Iterator
from typing import Any

from tensorboard import errors
from tensorboard.data import provider

from eventio.errors import StorageError
from eventio.model.series import Series
from eventio.showing.viewer.live_logs import LiveLogs
from eventio.showing.viewer.served import Label, Served, ServedRun
from eventio.text import encodable

HPARAMS = "hparams"

ByRunAndTag = dict[str, dict[str, Any]]

unsampled = contextvars.ContextVar("unsampled", default=False)  # of the request being served


class Provider(provider.DataProvider):
    def __init__(self, logs: LiveLogs) -> None:
        self.logs = logs

    def experiment_metadata(self, ctx: Any = None, *, experiment_id: str) -> Any:
        return provider.ExperimentMetadata(data_location=encodable(self.logs.description))

    def list_plugins(self, ctx: Any = None, *, experiment_id: str) -> list[str]:
        plugins = {plugin for served in self.logs.served.values() for plugin in served.plugins}
        return sorted(plugins | ({HPARAMS} if self.logs.snapshot.hparams else set()))

    def list_runs(self, ctx: Any = None, *, experiment_id: str) -> list[Any]:
        return [provider.Run(name, name, x.start_time) for name, x in self.logs.served.items()]

    def list_scalars(self, ctx: Any = None, *, plugin_name: str, **query: Any) -> ByRunAndTag:
        return self._list(plugin_name, query, provider.ScalarTimeSeries)

    def list_tensors(self, ctx: Any = None, *, plugin_name: str, **query: Any) -> ByRunAndTag:
        return self._list(plugin_name, query, provider.TensorTimeSeries)

    def list_blob_sequences(
        self, ctx: Any = None, *, plugin_name: str, **query: Any
    ) -> ByRunAndTag:
        def describe(run: str, served: Served, tag: str, label: Label) -> Any:
            return listing(provider.BlobSequenceTimeSeries, label, max_length=label.length)

        return self._each(plugin_name, query, describe)

    def read_scalars(
        self, ctx: Any = None, *, plugin_name: str, downsample: int, **query: Any
    ) -> ByRunAndTag:
        count = _count(downsample)
        return self._each(
            plugin_name, query, lambda _, served, tag, __: self._data(served.points(tag, count))
        )

    def read_last_scalars(self, ctx: Any = None, **query: Any) -> ByRunAndTag:
        found = self.read_scalars(downsample=1, **query)
        return {run: {tag: x[-1] for tag, x in tags.items() if x} for run, tags in found.items()}

    def read_tensors(
        self, ctx: Any = None, *, plugin_name: str, downsample: int, **query: Any
    ) -> ByRunAndTag:
        def read(run: str, served: Served, tag: str, label: Label) -> list[Any]:
            return [
                provider.TensorDatum(*x)
                for x in served.tensors(plugin_name, tag, _count(downsample))
            ]

        return self._each(plugin_name, query, read)

    def read_blob_sequences(
        self, ctx: Any = None, *, plugin_name: str, **query: Any
    ) -> ByRunAndTag:
        """Return the blobs' keys for every step. Keys are cheap, so nothing is sampled."""

        def read(run: str, served: Served, tag: str, label: Label) -> list[Any]:
            assert isinstance(served, ServedRun)
            data = []
            for step, time, length, name in served.sequences(plugin_name, tag):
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
            served = self.logs.served[run]
            return (served.blobs(*address) if isinstance(served, ServedRun) else [])[int(index)]
        except (ValueError, TypeError, LookupError, OverflowError, StorageError):
            raise errors.NotFoundError("the logs hold no such value") from None

    def _data(self, points: Series) -> list[Any]:
        columns = points.steps, points.wall_times, points.values
        return list(map(provider.ScalarDatum, *(column.tolist() for column in columns)))

    def _list(self, plugin: str, query: dict[str, Any], class_: Any) -> ByRunAndTag:
        return self._each(plugin, query, lambda _, __, ___, label: listing(class_, label))

    def _each(
        self, plugin: str, query: dict[str, Any], make: Callable[[str, Served, str, Label], Any]
    ) -> ByRunAndTag:
        wanted = query.get("run_tag_filter") or provider.RunTagFilter()
        found: ByRunAndTag = {}
        try:
            for run, served, tag, label in self._series(plugin, wanted.runs, wanted.tags):
                found.setdefault(run, {})[tag] = make(run, served, tag, label)
        except StorageError as error:  # a file has changed under us, which the next update mends
            raise errors.NotFoundError(str(error)) from None
        return found

    def _series(
        self, plugin: str, runs: Any, tags: Any
    ) -> Iterator[tuple[str, Served, str, Label]]:
        all_served = self.logs.served
        for run in all_served if runs is None else runs:
            if served := all_served.get(run):
                labels = served.labels(plugin)
                for tag in labels if tags is None else filter(labels.__contains__, tags):
                    yield run, served, tag, labels[tag]


def _count(asked: int) -> int:
    """Return how many points to serve. A plugin that asks for one means the last."""
    return sys.maxsize if unsampled.get() and asked > 1 else asked


def listing(class_: Any, label: Label, **more: int) -> Any:
    """Describe a tag to TensorBoard. No plugin looks at its highest step or time."""
    texts = {"display_name": label.display_name, "description": label.description}
    return class_(max_step=0, max_wall_time=0, plugin_content=label.content, **texts, **more)
