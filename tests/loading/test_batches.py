"""Reading a batch at a time gives the answers that reading everything at once does."""

import json
import random
import re
import tracemalloc
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

import eventio
from eventio.loading import batches
from tests.loading.test_parallel import SPAWN
from tests.model.test_jobs import foreign, job, versions
from tests.support import cases, scalar, write_log
from tests.test_one_model import Simulation


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """Every way in which a run's meaning depends on other runs."""
    folder = tmp_path_factory.mktemp("lab")
    for seed in range(4):  # with parts, ranks and restarts
        Simulation(folder / f"simulated{seed}", random.Random(seed))
    versions(folder / "requeued")
    job(folder / "main", range(50), 1.0, {"lr": 0.1})
    job(folder / "z-resumed", range(40, 90), 0.5, resume_from=folder / "main")
    job(folder / "a-fork", range(20, 60), 0.7, {"lr": 2}, fork_from=folder / "main", purge_step=20)
    for number in range(2):  # either of which the third may go on from
        foreign(folder / f"unclear/{number}", range(200), number)
    foreign(folder / "unclear/2", range(150, 300), 9000)
    job(folder / "sweep", [], 0, {"model": "small", "max_steps": 100})
    for trial in "ab":
        job(folder / "sweep" / trial, range(30), float("nan") if trial == "a" else 1.0)
    with eventio.SummaryWriter(folder / "torch") as writer:
        writer.add_series("loss", [3, 2, 1])
        writer.add_histogram("weights", np.array([1.0, 2.0]), 0)
        writer.add_hparams({"lr": 0.3}, {"loss": 0.25}, run_name="1700000000.5")
    write_log(folder / "damaged", [scalar("loss", 0, 1), b"\xff", scalar("loss", 1, 1)])
    return folder


def timeless(text):
    return re.sub(r'"seconds_since_last": [^,]+', "", text)


COMMANDS = [
    "status --json",
    "status --json --run z-* --run requeued/version_1 --run sweep/b --run simulated1",
    "status --json --join unclear/.() --loss nothing --fail-on diverged",
    "status --json --no-join --run nothing",
    "compare --json",
    "compare --json --min loss --at loss --smooth 0.5 --where lr>0",
    "compare --json --by-pattern ^([a-z]+) --tag train/* --tag nothing --last 3 --steps 5:",
    "compare --json --tag val/* --sort loss --resume all",
]


@pytest.mark.parametrize("size", cases([1], [5000]))
@pytest.mark.parametrize("command", COMMANDS)
def test_commands_print_the_same(lab, cli, monkeypatch, command, size):
    def printed():
        code, out, err = cli(*command.split(), lab)
        return code, timeless(out), sorted(err.splitlines())

    at_once = printed()
    assert len(at_once[1]) > 200 or command.endswith("--run nothing")
    monkeypatch.setattr(batches, "BATCH_BYTES", size)
    assert printed() == at_once


@pytest.mark.parametrize("at", [None, "loss"])
def test_the_command_compares_as_a_table_does(lab, cli, monkeypatch, at):
    monkeypatch.setattr(batches, "BATCH_BYTES", 1)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        table = eventio.load_scalars(lab)
    rows = table.compare(minimize="loss", sort_by="loss", at=at).rows
    printed = cli(
        "compare", lab, "--json", "--all", "--min", "loss", *(["--at", at] if at else [])
    )[1]
    assert json.loads(printed) == json.loads(eventio.showing.strict_json.to_json(rows))


@pytest.mark.parametrize("output", ["a.csv", "a.jsonl", "a.parquet", "folder"])
@pytest.mark.parametrize(
    "shape", cases([[]], [["--wide", "--hparams"], ["--hparams", "--run", "s*"]])
)
def test_exports_are_the_same(lab, cli, monkeypatch, tmp_path, output, shape):
    parquet = pytest.importorskip("pyarrow.parquet") if "parquet" in output else None

    def exported(folder):
        folder.mkdir()
        assert cli("export", lab, "--output", folder / output, *shape)[0] == 0
        if parquet:
            table = parquet.read_table(folder / output)
            return table.schema, repr(table.to_pylist())
        return {x.relative_to(folder): x.read_bytes() for x in folder.rglob("*") if x.is_file()}

    at_once = exported(tmp_path / "at once")
    monkeypatch.setattr(batches, "BATCH_BYTES", 1)
    assert exported(tmp_path / "in batches") == at_once


def verdicts(path, **keywords):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        found = eventio.status(path, **keywords), eventio.diagnose(path, **keywords)
    ours = [str(x.message) for x in caught if issubclass(x.category, eventio.EventIOWarning)]
    return re.sub(r"seconds_since_last=[^,]+", "", repr(found)), sorted(ours)


def test_on_other_processes(lab):
    with ProcessPoolExecutor(2, SPAWN) as pool:
        assert verdicts(lab, executor=pool) == verdicts(lab)


@pytest.mark.full
def test_on_a_dask_cluster(lab):
    from distributed import Client

    with Client(n_workers=2, host="127.0.0.1", dashboard_address=None) as client:
        assert verdicts(lab, executor=client.get_executor()) == verdicts(lab)


@pytest.mark.full
def test_on_the_public_logs(shared, monkeypatch):
    at_once = verdicts(shared / "corpus")
    monkeypatch.setattr(batches, "BATCH_BYTES", 1)
    assert verdicts(shared / "corpus") == at_once


@pytest.mark.parametrize(
    "command", cases(["status"], ["compare", "export --force --output out.csv"])
)
def test_memory_does_not_grow_with_the_runs(tmp_path, cli, monkeypatch, command):
    pytest.importorskip("pyarrow")  # or the export would take long
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(batches, "BATCH_BYTES", 1)
    for run in range(20):
        with eventio.SummaryWriter(f"logs/run{run}") as writer:
            writer.add_series("loss", np.linspace(2, 1, 30_000))

    def peak(runs):
        tracemalloc.start()
        try:
            assert cli(*command.split(), "logs", "--run", runs)[0] == 0
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak("run[01]")  # which also imports
    one_run = 24 * 30_000
    assert peak("*") < peak("run[0-2]") + 2 * one_run
