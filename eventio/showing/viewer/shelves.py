"""One run, as TensorBoard's plugins know data: by plugin and tag, as scalars, tensors or blobs."""

from __future__ import annotations

import abc
import functools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from eventio.arrays import Array
from eventio.kinds.entry import Entry
from eventio.loading.curves import Addresses
from eventio.loading.holdings import Holdings
from eventio.loading.loader import Tree
from eventio.loading.stored import EntryReader
from eventio.queries.sampling import sample
from eventio.queries.thinning import evenly
from eventio.showing.viewer import forms

SCALARS = forms.PLUGIN_OF_KIND["scalar"]

Points = tuple[Array, Array, Array]  # steps, times and numbers


class Label(NamedTuple):
    display_name: str = ""
    description: str = ""
    content: bytes = b""  # of the plugin's metadata
    length: int = 0  # of the longest sequence of blobs


class Shelf(abc.ABC):
    start_time: float | None = None

    @property
    @abc.abstractmethod
    def plugins(self) -> set[str]: ...

    @abc.abstractmethod
    def labels(self, plugin: str) -> dict[str, Label]:
        """By tag."""

    @abc.abstractmethod
    def points(self, tag: str, count: int) -> Points:
        """About so many of a scalar's, and all that stand out."""

    @abc.abstractmethod
    def tensors(self, plugin: str, tag: str, count: int) -> Iterator[tuple[int, float, Array]]: ...


class Stack(NamedTuple):
    """The entries that a plugin has under a tag."""

    label: Label
    addresses: Addresses
    rows: Array


class RunShelf(Shelf):
    """It keeps where values are, and reads them for each request."""

    def __init__(self, run: Holdings, tree: Tree) -> None:
        self.run, self._lock, self._limits = run, tree.lock, tree.request.limits
        self.start_time = next((index.began for index in run.indexes if index.began), None)
        self._stacks: dict[str, dict[str, Stack]] = {}  # by plugin
        self._labels: dict[str, dict[str, Label]] = {}
        self._lasts: dict[str, Points] = {}
        with self._lock:
            self._series = list(run.series)

    @functools.cached_property
    def plugins(self) -> set[str]:
        kinds = {kind for kind, _ in self._series}
        return {forms.PLUGIN_OF_KIND[kind] for kind in kinds & forms.PLUGIN_OF_KIND.keys()}

    @functools.cached_property
    def _scalar_labels(self) -> dict[str, Label]:
        with self._lock:
            tags = (tag for kind, tag in self._series if kind == "scalar")
            return {tag: Label(*self.run.description([tag])) for tag in tags}

    def labels(self, plugin: str) -> dict[str, Label]:
        if plugin == SCALARS:
            return self._scalar_labels
        if plugin not in self._labels:
            self._labels[plugin] = {tag: x.label for tag, x in self._stacks_of(plugin).items()}
        return self._labels[plugin]

    def curve(self, tag: str) -> Points:
        with self._lock:
            return self.run.curve(tag)[:3]

    def points(self, tag: str, count: int) -> Points:
        if count == 1 and tag in self._lasts:
            return self._lasts[tag]
        steps, times, numbers = self.curve(tag)
        rows = np.arange(len(steps))[-1:] if count == 1 else sample(numbers, count)
        points = steps[rows], times[rows], numbers[rows]
        return self._lasts.setdefault(tag, points) if count == 1 else points

    def tensors(self, plugin: str, tag: str, count: int) -> Iterator[tuple[int, float, Array]]:
        _, addresses, rows = self._stacks_of(plugin)[tag]
        if count == 1:
            rows = rows[-1:]
        elif plugin == forms.PLUGIN_OF_KIND["histogram"]:
            rows = rows[sample(addresses.entries.magnitudes[rows], count)]
        else:
            rows = rows[evenly(len(rows), count)]
        for entry in self._entries(addresses, rows):
            yield entry.step, entry.wall_time, forms.tensor_of(entry, self._limits)

    def sequences(self, plugin: str, tag: str) -> Iterator[tuple[int, float, int, str]]:
        """Each step, time and length, with a name that stays while the log grows."""
        _, addresses, rows = self._stacks_of(plugin)[tag]
        entries = addresses.entries
        for row in rows[entries.steps[rows].argsort(kind="stable")].tolist():
            length = forms.length_of(plugin, int(entries.counts[row]))
            yield int(entries.steps[row]), float(entries.times[row]), length, _name(addresses, row)

    def blobs(self, plugin: str, tag: str, step: int, name: str) -> list[bytes]:
        """Empty if the log no longer holds it."""
        if not (stack := self._stacks_of(plugin).get(tag)):
            return []
        _, addresses, rows = stack
        found = [
            x for x in rows[addresses.entries.steps[rows] == step] if _name(addresses, x) == name
        ]
        return [
            x for y in self._entries(addresses, found[:1]) for x in forms.blobs_of(y, self._limits)
        ]

    def _entries(self, addresses: Addresses, rows: Iterable[int]) -> Iterator[Entry]:
        with self._lock:
            reader = EntryReader(self.run.stored_files, self._limits)
        return (reader.at(addresses.place(row)) for row in rows)

    def _stacks_of(self, plugin: str) -> dict[str, Stack]:
        if plugin not in self._stacks:
            if plugin in forms.GRAPH_PLUGINS:
                self._stacks |= self._graphs()
            else:
                self._stacks[plugin] = dict(self._stack_up(plugin))
        return self._stacks[plugin]

    def _addresses(self, plugin: str) -> list[tuple[str, Addresses]]:
        with self._lock:
            run = self.run.as_it_is_now()
            series = (x for x in self._series if forms.PLUGIN_OF_KIND.get(x[0]) == plugin)
            found = (pair for x in series for pair in run.addresses(*x).items())
            return [(tag, x) for tag, x in found if len(x.entries.steps)]

    def _stack_up(self, plugin: str) -> Iterator[tuple[str, Stack]]:
        for tag, addresses in self._addresses(plugin):
            content = forms.CONTENT_OF_PLUGIN.get(plugin)
            if content is None:
                content = next(self._entries(addresses, [0])).metadata.plugin_data.content
            counts = addresses.entries.counts
            length = forms.length_of(plugin, int(counts.max()))
            label = Label(*self.run.description([tag]), content, length)
            yield tag, Stack(label, addresses, np.arange(len(counts)))

    def _graphs(self) -> dict[str, dict[str, Stack]]:
        """Only an entry tells which of five plugins it is for. Each shows the highest step."""
        stacks: dict[str, dict[str, Stack]] = {plugin: {} for plugin in forms.GRAPH_PLUGINS}
        for _, addresses in self._addresses(forms.GRAPHS):
            rows = addresses.entries.steps.argsort(kind="stable")[::-1]
            for row, entry in zip(rows, self._entries(addresses, rows), strict=True):
                if home := forms.graph_home(entry):
                    label = Label(content=entry.metadata.plugin_data.content, length=1)
                    stacks[home[0]][home[1]] = Stack(label, addresses, np.array([row]))
                    break
        return stacks


def _name(addresses: Addresses, row: int) -> str:
    place = addresses.place(row)
    return f"{place.checksum.hex()}.{place.position}"
