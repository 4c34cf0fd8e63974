"""The writer's life cycle."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from eventio.errors import InputError
from eventio.kinds import wire
from eventio.kinds.scalar import to_number
from eventio.limits import DEFAULT_LIMITS, Limits
from eventio.storage import PathLike, StorageOptions, locate
from eventio.text import encodable
from eventio.writing.call import Call, by_position
from eventio.writing.naming import default_log_dir
from eventio.writing.outputs.base import TOP_RUN, Output, Settings
from eventio.writing.outputs.folder import Folder
from eventio.writing.run import Run, Track

if TYPE_CHECKING:
    from eventio.kinds.custom_scalars import Layout
    from eventio.kinds.image.pixels import FloatScale

Writer = TypeVar("Writer", bound="WriterCore")


class WriterCore:
    def __init__(
        self,
        log_dir: PathLike | None = None,
        comment: str = "",
        purge_step: int | None = None,
        max_queue: int = 10,
        flush_secs: float = 120,
        filename_suffix: str = "",
        *tensorboardx_order: Any,
        background: bool = False,
        logdir: PathLike | None = None,
        write_to_disk: bool = True,
        limits: Limits = DEFAULT_LIMITS,
        storage_options: StorageOptions = None,
        comet_config: Mapping[str, Any] | None = None,
    ) -> None:
        write_to_disk, logdir, comet_config = by_position(
            tensorboardx_order, write_to_disk, logdir, comet_config
        )
        if comet_config and not comet_config.get("disabled", False):
            raise InputError(
                "eventio does not send to Comet; leave comet_config out, or disable it"
            )
        given = log_dir or logdir or default_log_dir(comment)
        store, root = locate(given, storage_options)
        filename_suffix = encodable(filename_suffix or "")
        if any(separator in filename_suffix for separator in ("/", os.sep, "\0")):
            raise InputError(f"filename_suffix is {filename_suffix!r}; it cannot hold a folder")
        self.log_dir = self.logdir = os.fsdecode(given)
        self.purge_step, self.max_queue, self.flush_secs = purge_step, max_queue, flush_secs
        self.filename_suffix = filename_suffix
        self._settings = Settings(
            location=root if store.local else self.log_dir,
            storage_options=dict(storage_options or {}),
            writer_id=wire.WRITER_PREFIX + os.urandom(16).hex(),
            suffix=filename_suffix,
            flush_secs=to_number(flush_secs),
            background=background,
            enabled=write_to_disk,
        )
        self._output = _open_output(self._settings)
        self._run = Run(TOP_RUN, self._output, limits)
        self._sub_runs: dict[str, Run] = {}
        self._purge_step = self._run.to_step("", purge_step)
        self._pid = os.getpid()

        self._scalar_tracks: dict[str, Track] = {}  # by the tag as the caller spells it
        self._float_scales: dict[str, FloatScale] = {}
        self._layout: Layout = {}

        self._output.open()
        if self._purge_step is not None:
            self._run.write_start(self._purge_step)

    def get_logdir(self) -> str:
        return self.log_dir

    def flush(self) -> None:
        """Return once all earlier calls would survive the death of this process."""
        self._output.flush()

    def sync(self) -> None:
        """Return once all earlier calls are on the disk itself, or in the remote store."""
        self._output.sync()

    def close(self) -> None:
        """`sync`, and close the files. Logging after this opens new ones."""
        self._output.close()

    def __enter__(self: Writer) -> Writer:
        return self

    def __exit__(self, exc_type: object, exc_val: object, exc_tb: object) -> None:
        self.close()

    def __repr__(self) -> str:
        store, root = locate(self.log_dir, self._settings.storage_options)
        return f"{type(self).__name__}({store.display(root)!r})"

    def __copy__(self: Writer) -> Writer:
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {
            key: value for key, value in vars(self).items() if key not in ("_output", "file_writer")
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._purge_step = None
        self._output = _open_output(self._settings)
        for run in (self._run, *self._sub_runs.values()):
            run.attach(self._output)

    def _call(self, tag: Any, step: Any = None, wall_time: Any = None) -> Call:
        return Call(self._run, tag, step, wall_time)

    def _sub_run(self, name: str, *, purge: bool = False) -> Run:
        """`name` is a safe relative path."""
        if name not in self._sub_runs:
            run = Run(name, self._output, self._run.limits)
            first = self._sub_runs.setdefault(name, run) is run and os.getpid() == self._pid
            if purge and first and self._purge_step is not None:
                run.write_start(self._purge_step)
        return self._sub_runs[name]


def _open_output(settings: Settings) -> Output:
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
