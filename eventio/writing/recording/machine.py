"""Measuring the machine, as far as this job may use it."""

from __future__ import annotations

import contextlib
import functools
import os
import shutil
import time
from collections.abc import Callable, Iterator
from typing import Any

from eventio import cgroups
from eventio.errors import MissingExtraError
from eventio.kinds.recorded import IN_EVERY_SAMPLE
from eventio.lazy import require
from eventio.writing.recording import gpus

Readings = Iterator[tuple[str, float]]  # each with the end of its tag

_GB = 1e9
_SHORTEST_SPAN = 0.2  # seconds; the system counts CPU time too coarsely for less


class Machine:
    """Takes samples. `folder` is where the log lies, or None if that is on no disk."""

    def __init__(self, folder: str | None) -> None:
        self._psutil, self._folder = require("psutil", "system"), folder
        self._nvml: Any = None
        self.lacks_nvml = False  # although there is a GPU
        try:
            self._nvml = require("pynvml", "system")
        except MissingExtraError:
            self.lacks_nvml = shutil.which("nvidia-smi") is not None
        self._cpu_before: tuple[object, float, list[float]] | None = None
        with contextlib.suppress(Exception):
            list(self._cpu())  # so that the first sample has something to compare with

    def sample(self) -> dict[str, float]:
        """Return all that can be measured now. One failing source does not cost the others."""
        found: dict[str, float] = {}
        for source in self._process, self._cpu, self._memory, self._disk, self._gpus:
            with contextlib.suppress(Exception):
                found.update(source())
        return found

    def _process(self) -> Readings:
        yield IN_EVERY_SAMPLE, self._psutil.Process().memory_info().rss / _GB

    def _cpu(self) -> Readings:
        """Yield the use since the last sample, as a share of the cores that the job may use."""
        process, times = self._psutil.Process(), self._psutil.cpu_times(percpu=True)
        allowed = process.cpu_affinity() if hasattr(process, "cpu_affinity") else None
        if allowed and max(allowed) < len(times):
            times = [times[core] for core in allowed]
        limit = cgroups.cpu_limit()
        if limit and limit.cores < len(times):
            cores, busy = limit.cores, limit.seconds_used()
        else:
            cores, busy = len(times), sum(map(_busy_seconds, times))
        what, now, used = (limit, allowed), time.monotonic(), [busy, time.process_time()]
        before, self._cpu_before = self._cpu_before, (what, now, used)
        if before and before[0] == what and (seconds := now - before[1]) >= _SHORTEST_SPAN:
            for name, new, old in zip(("percent", "process_percent"), used, before[2], strict=True):
                yield f"cpu/{name}", min(max(100 * (new - old) / seconds / cores, 0), 100)

    def _memory(self) -> Readings:
        whole = self._psutil.virtual_memory()
        memory = cgroups.memory()
        if not memory or memory.limit >= whole.total:
            memory = cgroups.Memory(whole.total, whole.total - whole.available)
        yield "memory/used_gb", memory.used / _GB
        yield "memory/percent", 100 * memory.used / memory.limit

    def _disk(self) -> Readings:
        if self._folder:
            yield "disk/free_gb", shutil.disk_usage(self._folder).free / _GB

    def _gpus(self) -> Readings:
        if not (nvml := self._nvml) or not _has_started(nvml, os.getpid()):
            return
        handles = {}
        for number in range(nvml.nvmlDeviceGetCount()):
            with contextlib.suppress(nvml.NVMLError):  # such as another job's
                handle = nvml.nvmlDeviceGetHandleByIndex(number)
                handles[os.fsdecode(nvml.nvmlDeviceGetUUID(handle))] = handle
        for number, uuid in enumerate(gpus.uuids_of_job(list(handles))):
            for name, read in _GPU_READINGS.items():
                with contextlib.suppress(nvml.NVMLError):  # not every GPU has every sensor
                    yield f"gpu{number}/{name}", float(read(nvml, handles[uuid]))


def _busy_seconds(times: Any) -> float:
    """Return how long one core has worked. Linux has counted the guests' time as the user's too."""
    not_work = ("idle", "iowait", "guest", "guest_nice")
    return float(sum(x for name, x in times._asdict().items() if name not in not_work))


@functools.cache
def _has_started(nvml: Any, process: int) -> bool:
    """Start NVIDIA's library once in each process. That fails where there is no driver."""
    with contextlib.suppress(nvml.NVMLError):
        nvml.nvmlInit()
        return True
    return False


def _share_of_memory(nvml: Any, gpu: Any) -> float:
    memory = nvml.nvmlDeviceGetMemoryInfo(gpu)
    return float(100 * memory.used / memory.total)


_GPU_READINGS: dict[str, Callable[[Any, Any], float]] = {
    "utilization_percent": lambda nvml, gpu: nvml.nvmlDeviceGetUtilizationRates(gpu).gpu,
    "memory_gb": lambda nvml, gpu: nvml.nvmlDeviceGetMemoryInfo(gpu).used / _GB,
    "memory_percent": _share_of_memory,
    "temperature_celsius": lambda nvml, gpu: nvml.nvmlDeviceGetTemperature(
        gpu, nvml.NVML_TEMPERATURE_GPU
    ),
    "power_watts": lambda nvml, gpu: nvml.nvmlDeviceGetPowerUsage(gpu) / 1000,
    "clock_mhz": lambda nvml, gpu: nvml.nvmlDeviceGetClockInfo(gpu, nvml.NVML_CLOCK_SM),
}
