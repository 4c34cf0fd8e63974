"""One run, as TensorBoard's plugins know data: by plugin and tag, as scalars, tensors or blobs."""

from __future__ import annotations

import abc
import functools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from eventio.arrays import Array
from eventio.errors import warn
from eventio.kinds.entry import Entry
from eventio.kinds.scalar import Scalar
from eventio.model.contents import Key
from eventio.model.run import Run
from eventio.model.series import Series, changed, take
from eventio.model.table import Table
from eventio.model.training import Training
from eventio.model.values import Entries
from eventio.queries.axes import along, is_tag
from eventio.queries.sampling import sample, sample_for_smoothing
from eventio.queries.thinning import evenly
from eventio.showing.charts import axis_words
from eventio.showing.viewer import forms
from eventio.text import count, some

SCALARS = forms.PLUGIN_OF_KIND[Scalar.kind]


class Label(NamedTuple):
    display_name: str = ""
    description: str = ""
    content: bytes = b""  # of the plugin's metadata
    length: int = 0  # of the longest sequence of blobs


class Served(abc.ABC):
    """What TensorBoard shows as a run: a real one, or a group's mean."""

    start_time: float | None = None

    @property
    @abc.abstractmethod
    def plugins(self) -> set[str]: ...

    @abc.abstractmethod
    def labels(self, plugin: str) -> dict[str, Label]:
        """Return the tags that a plugin has here, each with its label."""

    @abc.abstractmethod
    def points(self, tag: str, count: int) -> Series:
        """Return about so many of a scalar's points and all that stand out, or with 1 its last."""

    @abc.abstractmethod
    def tensors(self, plugin: str, tag: str, count: int) -> Iterator[tuple[int, float, Array]]: ...


class _PluginTag(NamedTuple):
    """The entries that a plugin has under one tag."""

    label: Label
    entries: Entries
    rows: Array


