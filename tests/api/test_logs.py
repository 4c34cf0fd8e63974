"""`Logs` and its runs."""

import collections
import gzip
import json
import os
import shutil
import sys
import threading
from unittest import mock

import numpy as np
import pytest

import eventio
from eventio import Attempt, Logs, SummaryWriter, TagInfo, proto
from eventio.kinds.registry import KINDS
from eventio.storage.local import LocalStore
from tests.api.test_corpus import TOTALS
from tests.released import FIRST_LOG
from tests.support import (
    NAME,
    event,
    posix_only,
    python,
    record,
    scalar,
    tensor,
    wait_for,
    write_log,
)


@pytest.fixture
def bytes_read():
    """Counts what is read from local files."""
    sizes, real_open = [], LocalStore.open

    def counting(store, file, offset):
        stream = mock.MagicMock(wraps=(real := real_open(store, file, offset)))
        stream.__enter__.return_value, stream.__exit__ = stream, lambda *_: real.close()
        stream.read = lambda size: sizes.append(len(data := real.read(size))) or data
        return stream

    with mock.patch.object(LocalStore, "open", counting):
        yield sizes


def by_series(values):
    found = collections.defaultdict(list)
    for value in values:
        found[value.run, value.kind, value.tag].append(value)
    return dict(found)


def indexed(logs):
    return by_series(x for run in logs.values() for tag in run.tags for x in run.values(tag))


@pytest.mark.parametrize("compress", [False, True])
def test_every_kind_is_indexed_as_it_is_read(tmp_path, compress):
    shutil.copytree(FIRST_LOG, tmp_path, dirs_exist_ok=True)
    for path in tmp_path.rglob(NAME) if compress else ():
        path.write_bytes(gzip.compress(path.read_bytes()))
    logs = Logs(tmp_path)
    expected = by_series([*eventio.read(tmp_path), *eventio.load_embeddings(tmp_path)])
    assert indexed(logs) == expected
    for name, info in logs["."].tags.items():
        values, written = logs["."].values(name), expected[".", info.kind, info.tag]
        assert (list(values[::-1]), values[-1], values.steps.tolist()) == (
            written[::-1],
            written[-1],
            [x.step for x in written],
        )
        assert (info.count, info.first_step, info.last_step) == (
            len(written),
            written[0].step,
            written[-1].step,
        )
    assert logs.scalars() == eventio.load_scalars(tmp_path)


def test_public_logs(shared):
    for name, facts in json.loads((shared / "corpus/expected.json").read_text()).items():
        folder = shared / "corpus" / name
        found = indexed(Logs(folder, resume="all", on_damage="ignore"))
        assert found == by_series(eventio.read(folder, kinds=KINDS, on_damage="ignore"))
        assert len([key for key in found if key[1] in TOTALS]) == len(facts["series"])
        for row in facts["series"]:
            values = found[row["run"], row["kind"], row["tag"]]
            assert (len(values), sum(x.step for x in values)) == (row["values"], row["step_sum"])
            assert sum(map(TOTALS[row["kind"]], values)) == pytest.approx(row["total"], rel=1e-9)


def test_a_run(tmp_path):
    for purge_step, steps in ((None, range(5)), (3, [3, 4, 5])):
        with SummaryWriter(tmp_path / "exp", purge_step=purge_step) as writer:
            writer.add_hparams({"lr": 0.5})
            for step in steps:
                writer.add_scalar("loss", 1, step, display_name="Loss", summary_description="MSE")
                writer.add_scalars("pair", {"a": 1}, step)
                writer.add_text("note", f"{purge_step} {step}", step)
    logs = Logs(tmp_path)
    run = logs["exp"]
    assert (list(logs), "exp" in logs, "other" in logs) == (["exp", "exp/pair_a"], True, False)
    assert run.hparams == logs["exp/pair_a"].hparams == {"lr": 0.5}
    assert run.tags["loss"] == TagInfo("loss", "scalar", 6, 0, 5, "Loss", "MSE")
    assert [x.text for x in run.values("note")[2:4]] == ["None 2", "3 3"]
    first, second = run.attempts
    assert (first.first_step, second.first_step) == (0, 3)
    assert first.first_time < first.last_time < second.first_time
    with pytest.raises(eventio.UnknownNameError, match="did you mean 'exp'"):
        logs["ex"]
    with pytest.raises(eventio.UnknownNameError, match="did you mean 'note'"):
        run.values("notes")
    with pytest.raises(IndexError, match="6 values"):
        run.values("note")[6]


