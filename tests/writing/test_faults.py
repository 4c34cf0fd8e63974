"""Crashes, forks and failing disks, with real processes and files."""

import errno
import multiprocessing
import os
import pickle
import shutil
import subprocess
import sys
import threading
import time
from unittest import mock

import numpy as np
import pytest

import eventio
from eventio import SummaryWriter
from tests.support import (
    cases,
    event_files,
    posix_only,
    python,
    record,
    steps_in,
    wait_for,
    warns_once,
    write_log,
)

both_modes = pytest.mark.parametrize("background", [False, True])

LOG_1005 = """
import signal, time
writer = eventio.SummaryWriter(args[0], background=args[1] == "True")
for step in range(1005):
    writer.add_scalar("a", 1.0, step)
assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
"""
UNTIL_WRITTEN = """
deadline = time.monotonic() + 30
while len(list(eventio.read(args[0], kinds="scalar"))) < 1005:
    assert time.monotonic() < deadline
    time.sleep(0.05)
"""
ORDERLY_ENDS = [
    "pass",
    "raise RuntimeError",
    "sys.exit(3)",
    "del writer",
    "raise KeyboardInterrupt",
]
SUDDEN_ENDS = [
    "os._exit(0)",
    "os.kill(os.getpid(), signal.SIGTERM)",
    "os.kill(os.getpid(), signal.SIGKILL)",
]


def assert_nothing_follows_a_tear(folder):
    """TensorBoard stops at a file's first fault, so each must be whole records up to its tail."""
    for path in event_files(folder):
        whole = b"".join(map(record, eventio.tfrecord.read_records(path, on_damage="raise")))
        assert path.read_bytes().startswith(whole)


@posix_only
@pytest.mark.parametrize(
    ("background", "end"),
    [
        *((False, end) for end in ORDERLY_ENDS + SUDDEN_ENDS),
        *((True, end) for end in ORDERLY_ENDS),
        *((True, f"writer.flush(); {end}") for end in SUDDEN_ENDS),
        (True, UNTIL_WRITTEN + SUDDEN_ENDS[2]),
    ],
)
def test_process_ends(tmp_path, background, end):
    done = python(LOG_1005 + end, tmp_path, background, check=False)
    assert "AssertionError" not in done.stderr
    assert steps_in(tmp_path) == list(range(1005))


@both_modes
def test_logging_at_exit(tmp_path, background):
    python(
        LOG_1005 + "import atexit; atexit.register(writer.add_scalar, 'a', 1.0, 1005)",
        tmp_path,
        background,
    )
    assert steps_in(tmp_path) == list(range(1006))


def test_many_values_after_the_background_thread_has_ended(tmp_path):
    code = """
        import atexit
        atexit.register(lambda: [writer.add_scalar("a", 1.0, step) for step in range(100_000)])
        writer = eventio.SummaryWriter(args[0], background=True)
    """
    python(code, tmp_path)
    assert steps_in(tmp_path) == list(range(100_000))


@posix_only
def test_killed_from_outside_at_any_moment(tmp_path):
    code = """if True:
        import eventio, os, sys
        writer = eventio.SummaryWriter(sys.argv[1])
        for step in range(10**9):
            writer.add_scalar("a", 1.0, step)
            os.write(1, b".")
    """
    with subprocess.Popen(
        [sys.executable, "-c", code, tmp_path], stdout=subprocess.PIPE
    ) as process:
        returned = len(process.stdout.read(5000))
        process.kill()
        returned += len(process.stdout.read())
    assert steps_in(tmp_path) in (list(range(returned)), list(range(returned + 1)))


@posix_only
@both_modes
def test_ctrl_c_inside_calls(tmp_path, background):
    code = """
        import signal
        writer = eventio.SummaryWriter(args[0], background=args[1] == "True")
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        step, returned = 0, []
        for round_ in range(300):
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.0001 + round_ / 1e6)
                while True:
                    step += 1
                    writer.add_scalar("a", 1.0, step)
                    returned.append(step)
            except KeyboardInterrupt:
                pass
        print(*returned)
    """
    returned = set(map(int, python(code, tmp_path, background).stdout.split()))
    steps = steps_in(tmp_path)
    assert steps == sorted(set(steps))
    assert set(steps) >= returned > set()


