import multiprocessing
import os
import signal
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest

import eventio
from tests.support import NAME, event, posix_only, scalar, tensor, warns_once, write_log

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
            client.run(lambda: "eventio.scanning.templates" in __import__("sys").modules).values()
        )
        executor = KillsAWorker(
            client.get_executor(pure=False), lambda: os.kill(pids[0], signal.SIGKILL)
        )
        assert outcome(logs, executor) == outcome(logs, None)


def test_commands_take_jobs(logs, cli, tmp_path):
    for command in (["ls"], ["check"], ["compare"], ["rewrite", "--dry-run", "-o", tmp_path]):
        assert cli(*command, logs, "--jobs", 2) == cli(*command, logs)
