"""States, pace and the command."""

import contextlib
import json
import math
import os
import queue
import subprocess
import sys
import threading
import time

import pytest

import eventio
from eventio import SummaryWriter
from eventio.queries.diagnosing import monitor
from eventio.queries.diagnosing.statuses import Examiner, statuses_now
from tests.support import posix_only, python, scalar, wait_for, write_log


@pytest.fixture
def unclosed():
    """Makes writers that say nothing of their end until the test's."""
    with contextlib.ExitStack() as stack:

        def log(folder, steps=(), tag="loss", **options):
            writer = stack.enter_context(SummaryWriter(folder, **options))
            for step in steps:
                writer.add_scalar(tag, 1, step)
            return writer

        yield log


def states(folder, **options):
    return {x.run: (x.state, x.restarts) for x in eventio.status(folder, **options)}


def fail(writer):
    with contextlib.suppress(MemoryError), writer:
        raise MemoryError


def test_the_latest_writers_speak_for_a_run(tmp_path, unclosed):
    for name in ("resumed", "one more step", "evaluated", "failed again"):
        unclosed(tmp_path / name, range(5))
    unclosed(tmp_path / "resumed", range(3, 8)).close()
    unclosed(tmp_path / "one more step", [5]).close()
    unclosed(tmp_path / "evaluated", [4], "test/accuracy").close()
    fail(unclosed(tmp_path / "failed again", range(3, 8)))
    for name in ("starting again", "failed and evaluated"):
        fail(unclosed(tmp_path / name, range(5)))
    unclosed(tmp_path / "starting again")
    unclosed(tmp_path / "failed and evaluated", [4], "test/accuracy").close()
    for name, end in {"a rank failed": fail, "a rank finished": SummaryWriter.close}.items():
        ranks = [unclosed(tmp_path / name) for _ in range(2)]
        for number, rank in enumerate(ranks):
            rank.add_series(f"loss/{number}", [1, 2])
        end(ranks[1])
    assert states(tmp_path) == {
        "a rank failed": ("failed", 0),
        "failed again": ("failed", 1),
        "failed and evaluated": ("failed", 0),
        "a rank finished": ("running", 0),
        "evaluated": ("running", 0),
        "starting again": ("running", 0),
        "one more step": ("finished", 1),
        "resumed": ("finished", 1),
    }
    assert [(x.state, x.error) for x in eventio.status(tmp_path)[:3]] == [
        ("failed", "MemoryError")
    ] * 3


def test_evaluations_at_several_steps_and_their_retries(tmp_path, unclosed):
    unclosed(tmp_path / "killed", range(10)).add_series("val/loss", [1] * 20)
    unclosed(tmp_path / "killed", [3, 6], "val/loss").close()
    unclosed(tmp_path / "done", range(10)).close()
    fail(unclosed(tmp_path / "done", [9], "test/loss"))
    unclosed(tmp_path / "done", [9], "test/loss").close()
    assert states(tmp_path, stale=1e-6) == {"killed": ("quiet", 0), "done": ("finished", 0)}


def test_a_restart_is_not_failed_for_what_it_repairs(tmp_path, unclosed, cli):
    unclosed(tmp_path, range(6)).add_scalar("loss", math.nan, 6)
    assert cli("status", tmp_path, "--fail-on", "non-finite")[0] == 1
    writer = unclosed(tmp_path, [3])
    assert cli("status", tmp_path, "--fail-on", "non-finite")[0] == 0
    writer.add_scalar("loss", math.nan, 4)
    assert cli("status", tmp_path, "--fail-on", "non-finite")[0] == 1


def test_the_total_and_a_second_phase(tmp_path, unclosed):
    writer = unclosed(tmp_path, range(100), "pretrain/loss")
    writer.add_hparams({"env": {"max_steps": 500}, "num_steps": 128, "total_timesteps": 1000})
    now = time.time()
    writer.add_series("finetune/loss", [1, 1], [100, 110], [now, now + 100])
    (x,) = eventio.status(tmp_path)
    assert (x.step, x.total, x.steps_per_second) == (110, 1000, pytest.approx(0.1))


