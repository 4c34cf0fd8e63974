"""The audit of restarts, and the rule `resume`."""

import itertools
import json
import re

import numpy as np
import pytest

import eventio
from tests.support import scalar, write_log

pytestmark = pytest.mark.filterwarnings("ignore::eventio.RestartWarning")

CLOCK = itertools.count(1_700_000_000, 36)  # a step takes 36 seconds


def cosine(steps):
    return 1e-3 * np.minimum((steps + 1) / 20, 0.5 + 0.5 * np.cos(steps / 1000 * np.pi))


def attempt(folder, first, stop, seed=0, hparams=None, shift=0, **tags):
    """Log some steps. `tags` replace the healthy curves, as functions of the steps."""
    steps, noise = np.arange(first, stop), np.random.default_rng(seed).normal(0, 0.03, 1000)
    tags = {
        "loss": lambda x: 2 + 20 / (x + 10) + noise[x] + shift,
        "lr": cosine,
        "tokens": lambda x: 4096 * x,
        "step_time": lambda x: np.full(len(x), first + 1),
    } | tags
    times = list(itertools.islice(CLOCK, len(steps)))
    events = [
        scalar(tag, int(step), value, time)
        for step, time, *values in zip(
            steps, times, *(f(steps) for f in tags.values()), strict=True
        )
        for tag, value in zip(tags, values, strict=True)
    ]
    if hparams:
        text = eventio.proto.Summary.Value(tag="args/text_summary")
        text.metadata.plugin_data.plugin_name = "text"
        text.tensor.dtype = eventio.proto.DataType.Value("DT_STRING")
        text.tensor.string_val.append(json.dumps(hparams).encode())
        events.insert(0, eventio.proto.Event(wall_time=times[0], summary={"value": [text]}))
    write_log(folder, events, f"events.out.tfevents.{times[0]}.host")


def outcome(folder):
    result = eventio.diff(folder)
    found = [(x.rule, x.tag) for x in eventio.diagnose(folder)]
    assert result.passed == (not found)
    return [x["verdict"] for x in result.restarts], found


@pytest.mark.parametrize("crash", [350, 300])
@pytest.mark.parametrize(
    ("change", "tag"),
    [
        ({}, None),
        ({"seed": 1}, None),
        ({"lr": lambda x: cosine(x - 300)}, "lr"),
        ({"lr": lambda x: np.full(len(x), 1e-3)}, "lr"),
        ({"tokens": lambda x: 4096 * (x - 300)}, "tokens"),
        ({"seed": 1, "shift": 0.4}, "loss"),
        ({"shift": 9}, "loss"),
        ({"shift": 9, "lr": lambda x: cosine(x - 300)}, "lr"),
    ],
)
def test_one_restart(tmp_path, crash, change, tag):
    attempt(tmp_path, 0, crash)
    attempt(tmp_path, 300, 600, **change)
    fine = "no overlap" if crash == 300 else "within noise" if change else "identical"
    assert outcome(tmp_path) == ((["parted"], [("resume", tag)]) if tag else ([fine], []))


def test_what_was_lost_across_jobs(tmp_path, cli):
    attempt(tmp_path / "version_0", 0, 400)
    attempt(tmp_path / "version_1", 300, 600, lr=lambda x: cosine(x - 300))
    (restart,) = eventio.diff(tmp_path).restarts
    assert (restart["first_step"], restart["tag"], restart["step"]) == (300, "lr", 300)
    assert (restart["steps_lost"], restart["hours_lost"]) == (100, 1.0)
    code, out, _ = cli("diff", tmp_path)
    assert code == 1 and "parted at step 300 in lr" in out
    assert cli("status", tmp_path, "--fail-on", "resume")[0] == 1


@pytest.mark.parametrize(
    ("changed", "is_explained"),
    [
        ({"learning_rate": 0.002}, True),
        ({"max_steps": 2000}, True),
        ({"logging_steps": 5, "output_dir": "b"}, False),
        ({"dropout": 0.2}, False),
        ({"seed": 2, "last_epoch": 3}, False),
    ],
)
def test_a_changed_setting_may_explain_it(tmp_path, changed, is_explained):
    settings = {"learning_rate": 0.001, "max_steps": 900, "logging_steps": 1, "output_dir": "a"}
    attempt(
        tmp_path,
        0,
        350,
        hparams=(settings := settings | {"dropout": 0.1, "seed": 1, "last_epoch": 0}),
    )
    attempt(tmp_path, 300, 600, hparams=settings | changed, lr=lambda x: 2 * cosine(x), shift=0.4)
    assert outcome(tmp_path) == (["parted"], [] if is_explained else [("resume", "lr")])
    expected = {name: (settings[name], value) for name, value in changed.items()}
    assert eventio.diff(tmp_path).restarts[0]["settings"] == expected


def test_a_second_try_is_held_against_the_checkpoints_own_copy(tmp_path):
    attempt(tmp_path, 0, 350)
    attempt(tmp_path, 300, 330, shift=5)
    attempt(tmp_path, 300, 600)
    assert outcome(tmp_path) == (["parted", "identical"], [])