@posix_only
@both_modes
def test_logging_from_a_signal_handler(tmp_path, background):
    code = """
        import itertools, signal
        writer = eventio.SummaryWriter(args[0], background=args[1] == "True")
        handled = itertools.count()

        def handler(*_):
            writer.add_scalar("handler", 1.0, step := next(handled))
            writer.close() if step % 10 == 9 else writer.flush()
            signal.setitimer(signal.ITIMER_REAL, 0.001 if step < 99 else 0)

        signal.signal(signal.SIGALRM, handler)
        signal.setitimer(signal.ITIMER_REAL, 0.001)
        for step in itertools.count():
            writer.add_scalar("loop", 1.0, step)
            if repr(handled) == "count(100)":
                break
        print(step)
    """
    last_step = int(python(code, tmp_path, background).stdout)
    assert steps_in(tmp_path, tags="loop") == list(range(last_step + 1))
    assert steps_in(tmp_path, tags="handler") == list(range(100))


@posix_only
@both_modes
def test_fork_while_another_thread_logs(tmp_path, background):
    code = """
        import multiprocessing, threading
        writer = eventio.SummaryWriter(args[0], purge_step=0, background=args[1] == "True")
        stop = threading.Event()

        def log():
            step = 0
            while not stop.wait(0.00001):
                writer.add_scalar("parent", 1.0, step)
                step += 1
            print(step, flush=True)

        def child(number):
            for step in range(50 * (number % 2)):
                writer.add_scalar(f"child{number}", 1.0, step)

        threading.Thread(target=log).start()
        for number in range(20):
            process = multiprocessing.get_context("fork").Process(target=child, args=[number])
            process.start()
            process.join()
        stop.set()
    """
    count = int(python(code, tmp_path, background).stdout)
    table = eventio.load_scalars(tmp_path, on_damage="raise")
    expected = {f"child{n}": list(range(50)) for n in range(1, 20, 2)} | {
        "parent": list(range(count))
    }
    assert {tag: series.steps.tolist() for (_, tag), series in table.items()} == expected
    assert len(event_files(tmp_path)) == 11
    assert len(list(eventio.read(tmp_path, kinds=eventio.SessionLog))) == 2


@both_modes
def test_pickled_to_a_spawned_child(tmp_path, background):
    writer = SummaryWriter(tmp_path, purge_step=0, background=background)
    writer.add_scalar("a", 1.0, 5)
    pickle.loads(pickle.dumps(writer)).close()
    assert len(event_files(tmp_path)) == 1
    child = multiprocessing.get_context("spawn").Process(
        target=writer.add_scalar, args=("a", 1.0, 2)
    )
    child.start()
    child.join()
    writer.close()
    assert eventio.load_scalars(tmp_path)[".", "a"].steps.tolist() == [
        5,
        2,
    ]  # one writer, no restart
    assert len(event_files(tmp_path)) == 2
    assert len(list(eventio.read(tmp_path, kinds=eventio.SessionLog))) == 2


@both_modes
def test_eight_threads(tmp_path, background):
    def log(number):
        for step in range(1000):
            writer.add_scalar(f"own{number}", 1.0, step)
            writer.add_scalar("shared", 1.0)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with SummaryWriter(tmp_path, background=background) as writer:
            threads = [threading.Thread(target=log, args=[number]) for number in range(8)]
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert all(steps_in(tmp_path, tags=f"own{n}") == list(range(1000)) for n in range(8))
    assert sorted(steps_in(tmp_path, tags="shared")) == list(range(8000))


