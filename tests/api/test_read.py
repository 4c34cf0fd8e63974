import gzip
import os
import pickle
import re
import zlib

import pytest

import eventio
from eventio import Reason, proto
from tests.support import (
    NAME,
    event,
    header,
    log_every_method,
    posix_only,
    python,
    read_all,
    record,
    scalar,
    steps_in,
    tensor,
    write_log,
)

POINTS = [scalar("loss", step, step) for step in range(100)]


@pytest.fixture
def tree(tmp_path):
    for run in (".", "run10", "run9", "run9/val", ".hidden", "lr[1]"):
        write_log(
            tmp_path / run, [scalar(tag, 5, 1) for tag in ("val/acc", "val/a[0]", "train/acc")]
        )
    return tmp_path


def test_runs_are_named_and_ordered(tree):
    runs = list(dict.fromkeys(value.run for value in eventio.read(tree)))
    assert runs == [".", ".hidden", "lr[1]", "run9", "run9/val", "run10"]
    assert {value.run for value in eventio.read(tree / "run10" / NAME)} == {"."}


def test_files_come_in_the_order_started(tmp_path):
    for step, ending in enumerate(["999.h", "1700000000.h.7.4", "1700000000.h.7.10"]):
        write_log(tmp_path, [scalar("a", step, 0)], f"events.out.tfevents.{ending}")
    assert steps_in(tmp_path) == [0, 1, 2]


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ("val/*", ["val/acc", "val/a[0]"]),
        ("val/a[0]", ["val/a[0]"]),
        (["train/acc", re.compile("0")], ["val/a[0]", "train/acc"]),
        ([], []),
    ],
)
def test_tag_filter(tree, tags, expected):
    assert [value.tag for value in eventio.read(tree, runs="lr[1]", tags=tags)] == expected


@pytest.mark.parametrize(
    "steps", [range(20, 90), range(3, 2**70, 7), range(80, 10, -9), range(0), range(-(2**70), 30)]
)
def test_step_filter(tmp_path, steps):
    write_log(tmp_path, POINTS)
    expected = [step for step in range(100) if step in steps]
    assert steps_in(tmp_path, steps=steps) == expected
    assert [
        x for series in eventio.load_scalars(tmp_path, steps=steps).values() for x in series.steps
    ] == expected


def test_every_kind_filters_prints_and_pickles(writer, tmp_path):
    log_every_method(writer)
    values = list(eventio.read(tmp_path))
    assert pickle.loads(pickle.dumps(values)) == values
    assert all(len(repr(value)) < 170 for value in values)
    for kind in {type(value) for value in values}:
        assert list(eventio.read(tmp_path, kinds=kind)) == [x for x in values if type(x) is kind]


def test_metadata_is_remembered_across_a_runs_files_and_no_further(tmp_path):
    bare = [event(step, tensor("t", "DT_FLOAT", float_val=[step])) for step in range(1, 60)]
    write_log(tmp_path / "a", [event(0, tensor("t", "DT_FLOAT", [], "scalars", float_val=[0]))])
    write_log(tmp_path / "a", bare, NAME + ".2")
    write_log(tmp_path / "b", bare)
    kinds = {(value.run, type(value)) for value in eventio.read(tmp_path)}
    assert kinds == {("a", eventio.Scalar), ("b", eventio.Tensor)}
    assert {key: len(x) for key, x in eventio.load_scalars(tmp_path).items()} == {("a", "t"): 60}


def test_rare_events(tmp_path):
    old = tensor("", "DT_INT64", [], "mine", int64_val=[4])
    old.node_name = "node"
    checkpoint = proto.Event(session_log={"status": "CHECKPOINT", "checkpoint_path": "c"})
    write_log(
        tmp_path,
        [event(0, old), b"", checkpoint, proto.Event(log_message={"level": 30, "message": "m"})],
    )
    plain, session, message = eventio.read(tmp_path)
    assert (plain.tag, plain.plugin, plain.array) == ("node", "mine", 4)
    assert (session.status, session.checkpoint_path, message.level, message.message) == (
        "checkpoint",
        "c",
        30,
        "m",
    )


@pytest.mark.parametrize(
    "reader", [eventio.read, eventio.read_events, eventio.load_scalars, eventio.load_embeddings]
)
def test_missing_and_empty_paths(tmp_path, reader):
    with pytest.raises(FileNotFoundError, match="does not exist"):
        reader(tmp_path / "nowhere")
    with pytest.raises(eventio.LogNotFoundError, match="holds no logs"):
        reader(tmp_path)


@pytest.mark.parametrize(
    "options", [{"steps": 5}, {"kinds": "imag"}, {"tags": 3}, {"on_damage": "skip"}]
)
def test_misuse_is_refused_at_the_call(tree, options):
    with pytest.raises(eventio.InputError):
        eventio.read(tree, **options)


