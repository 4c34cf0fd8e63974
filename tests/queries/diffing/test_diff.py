"""`diff` of two trainings, of seeds, and of golden files."""

import json
import math
import pickle
import re

import numpy as np
import pytest

import eventio
from eventio.queries.diffing import verdict
from eventio.queries.diffing.sides import Criteria, Side
from tests.support import cases, scalar, warns_once, write_log

LOSS = np.float32(2 + 1 / np.arange(1, 101)).astype(float)  # as it is stored


@pytest.fixture
def run(tmp_path):
    """Make a training of some curves. Each is its values, or its values and steps."""

    def make(name, hparams=None, **curves):
        with eventio.SummaryWriter(tmp_path / name) as writer:
            if hparams:
                writer.add_hparams(hparams)
            for tag, curve in curves.items():
                curve = curve if isinstance(curve, tuple) else (curve,)
                writer.add_series(tag.replace("__", "/"), *curve)
        return tmp_path / name

    return make


def changed(values, row, value):
    values = np.array(values, float)
    values[row] = value
    return values


def verdicts(result):
    return {row["tag"]: row["verdict"] for row in result.rows}


def test_where_two_trainings_part(run):
    base = run("a", {"lr": 0.1, "model": "s"}, loss=LOSS, acc=LOSS / 4)
    assert eventio.diff(base, run("same", loss=LOSS, acc=LOSS / 4))
    loss = changed(changed(LOSS, 70, 9), 41, np.nextafter(np.float32(LOSS[41]), np.float32(9)))
    new = run("b", {"lr": 0.2, "model": "s"}, loss=loss, acc=changed(LOSS / 4, 50, 0))
    result = eventio.diff(base, new)
    assert (bool(result), result.passed, result.tag, result.step) == (False, False, "loss", 41)
    row = result.rows[0]
    assert (row["base"], row["new"], row["points"]) == (LOSS[41], loss[41], 100)
    assert (row["largest_gap"], row["largest_gap_step"]) == (9 - LOSS[70], 70)
    assert result.settings == {"lr": (0.1, 0.2)}
    ours, theirs = re.search(r"step 41, where 'loss' is (.*), and was (.*)", repr(result)).groups()
    assert float(ours) > float(theirs) == pytest.approx(LOSS[41])
    assert pickle.loads(pickle.dumps(result)) == result


@pytest.mark.parametrize(
    ("options", "failing"),
    [
        ({}, {"loss", "grad_norm"}),
        ({"rtol": 0.02}, {"grad_norm"}),
        ({"rtol": {"grad*": 0.6, "*": 0.02}}, set()),
        ({"rtol": {"grad*": 0.6}}, {"loss"}),
        ({"atol": 0.6}, set()),
        ({"tags": "grad*", "last": 2}, set()),
        ({"tags": "grad*", "last": 3}, {"grad_norm"}),
        ({"steps": range(0)}, None),
        ({"minimize": "loss"}, {"loss"}),
        ({"minimize": "loss", "rtol": 0.02}, set()),
        ({"maximize": "loss"}, set()),
        ({"maximize": "loss", "rtol": {"grad*": 0.1}}, {"grad_norm"}),
        ({"maximize": "loss", "tags": "grad_norm"}, {"grad_norm"}),
    ],
)
def test_tolerances(run, options, failing):
    base = run("a", loss=LOSS, grad_norm=[1, 1, 1, 1])
    result = eventio.diff(base, run("b", loss=LOSS * 1.01, grad_norm=[1, 1.5, 0.5, 1.5]), **options)
    assert {row["tag"] for row in result.rows if not row["passed"]} == (failing or set())
    assert result.passed == (failing == set())


