import gzip
import os
import queue
import shutil
import signal
import subprocess
import sys
import threading

import pytest

import eventio
from eventio.loading.discovery import Source
from eventio.loading.follow import Follower
from eventio.loading.options import ReadOptions
from eventio.model.selection import Selection
from tests.support import NAME, posix_only, record, scalar, warns_once, write_log


@pytest.fixture
def arrivals(tmp_path):
    found, stream = queue.Queue(), eventio.read(tmp_path, follow=True, on_damage="raise")
    thread = threading.Thread(
        target=lambda: [found.put((x.run, x.step)) for x in stream], daemon=True
    )
    thread.start()
    yield found
    stream.close()
    thread.join(30)
    assert not thread.is_alive()
    assert found.empty()


def test_new_records_files_and_runs_arrive_once(tmp_path, arrivals):
    path = write_log(tmp_path, [scalar("a", 0, 1)])
    assert arrivals.get(timeout=30) == (".", 0)
    second = record(scalar("a", 1, 1))
    with path.open("ab", buffering=0) as file:
        for piece in (second[:5], second[5:20]):
            file.write(piece)
            with pytest.raises(queue.Empty):
                arrivals.get(timeout=0.4)
        file.write(second[20:])
        assert arrivals.get(timeout=30) == (".", 1)
        write_log(tmp_path, [scalar("a", 2, 1)], NAME + ".later")
        assert arrivals.get(timeout=30) == (".", 2)
        file.write(record(scalar("a", 3, 1)))
        assert arrivals.get(timeout=30) == (".", 3)
    write_log(tmp_path / "new/run", [scalar("a", 4, 1)])
    assert arrivals.get(timeout=30) == ("new/run", 4)


def test_busy_writer(tmp_path, arrivals):
    with eventio.SummaryWriter(tmp_path) as writer:
        for step in range(60_000):
            writer.add_scalar("a", 1.0, step)
    assert [arrivals.get(timeout=30)[1] for _ in range(60_000)] == list(range(60_000))


@posix_only
def test_command_follows_until_interrupted(writer, tmp_path):
    command = [sys.executable, "-m", "eventio", "cat", tmp_path, "--follow"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            for step in range(2):
                writer.add_scalar("a", 0.1, step)
                assert process.stdout.readline() == f".\ta\t{step}\t0.1\n"
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=30)[1].strip() == ""
            assert process.returncode == 130
        finally:
            process.kill()


class Watch:
    """Follows a folder one round at a time."""

    def __init__(self, path, **filters):
        self.damage, limits = [], eventio.Limits()
        source = Source(ReadOptions(path, limits=limits), wait=True)
        self._follower = Follower(source, Selection(**filters), self.damage.append, limits)

    def __call__(self):
        return [(x.run, x.tag, x.step) for group in self._follower.look() for x in group]


def log(steps, tag="a"):
    return b"".join(record(scalar(tag, step, step, time=step + 1)) for step in steps)


def news(steps, tag="a", run="."):
    return [(run, tag, step) for step in steps]


@pytest.fixture
def watch(tmp_path):
    (tmp_path / NAME).write_bytes(log(range(100)))
    watch = Watch(tmp_path)
    assert watch() == news(range(100))
    yield watch
    assert (watch(), watch.damage) == ([], [])


def test_mirrored_as_by_rsync(tmp_path, watch):
    for size in (150, 200):
        draft, whole, found = tmp_path / f".{NAME}.x{size}", log(range(size)), []
        for cut in (0, 30, 1000, len(whole) - 500, len(whole)):
            draft.write_bytes(whole[:cut])
            found += watch()
        os.replace(draft, tmp_path / NAME)
        assert found + watch() == news(range(size - 50, size))


def test_mirrored_in_place_as_by_scp(tmp_path, watch):
    whole = log(range(150))
    with open(tmp_path / NAME, "wb", buffering=0) as file:
        for start in range(0, 3000, 1000):
            assert watch() == []
            file.write(whole[start : start + 1000])
        file.write(whole[3000:])
    assert watch() == news(range(100, 150))


def test_renamed_compressed_and_moved(tmp_path, watch):
    path = (tmp_path / NAME).rename(tmp_path / "old.tfevents")
    assert watch() == []
    path.unlink()
    assert watch() == []
    (tmp_path / "run").mkdir()
    for size in (101, 102):
        (tmp_path / "run" / f"{NAME}.gz").write_bytes(gzip.compress(log(range(size))))
        assert watch() == news([size - 1], run="run")
    (tmp_path / "run").rename(tmp_path / "better name")


