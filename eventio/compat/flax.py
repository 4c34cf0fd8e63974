"""The writer of `flax.metrics.tensorboard`."""

from __future__ import annotations

from typing import Any

from eventio.arrays import to_array
from eventio.integrations import tf_summaries
from eventio.pickling import public
from eventio.storage import PathLike
from eventio.writing.writer import SummaryWriter


@public
class FlaxSummaryWriter:
    """Replaces Flax's `SummaryWriter`, with the same methods and without TensorFlow.

    Calls are written at once, whatever `auto_flush` is. Further keyword arguments go to eventio's
    `SummaryWriter`, which is the attribute `writer`.
    """

    def __init__(self, log_dir: PathLike, auto_flush: bool = True, **writer_options: Any) -> None:
        self.writer = SummaryWriter(log_dir, **writer_options)

    def scalar(self, tag: str, value: Any, step: Any) -> None:
        """Log a number."""
        self.writer.add_scalar(tag, value, step)

    def image(self, tag: str, image: Any, step: Any, max_outputs: int = 3) -> None:
        """Log HW, HWC with 1 or 3 channels, or the first `max_outputs` of NHW or NHWC."""
        array = to_array(image)
        if array.ndim == 3 and array.shape[-1] not in (1, 3):
            array = array[..., None]
        elif array.ndim < 4:
            array = array.reshape(1, *array.shape[:2], -1)
        if array.shape[-1] == 1:
            array = array.repeat(3, -1)
        tf_summaries.write_images(self.writer, tag, array[:max_outputs], step)

    def audio(
        self, tag: str, audiodata: Any, step: Any, sample_rate: int = 44100, max_outputs: int = 3
    ) -> None:
        """Log the first `max_outputs` of clips × frames × channels, with values from -1 to 1."""
        clips = to_array(audiodata)[:max_outputs].astype("float32")
        tf_summaries.write_audio(self.writer, tag, clips, step, sample_rate)

    def histogram(self, tag: str, values: Any, step: Any, bins: int | None = None) -> None:
        """Log the distribution of the values, in `bins` even buckets."""
        self.writer.add_histogram(tag, values, step, bins or tf_summaries.DEFAULT_BUCKETS)

    def text(self, tag: str, textdata: str | bytes, step: Any) -> None:
        """Log text, which TensorBoard shows as Markdown."""
        self.writer.add_text(tag, textdata, step)

    def write(self, tag: str, tensor: Any, step: Any, metadata: Any = None) -> None:
        """Log an array, with optional metadata for a TensorBoard plugin."""
        tf_summaries.write_tensor(self.writer, tag, tensor, step, metadata)

    def hparams(self, hparams: Any) -> None:
        """Record the run's settings. Nested names are joined with dots."""
        self.writer.add_hparams(tf_summaries.dotted(hparams, open_lists=False))

    def flush(self) -> None:
        """Return once all earlier calls would survive the death of this process."""
        self.writer.flush()

    def close(self) -> None:
        """Mark the run as ended, and close its files."""
        self.writer.close()
