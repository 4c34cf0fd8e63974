"""Each rule on curves made for it, on noise, on real trainings and on public logs."""

import math
import subprocess
import sys

import numpy as np
import pytest

import eventio
from eventio import Rules, SummaryWriter, proto
from eventio.model import metrics
from eventio.model.divergence import divergence_of
from eventio.model.series import Series, take
from tests.support import ROOT, cases, event, tensor, write_log

NAN, INF = math.nan, math.inf

pytestmark = pytest.mark.filterwarnings("ignore:.*(finite|NaN):eventio.EventIOWarning")


@pytest.fixture
def found(tmp_path_factory):
    def diagnose(curves, **rules):
        with SummaryWriter(folder := tmp_path_factory.mktemp("run")) as writer:
            for tag, values in curves.items():
                writer.add_series(tag, values)
        return brief(eventio.diagnose(folder, rules=Rules(**rules)))

    return diagnose


def brief(findings):
    return [(x.rule, x.tag, x.step, x.recovered) for x in findings]


def noisy(size=3000, seed=0, **changes):
    values = 2 + np.random.default_rng(seed).normal(0, 0.05, size)
    for place, value in changes.items():
        values[int(place[2:])] = value
    return values


@pytest.mark.parametrize(
    ("curves", "expected"),
    [
        ({"loss": [1, NAN, INF, 1, NAN, 1]}, [("loss", 1, True)]),
        ({"loss": [1, INF, 1, NAN, NAN]}, [("loss", 1, True), ("loss", 3, False)]),
        ({"loss": [NAN, NAN]}, [("loss", 0, False)]),
        ({"acc": [1, NAN, NAN], "loss": [1, NAN, NAN], "z": [1, 1, NAN]}, [("loss", 1, False)]),
        ({"reward": [NAN, NAN, 3], "unused": [NAN] * 3, "best_loss": [INF, 2, 1]}, []),
        ({"reward": [NAN, 3, -INF]}, [("reward", 2, False)]),
    ],
)
def test_non_finite(found, curves, expected):
    assert found(curves) == [("non-finite", *x) for x in expected]


def test_non_finite_in_the_histograms_of_each_writer(tmp_path):
    with SummaryWriter(tmp_path / "ours") as writer:
        for step, values in enumerate([[1, 2], [], [1, NAN], [1, 2]]):
            writer.add_histogram("w", values, step) if values else None
    polluted = proto.HistogramProto(min=0, max=INF, num=2, bucket_limit=[1], bucket=[1])
    write_log(tmp_path / "torch", [event(5, proto.Summary.Value(tag="w", histo=polluted))])
    rows = tensor("w", "DT_DOUBLE", [1, 3], "histograms", double_val=[NAN, NAN, 2])
    write_log(tmp_path / "tf2", [event(7, rows)])
    steps = {x.run: (x.step, x.recovered) for x in eventio.diagnose(tmp_path)}
    assert steps == {"ours": (2, True), "torch": (5, False), "tf2": (7, False)}


def test_what_a_restart_has_replaced_is_no_finding(tmp_path):
    with SummaryWriter(tmp_path) as writer:
        writer.add_series("loss", [3, 2, NAN, NAN])
        writer.add_scalar("val/loss", NAN, 3)
    assert len(eventio.diagnose(tmp_path)) == 1
    with SummaryWriter(tmp_path) as writer:
        writer.add_series("loss", [2, 1], [1, 2])
    assert eventio.diagnose(tmp_path) == []


def test_a_spike_is_an_episode(found):
    values = noisy(at1500=9, at1503=12, at1504=5, at2900=3)
    assert found({"loss": values}) == [("spike", "loss", x, True) for x in (1500, 2900)]
    values[2000:] += 5
    assert found({"loss": values})[1:] == [("diverged", "loss", 2000, False)]


def descent(size, seed=0):
    """A language model's loss, from 10.8 to about 2.6."""
    return (
        2.5 + 8.3 / (1 + np.arange(size) / 20) + np.random.default_rng(seed).normal(0, 0.02, size)
    )