@pytest.mark.parametrize(
    "tags",
    [
        {"lr": lambda x: 0.1 ** (x // 300)},  # a planned drop, just at the checkpoint
        {"lr": lambda x: cosine(x % 100 * 10 + 20)},  # warm restarts
        {"lr": lambda x: 1 + np.cos(x % 300 / 300 * np.pi)},  # the first warm restart
        {"epoch": lambda x: x // 300},
        {"loss": lambda x: 3 - (x // 100) / 3 + np.sin(x) / 50},  # a drop at each new epoch
    ],
)
def test_what_may_happen_just_where_nothing_was_logged_twice(tmp_path, tags):
    attempt(tmp_path, 0, 300, **tags)
    attempt(tmp_path, 300, 600, **tags)
    assert outcome(tmp_path) == (["no overlap"], [])


def test_measurements_that_are_named_like_a_plan(tmp_path):
    for first, stop in (0, 350), (300, 600):
        draw = np.random.default_rng(first).integers
        attempt(
            tmp_path,
            first,
            stop,
            num_zeros=lambda x, draw=draw: draw(0, 99, len(x)),
            loss_scale=lambda x, first=first: np.full(len(x), 2 ** (10 + first // 300)),
            tokens=lambda x, draw=draw: (
                100 * x[0]
                + draw(90, 111, len(x)).cumsum() * (x[0] > 0)
                + (100 * x + 100 + draw(-9, 10, len(x))) * (x[0] == 0)
            ),
        )
    assert outcome(tmp_path) == (["within noise"], [])


def test_on_the_same_batches_a_shift_within_their_noise_shows(tmp_path):
    batches = np.random.default_rng(0).lognormal(0, 0.5, 600)
    attempt(tmp_path, 0, 350, loss=lambda x: batches[x])
    attempt(tmp_path, 300, 600, loss=lambda x: batches[x] * np.where((x > 300) & (x < 340), 1.2, 1))
    assert outcome(tmp_path) == (["parted"], [("resume", "loss")])
    assert eventio.diagnose(tmp_path)[0].step == 301


@pytest.mark.parametrize("seed", [0, 1])
def test_a_rate_that_drops_at_another_step(tmp_path, seed):
    evaluation = {"val/acc": lambda x: x / 1000}
    attempt(tmp_path, 0, 350, lr=lambda x: 0.1 ** (x > 320), **evaluation)
    attempt(tmp_path, 300, 600, seed, lr=lambda x: 0.1 ** (x > 340), **evaluation)
    assert outcome(tmp_path) == (
        (["within noise"], []) if seed else (["parted"], [("resume", "lr")])
    )


def test_a_resume_into_nan(tmp_path):
    attempt(tmp_path, 0, 350)
    attempt(tmp_path, 300, 330, shift=np.nan)
    assert outcome(tmp_path) == (["parted"], [("non-finite", "loss")])


def test_a_job_that_lost_its_weights_does_not_pass_for_another_training(tmp_path):
    attempt(tmp_path / "version_0", 0, 350)
    attempt(tmp_path / "version_1", 300, 600, shift=2)
    (restart,) = (result := eventio.diff(tmp_path)).restarts
    assert (result.passed, restart["run"], restart["verdict"]) == (False, "version_1", "not joined")
    pattern = re.compile(re.search("--join '(.*)' audits", restart["note"])[1])
    assert eventio.diff(tmp_path, join=pattern).restarts[0]["verdict"] == "parted"
    assert eventio.diff(tmp_path, join=False).passed


def test_a_run_from_the_start_is_no_resume(tmp_path):
    attempt(tmp_path, 0, 350)
    attempt(tmp_path, 0, 600, lr=lambda x: 2 * cosine(x))
    assert outcome(tmp_path) == (["started afresh"], [])


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_jobs_of_a_real_pretraining(shared, tmp_path, seed):
    curve = np.load(shared / f"curves/pythia-410m-seed{seed}.npz")
    for job in np.unique(curve["job"]):
        rows = curve["job"] == job
        with eventio.SummaryWriter(tmp_path) as writer:
            writer.add_series("train/lm_loss", curve["loss"][rows], curve["step"][rows])
    found = [(x.rule, x.step) for x in eventio.diagnose(tmp_path)]
    assert found == [("resume", 75_002)] * (seed == 3)
    assert eventio.diff(tmp_path).passed == (seed != 3)


@pytest.mark.parametrize(("link", "passes"), [("resume_from", False), ("fork_from", True)])
def test_a_job_alone_does_not_pass_for_a_clean_resume(tmp_path, link, passes):
    with eventio.SummaryWriter(tmp_path / "job1") as writer:
        writer.add_series("loss", [1.0] * 30)
    with eventio.SummaryWriter(tmp_path / "job2", **{link: tmp_path / "job1"}) as writer:
        writer.add_series("loss", [1.0] * 30, range(20, 50))
    with pytest.warns(eventio.JobWarning, match="was not read"):
        result = eventio.diff(tmp_path / "job2")
    assert result.passed is passes
    assert passes or ("could not be audited" in repr(result) and "give that path" in repr(result))
