"""What the writers of JAX libraries leave to TensorFlow's summary functions."""

from __future__ import annotations

from typing import Any

from eventio.arrays import to_array, to_numbers
from eventio.kinds import audio, wire
from eventio.kinds.image import encoding, pixels
from eventio.kinds.tensor_proto import encode_tensor
from eventio.writing.writer import SummaryWriter

DEFAULT_BUCKETS = 30


def write_images(writer: SummaryWriter, tag: str, images: Any, step: Any) -> None:
    """Log HWC or NHWC images as one batch."""
    state = writer._eventio
    with state.call(tag, step) as call:
        scale = state.float_scales.setdefault(call.tag, pixels.FloatScale())
        array = to_array(images)
        batch = pixels.arrange(array, "NHWC"[-array.ndim :], "NHWC", call.warn)
        call.emit("image", encoding.encode_batch(pixels.to_bytes(batch, None, scale, call.warn)))


def write_audio(writer: SummaryWriter, tag: str, clips: Any, step: Any, sample_rate: Any) -> None:
    with writer._eventio.call(tag, step) as call:
        call.emit(
            "audio", audio.encode_batch(to_numbers(clips), sample_rate, call.run.limits, call.warn)
        )


def write_tensor(writer: SummaryWriter, tag: str, tensor: Any, step: Any, metadata: Any) -> None:
    """Log a tensor. `metadata` is None, any package's `SummaryMetadata`, or its bytes."""
    if metadata is None:
        return writer.add_tensor(tag, tensor, step)
    with writer._eventio.call(tag) as call:
        data = metadata if isinstance(metadata, bytes) else metadata.SerializeToString()
        fields = wire.field(8, encode_tensor(to_array(tensor))) + wire.field(9, data)
    return writer.file_writer.add_summary(wire.summary_value(call.tag, fields), step)


def dotted(config: Any, *, open_lists: bool, prefix: str = "") -> dict[str, Any]:
    """Flatten nested settings, joining their names with dots."""
    flat: dict[str, Any] = {}
    for key, value in config.items():
        if open_lists and isinstance(value, list | tuple):
            value = dict(enumerate(value))
        if hasattr(value, "items"):  # a ConfigDict is no Mapping
            flat |= dotted(value, open_lists=open_lists, prefix=f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat
