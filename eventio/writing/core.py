"""The writer's life cycle."""

from __future__ import annotations

import functools
import os
from collections.abc import Mapping
from typing import Any, TypeVar

from eventio.errors import InputError
from eventio.kinds import wire
from eventio.kinds.outcomes import OUTCOMES
from eventio.kinds.scalar import to_number
from eventio.limits import DEFAULT_LIMITS, Limits
from eventio.pickling import State, restored, stored
from eventio.storage import PathLike, StorageOptions, locate
from eventio.text import encodable, no_such
from eventio.writing.call import by_position, one_of
from eventio.writing.earlier_job import EarlierJob
from eventio.writing.ending import stated
from eventio.writing.interruptions import settle
from eventio.writing.naming import default_log_dir
from eventio.writing.outputs.base import Settings
from eventio.writing.recording.switches import is_asked_for
from eventio.writing.writer_state import WriterState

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
        resume_from: PathLike | None = None,
        fork_from: PathLike | None = None,
        background: bool = False,
        provenance: bool | None = None,
        system_metrics: bool | None = None,
        logdir: PathLike | None = None,
        write_to_disk: bool = True,
        limits: Limits = DEFAULT_LIMITS,
        storage_options: StorageOptions = None,
        comet_config: Mapping[str, Any] | None = None,
    ) -> None:
        write_to_disk, logdir, comet_config = by_position(
            tensorboardx_order,
            WriterCore.__init__,
            write_to_disk=write_to_disk,
            logdir=logdir,
            comet_config=comet_config,
        )
        if comet_config and not comet_config.get("disabled", False):
            raise InputError(
                "eventio does not send to Comet; leave comet_config out, or disable it"
            )
        if resume_from is not None and fork_from is not None:
            raise InputError("give resume_from to go on with a training, or fork_from, not both")
        if log_dir != logdir:  # a subclass may pass its folder on under both names
            log_dir = one_of("log_dir and logdir", log_dir or None, logdir or None)
        given = log_dir or default_log_dir(comment)
        store, root = locate(given, storage_options)
        store.check_writable()
        filename_suffix = encodable(filename_suffix or "")
        if any(separator in filename_suffix for separator in ("/", os.sep, "\0")):
            raise InputError(f"filename_suffix is {filename_suffix!r}; it cannot hold a folder")
        self.log_dir = self.logdir = os.fsdecode(given)
        self.purge_step, self.max_queue, self.flush_secs = purge_step, max_queue, flush_secs
        self.filename_suffix = filename_suffix
        settings = Settings(
            location=root if store.local else self.log_dir,
            storage_options=dict(storage_options or {}),
            writer_id=wire.WRITER_PREFIX + os.urandom(16).hex(),
            suffix=filename_suffix,
            flush_secs=to_number(flush_secs),
            background=background,
            enabled=write_to_disk,
        )
        earlier = fork_from if resume_from is None else resume_from
        link = None if earlier is None else EarlierJob(settings, earlier, fork_from is not None)
        self._eventio = WriterState(self, settings, limits, purge_step)
        if link:
            self._eventio.link_to(link)
        self._eventio.start_recording(
            provenance=is_asked_for("provenance", provenance),
            system_metrics=is_asked_for("system_metrics", system_metrics),
        )

    def get_logdir(self) -> str:
        """Return the log's folder or URL."""
        return self.log_dir

    def flush(self) -> None:
        """Return once all earlier calls would survive the death of this process."""
        settle(self._eventio.output.flush)

    def sync(self) -> None:
        """Return once all earlier calls are on the disk itself, or in the remote store."""
        settle(self._eventio.output.sync)

    def close(self, *, outcome: str | None = None) -> None:
        """Mark the run as ended, `sync`, and close the files. Later calls open new ones.

        `outcome` says how the training ended: "finished", "stopped" or "failed". By default it has
        finished, unless an exception is passing or a signal is being handled.
        """
        if outcome is not None and outcome not in OUTCOMES:
            raise InputError(no_such("outcome", str(outcome), OUTCOMES))
        settle(functools.partial(self._eventio.ending.close, stated(outcome) if outcome else None))

    def __enter__(self: Writer) -> Writer:
        return self

    def __exit__(self, exc_type: object, exc_val: BaseException | None, exc_tb: object) -> None:
        if exc_val is not None:
            self._eventio.ending.blame(exc_val)
        self.close()

    def __repr__(self) -> str:
        store, root = locate(self.log_dir, self._eventio.settings.storage_options)
        return f"{type(self).__name__}({store.display(root)!r})"

    def __copy__(self: Writer) -> Writer:
        return self

    def __getstate__(self) -> State:
        made_on_demand = "file_writer", "all_writers"
        state = {name: value for name, value in vars(self).items() if name not in made_on_demand}
        return stored(state | {"_eventio": self._eventio.as_plain_data()})

    def __setstate__(self, state: State) -> None:
        vars(self).update(restored("SummaryWriter", state))
        self._eventio = WriterState.from_plain_data(self, vars(self)["_eventio"])
