import io
import struct
import wave

import numpy as np
import pytest
from hypothesis import given, strategies as st
from hypothesis.extra.numpy import arrays

import eventio
from tests.support import event, tensor, warns_once, write_log

MONO = np.sin(np.arange(50) / 3)[:, None] * 0.9
STEREO = np.hstack([MONO, -MONO / 2])


@pytest.mark.parametrize(
    ("sound", "expected"),
    [
        (MONO[:, 0], MONO),
        (MONO.T, MONO),
        (STEREO, STEREO),
        (STEREO.T, STEREO),
        (STEREO.T[None], STEREO),
        ((STEREO.T * 2**15).astype(np.int16), STEREO),
        ((MONO * 2**31).astype(np.int32), MONO),
        ((MONO * 2**15).astype(np.int32), MONO),
        ((MONO * 2**15).astype(np.int64), MONO),
        ((MONO[:, 0] * 2**15).astype(int).tolist(), MONO),
        (np.uint8([0, 128, 192]), [[-1], [0], [0.5]]),
        ([], np.empty((0, 1))),
    ],
)
def test_channels_and_dtypes(writer, last, sound, expected):
    writer.add_audio("a", sound, 0, 8000)
    samples = last().to_numpy()
    assert (samples.dtype, samples.shape) == (np.float32, np.shape(expected))
    np.testing.assert_allclose(samples, expected, atol=1e-4)
    with wave.open(io.BytesIO(last().data)) as file:
        assert (file.getnframes(), file.getnchannels()) == samples.shape
        assert file.getframerate() == last().sample_rate == 8000


@given(arrays(np.int16, st.tuples(st.integers(3, 40), st.integers(1, 3))))
def test_round_trip(tmp_path_factory, samples):
    with eventio.SummaryWriter(folder := tmp_path_factory.mktemp("log")) as writer:
        writer.add_audio("a", samples)
    assert (next(eventio.read(folder)).to_numpy() * 32768).tolist() == samples.tolist()


def test_clipping(writer, last):
    with warns_once("clipped"):
        writer.add_audio("a", [1.5, -7, np.nan], 0)
        writer.add_audio("a", [1.5, -7, np.nan], 1)
    np.testing.assert_allclose(last().to_numpy()[:, 0], [1, -1, 0], atol=1e-4)


@pytest.mark.parametrize(
    ("encoding", "bits", "frames"),
    [(1, 8, b"\xc0\0"), (1, 24, b"\0\0\x40\0\0\x80"), (3, 32, struct.pack("<2f", 0.5, -1))],
)
def test_foreign_clips(tmp_path, encoding, bits, frames):
    chunks = b"LIST\1\0\0\0x\0fmt " + struct.pack("<IHHIIHH", 16, encoding, 1, 22050, 0, 0, bits)
    clip = b"RIFF\0\0\0\0WAVE" + chunks + b"data" + struct.pack("<I", len(frames)) + frames
    labelled = tensor("a", "DT_STRING", [2, 2], "audio", string_val=[clip, b"label", clip, b""])
    write_log(
        tmp_path, [event(0, labelled, tensor("b", "DT_STRING", [1], "audio", string_val=[clip]))]
    )
    clips = [(x.index, x.sample_rate, x.to_numpy().tolist()) for x in eventio.read(tmp_path)]
    assert clips == [(index, 22050, [[0.5], [-1]]) for index in (0, 1, 0)]
