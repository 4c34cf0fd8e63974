"""A watch looks only at what is new, and says what a first look would."""

import dataclasses
import math
import time

import numpy as np
import pytest

import eventio
from eventio.queries.diagnosing import monitor
from eventio.queries.diagnosing.statuses import Examiner, statuses_now

STEPS = 10_000


class Watch:
    """A long training, with a monitor whose regular examinations are never due."""

    def __init__(self, folder, writer):
        self.folder, self.writer, self.step = folder, writer, 0
        self.noise, self.examined = np.random.default_rng(0), 0
        self.log(np.ones(STEPS) + 30 / np.arange(10, STEPS + 10))
        self.logs, examiner = eventio.Logs(folder), Examiner(None, 10**6, None, eventio.Rules())
        examine = examiner.examine

        def counted(training):
            self.examined += 1
            return examine(training)

        examiner.examine = counted
        self.monitor = monitor.Monitor(examiner)
        self.look()

    def log(self, levels):
        steps = np.arange(self.step, self.step + len(levels))
        values = np.array(levels) + self.noise.normal(0, 0.02, len(levels))
        self.writer.add_series("loss", values, steps, time.time() + (steps - self.step) / 1e6)
        self.step += len(levels)

    def look(self):
        self.logs.refresh()
        (status,) = statuses_now(self.monitor.examinations(self.logs.snapshot).values())
        return dataclasses.replace(status, seconds_since_last=None)

    def first_look(self):
        (status,) = eventio.status(self.folder, total=10**6)
        return dataclasses.replace(status, seconds_since_last=None)


@pytest.fixture
def watch(tmp_path, writer, monkeypatch):
    monkeypatch.setattr(monitor, "LONG_TRAINING", STEPS)
    monkeypatch.setattr(monitor, "_REGULAR_SHARE", 1e-12)
    monkeypatch.setattr(monitor.time, "thread_time", iter(range(10**6)).__next__)
    return Watch(tmp_path, writer)


def test_healthy_points_need_no_examination(watch):
    for _ in range(20):
        watch.log([1] * 300)
        assert watch.look() == watch.first_look()
    assert watch.examined == 1


@pytest.mark.parametrize(
    "levels, rule",
    [([1, 9, 1, 1], "spike"), ([math.nan] * 2, "non-finite"), ([9] * 40, "diverged")],
)
def test_trouble_shows_at_once(watch, levels, rule):
    watch.log([1] * 5000)
    watch.look()
    for _ in range(3):
        watch.log(levels)
        status = watch.look()
        assert [x.rule for x in status.findings] == [x.rule for x in watch.first_look().findings]
    assert rule in [x.rule for x in status.findings]


@pytest.mark.parametrize(
    "ticks",
    [
        [
            1.012 ** np.arange(n, n + 40) for n in range(0, 400, 40)
        ],  # a ramp, too smooth for a spike
        [[math.nan, 1], [1] * 9, [math.nan, math.nan, 1], [1]],
    ],
)
def test_every_look_agrees_with_a_first_look(watch, ticks):
    for levels in ticks:
        watch.log(levels)
        assert watch.look().findings == watch.first_look().findings
    assert watch.look().findings


def test_trouble_that_goes_on_is_not_examined_at_every_look(watch):
    for _ in range(40):
        watch.log([math.nan, 1])
        watch.look()
    assert watch.examined < 15


def test_nan_becomes_an_alarm_as_it_lasts(watch):
    for count in range(1, 7):
        watch.log([math.nan])
        watch.look()
        (examination,) = watch.monitor.examinations(watch.logs.snapshot).values()
        assert ("diverged" in examination.alarms("running")) == (count >= 5)


def test_an_end_a_restart_and_a_new_tag_show_at_once(watch):
    watch.writer.add_series("val/loss", [2, 1])
    assert list(watch.look().metrics) == ["loss", "val/loss"]
    with eventio.SummaryWriter(watch.folder, purge_step=STEPS - 5) as watch.writer:
        watch.writer.add_series("loss", [1.0] * 9, range(STEPS - 5, STEPS + 4))
        assert (watch.look().restarts, watch.look().state) == (1, "running")
    assert watch.look().state == "stopped"  # since it is short of its total


def test_a_regular_examination_follows_what_was_passed_over(watch, monkeypatch):
    watch.log([1] * 10)
    watch.look()
    monkeypatch.setattr(monitor.time, "monotonic", lambda: 1e15)
    watch.look()
    watch.look()
    assert watch.examined == 2


def test_trainings_in_trouble_move_to_the_front(tmp_path):
    with eventio.SummaryWriter(tmp_path / "a") as a, eventio.SummaryWriter(tmp_path / "b") as b:
        for writer in a, b:
            writer.add_series("loss", [3, 2, 1])
        logs = eventio.Logs(tmp_path)
        watching = monitor.Monitor(Examiner(None, None, None, eventio.Rules()))
        assert list(watching.examinations(logs.snapshot)) == ["a", "b"]
        b.add_scalar("loss", math.nan, 3)
        a.close()
        logs.refresh()
        statuses = statuses_now(watching.examinations(logs.snapshot).values())
    shown = [(x.run, x.state, len(x.findings)) for x in statuses]
    assert shown == [("b", "running", 1), ("a", "finished", 0)]
