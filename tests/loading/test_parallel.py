import gc
import itertools
import multiprocessing
import os
import signal
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest

import eventio
from eventio import threads
from eventio.loading import parallel
from eventio.loading.scanning import scanner
from eventio.tfrecord import compression
from eventio.tfrecord.splitter import Splitter
from tests.support import (
    NAME,
    cases,
    event,
    posix_only,
    python,
    scalar,
    tensor,
    wait_for,
    warns_once,
    write_log,
)

SPAWN = multiprocessing.get_context("spawn")


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")
    for run in range(40):
        for purge_step in (0, 30):
            with eventio.SummaryWriter(folder / f"run{run}", purge_step=purge_step) as writer:
                writer.add_hparams({"n": run})
                writer.add_series("a", range(run, run + 50), range(purge_step, purge_step + 50))
    write_log(folder / "damaged", [scalar("a", 0, 1), b"\xff", scalar("a", 1, 1)])
    write_log(folder / "tf1", [event(0, tensor("t", "DT_FLOAT", [], "scalars", float_val=[1]))])
    write_log(folder / "tf1", [event(1, tensor("t", "DT_FLOAT", float_val=[2]))], NAME + ".2")
    return folder


def outcome(logs, executor):
    damage = []
    table = eventio.load_scalars(logs, executor=executor, on_damage=damage.append)
    assert (len(table), len(damage), table.superseded, len(table["tf1", "t"])) == (42, 1, 800, 2)
    return list(table.items()), table.hparams, damage


@pytest.mark.parametrize("make", [ThreadPoolExecutor, lambda: ProcessPoolExecutor(2, SPAWN)])
def test_result_equals_the_serial_one(logs, make):
    with make() as executor:
        assert outcome(logs, executor) == outcome(logs, None)
        assert eventio.load_hparams(logs, executor=executor, on_damage="ignore")["run7"] == {"n": 7}
        with pytest.raises(eventio.DamagedFileError):
            eventio.load_scalars(logs, executor=executor, on_damage="raise")


class KillsAWorker:
    """An executor one of whose workers dies in the middle of the work."""

    def __init__(self, executor, kill):
        self.executor, self.kill, self.submitted = executor, kill, 0

    def submit(self, *arguments):
        self.submitted += 1
        if self.submitted == 5:
            self.kill()
        return self.executor.submit(*arguments)


@posix_only
def test_killed_pool_worker(logs):
    with ProcessPoolExecutor(2, SPAWN) as pool, warns_once("BrokenProcessPool"):
        pid = pool.submit(os.getpid).result()
        executor = KillsAWorker(pool, lambda: os.kill(pid, signal.SIGKILL))
        assert outcome(logs, executor) == outcome(logs, None)


@pytest.mark.full
@posix_only
@pytest.mark.filterwarnings("ignore::eventio.EventIOWarning")
def test_dask_cluster(logs):
    from dask.distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_port": 0}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        pids = list(client.run(os.getpid).values())
        assert outcome(logs, client.get_executor()) == outcome(logs, None)
        assert any(
            client.run(
                lambda: "eventio.loading.scanning.templates" in __import__("sys").modules
            ).values()
        )
        executor = KillsAWorker(
            client.get_executor(pure=False), lambda: os.kill(pids[0], signal.SIGKILL)
        )
        assert outcome(logs, executor) == outcome(logs, None)


@pytest.mark.parametrize("name", cases(["compare"], ["ls", "check", "rewrite"]))
def test_commands_take_jobs(logs, cli, tmp_path, name):
    command = [name, "--dry-run", "-o", tmp_path] if name == "rewrite" else [name]
    assert cli(*command, logs, "--jobs", 2) == cli(*command, logs)


@pytest.fixture
def eager_threads(monkeypatch):
    """Even for small logs, and on one CPU. Gives the threads that have scanned or split."""
    seen, feed = set(), Splitter.feed
    monkeypatch.setenv("EVENTIO_THREADS", "3")
    for name in ("_LEAST_BYTES", "_LEAST_MEAN_BYTES"):
        monkeypatch.setattr(parallel, name, 1)
    monkeypatch.setattr(compression, "CHUNK_SIZE", 30_000)
    monkeypatch.setattr(scanner, "_SMALLEST_DENSE_BATCH", 100)
    monkeypatch.setattr(
        Splitter, "feed", lambda *x: seen.add(threading.current_thread()) or feed(*x)
    )
    return seen


