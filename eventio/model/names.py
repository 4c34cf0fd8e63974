"""The names of runs. A run is named by its folder's relative path, and the top folder is "."."""

from __future__ import annotations

from collections.abc import Iterator

from eventio.text import decimal_key

TOP = "."


def run_order(run: str) -> tuple[list[str | float], str]:
    """Return a sort key under which the numbers in names compare as numbers."""
    return decimal_key("" if run == TOP else run)


def parent(run: str) -> str:
    return run.rpartition("/")[0] or TOP


def ancestors(run: str) -> Iterator[str]:
    """Yield the folders around a run, from the nearest to the top."""
    while run != TOP:
        run = parent(run)
        yield run


def below(folder: str, path: str) -> str:
    """Return the name of a run that lies at a path below a folder. The path may be empty."""
    return f"{folder}/{path}" if path and folder != TOP else path or folder


def path_from(folder: str, run: str) -> str:
    """Return the path from a folder down to a run. This undoes `below`."""
    return "" if run == folder else run if folder == TOP else run[len(folder) + 1 :]
