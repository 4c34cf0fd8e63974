"""The machine's samples are no progress. They tell a hung process from a dead one."""

import time

import numpy as np
import pytest

import eventio
from eventio import proto
from tests.support import event, scalar, start, write_log

OURS = "system/memory/process_gb"


def log(folder, steps_until, samples_until, *, tag=OURS, beat=10, name="events.out.tfevents.1.a"):
    """A step each second for ten minutes. Both ends are in seconds before now."""
    now = time.time()
    began = now - steps_until - 600
    events = [scalar("loss", step, 1.0, began + step) for step in range(601)]
    for when in np.arange(now - samples_until, began, -beat)[::-1]:
        events.append(scalar(tag, int(min(when - began, 600)), 1.0, when))
    return write_log(folder, sorted(events, key=lambda x: x.wall_time), name)


@pytest.mark.parametrize(
    ("steps_until", "samples_until", "options", "state"),
    [
        (1, 1, {}, "running"),
        (200, 1, {}, "running"),
        (400, 1, {}, "hung"),
        (400, 1, {"tag": "system/gpu_memory", "beat": 30}, "hung"),
        (400, 61, {}, "quiet"),
        (61, 65, {}, "quiet"),
        (61, 65, {"tag": "system/cpu"}, "quiet"),
        (100, 100, {"tag": "system/cpu", "beat": 1}, "running"),  # the loop's own, in a pause
        (100, 400, {}, "running"),  # only the sampling has stopped
    ],
)
def test_states(tmp_path, steps_until, samples_until, options, state):
    log(tmp_path, steps_until, samples_until, **options)
    (status,) = eventio.status(tmp_path)
    assert (status.state, status.step) == (state, 600)
    assert status.steps_per_second == pytest.approx(1)
    assert status.seconds_since_last == pytest.approx(steps_until, abs=30)
    assert list(status.metrics) == ["loss"]


def test_every_way_of_reading_agrees(tmp_path):
    for name in "abc":  # small files are scanned together
        path = log(tmp_path / "runs" / name, 400, 1)
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 2])
    logs = eventio.Logs(tmp_path / "runs")
    path.write_bytes(whole)
    logs.refresh()
    cached = [eventio.status(tmp_path / "runs", cache=tmp_path / "cache") for _ in range(2)]
    for statuses in eventio.status(tmp_path / "runs"), eventio.status(logs), *cached:
        assert [x.state for x in statuses] == ["hung"] * 3


def test_a_further_file_of_only_samples_is_no_progress(tmp_path):
    now = time.time()

    def header(when):
        source = proto.SourceMetadata(writer="eventio 1")
        return proto.Event(wall_time=when, file_version="brain.Event:2", source_metadata=source)

    steps = [scalar("loss", step, 1.0, now - 2000 + step) for step in range(10)]
    write_log(tmp_path, [header(now - 2000), *steps], "events.out.tfevents.1.a")
    write_log(tmp_path, [header(now - 9), scalar(OURS, 9, 1.0, now)], "events.out.tfevents.2.a")
    assert eventio.status(tmp_path)[0].state == "hung"


@pytest.mark.parametrize(("tag", "state"), [(OURS, "hung"), ("system/cpu", "running")])
def test_before_any_step_and_a_monitor_on_its_own(tmp_path, tag, state):
    now = time.time()
    samples = [scalar(tag, 0, 1.0, now - ago) for ago in range(3000, -1, -10)]
    write_log(tmp_path, [event(0, time=now - 3000), *samples])
    assert eventio.status(tmp_path)[0].state == state


@pytest.mark.parametrize(("names", "code"), [("quiet", 1), ("hung", 1), ("failed", 0)])
def test_fail_on(tmp_path, cli, names, code):
    log(tmp_path, 400, 1)
    exit_code, printed, _ = cli("status", tmp_path, "--fail-on", names)
    assert exit_code == code and "hung" in printed


@pytest.mark.filterwarnings("ignore::eventio.RestartWarning")
@pytest.mark.parametrize("is_marked", [False, True])
def test_a_hung_process_that_samples_on_does_not_hide_a_restart(tmp_path, is_marked):
    first = [scalar("loss", step, 1.0, 100 + step) for step in range(100)]
    samples = [scalar(OURS, min(t, 99), 1.0, 100.5 + t) for t in range(2000)]
    write_log(
        tmp_path, sorted(first + samples, key=lambda x: x.wall_time), "events.out.tfevents.1.a"
    )
    second = [scalar("loss", step, 2.0, 1000 + step) for step in range(80, 150)]
    second += [scalar(OURS, 149, 2.0, 1150)]
    write_log(tmp_path, [start(80, 1000)] * is_marked + second, "events.out.tfevents.2.a")
    table = eventio.load_scalars(tmp_path)
    assert table[".", "loss"].values.tolist() == [1.0] * 80 + [2.0] * 70
    assert table[".", OURS].steps.tolist() == [*range(80), 149]
    assert table.superseded == 20
    assert eventio.status(tmp_path)[0].restarts == 1


