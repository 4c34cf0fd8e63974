"""WAV files. The standard library's module cannot read those with float samples."""

from __future__ import annotations

import struct
from typing import NamedTuple

import numpy as np

from eventio.arrays import Array
from eventio.kinds.base import DecodeError

_FORMAT = struct.Struct("<HHIIHH")
_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE


class Wav(NamedTuple):
    encoding: int
    channels: int
    rate: int
    bits: int
    frames: memoryview


def header(frames: int, channels: int, rate: int) -> bytes:
    """Return the header of a WAV file with 16-bit samples."""
    size = frames * channels * 2
    format_ = _FORMAT.pack(_PCM, channels, rate, rate * channels * 2, channels * 2, 16)
    opening = struct.pack("<4sI4s4sI", b"RIFF", 36 + size, b"WAVE", b"fmt ", _FORMAT.size)
    return opening + format_ + struct.pack("<4sI", b"data", size)


def parse(data: bytes) -> Wav:
    if data[:4] != b"RIFF" or data[8:12] != b"WAVE":
        raise DecodeError("only WAV can be decoded; save() the clip and use an audio library")
    chunks: dict[bytes, memoryview] = {}
    position = 12
    while position + 8 <= len(data) and not {b"fmt ", b"data"} <= chunks.keys():
        name, size = struct.unpack_from("<4sI", data, position)
        chunks[name] = memoryview(data)[position + 8 : position + 8 + size]
        position += 8 + size + size % 2
    if len(chunks.get(b"fmt ", b"")) < _FORMAT.size or b"data" not in chunks:
        raise DecodeError("the WAV file lacks its format or its samples")
    encoding, channels, rate, _, _, bits = _FORMAT.unpack_from(chunks[b"fmt "])
    if encoding == _EXTENSIBLE:
        encoding = int.from_bytes(chunks[b"fmt "][24:26], "little")
    return Wav(encoding, channels, rate, bits, chunks[b"data"])


def samples(data: bytes) -> Array:
    encoding, channels, _, bits, frames = parse(data)
    if not channels or bits not in {_PCM: (8, 16, 24, 32), _FLOAT: (32, 64)}.get(encoding, ()):
        raise DecodeError(f"unsupported WAV: encoding {encoding}, {bits} bits, {channels} channels")
    width = bits // 8
    raw = np.frombuffer(frames[: len(frames) - len(frames) % (width * channels)], np.uint8)
    if encoding == _FLOAT:
        scaled = raw.view(f"<f{width}")
    elif bits == 8:
        scaled = raw / 128 - 1
    else:
        padded = np.zeros((len(raw) // width, 4), np.uint8)
        padded[:, 4 - width :] = raw.reshape(-1, width)
        scaled = padded.view("<i4") / 2**31
    with np.errstate(over="ignore", invalid="ignore"):
        return scaled.astype(np.float32).reshape(-1, channels)