def test_sixteen_processes_in_one_folder(tmp_path):
    code = "import os, sys, eventio; args = sys.argv[1:]" + LOG_1005
    processes = [
        subprocess.Popen([sys.executable, "-c", code, tmp_path, "False"]) for _ in range(16)
    ]
    assert [process.wait() for process in processes] == [0] * 16
    assert steps_in(tmp_path) == list(range(1005)) * 16


def test_new_files_sort_last(tmp_path):
    write_log(tmp_path, [], f"events.out.tfevents.{int(time.time()) + 500}.zzz.99")
    for step in range(0, 24, 2):
        with SummaryWriter(tmp_path) as writer:
            writer.add_scalar("a", 1.0, step)
        writer.add_scalar("a", 1.0, step + 1)  # after `close`
    assert [steps_in(path) for path in event_files(tmp_path)] == [[], *([x] for x in range(24))]
    assert steps_in(tmp_path) == list(range(24))


@posix_only
@both_modes
def test_full_disk_then_space_returns(tmp_path, background):
    code = """
        import resource, signal
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        writer = eventio.SummaryWriter(args[0], background=args[1] == "True")
        errors = 0
        for step in range(300):
            limit = {50: 3000, 150: 10, 200: resource.RLIM_INFINITY}.get(step)
            if limit:
                resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
            try:
                writer.add_scalar("a", 1.0, step)
                print(step)
                writer.flush()
            except eventio.StorageError as error:
                assert "cannot write" in str(error) and error.errno
                errors += 1
        writer.close()
        assert errors >= 50
    """
    accepted = list(map(int, python(code, tmp_path, background).stdout.split()))
    assert steps_in(tmp_path) == accepted
    assert accepted[-99:] == list(range(201, 300))
    assert len(event_files(tmp_path)) <= 4
    assert_nothing_follows_a_tear(tmp_path)


@both_modes
def test_short_writes(tmp_path, monkeypatch, background):
    real_write, room = os.write, [10**9]

    def write(fd, data):
        if room[0] <= 0:
            raise OSError(errno.ENOSPC, "No space left on device")
        room[0] -= 7
        return real_write(fd, data[:7])

    monkeypatch.setattr(os, "write", write)
    with SummaryWriter(tmp_path, background=background) as writer:
        writer.add_scalar("a", 1.0, 0)
        writer.flush()
        room[0] = 20
        with pytest.raises(OSError, match="No space left"):
            writer.add_scalar("a", 1.0, 1)
            writer.flush()
        room[0] = 10**9
        writer.add_scalar("a", 1.0, 2)
    assert steps_in(tmp_path) == ([0, 1, 2] if background else [0, 2])
    assert_nothing_follows_a_tear(tmp_path)


@both_modes
def test_value_and_folder_are_those_at_the_call(tmp_path, monkeypatch, background):
    monkeypatch.chdir(tmp_path)
    pixels, numbers = np.full((200, 200), 7, np.uint8), np.full(100_000, 0.5, np.float32)
    with SummaryWriter("logs", background=background) as writer:
        os.chdir(tmp_path / "logs")
        writer.close()
        for step in range(5):
            writer.add_image("image", pixels, step)
            writer.add_histogram("histogram", numbers, step)
            pixels += 1
            numbers += 1
    assert [x.to_numpy().max() for x in eventio.read(".", runs=".", tags="image")] == [
        7,
        8,
        9,
        10,
        11,
    ]
    assert [x.sum / x.count for x in eventio.read(".", tags="histogram")] == [
        0.5,
        1.5,
        2.5,
        3.5,
        4.5,
    ]


@posix_only
@both_modes
def test_folder_deleted_under_the_writer(tmp_path, background):
    writer = SummaryWriter(folder := tmp_path / "run", background=background)
    writer.flush()
    shutil.rmtree(folder)
    steps = []

    def log_and_look():
        writer.add_scalar("a", 1.0, len(steps))
        steps.append(len(steps))
        return folder.exists()

    with warns_once("deleted"):
        wait_for(log_and_look)
        writer.close()
    assert steps_in(folder) == steps


