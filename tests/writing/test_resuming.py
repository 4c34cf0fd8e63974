"""A writer's look at the files that are already in its run."""

import random

import numpy as np
import pytest
from hypothesis import strategies as st

import eventio
from eventio.loading.indexer import Request, index_in_turn
from eventio.loading.scanning.templates import Templates
from eventio.model.selection import Selection
from eventio.storage.local import LocalStore
from tests.loading.scanning.test_fast_path import FORMS, random_log
from tests.support import (
    NAME,
    examples,
    posix_only,
    python,
    record,
    scalar,
    start,
    steps_in,
    write_log,
)


@examples(
    st.integers(), st.lists(st.sampled_from(FORMS), min_size=1), st.integers(0, 2), core=10, full=60
)
def test_the_index_is_the_same_with_and_without_numpy(tmp_path_factory, seed, forms, damage):
    rng, folder = random.Random(seed), tmp_path_factory.mktemp("log")
    for number in range(2):
        parts = (random_log(rng, 60, forms, 0.05, damage) for _ in range(3))
        (folder / f"{NAME}.{number}").write_bytes(record(start(127, 0.5)).join(parts))
    files, request = LocalStore().children(str(folder)), Request(Selection(), eventio.Limits())
    plain, fast = (list(index_in_turn(files, request, x)) for x in (None, Templates()))
    for track in (x for index in fast for y in index.segments for x in y.tracks.values()):
        track.steps, track.times, track.numbers = track.buffers()
    assert repr(plain) == repr(fast)  # under which NaN equals NaN, and the order of keys counts


@pytest.mark.parametrize("imports", ["", "import numpy"])
@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ([[*range(100), "start", *range(50, 60)]], 60),
        ([range(100), ["start"]], 50),
        ([range(100), range(50, 60)], 60),
        ([range(100), [0]], 100),
    ],
    ids=["marker within", "marker alone", "restart", "evaluation"],
)
def test_the_next_step_follows_the_curve_as_it_loads(tmp_path, imports, files, expected):
    for number, steps in enumerate(files):
        events = [
            start(50, number + 1) if x == "start" else scalar("a", x, 1, number + 1) for x in steps
        ]
        write_log(tmp_path, events, f"{NAME}.{number}")
    code = f"""
        {imports}
        eventio.SummaryWriter(args[0]).add_scalar("a", 1)
        print("numpy" in sys.modules)
    """
    assert python(code, tmp_path).stdout.strip() == str(bool(imports))
    assert steps_in(tmp_path)[-1] == expected


def test_a_long_log_takes_the_fast_path(tmp_path):
    eventio.SummaryWriter(tmp_path).add_series("a", np.zeros(100_000))
    code = """
        from unittest import mock
        from eventio.loading.scanning import scanner
        with mock.patch.object(scanner, "parse", wraps=scanner.parse) as parse:
            eventio.SummaryWriter(args[0]).add_scalar("a", 1)
        print(parse.call_count)
    """
    assert int(python(code, tmp_path).stdout) < 100
    assert steps_in(tmp_path)[-1] == 100_000


def test_purge_step_reads_only_the_start_of_a_long_log(tmp_path):
    eventio.SummaryWriter(tmp_path).add_series("a", np.zeros(100_000))
    code = """
        eventio.SummaryWriter(args[0], purge_step=9).add_scalar("a", 1, 9)
        print("numpy" in sys.modules)
    """
    assert python(code, tmp_path).stdout == "False\n"
    assert len(eventio.load_scalars(tmp_path)[".", "a"]) == 10


@posix_only
def test_a_fork_does_not_wait_for_the_reading(tmp_path):
    write_log(tmp_path, [scalar("a", 4, 1)])
    code = """
        import threading
        from eventio.storage.local import LocalStore
        reading, forked, real_open = threading.Event(), threading.Event(), LocalStore.open

        def slow_open(*arguments):
            reading.set()
            print(forked.wait(20))
            return real_open(*arguments)

        LocalStore.open = slow_open
        thread = threading.Thread(target=eventio.SummaryWriter(args[0]).add_scalar, args=("a", 1))
        thread.start()
        reading.wait()
        if not os.fork():
            os._exit(0)
        forked.set()
    """
    assert (python(code, tmp_path).stdout, steps_in(tmp_path)) == ("True\n", [4, 5])