def test_sub_runs_belong_to_the_run_around_them(tmp_path, unclosed):
    writer = unclosed(tmp_path / "ours")
    writer.close()
    writer.add_scalars("loss", {"a": math.nan}, 7)
    unclosed(tmp_path / "ours/another writer").close()
    now = time.time()
    write_log(
        tmp_path / "torch", [scalar("a", 0, 1, now - 9000)], "events.out.tfevents.1.host.77.0"
    )
    for name, process in {"loss_a": 77, "job": 78}.items():
        file = f"events.out.tfevents.2.host.{process}.1"
        write_log(tmp_path / "torch" / name, [scalar("loss", 1, 1, now)], file)
    running = dict.fromkeys(["ours", "torch", "torch/job"], ("running", 0))
    assert states(tmp_path) == running | {"ours/another writer": ("finished", 0)}
    first = eventio.status(tmp_path)[0]
    assert (first.step, first.findings[0].run, first.findings[0].tag) == (7, "ours", "loss_a/loss")


@pytest.mark.parametrize(
    ("pauses", "silence", "state"),
    [
        ([1] * 50, 200, "running"),
        ([1] * 50, 400, "quiet"),
        ([1] * 20 + [900] + [1] * 20, 2000, "running"),
        ([3600] * 5, 9000, "running"),
        ([3600] * 5, 12000, "quiet"),
        ([], 1000, "running"),
    ],
)
def test_quiet_follows_the_rhythm(tmp_path, pauses, silence, state):
    times = [time.time() - silence - sum(pauses[n:]) for n in range(len(pauses) + 1)]
    write_log(tmp_path, [scalar("a", step, 1, x) for step, x in enumerate(times)])
    (status,) = eventio.status(tmp_path)
    assert (status.state, status.seconds_since_last) == (state, pytest.approx(silence, abs=60))
    assert eventio.status(tmp_path, stale=100)[0].state == "quiet"


@pytest.mark.parametrize(("age", "state"), [(0, "running"), (10**8, "quiet")])
def test_an_empty_file_is_as_old_as_its_name(tmp_path, age, state):
    (tmp_path / f"events.out.tfevents.{int(time.time() - age)}.host").touch()
    assert states(tmp_path) == {".": (state, 0)}


@pytest.mark.parametrize(
    ("settings", "steps", "outcome", "expected"),
    [
        ({"max_steps": 1000}, range(30), None, ("stopped", 1000)),
        ({"max_steps": 1000}, range(30), "finished", ("finished", 1000)),
        ({"max_steps": 1000}, range(0, 1000, 100), None, ("finished", 1000)),
        ({"total_timesteps": 1000}, range(1024), None, ("finished", 1000)),
        ({"max_steps": 1000, "epochs": 10}, range(10), None, ("finished", 1000)),
        ({"num_steps": 128}, range(30), None, ("finished", 128)),
        ({"num_train_timesteps": 1000, "num_timesteps": 1000}, range(30), None, ("finished", None)),
    ],
)
def test_an_orderly_end_short_of_the_total(tmp_path, unclosed, settings, steps, outcome, expected):
    writer = unclosed(tmp_path, steps)
    writer.add_hparams(settings)
    writer.add_series("throughput", [1, 1], [10**6, 10**7])
    writer.close(outcome=outcome)
    assert [(x.state, x.total) for x in eventio.status(tmp_path)] == [expected]


def test_done_stops_at_the_total(tmp_path, unclosed, cli):
    unclosed(tmp_path, range(30))
    assert " 100% " in cli("status", tmp_path, "--total", 20)[1]


@pytest.mark.parametrize(
    ("tag", "epoch"), [("train/epoch", lambda x: x / 40), ("epoch", lambda x: x // 40)]
)
def test_the_total_of_a_training_by_epochs(tmp_path, unclosed, tag, epoch):
    writer = unclosed(tmp_path, steps := range(10, 101, 10))
    writer.add_hparams({"max_steps": -1, "num_train_epochs": 5})
    writer.add_series(tag, list(map(epoch, steps)), steps)
    assert eventio.status(tmp_path)[0].total == 200


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ("aux_loss loss val/aux_loss val/loss val/acc", "loss val/loss"),
        (
            "m/global_max_loss m/global_avg_loss validation/loss",
            "m/global_avg_loss validation/loss",
        ),
        ("loss loss_vs_samples val_loss_vs_samples val_acc", "loss val_acc"),
        (
            "losses/value_loss charts/episodic_return eval/mean_reward",
            "charts/episodic_return eval/mean_reward",
        ),
        (
            "Episode/rew_pose Train/mean_reward/time Train/mean_reward Loss/surrogate",
            "Train/mean_reward",
        ),
        ("train/loss train/rewards/chosen eval/loss", "train/loss eval/loss"),
        ("D/loss G/loss lr", "D/loss G/loss"),
    ],
)
def test_the_default_metrics(tmp_path, unclosed, tags, expected):
    writer = unclosed(tmp_path, [2], "train/train_loss")
    for tag in tags.split():
        writer.add_series(tag, [3, 2, 1])
    assert list(eventio.status(tmp_path)[0].metrics) == expected.split()


