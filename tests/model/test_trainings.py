"""What a training is: which later writers restart it, and which runs are its parts."""

import math

import pytest

import eventio
from tests.support import NAME, scalar, start, write_log

pytestmark = pytest.mark.filterwarnings("ignore::eventio.RestartWarning")


def write_jobs(folder, *jobs):
    """Each job is rows of a second, a tag, a step and a value. A number first is a `purge_step`."""
    for number, rows in enumerate(jobs):
        began, rows = 1.7e9 + number * 1e6, list(rows)
        events = [start(rows.pop(0), began - 1)] if isinstance(rows[0], int) else []
        events += [scalar(tag, step, value, began + second) for second, tag, step, value in rows]
        write_log(folder, events, f"{NAME}.{number}")


def training(steps, nan_from=math.inf, every=1):
    for step in steps:
        if step % every == 0:
            yield step, "train/loss", step, math.nan if step >= nan_from else 1 / (step + 1)
        if step % 100 == 0:
            yield step, "val/loss", step, 1 / (step + 1)


def curve(tag, values):
    return [(step, tag, step, value) for step, value in enumerate(values)]


def steps_of(folder, tag):
    return eventio.load_scalars(folder)[".", tag].steps.tolist()


def verdict(folder):
    (status,) = eventio.status(folder)
    return status.step, status.restarts, [finding.rule for finding in status.findings]


def write_hparams(folder, **settings):
    with eventio.SummaryWriter(folder) as writer:
        writer.add_hparams(settings)


@pytest.mark.parametrize("tags", [["val/loss"], ["val/loss", "train/loss"]])
@pytest.mark.parametrize("steps", [[300], [300, 400], [200, 600, 1000], range(100, 1000, 50)])
def test_an_evaluation_of_checkpoints_replaces_only_its_own_points(tmp_path, tags, steps):
    rows = [(number, tag, step, 0.001) for number, step in enumerate(steps) for tag in tags]
    write_jobs(tmp_path, training(range(1000), nan_from=950), rows)
    assert steps_of(tmp_path, "val/loss") == sorted({*range(0, 1000, 100), *steps})
    assert steps_of(tmp_path, "train/loss")[:1000] == list(range(1000))
    step, restarts, rules = verdict(tmp_path)
    assert (step in (999, 1000), restarts, "non-finite" in rules) == (True, 0, True)


def test_a_restart_may_log_less_often(tmp_path):
    write_jobs(tmp_path, training(range(1000)), training(range(500, 800), every=10))
    assert steps_of(tmp_path, "train/loss") == [*range(500), *range(500, 800, 10)]
    assert verdict(tmp_path) == (790, 1, [])


@pytest.mark.parametrize("tag", ["val/loss", "train/loss"])
def test_a_baseline_before_the_checkpoint_is_loaded(tmp_path, tag):
    write_jobs(tmp_path, training(range(1000)), [(0, tag, 0, 1), *training(range(900, 1300))])
    assert steps_of(tmp_path, "val/loss") == list(range(0, 1300, 100))
    assert steps_of(tmp_path, "train/loss") == list(range(1300))


@pytest.mark.parametrize("marker", [[], [500]])
@pytest.mark.parametrize("tag", ["loss vs samples", "loss_by_samples"])
def test_a_tag_that_counts_samples(tmp_path, marker, tag):
    def job(steps):
        return [row for x in steps for row in ((x, "loss", x, 1), (x, tag, x * 256, 1))]

    write_jobs(tmp_path, job(range(600)), [*marker, *job(range(500, 800))])
    assert steps_of(tmp_path, tag) == list(range(0, 800 * 256, 256))
    assert verdict(tmp_path) == (799, 1, [])


def test_a_side_curve_that_starts_again_abandons_nothing(tmp_path):
    def job(steps):
        for second, step in enumerate(steps):
            yield second, "loss", step, math.nan if step == 200 else 1
            yield second, "reward", step, -abs(step - 300)
            yield second, "reward/time", second, -abs(step - 300)

    write_jobs(tmp_path, job(range(400)), job(range(400, 600)))
    table = eventio.load_scalars(tmp_path)
    assert [series.abandoned for series in table.values()] == [None] * 3
    assert table.compare(maximize="reward").rows[0]["reward step"] == 300
    assert verdict(tmp_path) == (599, 1, ["non-finite"])


