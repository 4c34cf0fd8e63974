"""One training in several job folders, and forks."""

import json
import pickle
import re
import shutil

import numpy as np
import pytest

import eventio
from eventio import SummaryWriter
from eventio.model.job_names import families
from tests.showing.report.pages import Page
from tests.showing.viewer.conftest import view  # noqa: F401
from tests.support import SHARED, scalar, warns_once, write_log


def level(steps):
    return 2 + 30 / np.sqrt(np.array(steps) + 20)


def foreign(folder, steps, began, offset=0.0, tag="loss", values=None):
    """Another library's job, at a step a second. Its noise is its own."""
    noise = np.random.default_rng(began).normal(0, 0.03, len(steps))
    values = level(steps) + noise + offset if values is None else values
    rows = enumerate(zip(steps, values, strict=True))
    write_log(folder, [scalar(tag, step, x, 1.7e9 + began + n) for n, (step, x) in rows])


def versions(folder, *jobs, **options):
    for number, steps in enumerate(jobs or (range(135), range(100, 275), range(250, 400))):
        foreign(folder / f"version_{number}", steps, 100_000 * number, **options)


def job(folder, steps, value, hparams=None, **options):
    with SummaryWriter(folder, **options) as writer:
        if hparams:
            writer.add_hparams(hparams)
        for step in steps:
            writer.add_scalar("loss", value, step)


def jobs_of(path, **options):
    return {name: x.jobs for name, x in eventio.Logs(path, **options).trainings.items()}


def whole(path, name, tag="loss", **options):
    return eventio.load_scalars(path, **options).trainings()[name, tag]


THREE = ["version_0", "version_1", "version_2"]


def test_requeued_jobs_are_one_training(tmp_path):
    versions(tmp_path)
    (status,) = eventio.status(tmp_path)
    assert (status.run, status.step, status.restarts, status.jobs) == ("version_0", 399, 2, THREE)
    table = eventio.load_scalars(tmp_path)
    assert (len(table["version_1", "loss"]), table.superseded) == (175, 0)
    for each in table, pickle.loads(pickle.dumps(table)), table.select(tags="loss").smooth(0.5):
        assert each.trainings()["version_0", "loss"].steps.tolist() == list(range(400))
        assert [(x["run"], x["jobs"]) for x in each.compare().rows] == [
            (THREE[0], ", ".join(THREE))
        ]
    assert table.trainings().superseded == 60
    assert len(whole(tmp_path, "version_0", resume="all")) == 460
    assert list(jobs_of(tmp_path, join=False)) == THREE


def test_jobs_are_not_seeds(tmp_path):
    for seed in range(2):
        versions(tmp_path / f"seed{seed}")
    assert set(eventio.load_scalars(tmp_path).reduce()["all", "loss"].count) == {2}


def test_a_retry_belongs_to_the_chain(tmp_path):
    versions(tmp_path, range(0, 9541, 10), range(9500, 9543), range(9500, 12474, 10))
    assert jobs_of(tmp_path) == {"version_0": THREE}
    assert whole(tmp_path, "version_0").steps.tolist() == list(range(0, 12474, 10))


def test_a_baseline_does_not_make_a_job_start_afresh(tmp_path):
    versions(tmp_path, range(135), [0, *range(100, 200)])
    assert whole(tmp_path, "version_0").steps.tolist() == list(range(200))


@pytest.mark.parametrize(
    "change",
    [
        {"steps": range(200)},
        {"steps": range(49, 500, 50)},
        {"steps": range(3, 200)},
        {"steps": range(400, 500)},
        {"offset": 1},
        {"began": 50},
        {"tag": "reward"},
        {"name": "other_1"},
    ],
    ids=str,
)
def test_what_is_no_evident_resume(tmp_path, change):
    foreign(tmp_path / "version_0", range(200), 0)
    options = {"name": "version_1", "steps": range(150, 300), "began": 1000} | change
    foreign(tmp_path / options.pop("name"), **options)
    assert [(x.parent, len(x.jobs)) for x in eventio.Logs(tmp_path).trainings.values()] == [
        (None, 1)
    ] * 2


