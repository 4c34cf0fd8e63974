"""A group of seeds as one more run, with its band as a margin chart."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from eventio.arrays import Array
from eventio.kinds import custom_scalars
from eventio.loading.loader import Tree
from eventio.queries.axes import Placed, ascending
from eventio.queries.frames import free_name
from eventio.queries.grouping import By, group_runs
from eventio.queries.sampling import sample_band
from eventio.queries.statistics import (
    BAND_NAMES,
    are_aligned,
    at_their_points,
    band_of,
    on_grid_with_spikes,
)
from eventio.showing.viewer.shelves import SCALARS, Label, Points, RunShelf, Shelf
from eventio.text import count as counted

_LAYOUTS = "custom_scalars"
_PARTS = "lower", "upper", "runs"
_LARGEST_GRID = 100_000


@dataclass(frozen=True, slots=True)
class Grouping:
    by: By
    band: str

    def shelves(self, runs: dict[str, RunShelf], tree: Tree) -> dict[str, GroupShelf]:
        with_scalars = [name for name, run in runs.items() if SCALARS in run.plugins]
        middle = "median" if self.band == "iqr" else "mean"
        return {
            free_name(f"{group}/{middle}", runs, "~"): GroupShelf(
                [runs[x] for x in names], self.band
            )
            for group, names in group_runs(with_scalars, tree.hparams, self.by).items()
        }


class GroupShelf(Shelf):
    """Each tag is reduced when it is first asked for."""

    start_time = 0.0  # which lists the groups first, side by side, in different colours

    def __init__(self, members: list[RunShelf], band: str) -> None:
        self.members, self._band = members, band
        self._reduced: dict[tuple[str, int], list[Array]] = {}

    @property
    def plugins(self) -> set[str]:
        return {SCALARS, _LAYOUTS}

    @functools.cached_property
    def _tags(self) -> dict[str, tuple[str, int]]:
        """Each with the members' tag, and which column of its reduction it is."""
        own = sorted({tag for member in self.members for tag in member.labels(SCALARS)})
        parts = {_part(tag, x): (tag, n) for tag in own for n, x in enumerate(_PARTS, 1)}
        return parts | {tag: (tag, 0) for tag in own}

    @functools.cached_property
    def _labels(self) -> dict[str, dict[str, Label]]:
        words = f"{BAND_NAMES[self._band]}, over up to {counted(len(self.members), 'run')}"
        scalars = dict.fromkeys(self._tags, Label(description=words))
        return {SCALARS: scalars, _LAYOUTS: {custom_scalars.TAG: Label()}}

    def labels(self, plugin: str) -> dict[str, Label]:
        return self._labels.get(plugin, {})

    def points(self, tag: str, count: int) -> Points:
        tag, column = self._tags[tag]
        if (tag, count) not in self._reduced:
            self._reduced[tag, count] = self._reduce(tag, count)
        steps, times, *columns = self._reduced[tag, count]
        return steps, times, columns[column]

    def _reduce(self, tag: str, count: int) -> list[Array]:
        """A margin chart needs its three curves at the same steps."""
        found = (x.curve(tag) for x in self.members if tag in x.labels(SCALARS))
        curves = [ascending(Placed("", x, y, times), "step") for x, times, y in found if len(x)]
        if not curves:
            return [np.empty(0)] * (3 + len(_PARTS))
        if are_aligned(curves):
            result = at_their_points(curves)
        else:
            size = min(max(2, *(len(x.x) for x in curves)), _LARGEST_GRID)
            result = on_grid_with_spikes(curves, size)
        middle, *edges = band_of(result, self._band)
        edges = [np.where(result.count > 1, edge, middle) for edge in edges]
        rows = (
            np.arange(len(middle))[-1:]
            if count == 1
            else sample_band(middle, edges, result.count, count)
        )
        rows = rows[result.wall_times[rows] == result.wall_times[rows]]  # no run reaches the others
        times = np.fmax.accumulate(result.wall_times)  # a mean falls when a late run drops out
        return [x[rows] for x in (result.steps, times, middle, *edges, result.count)]

    def tensors(self, plugin: str, tag: str, count: int) -> Iterator[tuple[int, float, Array]]:
        own = (name for name, (_, column) in self._tags.items() if not column)
        charts = {x: ["Margin", [x, _part(x, "lower"), _part(x, "upper")]] for x in own}
        yield 0, 0.0, np.array(custom_scalars.serialise({BAND_NAMES[self._band]: charts}), object)


def _part(tag: str, name: str) -> str:
    """They share a prefix, under which TensorBoard folds them away, after the others."""
    return f"~band/{tag}/{name}"
