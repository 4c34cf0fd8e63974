"""Which of a machine's NVIDIA GPUs belong to this job.

The machine's tools number its GPUs in one way and CUDA in another, and Slurm renumbers those that
it hands out. Only a GPU's UUID is the same everywhere. Nothing here starts CUDA, since a program
that has started it can neither fork nor choose other GPUs.
"""

from __future__ import annotations

import ctypes
import os
import uuid
from collections.abc import Sequence

_DRIVER = "libcuda.so.1"


def uuids_of_job(on_machine: Sequence[str]) -> list[str]:
    """Return the job's GPUs in the order of "cuda:0", "cuda:1" and so on."""
    known = _uuids_from_cuda()
    if known and set(known) <= set(on_machine):
        return known
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is None:
        return list(on_machine)
    entries = [entry.strip() for entry in visible.split(",")]
    if all(map(str.isdecimal, entries)) and len(entries) == len(on_machine):
        # The job sees only the GPUs that it was given, whatever their numbers are outside.
        return [
            uuid for _, uuid in sorted(zip(_places_by_number(entries), on_machine, strict=True))
        ]
    found = []
    for entry in entries:
        by_number = on_machine[int(entry) :][:1] if entry.isdecimal() else []
        matches = by_number or [x for x in on_machine if entry and x.startswith(entry)]
        if not matches:  # CUDA also ignores whatever follows a bad entry
            break
        found.append(matches[0])
    return found


def _places_by_number(entries: list[str]) -> list[int]:
    """Return where in the list the lowest number stands, then the second lowest, and so on."""
    return sorted(range(len(entries)), key=lambda place: int(entries[place]))


def _uuids_from_cuda() -> list[str]:
    """Return the GPUs as CUDA's driver orders them, or none if the program has not started CUDA."""
    try:
        driver = ctypes.CDLL(_DRIVER, os.RTLD_NOLOAD)
    except (AttributeError, OSError):  # it is not loaded, or this is Windows
        return []
    count, found = ctypes.c_int(), []
    if driver.cuDeviceGetCount(ctypes.byref(count)):
        return []
    for number in range(count.value):
        device, raw = ctypes.c_int(), ctypes.create_string_buffer(16)
        if driver.cuDeviceGet(ctypes.byref(device), number) or driver.cuDeviceGetUuid(raw, device):
            return []
        found.append(f"GPU-{uuid.UUID(bytes=raw.raw)}")
    return found
