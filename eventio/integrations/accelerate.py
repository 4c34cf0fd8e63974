"""A tracker for accelerate."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from eventio.integrations.common import checked_options, log_metrics
from eventio.lazy import require
from eventio.pickling import public
from eventio.storage import PathLike
from eventio.writing.writer import SummaryWriter

if TYPE_CHECKING:
    from accelerate import tracking
else:
    tracking = require("accelerate.tracking")


@public
class AccelerateTracker(tracking.GeneralTracker):
    """Logs from accelerate: `Accelerator(log_with=AccelerateTracker("runs/exp1"))`.

    Further keyword arguments go to the `SummaryWriter`, which is the attribute `tracker`.
    """

    name = "eventio"
    requires_logging_directory = False

    def __init__(self, log_dir: PathLike | None = None, **writer_options: Any) -> None:
        super().__init__()
        self._log_dir, self._options = log_dir, checked_options(writer_options)
        self._writer: SummaryWriter | None = None

    @property
    def tracker(self) -> SummaryWriter:
        # Not before now: the rank is unknown until the Accelerator exists.
        if not tracking.PartialState().is_main_process:
            return SummaryWriter(self._log_dir, write_to_disk=False)
        self._writer = self._writer or SummaryWriter(self._log_dir, **self._options)
        return self._writer

    @tracking.on_main_process
    def store_init_configuration(self, values: Any) -> None:
        self.tracker.add_hparams(values)

    @tracking.on_main_process
    def log(self, values: Mapping[str, Any], step: int | None = None, **kwargs: Any) -> None:
        log_metrics(self.tracker, values, step, kwargs.get("walltime"))

    @tracking.on_main_process
    def log_images(self, values: Mapping[str, Any], step: int | None = None, **kwargs: Any) -> None:
        for tag, images in values.items():
            self.tracker.add_images(tag, images, step, **kwargs)

    @tracking.on_main_process
    def finish(self) -> None:
        if self._writer:
            self._writer.close()