def damaged_runs(folder, runs):
    for run in range(runs):
        with eventio.SummaryWriter(folder / str(run)) as writer:
            writer.add_series("a", range(run, 9000))
        (log,) = (folder / str(run)).iterdir()
        log.write_bytes(log.read_bytes()[:150_000] + b"?" * run + b"?" + log.read_bytes()[150_000:])


@pytest.mark.parametrize("runs", [1, 9])
def test_threads_change_neither_results_nor_damage(tmp_path, eager_threads, monkeypatch, runs):
    def load():
        damage = []
        return list(eventio.load_scalars(tmp_path, on_damage=damage.append).items()), damage

    damaged_runs(tmp_path, runs)
    threaded = load()
    assert 1 <= len(eager_threads - {threading.current_thread()}) <= 3
    eager_threads.clear()
    monkeypatch.setenv("EVENTIO_THREADS", "1")
    assert (load(), len(threaded[1])) == (threaded, runs)
    assert eager_threads == {threading.current_thread()}


def test_a_log_of_large_records_gets_no_thread(writer, tmp_path, eager_threads):
    for step in range(50):
        writer.add_text("page", "x" * 20_000, step)
        writer.add_scalar("a", 1.0, step)
    assert len(eventio.load_scalars(tmp_path)[".", "a"]) == 50
    assert eager_threads == {threading.current_thread()}


@pytest.mark.parametrize("runs", [1, 30])
def test_threads_end_after_an_error(tmp_path, eager_threads, runs):
    damaged_runs(tmp_path, runs)
    with pytest.raises(eventio.DamagedFileError):
        eventio.load_scalars(tmp_path, on_damage="raise")
    others = eager_threads - {threading.current_thread()}
    assert others
    wait_for(lambda: gc.collect() < 0 or not any(x.is_alive() for x in others))


@pytest.mark.parametrize("runs", [1, 9])
@pytest.mark.parametrize("refused", [[True], [True, False, False]])
def test_nothing_is_lost_when_a_thread_cannot_start(
    tmp_path, eager_threads, monkeypatch, runs, refused
):
    damaged_runs(tmp_path, runs)
    expected = eventio.load_scalars(tmp_path, on_damage="ignore")
    start, refusals = threading.Thread.start, itertools.cycle(refused)

    def at_times(thread):
        if next(refusals):
            raise RuntimeError("can't start new thread")
        start(thread)

    monkeypatch.setattr(threading.Thread, "start", at_times)
    assert eventio.load_scalars(tmp_path, on_damage="ignore") == expected


@pytest.mark.parametrize("chunks_before", [0, 2])
def test_a_load_outlasts_the_main_thread(tmp_path, chunks_before):
    with eventio.SummaryWriter(tmp_path) as writer:
        writer.add_series("a", range(500_000))
    code = f"""
        import itertools, threading
        from concurrent.futures import ThreadPoolExecutor

        submit, chunks, reached = ThreadPoolExecutor.submit, itertools.count(), threading.Event()

        def let_the_main_thread_end(*arguments):
            if next(chunks) == {chunks_before}:
                reached.set()
                threading.main_thread().join()
            return submit(*arguments)

        os.environ["EVENTIO_THREADS"] = "2"
        ThreadPoolExecutor.submit = let_the_main_thread_end
        threading.Thread(target=lambda: print(len(eventio.load_scalars(args[0])[".", "a"]))).start()
        assert reached.wait(60)
    """
    assert python(code, tmp_path).stdout.split() == ["500000"]


def test_threads_stay_within_the_cpus_of_the_process(monkeypatch):
    monkeypatch.delenv("EVENTIO_THREADS", raising=False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: {5}, raising=False)
    assert threads.available() == 1
    monkeypatch.setenv("EVENTIO_THREADS", "many")
    with pytest.raises(eventio.InputError, match="use a whole number"):
        threads.available()
