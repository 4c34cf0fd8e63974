"""Watching logs that are still being written."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator

from eventio.errors import Damage, DamageHandler, Reason, StorageError
from eventio.kinds.entry import Classifier
from eventio.limits import Limits
from eventio.logs.discovery import Source
from eventio.scanning.scanner import Block, Scanner
from eventio.scanning.templates import Templates
from eventio.storage import File

# The pause grows with the cost of a listing, up to a limit that keeps news under a second old.
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.2, 0.7
_PAUSE_PER_LISTING_TIME = 50


def follow(
    source: Source,
    wanted_run: Callable[[str], bool],
    report: DamageHandler,
    limits: Limits,
    stop: threading.Event,
) -> Iterator[tuple[Scanner, Iterator[Block | Damage]]]:
    """Each time a file has grown: its scanner, and what is new in it."""
    runs: dict[str, tuple[Classifier, Templates]] = {}
    watched: dict[str, Scanner] = {}
    reported: set[Damage] = set()

    def is_news(item: Block | Damage) -> bool:
        """What cannot be read is tried again at each round, but reported once."""
        if not isinstance(item, Damage) or item.reason is not Reason.UNREADABLE:
            return True
        known = item in reported
        reported.add(item)
        return not known

    while not stop.is_set():
        began = time.monotonic()
        files, faults = _list(source)
        pause = (time.monotonic() - began) * _PAUSE_PER_LISTING_TIME
        for fault in filter(is_news, faults):
            report(fault)
        for file in files:
            if not wanted_run(file.folder):
                continue
            scanner = watched.get(file.path)
            if scanner is None or file.size < scanner.cursor.file.size:  # new, or written anew
                if file.folder not in runs:
                    runs[file.folder] = Classifier(file.folder), Templates()
                scanner = watched[file.path] = Scanner(file, *runs[file.folder], limits)
            scanner.cursor.file = file
            if file.size > scanner.cursor.splitter.consumed and not stop.is_set():
                yield scanner, filter(is_news, scanner.advance())
        shortest = _SHORTEST_PAUSE if all(x.store.local for x in source.roots) else _LONGEST_PAUSE
        stop.wait(min(max(pause, shortest), _LONGEST_PAUSE))


def _list(source: Source) -> tuple[list[File], list[Damage]]:
    faults: list[Damage] = []
    try:
        return source.files(faults.append, required=False), faults
    except StorageError as error:  # an outage, which may pass
        return [], [Damage(source.name, 0, 0, Reason.UNREADABLE, str(error))]
