import pytest

import eventio
from tests.support import NAME, scalar, start, warns_once, write_log


def points(steps, time, tag="a"):
    return [
        scalar(tag, step, time, time + index / 1000 if time else 0)
        for index, step in enumerate(steps)
    ]


def load(folder, *files, **options):
    for number, events in enumerate(files):
        write_log(folder, events, f"{NAME}.{number}")
    table = eventio.load_scalars(folder, **options)
    return {tag: series.steps.tolist() for (_, tag), series in table.items()}, table.superseded


def test_marker_cuts_every_tag_of_a_writer_that_had_ended(tmp_path):
    first = points(range(60), 10) + points(range(60), 11, "b")
    second = [start(40, 20), *points([40, 41], 21)]
    assert load(tmp_path, first, second) == ({"a": list(range(42)), "b": list(range(40))}, 40)
    assert load(tmp_path, resume="all")[0]["a"] == [*range(60), 40, 41]
    assert load(tmp_path, steps=range(41, 99)) == ({"a": [41]}, 40)


def test_marker_cuts_only_what_came_before_it_in_its_own_file(tmp_path):
    events = [
        *points(range(100), 10),
        start(50, 11),
        *points(range(50, 200), 12),
        start(190, 13),
        *points([195], 14),
    ]
    assert load(tmp_path, events) == ({"a": [*range(190), 195]}, 60)


def test_marker_spares_a_writer_that_was_still_running(tmp_path):
    running = points([0, 9], 10) + points([10], 30, "b")
    assert load(tmp_path, running, [start(5, 20), *points([5], 21)]) == (
        {"a": [0, 9, 5], "b": [10]},
        0,
    )
    assert load(tmp_path, tags="a") == ({"a": [0, 9, 5]}, 0)


def test_restart_without_a_marker_cuts_tag_by_tag_and_warns(tmp_path):
    files = points(range(9), 10) + points(range(9), 11, "b"), points([6, 7], 20), points([3, 4], 30)
    with warns_once('resume="all"'):
        assert load(tmp_path, *files) == ({"a": [0, 1, 2, 3, 4], "b": list(range(9))}, 8)


@pytest.mark.parametrize(
    "files",
    [
        [points([0, 5, 5, 2], 10)],
        [points([0, 5], 0), points([5, 2], 0)],
        [points([0, 5], 0), [start(0, 20), *points([5, 2], 20)]],
        [points([0, 5], 10), points([5, 2], 10.0005)],
    ],
    ids=["one writer", "no times", "no times and a marker", "at the same time"],
)
def test_points_that_stay(tmp_path, files):
    assert load(tmp_path, *files) == ({"a": [0, 5, 5, 2]}, 0)


def test_reopened_writer_is_no_restart(writer, tmp_path):
    for step in (5, 2):
        writer.add_scalar("a", 1.0, step)
        writer.close()
    assert load(tmp_path) == ({"a": [5, 2]}, 0)


def test_purge_step_reaches_sub_runs(tmp_path):
    for purge_step, steps in ((None, range(9)), (4, [4])):
        with eventio.SummaryWriter(tmp_path, purge_step=purge_step) as writer:
            for step in steps:
                writer.add_scalars("a", {"x": 1}, step)
    assert load(tmp_path) == ({"a": [0, 1, 2, 3, 4]}, 5)