@pytest.mark.parametrize("step", [25, 70, 400, 2999])
@pytest.mark.parametrize("height", [15.8, 1e30])
def test_the_first_descent_hides_no_spike(found, step, height):
    values = descent(3000)
    values[step] = height
    assert found({"loss": values}) == [("spike", "loss", step, step < 2999)]


def test_a_vast_spike_hides_no_later_one(found):
    assert [x[2] for x in found({"loss": noisy(at500=1e30, at560=4)})] == [500, 560]


def test_the_options_on_spikes(found):
    curves = {"loss": noisy(at2000=3.5)}
    assert (len(found(curves)), found(curves, spike_sigmas=20)) == (1, [])
    curves["loss"][1000:1400] += np.random.default_rng(1).normal(0, 0.3, 400)
    assert 2000 in [x[2] for x in found(curves)]
    assert 2000 not in [x[2] for x in found(curves, spike_window=1000)]


def test_coming_back_is_to_the_level_that_the_curve_had(found):
    values = descent(500)
    values[400:] += 0.9 + 12 * np.exp(-np.arange(100) / 5)
    assert found({"loss": values}) == [("spike", "loss", 400, False)]
    values = noisy(4000)
    values[300:2000] += 1.5
    values[1800] = 20
    assert found({"loss": values}) == [("spike", "loss", x, True) for x in (300, 1800)]


def test_many_spikes_do_not_flood(tmp_path, cli):
    values = noisy(30_000)
    values[300::300] += np.linspace(9, 3, 99)
    with SummaryWriter(tmp_path) as writer:
        writer.add_series("loss", values)
    findings = eventio.diagnose(tmp_path)
    assert (len(findings), findings[-1].step) == (10, 29_700)
    assert "89 smaller spikes" in findings[-1].message
    assert len(cli("status", tmp_path)[1].splitlines()) == 6


def test_hard_batches_after_the_gradient_has_settled(found):
    norms = np.geomspace(1, 1e-4, 2000) * noisy(2000)
    norms[1900] = 0.5
    assert found({"grad_norm": norms}) == []
    norms[1900] = 20
    assert found({"grad_norm": norms}) == [("spike", "grad_norm", 1900, True)]


NOISE = np.random.default_rng(1).normal(0, 0.02, 500)
DIVERGING = {
    "at once": (np.r_[descent(500), 10 + NOISE], 500),
    "to a plateau": (np.r_[descent(500), 7 + 9 * 0.9 ** np.arange(500) + NOISE], 500),
    "slowly": (np.r_[descent(500), np.linspace(2.8, 7, 500) + NOISE], 670),
    "from the start": (1.1 ** np.arange(200), 10),
    "by epoch": ([2, 1.2, 0.9, 0.7, 0.6, 0.55, 0.5, 0.48, 0.47, 2.3, 2.31, 2.3, 2.3], 9),
    "back to chance": (np.r_[0.48 + 0.21 * 0.97 ** np.arange(500), [0.693] * 500], 500),
    "to zero soon": ([5, 4, 2, 1.5] + [0] * 50, 4),
    "with a last zero": (np.r_[descent(500), 10 + NOISE, 0], 500),
    "to zero": (np.r_[descent(50), np.zeros(5)], 50),
    "to zero from a small loss": (np.r_[descent(50) / 300, np.zeros(50)], 50),
}


@pytest.mark.parametrize("case", DIVERGING)
def test_diverged(found, case):
    values, step = DIVERGING[case]
    assert found({"train/loss": values}) == [
        ("diverged", "train/loss", pytest.approx(step, abs=8), False)
    ]


