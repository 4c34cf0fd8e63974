"""TensorBoard's `EventMultiplexer`: an `EventAccumulator` for each of several runs."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from eventio.compat.event_accumulator import (
    AudioEvent,
    EventAccumulator,
    HistogramEvent,
    ImageEvent,
    ScalarEvent,
    TensorEvent,
    unsupported,
)
from eventio.errors import InputError, UnknownNameError, damage_handler, warn
from eventio.storage import PathLike, join_path, locate
from eventio.text import no_such


class EventMultiplexer:
    """Replaces TensorBoard's class of this name, which reads several runs, each under a name.

    It keeps every value, whatever `size_guidance` says.
    """

    def __init__(
        self,
        run_path_map: Mapping[str, PathLike] | None = None,
        size_guidance: Mapping[str, int] | None = None,
        purge_orphaned_data: bool = True,
    ) -> None:
        self.purge_orphaned_data = purge_orphaned_data
        self._accumulators: dict[Any, EventAccumulator] = {}
        self._was_reloaded = False
        for name, path in (run_path_map or {}).items():
            self.AddRun(path, name)

    def AddRun(self, path: PathLike, name: str | None = None) -> EventMultiplexer:
        """Add a folder or a file, by default under its path. After a `Reload`, it is read now."""
        key = name or path
        earlier = self._accumulators.get(key)
        if earlier and earlier.path == path:
            return self
        if earlier:
            warn(f"the run {key!r} is added again; the new path takes the place of the first")
        accumulator = EventAccumulator(path, purge_orphaned_data=self.purge_orphaned_data)
        self._accumulators[key] = accumulator
        if self._was_reloaded:
            accumulator.Reload()
        return self

    def AddRunsFromDirectory(self, path: PathLike, name: str | None = None) -> EventMultiplexer:
        """Add each folder at or below `path` that has an event file, under `<name>/<folder>`."""
        store, root = locate(path)
        if not store.exists(root):
            return self
        if store.is_file(root):
            raise InputError(f"{store.display(root)} is a file, which AddRun takes")
        files = store.walk(root, lambda file_name: "tfevents" in file_name, damage_handler("warn"))
        for folder in sorted({file.folder for file in files}):
            run = os.path.normpath(folder)
            run_path = os.fspath(path) if run == "." else join_path(path, *folder.split("/"))
            self.AddRun(run_path, os.path.join(name, run) if name else run)
        return self

    def Reload(self) -> EventMultiplexer:
        """Read what is new in each run. One that has been deleted is dropped, with a warning."""
        self._was_reloaded = True
        for name, accumulator in self._accumulators.copy().items():
            try:
                store, root = locate(accumulator.path)
                if store.exists(root):
                    accumulator.Reload()
                else:
                    self._accumulators.pop(name, None)
                    warn(f"the run {name!r} is dropped, since {store.display(root)} does not exist")
            except OSError as error:  # which must not keep the other runs from being read
                warn(f"the run {name!r} was not read: {error}")
        return self

    def Runs(self) -> dict[str, dict[str, Any]]:
        """Return each run's tags, as `EventAccumulator.Tags` gives them."""
        return {name: x.Tags() for name, x in self._accumulators.copy().items()}

    def RunPaths(self) -> dict[str, PathLike]:
        """Return each run's path by its name."""
        return {name: x.path for name, x in self._accumulators.copy().items()}

    def GetAccumulator(self, run: str) -> EventAccumulator:
        """Return the `EventAccumulator` that reads a run."""
        if accumulator := self._accumulators.get(run):
            return accumulator
        raise UnknownNameError(no_such("run", str(run), [str(x) for x in self.RunPaths()]))

    def FirstEventTimestamp(self, run: str) -> float:
        """Return the time of a run's first event, in seconds since 1970."""
        return self.GetAccumulator(run).FirstEventTimestamp()

    def Scalars(self, run: str, tag: str) -> list[ScalarEvent]:
        """Return `EventAccumulator.Scalars` of one run."""
        return self.GetAccumulator(run).Scalars(tag)

    def Histograms(self, run: str, tag: str) -> list[HistogramEvent]:
        """Return `EventAccumulator.Histograms` of one run."""
        return self.GetAccumulator(run).Histograms(tag)

    def Images(self, run: str, tag: str) -> list[ImageEvent]:
        """Return `EventAccumulator.Images` of one run."""
        return self.GetAccumulator(run).Images(tag)

    def Audio(self, run: str, tag: str) -> list[AudioEvent]:
        """Return `EventAccumulator.Audio` of one run."""
        return self.GetAccumulator(run).Audio(tag)

    def Tensors(self, run: str, tag: str) -> list[TensorEvent]:
        """Return `EventAccumulator.Tensors` of one run."""
        return self.GetAccumulator(run).Tensors(tag)

    def __getattr__(self, name: str) -> Any:
        raise unsupported("EventMultiplexer", name)
