"""The vectorised path against the protobuf path."""

import random
import struct
from unittest import mock

import numpy as np
import pytest
from google.protobuf.message import DecodeError
from hypothesis import strategies as st

import eventio
from eventio import proto
from eventio.loading import small_files
from eventio.loading.scanning import family, scanner
from eventio.loading.scanning.large_records import without_media
from eventio.tfrecord import compression
from tests.support import (
    NAME,
    cases,
    event,
    examples,
    record,
    scalar,
    scanned,
    start,
    tensor,
    write_log,
)

TAGS = ["a", "b", "ab", "loss/1", "loss/2", "損失", "t" * 200, ""]
STEPS = [0, 1, 127, 128, 2**14, 2**35, 2**56 - 1, 2**56, 2**63 - 1, -1, -(2**63)]


def exact(tag, single, double, more=b""):
    value = proto.Summary.Value(tag=tag, simple_value=single).SerializeToString()
    return proto.Summary.Value.FromString(value + b"\xc1\x3e" + struct.pack("<d", double) + more)


FORMS = [
    lambda tag, x: exact(tag, x, x),
    lambda tag, x: exact(tag, abs(x), x),
    lambda tag, x: proto.Summary.Value(tag=tag, simple_value=x),
    lambda tag, x: proto.Summary.Value(node_name=tag, simple_value=x),
    lambda tag, x: tensor(tag, "DT_FLOAT", [], "scalars", tensor_content=struct.pack("<f", x)),
    lambda tag, x: tensor(tag, "DT_FLOAT", [], "scalars", float_val=[x], double_val=[x / 3]),
    lambda tag, x: tensor(tag, "DT_DOUBLE", [1], "scalars", double_val=[x]),
    lambda tag, x: exact(tag, x, x, b"\xc9\x3e" + bytes(8)),
    lambda tag, x: tensor(tag, "DT_FLOAT", float_val=[x]),
    lambda tag, x: tensor(tag, "DT_FLOAT", [], "other", float_val=[x]),
    lambda tag, x: tensor(tag, "DT_FLOAT", [2], "scalars", float_val=[x]),
    lambda tag, x: tensor(tag, "DT_INT32", [], "scalars", int_val=[7]),
    lambda tag, x: tensor(tag, "DT_STRING", [], "text", string_val=[struct.pack("<f", x)]),
    lambda tag, x: proto.Summary.Value(tag=tag, histo={"bucket": [x], "bucket_limit": [0]}),
]
TWISTS = [
    lambda payload: payload[9:] + payload[:9],  # the time last
    lambda payload: payload + b"\x10\x05",  # a second step
    lambda payload: payload + b"\xc2\x3e\x01x",  # an unknown field
    lambda payload: b"\x10\x80\x80\x00" + payload,  # a padded varint
    lambda payload: payload[:9] + b"\x10" + b"\xff" * 9 + b"\x7f" + payload[9:],
    lambda payload: payload[:-1],
    lambda payload: payload * 2,
    lambda payload: b"",
]


def random_log(rng, count, forms, twist_rate, damage):
    shapes = [
        [(rng.choice(forms), rng.choice(TAGS)) for _ in range(rng.choice([1, 1, 1, 3]))]
        for _ in range(8)
    ]
    data = bytearray()
    for _ in range(count):
        numbers = [0.0, rng.random(), -rng.random(), float("nan"), float("inf")]
        values = [form(tag, rng.choice(numbers)) for form, tag in rng.choice(shapes)]
        payload = event(
            rng.choice(STEPS), *values, time=rng.choice([0, rng.random()])
        ).SerializeToString()
        data += record(rng.choice(TWISTS)(payload) if rng.random() < twist_rate else payload)
    for _ in range(damage):
        at = rng.randrange(len(data))
        data[at : at + rng.choice([0, 1, 50])] = rng.randbytes(rng.choice([0, 1, 9]))
    return data


def assert_paths_agree(path):
    expected = scanned(path, fast=False)
    assert scanned(path, fast=True) == expected
    curves = {}
    for value in expected:
        if isinstance(value, eventio.Scalar):
            curves.setdefault((value.run, value.tag), []).append(
                (value.step, value.wall_time, value.value)
            )
    table = eventio.load_scalars(path, resume="all", on_damage="ignore")
    assert table.keys() == curves.keys()
    for key, points in curves.items():
        steps, times, values = zip(*points, strict=True)
        assert table[key].steps.tolist() == list(steps)
        np.testing.assert_array_equal([table[key].wall_times, table[key].values], [times, values])


@examples(
    st.integers(),
    st.lists(st.sampled_from(FORMS), min_size=1),
    st.sampled_from([0, 0.1, 0.9]),
    st.integers(0, 3),
    st.sampled_from([13, 700, 5000, 1 << 20]),
    core=15,
    full=100,
)
def test_generated_logs(tmp_path_factory, seed, forms, twist_rate, damage, chunk):
    folder = tmp_path_factory.mktemp("log")
    for number, name in enumerate([f"a/{NAME}.1", f"a/{NAME}.2", f"b/{NAME}"]):
        rng = random.Random(seed)  # the same templates, with and without their first metadata
        data = random_log(rng, 120, forms[number % len(forms) :], twist_rate, damage)
        write_log(folder, [], name).write_bytes(data)
    with mock.patch.object(compression, "CHUNK_SIZE", chunk):
        assert_paths_agree(folder)


