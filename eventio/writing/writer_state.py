"""All that a writer holds, behind one attribute, so that its subclasses may use any other."""

from __future__ import annotations

import dataclasses
import functools
import os
import time
from typing import TYPE_CHECKING, Any

from eventio.errors import warn
from eventio.kinds import wire
from eventio.lazy import load
from eventio.limits import Limits
from eventio.pickling import State
from eventio.storage import join_path, locate
from eventio.tfrecord.framing import frame
from eventio.writing import late
from eventio.writing.call import Call
from eventio.writing.earlier_job import EarlierJob
from eventio.writing.ending import Ending
from eventio.writing.origin import Origin
from eventio.writing.outputs import process
from eventio.writing.outputs.base import TOP_RUN, Output, Settings
from eventio.writing.outputs.folder import Folder
from eventio.writing.run_state import RunState, TagState

if TYPE_CHECKING:
    from eventio.kinds.custom_scalars import Layout
    from eventio.kinds.image.pixels import FloatScale


class WriterState:
    def __init__(
        self,
        writer: object,
        settings: Settings,
        limits: Limits,
        purge_step: Any,
        *,
        original: bool = True,
    ) -> None:
        """Set up the output. If unpickled (not `original`), it opens no file until it logs."""
        self.settings, self.output = settings, _open_output(settings)
        self.run = RunState(
            TOP_RUN, self.output, limits, settings.location if settings.enabled else None
        )
        self.sub_runs: dict[str, RunState] = {}
        self.purge_step = self.run.to_step("", purge_step)
        self.pid = os.getpid()

        self.scalar_tracks: dict[str, TagState] = {}  # by the tag as the caller spells it
        self.float_scales: dict[str, FloatScale] = {}
        self.layout: Layout = {}

        if original:
            self.output.open()
        self._progress = functools.partial(_progress, self.run, self.sub_runs)
        self.ending = Ending(self.output, Origin(writer), self._progress, original=original)
        if self.purge_step is not None:
            self.run.write_start(self.purge_step)

    def link_to(self, job: EarlierJob) -> None:
        """Record the link to an earlier job. Values with no step will follow that job's."""
        self.run.earlier_job = job
        self.run.write(frame(wire.event_head(time.time(), 0) + job.note()))

    def start_recording(self, *, provenance: bool, system_metrics: bool) -> None:
        if not (self.settings.enabled and (provenance or system_metrics)):
            return
        try:
            recorder = load("eventio.writing.recording.recorder").Recorder(
                self.settings,
                self.run,
                self.sub_runs,
                self.purge_step,
                self._progress,
                provenance=provenance,
                system_metrics=system_metrics,
            )
        except Warning:  # which the program has asked to be raised
            raise
        except Exception as error:
            warn(f"neither provenance nor the machine's samples are recorded: {error}")
            return
        self.ending.before_mark = recorder.stop
        # The registry is weak, and this is the only reference to that method.
        self._start_sampling = recorder.start_sampling
        process.on_new_file[self.settings.writer_id] = self._start_sampling
        recorder.start_sampling()

    def as_plain_data(self) -> State:
        if self.run.earlier_job:  # which the copy will not know of
            self.run.consult()
        return {
            "settings": {
                x.name: getattr(self.settings, x.name) for x in dataclasses.fields(Settings)
            },
            "limits": self.run.limits,
            "pid": self.pid,
            "runs": {run.name: run.as_plain_data() for run in (self.run, *self.sub_runs.values())},
            "scalar_tags": {name: track.tag for name, track in list(self.scalar_tracks.items())},
            "float_scales": {tag: scale.white for tag, scale in list(self.float_scales.items())},
            "layout": self.layout,
        }

    @classmethod
    def from_plain_data(cls, writer: object, data: State) -> WriterState:
        state = cls(writer, Settings(**data["settings"]), data["limits"], None, original=False)
        state.pid, state.layout = data["pid"], data["layout"]
        for name, run in data["runs"].items():
            (state.run if name == TOP_RUN else state.sub_run(name)).go_on_from(run)
        for name, tag in data["scalar_tags"].items():
            state.scalar_tracks[name] = state.run.tracks[tag].prepared()
        for tag, white in data["float_scales"].items():
            state.float_scales[tag] = late.pixels.FloatScale(white)
        return state

    def call(self, tag: Any, step: Any = None, wall_time: Any = None) -> Call:
        return Call(self.run, tag, step, wall_time)

    def sub_run(self, name: str, *, purge: bool = False) -> RunState:
        """Return a sub-run's state, creating it at first use. `name` is a safe relative path."""
        if name not in self.sub_runs:
            folder = self.run.folder and join_path(self.run.folder, name)
            run = RunState(name, self.output, self.run.limits, folder)
            run.earlier_job = self.run.earlier_job
            first = self.sub_runs.setdefault(name, run) is run and os.getpid() == self.pid
            if purge and first and self.purge_step is not None:
                run.write_start(self.purge_step)
        return self.sub_runs[name]


def _progress(run: RunState, sub_runs: dict[str, RunState]) -> int:
    """Return a number that changes whenever any tag gets a further step."""
    return sum(tag.highest for x in (run, *sub_runs.values()) for tag in list(x.tracks.values()))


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