RISE = np.r_[descent(500), np.linspace(2.8, 7, 500) + NOISE]
NOT_DIVERGING = {
    "on its way back": {"loss": np.r_[descent(500), 2.8 + 9 * 0.99 ** np.arange(100)]},
    "near zero": {"loss": np.r_[np.geomspace(1, 1e-4, 900), np.linspace(1e-4, 1e-3, 100)]},
    "rounded to zero": {"loss": np.geomspace(1, 1e-6, 500).round(4)},
    "a hinge": {"loss": np.linspace(1, -1, 100).clip(0)},
    "negative": {"nll": np.linspace(1, -2, 500) + NOISE},
    "a reward leads": {"train/loss": RISE, "rollout/ep_rew_mean": RISE},
    "a critic": {"losses/qf1_loss": RISE},
    "a generator": {"G/loss": RISE},
    "one term": {"loss": descent(1000), "aux_loss": RISE},
    "annealed": {"loss": RISE, "kl_weight": np.linspace(0, 1, 1000)},
    "held out": {"val/loss": RISE},
}


@pytest.mark.parametrize("case", NOT_DIVERGING)
def test_not_diverged(found, case):
    assert "diverged" not in [x[0] for x in found(NOT_DIVERGING[case])]


def test_only_a_moving_goal_excuses_a_rise(found):
    rising = dict.fromkeys(["adam/beta2", "lr-CosineAnnealing", "time/stage_1"], np.arange(1000))
    assert [x[0] for x in found({"loss": RISE, **rising})] == ["diverged"]
    for rules in {"ignore": "reward"}, {"losses": "loss"}:
        assert [x[0] for x in found({"loss": RISE, "reward": RISE}, **rules)] == ["diverged"]


def test_noise_alone_seldom_passes_for_trouble(tmp_path):
    random = np.random.default_rng(0)
    for run in range(300):
        with SummaryWriter(tmp_path / str(run)) as writer:
            size, spread = [15, 40, 200, 2000][run % 4], [0.05, 0.3, 0.8][run % 3]
            writer.add_series("loss", descent(size) * random.lognormal(0, spread, size))
    assert len(eventio.diagnose(tmp_path)) <= 3


@pytest.mark.parametrize(
    "shape", cases(["lognormal", "recovering"], ["exponential", "recovering slowly"])
)
def test_no_moment_of_a_healthy_training_reads_diverged(shape):
    def ever_diverges(seed):
        random, steps = np.random.default_rng(seed), np.arange(150)
        values = {
            "exponential": random.exponential(size=150),
            "lognormal": random.lognormal(0, 0.3, 150),
            "recovering": np.r_[descent(400, seed), 3 + 5 * np.exp(-steps / 30)],
            "recovering slowly": np.r_[descent(400, seed), 3 + 5 * np.exp(-steps / 100)],
        }[shape]
        whole = Series(".", "loss", np.arange(len(values)), values, values)
        return any(divergence_of([take(whole, slice(x))]) for x in range(1, len(values)))

    assert sum(map(ever_diverges, range(30))) <= 1


def test_a_loss_that_was_zero_from_the_start(found):
    assert found({"loss": [0] * 30}) == []
    rules = [x[0] for x in found({"loss": [0] * 30, "grad_norm": [NAN] * 30})]
    assert rules == ["non-finite", "diverged"]


@pytest.mark.parametrize(
    ("overflows", "expected"),
    [
        ([*range(15), 200, 201, 299], []),
        (range(100, 120), [(100, True)]),
        (range(290, 300), [(290, False)]),
        (range(300), [(0, False)]),
    ],
)
def test_overflows_of_mixed_precision(found, overflows, expected):
    norms = noisy(300)
    norms[list(overflows)] = INF
    assert [x[2:] for x in found({"grad_norm": norms})] == expected


def every(period, pause):
    return 1 + pause * (np.arange(3000) % period == 0)


@pytest.mark.parametrize(
    ("seconds", "expected"),
    [
        (np.r_[np.ones(1000), np.full(500, 5)], [(1000, False)]),
        (np.r_[np.ones(1000), np.full(2000, 3)], [(1000, False)]),
        (np.r_[np.ones(1000), np.full(500, 5), np.ones(1000)], [(1000, True)]),
        (every(500, 900) * np.r_[np.ones(2200), np.full(800, 4)], [(2200, False)]),
        (np.r_[np.ones(3000), np.full(17_000, 5)], [(3000, False)]),
        (np.r_[np.ones(1000), np.full(500, 1.8)], []),
        (np.r_[np.ones(1000), np.full(20, 5), np.ones(1000)], []),
        (np.r_[np.full(100, 0.01), np.ones(2000)], []),  # a replay buffer is filled first
        *((every(period, pause), []) for period in (2, 25, 45, 70, 500) for pause in (60, 900)),
    ],
)
def test_slowdown(tmp_path, seconds, expected):
    with SummaryWriter(tmp_path) as writer:
        writer.add_series("loss", descent(len(seconds)), walltimes=1.7e9 + seconds.cumsum())
    assert brief(eventio.diagnose(tmp_path)) == [
        ("slowdown", "loss", pytest.approx(step, abs=2), is_over) for step, is_over in expected
    ]