@pytest.mark.parametrize("chunk", cases([1 << 20], [3000]))
def test_public_logs(shared, chunk):
    with mock.patch.object(compression, "CHUNK_SIZE", chunk):
        assert_paths_agree(shared / "corpus")


def test_small_files_load_together_as_they_do_alone(tmp_path):
    rng = random.Random(0)
    for number in range(60):
        time = rng.choice([0, 5, 10 + number])
        events = [
            scalar(rng.choice(TAGS), step, rng.random(), time) for step in range(rng.randrange(40))
        ]
        extra = [[], [start(3, time)], [event(0, rng.choice(FORMS)("a", 1.0), time=time)]][
            number % 3
        ]
        write_log(tmp_path / str(number % 20), events + extra, f"{NAME}.{number}")

    def load():
        damage = []
        with pytest.warns(eventio.EventIOWarning, match="restart"):
            table = eventio.load_scalars(tmp_path, on_damage=damage.append, join=False)
        return dict(table), table.superseded, damage

    with mock.patch.object(small_files, "index_whole", wraps=small_files.index_whole) as alone:
        together = load()
    assert alone.call_count < 50
    with mock.patch.object(small_files, "_SMALL_FILE", 0):
        assert load() == together


def test_skipping_large_media_changes_nothing_else():
    picture = proto.Summary.Value(
        tag="i", image={"width": 3, "encoded_image_string": bytes(40_000)}
    )
    whole = event(300, picture, FORMS[0]("a", 1.0))
    payload = whole.SerializeToString()
    assert len(without_media(memoryview(payload))) < 60

    def stripped(data):
        try:
            parsed = proto.Event.FromString(bytes(data))
        except (DecodeError, UnicodeDecodeError):  # the latter from pure-Python protobuf
            return None
        for value in parsed.summary.value:
            for field in {"image", "audio"} & {value.WhichOneof("value")}:
                getattr(value, field).ClearField(f"encoded_{field}_string")
        return parsed.SerializeToString()

    for offset in range(40):
        for byte in range(256):
            changed = payload[:offset] + bytes([byte]) + payload[offset + 1 :]
            assert stripped(without_media(memoryview(changed))) == stripped(changed)


def test_equal_hashes_do_not_mix_tags_up(tmp_path):
    write_log(tmp_path, [scalar(f"tag{step % 7}", step, step) for step in range(500)])
    with mock.patch.object(family.Family, "_hash", lambda self, rows: rows[:, 0] * 0):
        assert_paths_agree(tmp_path)


@pytest.mark.parametrize("form", FORMS[:7])
@pytest.mark.parametrize("width", [1, 4])
def test_real_logs_take_the_fast_path(tmp_path, form, width):
    events = (
        event(STEPS[n % 11], *[form(TAGS[n % 7], n)] * width, time=n % 3) for n in range(3000)
    )
    write_log(tmp_path, events)
    with mock.patch.object(scanner, "parse", wraps=scanner.parse) as parse:
        assert len(list(eventio.read(tmp_path))) == 3000 * width
    assert parse.call_count <= 20


@pytest.mark.parametrize("form", [FORMS[0], FORMS[2]])
def test_thousands_of_tags_are_learnt_without_parsing(tmp_path, form):
    payloads = [
        event(n, form(f"é/{n % 2000:04}", n), time=1).SerializeToString() for n in range(6000)
    ]
    payloads[4000] = payloads[4000].replace("é".encode(), b"\xff\xfe")
    write_log(tmp_path, payloads)
    with mock.patch.object(scanner, "parse", wraps=scanner.parse) as parse:
        assert len(eventio.load_scalars(tmp_path, on_damage="ignore")) == 2000
    assert parse.call_count <= 20
    assert_paths_agree(tmp_path)


def test_a_few_wide_events_take_the_fast_path(tmp_path):
    values = [FORMS[2](f"{'layer' * 20}/{n}", n) for n in range(2000)]
    write_log(tmp_path, [event(step, *values, time=1) for step in range(40)])
    with mock.patch.object(scanner, "parse", wraps=scanner.parse) as parse:
        assert len(eventio.load_scalars(tmp_path)[".", values[7].tag]) == 40
    assert parse.call_count <= 8


@pytest.mark.parametrize("odd_one_out", [None, 0, 3000, 5999])
def test_tags_that_come_in_turn(tmp_path, odd_one_out):
    tags = ["abc"[number % 3] for number in range(6000)]
    if odd_one_out is not None:
        tags[odd_one_out] = "z"
    path = write_log(tmp_path, [scalar(tag, 500 + n, n) for n, tag in enumerate(tags)])
    assert scanned(path, fast=True) == scanned(path, fast=False)