@pytest.mark.parametrize("tag", ["epoch_loss", "val/loss"])
def test_batches_that_are_counted_anew_in_each_job(tmp_path, tag):
    def job(epochs):
        for batch in range(20 * len(epochs)):
            yield batch, "batch_loss", batch, 1
            if batch % 20 == 19:
                yield batch, tag, epochs[batch // 20], 1

    write_jobs(tmp_path, job(range(10)), job(range(10, 13)))
    assert steps_of(tmp_path, tag) == list(range(13))


def test_each_attempt_is_drawn_along_its_own_epochs(tmp_path):
    pytest.importorskip("matplotlib")
    jobs = (curve("epoch", x) + curve("loss", [-n for n in x]) for x in (range(9), range(9, 13)))
    write_jobs(tmp_path, *jobs)
    figure = eventio.load_scalars(tmp_path, resume="all").plot("loss", x="epoch")
    points = zip(*figure.axes[0].lines[0].get_data(), strict=True)
    assert [(x, y) for x, y in points if y == y] == [(n, -n) for n in range(13)]


@pytest.mark.parametrize("renamed", [{}, {"loss": "nll"}])
def test_parts_are_never_seeds(tmp_path, renamed):
    for seed in range(3):
        with eventio.SummaryWriter(tmp_path / f"in/seed{seed}") as writer:
            writer.add_scalars("loss", {"train": 1.0, "val": 3.0}, 0)
    eventio.rewrite(tmp_path / "in", tmp_path / "out", rename_tags=renamed)
    table = eventio.load_scalars(tmp_path / "out")
    means = {group: (x.mean[0], x.count[0]) for (group, _), x in table.reduce().items()}
    assert means == {"all/loss_train": (1, 3), "all/loss_val": (3, 3)}
    assert [row["run"] for row in table.compare().rows] == ["seed0", "seed1", "seed2"]


def test_the_folders_of_keras_are_one_training(tmp_path):
    for name, train, held_out in ("a", 0.75, 0.5), ("b", 1.0, 0.25):
        write_jobs(tmp_path / name / "train", curve("epoch_accuracy", [0, train]))
        write_jobs(tmp_path / name / "validation", curve("epoch_accuracy", [0, held_out]))
    assert eventio.Logs(tmp_path).trainings["a"].runs == ["a/train", "a/validation"]
    table = eventio.load_scalars(tmp_path)
    assert table.trainings()["b", "validation/epoch_accuracy"].values.tolist() == [0, 0.25]
    assert table.select(top=1, maximize="epoch_accuracy").runs == ["a/train", "a/validation"]


def test_experiments_that_are_named_like_splits(tmp_path):
    for name in "test", "train":
        write_jobs(tmp_path / name, training(range(200)))
    assert list(eventio.Logs(tmp_path).trainings) == ["test", "train"]


def write_scores(run, stamp, **scores):
    """As torch's `add_hparams` does."""
    with eventio.SummaryWriter(run / str(1700000000.5 + stamp)) as writer:
        writer.add_hparams({"lr": 0.1}, scores)


def test_a_final_score_is_never_pooled_with_a_curve(tmp_path):
    write_jobs(tmp_path / "a", curve("acc", [0.125, 0.25]))
    write_jobs(tmp_path / "b", curve("loss", [2, 1]))
    for name in "ab":
        write_scores(tmp_path / name, 0, acc=0.75)
    (row,) = eventio.load_scalars(tmp_path).compare(by="lr").rows
    assert (row["runs"], row["acc"], row["hparams/acc"], row["hparams/acc count"]) == (
        2,
        0.25,
        0.75,
        2,
    )
    rows = eventio.load_scalars(tmp_path, tags="hparams/acc").compare(maximize="hparams/acc").rows
    assert [row["hparams/acc"] for row in rows] == [0.75, 0.75]


def test_the_last_call_of_add_hparams_gives_the_score(tmp_path):
    write_jobs(tmp_path, curve("loss", [2, 1]))
    write_scores(tmp_path, 0, final=0)
    write_scores(tmp_path, 1, final=0.5)
    (row,) = eventio.load_scalars(tmp_path).compare(minimize="final").rows
    assert row["final"] == 0.5


def test_compare_and_status_agree_on_what_has_diverged(tmp_path):
    write_jobs(tmp_path / "scaled", curve("acc", [0, 1]) + curve("loss_scale", [1, math.inf]))
    write_jobs(tmp_path / "diverged", curve("acc", [0, 1]) + curve("train/nll", [1, math.nan]))
    rows = eventio.load_scalars(tmp_path).compare().rows
    assert [row["run"] for row in rows if row["acc note"]] == ["diverged"]
    assert [finding.run for finding in eventio.diagnose(tmp_path)] == ["diverged"]


@pytest.mark.parametrize("setting", [0.01, "0.01", "1e-2", 0.009999999776482582])
def test_where_has_one_meaning(tmp_path, cli, setting):
    for name, lr in ("wanted", setting), ("other", 0.1):
        write_hparams(tmp_path / name, lr=lr)
        write_jobs(tmp_path / name, curve("loss", [1]))
    for where in {"lr": 0.01}, {"lr": "0.01"}, "lr=0.01", ["lr<=0.01", "lr>0"]:
        assert eventio.load_scalars(tmp_path).select(where=where).runs == ["wanted"]
    printed = cli("compare", tmp_path, "--where", "lr=0.01")[1]
    assert ("wanted" in printed, "other" in printed) == (True, False)


def test_a_group_names_the_other_settings_that_differ(tmp_path):
    pytest.importorskip("matplotlib")
    sweep = [{"batch": 16}, {"batch": 64, "decay": 0.1}, {"lr": 0.2}, {"lr": 0.2}]
    for seed, settings in enumerate(sweep):
        write_hparams(tmp_path / str(seed), **{"lr": 0.1, "seed": seed} | settings)
        write_jobs(tmp_path / str(seed), curve("loss", [2, 1]))
    table = eventio.load_scalars(tmp_path)
    assert [row["mixed"] for row in table.compare(by="lr").rows] == ["batch, decay", None]
    assert table.reduce("lr").mixed == {"lr=0.1": ["batch", "decay"]}
    figure = table.plot(by="lr")
    legend = figure.axes[0].get_legend() or figure.legends[0]
    assert ["mixed batch, decay" in x.get_text() for x in legend.get_texts()] == [True, False]


def test_spellings_of_one_setting_are_one_group(tmp_path):
    for seed, lr in enumerate([0.01, "1e-2", 0.009999999776482582]):
        write_hparams(tmp_path / str(seed), lr=lr, local_rank=seed, lora_rank=seed)
        write_jobs(tmp_path / str(seed), curve("loss", [1]))
    assert eventio.load_scalars(tmp_path).reduce("lr").mixed == {"lr=0.01": ["lora_rank"]}


def test_a_part_has_the_settings_of_one_that_is_filtered_out(tmp_path):
    write_hparams(tmp_path / "a/train", lr=0.1)
    for part in "train", "val":
        write_jobs(tmp_path / "a" / part, curve("loss", [2, 1]))
    whole = eventio.load_scalars(tmp_path)
    for table in eventio.load_scalars(tmp_path, runs="*/val"), whole.select(runs="*/val"):
        assert list(table.reduce("lr").groups) == ["lr=0.1/val"]


def test_a_run_and_its_training_agree_on_what_was_a_restart(tmp_path):
    write_jobs(tmp_path / "train", curve("loss", [1] * 50))
    write_jobs(tmp_path / "val", curve("loss", [1] * 9), curve("loss", [1] * 3))
    logs = eventio.Logs(tmp_path)
    assert [x.is_restart for x in logs["val"].attempts] == [False, False]
    assert not any(x.is_restart for x in logs.trainings["."].attempts)


def test_diagnose_warns_of_a_loss_that_it_cannot_find(tmp_path):
    write_jobs(tmp_path, curve("objective", [2, 1]))
    with pytest.warns(eventio.NoMatchWarning, match="objective"):
        eventio.diagnose(tmp_path, rules=eventio.Rules(losses="objectve"))