@posix_only
@both_modes
@pytest.mark.parametrize("end", cases(["pass"], ["writer.close()", "del writer"]))
@pytest.mark.parametrize("logs_on", [False, True])
def test_a_deleted_folder_returns_only_for_new_values(tmp_path, background, end, logs_on):
    code = f"""
        import shutil
        writer = eventio.SummaryWriter(args[0], background={background})
        for steps in (range(9), [9] * {logs_on}):
            for step in steps:
                writer.add_scalar("a", 1.0, step)
                writer.add_scalars("b", dict.fromkeys(range(40), 1), step)
            if len(steps) > 1:
                writer.flush()
                writer.add_series("a", [1] * 9 * (not {background}))
                shutil.rmtree(args[0])
        {end}
    """
    errors = python(code, tmp_path / "run").stderr
    assert ((tmp_path / "run").exists(), "deleted" in errors) == (logs_on, logs_on)
    assert not logs_on or steps_in(tmp_path, steps=range(9, 10))[-41:] == [9] * 41


@posix_only
@pytest.mark.parametrize("then", ["flush", "log"])
def test_a_deletion_between_two_looks(tmp_path, tmp_path_factory, monkeypatch, then):
    from eventio.writing.outputs import event_file

    monkeypatch.setattr(event_file, "monotonic", lambda: 1.0)  # as in a tight loop
    writer = SummaryWriter(tmp_path / "run")
    writer.add_scalars("a", {"b": 1}, 0)
    writer.flush()
    shutil.rmtree(tmp_path / "run")
    deleted_at, probe = tmp_path.stat().st_mtime_ns, tmp_path_factory.mktemp("clock")
    wait_for(lambda: probe.touch() or probe.stat().st_mtime_ns > deleted_at)  # the disk's next tick
    writer.add_scalars("a", {"b": 1}, 1)
    with warns_once("deleted"):
        monkeypatch.setattr(event_file, "monotonic", lambda: 5.0)
        writer.flush() if then == "flush" else writer.add_scalars("a", {"b": 1}, 2)
    assert steps_in(tmp_path) == [1, 2][: 1 + (then == "log")]


@pytest.mark.parametrize("failing", ["open", "write"])
def test_a_file_that_cannot_be_appended_to(writer, tmp_path, monkeypatch, failing):
    """As on a mounted object store."""
    real_open = os.open

    def open_(path, flags, *mode):
        if flags & os.O_APPEND and not flags & os.O_CREAT:
            if failing == "open":
                raise PermissionError(errno.EPERM, "Operation not permitted")
            flags = os.O_RDONLY
        return real_open(path, flags, *mode)

    monkeypatch.setattr(os, "open", open_)
    for step in range(3):
        writer.add_scalars("a", {"b": 1}, step)
        writer.sync()
    assert (steps_in(tmp_path), len(event_files(tmp_path / "a_b"))) == ([0, 1, 2], 3)


@pytest.mark.parametrize(("code", "writes_before"), [(errno.ENOSPC, 0), (errno.EIO, 1)])
def test_a_failing_disk_is_not_taken_for_such_a_mount(
    writer, tmp_path, monkeypatch, code, writes_before
):
    writer.add_scalars("a", {"b": 1}, 0)
    writer.sync()
    for _ in range(writes_before):
        writer.add_scalars("a", {"b": 1}, 1)
    with monkeypatch.context() as patch, pytest.raises(eventio.StorageError):
        patch.setattr(os, "write", mock.Mock(side_effect=OSError(code, os.strerror(code))))
        writer.add_scalars("a", {"b": 1}, 2)
    for step in range(3, 9):
        writer.add_scalars("a", {"b": 1}, step)
        writer.sync()
    assert len(event_files(tmp_path / "a_b")) == 2


@posix_only
def test_sync_reaches_the_folders_of_a_new_file(tmp_path, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda fd: synced.append(os.fstat(fd).st_ino))
    writer = SummaryWriter(folder := tmp_path / "runs/a")
    writer.sync()
    writer.sync()
    folders = [x.stat().st_ino for x in (folder, folder.parent, tmp_path)]
    assert [x for x in synced if x != event_files(folder)[0].stat().st_ino] == folders