@pytest.mark.parametrize("options", [{}, {"rtol": 9}, {"last": 2}, {"minimize": "loss"}])
@pytest.mark.parametrize(
    ("curves", "expected"),
    [
        ({"other": LOSS}, "missing"),
        ({"loss": changed(LOSS, 30, math.nan)}, "not finite"),
        ({"loss": changed(LOSS, 99, -math.inf)}, "not finite"),
        ({"loss": [*LOSS, math.nan]}, "not finite"),
        ({"loss": LOSS[:99]}, "ends early"),
        ({"loss": (LOSS[:81:10], range(0, 81, 10))}, "ends early"),
        ({"loss": (LOSS, range(100, 200))}, "no common step"),
        ({"loss": ([LOSS[0], 9], [0, 101])}, "no common step"),
    ],
)
def test_it_cannot_pass_by_accident(run, curves, expected, options):
    result = eventio.diff(run("a", loss=LOSS), run("b", **curves), **options)
    assert (result.passed, result.tag, verdicts(result)["loss"]) == (False, "loss", expected)


def test_what_may_differ(run):
    base = run("a", loss=changed(LOSS, 10, math.nan))
    rarer = changed(LOSS, 10, math.nan)[::10], range(0, 100, 10)
    assert eventio.diff(base, run("rarer", loss=rarer)).rows[0]["points"] == 10
    assert eventio.diff(base, run("rarer", loss=rarer))
    longer = run("longer", loss=[*changed(LOSS, 10, math.nan), 1], more=[1])
    assert verdicts(eventio.diff(base, longer)) == {"loss": "equal", "more": "only in new"}


def test_a_nan_loss_fails_even_if_only_a_score_is_ranked(run):
    new = run("b", loss=[1, math.nan], acc=[0, 1])
    assert eventio.diff(run("a", loss=[1, 1], acc=[0, 1]), new, maximize="acc").tag == "loss"


def test_every_value_of_a_repeated_step_counts(run):
    steps = [0, 1, 1, 1, 2]
    base = run("a", loss=([5, 4, 3, 2, 1], steps))
    assert eventio.diff(base, run("b", loss=([5, 4, 9, 2, 1, 1], [*steps, 3]))).step == 1


def test_a_writer_that_keeps_only_a_float32(run, tmp_path):
    tokens = [10**9 + 1, 10**9 + 2]
    write_log(tmp_path / "torch", [scalar("tokens", n, x) for n, x in enumerate(tokens)])
    assert eventio.diff(tmp_path / "torch", ours := run("ours", tokens=tokens))
    assert eventio.diff(ours, tmp_path / "torch")
    assert not eventio.diff(ours, run("other", tokens=[10**9 + 1, 10**9]))


def test_timings_fail_only_if_they_are_named(run):
    base = run("a", train__loss=LOSS, train__step_time=[9, 1, 1, 1, 1], gpu_memory=[1])
    new = run("b", train__loss=LOSS, train__step_time=[1, 1.25, 7, 1.25, 1.25])
    for options in {}, {"tags": "train/*"}, {"rtol": 0.01}:
        result = eventio.diff(base, new, **options)
        assert result.passed and verdicts(result)["train/step_time"] == "not judged"
    for options in {"tags": "*time"}, {"rtol": {"*time": 0.1}}, {"minimize": "train/step_time"}:
        row = eventio.diff(base, new, **options).rows[0]
        assert (row["passed"], row["base"], row["new"], row["note"]) == (False, 1, 1.25, "median")
    assert eventio.diff(base, new, rtol={"*time": 0.3})
    assert not eventio.diff(only := run("c", step_time=[1]), only)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"rtol": -1}, "from 0 up"),
        ({"atol": {"loss": math.nan}}, "from 0 up"),
        ({"rtol": {"los": 1}}, "'los'"),
        ({"tags": "nothing"}, "'nothing'"),
        ({"last": 0}, "last"),
    ],
)
def test_bad_arguments(run, options, words):
    with pytest.raises(eventio.EventIOError, match=words):
        eventio.diff(base := run("a", loss=LOSS), base, **options)


def seed(random, noise, name="", worse=0.0):
    steps = np.arange(300)
    draw = {
        "normal": lambda *size: random.normal(size=size),
        "skewed": lambda *size: random.lognormal(0, 0.5, size),
        "heavy": lambda *size: random.standard_t(4, size),
    }[noise]
    loss = (
        2 + 3 / (1 + steps / 20) + 0.02 * draw() + 0.002 * draw(300).cumsum() * (noise != "skewed")
    )
    loss = loss + 0.1 * draw(300) + worse * (steps > 150)
    accuracy = np.round(np.minimum(1.3 - loss[::30] / 6, 1), 2)
    curves = {"loss": (steps, loss), "acc": (steps[::30], accuracy), "lr": (steps, 1 / (1 + steps))}
    return Side(name, {tag: eventio.Series(name, tag, *x, x[0]) for tag, x in curves.items()})