def test_a_run_that_is_copied_is_a_new_run(tmp_path, watch):
    (tmp_path / "copy").mkdir()
    shutil.copy(tmp_path / NAME, tmp_path / "copy")
    assert watch() == news(range(100), run="copy")


@pytest.mark.parametrize("seen_short", [False, True])
def test_truncated_and_taken_up_again(tmp_path, watch, seen_short):
    os.truncate(tmp_path / NAME, len(log(range(40))))
    assert not seen_short or watch() == []
    with open(tmp_path / NAME, "ab") as file:
        file.write(log(range(40, 120), "b"))
    assert watch() == news(range(40, 120), "b")


@pytest.mark.parametrize("count", [50, 100, 150])
@pytest.mark.parametrize("in_place", [False, True])
def test_another_log_takes_the_name(tmp_path, watch, count, in_place):
    (tmp_path / (NAME if in_place else "other")).write_bytes(log(range(count), "b"))
    if not in_place:
        os.replace(tmp_path / "other", tmp_path / NAME)
    assert watch() == news(range(count), "b")


@posix_only
def test_a_mirrored_log_that_is_linked_into_two_groups(tmp_path):
    (tmp_path / "view").mkdir()
    for group in "AB":
        (tmp_path / "view" / group).symlink_to(tmp_path / "base")
    watch = Watch(tmp_path / "view")
    for size in (20, 40):
        write_log(tmp_path / "base", [], "draft").write_bytes(log(range(size)))
        os.replace(tmp_path / "base/draft", tmp_path / "base" / NAME)
        assert watch() == [x for run in "AB" for x in news(range(size - 20, size), run=run)]


def test_a_run_that_is_copied_while_it_is_mirrored(tmp_path, watch):
    (tmp_path / NAME).write_bytes(b"")
    write_log(tmp_path / "copy", []).write_bytes(log(range(100)))
    assert watch() == news(range(100), run="copy")
    (tmp_path / NAME).write_bytes(log(range(100)))


@pytest.mark.parametrize("in_place", [False, True])
def test_a_mirror_that_is_damaged_and_repaired(tmp_path, in_place):
    def mirror(size, hole):
        steps = [log([step]) for step in range(size)]
        steps[hole] = [bytes(len(x)) for x in steps[hole]]
        (tmp_path / (NAME if in_place else "draft")).write_bytes(b"".join(steps))
        if not in_place:
            os.replace(tmp_path / "draft", tmp_path / NAME)
        return [step for _, _, step in watch()]

    watch = Watch(tmp_path)
    assert mirror(300, slice(100, 110)) == [*range(100), *range(110, 300)]
    assert mirror(310, slice(0)) == [*range(100, 110), *range(300, 310)]
    assert mirror(320, slice(150, 160)) == list(range(310, 320))


def test_a_pointer_is_named_once_and_its_log_read_when_it_comes(tmp_path):
    (tmp_path / NAME).write_text("version https://git-lfs.github.com/spec/v1\noid sha256:0\n")
    watch = Watch(tmp_path)
    assert watch() + watch() + watch() == []
    (tmp_path / NAME).write_bytes(log(range(3)))
    assert watch() == news(range(3))
    assert ["git lfs pull" in str(item) for item in watch.damage] == [True]


def test_damage_is_reported_once_however_often_the_file_is_mirrored(tmp_path):
    watch = Watch(tmp_path)
    for size in (20, 30):
        (tmp_path / "draft").write_bytes(log(range(10)) + b"junk" * 9 + log(range(10, size)))
        os.replace(tmp_path / "draft", tmp_path / NAME)
        assert watch()[-1] == (".", "a", size - 1)
    assert len(watch.damage) == 1


def test_waits_for_a_folder_and_names_a_filter_that_matches_nothing(tmp_path):
    with eventio.read(tmp_path / "later", follow=True):
        watch = Watch(tmp_path / "later", tags=["los", "default"])
    assert watch() == []
    with eventio.SummaryWriter(tmp_path / "later") as writer, warns_once("did you mean 'loss'"):
        writer.add_scalar("loss", 1)
        for step in range(2):
            writer.add_embedding([[1]])
            assert watch() == [(".", "default", step)]
