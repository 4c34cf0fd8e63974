import itertools
import random
import time
from unittest import mock

import numpy as np
import pytest
from hypothesis import strategies as st

import eventio
from tests.support import NAME, examples, scalar, start, warns_once, write_log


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


quietly = pytest.mark.filterwarnings("ignore::eventio.RestartWarning")


def test_an_evaluation_replaces_only_its_own_step(tmp_path):
    training = points(range(1, 9), 10) + points(range(9), 11, "b")
    evaluation = points([4], 20) + points([0], 20, "b") + points(range(3), 21, "per class")
    with pytest.warns(eventio.RestartWarning, match="2 points"):
        steps, superseded = load(tmp_path, training, evaluation)
    assert (steps["a"], steps["b"], superseded) == ([*range(1, 9)], [*range(9)], 2)
    with pytest.warns(eventio.RestartWarning):
        curve = eventio.load_scalars(tmp_path)[".", "a"]
    assert curve.values.tolist() == [10, 10, 10, 20, 10, 10, 10, 10]


@quietly
def test_a_restart_cuts_a_tag_that_it_has_logged_only_once(tmp_path):
    files = (
        points(range(9), 10) + points([2, 5, 8], 11, "b"),
        points([4, 5], 20) + points([5], 21, "b"),
    )
    assert load(tmp_path / "in", *files)[0]["b"] == [2, 5]
    eventio.rewrite(tmp_path / "in", tmp_path / "out", drop_tags="a")
    assert load(tmp_path / "out")[0] == {"b": [2, 5]}


def test_each_run_is_warned_of_once(tmp_path):
    load(tmp_path, points(range(9), 10), points([4, 5], 20), resume="all")
    logs = eventio.Logs(tmp_path)
    with warns_once("5 points in run '.'"):
        assert len(logs.scalars()[".", "a"]) == len(logs["."].values("a")) == 6


class Host:
    """A writer on a machine with a clock of its own."""

    def __init__(self, folder, now, purge_step=None):
        self.clock = mock.patch.object(time, "time", itertools.count(now).__next__)
        with self.clock:
            self.writer = eventio.SummaryWriter(folder, purge_step=purge_step)

    def log(self, steps, tag="a"):
        with self.clock:
            for step in steps:
                self.writer.add_scalar(tag, 1.0, step, time.time())
        return self


@pytest.mark.parametrize(
    "clocks", [*itertools.product([1000, 1995, 2003, 5000], repeat=2)], ids=str
)
def test_purge_step_is_honoured_whatever_the_clocks_say(tmp_path, clocks):
    folder = tmp_path / "in"
    Host(folder, 2000).log(range(9)).log(range(9), "b")
    Host(folder, clocks[0], purge_step=5).log(range(5, 20))
    assert load(folder)[0] == {"a": list(range(20)), "b": list(range(5))}
    Host(folder, clocks[1], purge_step=5).log([5, 6])
    expected = {"a": list(range(7)), "b": list(range(5))}
    assert load(folder)[0] == expected
    for number, options in enumerate(
        [
            {"thin": 50},
            {"rename_tags": {"a": "longer"}},
            {"drop_superseded": True},
            {"steps": range(8)},
        ]
    ):
        eventio.rewrite(folder, tmp_path / str(number), **options)
        assert sorted(load(tmp_path / str(number))[0].values()) == sorted(expected.values())


def test_purge_step_cuts_what_arrives_late_from_before_it(tmp_path):
    write_log(tmp_path, points(range(7), 10))
    Host(tmp_path, 1_700_000_100, purge_step=5).log([5, 6])
    assert load(tmp_path)[1] == 2
    write_log(tmp_path, points(range(9), 10))
    assert load(tmp_path) == ({"a": list(range(7))}, 4)


def test_a_marker_spares_what_another_program_writes_later(tmp_path):
    Host(tmp_path, 1_800_000_000).log(range(9))
    Host(tmp_path, 1_700_000_000, purge_step=5).log([5, 6])
    write_log(tmp_path, points([7, 8], 1_700_000_100, "b"))
    assert load(tmp_path) == ({"a": list(range(7)), "b": [7, 8]}, 4)


def test_a_marker_cuts_a_file_whose_name_sorts_after_its_own(tmp_path):
    write_log(tmp_path, points(range(9), 5000), "events.out.tfevents.model")
    Host(tmp_path, 1000, purge_step=5).log([5, 6])
    assert sorted(load(tmp_path)[0]["a"]) == list(range(7))


