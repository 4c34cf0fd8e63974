"""The limits that Linux's control groups set on this process, as in a container or a Slurm job.

Groups are nested, and any group above the process may have a limit, so the tightest one counts.
Versions 1 and 2 keep the same figures in files of other names. On other systems there are none.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

_MEMBERSHIP, _ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_UNREADABLE = OSError, ValueError, KeyError  # such as the word "max" in the place of a limit
_OLD_CPU_FILES = ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
# For versions 2 and 1: the limit, the use, and the entry of memory.stat for the cached files.
_MEMORY_FILES = (
    ("memory.max", "memory.current", "inactive_file"),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)


class CpuLimit(NamedTuple):
    cores: float
    group: Path

    def seconds_used(self) -> float:
        """Return how much CPU time all processes of the group have used so far."""
        if (self.group / "cpu.max").exists():
            return _figures(self.group / "cpu.stat")["usage_usec"] / 1e6
        accounts = _ROOT / "cpuacct" / self.group.relative_to(_ROOT / "cpu")
        return int((accounts / "cpuacct.usage").read_text()) / 1e9


class Memory(NamedTuple):
    """In bytes. `used` leaves out the cached files that the kernel would drop first."""

    limit: int
    used: int


def cpu_limit() -> CpuLimit | None:
    limits = []
    for group in _groups("cpu"):
        with contextlib.suppress(*_UNREADABLE):
            names = ["cpu.max"] if (group / "cpu.max").exists() else _OLD_CPU_FILES
            allowed, period = (int(x) for name in names for x in (group / name).read_text().split())
            if allowed > 0:
                limits.append(CpuLimit(allowed / period, group))
    return min(limits, default=None)


def memory() -> Memory | None:
    """Return the tightest limit and its use. Version 1 spells "no limit" as a huge number."""
    found = []
    for group in _groups("memory"):
        for limit, used, cached in _MEMORY_FILES:
            with contextlib.suppress(*_UNREADABLE):
                most, taken = (int((group / name).read_text()) for name in (limit, used))
                found.append(Memory(most, max(taken - _figures(group / "memory.stat")[cached], 0)))
    return min(found, key=lambda x: (x.limit, -x.used), default=None)


def _groups(controller: str) -> Iterator[Path]:
    """Yield the folders of this process's group and of those above it.

    A container may see its own group as the root. Then the deeper folders do not exist.
    """
    with contextlib.suppress(*_UNREADABLE):
        for line in _MEMBERSHIP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                root = _ROOT / controller if controllers else _ROOT
                own = PurePosixPath(path.lstrip("/"))
                yield from (root / group for group in (own, *own.parents))


def _figures(path: Path) -> dict[str, int]:
    return {name: int(x) for name, x in map(str.split, path.read_text().splitlines())}
