"""Statistics over groups of runs, step by step."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from eventio.analysis.frames import Columns, Tabular, joined, repeated
from eventio.analysis.series import Series, by_step
from eventio.arrays import Array
from eventio.errors import InputError, UnknownNameError, warn
from eventio.logs import run_names
from eventio.logs.run_names import HParamsByRun
from eventio.storage import PathLike, StorageOptions
from eventio.text import decimal_key, folder_path, html_table, no_such

STATISTICS = ("mean", "std", "min", "max", "median", "count")

_ROWS_IN_NOTEBOOK = 30


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Statistics:
    """One tag over one group of runs. `count` is how many runs have a number at each step.

    `std` is the sample standard deviation, so NaN for one run. `wall_times` is the mean time.
    """

    steps: Array
    wall_times: Array
    mean: Array
    std: Array
    min: Array
    max: Array
    median: Array
    count: Array

    def __repr__(self) -> str:
        return f"Statistics({len(self.steps):,} steps, up to {self.count.max()} runs)"


class Reduction(Tabular, Mapping[tuple[str, str], Statistics]):
    """`reduction[group, tag]` is a `Statistics`. `groups` lists each group's runs."""

    def __init__(
        self, results: dict[tuple[str, str], Statistics], groups: dict[str, list[str]]
    ) -> None:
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
        storage_options: StorageOptions = None,
    ) -> None:
        """Write a new log folder with a run `<group>/<statistic>` for each statistic."""
        from eventio.storage.staging import staged_folder
        from eventio.writing.drafts import draft_writer

        names = [statistics] if isinstance(statistics, str) else list(dict.fromkeys(statistics))
        for name in set(names) - set(STATISTICS):
            raise InputError(no_such("statistic", name, STATISTICS))
        with staged_folder(path, storage_options) as draft:
            for group, keys in itertools.groupby(self, lambda key: key[0]):
                results = {tag: self[group, tag] for _, tag in keys}
                for name in names:
                    with draft_writer(draft / folder_path(group) / name) as writer:
                        for tag, x in results.items():
                            values = getattr(x, name)
                            writer.add_series(
                                tag,
                                values,
                                x.steps,
                                np.nan_to_num(x.wall_times),
                                double_precision=True,
                            )

    def _columns(self) -> Columns:
        results = list(self.values())
        counts = np.array([len(x.steps) for x in results], np.intp)
        return {
            "group": repeated([group for group, _ in self], counts),
            "tag": repeated([tag for _, tag in self], counts),
            "step": joined([x.steps for x in results], np.int64),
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


def reduce(
    curves: list[Series],
    hparams: HParamsByRun,
    owners: Mapping[str, str],
    by: str | Sequence[str] | re.Pattern[str] | None,
) -> Reduction:
    """`owners` names the run that each inherited entry of `hparams` is from."""
    hparams = {owners.get(run, run): values for run, values in hparams.items()}
    runs = list(dict.fromkeys(series.run for series in curves))
    if isinstance(by, re.Pattern):
        group_of = _by_pattern(runs, by)
    else:
        group_of = _by_hparams(runs, hparams, [by] if isinstance(by, str) else list(by or ()))
    groups: dict[str, list[str]] = {x: [] for x in sorted({*group_of.values()}, key=decimal_key)}
    for run, group in group_of.items():
        groups[group].append(run)
    members: dict[str, dict[str, list[Series]]] = {group: {} for group in groups}
    for series in curves:
        if series.run in group_of:
            members[group_of[series.run]].setdefault(series.tag, []).append(by_step(series))
    results = {
        (group, tag): _statistics(by_tag[tag])
        for group, by_tag in members.items()
        for tag in sorted(by_tag)
    }
    return Reduction(results, groups)


def _by_pattern(runs: list[str], pattern: re.Pattern[str]) -> dict[str, str]:
    group_of = {
        run: ",".join(part or "" for part in match.groups()) if pattern.groups else match[0]
        for run in runs
        if (match := pattern.search(run))
    }
    if runs and not group_of:
        raise InputError(
            f"the pattern {pattern.pattern!r} is in no run's name, such as {runs[0]!r}"
        )
    if left_out := [run for run in runs if run not in group_of]:
        warn(f"{len(left_out)} runs do not match the pattern and are left out: {left_out[0]!r}, …")
    return group_of


def _by_hparams(runs: list[str], hparams: HParamsByRun, names: list[str]) -> dict[str, str]:
    known = [name for values in hparams.values() for name in values]
    for name in set(names) - set(known):
        raise UnknownNameError(no_such("hyperparameter", name, known))
    adopted = set(filter(run_names.is_time_stamp, runs)) - hparams.keys()
    spellings: dict[tuple[object, bool], str] = {}  # 1 and 1.0 are one group
    group_of = {}
    for run in runs:
        owner, values = run_names.owner(run, hparams), run_names.settings_of(run, hparams)
        cells = (values.get(name, "?") for name in names)
        spelled = (spellings.setdefault((x, isinstance(x, bool)), str(x)) for x in cells)
        group = ",".join(map("{}={}".format, names, spelled)) or "all"
        # Sub-runs such as "train" and "validation" share tags, but are not the same curve.
        if owner not in (None, run) and run not in adopted:
            group += "/" + run.removeprefix(f"{owner}/")
        group_of[run] = group
    return group_of


def _statistics(curves: list[Series]) -> Statistics:
    steps, values, times = (
        np.concatenate([getattr(series, name) for series in curves])
        for name in ("steps", "values", "wall_times")
    )
    order = np.lexsort((values, steps))  # within a step the values ascend, and NaN comes last
    steps, values, times = steps[order], values[order], times[order]
    firsts = np.flatnonzero(np.concatenate(([True], steps[1:] != steps[:-1])))
    sizes = np.diff(firsts, append=len(steps))
    known = ~np.isnan(values)
    count = np.add.reduceat(known.astype(np.int64), firsts)
    last = np.maximum(count - 1, 0)
    with np.errstate(all="ignore"):
        mean = np.add.reduceat(np.where(known, values, 0), firsts) / count
        squares = np.add.reduceat(np.where(known, values - mean.repeat(sizes), 0) ** 2, firsts)
        std = np.sqrt(squares / last)
        median = values[firsts + last // 2] / 2 + values[firsts + (last + 1) // 2] / 2
        mean_time = np.add.reduceat(times, firsts) / sizes
    low, high = values[firsts], values[firsts + last]
    return Statistics(steps[firsts], mean_time, mean, std, low, high, median, count)
