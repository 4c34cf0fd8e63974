"""Writing a table or a reduction as a log, into a folder that is being staged."""

from __future__ import annotations

import contextlib
import itertools
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from eventio.arrays import Array
from eventio.errors import warn
from eventio.kinds.base import same
from eventio.kinds.scalar_series import Columns
from eventio.model.series import Series
from eventio.model.table import Table
from eventio.queries.reduction import Reduced
from eventio.queries.statistics import BAND_NAMES, Statistics, band_of
from eventio.storage import SCRATCH_PREFIX
from eventio.storage.staging import draft_name
from eventio.text import folder_path, safe_folder
from eventio.writing.methods.scalars import write_curves
from eventio.writing.writer import SummaryWriter


def write_table(table: Table, draft: Path) -> None:
    # A training's own folder gets a file even without scalars, since that makes its parts parts.
    owners = (part.training for run, part in table.parts.items() if part.training in table.spans)
    by_run: dict[str, list[Series]] = {run: [] for run in [*table.hparams, *owners]}
    for series in table.series.values():
        by_run.setdefault(series.run, []).append(series)
    for run, curves in by_run.items():
        with _draft_writer(draft / safe_folder(run)) as writer:
            if run in table.hparams:
                writer.add_hparams(table.hparams[run])
            write_curves(writer, map(_with_every_digit, curves))


def _with_every_digit(series: Series) -> Columns:
    times = np.where(np.isfinite(series.wall_times), series.wall_times, time.time())
    with np.errstate(over="ignore"):
        wide = not same(series.values.astype(np.float32), series.values)
    return Columns(
        series.tag, series.values, series.steps.astype(np.int64, copy=False), times, wide
    )


def write_reduction(reduced: Reduced, statistics: list[str], band: str | None, draft: Path) -> None:
    if reduced.x != "step" and any((np.diff(x.steps) == 0).any() for x in reduced.results.values()):
        warn(f"steps are whole numbers, so some positions along {reduced.x!r} are left out")
    for group, keys in itertools.groupby(reduced.results, lambda key: key[0]):
        results = {tag: reduced.results[group, tag] for _, tag in keys}
        at_steps = {tag: _at_whole_steps(tag, result) for tag, result in results.items()}
        for name in statistics:
            with _draft_writer(draft / folder_path(group) / name) as writer:
                write_curves(
                    writer, (at_steps[tag](getattr(x, name)) for tag, x in results.items())
                )
        if band:  # side by side, TensorBoard gives these runs different colours
            with _draft_writer(draft / f"{band} band" / folder_path(group)) as writer:
                _write_bands(writer, results, band)


def _at_whole_steps(tag: str, result: Statistics) -> Callable[[Array], Columns]:
    """Return a function that takes, of any statistic, the value nearest to each whole step."""
    order = np.lexsort((abs(result.x - result.steps), result.steps))
    rows = order[np.append(True, np.diff(result.steps) != 0)]
    steps, times = result.steps[rows].astype(np.int64, copy=False), result.wall_times[rows]
    times = np.where(np.isfinite(times), times, 0)
    return lambda values: Columns(tag, values[rows], steps, times, True)


def _write_bands(writer: SummaryWriter, results: dict[str, Statistics], band: str) -> None:
    charts, curves = {}, []
    for tag, result in results.items():
        middle, *edges = band_of(result, band)
        tags = [f"{part}/{tag}" for part in ("middle", "lower", "upper")]
        for name, values in zip(tags, (middle, *edges), strict=True):
            curves.append(_at_whole_steps(name, result)(np.where(result.count > 1, values, middle)))
        charts[tag] = ["Margin", tags]
    write_curves(writer, curves)
    writer.add_custom_scalars({BAND_NAMES[band]: charts})


@contextlib.contextmanager
def _draft_writer(folder: Path) -> Iterator[SummaryWriter]:
    """Give a writer for a draft. It works elsewhere, since its file has a log's name at once."""
    with tempfile.TemporaryDirectory(prefix=SCRATCH_PREFIX) as elsewhere:
        with SummaryWriter(elsewhere, provenance=False, system_metrics=False) as writer:
            yield writer
        folder.mkdir(parents=True, exist_ok=True)
        for log in Path(elsewhere).iterdir():
            shutil.move(log, folder / draft_name(log.name))