class ServedRun(Served):
    """A real run. It keeps only where the values are, and reads them for each request."""

    def __init__(self, run: Run, training: Training, x: str) -> None:
        self._x = x
        self.run, self._training, self._limits = run, training, run.source.limits
        self.start_time = next((file.began for file in run.files if file.began), None)
        self._tags: dict[str, dict[str, _PluginTag]] = {}  # by plugin
        self._labels: dict[str, dict[str, Label]] = {}

    @functools.cached_property
    def plugins(self) -> set[str]:
        kinds = {kind for kind, _ in self.run.keys}
        return {forms.PLUGIN_OF_KIND[kind] for kind in kinds & forms.PLUGIN_OF_KIND.keys()}

    def labels(self, plugin: str) -> dict[str, Label]:
        if plugin not in self._labels:
            if plugin == SCALARS:
                tags = (tag for kind, tag in self.run.keys if kind == Scalar.kind)
                self._labels[plugin] = {tag: self._scalar_label(tag) for tag in tags}
            else:
                self._labels[plugin] = {tag: x.label for tag, x in self._tags_of(plugin).items()}
        return self._labels[plugin]

    def _scalar_label(self, tag: str) -> Label:
        """TensorBoard draws no marks, so a joined training's are named in the description."""
        display_name, description = self.run.description([tag])
        jobs, parent, _ = self._training.lineage
        if parent or len(jobs) > 1:
            marks = self._training.marks(Key(Scalar.kind, tag, tag).in_part(self.run.part))
            steps = "".join(f" A {what} at step {step:,}." for step, what in marks)
            description = f"{description}\n\nFrom {count(len(jobs), 'job')}.{steps}".strip()
        if self._x != "step":
            description = f"{description}\n\nThe x axis is {axis_words(self._x)}.".strip()
        return Label(display_name, description)

    def points(self, tag: str, count: int) -> Series:
        series = self.run.series(self.run.keys[Scalar.kind, tag][0])
        if self._x != "step":
            in_training = changed(series, run=self._training.name, part=self.run.part)
            series = placed(in_training, self._training, self._x)
        return take(
            series, slice(-1, None) if count == 1 else sample_for_smoothing(series.values, count)
        )

    def tensors(self, plugin: str, tag: str, count: int) -> Iterator[tuple[int, float, Array]]:
        _, entries, rows = self._tags_of(plugin)[tag]
        if count == 1:
            rows = rows[-1:]
        elif plugin == forms.PLUGIN_OF_KIND["histogram"]:
            rows = rows[sample(entries.magnitudes[rows], count)]
        else:
            rows = rows[evenly(len(rows), count)]
        for entry in entries.read(rows):
            yield entry.step, entry.wall_time, forms.tensor_of(entry, self._limits)

    def sizes(self, plugin: str, tag: str) -> Array:
        """Return the stored size of each of a tag's entries, without reading any."""
        _, entries, rows = self._tags_of(plugin)[tag]
        return entries.sizes[rows]

    def sequences(self, plugin: str, tag: str) -> Iterator[tuple[int, float, int, str]]:
        """Yield each entry's step, time and number of blobs, and a name that a refresh keeps."""
        _, entries, rows = self._tags_of(plugin)[tag]
        for row in rows[entries.steps[rows].argsort(kind="stable")].tolist():
            length = forms.length_of(plugin, int(entries.counts[row]))
            yield (
                int(entries.steps[row]),
                float(entries.wall_times[row]),
                length,
                _name(entries, row),
            )

    def blobs(self, plugin: str, tag: str, step: int, name: str) -> list[bytes]:
        """Read the blobs of an entry that `sequences` named. There are none if it has gone."""
        if tag not in self._tags_of(plugin):
            return []
        _, entries, rows = self._tags_of(plugin)[tag]
        found = [row for row in rows[entries.steps[rows] == step] if _name(entries, row) == name]
        return [x for entry in entries.read(found[:1]) for x in forms.blobs_of(entry, self._limits)]

    def _tags_of(self, plugin: str) -> dict[str, _PluginTag]:
        if plugin not in self._tags:
            if plugin in forms.GRAPH_PLUGINS:
                self._tags |= self._graphs()
            else:
                self._tags[plugin] = dict(self._plain_tags(plugin))
        return self._tags[plugin]

    def _entries(self, plugin: str) -> Iterator[tuple[str, Entries]]:
        """Yield the entries of each stored tag whose kind is the plugin's.

        Texts and tables under one tag come together, since TensorBoard cannot tell them apart.
        """
        series: dict[tuple[str, str], list[Key]] = {}
        for (kind, _), keys in self.run.keys.items():
            if forms.PLUGIN_OF_KIND.get(kind) == plugin:
                for key in keys:
                    sort = "text" if kind == "table" else kind
                    series.setdefault((sort, key.stored_tag), []).append(key)
        for (_, tag), keys in series.items():
            if len(entries := self.run.entries(keys)):
                yield tag, entries

    def _plain_tags(self, plugin: str) -> Iterator[tuple[str, _PluginTag]]:
        for tag, entries in self._entries(plugin):
            content = forms.CONTENT_OF_PLUGIN.get(plugin)
            if content is None:
                content = _content(next(entries.read([0])))
            length = forms.length_of(plugin, int(entries.counts.max()))
            label = Label(*self.run.description([tag]), content, length)
            yield tag, _PluginTag(label, entries, np.arange(len(entries)))

    def _graphs(self) -> dict[str, dict[str, _PluginTag]]:
        """Sort the graphs among five plugins, by reading the one at each tag's highest step."""
        tags: dict[str, dict[str, _PluginTag]] = {plugin: {} for plugin in forms.GRAPH_PLUGINS}
        for _, entries in self._entries(forms.GRAPHS):
            rows = entries.steps.argsort(kind="stable")[::-1]
            for row, entry in zip(rows, entries.read(rows), strict=True):
                if home := forms.graph_home(entry):
                    label = Label(content=_content(entry), length=1)
                    tags[home[0]][home[1]] = _PluginTag(label, entries, np.array([row]))
                    break
        return tags


def placed(series: Series, training: Training, x: str) -> Series:
    """Return a training's series along an axis, or with no points if the training lacks that."""
    table = training.ask(_table_of)
    if is_tag(x) and not _has_tag(training, x):
        return take(series, slice(0))
    return next(iter(along(table, [series], x)), take(series, slice(0)))


def warn_of_runs_without(trainings: Iterable[Training], x: str) -> None:
    if lacking := [y.name for y in trainings if not _has_tag(y, x)]:
        warn(f"runs without the tag {x!r} have no points until they log it: {some(lacking)}")


def _has_tag(training: Training, x: str) -> bool:
    return any(x in (y.tag, y.own_tag) for y in training.ask(_table_of).series.values())


def _table_of(training: Training) -> Table:
    series = {(training.name, tag): x for tag, x in training.series(Scalar.kind).items()}
    return Table(series, {}, spans={training.name: training.spans})


def _content(entry: Entry) -> bytes:
    return entry.metadata.plugin_data.content


def _name(entries: Entries, row: int) -> str:
    place = entries.place(row)
    return f"{place.checksum.hex()}.{place.position}"
