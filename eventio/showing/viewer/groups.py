"""A group of seeds as one more run in TensorBoard, with its band as a margin chart."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping

import numpy as np

from eventio.arrays import Array
from eventio.kinds import custom_scalars
from eventio.kinds.scalar import Scalar
from eventio.model.series import Series, take
from eventio.model.snapshot import Snapshot
from eventio.model.table import Table
from eventio.model.training import Training
from eventio.queries.grouping import Group, group_parts, mixed_words
from eventio.queries.reduction import reduce_groups
from eventio.queries.statistics import BAND_NAMES
from eventio.showing.charts import Drawing, Line, band_line, seeds_words
from eventio.showing.viewer.served import SCALARS, Label, Served, placed
from eventio.text import free_name

_LAYOUTS = "custom_scalars"
_BAND_PARTS = "lower", "upper", "runs"


def served_groups(
    snapshot: Snapshot, how: Drawing, known: Mapping[str, Served]
) -> dict[str, Served]:
    """Return a run for each group. One whose trainings are unchanged keeps what it has reduced."""
    if not (how.is_grouped and snapshot.runs):
        return {}
    outline = _tags_only(snapshot)
    by_run: dict[str, list[Series]] = {}
    for series in outline.series.values():
        by_run.setdefault(series.own_run, []).append(series)
    band, served = how.band or "std", dict[str, Served]()
    for group_name, group in group_parts(outline, how.by).items():
        name = free_name(
            f"{group_name}/{'median' if band == 'iqr' else 'mean'}", snapshot.runs, "~"
        )
        members = [series for run in group.runs for series in by_run[run]]
        trainings = {series.run: snapshot.trainings[series.run] for series in members}
        before = known.get(name)
        is_same = isinstance(before, ServedGroup) and before.trainings == trainings
        served[name] = (
            before if before and is_same else ServedGroup(group, members, trainings, band, how.x)
        )
    return served


def _tags_only(snapshot: Snapshot) -> Table:
    """Return a table by training that has every scalar tag, but none of their points."""
    table, nothing = snapshot.empty_table(snapshot.runs), np.empty(0)
    for name, run in snapshot.runs.items():
        tags = (tag for kind, tag in run.keys if kind == Scalar.kind)
        table.series |= {(name, tag): Series(name, tag, nothing, nothing, nothing) for tag in tags}
    return table.by_training()


class ServedGroup(Served):
    """A group of seeds, served as one run. Each tag is reduced when it is first asked for."""

    start_time = 0.0  # which lists the groups first, side by side, in different colours

    def __init__(
        self, group: Group, members: list[Series], trainings: dict[str, Training], band: str, x: str
    ) -> None:
        self.trainings, self._group, self._band, self._x = trainings, group, band, x
        self._members: dict[str, list[Series]] = {}  # by the tag as it was logged
        for series in members:
            self._members.setdefault(series.own_tag, []).append(series)
        self._lines: dict[tuple[str, int], Line | None] = {}

    @property
    def plugins(self) -> set[str]:
        return {SCALARS, _LAYOUTS}

    @functools.cached_property
    def _tags(self) -> dict[str, tuple[str, str]]:
        """For each tag that is served: the members' tag, and which part of its band it is."""
        own = sorted(self._members)
        parts = {_band_tag(tag, part): (tag, part) for tag in own for part in _BAND_PARTS}
        return parts | {name: (tag, "") for tag in own for name in (tag, _middle_tag(tag))}

    @functools.cached_property
    def _labels(self) -> dict[str, dict[str, Label]]:
        scalars = {}
        for tag, (own_tag, _) in self._tags.items():
            seeds = seeds_words(len(self._members[own_tag]), self._group.size)
            words = BAND_NAMES[self._band], f"over {seeds}", mixed_words(self._group.mixed)
            scalars[tag] = Label(description=", ".join(filter(None, words)))
        return {SCALARS: scalars, _LAYOUTS: {custom_scalars.TAG: Label()}}

    def labels(self, plugin: str) -> dict[str, Label]:
        return self._labels.get(plugin, {})

    def points(self, tag: str, count: int) -> Series:
        own_tag, part = self._tags[tag]
        if (own_tag, count) not in self._lines:  # a margin chart needs all at the same steps
            self._lines[own_tag, count] = self._reduce(own_tag, count)
        if (line := self._lines[own_tag, count]) is None:
            return Series("", tag, *[np.empty(0)] * 3)
        assert line.counts is not None
        lower, upper = (np.where(line.counts > 1, edge, line.y) for edge in line.bands[0])
        values = {"": line.y, "lower": lower, "upper": upper, "runs": line.counts}[part]
        times = np.fmax.accumulate(line.wall_times)  # a mean time falls when a late seed drops out
        series = Series("", tag, line.x, values, times)
        series = take(series, ~np.isnan(line.wall_times))  # no seed reaches the other positions
        return take(series, slice(-1, None)) if count == 1 else series

    def _reduce(self, tag: str, count: int) -> Line | None:
        seeds = [x for member in self._members[tag] if (x := self._with_points(member))]
        if not seeds:
            return None
        lineages = {name: training.lineage for name, training in self.trainings.items()}
        reduced = reduce_groups(seeds, {"": self._group}, None, self._x, lineages)
        return band_line(reduced, ("", tag), self._band).sampled(max(count, 2))

    def _with_points(self, member: Series) -> Series | None:
        training = self.trainings[member.run]
        series = training.series(Scalar.kind).get(member.tag)
        return series and placed(series, training, self._x) if self._x != "step" else series

    def tensors(self, plugin: str, tag: str, count: int) -> Iterator[tuple[int, float, Array]]:
        charts = {
            tag: ["Margin", [_middle_tag(tag), _band_tag(tag, "lower"), _band_tag(tag, "upper")]]
            for tag in sorted(self._members)
        }
        yield 0, 0.0, np.array(custom_scalars.serialise({BAND_NAMES[self._band]: charts}), object)


def _band_tag(tag: str, part: str) -> str:
    """Return the tag of a band's part. TensorBoard folds its prefix away, after the others."""
    return f"~band/{tag}/{part}"


def _middle_tag(tag: str) -> str:
    """Return the tag of a chart's line. The page takes what follows a "(" for the run's name."""
    return _band_tag(tag.replace("(", "（").replace(")", "）"), "middle") if "(" in tag else tag
