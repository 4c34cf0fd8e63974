"""A metric writer for CLU, and for any JAX loop."""

from __future__ import annotations

import functools
import sys
from collections.abc import Mapping
from typing import Any

from eventio.arrays import to_array
from eventio.integrations import tf_summaries
from eventio.integrations.common import checked_options
from eventio.lazy import loaded_class
from eventio.pickling import public
from eventio.storage import PathLike
from eventio.writing.writer import SummaryWriter


@public
class CLUMetricWriter:
    """Logs from JAX programs, with the methods of `clu.metric_writers.MetricWriter`.

    Only JAX's first process writes. Further keyword arguments go to the `SummaryWriter`.
    """

    def __init__(self, logdir: PathLike, **writer_options: Any) -> None:
        self._log_dir, self._options = logdir, checked_options(writer_options)
        # To import the base class would import TensorFlow.
        if interface := loaded_class("clu.metric_writers.interface", "MetricWriter"):
            interface.register(CLUMetricWriter)

    @functools.cached_property
    def writer(self) -> SummaryWriter:
        # Not before now: asking for the process would forestall `jax.distributed.initialize`.
        first = "jax" not in sys.modules or sys.modules["jax"].process_index() == 0
        options: dict[str, Any] = self._options | ({} if first else {"write_to_disk": False})
        return SummaryWriter(self._log_dir, **options)

    def write_scalars(self, step: int, scalars: Mapping[str, Any]) -> None:
        self.writer.log(scalars, step)

    def write_images(self, step: int, images: Mapping[str, Any]) -> None:
        """Log images, each HWC or NHWC."""
        for tag, value in images.items():
            tf_summaries.write_images(self.writer, tag, value, step)

    def write_videos(self, step: int, videos: Mapping[str, Any]) -> None:
        """Log videos, each THWC or NTHWC."""
        for tag, value in videos.items():
            array = to_array(value)
            self.writer.add_video(tag, array, step, dataformats="NTHWC"[-array.ndim :])

    def write_audios(self, step: int, audios: Mapping[str, Any], *, sample_rate: int) -> None:
        """Log audio, each array clips × frames × channels."""
        for tag, clips in audios.items():
            tf_summaries.write_audio(self.writer, tag, clips, step, sample_rate)

    def write_texts(self, step: int, texts: Mapping[str, str]) -> None:
        for tag, text in texts.items():
            self.writer.add_text(tag, text, step)

    def write_histograms(
        self, step: int, arrays: Mapping[str, Any], num_buckets: Mapping[str, int] | None = None
    ) -> None:
        for tag, values in arrays.items():
            bins = (num_buckets or {}).get(tag) or tf_summaries.DEFAULT_BUCKETS
            self.writer.add_histogram(tag, values, step, bins)

    def write_summaries(
        self, step: int, values: Mapping[str, Any], metadata: Mapping[str, Any] | None = None
    ) -> None:
        for tag, tensor in values.items():
            tf_summaries.write_tensor(self.writer, tag, tensor, step, (metadata or {}).get(tag))

    def write_hparams(self, hparams: Mapping[str, Any]) -> None:
        flat = tf_summaries.dotted(hparams, open_lists=True)
        self.writer.add_hparams({name: "" if x is None else x for name, x in flat.items()})

    def flush(self) -> None:
        self.writer.flush()

    def close(self) -> None:
        self.writer.close()