def test_fail_on_is_about_the_present(tmp_path, unclosed, cli):
    def code(rule):
        return cli("status", tmp_path, "--fail-on", rule)[0]

    values = [2 + step % 3 / 50 for step in range(100)]
    with SummaryWriter(tmp_path) as writer:
        writer.add_series("loss", [*values, 50, math.nan, *values])
    assert (code("spike"), code("non-finite"), code("diverged")) == (1, 1, 0)
    writer = unclosed(tmp_path)
    writer.add_series("loss", values)
    assert (code("spike"), code("non-finite"), len(eventio.diagnose(tmp_path))) == (0, 0, 2)
    writer.add_series("loss", [math.nan, *values])
    assert (code("spike"), code("non-finite")) == (0, 1)
    writer.add_series("loss", [x + 8 for x in values])
    assert "spike" not in [x.rule for x in eventio.diagnose(tmp_path) if not x.recovered]
    assert (code("spike"), code("diverged")) == (1, 1)


def test_a_loss_that_stays_nan_has_diverged(tmp_path, unclosed, cli):
    writer = unclosed(tmp_path, range(9))
    writer.add_series("grad_norm", [1] + [math.nan] * 20)
    writer.add_series("loss", [math.nan] * 2)
    assert cli("status", tmp_path, "--fail-on", "diverged")[0] == 0
    writer.add_series("loss", [math.nan] * 3)
    assert cli("status", tmp_path, "--fail-on", "diverged")[0] == 1


@posix_only
def test_when_no_training_can_go_on(tmp_path, unclosed):
    def have_all_ended():
        examiner = Examiner(1e-6, None, None, eventio.Rules())
        found = monitor.Monitor(examiner).examinations(eventio.Logs(tmp_path).snapshot)
        return monitor.have_all_ended(statuses_now(found.values()), found)

    write_log(tmp_path / "long ago", [scalar("a", 0, 1, 1e9)])
    assert not have_all_ended()
    fail(unclosed(tmp_path / "failed", range(3)))
    unclosed(tmp_path / "stopped", range(3)).close(outcome="stopped")
    python("w = eventio.SummaryWriter(args[0]); os._exit(0)", tmp_path / "killed")
    assert have_all_ended()
    unclosed(tmp_path / "in a pause", range(3))
    assert not have_all_ended()


def test_pace_is_that_of_the_last_minutes(tmp_path, unclosed):
    writer, now = unclosed(tmp_path), time.time()
    writer.add_hparams({"trainer": {"max_steps": 10_000}, "warmup_steps": 50})
    writer.add_series("loss", [1] * 100, range(100), [now - 9000 + 10 * x for x in range(100)])
    writer.add_series("loss", [1] * 901, range(100, 1001), [now - 450 + x / 2 for x in range(901)])
    writer.add_scalar("loss vs tokens", 1, 10**9)
    (x,) = eventio.status(tmp_path)
    assert (x.step, x.total) == (1000, 10_000)
    assert (x.steps_per_second, x.seconds_left) == pytest.approx((2, 4500))
    assert eventio.status(tmp_path, total=2000)[0].seconds_left == pytest.approx(500)


@pytest.fixture
def runs(tmp_path, unclosed):
    unclosed(tmp_path / "done", range(10)).close()
    unclosed(tmp_path / "[red]\x1b[2J" if os.name == "posix" else tmp_path / "[red]").log(
        {"loss": math.nan}, 3
    )
    return tmp_path


def test_the_command(runs, cli):
    code, out, _ = cli("status", runs, "--total", 18)
    header, trouble, done, tally, _, sentence = out.splitlines()
    assert (code, header.split()[:4], tally) == (
        0,
        ["run", "state", "step", "done"],
        "2 runs: 1 running, 1 stopped, 1 with findings",
    )
    assert done.split()[:4] == ["done", "stopped", "9", "50%"]
    assert trouble.startswith("[red]") and "non-finite" in trouble and "\x1b" not in out
    assert sentence.endswith("'loss' is NaN from step 3 on, and has not recovered")
    first, _ = json.loads(
        cli("status", runs, "--json", "--tag", "loss")[1], parse_constant=pytest.fail
    )
    assert (first["metrics"], first["findings"][0]["step"]) == ({"loss": "NaN"}, 3)


