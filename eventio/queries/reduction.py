"""Statistics over groups of runs."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np

from eventio.arrays import Array
from eventio.errors import InputError, UnknownNameError, warn
from eventio.kinds.scalar.series import Curve
from eventio.model.selection import Names
from eventio.queries.axes import Placed, ascending
from eventio.queries.frames import Columns, Tabular, joined, repeated
from eventio.queries.statistics import (
    BAND_NAMES,
    DEFAULT_GRID,
    Band,
    Statistics,
    all_at_once,
    are_aligned,
    at_their_points,
    band_of,
    checked_grid,
    on_grid,
    on_grid_with_spikes,
)
from eventio.storage import PathLike, StorageOptions
from eventio.text import folder_path, html_table, no_such
from eventio.writing.methods.scalars import write_curves
from eventio.writing.writer import SummaryWriter

STATISTICS = ("mean", "std", "min", "max", "median", "count")
ALL_STATISTICS = (*STATISTICS, "sem", "iqm")

_ROWS_IN_NOTEBOOK = 30
_SHARED_POINTS = 1 << 16

Key = tuple[str, str]


class Reduction(Tabular, Mapping[Key, Statistics]):
    """`reduction[group, tag]` is a `Statistics`. `groups` lists each group's runs."""

    # These are on the class too, for the reductions that 0.1.0 pickled.
    _x = "step"
    _interpolated: frozenset[Key] = frozenset()
    _misaligned: Mapping[Key, list[Placed]] = MappingProxyType({})  # kept for a plot to align
    _sizes: Mapping[Key, int] = MappingProxyType({})  # how many runs have the tag
    _diverged: Mapping[Key, list[str]] = MappingProxyType({})

    def __init__(self, results: dict[Key, Statistics], groups: dict[str, list[str]]) -> None:
        self._results, self.groups = results, groups

    def __getitem__(self, key: tuple[str, str]) -> Statistics:
        if key in self._results:
            return self._results[key]
        raise UnknownNameError(no_such("group and tag", str(key), map(str, self)))

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def write(
        self,
        path: PathLike,
        statistics: str | Sequence[str] = STATISTICS,
        *,
        band: Band | None = None,
        storage_options: StorageOptions = None,
    ) -> None:
        """Write a new log folder with a run `<group>/<statistic>` for each statistic.

        With `band`, a run `<band> band/<group>` draws it among TensorBoard's custom scalars.
        """
        from eventio.storage.staging import staged_folder
        from eventio.writing.drafts import draft_writer

        names = [statistics] if isinstance(statistics, str) else list(dict.fromkeys(statistics))
        for name in set(names) - set(ALL_STATISTICS):
            raise InputError(no_such("statistic", name, ALL_STATISTICS))
        if self._x != "step" and any((np.diff(x.steps) == 0).any() for x in self.values()):
            warn(f"steps are whole numbers, so some positions along {self._x!r} are left out")
        with staged_folder(path, storage_options) as draft:
            for group, keys in itertools.groupby(self, lambda key: key[0]):
                results = {tag: self[group, tag] for _, tag in keys}
                curves = {tag: _curve_maker(tag, x) for tag, x in results.items()}
                for name in names:
                    with draft_writer(draft / folder_path(group) / name) as writer:
                        write_curves(
                            writer, (curves[tag](getattr(x, name)) for tag, x in results.items())
                        )
                if band:  # side by side, TensorBoard gives these runs different colours
                    with draft_writer(draft / f"{band} band" / folder_path(group)) as writer:
                        _write_bands(writer, results, band)

    def plot(self, tags: Names = None, *, band: Band = "std", **style: Any) -> Any:
        """As `ScalarTable.plot`."""
        from eventio.showing import charts, figures

        return figures.draw(charts.of_reduction(self, tags, band), **style)

    def _columns(self) -> Columns:
        results = list(self.values())
        counts = np.array([len(x.steps) for x in results], np.intp)
        along_x = self._interpolated or self._x != "step"
        return {
            "group": repeated([group for group, _ in self], counts),
            "tag": repeated([tag for _, tag in self], counts),
            "step": joined([x.steps for x in results], np.int64),
            **({"x": joined([x.x for x in results], float)} if along_x else {}),
            **{name: joined([getattr(x, name) for x in results], float) for name in STATISTICS},
        }

    def __repr__(self) -> str:
        return f"Reduction({len(self.groups):,} groups, {len({tag for _, tag in self}):,} tags)"

    def _repr_html_(self) -> str:
        rows = (
            (*key, x.steps[-1], *(getattr(x, name)[-1].item() for name in STATISTICS))
            for key, x in itertools.islice(self.items(), _ROWS_IN_NOTEBOOK)
        )
        return html_table(["group", "tag", "last step", *STATISTICS], rows, repr(self))