def share_that_fails(seeds, noise, trials, worse=0.0, **options):
    random, failures = np.random.default_rng(seeds), 0
    for _ in range(trials):
        base, new = [seed(random, noise) for _ in range(seeds)], seed(random, noise, worse=worse)
        failures += any(
            row.has_failed for row in verdict.judge(base, new, Criteria(**options)).rows
        )
    return failures / trials


@pytest.mark.parametrize("noise", cases(["skewed"], ["normal", "heavy"]))
@pytest.mark.parametrize("seeds", cases([2, 3], [10]))
def test_a_further_healthy_seed_fails_at_most_one_time_in_twenty(seeds, noise):
    assert share_that_fails(seeds, noise, 500) <= 0.05


def test_a_worse_training_is_told_from_the_seeds():
    assert share_that_fails(5, "normal", 100, worse=0.5) > 0.95
    assert share_that_fails(5, "normal", 100, worse=-0.5, minimize="loss", last=50) == 0
    assert share_that_fails(5, "normal", 100, worse=0.5, minimize="loss", last=50) > 0.95


def test_a_folder_of_seeds(run, tmp_path):
    random = np.random.default_rng(0)

    def noisy(name, shift=0, steps=100, lr=0.1):
        loss = (LOSS + shift + random.normal(0, 0.05, 100))[:steps]
        return run(name, {"seed": random.integers(999), "size": 1}, loss=loss, lr=[lr] * steps)

    for number in range(5):
        noisy(f"seeds/{number}")
    result = eventio.diff(tmp_path / "seeds", noisy("healthy"))
    assert (result.passed, result.seeds, result.settings) == (True, 5, {})
    rarer = {"loss": (LOSS[::3], range(0, 100, 3)), "lr": ([0.1] * 34, range(0, 100, 3))}
    assert eventio.diff(tmp_path / "seeds", run("rarer", **rarer))
    assert eventio.diff(tmp_path / "seeds", noisy("worse", 0.5)).tag == "loss"
    assert eventio.diff(tmp_path / "seeds", noisy("other rate", lr=0.101)).tag == "lr"
    assert (
        eventio.diff(tmp_path / "seeds", noisy("short", steps=80)).rows[0]["verdict"]
        == "ends early"
    )
    assert eventio.diff(tmp_path / "seeds", tmp_path / "seeds/0").seeds == 4
    noisy("seeds/crashed", steps=30)
    assert eventio.diff(tmp_path / "seeds", noisy("late", np.arange(100) > 80)).tag == "loss"
    assert eventio.diff(tmp_path / "seeds", tmp_path / "healthy", runs="[012]").seeds == 3
    with pytest.raises(eventio.InputError, match="several trainings"):
        eventio.diff(tmp_path / "healthy", tmp_path / "seeds")
    run("seeds/large", {"size": 2, "seed": 0}, loss=LOSS)
    with warns_once("differ in 'size'"):
        eventio.diff(tmp_path / "seeds", tmp_path / "healthy")


def test_a_golden_file(run, tmp_path):
    loss = 2 + 1 / np.arange(1, 10_001)
    loss[5001:5050] = math.nan
    curves = {"loss": loss, "single": np.float32([0.1, 0.2]), "lr": [1e-4, 1e-4]}
    eventio.save_golden(base := run("a", **curves), golden := tmp_path / "golden.json")
    saved = json.loads(golden.read_text())
    assert golden.stat().st_size < 6000 and saved["single"]["values"] == {"0": 0.1, "1": 0.2}
    assert [saved["loss"][x] for x in ("start_step", "end_step", "step_interval")] == [0, 9999, 100]
    assert (
        eventio.diff(golden, base) and eventio.diff(base, golden) and eventio.diff(golden, golden)
    )
    assert eventio.diff(golden, run("b", **curves | {"lr": [1e-4, 1.01e-4]})).tag == "lr"
    assert eventio.diff(golden, run("c", **curves | {"loss": changed(loss, 7, math.nan)})).step == 7
    assert not eventio.diff(golden, short := run("d", **curves | {"loss": loss[:9990]}))
    assert eventio.diff(golden, short, steps=range(5000))


