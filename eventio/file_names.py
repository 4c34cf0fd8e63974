"""What the name of an event file tells: `events.out.tfevents.<time>.<host>.<process>.<number>`."""

from __future__ import annotations

import os
import platform
import re

_TIME = re.compile(r"tfevents\.([0-9]{10})(?![0-9])")


def host_name() -> str:
    return re.sub(r"[^\w.-]", "-", platform.node(), flags=re.ASCII) or "host"


def time_in(name: str) -> float:
    """Return when a file was made, or zero. Unlike a file's own times, this outlasts a copy."""
    return float(match[1]) if (match := _TIME.search(name)) else 0.0


def has_lost_its_process(name: str) -> bool:
    """Whether a file was written on this machine, by a process that is known to be gone."""
    match = re.search(rf"tfevents\.[0-9]+\.{re.escape(host_name())}\.([0-9]{{1,9}})\.[0-9]", name)
    if not match or os.name != "posix":
        return False
    try:
        os.kill(int(match[1]), 0)  # which sends no signal
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False
