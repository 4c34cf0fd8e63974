"""A watcher's quick refresh gives what a fresh load gives, and lists no folder for it."""

import itertools
import math
import os
import random

import pytest
from hypothesis import strategies as st

import eventio
from eventio.loading import watching
from tests.loading.test_refresh import World
from tests.support import examples, record, scalar, write_log

pytestmark = pytest.mark.filterwarnings("ignore::eventio.EventIOWarning")


@pytest.fixture(autouse=True, scope="module")
def no_full_looks():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(watching, "_FULL_INTERVAL", math.inf)
        yield


def look(watcher, logs):
    return logs.catch_up(watcher.changed_logs) if watcher.sees_change() else []


def contents(logs):
    curves = {key: (x.steps.tolist(), x.values.tolist()) for key, x in logs.scalars().items()}
    return repr((curves, logs.trainings))


@examples(st.integers(0, 2**32), st.sampled_from([None, "a", "b"]), core=5, full=40)
def test_it_keeps_up(tmp_path_factory, seed, runs):
    folder, rng = tmp_path_factory.mktemp("logs"), random.Random(seed)
    world, clock = World(folder, rng), itertools.count(1)
    world.new_file()
    logs = eventio.Logs(folder, runs=runs)
    watcher = watching.Watcher(logs.loader)
    for _ in range(12):
        change = rng.choice([world.append] * 4 + [world.new_file, lambda: world.file().unlink()])
        if change() or change != world.append:  # a folder's time is too coarse for such haste
            os.utime(folder, (0, next(clock)))
        look(watcher, logs)
        assert contents(logs) == contents(eventio.Logs(folder, runs=runs))


def test_of_many_paths_the_quiet_ones_take_turns(tmp_path, monkeypatch):
    monkeypatch.setattr(watching, "MOST_IN_TURN", 5)
    paths = [write_log(tmp_path / f"run{n}", [scalar("a", 0, 1)]) for n in range(12)]
    logs = eventio.Logs(tmp_path)
    watcher = watching.Watcher(logs.loader)
    look(watcher, logs)
    monkeypatch.setattr(logs.loader, "list_runs", None)

    def append(step):
        with paths[7].open("ab") as file:
            file.write(record(scalar("a", step, 1)))

    append(1)
    assert [name for _ in range(5) for name in look(watcher, logs)] == ["run7"]
    for step in range(2, 8):  # from now on it is in every look
        append(step)
        assert look(watcher, logs) == ["run7"]
    assert logs.scalars()["run7", "a"].steps.tolist() == list(range(8))