@pytest.mark.full
def test_the_score_on_real_trainings(shared):
    done = subprocess.run([sys.executable, shared / "trainings/score.py"], capture_output=True)
    assert done.returncode == 0, done.stdout


def test_what_is_no_spike(found, tmp_path):
    step = np.append(np.ones(500), np.full(500, 2.0))
    curves = dict.fromkeys(["lr", "loss_scale", "tokens", "loss/weight", "losses/approx_kl"], step)
    assert found(curves | {"late_loss": step - 1, "flat_loss": 1 + step * 1e-4}) == []
    assert found({"objective": step}, losses="obj*") == [("spike", "objective", 500, False)]
    assert found({"loss": step}, ignore="loss") == []
    with SummaryWriter(tmp_path) as writer:  # two folds in one file
        for _ in range(2):
            writer.add_series("loss", noisy() + 9 * 0.9 ** np.arange(3000), range(3000))
    assert eventio.diagnose(tmp_path) == []


@pytest.mark.parametrize(
    "tag", ["Loss/train", "lm loss", "trainLoss", "logloss", "val/ppl", "cross_entropy_1"]
)
def test_names_of_losses(tag):
    assert metrics.is_loss(tag)


def test_pretraining_curves_written_job_by_job(shared, tmp_path):
    for seed in (1, 2, 3):
        curve = dict(np.load(shared / f"curves/pythia-410m-seed{seed}.npz"))
        for job in dict.fromkeys(curve["job"].tolist()):
            with SummaryWriter(tmp_path / str(seed)) as writer:
                rows = curve["job"] == job
                writer.add_series("loss", curve["loss"][rows], curve["step"][rows])
    (finding,) = eventio.diagnose(tmp_path)
    assert (finding.run, finding.step, finding.recovered) == ("3", 75_002, False)
    assert "after the restart at step 75,001" in finding.message


def test_public_logs(shared):
    (finding,) = eventio.diagnose(shared / "corpus", on_damage="ignore")
    assert (finding.run[-3:], finding.rule, finding.step) == ("ViT", "overfit", 11_933)


FALLING = [1, 0.6, 0.4, 0.3, 0.2, 0.15, 0.1, 0.05]
RISING = [1, 0.7, 0.5, 0.52, 0.6, 0.7, 0.8, 0.9]


def test_overfit(found):
    curves = {"train/loss": FALLING, "val/loss": RISING}
    assert found(curves) == [("overfit", "val/loss", 2, False)]
    assert found(curves, overfit_margin=0.5) == found(curves, overfit_patience=5) == []
    assert found({"train/loss": RISING, "val/loss": RISING}) == []
    assert found({"train/loss": FALLING, "val/loss": [*RISING[:-1], 0.51]}) == []
    by_batch = {"train_loss_step": np.repeat(FALLING, 50), "val_loss": RISING}
    assert found(by_batch) == [("overfit", "val_loss", 2, False)]


@pytest.mark.parametrize(
    ("training", "held_out"),
    [
        (
            ["loss_metrics/global_max_loss", "loss_metrics/global_avg_loss"],
            "validation_metrics/loss",
        ),
        (["train/loss"], "eval/loss"),
    ],
)
def test_overfit_under_the_names_of_frameworks(found, training, held_out):
    curves = {**dict.fromkeys(training, FALLING), held_out: RISING, "train/train_loss": [0.5]}
    assert found(curves) == [("overfit", held_out, 2, False)]