def test_a_purge_from_step_zero_leaves_nothing(tmp_path):
    Host(tmp_path, 1000, purge_step=0).log(range(9))
    Host(tmp_path, 2000, purge_step=0).log([0, 1], "b")
    assert load(tmp_path) == ({"b": [0, 1]}, 9)


def test_markers_do_not_grow_with_the_number_of_restarts(tmp_path):
    for step in range(1, 40):
        Host(tmp_path, 9000 - 10 * step, purge_step=step).log([step, step + 1])
    assert load(tmp_path) == ({"a": list(range(1, 41))}, 38)
    assert max(path.stat().st_size for path in tmp_path.iterdir()) < 300


def test_a_writer_without_a_marker_follows_one_whose_clock_was_behind(tmp_path):
    Host(tmp_path, 2000).log(range(9))
    Host(tmp_path, 1000, purge_step=5).log([5, 6])
    Host(tmp_path, 1100).log([7, 8, 9])
    assert load(tmp_path) == ({"a": list(range(10))}, 4)


@pytest.mark.parametrize("clocks", [*itertools.product([1000, 3000, 9000], repeat=2)], ids=str)
def test_ranks_that_resume_together_keep_each_others_points(tmp_path, clocks):
    Host(tmp_path, 2000).log(range(9))
    first = Host(tmp_path, clocks[0], purge_step=5).log([5, 6])
    Host(tmp_path, clocks[1] + 0.5, purge_step=5).log([5, 6])
    first.log([7])
    assert load(tmp_path) == ({"a": [0, 1, 2, 3, 4, 5, 6, 7, 5, 6]}, 4)


@pytest.mark.parametrize("tag", ["a", "b"])
@pytest.mark.parametrize("resumes", [False, True])
def test_a_marker_spares_a_later_rank_whose_clock_is_behind(tmp_path, resumes, tag):
    if resumes:
        Host(tmp_path / "in", 2000).log(range(9))
    first, behind = Host(tmp_path / "in", 9000, purge_step=0), Host(tmp_path / "in", 3000)
    first.log(range(3)), behind.log(range(3), tag)
    eventio.rewrite(tmp_path / "in", tmp_path / "out", drop_superseded=True)
    for folder in "in", "out":
        assert sorted(itertools.chain(*load(tmp_path / folder)[0].values())) == [0, 0, 1, 1, 2, 2]


def gather(folder, *others):
    """Move files into one folder, where their writers have not seen one another."""
    for path in [path for other in others for path in other.iterdir()]:
        path.rename(folder / path.name)


@pytest.mark.parametrize("tags", ["abc", "aaa"])
@pytest.mark.parametrize("step", [0, 5])
def test_ranks_that_open_an_empty_folder_at_once_keep_each_others_points(tmp_path, tags, step):
    for clock, tag in zip([5000, 1000, 9000], tags, strict=True):
        Host(tmp_path / str(clock), clock, purge_step=step).log(range(step, 9), tag).writer.close()
    gather(tmp_path, *tmp_path.iterdir())
    assert sorted(itertools.chain(*load(tmp_path)[0].values())) == sorted([*range(step, 9)] * 3)
    assert len(eventio.Logs(tmp_path).trainings["."].attempts) == 1


def test_a_rank_that_saw_another_is_spared_though_its_name_sorts_first(tmp_path):
    Host(tmp_path, 9000, purge_step=0).log(range(9)).writer.close()
    Host(tmp_path, 1000, purge_step=0).log(range(3), "b").writer.close()
    max(tmp_path.iterdir()).rename(tmp_path / "events.out.tfevents.0000001000.host")
    assert load(tmp_path)[0]["b"] == [0, 1, 2]


def test_tries_that_logged_apart_are_no_ranks(tmp_path):
    for clock, end in (1000, 9), (2000, 30), (3000, 30):
        Host(tmp_path / str(clock), clock, purge_step=5).log(range(5, end)).writer.close()
    eventio.rewrite([tmp_path / "2000", tmp_path / "3000"], tmp_path / "merged")
    gather(tmp_path / "2000", tmp_path / "1000")
    for folder in "merged", "2000":
        assert load(tmp_path / folder)[0] == {"a": list(range(5, 30))}


@pytest.mark.parametrize("tags", ["abc", "aaa"])
def test_ranks_that_resume_again_and_again_from_one_checkpoint(tmp_path, tags):
    for purge_step, steps in [(None, range(9)), *[(3, [3, 4, 5])] * 3]:
        ranks = [eventio.SummaryWriter(tmp_path, purge_step=purge_step) for _ in tags]
        for step, (tag, rank) in itertools.product(steps, zip(tags, ranks, strict=True)):
            rank.add_scalar(tag, 1.0, step)
    assert sorted(itertools.chain(*load(tmp_path)[0].values())) == sorted([*range(6)] * 3)


