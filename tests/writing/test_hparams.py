import argparse
import dataclasses
import enum
import math
import pathlib

import numpy as np
import pytest
from hypothesis import strategies as st

import eventio
from eventio import SummaryWriter
from tests.support import examples, warns_once


class Mode(enum.IntEnum):
    FAST = 1


@dataclasses.dataclass
class Model:
    depth: int
    options: argparse.Namespace


def typed(values):
    return {name: (type(value), repr(value)) for name, value in values.items()}


def test_flattening(writer, tmp_path):
    writer.add_hparams(
        {
            "model": Model(12, argparse.Namespace(bias=False)),
            "sizes": [1, 2], "none": None, "path": pathlib.PurePosixPath("/a/b"), "mode": Mode.FAST,
            "lr": np.float32(0.1), "n": np.int8(3), "seed": np.uint64(2**64 - 1), "decay": 1.0,
            "clip": math.inf, "empty": {}, "loss": math.sqrt, "digits": "12",
        }
    )  # fmt: skip
    expected = {
        "model/depth": 12, "model/options/bias": False, "sizes": "[1, 2]", "none": "None",
        "path": "/a/b", "mode": "Mode.FAST", "lr": 0.1, "n": 3, "seed": 2**64 - 1, "decay": 1.0,
        "clip": math.inf, "empty": "{}", "loss": "math.sqrt", "digits": "12",
    }  # fmt: skip
    assert typed(eventio.load_hparams(tmp_path)["."]) == typed(expected)


@examples(
    st.dictionaries(st.text(), st.booleans() | st.integers() | st.floats() | st.text()),
    core=20,
    full=100,
)
def test_round_trip_and_resuming_with_the_same_values(tmp_path_factory, values):
    folder = tmp_path_factory.mktemp("log")
    for _ in range(2):
        with SummaryWriter(folder) as writer:
            writer.add_hparams(values, {"score": 0.1})
    settings, score = eventio.read(folder)
    assert (typed(settings.values), score.tag) == (typed(values), "score")


def test_colliding_keys(writer):
    with pytest.raises(eventio.InputError, match="'a/b'"):
        writer.add_hparams({"a/b": 1, "a": {"b": 2}})


def test_loop_of_calls_gives_a_row_each(writer, tmp_path):
    for number in range(3):
        writer.add_hparams({"n": number}, {"acc": number})
    writer.add_hparams({"n": 3}, {"acc": 3}, name="named")
    table = eventio.load_scalars(tmp_path)
    assert {x["n"]: table[run, "acc"].values.tolist() for run, x in table.hparams.items()} == {
        n: [n] for n in range(4)
    }
    assert (table.hparams["."], table.hparams["named"]) == ({"n": 0}, {"n": 3})


@pytest.mark.parametrize("metrics", [None, {"best": 1}])
@pytest.mark.parametrize("at_the_end", [False, True])
def test_a_resumed_run_with_a_changed_setting_stays_one(tmp_path, metrics, at_the_end):
    def attempt(checkpoint, steps):
        with SummaryWriter(tmp_path / "seed") as writer:
            calls = [
                lambda: writer.add_hparams({"lr": 1, "from": checkpoint}, metrics),
                lambda: writer.add_series("loss", steps, steps),
            ]
            for call in reversed(calls) if at_the_end else calls:
                call()

    attempt("", [0, 1])
    logs = eventio.Logs(tmp_path)
    with warns_once("from='a.pt'"):
        attempt("a.pt", [2, 3])
    attempt("a.pt", [4, 5])
    table = eventio.load_scalars(tmp_path)
    assert (table.hparams, table.runs) == ({"seed": {"from": "a.pt", "lr": 1}}, ["seed"])
    assert (len(table.compare().rows), table.reduce("lr").groups) == (1, {"lr=1": ["seed"]})
    assert (logs.refresh(), logs["seed"].hparams) == (["seed"], table.hparams["seed"])
    assert [x.values["from"] for x in eventio.read(tmp_path, kinds="hparams")] == ["", "a.pt"]


