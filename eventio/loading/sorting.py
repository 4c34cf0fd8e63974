"""Sorting scanned rows into the tracks of their series, in NumPy."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from eventio.arrays import Array, all_true
from eventio.loading.index import FileIndex, add_track
from eventio.loading.scanning.rows import Columns, Keys, has_values, is_scalar
from eventio.model.contents import Key, Track
from eventio.model.recorded import is_sample


def sort_into_tracks(
    parts: list[Columns],
    keys: Keys,
    keeps: Callable[[Key], bool],
    indexes: Sequence[FileIndex],
    first_rows: Array | Sequence[int] = (0,),
    is_whole: bool = True,
    scalars_go_to: Sequence[int] | None = None,
) -> None:
    """Add rows to the last segment of their file. Each file begins at one of `first_rows`.

    `is_whole` says that these are all the segments' rows. `scalars_go_to` has for each file the
    number of the one that takes its scalars, if that is not always itself.
    """
    series, steps, times, numbers = (
        np.concatenate([part[column] for part in parts]) for column in range(1, 5)
    )
    samples = keys.flags(is_sample)
    are_samples = np.frombuffer(samples, bool).take(series) if 1 in samples else None
    _note_times(times, are_samples, indexes, np.asarray(first_rows))
    _note_points(times, series, keys, indexes, np.asarray(first_rows))
    # NumPy sorts integers of up to 16 bits by radix, in linear time.
    series = series.astype(np.min_scalar_type(len(keys)))
    order = series.argsort(kind="stable")
    series = series.take(order)
    steps = steps.take(order)  # one by one, so that each can reuse the memory of the last
    times = times.take(order)
    numbers = numbers.take(order)
    breaks = series[1:] != series[:-1]
    if len(indexes) > 1:
        files = np.arange(len(indexes)).repeat(np.diff(first_rows, append=len(order))).take(order)
        if scalars_go_to:
            are_scalars = np.frombuffer(keys.flags(is_scalar), bool).take(series)
            files = np.where(are_scalars, np.take(scalars_go_to, files), files)
        breaks |= files[1:] != files[:-1]
    starts = np.append(0, breaks.nonzero()[0] + 1)
    stops = np.append(starts[1:], len(order))

    homes = files[starts] if len(indexes) > 1 else np.zeros(len(starts), int)
    met = series[starts]
    kept, valued = (np.frombuffer(keys.flags(test), bool)[met] for test in (keeps, has_values))
    lowest, highest = np.minimum.reduceat(steps, starts), np.maximum.reduceat(steps, starts)
    columns = met, homes, kept, starts, stops, steps[starts], lowest, highest, numbers[stops - 1]
    as_met = order[starts].argsort()  # so that each segment lists its series in that order
    as_met = as_met[valued[as_met]]
    segments = [index.segments[-1] for index in indexes]
    as_slices = is_whole and all_true(kept | ~valued)  # they keep the whole arrays alive
    for number, home, has_columns, a, b, first, low, high, last in zip(
        *(column[as_met].tolist() for column in columns), strict=True
    ):
        if has_columns:
            track = Track(first, low, high, b - a, last, steps[a:b], times[a:b], numbers[a:b])
        else:
            track = Track(first, low, high, b - a, last)
        if segments[home].tracks.setdefault(keys[number], track) is not track:
            add_track(segments[home], keys[number], track)
        elif not as_slices:
            track.steps, track.times, track.numbers = track.buffers()


def _is_a_point(key: Key) -> bool:
    return is_scalar(key) and not is_sample(key)


def _note_points(
    times: Array, series: Array, keys: Keys, indexes: Sequence[FileIndex], first_rows: Array
) -> None:
    scalars = np.frombuffer(keys.flags(_is_a_point), bool).take(series)
    times = times if all_true(scalars) else np.where(scalars, times, np.nan)
    spans = (x.reduceat(times, first_rows).tolist() for x in (np.fmin, np.fmax))
    for index, first, last in zip(indexes, *spans, strict=True):
        index.note_points(first, last)  # which passes over NaN


def _note_times(
    times: Array, are_samples: Array | None, indexes: Sequence[FileIndex], first_rows: Array
) -> None:
    real = (times > 0) & (times < np.inf)
    firsts = first_rows
    if not all_true(real):
        times = np.where(real, times, 0)
        rows = np.append(real.nonzero()[0], len(times) - 1)
        firsts = rows[rows.searchsorted(first_rows)]
    first_times, last_samples = times[firsts].tolist(), [0.0] * len(indexes)
    if are_samples is not None:
        last_samples = np.maximum.reduceat(np.where(are_samples, times, 0), first_rows).tolist()
        times = np.where(are_samples, 0, times)
    last_times = np.maximum.reduceat(times, first_rows).tolist()
    for index, first, last, sample in zip(
        indexes, first_times, last_times, last_samples, strict=True
    ):
        if last or sample:
            index.note_times(first, last, sample)
