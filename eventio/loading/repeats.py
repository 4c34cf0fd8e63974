"""Which records of a file a follower has already had from files that have since gone."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from eventio.arrays import Array

_SIZE = 4  # of a checksum


@dataclass(eq=False, slots=True)
class Trail:
    """The checksums of the events that have been read from one file."""

    run: str
    checksums: bytearray = field(default_factory=bytearray)
    forerunners: dict[Trail, int] = field(default_factory=dict)  # how far each has been matched

    @property
    def opening(self) -> bytes:
        return bytes(self.checksums[:_SIZE])


class Trails:
    """The record checksums of each followed file, and of files that have since gone."""

    def __init__(self) -> None:
        self._gone: dict[bytes, list[Trail]] = {}  # by their openings
        self._watched: dict[str, list[Trail]] = {}  # by run

    def watch(self, trails: list[Trail]) -> None:
        """These are all that are watched now."""
        before, self._watched = self._watched, {}
        for trail in trails:
            self._watched.setdefault(trail.run, []).append(trail)
        for run, earlier in before.items():
            for trail in set(earlier).difference(self._watched.get(run, ())):
                trail.forerunners.clear()
                if trail.checksums:
                    self._gone.setdefault(trail.opening, []).append(trail)

    def extend(self, trail: Trail, checksums: bytes) -> Array:
        """Add events to a trail. Which of them are new?"""
        is_first = not trail.checksums
        trail.checksums += checksums
        gone = self._gone.get(trail.opening, [])
        if is_first:
            own = [x for x in gone if x.run == trail.run]
            trail.forerunners = dict.fromkeys(own or self._moved(gone), 0)
        new = np.ones(len(checksums) // _SIZE, bool)
        for other, start in list(trail.forerunners.items()):
            trail.forerunners[other] = _cross_out(new, checksums, other.checksums, start)
            if trail.forerunners[other] == len(other.checksums):
                del trail.forerunners[other]
                if other in gone and trail.checksums.startswith(other.checksums):
                    gone.remove(other)  # this file has taken its place in full
        return new

    def _moved(self, gone: list[Trail]) -> list[Trail]:
        """Return the gone files of one other run, but none that a file there may yet replace."""
        unclaimed = [
            other
            for other in gone
            if not any(
                other.checksums.startswith(x.checksums) for x in self._watched.get(other.run, ())
            )
        ]
        return [other for other in unclaimed if other.run == unclaimed[0].run]


def _cross_out(new: Array, ours: bytes, theirs: bytearray, start: int) -> int:
    """Clear `new` where ours repeat theirs from `start` on, and say how far that went.

    Damage leaves gaps on either side, after which two checksums in a row show where to go on.
    """
    at = 0
    while at < len(ours) and start < len(theirs):
        old = np.frombuffer(theirs[start : start + len(ours) - at], "<u4")
        common = int(np.append(old != np.frombuffer(ours, "<u4", len(old), at), True).argmax())
        new[at // _SIZE : at // _SIZE + common] = False
        at, start = at + common * _SIZE, start + common * _SIZE
        if common == len(old):
            break
        if (found := ours.find(theirs[start : start + 2 * _SIZE], at)) % _SIZE == 0:
            at = found
        elif (found := theirs.find(ours[at : at + 2 * _SIZE], start)) % _SIZE == 0:
            start = found
        else:
            break
    return start