def test_files_with_nothing_in_them_make_no_noise(tmp_path):
    eventio.SummaryWriter(tmp_path / "header only").close()
    (tmp_path / NAME).touch()
    (tmp_path / f"{NAME}.profile-empty").write_bytes(b"whatever it holds")
    (tmp_path / f"._{NAME}").write_bytes(b"\0\5\x16\7\0\2\0\0Mac OS X")
    assert read_all(tmp_path) == ([], [])
    assert len(eventio.load_scalars(tmp_path)) == 0


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", "git lfs pull"),
        (b"step,loss\n1,0.5\n" * 50, "a text file"),
        (b"hello\n", "a text file"),
        (record(b"\n\x0b\n\x09\n\x01x\x12\x04\x1a\x02\x08\x01") * 500, "tf.train.Example"),
        ((5).to_bytes(8, "big") + b"\x90\x91\x92\x93hello\xff\xff\xff\xff", "big-endian"),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_foreign_file_is_named_and_the_others_load(tmp_path, content, cause):
    write_log(tmp_path, POINTS)
    (tmp_path / "a.tfevents").write_bytes(content)
    values, [damage] = read_all(tmp_path)
    assert len(values) == 100
    assert cause in str(damage)
    assert (damage.path, damage.offset, damage.size) == (
        str(tmp_path / "a.tfevents"),
        0,
        len(content),
    )


def test_policies_for_a_frame_that_is_no_event(tmp_path):
    path = write_log(tmp_path, [*POINTS[:50], b"\xff\xff", *POINTS[50:]])
    with pytest.warns(eventio.DamageWarning) as caught:
        assert len(list(eventio.read(path))) == 100
    damage = caught[0].message.damage
    assert (damage.offset, damage.size) == (sum(len(record(x)) for x in POINTS[:50]), 18)
    assert caught[0].filename == __file__
    assert len(list(eventio.read_events(path, on_damage="ignore"))) == 100
    values = []
    with pytest.raises(eventio.DamagedFileError) as error:
        for value in eventio.read(path, on_damage="raise"):
            values.append(value)
    assert len(values) == 50
    assert pickle.loads(pickle.dumps(error.value)).damage == damage


@pytest.mark.filterwarnings("ignore:Unexpected end-group tag")
def test_event_with_a_stray_zero_is_damage_on_any_protobuf(tmp_path):
    write_log(tmp_path, [POINTS[1].SerializeToString() + b"\0rest", POINTS[2]])
    values, [damage] = read_all(tmp_path)
    assert ([value.step for value in values], damage.reason) == ([2], Reason.NOT_AN_EVENT)


def test_gzip_and_a_name_without_tfevents(tmp_path):
    data = write_log(tmp_path, POINTS, "plain.bin").read_bytes()
    (tmp_path / f"{NAME}.gz").write_bytes(gzip.compress(data))
    assert steps_in(tmp_path) == steps_in(tmp_path / "plain.bin") == list(range(100))


@posix_only
def test_links_are_followed_once(tmp_path):
    path = write_log(tmp_path / "logs/real", POINTS[:1])
    write_log(tmp_path / "elsewhere", POINTS[:1])
    for name, target in {
        "a_latest": "real",
        "real/loop": "..",
        "far": "../elsewhere",
        "self": "self",
        NAME: path,
    }.items():
        os.symlink(target, tmp_path / "logs" / name)
    assert [value.run for value in eventio.read(tmp_path / "logs")] == ["far", "real"]


@posix_only
def test_files_that_vanish_or_cannot_be_opened(tmp_path):
    write_log(tmp_path, POINTS)
    doomed = write_log(tmp_path, POINTS[1:], NAME + ".2")
    os.symlink("nowhere", tmp_path / "dangling.tfevents")
    os.mkfifo(tmp_path / "pipe.tfevents")
    damage = []
    stream = eventio.read(tmp_path, on_damage=damage.append)
    doomed.unlink()
    assert len(list(stream)) == 100
    assert [item.reason for item in damage] == [Reason.UNREADABLE] * 3


def endless_gzip(unit):
    deflater = zlib.compressobj(wbits=31)
    first = deflater.compress(unit) + deflater.flush(zlib.Z_FULL_FLUSH)
    return first + (deflater.compress(unit) + deflater.flush(zlib.Z_FULL_FLUSH)) * 8000


def deeply_nested_graph():
    def wrap(number, data):
        return bytes([number << 3 | 2]) + proto.Event(step=len(data)).SerializeToString()[1:] + data

    attribute = b"\x18\x01"
    for _ in range(3000):
        attribute = wrap(10, wrap(2, wrap(2, attribute)))
    return record(proto.Event(graph_def=wrap(1, wrap(5, wrap(2, attribute)))))


@pytest.mark.skipif(not os.path.exists("/proc"), reason="needs Linux's address space limit")
@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: header(1 << 40) + bytes(100), "record_bytes"),
        (lambda: record(event(0, tensor("t", "DT_FLOAT", [10**12]))), "record_bytes"),
        (lambda: endless_gzip(bytes(1 << 20)), "expansion"),
        pytest.param(
            lambda: endless_gzip(header(200 << 20) + bytes(1 << 20)),
            "expansion",
            marks=pytest.mark.full,
        ),
        (deeply_nested_graph, "cannot be decoded"),
    ],
)
def test_bombs_are_refused_under_a_memory_cap(tmp_path, make, cause):
    (tmp_path / NAME).write_bytes(make())
    code = """
        import resource
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
        assert not list(eventio.read(args[0], on_damage=print))
    """
    assert cause in python(code, tmp_path, env={**os.environ, "OPENBLAS_NUM_THREADS": "1"}).stdout