@pytest.mark.parametrize(
    ("setting", "trainings"),
    [
        ("max_epochs", 1),
        ("ckpt_path", 1),
        ("out_dir", 1),
        ("lr", 2),
        ("seed", 2),
        ("warmup_steps", 2),
        ("drop_path", 2),
        ("load_balancing_weight", 2),
        ("diffusion_num_timesteps", 2),
        ("trainer/max_steps", 1),
        ("num_train_epochs", 1),
        ("resume_from_checkpoint", 1),
    ],
)
def test_which_settings_may_differ(tmp_path, setting, trainings):
    for number, steps in enumerate([range(50), range(40, 90)]):
        job(tmp_path / f"job{number}", steps, 1.0, {setting: number})
    assert len(jobs_of(tmp_path)) == trainings


@pytest.mark.parametrize(
    ("a", "b", "alike"),
    [
        ("version_9", "version_10", True),
        ("2026-01-05/23-10-00", "2026-01-06/07-45-12", True),
        ("tb/20260131-2310", "tb/20260201-0745", True),
        ("Jan31_23-10-00_alpha", "Feb01_07-45-12_beta", True),
        ("lr0.1_job81734/logs", "lr0.1_job81790/logs", True),
        ("run-3f9a7c21", "run-b27e01d4", True),
        ("seed0", "seed1", False),
        ("dropout0.1", "dropout0.2", False),
        ("rate_1e-3", "rate_1e-4", False),
        ("Jan05_23-10-00_gpu3lr0.1", "Jan06_23-10-00_gpu3lr0.2", False),
        ("lr0.1_job1", "lr0.01_job2", False),
        ("exp1/version_0", "exp2/version_1", False),
        ("resnet18_1", "convnet3_2", False),
    ],
)
def test_names_of_jobs(a, b, alike):
    assert bool(set(families(a)) & set(families(b))) is alike


def test_two_candidates_join_nothing_and_the_message_has_a_pattern(tmp_path):
    versions(tmp_path, range(200), range(200), range(150, 400))
    with pytest.warns(eventio.JobWarning, match="joined to none") as caught:
        assert list(jobs_of(tmp_path)) == THREE
    pattern = re.compile(re.search("--join '(.*?)',", str(caught[0].message))[1])
    assert jobs_of(tmp_path, join=pattern) == {"version_0": THREE[:1], "version_1": THREE[1:]}


def test_a_resume_that_repeats_the_very_values_finds_its_own(tmp_path):
    values = level(range(400)) + np.random.default_rng(1).normal(0, 0.03, 400)
    foreign(tmp_path / "version_0", range(200), 0, values=values[:200])
    foreign(tmp_path / "version_1", range(200), 1000)
    foreign(tmp_path / "version_2", range(150, 400), 2000, values=values[150:])
    assert jobs_of(tmp_path) == {"version_0": THREE[::2], "version_1": ["version_1"]}


@pytest.mark.parametrize("began", [1001, 2000])
def test_jobs_that_part_from_one_point_are_forks(tmp_path, began):
    steps = range(400, 520)
    foreign(tmp_path / "version_0", range(400), 0)
    foreign(tmp_path / "version_1", steps, 1000)
    foreign(tmp_path / "version_2", steps, began, np.linspace(0, 0.5 * (began > 1500), len(steps)))
    trainings = eventio.Logs(tmp_path).trainings
    assert [x.parent for x in trainings.values()] == [None, "version_0", "version_0"]
    assert [len(whole(tmp_path, name)) for name in THREE] == [400, 520, 520]


def test_going_back_to_an_early_checkpoint_replaces_no_finished_training(tmp_path):
    versions(tmp_path, range(1000), range(300, 400))
    assert [len(whole(tmp_path, name)) for name in THREE[:2]] == [1000, 400]


