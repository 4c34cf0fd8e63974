"""Statistics over the seeds of each group, for every tag."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from eventio.model.series import Series, take
from eventio.model.table import Table
from eventio.model.training import Lineage
from eventio.queries.aligning import align, checked_grid, many_at_once
from eventio.queries.axes import along, ascending
from eventio.queries.grouping import By, Group, group_parts
from eventio.queries.statistics import Statistics

GroupAndTag = tuple[str, str]

_SHARED_POINTS = 1 << 16  # that short tags are reduced by at once


@dataclass(slots=True)
class Reduced:
    """The statistics of each group and tag. Tags are as logged, since each part has its group."""

    results: dict[GroupAndTag, Statistics]
    groups: dict[str, Group]
    x: str = "step"
    has_grid: bool = False  # that the caller gave
    interpolated: set[GroupAndTag] = field(default_factory=set)
    sizes: dict[GroupAndTag, int] = field(default_factory=dict)  # how many seeds have the tag
    diverged: dict[GroupAndTag, list[str]] = field(default_factory=dict)  # and which of them did
    full_tags: dict[GroupAndTag, str] = field(default_factory=dict)  # of parts, in their training
    drawn_instead: dict[GroupAndTag, Statistics] = field(default_factory=dict)  # see `migrations`


def reduce(table: Table, by: By = None, grid: Any = None, x: str = "step") -> Reduced:
    table = table.by_training()
    placed, groups = along(table, table.series.values(), x), group_parts(table, by)
    return reduce_groups(placed, groups, grid, x, table.lineages)


def reduce_groups(
    placed: list[Series],
    groups: dict[str, Group],
    grid: Any,
    x: str,
    lineages: Mapping[str, Lineage],
) -> Reduced:
    grid = checked_grid(grid, placed)
    group_of = {run: name for name, group in groups.items() for run in group.runs}
    by_group: dict[str, dict[str, list[Series]]] = {name: {} for name in groups}
    for series in placed:
        run, tag = (series.own_run, series.own_tag) if series.part else (series.run, series.tag)
        if run in group_of:
            by_group[group_of[run]].setdefault(tag, []).append(series)
    seeds_of = {(name, tag): tags[tag] for name, tags in by_group.items() for tag in sorted(tags)}
    if any(lineage.parent for lineage in lineages.values()):
        seeds_of = {key: _without_shared_history(x, lineages) for key, x in seeds_of.items()}

    reduced = Reduced({}, groups, x, grid is not None)
    done = _short_aligned(seeds_of) if grid is None else {}
    for key, seeds in seeds_of.items():
        if key not in done:
            seeds = [ascending(series, x) for series in seeds]
            done[key], is_interpolated = align(seeds, grid)
            if is_interpolated:
                reduced.interpolated.add(key)
        reduced.results[key], reduced.sizes[key] = done[key], len(seeds)
        if diverged := [series.run for series in seeds if series.has_diverged]:
            reduced.diverged[key] = diverged
        if seeds[0].part:
            reduced.full_tags[key] = seeds[0].tag
    return reduced


def _without_shared_history(seeds: list[Series], lineages: Mapping[str, Lineage]) -> list[Series]:
    """Leave each point that forks have in common to the first of them, so that it counts once."""
    kept, seen = [], dict[str, list[Series]]()
    for series in sorted(seeds, key=lambda x: x.run in lineages and bool(lineages[x.run].parent)):
        origin = lineages[series.run].origin if series.run in lineages else series.run
        is_new = np.ones(len(series), bool)
        for other in seen.setdefault(origin, []):
            size = min(len(series), len(other))
            is_same = series.wall_times[:size] == other.wall_times[:size]
            is_new[:size] &= ~np.logical_and.accumulate(
                is_same & (series.steps[:size] == other.steps[:size])
            )
        seen[origin].append(series)
        if is_new.any():
            kept.append(take(series, is_new))
    return kept


def _short_aligned(seeds_of: dict[GroupAndTag, list[Series]]) -> dict[GroupAndTag, Statistics]:
    """Reduce the short tags whose seeds are at the very same positions, many at a time."""
    by_shape: dict[tuple[int, int], list[GroupAndTag]] = {}
    for key, seeds in seeds_of.items():
        length, *others = {len(series.steps) for series in seeds}
        if not others and length * len(seeds) <= _SHARED_POINTS // 4:
            by_shape.setdefault((len(seeds), length), []).append(key)
    done: dict[GroupAndTag, Statistics] = {}
    for (runs, length), keys in by_shape.items():
        size = _SHARED_POINTS // (runs * length)
        for some in (keys[start : start + size] for start in range(0, len(keys), size)):
            results = zip(some, many_at_once([seeds_of[key] for key in some]), strict=True)
            done |= {key: result for key, result in results if result}
    return done
