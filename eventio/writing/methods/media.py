"""The writer's methods for histograms, images, video, audio, text, tables and tensors."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from eventio.kinds import wire
from eventio.text import encodable
from eventio.writing import late
from eventio.writing.call import Call, by_position, one_step
from eventio.writing.core import WriterCore
from eventio.writing.interruptions import at_any_time
from eventio.writing.writer_state import WriterState

if TYPE_CHECKING:
    from eventio.kinds.image.pixels import FloatScale

ValueRange = tuple[float, float] | None


class MediaMethods(WriterCore):
    @at_any_time
    def add_histogram(
        self,
        tag: str,
        values: Any,
        global_step: Any = None,
        bins: Any = None,
        walltime: float | None = None,
        max_bins: int | None = None,
        *,
        step: Any = None,
    ) -> None:
        """Log the distribution of an array's values, such as a layer's weights.

        `bins` is a number of even buckets, a list of edges, "tensorflow", or a NumPy rule such as
        "auto". By default the buckets are log-spaced. `max_bins` joins neighbours until there are
        at most so many. NaN and infinity are left out, with a warning.
        """
        global_step = one_step(global_step, step)
        with self._eventio.call(tag, global_step, walltime) as call:
            snapshot = bool(self._eventio.run.submit)
            encode, size = late.histogram.prepare(
                values, bins, max_bins, call.warn, snapshot=snapshot
            )
            call.emit("histogram", encode, size)

    @at_any_time
    def add_histogram_raw(
        self,
        tag: str,
        min: Any,
        max: Any,
        num: Any,
        sum: Any,
        sum_squares: Any,
        bucket_limits: Any,
        bucket_counts: Any,
        global_step: Any = None,
        walltime: float | None = None,
        *,
        step: Any = None,
    ) -> None:
        """Log a histogram whose buckets you have already counted.

        `bucket_limits` has the right edge of each bucket, and `bucket_counts` the number of values
        in it. `min`, `max`, `num`, `sum` and `sum_squares` describe all the values.
        """
        global_step = one_step(global_step, step)
        with self._eventio.call(tag, global_step, walltime) as call:
            statistics = min, max, num, sum, sum_squares
            fields = late.histogram.encode_raw(statistics, bucket_limits, bucket_counts, call.warn)
            call.emit("histogram", fields)

    @at_any_time
    def add_image(
        self,
        tag: str,
        img_tensor: Any,
        global_step: Any = None,
        walltime: float | None = None,
        dataformats: str | None = None,
        *,
        value_range: ValueRange = None,
        step: Any = None,
    ) -> None:
        """Log one image, from an array or a PIL image.

        `dataformats` names the axes, as in "HWC" for height, width and channels. Without it they
        are inferred, and "CHW" wins where both fit. `value_range` gives the values of black and
        white, which are normally 0 and 1 for floats, and 0 and 255 for uint8.
        """
        global_step = one_step(global_step, step)
        with self._eventio.call(tag, global_step, walltime) as call:
            _emit_image(self._eventio, call, img_tensor, dataformats, value_range)

    @at_any_time
    def add_images(
        self,
        tag: str,
        img_tensor: Any,
        global_step: Any = None,
        walltime: float | None = None,
        dataformats: str | None = None,
        *,
        value_range: ValueRange = None,
        step: Any = None,
    ) -> None:
        """Log a batch or a list of images as one grid, eight to a row.

        `dataformats` names the axes, as in "NCHW". `value_range` is as for `add_image`.
        """
        global_step = one_step(global_step, step)
        with self._eventio.call(tag, global_step, walltime) as call:
            _emit_image(
                self._eventio, call, *late.pixels.as_batch(img_tensor, dataformats), value_range
            )

    @at_any_time
    def add_image_with_boxes(
        self,
        tag: str,
        img_tensor: Any,
        box_tensor: Any,
        global_step: Any = None,
        walltime: float | None = None,
        rescale: Any = 1,
        dataformats: str | None = None,
        labels: Sequence[str] | None = None,
        *,
        value_range: ValueRange = None,
        step: Any = None,
    ) -> None:
        """Log an image with boxes drawn on it, such as a detector's predictions.

        A row of `box_tensor` is xmin, ymin, xmax and ymax, in pixels. `labels` has a text for each
        box, and `rescale` is a factor for the image's size. The rest is as for `add_image`.
        """
        global_step = one_step(global_step, step)
        if isinstance(rescale, str):  # tensorboardX has no `rescale` before these two
            rescale, dataformats, labels = (
                1,
                rescale,
                labels if dataformats is None else dataformats,
            )
        with self._eventio.call(tag, global_step, walltime) as call:
            scale = _float_scale(self._eventio, call)
            sheet = late.pixels.to_sheet(img_tensor, dataformats, value_range, scale, call.warn)
            encode = late.drawing.prepare_boxes(sheet, box_tensor, labels, rescale, call.warn)
            call.emit("image", encode, sheet.nbytes)

    @at_any_time
    def add_figure(
        self,
        tag: str,
        figure: Any,
        global_step: Any = None,
        close: bool = True,
        walltime: float | None = None,
        *,
        step: Any = None,
    ) -> None:
        """Log a matplotlib figure, or a list of them, as an image.

        The figure is then closed, unless `close` is False.
        """
        global_step = one_step(global_step, step)
        with self._eventio.call(tag):
            pixels, dataformats = late.drawing.render_figures(figure, close)
        # Subclasses that mirror images elsewhere count on getting figures here, as with torch.
        self.add_image(tag, pixels, global_step, walltime, dataformats=dataformats)

    @at_any_time
    def add_video(
        self,
        tag: str,
        vid_tensor: Any,
        global_step: Any = None,
        fps: float = 4,
        walltime: float | None = None,
        *tensorboardx_order: Any,
        dataformats: str | None = None,
        value_range: ValueRange = None,
        step: Any = None,
    ) -> None:
        """Log a video, or a batch of videos, as an animated GIF with `fps` frames a second.

        The axes are NTCHW or NTHWC, where T is time and the batch axis N may be absent.
        `dataformats` and `value_range` are as for `add_image`.
        """
        global_step = one_step(global_step, step)
        (dataformats,) = by_position(
            tensorboardx_order, MediaMethods.add_video, dataformats=dataformats
        )
        with self._eventio.call(tag, global_step, walltime) as call:
            array = late.pixels.arrange(vid_tensor, dataformats, "NTHWC", call.warn)
            late.drawing.check_video(array, call.run.limits)
            videos = late.pixels.to_bytes(
                array, value_range, _float_scale(self._eventio, call), call.warn
            )
            call.emit("image", late.drawing.prepare_video(videos, fps, call.warn), videos.nbytes)

    @at_any_time
    def add_audio(
        self,
        tag: str,
        snd_tensor: Any,
        global_step: Any = None,
        sample_rate: float = 44100,
        walltime: float | None = None,
        *,
        step: Any = None,
    ) -> None:
        """Log a sound clip that has `sample_rate` samples a second.

        The samples are floats from -1 to 1, or integers. With two axes, the shorter one is the
        channels. The clip is stored as 16-bit WAV.
        """
        global_step = one_step(global_step, step)
        with self._eventio.call(tag, global_step, walltime) as call:
            call.emit(
                "audio", late.audio.encode(snd_tensor, sample_rate, call.run.limits, call.warn)
            )

    @at_any_time
    def add_text(
        self,
        tag: str,
        text_string: Any,
        global_step: Any = None,
        walltime: float | None = None,
        *,
        step: Any = None,
    ) -> None:
        """Log text, which TensorBoard shows as Markdown.

        A list of rows or a dataframe is shown as a table whose cells are Markdown.
        """
        global_step = one_step(global_step, step)
        with self._eventio.call(tag, global_step, walltime) as call:
            if type(text_string) is str and encodable(text_string) == text_string:
                call.emit("text", wire.text_fields(text_string))  # even during an import
            else:
                call.emit("text", late.text.encode(text_string, call.warn))

    @at_any_time
    def add_table(
        self,
        tag: str,
        rows: Any,
        global_step: Any = None,
        walltime: float | None = None,
        *,
        columns: Iterable[str] | None = None,
        step: Any = None,
    ) -> None:
        """Log rows whose cells are text, numbers, bools or None, to be read back exactly.

        `rows` is a list of dicts, a list of lists with `columns`, a dict of columns or a dataframe.
        Where the cells have names already, `columns` picks and orders them.
        """
        global_step = one_step(global_step, step)
        with self._eventio.call(tag, global_step, walltime) as call:
            call.emit("table", late.table.encode(rows, columns, call.run.limits))

    @at_any_time
    def add_tensor(
        self,
        tag: str,
        tensor: Any,
        global_step: Any = None,
        walltime: float | None = None,
        *,
        step: Any = None,
    ) -> None:
        """Log an array as it is, for scripts to read. No dashboard shows it."""
        global_step = one_step(global_step, step)
        with self._eventio.call(tag, global_step, walltime) as call:
            call.emit("tensor", late.tensor.encode(tensor, self._eventio.run.limits))


def _emit_image(
    state: WriterState, call: Call, images: Any, dataformats: str | None, value_range: ValueRange
) -> None:
    sheet = late.pixels.to_sheet(
        images, dataformats, value_range, _float_scale(state, call), call.warn
    )
    call.emit("image", functools.partial(late.encoding.encode, sheet), sheet.nbytes)


def _float_scale(state: WriterState, call: Call) -> FloatScale:
    return state.float_scales.setdefault(call.tag, late.pixels.FloatScale())
