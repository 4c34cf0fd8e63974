"""An output format for stable-baselines3."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from eventio.integrations.common import log_metrics
from eventio.lazy import require
from eventio.pickling import public
from eventio.storage import PathLike
from eventio.writing.writer import SummaryWriter

if TYPE_CHECKING:
    from stable_baselines3.common import logger
else:
    logger = require("stable_baselines3.common.logger")


@public
class SB3OutputFormat(logger.KVWriter):
    """Logs from stable-baselines3: `model.set_logger(Logger(None, [SB3OutputFormat("runs/ppo")]))`.

    It leaves out what is excluded from "tensorboard". Further keyword arguments go to the
    `SummaryWriter`.
    """

    def __init__(self, folder: PathLike | None = None, **writer_options: Any) -> None:
        self.writer = SummaryWriter(folder, **writer_options)

    def write(
        self, key_values: dict[str, Any], key_excluded: dict[str, tuple[str, ...]], step: int = 0
    ) -> None:
        writer, metrics = self.writer, {}
        for tag, value in key_values.items():
            if "tensorboard" in (key_excluded.get(tag) or ()):
                continue
            match value:
                case logger.Image():
                    writer.add_image(tag, value.image, step, dataformats=value.dataformats)
                case logger.Video():
                    writer.add_video(tag, value.frames, step, value.fps)
                case logger.Figure():
                    writer.add_figure(tag, value.figure, step, value.close)
                case logger.HParam():
                    # Its metric_dict holds placeholders, and every scalar is a metric anyway.
                    writer.add_hparams(value.hparam_dict)
                case _:
                    metrics[tag] = value
        log_metrics(writer, metrics, step)

    def close(self) -> None:
        self.writer.close()
