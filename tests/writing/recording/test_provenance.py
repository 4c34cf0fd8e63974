"""`provenance=True`: what is recorded, what is not, and who shows it."""

import importlib.metadata
import json
import os
import pickle
import platform
import socket
import subprocess
import sys

import pytest

import eventio
from eventio.writing.recording import git, provenance, recorder
from tests.support import ROOT, event_files, posix_only, wait_for, warns_once

KEY = "hf_" + "Zq8vN3kXw7Lp2RtY9mB4cD6fG1hJ5sQ0aE"
TRAIN = """import sys, eventio
with eventio.SummaryWriter(sys.argv[1], provenance=True) as writer:
    writer.add_scalar("loss", 1.0, 0)
"""


@pytest.fixture
def repository(tmp_path):
    (folder := tmp_path / "code").mkdir()
    (folder / "train.py").write_text(TRAIN)
    (folder / "config.yaml").write_text("lr: 0.1\n")
    run_git(folder, "init", "--initial-branch=trunk")
    run_git(folder, "add", ".")
    run_git(folder, "commit", "--message=first")
    return folder


def run_git(folder, *arguments):
    identity = "-c", "user.name=test", "-c", "user.email=test@example.org"
    command = ["git", "-C", folder, *identity, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def recorded(folder):
    return eventio.Logs(folder)["."].attempts[-1].provenance


def train(folder, steps=range(3), **options):
    with eventio.SummaryWriter(folder, provenance=True, **options) as writer:
        for step in steps:
            writer.add_scalar("loss", 1 / (step + 1), step)
    return recorded(folder)


def test_a_script_that_is_started_from_elsewhere(tmp_path, repository):
    job = {"SLURM_JOB_ID": "812", "SLURM_PROCID": "1", "RANK": "11", "OMP_NUM_THREADS": "3"}
    variables = os.environ | job | {"MY_LOGIN": "only-mine", "PYTHONPATH": str(ROOT)}
    command = [sys.executable, "code/train.py", "log", "--name", "a b"]
    subprocess.run(command, check=True, cwd=tmp_path, env=variables)
    facts = recorded(tmp_path / "log")
    expected = {
        "command": "python code/train.py log --name 'a b'",
        "git/commit": run_git(repository, "rev-parse", "HEAD"),
        "git/branch": "trunk",
        "git/dirty": False,
        "python": platform.python_version(),
        "host": socket.gethostname(),
        "job/id": "812",
        "job/rank": 11,
        "env/OMP_NUM_THREADS": "3",
        "packages/pytest": importlib.metadata.version("pytest"),
    }
    assert {name: facts[name] for name in expected} == expected
    assert "git/changes" not in facts
    assert b"only-mine" not in event_files(tmp_path / "log")[0].read_bytes()


def test_the_checksum_follows_the_changes_and_not_the_output(repository):
    def checksum():
        return git.state_of(repository).get("git/changes")

    (repository / "runs").mkdir()
    (repository / "runs" / "hparams.yaml").write_text("seed: 1")
    assert checksum() is None
    (repository / "config.yaml").write_text("lr: 0.2\n")
    first = checksum()
    run_git(repository, "add", "config.yaml")
    assert checksum() == first
    (repository / "config.yaml").write_text("lr: 0.3\n")
    second = checksum()
    (repository / "runs" / "new model.py").write_text("pass")
    third = checksum()
    (repository / "train.py").unlink()
    assert len({None, first, second, third, checksum()}) == 5
    assert git.state_of(repository)["git/dirty"] is True


def test_no_commit_no_branch_and_no_repository(tmp_path, repository):
    run_git(repository, "checkout", "--detach")
    assert "git/branch" not in git.state_of(repository)
    (empty := tmp_path / "empty").mkdir()
    assert git.repository_of([str(empty), str(repository)]) == repository.resolve()
    run_git(empty, "init")
    assert "git/commit" not in git.state_of(empty)


def test_the_text_of_the_changes_is_not_stored(tmp_path, repository, monkeypatch):
    monkeypatch.setattr(provenance, "_code_folders", lambda: [str(repository)])
    (repository / "config.yaml").write_text("an unpublished idea\n")
    assert train(tmp_path / "log")["git/dirty"] is True
    assert b"unpublished" not in event_files(tmp_path / "log")[0].read_bytes()


@pytest.mark.parametrize(
    ("arguments", "secret"),
    [
        (["--hf-token", KEY], KEY),
        ([f"--anything={KEY}"], KEY),
        (["--password", "correct horse battery"], "horse"),
        (["+db.password=it's mine"], "mine"),
        (["--storage", "postgresql://me:hunter2@db/optuna"], "hunter2"),
        (["--wandb_key", "9f8b6c1d22e4a7b3c5d6e7f8091a2b3c4d5e6f70"], "9f8b6c1d"),
        (["--config", '{"api_key": "9f8b6c1d22e4"}'], "9f8b6c1d"),
        (["--opts", "DB.PASSWORD", "hunter2", "LR", "1"], "hunter2"),
        (["--api-keys", "k1a2b3c4d5e6", "k9z8y7x6w5v4"], "k9z8"),
        (["--hook", "https://hooks.slack.com/services/T000/B000/abcdefabcdef"], "abcdef"),
        (["--mysql", "root:hunter2@tcp(db:3306)/runs"], "hunter2"),
        (["--password=hunter2"], "[[hidden]"),
        (["--login", "as-in-the-variable"], "as-in-the"),
    ],
)
def test_secrets_in_the_command(tmp_path, monkeypatch, arguments, secret):
    monkeypatch.setenv("DB_PASSWORD", "as-in-the-variable")
    monkeypatch.setattr(sys, "argv", ["train.py", "--max-tokens", "512", *arguments, "--lr=0.1"])
    command = train(tmp_path)["command"]
    assert "--max-tokens 512" in command and command.endswith("--lr=0.1")
    assert secret.encode() not in event_files(tmp_path)[0].read_bytes()


@pytest.mark.parametrize(
    ("variable", "keyword", "is_on"),
    [(None, None, False), ("1", None, True), ("0", None, False), ("1", False, False)],
)
def test_who_asks(tmp_path, monkeypatch, variable, keyword, is_on):
    monkeypatch.setenv("EVENTIO_PROVENANCE", variable or "")
    eventio.SummaryWriter(tmp_path, provenance=keyword).close()
    assert bool(recorded(tmp_path)) is is_on


def test_a_variable_that_means_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("EVENTIO_PROVENANCE", "please")
    with warns_once("EVENTIO_PROVENANCE is 'please'"):
        eventio.SummaryWriter(tmp_path).close()


def test_a_table_that_is_written_records_nothing(tmp_path, monkeypatch):
    train(tmp_path / "log")
    monkeypatch.setenv("EVENTIO_PROVENANCE", "1")
    eventio.load_scalars(tmp_path / "log").write(tmp_path / "copy")
    assert recorded(tmp_path / "copy") == {}


@pytest.mark.parametrize("background", [False, True])
def test_once_for_each_attempt(tmp_path, monkeypatch, background):
    monkeypatch.setenv("SLURM_JOB_ID", "1")
    writer = eventio.SummaryWriter(tmp_path, provenance=True, background=background)
    for step in range(10):
        writer.add_scalar("loss", 1.0, step)
        writer.close()
    with pickle.loads(pickle.dumps(writer)) as copy:
        copy.add_scalar("other", 1.0, 9)
    monkeypatch.setenv("SLURM_JOB_ID", "2")
    train(tmp_path, range(12), purge_step=0)
    logs = eventio.Logs(tmp_path)
    attempts = logs.trainings["."].attempts
    assert [x.provenance["job/id"] for x in attempts] == ["1", "2"]
    assert logs["."].tags["eventio/provenance"].count == 2
    assert pickle.loads(pickle.dumps(attempts[0])).provenance == attempts[0].provenance


def test_it_is_written_without_a_close_and_read_whatever_the_filter(tmp_path):
    with eventio.SummaryWriter(tmp_path / "log", provenance=True) as writer:
        writer.add_scalar("loss", 1.0, 0)
        facts = wait_for(lambda: recorded(tmp_path / "log"))
    for options in {"tags": "loss"}, {"cache": tmp_path / "cache"}, {"cache": tmp_path / "cache"}:
        assert eventio.Logs(tmp_path / "log", **options)["."].attempts[0].provenance == facts


@posix_only
def test_a_git_that_hangs_holds_nothing_up(tmp_path, monkeypatch):
    os.mkfifo(gate := tmp_path / "gate")
    (fake := tmp_path / "git").write_text(f"#!/bin/sh\nread line < '{gate}'\nexit 1\n")
    fake.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(provenance, "_code_folders", lambda: ["."])
    monkeypatch.setattr(recorder, "_LONGEST_WAIT", 0.05)
    with eventio.SummaryWriter(tmp_path / "log", provenance=True, system_metrics=True):
        wait_for(lambda: any(x.kind == "scalar" for x in eventio.read(tmp_path / "log")))
    facts = recorded(tmp_path / "log")
    gate.write_text("go on\n")
    assert facts["host"] and "git/dirty" not in facts


@posix_only
def test_only_the_gpus_of_the_job(tmp_path, monkeypatch):
    lines = "GPU-aa, NVIDIA T4, 580.1\\nGPU-bb, NVIDIA H100, 580.1\\nGPU-cc, NVIDIA H100, 580.1"
    (fake := tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\nprintf '{lines}'\n")
    fake.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1,2")
    facts = train(tmp_path / "log")
    assert [facts[f"gpu/{x}"] for x in ("count", "name", "driver")] == [2, "NVIDIA H100", "580.1"]


def test_tensorboard_shows_it_as_it_is(tmp_path, monkeypatch):
    plugin_util = pytest.importorskip("tensorboard.plugin_util")
    monkeypatch.setattr(sys, "argv", ["train.py", "2*3*4", "<b>x</b>", "line\n```\n# two"])
    facts = train(tmp_path)
    (text,) = eventio.read(tmp_path, kinds="text")
    shown = plugin_util.markdown_to_safe_html(text.text)
    assert shown.startswith("<pre><code>") and "2*3*4" in shown and "<b>" not in shown
    assert json.loads(text.text) == facts


def test_a_text_of_that_name_that_is_something_else(tmp_path):
    with eventio.SummaryWriter(tmp_path) as writer:
        writer.add_text("eventio/provenance", "[1, 2]")
    assert recorded(tmp_path) == {}


def with_package(monkeypatch, folder, version):
    (description := folder / version / f"Some_Lib-{version}.dist-info").mkdir(parents=True)
    (description / "METADATA").write_text(f"Name: Some_Lib\nVersion: {version}\n\nVersion: 0\n")
    monkeypatch.syspath_prepend(description.parent)


def test_diff_lists_what_differs(tmp_path, monkeypatch):
    for name, version in {"a": "1.1", "b": "1.10"}.items():
        with_package(monkeypatch, tmp_path, version)
        monkeypatch.setattr(sys, "argv", ["train.py", *["--same"] * 20, f"--data={name}"])
        train(tmp_path / name)
    result = eventio.diff(tmp_path / "a", tmp_path / "b")
    assert result.passed
    assert list(result.settings) == ["command", "packages/some-lib"]
    assert result.settings["packages/some-lib"] == ("1.1", "1.10")
    assert "--data=a" in repr(result) and "--data=b" in repr(result)
    with eventio.SummaryWriter(tmp_path / "plain") as writer:
        writer.add_scalar("loss", 1.0, 0)
    assert eventio.diff(tmp_path / "plain", tmp_path / "b").settings == {}


def test_the_audit_lists_it_but_takes_it_for_no_excuse(tmp_path, monkeypatch):
    for version, first, rate in ("1.0", 0, 0.1), ("2.0", 20, 0.5):
        with_package(monkeypatch, tmp_path, version)
        with eventio.SummaryWriter(tmp_path / "log", provenance=True) as writer:
            for step in range(first, first + 30):
                writer.log({"loss": 1.0, "lr": rate}, step)
    (restart,) = eventio.diff(tmp_path / "log").restarts
    assert restart["settings"] == {"packages/some-lib": ("1.0", "2.0")}
    assert not restart["passed"]


def test_the_report_shows_it(tmp_path, monkeypatch):
    pytest.importorskip("plotly")
    for name, version in {"first": "1.1", "second": "1.10"}.items():
        with_package(monkeypatch, tmp_path, version)
        monkeypatch.setattr(sys, "argv", ["train.py", "/home/me/data", f"<i>{name}</i>"])
        train(tmp_path / "runs" / name)
    page = eventio.report(tmp_path / "runs").html
    section = page[page.index('<section id="provenance">') : page.index('<section id="charts">')]
    assert "packages/some-lib</th><td>1.1</td><td>&#39;first" in section
    assert "…/data &#39;&lt;i&gt;second" in section and "/home/me" not in page
    assert f"<dt>python</dt><dd>{platform.python_version()}" in section
    assert "eventio/provenance" not in page


def test_a_start_that_died_at_once_does_not_speak_for_the_next(tmp_path, monkeypatch):
    for job, steps in {"1": range(30), "2": (), "3": range(20, 50)}.items():
        monkeypatch.setenv("SLURM_JOB_ID", job)
        with eventio.SummaryWriter(tmp_path, provenance=True) as writer:
            for step in steps:
                writer.add_scalar("loss", 1.0, step)
    (restart,) = eventio.diff(tmp_path).restarts
    assert restart["settings"] == {"job/id": ("1", "3")}


def test_a_folder_with_only_recorded_values_is_no_side_of_a_diff(tmp_path):
    for name in "ab":
        with eventio.SummaryWriter(tmp_path / name, provenance=True, system_metrics=True) as writer:
            writer.add_hparams({"lr": 0.1}, {"score": 1.0}, run_name="trial")
    assert eventio.diff(tmp_path / "a", tmp_path / "b").passed