def test_attempts_of_other_writers(tmp_path):
    failed = tensor("_hparams_/session_end_info", "DT_FLOAT", [], "hparams", b"\x22\x02\x08\x02")
    write_log(tmp_path, [scalar("a", 4, 1, time=10), event(0, failed, time=12)])
    write_log(tmp_path, [proto.Event(file_version="brain.Event:2")], NAME + ".2")
    assert Logs(tmp_path)["."].attempts == [Attempt(10, 12, 4, "failed"), Attempt(*[None] * 4)]


def test_batches_second_kinds_and_values_that_span_events(tmp_path):
    def part(step, name, number):
        content = b"\x12\x01m\x18" + bytes([number]) + b"\x38\x06"
        return event(
            step, tensor(f"m_{name}", "DT_FLOAT", [1, 1, 3], "mesh", content, float_val=[step])
        )

    pictures = tensor("a", "DT_STRING", [5], "images", string_val=[b"1", b"1", b"x", b"y", b"z"])
    broken = tensor("a", "DT_STRING", [1], "images", string_val=[b"1"])
    events = [event(0, broken), event(1, pictures), scalar("a", 1, 1), event(2, pictures)]
    write_log(tmp_path, [part(0, "VERTEX", 1), *events, part(0, "FACE", 2), part(1, "VERTEX", 1)])
    damage = []
    logs = Logs(tmp_path, on_damage=damage.append)
    run = logs["."]
    assert {name: x.count for name, x in run.tags.items()} == {"a": 1, "a/image": 6, "m": 2}
    assert [(x.step, x.data) for x in run.values("a/image")[2:4]] == [(1, b"z"), (2, b"x")]
    assert ([x.faces is None for x in run.values("m")], len(damage)) == ([False, True], 1)
    with open(tmp_path / NAME, "ab") as file:
        file.write(record(part(1, "FACE", 2)))
    assert (logs.refresh(), len(damage)) == (["."], 1)
    assert [x.faces is None for x in run.values("m")] == [False, False]


def test_a_value_reads_one_record(tmp_path, bytes_read):
    pixels = np.random.default_rng(0).integers(0, 256, (20, 120, 120, 3), np.uint8)
    with SummaryWriter(tmp_path) as writer:
        for step, image in enumerate(pixels):
            writer.add_image("sample", image, step)
    values = Logs(tmp_path)["."].values("sample")
    bytes_read.clear()
    image = values[7]
    assert np.array_equal(image.to_numpy(), pixels[7])
    assert sum(bytes_read) < len(image.data) + 100


def test_a_value_whose_file_was_replaced_is_an_error(tmp_path):
    def log(text):
        write_log(tmp_path, [event(0, tensor("t", "DT_STRING", [], "text", string_val=[text]))])

    log(b"old")
    logs = Logs(tmp_path)
    values = logs["."].values("t")
    log(b"new")
    with pytest.raises(eventio.StorageError, match="has changed"):
        values[0]
    assert (logs.refresh(), logs["."].values("t")[0].text) == (["."], "new")


@pytest.mark.parametrize("count", [1000, 100_000])
def test_refresh_reads_only_what_is_new(tmp_path, bytes_read, count):
    writers = [SummaryWriter(tmp_path / run) for run in "ab"]
    for writer in writers:
        writer.add_series("loss", np.zeros(count))
    (log,) = (tmp_path / "b").iterdir()
    shutil.copy(log, f"{log}.bak")
    logs = Logs(tmp_path)
    before = logs.scalars()
    bytes_read.clear()
    writers[1].add_scalar("loss", 1.0)
    assert logs.refresh() == ["b"]
    assert sum(bytes_read) < 40_000  # samples of each file, which is under the size of one
    assert (len(before["b", "loss"]), len(logs.scalars()["b", "loss"])) == (count, count + 1)
    before["a", "loss"].values[:] = 5
    assert not logs.scalars()["a", "loss"].values.any()


