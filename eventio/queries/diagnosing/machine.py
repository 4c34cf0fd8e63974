"""What the machine's samples tell: whether a process lives, and what changed during a slowdown."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from eventio.arrays import Array, median
from eventio.kinds.recorded import IN_EVERY_SAMPLE, SAMPLE_SECONDS
from eventio.model.contents import last_rows
from eventio.model.recorded import is_sample, is_sample_tag
from eventio.model.series import Series
from eventio.model.training import Span
from eventio.model.writers import Writer

# Without a sample for so many seconds, they have ceased. An upload may be half a minute behind.
CEASED_AFTER = 55.0

_BEATS, _OFF_BEAT = 6, 0.05  # samples that show a steady beat, and the share by which it may vary
_FEWEST_SAMPLES = 3
_LEAST_SHARE, _LEAST_PERCENT, _LEAST_DEGREES, _LEAST_GB = 0.2, 10, 8, 0.5  # of a change
_NEARLY_FULL_GB = 10
_MOST_NAMED = 4


class Pulse(NamedTuple):
    """When a training's open writers last sampled the machine, or zero if they never did.

    `is_clockwork` says that samples come by the clock. Only then does a gap mean that the process
    has gone. A loop that logs its own memory at each step also pauses for each evaluation.
    """

    time: float = 0.0
    is_clockwork: bool = False


def pulse_of(writers: list[Writer]) -> Pulse:
    pulses = (
        Pulse(x.sampled_at, _is_clockwork(x)) for x in writers if x.sampled_at and not x.ending
    )
    return max(pulses, default=Pulse())


def has_our_samples(writer: Writer) -> bool:
    """Whether a writer was made with `system_metrics=True`."""
    return any(is_sample(key) and key.tag.endswith(IN_EVERY_SAMPLE) for key in writer.tracks)


def _is_clockwork(writer: Writer) -> bool:
    """Whether its samples are eventio's own, or keep the same beat."""
    if has_our_samples(writer):
        return True
    keys = list(filter(is_sample, writer.tracks))
    if not (keys and writer.has_columns(keys[0])):
        return False
    times = np.asarray(last_rows(writer.tracks[keys[0]], _BEATS).columns()[1])
    return len(times) == _BEATS and bool(np.allclose(np.diff(times), SAMPLE_SECONDS, _OFF_BEAT))


def words_on_changes(scalars: list[Series], before: Span, during: Span) -> str | None:
    """Say what the machine did otherwise in one span than in another. None if nothing tells."""
    changes: list[tuple[float, str]] = []
    is_known = False
    for series in scalars:
        if not is_sample_tag(series.own_tag):
            continue
        old, new = _within(series, before), _within(series, during)
        if min(len(old), len(new)) >= _FEWEST_SAMPLES:
            is_known, usual, now = True, median(old), median(new)
            low, high = np.quantile(old, [0.1, 0.9])
            if not low <= now <= high and abs(now - usual) >= _least_change(series.tag, usual, now):
                words = f"{series.tag!r} {'rose' if now > usual else 'fell'}"
                words += f" from {_spelled(usual)} to {_spelled(now)}"
                changes.append((abs(now - usual) / max(abs(now), abs(usual)), words))
    if not changes:
        return "The machine's samples show no change meanwhile" if is_known else None
    largest_first = [words for _, words in sorted(changes, reverse=True)]
    more = len(changes) - _MOST_NAMED
    return f"Meanwhile {', '.join(largest_first[:_MOST_NAMED])}" + (
        f", and {more} more changed" if more > 0 else ""
    )


def _within(series: Series, span: Span) -> Array:
    times = series.wall_times
    values: Array = series.values[(span[0] <= times) & (times <= span[1])]
    return values[np.isfinite(values)]


def _least_change(tag: str, old: float, new: float) -> float:
    """Return the smallest change in a measure that could matter to a training's speed."""
    if tag.endswith("percent"):
        return _LEAST_PERCENT
    if tag.endswith("celsius"):
        return _LEAST_DEGREES
    if tag.endswith("free_gb") and new > _NEARLY_FULL_GB:
        return math.inf
    return max(_LEAST_SHARE * max(abs(old), abs(new)), _LEAST_GB if tag.endswith("_gb") else 0)


def _spelled(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}"