@pytest.mark.parametrize("steps", [[], [0, 1]])
@pytest.mark.filterwarnings("ignore::eventio.RestartWarning")
def test_trials_with_a_writer_each_stay_apart(tmp_path, steps):
    def trial(lr):
        with SummaryWriter(tmp_path) as writer:
            writer.add_series("loss", steps, steps)
            writer.add_hparams({"lr": lr}, {"acc": lr})

    trial(1)
    for _ in range(2):
        with warns_once("sub-run"):
            trial(2)
    rows = eventio.load_scalars(tmp_path).compare().rows
    assert [(x["lr"], x["acc"]) for x in rows] == [(1, 1), (2, 2)]


@pytest.mark.parametrize("resumed", [False, True])
def test_a_later_call_adds_keys(writer, tmp_path, resumed):
    writer.add_hparams({"lr": 1}, {"best": 1})
    writer.add_scalar("loss", 1.0, 0)
    writer = SummaryWriter(tmp_path) if resumed else writer
    writer.add_hparams({"lr": 1, "test_size": 4}, {"recall": 0.5})
    writer.add_hparams({"gpu": "a"})
    writer.add_hparams({"lr": 1}, {"best": 2})
    assert eventio.load_hparams(tmp_path) == {".": {"gpu": "a", "lr": 1, "test_size": 4}}
    assert curves(tmp_path) == {(".", "best"): [1, 2], (".", "loss"): [1], (".", "recall"): [0.5]}


def test_added_keys_go_to_the_latest_trial_and_an_ablation_is_a_trial(writer, tmp_path):
    for number, values in enumerate([{"lr": 1, "decay": 1}, {"lr": 1}, {"lr": 2}]):
        writer.add_hparams(values, {"acc": number})
        writer.add_hparams({"test_size": 4}, {"recall": number})
    writer.add_hparams({"lr": 1, "decay": 1}, {"acc": 7})
    rows = eventio.load_scalars(tmp_path).compare().rows
    assert sorted((x["acc"], x["recall"], x["lr"], x["decay"]) for x in rows) == [
        (1, 1, 1, None),
        (2, 2, 2, None),
        (7, 0, 1, 1),
    ]


@pytest.mark.parametrize("resumed", [False, True])
def test_metric_adds_no_false_point(writer, tmp_path, resumed):
    writer.add_scalar("acc", 0.5, 10)
    (SummaryWriter(tmp_path) if resumed else writer).add_hparams({"lr": 1}, {"acc": 0.75, "new": 1})
    table = eventio.load_scalars(tmp_path)
    assert {tag: x.values.tolist() for (_, tag), x in table.items()} == {
        "acc": [0.5],
        "hparams/acc": [0.75],
        "new": [1],
    }


@pytest.mark.parametrize("hparams_first", [False, True])
def test_huge_step_warns(writer, hparams_first):
    calls = [lambda: writer.add_hparams({"a": 1}), lambda: writer.add_scalar("x", 1.0, 2**31)]
    with warns_once("2**31"):
        for call in calls if hparams_first else reversed(calls):
            call()
        writer.log({"y": 1.0}, 2**32)


@pytest.mark.parametrize("name", [".", "./", None])
def test_torchs_names_for_the_run_itself(writer, tmp_path, name):
    writer.add_hparams({"a": 1}, run_name=name or writer.log_dir)
    assert eventio.load_hparams(tmp_path) == {".": {"a": 1}}


def test_text_is_whole_and_stable_and_true_is_not_one(writer, tmp_path):
    for number in (1, 1.0, True):
        writer.add_hparams({"n": number, "mixed": [np.arange(100), object(), (3,), {"b", "a"}]})
    first, second = eventio.load_hparams(tmp_path).values()
    assert first["mixed"] == f"[{list(range(100))}, <object object>, (3,), {{'a', 'b'}}]"
    assert second["n"] is True


def test_a_large_array_is_described(writer, tmp_path):
    for last in (0, 0, 1):
        writer.add_hparams({"a": np.append(np.zeros(10**5), last), "b": [np.zeros((20, 20))]})
    first, second = eventio.load_hparams(tmp_path).values()
    assert first["a"].startswith("<float64 array of shape (100001,)")
    assert (first["a"] != second["a"], len(first["b"]) < 80) == (True, True)