def test_refresh_names_the_runs_that_came_changed_or_went(tmp_path):
    logs = Logs(tmp_path)
    assert (len(logs), logs.refresh()) == (0, [])
    for run in ("a", "a/sub", "b"):
        path = write_log(tmp_path / run, [scalar("x", 0, 1)])
    assert logs.refresh() == ["a", "a/sub", "b"]
    os.utime(path, (5, 5))
    assert logs.refresh() == []
    path.rename(f"{path}.renamed")
    assert logs.refresh() == []
    SummaryWriter(tmp_path / "a").add_hparams({"lr": 1})
    gone = logs["b"]
    shutil.rmtree(tmp_path / "b")
    assert (logs.refresh(), list(logs), gone.tags) == (["a", "a/sub", "b"], ["a", "a/sub"], {})
    SummaryWriter(tmp_path / "a").add_embedding(np.eye(2))
    assert (logs.refresh(), logs["a"].tags["default"].kind) == (["a"], "embedding")
    with pytest.raises(eventio.LogNotFoundError):
        Logs(tmp_path / "b")


def test_an_archive_that_is_replaced(tmp_path):
    pytest.importorskip("fsspec")
    write_log(tmp_path / "in/a", [scalar("x", 0, 1)])
    logs = Logs(shutil.make_archive(tmp_path / "logs", "zip", tmp_path / "in"))
    shutil.copytree(FIRST_LOG, tmp_path / "in/b")
    archive = shutil.make_archive(tmp_path / "logs", "zip", tmp_path / "in")
    assert "b" in logs.refresh()
    assert indexed(logs) == indexed(Logs(archive)) == indexed(Logs(tmp_path / "in"))


def test_snapshots_are_whole_while_another_thread_refreshes(tmp_path):
    writer = SummaryWriter(tmp_path)
    writer.add_text("note", "0", 0)
    writer.log({"a": 0, "b": 0}, 0)
    logs, done, lengths = Logs(tmp_path), threading.Event(), set()

    def grow():
        for step in range(1, 400):
            if step in (1, 200):  # the reader sees at least these two lengths
                wait_for(lambda length=step: length in lengths)
            writer.log({"a": step, "b": step}, step)
            writer.add_text("note", str(step), step)
            logs.refresh()
        done.set()

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    thread = threading.Thread(target=grow)
    thread.start()
    try:
        while thread.is_alive():
            a, b = logs.scalars().values()
            notes = logs["."].values("note")
            assert a.values.tolist() == b.steps.tolist() == list(range(len(a)))
            assert notes[-1].text == str(len(notes) - 1)
            lengths.add(len(a))
    finally:
        thread.join()
        sys.setswitchinterval(interval)
    assert done.is_set()
    assert len(lengths) > 1


def test_a_hole_that_is_filled_while_the_file_grows(tmp_path):
    whole = b"".join(record(scalar("a", step, 1)) for step in range(2000))
    (tmp_path / NAME).write_bytes(whole[:9000] + bytes(9000) + whole[18_000:40_000])
    logs = Logs(tmp_path, on_damage="ignore")
    with open(tmp_path / NAME, "r+b") as file:
        file.write(whole)
    assert (logs.refresh(), logs["."].tags["a"].count) == (["."], 2000)


@posix_only
def test_a_pipe_gives_scalars_and_refuses_what_would_be_read_again():
    code = """
        run = eventio.Logs("/dev/stdin")["."]
        print(len(run.values("loss")))
        run.values("note")[0]
    """
    done = python(
        code,
        check=False,
        input=(FIRST_LOG / NAME).read_bytes().decode("latin-1"),
        encoding="latin-1",
    )
    assert (done.stdout, "is a pipe" in done.stderr) == ("3\n", True)
