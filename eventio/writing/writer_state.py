"""All that a writer holds, behind one attribute, so that its subclasses may use any other."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from eventio.limits import Limits
from eventio.storage import locate
from eventio.writing.call import Call
from eventio.writing.ending import Ending
from eventio.writing.outputs import process
from eventio.writing.outputs.base import TOP_RUN, Output, Settings
from eventio.writing.outputs.folder import Folder
from eventio.writing.run_state import Run, Track

if TYPE_CHECKING:
    from eventio.kinds.custom_scalars import Layout
    from eventio.kinds.image.pixels import FloatScale

# Version 0.1.0 pickled these on the writer itself, each with a "_" in front.
_PICKLED = ("settings", "run", "sub_runs", "pid", "scalar_tracks", "float_scales", "layout")


class WriterState:
    def __init__(self, settings: Settings, limits: Limits, purge_step: Any) -> None:
        self.settings, self.output = settings, _open_output(settings)
        self.run = Run(TOP_RUN, self.output, limits)
        self.sub_runs: dict[str, Run] = {}
        self.purge_step = self.run.to_step("", purge_step)
        self.pid = os.getpid()

        self.scalar_tracks: dict[str, Track] = {}  # by the tag as the caller spells it
        self.float_scales: dict[str, FloatScale] = {}
        self.layout: Layout = {}

        self.output.open()
        self.ending = Ending(self.output, original=True)
        if self.purge_step is not None:
            self.run.write_start(self.purge_step)

    @classmethod
    def taken_from(cls, attributes: dict[str, Any]) -> WriterState:
        """From those of a writer that 0.1.0 pickled."""
        state = cls.__new__(cls)
        state.__setstate__({name: attributes.pop(f"_{name}") for name in _PICKLED})
        del attributes["_purge_step"]
        return state

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _PICKLED}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.scalar_tracks = {tag: x.prepared() for tag, x in self.scalar_tracks.items()}
        self.purge_step, self.output = None, _open_output(self.settings)
        self.ending = Ending(self.output, original=False)
        for run in (self.run, *self.sub_runs.values()):
            run.attach(self.output)

    def call(self, tag: Any, step: Any = None, wall_time: Any = None) -> Call:
        return Call(self.run, tag, step, wall_time)

    def sub_run(self, name: str, *, purge: bool = False) -> Run:
        """`name` is a safe relative path."""
        if name not in self.sub_runs:
            run = Run(name, self.output, self.run.limits)
            first = self.sub_runs.setdefault(name, run) is run and os.getpid() == self.pid
            if purge and first and self.purge_step is not None:
                run.write_start(self.purge_step)
        return self.sub_runs[name]


def _open_output(settings: Settings) -> Output:
    process.outputs.add(output := _make_output(settings))
    return output


def _make_output(settings: Settings) -> Output:
    if not settings.enabled:
        return Output()
    store, root = locate(settings.location, settings.storage_options)
    if store.local and not settings.background:
        return Folder(root, settings)
    from eventio.writing.outputs.background import Background

    if store.local:
        return Background(Folder(root, settings))
    from eventio.storage.remote import RemoteStore
    from eventio.writing.outputs.remote import RemoteFolder

    assert isinstance(store, RemoteStore)
    return Background(RemoteFolder(store, settings))