def test_overfit_across_folders(tmp_path):
    for name, values in {"train": FALLING, "validation": RISING}.items():
        with SummaryWriter(tmp_path / "keras" / name) as writer:
            writer.add_series("epoch_loss", values)
    with SummaryWriter(tmp_path / "pairs") as writer:
        for step, (a, b) in enumerate(zip(FALLING, RISING, strict=True)):
            writer.add_scalars("loss", {"train": a, "val": b}, step)
    for name, values in {"run": FALLING, "test_run": RISING}.items():  # which are no pair
        with SummaryWriter(tmp_path / name) as writer:
            writer.add_series("loss", values)
    assert [x.run for x in eventio.diagnose(tmp_path)] == ["keras", "pairs"]


def test_noisy_plateaus_seldom_pass_for_overfitting(tmp_path):
    random = np.random.default_rng(0)
    for run in range(200):
        with SummaryWriter(tmp_path / str(run)) as writer:
            epochs = np.arange([20, 50, 200][run % 3])
            writer.add_series("loss", 1 / (epochs + 1))
            writer.add_series("val_loss", (1 + 0.5**epochs) * random.lognormal(0, 0.1, len(epochs)))
    assert len(eventio.diagnose(tmp_path)) <= 4


def log_gradients(folder, scales, loss=None):
    random = np.random.default_rng(0)
    with SummaryWriter(folder) as writer:
        for step in range(30):
            writer.add_scalar("loss", loss(step) if loss else 1, step)
            for tag, scale in scales.items():
                writer.add_histogram(tag, random.normal(size=50) * scale(step), step)
    return brief(eventio.diagnose(folder))


def test_the_layer_that_went_first(tmp_path):
    scales = {
        "a/grad": lambda step: 1e4 if step > 20 else 1,
        "b/grad": lambda step: 1e3 if step > 18 else 1,
        "c/gradients": lambda step: 1e-6 if step > 9 else 1,
        "unused/grad": lambda step: step % 5 > 0 and step > 3,
        "weights": lambda step: 1e4 if step > 5 else 1,
    }
    expected = [("gradient", "c/gradients", 10, False), ("gradient", "b/grad", 19, False)]
    assert log_gradients(tmp_path, scales) == expected


def test_gradients_that_fall_with_the_loss(tmp_path):
    assert log_gradients(tmp_path, {"grad": lambda x: 0.4**x}, loss=lambda x: 0.4**x) == []


def test_real_trainings(tmp_path):
    subprocess.run([sys.executable, ROOT / "samples/trouble.py"], cwd=tmp_path, check=True)
    statuses = eventio.status(tmp_path / "runs/trouble", stale=1e-3)
    assert {x.run: (x.state, {y.rule for y in x.findings}) for x in statuses} == {
        "high rate": ("failed", {"spike", "gradient", "non-finite"}),
        "little data": ("finished", {"overfit"}),
        "killed": ("quiet", set()),
        "healthy": ("finished", set()),
    }
    assert all(300 < x.step < 320 for x in statuses[0].findings)


def test_bad_input(tmp_path):
    with pytest.raises(eventio.InputError, match="spike_window is 1"):
        Rules(spike_window=1.5)
    with pytest.raises(eventio.LogNotFoundError):
        eventio.diagnose(tmp_path)
    with pytest.raises(eventio.InputError, match="give it to Logs"):
        eventio.diagnose(eventio.Logs(tmp_path), tags="a")


def test_hard_batches_of_a_loss_near_zero(found):
    values = np.random.default_rng(0).lognormal(-6, 1.2, 20_000)
    assert found({"loss": values}) == []
    values[15_000:15_040] += 1
    assert found({"loss": values}) == [("spike", "loss", 15_000, True)]


def test_one_rank_does_not_recover_another(tmp_path):
    with SummaryWriter(tmp_path) as first, SummaryWriter(tmp_path) as second:
        first.add_series("loss", [1, NAN, NAN], range(3))
        second.add_series("loss", [1, 1, 1], range(3))
    assert brief(eventio.diagnose(tmp_path)) == [("non-finite", "loss", 1, False)]