def test_ranks_with_tags_of_their_own_may_even_take_turns(tmp_path):
    Host(tmp_path, 1000).log(range(9)).log(range(9), "b")
    Host(tmp_path, 2000, purge_step=5).log([5, 6])
    Host(tmp_path, 3000, purge_step=5).log([5], "b")
    assert load(tmp_path)[0] == {"a": list(range(7)), "b": list(range(6))}


@quietly
@pytest.mark.parametrize("marker", [False, True])
def test_restarts_apply_to_every_kind_with_steps(tmp_path, marker):
    for attempt, steps in enumerate([range(5), [2, 3]]):
        with eventio.SummaryWriter(
            tmp_path / "in", purge_step=steps[0] if marker else None
        ) as writer:
            for step in steps:
                writer.add_image("image", np.full((2, 2), attempt, np.uint8), step)
                writer.add_histogram("histogram", [attempt], step)
                writer.add_mesh("mesh", [[attempt] * 3], [[9, 9, 9]], global_step=step)
                writer.add_text("text", str(attempt), step)
    run = eventio.Logs(tmp_path / "in")["."]
    assert {run.tags[tag].count for tag in ("image", "histogram", "mesh", "text")} == {4}
    assert [x.vertices.max() for x in run.values("mesh")] == [0, 0, 1, 1]
    assert eventio.export(tmp_path / "in", tmp_path / "latest").superseded == 12
    eventio.export(tmp_path / "in", tmp_path / "all", resume="all")
    assert [x.read_text() for x in sorted((tmp_path / "latest").rglob("*.md"))] == list("0011")
    assert len(list((tmp_path / "all").rglob("*.png"))) == 7


@quietly
@examples(st.integers(), core=20, full=150)
def test_dropping_what_was_replaced_changes_nothing_that_loads(tmp_path_factory, seed):
    rng, folder = random.Random(seed), tmp_path_factory.mktemp("log")
    files = []
    for _ in range(rng.randrange(2, 5)):
        clock = itertools.count(rng.randrange(1, 80))
        files.append(
            [
                start(step, next(clock))
                if rng.random() < 0.08
                else scalar(rng.choice("ab"), step, rng.random(), next(clock))
                for step in rng.choices(range(8), k=rng.randrange(1, 8))
            ]
        )
    load(folder / "in", *files)
    eventio.rewrite(folder / "in", folder / "out", drop_superseded=True)
    expected = eventio.load_scalars(folder / "in")
    assert eventio.load_scalars(folder / "out") == expected
    assert eventio.load_scalars(folder / "out").superseded == 0


def interrupted(folder, resume_at, accuracy_step):
    """A training of 100 steps that scores itself every 25, and is then taken up again."""
    for value, steps in ((1.0, range(100)), (2.0, range(resume_at, resume_at + 10))):
        with eventio.SummaryWriter(folder) as writer:
            for step in steps:
                writer.add_scalar("loss", value, step)
                if step % 25 == 24:
                    writer.add_scalar("acc", step, accuracy_step(step))
                if step in (24, 49):
                    writer.add_scalar("early", step, accuracy_step(step))


@quietly
@pytest.mark.parametrize("accuracy_step", [lambda x: x, lambda x: x // 25], ids=["steps", "epochs"])
def test_compare_marks_what_an_abandoned_attempt_left(tmp_path, cli, accuracy_step):
    interrupted(tmp_path / "rolled back", 50, accuracy_step)
    interrupted(tmp_path / "went on", 100, accuracy_step)
    table = eventio.load_scalars(tmp_path)
    comparison = table.compare()
    rolled_back, went_on = comparison.rows
    assert [x for x in comparison.columns if x.endswith("note")] == ["acc note"]
    assert (rolled_back["acc"], rolled_back["loss"], went_on["acc note"]) == (99, 2, None)
    assert "abandoned attempt" in rolled_back["acc note"]
    assert "acc note" not in table.compare(minimize="acc").columns  # the first score still holds
    _, first, second, footnote, _ = cli("compare", tmp_path)[1].splitlines()
    assert ("*99 @" in first, "*" in second) == (True, False)
    assert footnote == f"* {rolled_back['acc note']}"
    for filtered in (
        eventio.load_scalars(tmp_path, tags="acc"),
        eventio.Logs(tmp_path, tags="acc").scalars(),
    ):
        assert filtered.compare().columns == ["run", "acc", "acc step", "acc note"]
