"""Names for new files and folders."""

from __future__ import annotations

import itertools
import os
import re
import time
from collections.abc import Iterable

from eventio.file_names import host_name

_PREFIX = "events.out.tfevents."
_STAMPED = re.compile(re.escape(_PREFIX) + r"([0-9]{10})(?![0-9])")
_COUNTER_DIGITS = 6
_counter = itertools.count()


def next_file_name(earlier: Iterable[str], suffix: str) -> str:
    """Return a name that sorts last, as text and by number: TensorBoard reads in that order.

    If it must, the time stamp runs ahead of the clock.
    """
    last = max(filter(_STAMPED.match, earlier), default="")
    last_stamp = int(last[len(_PREFIX) :][:10] or 0)
    stamp = max(int(time.time()), last_stamp)
    process, ending = (
        f".{host_name()}.{os.getpid()}.",
        f"{next(_counter):0{_COUNTER_DIGITS}}{suffix}",
    )
    start = f"{_PREFIX}{stamp:010}{process}"
    if stamp == last_stamp and not (last.startswith(start) and start + ending > last):
        stamp += 1
    return f"{_PREFIX}{stamp:010}{process}{ending}"


def default_log_dir(comment: str) -> str:
    return os.path.join("runs", f"{time.strftime('%b%d_%H-%M-%S')}_{host_name()}{comment}")