def _curve_maker(tag: str, result: Statistics) -> Callable[[Array], Curve]:
    """For any statistic's values: those that are nearest to each whole step."""
    order = np.lexsort((abs(result.x - result.steps), result.steps))
    rows = order[np.append(True, np.diff(result.steps) != 0)]
    steps, times = result.steps[rows], result.wall_times[rows]
    times = np.where(np.isfinite(times), times, 0)
    return lambda values: Curve(tag, values[rows], steps.astype(np.int64, copy=False), times, True)


def _write_bands(writer: SummaryWriter, results: dict[str, Statistics], band: str) -> None:
    charts, curves = {}, []
    for tag, result in results.items():
        middle, *edges = band_of(result, band)
        tags = [f"{part}/{tag}" for part in ("middle", "lower", "upper")]
        for name, values in zip(tags, (middle, *edges), strict=True):
            curves.append(_curve_maker(name, result)(np.where(result.count > 1, values, middle)))
        charts[tag] = ["Margin", tags]
    write_curves(writer, curves)
    writer.add_custom_scalars({BAND_NAMES[band]: charts})


def reduce(
    curves: list[tuple[str, Placed]],
    groups: dict[str, list[str]],
    grid: Any,
    x: str,
    spikes: bool = False,
) -> Reduction:
    """`curves` come with their tags. With no grid, steps stay as they are, aligned or not.

    With `spikes`, runs are aligned even then, on a grid that has their spikes.
    """
    grid = None if grid is None else checked_grid(grid)
    group_of = {run: group for group, runs in groups.items() for run in runs}
    by_group: dict[str, dict[str, list[Placed]]] = {group: {} for group in groups}
    for tag, curve in curves:
        if curve.run in group_of:
            by_group[group_of[curve.run]].setdefault(tag, []).append(curve)
    members = {(group, tag): y[tag] for group, y in by_group.items() for tag in sorted(y)}
    done = _short_aligned(members) if grid is None else {}
    rest = {key: [ascending(z, x) for z in y] for key, y in members.items() if key not in done}
    uneven = {key: y for key, y in rest.items() if grid is not None or not are_aligned(y)}
    interpolated = frozenset(() if grid is None and x == "step" and not spikes else uneven)
    on_positions = functools.partial(on_grid, grid=DEFAULT_GRID if grid is None else grid)
    align = on_grid_with_spikes if spikes and grid is None else on_positions
    done |= {
        key: align(y) if key in interpolated else at_their_points(y) for key, y in rest.items()
    }
    reduction = Reduction({key: done[key] for key in members}, groups)
    reduction._x, reduction._interpolated = x, interpolated
    reduction._misaligned = {} if interpolated else uneven
    reduction._sizes = {key: len(y) for key, y in members.items()}
    reduction._diverged = {
        key: [curve.run for curve in y if not math.isfinite(curve.values[-1])]
        for key, y in (members | rest).items()
    }
    return reduction


def _short_aligned(members: dict[Key, list[Placed]]) -> dict[Key, Statistics]:
    """With thousands of tags, NumPy's calls would cost more than its work, so they share them."""
    by_shape: dict[tuple[int, int], list[Key]] = {}
    for key, curves in members.items():
        length, *others = {len(curve.x) for curve in curves}
        if not others and length * len(curves) <= _SHARED_POINTS // 4:
            by_shape.setdefault((len(curves), length), []).append(key)
    done: dict[Key, Statistics] = {}
    for (runs, length), keys in by_shape.items():
        size = _SHARED_POINTS // (runs * length)
        for some in (keys[start : start + size] for start in range(0, len(keys), size)):
            results = zip(some, all_at_once([members[key] for key in some]), strict=True)
            done |= {key: result for key, result in results if result}
    return done