def test_a_later_writer_that_only_samples_is_no_restart(tmp_path):
    log(tmp_path, 5000, 5000)
    later = [scalar(OURS, step, 1.0, time.time() - 900 + step) for step in range(0, 900, 10)]
    write_log(tmp_path, later, "events.out.tfevents.2.a")
    assert eventio.status(tmp_path)[0].restarts == 0
    assert len(eventio.load_scalars(tmp_path)[".", "loss"]) == 601


def test_diff_and_golden_files_pass_over_samples(tmp_path):
    log(tmp_path / "a", 1, 1, tag="system/gpu1/power_watts")
    log(tmp_path / "b", 1, 1)
    result = eventio.diff(tmp_path / "a", tmp_path / "b")
    assert result.passed and [row["tag"] for row in result.rows] == ["loss"]
    assert not eventio.diff(tmp_path / "a", tmp_path / "b", tags="system/gpu1/*")
    eventio.save_golden(tmp_path / "a", tmp_path / "golden.json")
    assert "system" not in (tmp_path / "golden.json").read_text()


def slowed(folder, **in_slow_stretch):
    """Steps of one second, but of four from 2000 to 2500."""
    times = 1e9 + np.cumsum([4.0 if 2000 <= step < 2500 else 1.0 for step in range(4000)])
    usual = {"cpu/percent": 40, "gpu0/temperature_celsius": 60, "gpu0/clock_mhz": 1980}
    sampled, noise = np.arange(times[0], times[-1], 10), np.random.default_rng(0)
    steps = times.searchsorted(sampled)
    is_slow = (steps >= 2000) & (steps < 2500)
    with eventio.SummaryWriter(folder) as writer:
        writer.add_series("loss", np.ones(4000), walltimes=times)
        writer.add_series("system/disk/free_gb", np.linspace(900, 100, len(steps)), steps, sampled)
        for name, value in usual.items():
            values = np.where(is_slow, in_slow_stretch.get(name.partition("/")[2], value), value)
            writer.add_series(
                f"system/{name}", values + noise.normal(0, 1, len(steps)), steps, sampled
            )
    (finding,) = eventio.diagnose(folder)
    return finding.message


def test_a_slowdown_names_what_changed(tmp_path):
    message = slowed(tmp_path / "hot", temperature_celsius=88, clock_mhz=600)
    assert "Meanwhile 'system/gpu0/clock_mhz' fell from 1,980 to 600" in message
    assert "'system/gpu0/temperature_celsius' rose from" in message
    assert "cpu" not in message and "disk" not in message
    assert slowed(tmp_path / "same").endswith("The machine's samples show no change meanwhile")


def test_steps_per_second(tmp_path, cli):
    slowed(tmp_path)
    speed = eventio.load_scalars(tmp_path).steps_per_second()[".", "steps_per_second"]
    assert speed.values[(speed.steps > 2020) & (speed.steps < 2500)] == pytest.approx(0.25)
    assert speed.values[speed.steps < 2000] == pytest.approx(1)
    pytest.importorskip("plotext")
    assert "steps_per_second" in cli("plot", tmp_path, "--speed")[1]


@pytest.mark.filterwarnings("ignore::eventio.RestartWarning")
def test_the_pause_at_a_restart_is_no_slowness(tmp_path):
    for number, first in enumerate([0, 80]):
        points = [scalar("loss", first + n, 1.0, 1e4 * (number + 1) + n / 2) for n in range(100)]
        write_log(tmp_path, points, f"events.out.tfevents.{number}.a")
    table = eventio.load_scalars(tmp_path)
    assert table.steps_per_second()[".", "steps_per_second"].values == pytest.approx(2)


def test_no_speed_without_times(tmp_path):
    write_log(tmp_path, [scalar("loss", step, 1.0) for step in range(10)])
    with pytest.raises(eventio.InputError, match="no speed"):
        eventio.load_scalars(tmp_path).steps_per_second()


def test_samples_and_tensors_neither_lead_nor_excuse_a_divergence(tmp_path):
    with eventio.SummaryWriter(tmp_path) as writer:
        for step in range(400):
            loss = 5 / (1 + step / 20) if step < 250 else 9
            writer.log({"train/loss": loss, OURS: 1.0}, step)
            writer.add_parameters({"beta": np.array([1.0 + step])}, step)
    (row,) = eventio.load_scalars(tmp_path).compare(minimize="train/loss").rows
    assert list(row)[1] == "train/loss"
    assert "diverged" in row["train/loss note"]


def test_compare_prints_samples_only_if_they_are_named(tmp_path, cli):
    log(tmp_path / "a/train", 1, 1)
    write_log(tmp_path / "a/validation", [scalar("loss", step, 1.0) for step in range(3)])
    table, _, left_out = cli("compare", tmp_path)[1].partition("Not shown")
    assert "validation/loss" in table and OURS not in table and OURS in left_out
    assert OURS in cli("compare", tmp_path, "--tag", "*loss", "--tag", OURS)[1].partition("Not")[0]