def test_queue_is_bounded_in_bytes(tmp_path, monkeypatch):
    real_write, disk_is_quick, accepted = os.write, threading.Event(), []
    writer = SummaryWriter(tmp_path, background=True)
    monkeypatch.setattr(os, "write", lambda *x: disk_is_quick.wait() and real_write(*x))
    megabyte = np.zeros(1 << 20, np.uint8)
    thread = threading.Thread(
        target=lambda: [accepted.append(writer.add_tensor("t", megabyte)) for _ in range(40)]
    )
    thread.start()
    try:
        wait_for(lambda: len(accepted) >= 15)
        thread.join(0.5)
        assert len(accepted) <= 18
    finally:
        disk_is_quick.set()
    thread.join()
    writer.close()
    assert len(list(eventio.read(tmp_path))) == 40


@posix_only
@pytest.mark.parametrize("background", [False, True])
def test_fork_during_the_first_imports(tmp_path, background):
    code = f"""
        import numpy, signal, threading
        writer = eventio.SummaryWriter(args[0], background={background})
        importing, forking = threading.Event(), threading.Event()

        def hold_the_import(event, arguments):
            if event == "import" and arguments[0] == "PIL":
                importing.set()
                forking.wait()

        sys.addaudithook(hold_the_import)
        os.register_at_fork(before=forking.set)
        threading.Thread(target=writer.add_image, args=("a", [[1]])).start()
        assert importing.wait(60)
        if not (pid := os.fork()):
            signal.alarm(60)
            writer.add_image("child", [[1]], 0)
            writer.flush()
            os._exit(0)
        assert os.waitpid(pid, 0)[1] == 0
    """
    python(code, tmp_path)
    assert len(list(eventio.read(tmp_path, tags="child"))) == 1


def test_queue_is_bounded_in_encoding_time(tmp_path, monkeypatch):
    from eventio.kinds.image import encoding
    from eventio.writing.outputs import background

    real_encode, encoded = encoding.encode, []
    monkeypatch.setattr(background, "_seconds", {})
    monkeypatch.setattr(
        encoding, "encode", lambda x: encoded.append(time.sleep(0.1)) or real_encode(x)
    )
    with SummaryWriter(tmp_path, background=True) as writer:
        for step in range(15):
            writer.add_image("tiny", [[1]], step)
            assert step - len(encoded) < 8


def test_one_failing_sub_run_does_not_stop_the_others(tmp_path):
    (tmp_path / "a_x").touch()
    with SummaryWriter(tmp_path, background=True) as writer:
        with pytest.raises(eventio.StorageError):
            writer.add_scalars("a", {"x": 1}, 9)
            writer.flush()
        for step in range(3):
            writer.add_scalar("b", 1.0, step)
        (tmp_path / "a_x").unlink()
    assert steps_in(tmp_path) == [0, 1, 2, 9]


@posix_only
def test_file_replaced_by_its_copy(tmp_path):
    with warns_once("new file"), SummaryWriter(tmp_path) as writer:
        writer.add_series("a", [1, 1])
        (path,) = event_files(tmp_path)
        os.replace(shutil.copy(path, tmp_path / "copy"), path)
        writer.add_scalar("a", 1)
    assert steps_in(tmp_path) == [0, 1, 2]


@pytest.mark.parametrize("closes", [False, True])
def test_a_call_that_interrupts_the_making_of_a_file(writer, tmp_path, monkeypatch, closes):
    from eventio.kinds import wire

    def interrupted(*arguments):
        monkeypatch.undo()
        writer.add_scalar("a", 1.0, 0)
        if closes:
            writer.close()
        return wire.header_event(*arguments)

    writer.close()
    monkeypatch.setattr(wire, "header_event", interrupted)
    for step in (1, 2):
        writer.add_scalar("a", 1.0, step)
    assert steps_in(tmp_path) == [0, 1, 2]
