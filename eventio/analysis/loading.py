"""`load_scalars` and `load_hparams`."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import Executor
from typing import Literal

import numpy as np

from eventio.analysis.series import Series, take
from eventio.analysis.table import ScalarTable
from eventio.arrays import Array
from eventio.errors import InputError, OnDamage, damage_handler, warn
from eventio.limits import DEFAULT_LIMITS, Limits
from eventio.logs import run_names
from eventio.logs.discovery import Source
from eventio.logs.grouping import Buffers, extend
from eventio.logs.index import FileScalars
from eventio.logs.restarts import Restarts
from eventio.logs.run_names import HParamsByRun
from eventio.logs.selection import Names, Selection, within
from eventio.logs.small_files import load_runs
from eventio.storage import PathLike, StorageOptions


def load_scalars(
    path: PathLike,
    *,
    runs: Names = None,
    tags: Names = None,
    steps: range | None = None,
    resume: Literal["latest", "all"] = "latest",
    on_damage: OnDamage = "warn",
    executor: Executor | None = None,
    limits: Limits = DEFAULT_LIMITS,
    storage_options: StorageOptions = None,
) -> ScalarTable:
    """Load the scalars in a file, a run or a tree of runs, as arrays.

    `resume="latest"` drops the points that a restart replaced; "all" keeps every point.
    """
    if resume not in ("latest", "all"):
        raise InputError(f"resume is {resume!r}; use 'latest' or 'all'")
    selection, report = Selection(runs, tags, None, steps), damage_handler(on_damage)
    files = Source(path, storage_options).files(report)
    all_runs = {file.folder for file in files}

    def needed(run: str) -> bool:
        holds_hparams = run_names.is_time_stamp(run) and selection.runs(run_names.parent(run))
        return selection.runs(run) or holds_hparams

    files = [file for file in files if selection.runs.everything or needed(file.folder)]
    merger = _Merger(resolve_restarts=resume == "latest")
    curves: list[Series] = []
    hparams: HParamsByRun = {}
    for run_files in load_runs(files, selection.tags, limits, executor):
        run = run_files[0].run
        for file in run_files:
            for damage in file.damage:
                report(damage)
            if file.hparams is not None:
                hparams.setdefault(run, file.hparams)
        if selection.runs(run):
            for series in merger.merge(run, run_files):
                curves.append(
                    series if steps is None else take(series, within(series.steps, steps))
                )

    if merger.unasked:
        more = f" and {len(merger.unasked) - 1} more runs" if len(merger.unasked) > 1 else ""
        warn(
            f"{sum(merger.unasked.values()):,} points in run {next(iter(merger.unasked))!r}{more} "
            'were replaced by a later restart, and are left out; resume="all" keeps them'
        )
    adopted = run_names.adoptions(hparams, all_runs)
    hparams = {
        adopted.get(run, run): values
        for run, values in hparams.items()
        if selection.runs(run) or selection.runs(adopted.get(run, run))
    }
    return ScalarTable(curves, hparams, merger.superseded)


def load_hparams(
    path: PathLike,
    *,
    runs: Names = None,
    on_damage: OnDamage = "warn",
    executor: Executor | None = None,
    limits: Limits = DEFAULT_LIMITS,
    storage_options: StorageOptions = None,
) -> HParamsByRun:
    """Each run's hyperparameters, as {run: {name: value}}."""
    return load_scalars(
        path,
        runs=runs,
        tags=(),
        on_damage=on_damage,
        executor=executor,
        limits=limits,
        storage_options=storage_options,
    ).hparams


class _Merger:
    """Joins the files of each run, and counts what restarts replaced."""

    def __init__(self, resolve_restarts: bool) -> None:
        self._resolve_restarts = resolve_restarts
        self.superseded = 0
        self.unasked: dict[str, int] = {}  # by run: points replaced with no marker to ask for it

    def merge(self, run: str, files: list[FileScalars]) -> Iterator[Series]:
        if self._resolve_restarts and (len(files) > 1 or files[0].history.starts):
            self._drop_replaced(run, files)
        points = files[0].points
        for file in files[1:]:
            for tag in list(file.points):
                extend(points, tag, file.points.pop(tag))  # freed as we go, to keep the peak down
        for tag in sorted(points):
            steps, times, values = points[tag]
            yield Series(
                run,
                tag,
                np.frombuffer(steps, np.int64),
                np.frombuffer(values),
                np.frombuffer(times),
            )

    def _drop_replaced(self, run: str, files: list[FileScalars]) -> None:
        first_steps = [
            {tag: memoryview(buffers[0]).cast("q")[0] for tag, buffers in file.points.items()}
            for file in files
        ]
        restarts = Restarts([file.history for file in files], first_steps)
        for index, file in enumerate(files):
            for tag, buffers in file.points.items():
                replaced, unasked = restarts.replaced(
                    index, tag, np.frombuffer(buffers[0], np.int64)
                )
                if count := int(np.count_nonzero(replaced)):
                    file.points[tag] = _without(buffers, replaced)
                    self.superseded += count
                if unasked:
                    self.unasked[run] = self.unasked.get(run, 0) + unasked


def _without(buffers: Buffers, dropped: Array) -> Buffers:
    steps, times, values = (bytearray(np.frombuffer(x, np.int64)[~dropped].data) for x in buffers)
    return steps, times, values