def test_megatrons_own_files(shared, run):
    h100, gb200 = shared / "golden/h100.json", shared / "golden/gb200.json"
    result = eventio.diff(h100, gb200, tags="lm loss", rtol=1e-3)
    assert (result.tag, result.step) == ("lm loss", 2)
    assert eventio.diff(h100, gb200, rtol=3e-3)
    values = np.array(list(json.loads(h100.read_text())["lm loss"]["values"].values()))
    for offset in 4e-6, 2e-5:
        logs = run(str(offset), **{"lm loss": (values + offset, range(1, 26))})
        assert eventio.diff(h100, logs, tags="lm loss").passed == (offset < 5e-6)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_golden_file_as_an_editor_saves_it(run, tmp_path, encoding):
    eventio.save_golden(base := run("a", größe=LOSS), golden := tmp_path / "golden.json")
    golden.write_bytes(golden.read_text("utf-8").replace("\n", "\r\n").encode(encoding))
    assert eventio.diff(golden, base)


@pytest.mark.parametrize(
    ("data", "why"),
    [
        (b"", "it is empty"),
        (b'{"a": {"values": {"1": 2', "not valid JSON .*line 1"),
        (b"<<<<<<< HEAD", "not valid JSON"),
        (b'{"\xe9": 1}', "not valid JSON .*utf-8"),
        (b"[" * 100_000, "not valid JSON"),
        (b"[1]", "not an object"),
        (b'{"lr": 0.1}', "'lr' has no \"values\""),
        (b'{"a": {"values": {"one": 2}}}', "no step"),
        (b'{"a": {"values": {"1": null}}}', "no number"),
        (b'{"a": {"values": {"1": 2, "1": 3}}}', "comes twice"),
        (b'{"a": {"values": {"1": "nan"}}}', "no tag has a value"),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_a_file_that_is_no_golden_one(run, tmp_path, data, why):
    (tmp_path / "golden.json").write_bytes(data)
    with pytest.raises(eventio.InputError, match=f"golden.json is no golden file: .*{why}"):
        eventio.diff(tmp_path / "golden.json", run("a", loss=LOSS))


def test_the_command(run, cli, tmp_path):
    base, new = run("a", **{"lo|ss\x1b": LOSS}), run("b", **{"lo|ss\x1b": LOSS * 1.01})
    assert [cli("diff", base, x)[0] for x in (base, new, tmp_path / "nothing")] == [0, 1, 2]
    assert cli("diff", base, new, "--rtol", "lo*=0.02")[0] == 0
    assert cli("diff", base, new, "--rtol", "much")[0] == 2
    assert json.loads(cli("diff", base, new, "--json")[1])["step"] == 0
    assert r"| lo\|ss\\x1b | differs | 0 |" in cli("diff", base, new, "--format", "markdown")[1]
    assert "\x1b" not in cli("diff", base, new)[1]
    assert cli("diff", base, "--save", golden := tmp_path / "golden.json")[0] == 0
    assert [cli("diff", golden, x)[0] for x in (base, new)] == [0, 1]
    assert [cli("diff", x)[0] for x in (base, golden, tmp_path / "no.json")] == [0, 2, 2]


def test_the_picture(run, cli, tmp_path):
    pytest.importorskip("matplotlib")
    base, new = run("a", loss=LOSS), run("b", loss=changed(LOSS, slice(60, None), 3))
    above, below = eventio.diff(base, new).plot().axes
    assert [x.get_label() for x in above.lines][-1] == "they part at step 60"
    assert (
        below.lines[1].get_ydata().tolist() == (changed(LOSS, slice(60, None), 3) - LOSS).tolist()
    )
    assert cli("diff", base, new, "--output", tmp_path / "diff.png")[0] == 1
    assert (tmp_path / "diff.png").read_bytes().startswith(b"\x89PNG")