@pytest.mark.parametrize("name", THREE)
@pytest.mark.parametrize("recorded", [False, True])
def test_filters_apply_last(tmp_path, name, recorded):
    names = dict(zip(THREE, ["a", "far/b", "c"] if recorded else THREE, strict=True))
    links = [None, *(tmp_path / x for x in names.values())] if recorded else [None] * 4
    for folder, link, first in zip(names.values(), links, [0, 100, 200], strict=False):
        with SummaryWriter(tmp_path / folder, resume_from=link) as writer:
            for step in range(first, first + 120):
                writer.add_scalar("loss", 1, step)
                if step % 50 == 10:
                    writer.add_scalars("acc", {"val": 1}, step // 50)
    first, asked = names["version_0"], names[name]
    assert [(x.run, x.step) for x in eventio.status(tmp_path, runs=asked)] == [(first, 319)]
    assert len(whole(tmp_path, first, runs=asked)) == 320
    assert len(eventio.load_scalars(tmp_path).select(runs=asked).trainings()[first, "loss"]) == 320
    assert whole(tmp_path, first, "acc_val/acc", tags="acc").steps.tolist() == list(range(7))
    assert whole(tmp_path, first, steps=range(95, 125)).steps.tolist() == list(range(95, 125))


def test_a_link_survives_moving_packing_caching_and_rewriting(tmp_path):
    job(tmp_path / "in/first", range(30), 1, {"lr": 0.003, "depth": 2})
    job(
        tmp_path / "in/far/next", range(20, 50), 2, {"lr": 0.001}, resume_from=tmp_path / "in/first"
    )
    moved = (tmp_path / "in").rename(tmp_path / "moved")
    eventio.rewrite(moved, tmp_path / "copy", kinds=["scalar", "hparams"], shift_steps=5, thin=40)
    packed = shutil.make_archive(tmp_path / "packed", "gztar", moved)
    for path in moved, moved, tmp_path / "copy", packed, [moved / "first", moved / "far/next"]:
        table = eventio.load_scalars(path, cache=tmp_path / "cache").trainings()
        assert table.hparams == {"first": {"lr": 0.001, "depth": 2}}
        assert table["first", "loss"].values.tolist() == [1] * 20 + [2] * 30
    assert jobs_of({"x": moved / "first", "y": moved / "far/next"}) == {"x": ["x", "y"]}


def test_a_link_in_a_store(tmp_path):
    pytest.importorskip("fsspec")
    top = f"memory://{tmp_path.name}"
    job(f"{top}/a", range(30), 1)
    job(f"{top}/b", [None] * 5, 2, resume_from=f"{top}/a")
    job(tmp_path / "c", [None] * 5, 3, resume_from=f"{top}/b")
    assert whole({"far": top, "near": tmp_path}, "far/a").steps.tolist() == list(range(40))


def test_a_link_holds_whatever_the_clocks_say(tmp_path):
    foreign(tmp_path / "a", range(30), 10**9)
    job(tmp_path / "b", range(20, 50), 2, resume_from=tmp_path / "a")
    assert whole(tmp_path, "a").steps.tolist() == list(range(50))


def test_a_parent_outside_the_paths_is_named_and_not_read(tmp_path):
    job(tmp_path / "a", range(30), 1)
    job(tmp_path / "b", range(20, 50), 2, resume_from=tmp_path / "a")
    with warns_once(f"goes on from {tmp_path / 'a'}, which was not read"):
        logs = eventio.Logs(tmp_path / "b")
        job(tmp_path / "b", [50], 2)
        logs.refresh()
    assert len(logs.scalars().trainings()[".", "loss"]) == 31
    shutil.rmtree(tmp_path / "a")
    with warns_once("holds no logs"):
        assert jobs_of(tmp_path) == {"b": ["b"]}


def test_a_cycle_is_reported_and_the_rest_loads(tmp_path):
    (tmp_path / "b").mkdir()
    job(tmp_path / "a", range(30), 1, resume_from=tmp_path / "b")
    job(tmp_path / "b", range(30, 50), 2, resume_from=tmp_path / "a")
    with warns_once("leads back to it"):
        assert list(map(sorted, jobs_of(tmp_path).values())) == [["a", "b"]]


def test_bad_arguments(tmp_path):
    with pytest.raises(eventio.InputError, match="not both"):
        SummaryWriter(tmp_path / "a", resume_from=tmp_path, fork_from=tmp_path)
    with pytest.warns(eventio.EventIOWarning, match="no folder"):
        job(tmp_path / "b", [0], 1, resume_from=tmp_path / "typo")
    with pytest.raises(eventio.InputError, match="compiled pattern"):
        eventio.load_scalars(tmp_path, join="job.*")


def forked(folder, **options):
    """A parent that goes on after the fork. `epoch` counts in tens."""

    def train(writer, steps, value):
        for step in steps:
            writer.add_scalar("loss", value, step)
            if step % 10 == 5:
                writer.add_scalar("epoch", step // 10, step // 10)
                writer.add_histogram("weights", [value], step)

    with SummaryWriter(folder / "main") as parent:
        train(parent, range(30), 1)
        with SummaryWriter(folder / "fork", fork_from=folder / "main", **options) as fork:
            train(fork, range(20, 50), 3)
        train(parent, range(30, 40), 1)


@pytest.mark.parametrize("options", [{}, {"purge_step": 20}])
def test_a_fork_has_its_parents_history_and_leaves_it_alone(tmp_path, options):
    forked(tmp_path, **options)
    assert whole(tmp_path, "fork").values.tolist() == [1] * 20 + [3] * 30
    assert whole(tmp_path, "fork", "epoch", runs="fork", tags="epoch").steps.tolist() == [
        0,
        1,
        2,
        3,
        4,
    ]
    assert whole(tmp_path, "main").values.tolist() == [1] * 40
    statuses = {x.run: (x.parent, x.restarts, x.step, x.state) for x in eventio.status(tmp_path)}
    assert statuses == {"fork": ("main", 0, 49, "finished"), "main": (None, 0, 39, "finished")}


def test_history_that_forks_share_counts_once(tmp_path):
    forked(tmp_path)
    table = eventio.load_scalars(tmp_path)
    loss = table.reduce()["all", "loss"]
    assert loss.count.tolist() == [1] * 20 + [2] * 20 + [1] * 10
    assert loss.mean.tolist() == [1] * 20 + [2] * 20 + [3] * 10
    (row,) = table.compare(by=(), minimize="loss").rows
    assert (row["runs"], row["loss count"]) == (2, 1)


def test_charts_mark_restarts_and_forks(tmp_path, cli):
    pytest.importorskip("matplotlib")
    versions(tmp_path)
    forked(tmp_path)
    axes = eventio.load_scalars(tmp_path).plot("loss").axes[0]
    assert [x.get_offsets()[0, 0] for x in axes.collections] == [20, 100, 250]
    assert (
        len(eventio.load_histograms(tmp_path, runs="fork").plot().axes[0].lines[0].get_xdata()) == 5
    )
    picture = cli("plot", tmp_path, "--tag", "loss")[1]
    assert (picture.count("◇"), picture.count("□")) == (3, 2)  # each also in the captions


def test_the_report(tmp_path):
    pytest.importorskip("plotly")
    versions(tmp_path)
    forked(tmp_path)
    report = eventio.report(tmp_path)
    page = Page(report)
    assert list(page.table) == ["fork", "main", "version_0"]
    assert list(page.line("loss", "version_0")["x"]) == list(range(400))
    assert [x[:2] for x in page.line("loss", "version_0")["marks"]] == [
        [100, "restart"],
        [250, "restart"],
    ]
    assert [x[:2] for x in page.line("loss", "fork")["marks"]] == [[20, "fork"], [20, "spike"]]
    assert "Run 'version_0' goes on in 'version_1', 'version_2'." in report.notes


def test_the_viewer(tmp_path, view):  # noqa: F811
    versions(tmp_path)
    forked(tmp_path)
    server = view(tmp_path, band="minmax")
    tags = server.get("scalars/tags")
    assert sorted(tags) == ["all/mean", "fork", "main", "version_0"]
    assert [step for step, _ in server.scalars("version_0", "loss")] == list(range(400))
    assert "restart at step 250" in tags["version_0"]["loss"]["description"]
    assert server.scalars("all/mean", "~band/loss/runs")[0] == (0, 2)


def test_the_commands(tmp_path, cli):
    versions(tmp_path)
    for command in "status", "compare":
        code, out, err = cli(command, tmp_path)
        assert (code, "version_2" in out, err.count("goes on in")) == (0, True, 1)
        assert len(json.loads(cli(command, tmp_path, "--json", "--no-join")[1])) == 3
    for number, steps in enumerate([range(50), range(50, 90)]):
        job(tmp_path / f"x/{'ab'[number]}", steps, number * 100)
    rows = json.loads(cli("status", tmp_path, "--json", "--join", "(x)/")[1])
    assert sorted(x["jobs"] for x in rows) == [THREE, ["x/a", "x/b"]]


@pytest.mark.parametrize("runs", [None, "a"])
def test_a_refresh_finds_the_next_job(tmp_path, runs):
    job(tmp_path / "a", range(30), 1)
    logs = eventio.Logs(tmp_path, runs=runs)
    with SummaryWriter(tmp_path / "b", resume_from=tmp_path / "a") as writer:
        for step in range(30, 34):
            writer.add_scalar("loss", 1, step)
            assert logs.refresh() == [runs or "b"] or step == 30
            assert [(x.state, x.step) for x in eventio.status(logs)] == [("running", step)]
    assert logs.refresh()
    assert not logs.refresh()


def test_watching_carries_on_in_the_next_job(tmp_path, cli, monkeypatch):
    def looks(logs):
        yield from [True, True]  # the second with no news
        job(tmp_path / "b", range(30, 40), 1, resume_from=tmp_path / "a")
        yield bool(logs.refresh())
        raise AssertionError("the training has finished")

    foreign(tmp_path / "a", range(30), 0)
    monkeypatch.setattr("eventio.cli.status.looks", looks)
    monkeypatch.setattr("eventio.cli.status._LINGER_SECONDS", 0)
    code, out, err = cli("status", tmp_path, "--watch", "--fail-on", "failed")
    assert (code, out.count("\n"), "finished" in out, err.count("goes on in 'b'")) == (
        0,
        2,
        True,
        1,
    )


def test_merged_jobs_have_the_later_settings(tmp_path):
    job(tmp_path / "a", range(30), 1, {"lr": 0.003})
    job(tmp_path / "b", range(20, 50), 2, {"lr": 0.001}, resume_from=tmp_path / "a", purge_step=20)
    eventio.rewrite([tmp_path / "b", tmp_path / "a"], tmp_path / "merged")
    assert eventio.load_hparams(tmp_path / "merged") == {".": {"lr": 0.001}}
    assert len(eventio.load_scalars(tmp_path / "merged")[".", "loss"]) == 50


@pytest.mark.skipif(not (SHARED / "curves").is_dir(), reason="needs the shared curves")
def test_the_real_jobs_of_three_pretrainings(tmp_path):
    expected = {}
    for path in sorted((SHARED / "curves").glob("*.npz")):
        data = np.load(path)
        for number in np.unique(data["job"]):
            rows = np.flatnonzero(data["job"] == number)
            with SummaryWriter(tmp_path / path.stem / f"job{number}") as writer:
                writer.add_series("loss", data["loss"][rows], data["step"][rows], 1.7e9 + rows)
        expected[f"{path.stem}/job{data['job'].min()}"] = len(np.unique(data["job"]))
    assert {name: len(jobs) for name, jobs in jobs_of(tmp_path).items()} == expected


def test_a_filter_sees_a_later_job_that_begins_with_a_baseline(tmp_path):
    versions(tmp_path, range(300), [0, *range(280, 500)])
    assert [x.step for x in eventio.status(tmp_path, runs="version_0")] == [499]


def test_a_short_look_at_an_old_checkpoint_cuts_no_finished_training(tmp_path):
    job(tmp_path / "version_0", range(1000), 1)
    job(tmp_path / "version_1", range(600, 610), 1.01)
    assert [len(whole(tmp_path, name)) for name in THREE[:2]] == [1000, 610]


def test_a_parent_that_goes_on_keeps_its_points(tmp_path):
    with SummaryWriter(tmp_path / "a") as parent:
        parent.add_series("loss", [1] * 100)
        job(tmp_path / "b", range(50, 70), 2, resume_from=tmp_path / "a")
        parent.add_series("loss", [1] * 100)
    assert [len(whole(tmp_path, name)) for name in "ab"] == [200, 70]


@pytest.mark.parametrize("link", ["resume_from", "fork_from"])
def test_a_link_may_name_a_training_by_its_first_job(tmp_path, link):
    job(tmp_path / "a", range(100), 1, {"lr": 1})
    job(tmp_path / "b", range(50, 600), 2, {"lr": 2}, resume_from=tmp_path / "a")
    job(tmp_path / "c", range(500, 700), 3, **{link: tmp_path / "a"})
    job(tmp_path / "early", range(80, 90), 4, fork_from=tmp_path / "a")
    values = whole(tmp_path, "a" if link == "resume_from" else "c").values.tolist()
    assert values == [1] * 50 + [2] * 450 + [3] * 200
    assert whole(tmp_path, "early").values.tolist() == [1] * 80 + [4] * 10
    assert eventio.Logs(tmp_path).trainings["early"].hparams == {"lr": 1}


def test_a_pickled_writer_goes_on_from_the_earlier_job(tmp_path):
    job(tmp_path / "a", range(100), 1)
    writer = SummaryWriter(tmp_path / "b", resume_from=tmp_path / "a")
    with pickle.loads(pickle.dumps(writer)) as copy:
        copy.add_scalar("loss", 1)
    assert whole(tmp_path, "a").steps[-1] == 100


@pytest.mark.parametrize("second", [range(5180, 50_000, 200), range(5900, 9000, 200), [7000]])
def test_seeds_whose_logs_begin_after_a_warm_up(tmp_path, second):
    versions(tmp_path, range(5100, 9000, 200), second)
    assert [x.parent or x.jobs for x in eventio.Logs(tmp_path).trainings.values()] == [
        THREE[:1],
        THREE[1:2],
    ]


@pytest.mark.parametrize("linked", [False, True])
def test_trials_from_one_checkpoint_are_forks(tmp_path, linked):
    job(tmp_path / "version_0", range(1000), 1)
    for number in range(1, 4):
        options = {"resume_from": tmp_path / "version_0"} if linked else {}
        with SummaryWriter(tmp_path / f"version_{number}", **options) as writer:
            if linked:
                writer.add_hparams({"lr": number})
            steps = np.arange(1000, 1005 if linked else 1080)
            writer.add_series("loss", 1 - number * (steps - 1000) / 1000, steps)
    parents = [x.parent for x in eventio.Logs(tmp_path).trainings.values()]
    assert parents == [None, *["version_0"] * 3]


@pytest.mark.parametrize("steps", [[], [100]])
def test_a_job_that_died_before_it_trained(tmp_path, steps):
    versions(tmp_path, range(135), steps, range(100, 300))
    write_log(
        tmp_path / "version_1", [scalar("lr", 100, 0.1, 1.7e9 + 100_000)], "events.tfevents.2"
    )
    assert jobs_of(tmp_path) == {"version_0": THREE}
    assert whole(tmp_path, "version_0").steps.tolist() == list(range(300))


def test_a_fork_that_has_logged_nothing_is_no_seed(tmp_path, cli):
    job(tmp_path / "main", range(20), 2.0, {"lr": 1})
    job(tmp_path / "main", range(20, 30), 1.0, purge_step=20)
    job(tmp_path / "fork", [], 0, fork_from=tmp_path / "main", purge_step=20)
    printed = json.loads(cli("compare", tmp_path, "--by", "lr", "--json")[1])
    for (row,) in printed, eventio.load_scalars(tmp_path).compare(by="lr").rows:
        assert (row["runs"], row["loss"]) == (1, 1.0)
