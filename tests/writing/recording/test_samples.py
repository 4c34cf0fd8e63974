"""`system_metrics=True`: who samples, when, and at which step."""

import os
import shutil
import subprocess
import sys
import time

import pytest

import eventio
from eventio import lazy
from eventio.kinds import recorded
from eventio.writing.recording import machine, sampler
from tests.support import ROOT, event_files, posix_only, python, wait_for, warns_once

MEMORY = "system/memory/process_gb"


@pytest.fixture(autouse=True)
def quick_samples(monkeypatch):
    monkeypatch.setattr(recorded, "SAMPLE_SECONDS", 0.02)


def sampled_steps(folder, tag=MEMORY):
    return [x.step for x in eventio.read(folder, kinds="scalar") if x.tag == tag]


def wait_for_samples(folder, more=3):
    before = len(sampled_steps(folder))
    wait_for(lambda: len(sampled_steps(folder)) >= before + more)
    return sampled_steps(folder)[-1]


@pytest.mark.parametrize("background", [False, True])
def test_samples_are_at_the_step_of_the_main_curve(tmp_path, background):
    with eventio.SummaryWriter(tmp_path, system_metrics=True, background=background) as writer:
        for step in range(1, 4):
            writer.add_scalar("tokens", 1.0, step * 1000)
            writer.log({"train/loss": 1.0}, step * 10)
            writer.add_scalar("val/loss", 1.0, step)
            writer.flush()
            assert wait_for_samples(tmp_path) == step * 10
    table = eventio.load_scalars(tmp_path)
    assert (
        0.005 < table[".", MEMORY].values[-1] < table[".", "system/memory/used_gb"].values[-1] * 9
    )
    free = table[".", "system/disk/free_gb"].values[-1]
    assert free == pytest.approx(shutil.disk_usage(tmp_path).free / 1e9, abs=2)
    assert eventio.status(tmp_path)[0].state == "finished"


def test_a_short_program_gets_a_sample_and_loads_no_numpy(tmp_path):
    code = """
        writer = eventio.SummaryWriter(args[0])
        writer.add_scalar("loss", 1.0, 0)
        assert "numpy" not in sys.modules
    """
    switches = {"EVENTIO_SYSTEM_METRICS": "1", "EVENTIO_PROVENANCE": "true"}
    assert python(code, tmp_path, env=os.environ | switches).stderr == ""
    assert sampled_steps(tmp_path)[-1:] == [0]
    (attempt,) = eventio.Logs(tmp_path)["."].attempts
    assert attempt.provenance and attempt.outcome == "finished"


def test_sampling_ends_with_close_and_goes_on_with_more_logging(tmp_path):
    threads = set(lazy.own_threads)
    writer = eventio.SummaryWriter(tmp_path, system_metrics=True)
    writer.add_scalar("loss", 1.0, 1)
    writer.close()
    assert lazy.own_threads <= threads
    writer.add_scalar("loss", 1.0, 2)
    assert wait_for_samples(tmp_path) == 2
    writer.close()
    count = len(sampled_steps(tmp_path))
    writer.close(outcome="stopped")
    wait_for(lambda: lazy.own_threads <= threads)
    assert len(sampled_steps(tmp_path)) == count
    assert eventio.status(tmp_path)[0].state == "stopped"


def test_a_dropped_writer_stops_sampling(tmp_path):
    threads = set(lazy.own_threads)
    eventio.SummaryWriter(tmp_path, system_metrics=True).add_scalar("loss", 1.0, 0)
    assert lazy.own_threads <= threads
    assert sampled_steps(tmp_path)


def test_a_resumed_trainings_samples_wait_for_its_step(tmp_path, monkeypatch):
    monkeypatch.setattr(sampler, "_MOST_HELD", 10**6)
    with eventio.SummaryWriter(tmp_path) as writer:
        writer.add_series("loss", [1.0] * 100)
    with eventio.SummaryWriter(tmp_path, system_metrics=True) as writer:
        writer.add_text("config", "which makes the writer read the earlier steps")
        time.sleep(0.1)
        writer.add_scalar("loss", 1.0, 50)
        wait_for_samples(tmp_path)
    assert set(sampled_steps(tmp_path)) == {50}