def test_any_object_is_taken(writer, tmp_path):
    def fail(*arguments, **options):
        raise KeyError("broken")

    class Unresolved(dict):
        __iter__ = items = keys = __str__ = fail

    values = {
        name: type(name, (), {method: fail})()
        for name, method in {"mute": "__str__", "lazy": "__array__", "odd": "__getattr__"}.items()
    }
    values |= {"vast": 10**5000, "unresolved": Unresolved(a=1), "ring": {"n": 1}}
    values["ring"]["again"] = values["ring"]
    writer.add_hparams(values)
    assert eventio.load_hparams(tmp_path)["."] == {
        "mute": "<mute>", "lazy": "<lazy>", "odd": "<odd>", "vast": "<int>",
        "unresolved": "<Unresolved>", "ring/n": 1, "ring/again": "{'n': 1, 'again': {...}}",
    }  # fmt: skip


def curves(folder):
    return {key: x.values.tolist() for key, x in eventio.load_scalars(folder).items()}


@pytest.mark.parametrize("resumed", [False, True])
def test_a_newer_metric_updates_it_until_it_is_a_curve(writer, tmp_path, resumed):
    def next_writer():
        return SummaryWriter(tmp_path) if resumed else writer

    for best in (0.75, 0.5, 0.5, 0.25):
        next_writer().add_hparams({"lr": 1}, {"best": best})
    assert curves(tmp_path) == {(".", "best"): [0.75, 0.5, 0.25]}
    next_writer().add_scalar("best", 2.0, 9)
    for best in (3, 4):
        next_writer().add_hparams({"lr": 1}, {"best": best})
    assert curves(tmp_path) == {(".", "best"): [0.75, 0.5, 0.25, 2], (".", "hparams/best"): [3, 4]}


def test_trials_list_in_the_order_they_were_logged(tmp_path):
    rates = [7, 3, 11, 1, 9, 5, 12, 2, 10, 4, 8, 6]
    for some in (rates[:8], [7, *rates[5:]]):
        with SummaryWriter(tmp_path) as writer:
            for lr in some:
                writer.add_hparams({"lr": lr}, {"acc": lr})
    assert [x["lr"] for x in eventio.load_scalars(tmp_path).compare().rows] == rates
    assert sorted(x.name for x in tmp_path.glob("hp*")) == list(eventio.load_hparams(tmp_path))[1:]


@pytest.mark.parametrize("step", [None, 10])
def test_a_purged_metric_is_written_again(tmp_path, step):
    for purge_step in (None, 0):
        SummaryWriter(tmp_path, purge_step=purge_step).add_hparams({"a": 1}, {"acc": 1}, step=step)
    assert curves(tmp_path) == {(".", "acc"): [1]}


def test_an_equal_metric_at_a_new_step_is_kept(writer, tmp_path):
    for step in (0, 1, 1, 2):
        writer.add_hparams({"a": 1}, {"acc": 1}, step=step)
    assert eventio.load_scalars(tmp_path)[".", "acc"].steps.tolist() == [0, 1, 2]


def test_further_keys_with_a_new_score_are_told_of(writer, tmp_path):
    writer.add_hparams({"lr": 1}, {"acc": -1})
    writer.add_hparams({"seed": 1}, {"acc": 0.5})
    writer.add_hparams({}, {"acc": 0.75})
    with warns_once("run_name"):
        writer.add_hparams({"lr": 1, "dropout": 0.5}, {"acc": 1})
    assert curves(tmp_path) == {(".", "acc"): [-1, 0.5, 0.75, 1]}


@pytest.mark.filterwarnings("ignore:the run already has other hparams")
@pytest.mark.parametrize("own_curve", [False, True])
def test_trials_that_announce_themselves_or_have_their_own_tags(tmp_path, own_curve):
    for lr in (1, 2, 3):
        with SummaryWriter(tmp_path) as writer:
            writer.add_scalar(f"loss{lr}", 1) if own_curve else writer.add_hparams({"lr": lr})
            writer.add_hparams({"lr": lr}, {"acc": lr})
    rows = eventio.load_scalars(tmp_path).compare().rows
    assert [(x["lr"], x["acc"]) for x in rows] == [(1, 1), (2, 2), (3, 3)]
