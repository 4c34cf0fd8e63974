"""Audio. Clips are written as 16-bit WAV."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from eventio.arrays import Array, to_numbers
from eventio.errors import InputError
from eventio.kinds import wire
from eventio.kinds.audio import wav
from eventio.kinds.base import DecodeError, Warn
from eventio.kinds.entry import Entry
from eventio.kinds.media import Media
from eventio.kinds.scalar import FLOAT32, to_number
from eventio.kinds.tensor_proto import decode_strings, encode_tensor
from eventio.limits import LimitError, Limits, check_size
from eventio.pickling import public
from eventio.text import describe

_MOST_CHANNELS = 32
_BLOCK = 1 << 15
# Without this, TensorBoard's Rust loader serves the clip with no media type. 10 0b means WAV.
_METADATA = wire.metadata("audio", b"\x10\x0b", wire.BLOB_CLASS)


@public
@dataclass(slots=True, eq=False, repr=False)
class Audio(Media):
    """An audio clip. `data` is the encoded file, and `index` its place in a batch."""

    kind = "audio"

    sample_rate: int  # 0 if neither the log nor a WAV header states it
    index: int = 0

    def to_numpy(self) -> Array:
        """Return the samples as frames × channels, in float32 from -1 to 1."""
        try:
            return wav.samples(self.data)
        except DecodeError as error:
            raise self._undecodable(error) from None

    def _brief(self) -> str:
        return f"{self.sample_rate} Hz {self.suffix[1:].upper()}, {len(self.data):,} bytes"

    def _repr_html_(self) -> str:
        return f'<audio controls src="{self._data_url()}"></audio>'


def encode(sound: Any, sample_rate: Any, limits: Limits, warn: Warn) -> bytes:
    rate = _whole_rate(sample_rate, warn)
    array = to_numbers(sound, warn)
    _check_size(array, limits)
    samples = _to_int16(_frames_by_channels(array), warn)
    frames, channels = samples.shape
    header = wav.header(frames, channels, rate)
    opening = b"".join(
        (
            b"\x0d" + FLOAT32.pack(rate),
            wire.integer(2, channels),
            wire.integer(3, frames),
            wire.opening(4, len(header) + samples.nbytes),
            header,
        )
    )
    closing = wire.field(5, b"audio/wav")
    size = len(opening) + samples.nbytes + len(closing)
    return b"".join((wire.opening(6, size), opening, samples.ravel().data, closing, _METADATA))


def encode_batch(clips: Array, sample_rate: Any, limits: Limits, warn: Warn) -> bytes:
    """Encode clips × frames × channels as one WAV file per clip, as TensorFlow does."""
    if clips.ndim != 3 or clips.shape[2] > _MOST_CHANNELS:
        raise InputError(f"the audio has shape {clips.shape}; use clips × frames × channels")
    _check_size(clips, limits)
    rate, batch = _whole_rate(sample_rate, warn), [_to_int16(clip, warn) for clip in clips]
    files = [wav.header(len(x), x.shape[1], rate) + x.tobytes() for x in batch]
    return wire.field(8, encode_tensor(np.array(files, object))) + _METADATA


def _check_size(samples: Array, limits: Limits) -> None:
    check_size("audio", 2 * samples.size, limits)
    if samples.size >= 1 << 30:
        raise LimitError(f"audio of {samples.size:,} samples is more than protobuf can hold")


def _whole_rate(sample_rate: Any, warn: Warn) -> int:
    rate = to_number(sample_rate)
    if not 1 <= rate < 1 << 25:
        raise InputError(f"sample_rate is {describe(sample_rate)}; use the samples per second")
    if rate != round(rate):
        warn("the sample rate is rounded to a whole number")
    return round(rate)


def _frames_by_channels(array: Array) -> Array:
    squeezed = array.squeeze()
    if squeezed.ndim < 2:
        return squeezed.reshape(-1, 1)
    if squeezed.ndim > 2 or min(squeezed.shape) > _MOST_CHANNELS:
        raise InputError(
            f"cannot take shape {array.shape} for one clip; "
            "use (frames,), (frames, channels) or (channels, frames)"
        )
    frames_first = squeezed.shape[0] >= squeezed.shape[1] > 0 or not squeezed.shape[0]
    return squeezed if frames_first else squeezed.T


def _to_int16(array: Array, warn: Warn) -> Array:
    if not array.size:
        return np.empty((0, array.shape[1] or 1), "<i2")
    low, high = float(array.min()), float(array.max())
    if array.dtype.kind in "fb":
        return _from_floats(array, low, high, warn)
    bits = 8 * array.itemsize
    if array.dtype.kind == "u" and bits <= 32:
        array = array.astype(np.int64) - (1 << bits - 1)
    elif bits >= 32:
        # Lists and wide integers say nothing of the scale, and 16-bit samples would be silence.
        bits = 16 if low >= -32768 and high <= 32768 else 32
        full = 1 << bits - 1
        if low < -full or high > full:
            warn("samples beyond 32 bits are clipped")
        array = array.astype(np.float64).clip(-full, full - 1).astype(np.int32)
    scaled = array >> bits - 16 if bits >= 16 else array.astype(np.int16) << 8
    return np.ascontiguousarray(scaled, "<i2")


def _from_floats(array: Array, low: float, high: float, warn: Warn) -> Array:
    array = array.astype(np.promote_types(array.dtype, np.float32), copy=False)
    if not -1 <= low <= high <= 1:
        detail = "NaN becomes silence" if math.isnan(low) else f"they span {low:g} to {high:g}"
        warn("samples outside -1 to 1 are clipped", detail)
        array = np.nan_to_num(array).clip(-1, 1)
    samples = np.empty(array.shape, "<i2")
    for start in range(0, len(array), _BLOCK):
        scaled = array[start : start + _BLOCK] * 32767
        samples[start : start + _BLOCK] = np.rint(scaled, out=scaled)
    return samples


def decode(entry: Entry, limits: Limits) -> Iterator[Audio]:
    if entry.form == "audio":
        clips, stated = [entry.source.audio.encoded_audio_string], entry.source.audio.sample_rate
    else:
        strings = decode_strings(entry.source.tensor, limits)
        with_labels = strings.ndim == 2 and strings.shape[1] > 0
        clips, stated = list((strings[:, 0] if with_labels else strings).flat), 0.0
    for index, data in enumerate(clips):
        rate = round(stated) if math.isfinite(stated) else 0
        if not rate:
            with contextlib.suppress(DecodeError):
                rate = wav.parse(data).rate
        yield Audio(*entry.where, data, rate, index)