@pytest.mark.parametrize(
    ("options", "code"),
    [
        (["--fail-on", "quiet,failed,spike"], 0),
        (["--fail-on", "quiet", "--stale", "0.0001s"], 1),
        (["--fail-on", "failed", "--fail-on", "non-finite"], 1),
        (["--fail-on", "non-finite", "--ignore", "loss"], 0),
        (["--fail-on", "non-finite", "--watch"], 1),
        (["--fail-on", "non-finite", "--watch", "--run", "done"], 0),
        (["--fail-on", "nan"], 2),
        (["--fail-on", "quiet", "--run", "dome"], 2),
        (["--stale", "soon"], 2),
        (["--total", "0"], 2),
        (["--spike-sigmas", "-1"], 2),
    ],
)
def test_exit_codes(runs, cli, options, code, monkeypatch):
    monkeypatch.setattr("eventio.cli.status._LINGER_SECONDS", 0)
    assert cli("status", runs, *options)[0] == code


@pytest.mark.parametrize("error", [OSError("the store is down"), ZeroDivisionError()])
def test_no_other_trouble_gives_the_code_1(runs, cli, monkeypatch, error):
    def broken(*_):
        raise error

    monkeypatch.setattr(Examiner, "examine", broken)
    assert cli("status", runs, "--fail-on", "non-finite")[0] == 2


def test_a_file_that_cannot_be_read_is_not_quiet(runs, cli, monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr("eventio.storage.local.LocalStore.open", refuse)
    code, out, error = cli("status", runs, "--fail-on", "quiet")
    assert (code, "(unreadable)" in out, "no verdict" in error) == (2, True, True)


@contextlib.contextmanager
def watching(*arguments, stdout=subprocess.PIPE, **options):
    code = """if True:
        from eventio.cli import main, status, watching
        status._LINGER_SECONDS, watching.INTERVAL = 0.5, 0.1
        main()
    """
    command = [sys.executable, "-c", code, *map(str, arguments), "--watch"]
    with subprocess.Popen(command, stdout=stdout, encoding="utf-8", **options) as process:
        try:
            yield process
        finally:
            process.kill()


def test_watching_without_a_terminal(tmp_path, unclosed):
    lines = queue.Queue()
    with watching("status", tmp_path / "runs", "--fail-on", "failed") as process:
        threading.Thread(target=lambda: list(map(lines.put, process.stdout))).start()
        writer = unclosed(tmp_path / "runs/a", range(3))
        assert lines.get(timeout=60).split()[2:4] == ["a", "running"]
        writer.add_scalar("loss", math.nan, 3)
        assert ["non-finite" in lines.get(timeout=60) for _ in range(2)] == [True, True]
        unclosed(tmp_path / "new/b").close()
        (tmp_path / "new").rename(tmp_path / "runs/new")  # so that it is never seen running
        assert lines.get(timeout=60).split()[2:4] == ["new/b", "finished"]
        writer.close()
        assert lines.get(timeout=60).split()[2:4] == ["a", "finished"]
        assert process.wait(60) == 0


@posix_only
@pytest.mark.parametrize("command", ["status", "plot"])
def test_watching_redraws_within_the_terminal(tmp_path, unclosed, command):
    pyte = pytest.importorskip("pyte")
    pytest.importorskip("plotext")
    for run in range(40 if command == "status" else 1):
        writer = unclosed(tmp_path / f"run{run}", range(3))
    screen, (ours, theirs) = pyte.HistoryScreen(80, 24), os.openpty()
    stream = pyte.ByteStream(screen)
    os.set_blocking(ours, False)

    def shows(words):
        with contextlib.suppress(BlockingIOError):
            stream.feed(os.read(ours, 1 << 16))
        return words in "\n".join(screen.display)

    size = {"COLUMNS": "80", "LINES": "24", "TERM": "xterm"}
    with watching(command, tmp_path, stdout=theirs, env=os.environ | size):
        wait_for(lambda: shows("not shown" if command == "status" else "run0"))
        writer.add_scalar("loss", math.nan, 3)
        wait_for(lambda: shows("run39: non-finite" if command == "status" else "run0, diverged"))
    first = screen.display[0].split()[0]
    assert (first, len(screen.history.top)) == ("run" if command == "status" else "loss", 0)
