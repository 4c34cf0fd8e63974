import queue
import signal
import subprocess
import sys
import threading

import pytest

import eventio
from tests.support import NAME, posix_only, record, scalar, write_log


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
