"""What is too large is refused before memory is taken for it."""

import gzip
import sys

import numpy as np
import pytest

import eventio
from eventio import proto
from eventio.kinds import wire
from tests.support import NAME, event, python, read_all, record, scalar, tensor

PEAK_MB = """
print(*(x.step for x in eventio.read(args[0], on_damage=lambda x: print(x.reason.name))))
print(next(int(x.split()[1]) >> 10 for x in open("/proc/self/status") if x.startswith("VmHWM")))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    ("payload", "reason"),
    [
        (wire.summary_event(1, -1, b"\x0a\x00" * 5_000_000), "TOO_LARGE"),
        (wire.event_head(1, 0) + wire.field(5, b"\x0a\x00" * 1000) * 3000, "TOO_LARGE"),
        (event(0, tensor("t", "DT_FLOAT", [2**26 - 1], "scalars", float_val=[1])), "BAD_VALUE"),
    ],
    ids=["empty values", "in many summaries", "a vast scalar"],
)
def test_small_files_that_claim_much(tmp_path, payload, reason):
    (tmp_path / NAME).write_bytes(gzip.compress(record(payload) + record(scalar("a", 7, 1))))
    damage, steps, peak = python(PEAK_MB, tmp_path).stdout.splitlines()
    assert (damage, steps, int(peak) < 130) == (reason, "7", True)


def test_log_keeps_within_the_limit_on_values(writer, tmp_path, monkeypatch):
    monkeypatch.setattr(eventio.Limits, "_values_per_record", 1500)
    for step in range(2):
        writer.log(dict.fromkeys(map(str, range(4000)), 1.0), step)
    values, damage = read_all(tmp_path)
    assert (len(values), damage) == (8000, [])


def vast(*shape):
    return np.broadcast_to(np.float32(0.5), shape)


@pytest.mark.parametrize("background", [False, True])
@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("add_audio", [vast(10**11)], "exceeds the limit"),
        ("add_mesh", [vast(10**11, 3)], "vertices"),
        ("add_mesh", [vast(1, 3), vast(10**11, 3)], "colors"),
        ("add_mesh", [vast(1, 3), None, vast(10**11, 3)], "faces"),
        ("add_video", [vast(1, 2, 3, 70_000, 2)], "65,535 pixels"),
        ("add_video", [vast(2, 2, 3, 2, 40_000)], "65,535 pixels"),
        ("add_video", [vast(1, 10**6, 3, 999, 999)], "too many pixels"),
        ("add_video", [vast(1, 700, 3, 2, 2), 0, 1], "655 seconds"),
    ],
)
def test_oversize_media(tmp_path, background, method, arguments, message):
    with (
        eventio.SummaryWriter(tmp_path, background=background) as writer,
        pytest.raises(eventio.InputError, match=message),
    ):
        getattr(writer, method)("tag", *arguments)
    assert list(eventio.read(tmp_path)) == []


def test_misuse_raises_our_own_errors(tmp_path):
    with eventio.tfrecord.RecordWriter(tmp_path / NAME, "gzip") as closed:
        closed.write(proto.Event(wall_time=1).SerializeToString())
    for call in (closed.flush, lambda: closed.write(b"")):
        with pytest.raises(eventio.InputError, match="closed"):
            call()
    with pytest.raises(eventio.InputError, match=r"shift_steps is 1\.5"):
        eventio.rewrite(tmp_path, "unused", shift_steps=1.5)


def test_the_limit_holds_for_a_known_tag_too(tmp_path):
    with eventio.SummaryWriter(tmp_path, limits=eventio.Limits(record_bytes=200)) as writer:
        writer.add_scalar("t" * 170, 1.0, 0)
        with pytest.raises(eventio.InputError, match="exceeds the limit"):
            writer.add_scalar("t" * 170, 1e300, 1)
