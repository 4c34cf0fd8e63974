"""What the rules and the tables make of the tags of `add_parameters`."""

import math

import numpy as np
import pytest

import eventio
from eventio.model import leading, metrics

NAN, INF = math.nan, math.inf
NAMES = "embedding", "loss_head", "val_reward", "lr_scale"
STEPS = np.arange(120)


def train(folder, weights=(), gradients=(), loss=1.0, steps=STEPS):
    """Log a steady training, in which some tensors are multiplied by a factor for each step."""
    random = np.random.default_rng(0)
    start = random.normal(size=(len(NAMES), 50))

    def scaled(tensors, factors, step):
        factor = (np.broadcast_to(dict(factors).get(x, 1), STEPS.shape)[step] for x in NAMES)
        return {name: x * y for name, x, y in zip(NAMES, tensors, factor, strict=True)}

    with eventio.SummaryWriter(folder) as writer:
        for step in steps:
            if step % 4 == 3:
                writer.add_scalar("train/loss", np.broadcast_to(loss, STEPS.shape)[step], step)
            noise = random.normal(size=start.shape)
            writer.add_parameters(
                scaled(start + noise / 1000, weights, step),
                step,
                gradients=scaled(noise, gradients, step),
            )
    return [x for x in eventio.diagnose(folder) if x.rule != "slowdown"]


def between(first, last, factor):
    return np.where((first <= STEPS) & (last >= STEPS), factor, 1.0)


def since(first, factor):
    return between(first, INF, factor)


def brief(findings):
    return [(x.rule, x.tag.removeprefix("parameters/"), x.step, x.recovered) for x in findings]


def test_the_gradient_that_exploded_first_and_most(tmp_path):
    factors = dict.fromkeys(NAMES, since(61, 1e9))
    factors |= {"loss_head": since(60, 1e4), "embedding": since(60, 1e3)}
    (found,) = train(tmp_path, gradients=factors | {"lr_scale": since(70, 1e-9)})
    assert brief([found]) == [("gradient", "gradient_rms/loss_head", 60, False)]
    assert found.message.endswith("; 2 more tags followed")


def test_a_gradient_that_vanished(tmp_path):
    found = train(tmp_path, gradients={"embedding": since(60, 1e-6)})
    assert brief(found) == [("gradient", "gradient_rms/embedding", 60, False)]


@pytest.mark.parametrize("last", [70, INF])
def test_the_weight_that_jumped_first(tmp_path, last):
    (found,) = train(tmp_path, {"val_reward": between(60, last, 3), "embedding": since(61, 50)})
    assert (found.rule, found.step, found.recovered) == ("gradient", 60, last == 70)
    assert "/val_reward' jumped at step 60" in found.message
    assert found.message.endswith("; 1 more tag followed")


def test_the_gradient_that_spoilt_all_weights(tmp_path):
    lost = dict.fromkeys(NAMES, since(118, NAN))
    (found,) = train(tmp_path, lost, lost | {"val_reward": since(117, INF)})
    assert found.message == (
        "'parameters/gradient_non_finite/val_reward' counts 50 NaN or infinite at step 117, "
        "and has not recovered; 7 more tensors followed"
    )


def test_the_weight_that_spoilt_all_gradients(tmp_path):
    nan = since(119, NAN)
    found = train(tmp_path, {"lr_scale": nan}, dict.fromkeys(NAMES, nan), loss=nan)
    assert brief(found) == [
        ("non-finite", "train/loss", 119, False),
        ("gradient", "weight_non_finite/lr_scale", 119, False),
    ]
    assert found[1].message.endswith("; 4 more tensors failed at that step")


def test_of_gradients_that_fail_together_the_one_that_had_grown(tmp_path):
    factors = dict.fromkeys(NAMES, between(60, 69, NAN))
    factors["val_reward"] = factors["val_reward"] * between(59, 59, 20)
    found = train(tmp_path, gradients=factors)
    assert brief(found) == [("gradient", "gradient_non_finite/val_reward", 60, True)]


OVERFLOWS = between(0, 14, INF) * between(60, 61, INF) * since(119, INF)
HEALTHY = {
    "overflows": ({}, {"embedding": OVERFLOWS, "loss_head": between(60, 61, 1e4)}),
    "from zero with a warm-up": ({"embedding": STEPS**3 / 1e3}, {"loss_head": STEPS**2}),
    "frozen at zero": ({"embedding": (STEPS - 60).clip(0) ** 2}, {"embedding": STEPS > 60}),
    "a small weight": ({"embedding": since(60, 9) / 1e4}, {}),
    "an unused expert": ({}, {"embedding": between(40, 60, 1e-7) * since(100, 0)}),
    "rounding errors": ({}, {"embedding": between(40, 40, 1e3) * since(80, 1e-4) / 1e9}),
    "a hard batch": ({}, dict.fromkeys(NAMES, between(9, 115, 2e-3))),
}


@pytest.mark.parametrize("name", HEALTHY)
def test_what_healthy_trainings_do(tmp_path, name):
    assert train(tmp_path, *HEALTHY[name]) == []


def test_what_a_restart_has_replaced_is_no_finding(tmp_path):
    assert train(tmp_path, {"embedding": since(90, NAN)}, steps=range(100))
    assert train(tmp_path, steps=range(80, 120)) == []
    assert eventio.status(tmp_path)[0].restarts == 1


def test_they_never_lead(tmp_path, cli):
    train(tmp_path)
    (status,) = eventio.status(tmp_path)
    assert list(status.metrics) == ["train/loss"]
    assert list(eventio.status(tmp_path, rules=eventio.Rules(losses="*"))[0].metrics) == [
        "train/loss"
    ]
    tags = eventio.load_scalars(tmp_path).tags
    assert leading.leading_first([*tags, "z"])[:2] == ["train/loss", "z"]
    assert [x for x in tags if metrics.is_loss(f"part/{x}")] == ["train/loss"]
    pytest.importorskip("plotext")
    assert cli("plot", tmp_path)[1].startswith("train/loss")


def test_the_main_curve_is_what_it_would_be_without_them(tmp_path):
    with eventio.SummaryWriter(tmp_path) as writer:
        for step in range(25):
            writer.add_parameters({"loss": np.ones(1)}, step)
            if step % 10 == 0:
                writer.add_scalar("val/accuracy", 0.5, step)
    (writer,) = eventio.Logs(tmp_path).snapshot.trainings["."].history.writers
    assert metrics.main_curve(writer.curves).tag == "val/accuracy"