def test_a_resumed_training_that_hangs_at_once_is_sampled(tmp_path):
    eventio.SummaryWriter(tmp_path).close()
    with eventio.SummaryWriter(tmp_path, system_metrics=True):
        assert wait_for_samples(tmp_path) == 0


@posix_only
def test_a_forked_worker_does_not_sample(tmp_path):
    code = """
        import time
        from eventio.kinds import recorded
        recorded.SAMPLE_SECONDS = 0.01
        writer = eventio.SummaryWriter(args[0], system_metrics=True, provenance=True)
        if not os.fork():
            writer.add_scalar("worker", 1.0, 0)
            time.sleep(0.2)
            writer.close()
            os._exit(0)
        os.wait()
    """
    python(code, tmp_path)
    tags = sorted(({x.tag for x in eventio.read(file)} for file in event_files(tmp_path)), key=len)
    assert tags[0] == {"worker"} and MEMORY in tags[1]


@posix_only
def test_one_rank_samples_each_machine_and_another_takes_over(tmp_path, monkeypatch):
    job = {"WORLD_SIZE": "2", "TORCHELASTIC_RUN_ID": str(tmp_path), "GROUP_RANK": "0"}
    code = (
        "import eventio, sys; w = eventio.SummaryWriter(sys.argv[1], system_metrics=True); input()"
    )
    variables = os.environ | job | {"LOCAL_RANK": "0"}
    command = [sys.executable, "-c", code, tmp_path / "rank0"]
    with subprocess.Popen(command, env=variables, stdin=subprocess.PIPE, cwd=ROOT) as first:
        wait_for(lambda: event_files(tmp_path / "rank0") and sampled_steps(tmp_path / "rank0"))
        for name, value in (job | {"LOCAL_RANK": "1"}).items():
            monkeypatch.setenv(name, value)
        with eventio.SummaryWriter(tmp_path / "rank1", system_metrics=True):
            time.sleep(0.2)
            assert not sampled_steps(tmp_path / "rank1")
            first.kill()
            wait_for_samples(tmp_path / "rank1")


def test_trainings_side_by_side_are_each_sampled_once(tmp_path):
    writers = [eventio.SummaryWriter(tmp_path / name, system_metrics=True) for name in "ab"]
    wait_for_samples(tmp_path / "a")
    writers.append(eventio.SummaryWriter(tmp_path / "a", system_metrics=True, purge_step=0))
    wait_for_samples(tmp_path / "b", 5)
    for writer in reversed(writers):  # or the second would take over
        writer.close()
    assert [bool(sampled_steps(file)) for file in event_files(tmp_path / "a")] == [True, False]


def test_another_machine_has_tags_of_its_own(tmp_path, monkeypatch):
    monkeypatch.setenv("GROUP_RANK", "2")
    eventio.SummaryWriter(tmp_path, system_metrics=True).close()
    assert sampled_steps(tmp_path, "system/node2/memory/process_gb")


def test_without_psutil_the_training_goes_on(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "psutil", None)
    with warns_once("[system] extra"):
        writer = eventio.SummaryWriter(tmp_path, system_metrics=True, provenance=True)
    writer.close()
    assert [x.tag for x in eventio.read(tmp_path)] == ["eventio/provenance"]


def test_a_failing_source_costs_only_its_own_values(tmp_path, monkeypatch):
    monkeypatch.setattr(machine.Machine, "_cpu", lambda self: 1 / 0)
    with eventio.SummaryWriter(tmp_path, system_metrics=True):
        wait_for_samples(tmp_path)


def test_a_remote_log(tmp_path):
    pytest.importorskip("fsspec")
    url = f"memory://{tmp_path.name}"
    with eventio.SummaryWriter(url, system_metrics=True, provenance=True) as writer:
        writer.add_scalar("loss", 1.0, 0)
    run = eventio.Logs(url)["."]
    assert MEMORY in run.tags and "system/disk/free_gb" not in run.tags
    assert run.attempts[0].provenance and run.attempts[0].outcome == "finished"
