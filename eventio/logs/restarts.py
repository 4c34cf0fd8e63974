"""Which points of a run a restart has replaced."""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from eventio.arrays import Array
from eventio.scanning.scanner import History


class _LowestAfter:
    """Answers: of the steps named after some time, which is the lowest?"""

    def __init__(self, times_and_steps: Iterable[tuple[float, int]]) -> None:
        pairs = sorted(times_and_steps)
        self._times = [time for time, _ in pairs]
        steps = (step for _, step in reversed(pairs))
        self._lowest = list(itertools.accumulate(steps, min, initial=math.inf))[::-1]

    def __call__(self, time: float) -> float:
        return self._lowest[bisect.bisect_right(self._times, time)]


class Restarts:
    """The restarts among a run's files, given in order, each with the first step of its tags."""

    def __init__(self, files: Sequence[History], first_steps: Sequence[Mapping[str, int]]) -> None:
        self._files = files
        began: dict[str, float] = {}
        self._ended: dict[str, float] = {}
        firsts: dict[str, dict[str, int]] = {}  # by tag and writer
        for file, steps in zip(files, first_steps, strict=True):
            if file.began:
                began[file.writer] = min(file.began, began.get(file.writer, math.inf))
                self._ended[file.writer] = max(file.ended, self._ended.get(file.writer, 0))
            for tag, step in steps.items():
                firsts.setdefault(tag, {}).setdefault(file.writer, step)
        self._takeovers = {
            tag: _LowestAfter((began[x], step) for x, step in by_writer.items() if x in began)
            for tag, by_writer in firsts.items()
        }
        self._marked = self._marked_steps()

    def _marked_steps(self) -> list[float]:
        """For each file, the lowest step at which a marker in another file cuts it."""
        markers = sorted(
            (start.step, index, start.wall_time)
            for index, file in enumerate(self._files)
            for start in file.starts
        )

        def cuts(index: int, marker_file: int, wall_time: float) -> bool:
            writer = self._files[index].writer
            if writer == self._files[marker_file].writer:
                return index < marker_file
            return self._ended.get(writer, math.inf) <= wall_time

        return [
            next((step for step, file, time in markers if cuts(index, file, time)), math.inf)
            for index in range(len(self._files))
        ]

    def replaced(self, index: int, tag: str, steps: Array, seen: int = 0) -> tuple[Array, int]:
        """Which points of a file are replaced, and how many of them without a marker.

        `steps` follow `seen` earlier points of the tag in that file.
        """
        file = self._files[index]
        replaced = _from_step(steps, self._marked[index])
        for start in file.starts:
            before = max(start.points_before.get(tag, 0) - seen, 0)
            replaced[:before] |= steps[:before] >= start.step
        by_markers = np.count_nonzero(replaced)
        if file.writer in self._ended and tag in self._takeovers:
            replaced |= _from_step(steps, self._takeovers[tag](self._ended[file.writer]))
        return replaced, int(np.count_nonzero(replaced) - by_markers)


def _from_step(steps: Array, step: float) -> Array:
    return np.zeros(len(steps), bool) if step == math.inf else steps >= step
