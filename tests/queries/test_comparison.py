"""The results table."""

import csv
import io
import math
import statistics
import subprocess

import pytest

import eventio
from tests.support import table_of, tool

NAN = math.nan
STEPS = [0, 10, 20]


@pytest.fixture
def table():
    def run(accuracy, loss=(3, 2, 1)):
        test = [x / 2 for x in accuracy]
        return {"acc": (accuracy, STEPS), "loss": (loss, [0, 5, 20]), "test": (test, STEPS)}

    settings = {"a": (0.1, 0), "b": (0.1, 1), "c": (0.5, 0), "d": (0.5, 1)}
    return table_of(
        {name: {"lr": lr, "seed": seed} for name, (lr, seed) in settings.items()},
        a=run([1, 4, 2]),
        b=run([1, 2, 6]),
        c=run([1, 9, 0], [3, 2, NAN]),
        d=run([1, 3, 3]),
    )


def test_groups(table):
    low, high = table.compare(by="lr", maximize="acc").rows
    assert list(low.items())[:6] == [
        *(("group", "lr=0.1"), ("lr", 0.1), ("runs", 2)),
        *(("acc", 5), ("acc std", statistics.stdev([4, 6])), ("acc count", 2)),
    ]
    assert (high["loss"], high["loss count"], math.isnan(high["loss std"])) == (1, 1, True)
    assert "'c' diverged: 'loss' is not finite from step 20" in high["acc note"]
    assert low["acc note"] is None


def test_at_the_best_step(table):
    rows = table.compare(maximize="acc", at="acc").rows
    assert [(x["test"], x["test step"]) for x in rows] == [(2, 10), (3, 20), (4.5, 10), (1.5, 10)]
    assert (rows[0]["loss"], rows[0]["loss step"], rows[1]["loss note"]) == (2, 5, None)
    assert "earlier" in rows[0]["loss note"]
    late = table_of(a={"acc": ([2, 1], [0, 1]), "test": ([5], [1])}, b={"test": ([5], [1])})
    assert [x["test"] for x in late.compare(maximize="acc", at="acc").rows] == [None, None]


def test_the_mean_of_the_last(table):
    rows = table.compare(maximize="acc", last=2, sort_by="acc").rows
    assert [(x["run"], x["acc"]) for x in rows] == [("b", 4), ("a", 3), ("d", 3), ("c", 4.5)]
    assert "fewer than 4" in table.compare(last=4).rows[0]["acc note"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"at": "acc"}, "also minimize or maximize"),
        ({"at": "ac"}, "did you mean"),
        ({"last": 0}, "from 1 up"),
        ({"last": 2, "at": "acc", "maximize": "acc"}, "not both"),
        ({"by": "lr", "sort_by": "seed"}, "no tag or hyperparameter"),
    ],
)
def test_misuse(table, options, message):
    with pytest.raises(eventio.EventIOError, match=message):
        table.compare(**options)


def test_selecting(table):
    assert table.select(where={"lr": 0.1}).runs == ["a", "b"]
    assert table.select(where={"lr": [0.5, 7], "seed": lambda x: x > 0}).runs == ["d"]
    assert table.select(runs="[ac]", where=lambda x: x["lr"] > 0.2).hparams.keys() == {"c"}
    assert table.select(top=2, maximize="acc").runs == ["a", "b"]
    assert table.select(top=1, maximize="acc", by="lr", tags="loss").runs == ["a", "b"]
    with pytest.raises(eventio.UnknownNameError, match="'seed'"):
        table.select(where={"lr": 9, "sead": 0})
    with pytest.warns(eventio.NoMatchWarning, match=r"seed is 0 or 1"):
        assert not table.select(where={"seed": True})


def test_sub_runs_stay_apart_after_selecting():
    runs = {f"{seed}/{part}": ([1], [0]) for seed in "ab" for part in ("train", "val")}
    table = table_of({"a": {"lr": 1}, "b": {"lr": 1}}, **runs).select(runs="*/*").select(tags="y")
    assert list(table.reduce("lr").groups) == ["lr=1/train", "lr=1/val"]


def test_sorting_by_a_tag_that_is_not_shown(table):
    comparison = table.select(tags="test").compare(maximize="acc", sort_by="acc", at="acc")
    assert ([x["run"] for x in comparison.rows], "acc" in comparison.columns) == ([*"badc"], False)


def test_text_markdown_and_csv(table):
    comparison = table.select(tags=["acc", "loss"]).compare(by="lr", maximize="acc")
    note = "'c' diverged: 'loss' is not finite from step 20 on"
    assert str(comparison).splitlines() == [
        "group   runs         acc      loss",
        "lr=0.1     2   5.0 ± 1.4     1 ± 0",
        "lr=0.5     2  *6.0 ± 4.2  *1 (n=1)",
        f"* {note}",
        "Of each run, 'acc': the best value; 'loss': the last value.",
        "Cells are the mean ± standard deviation over a group's runs.",
    ]
    assert comparison.to_markdown(digits=0).splitlines()[2:6] == [
        "| lr=0.1 | 2 | **5 ± 1** | 1 ± 0 |",
        r"| lr=0.5 | 2 | \*6 ± 4 | \*1 (n=1) |",
        "",
        rf"\* {note}",
    ]
    first, _ = csv.DictReader(io.StringIO(comparison.to_csv()))
    assert float(first["acc std"]) == math.sqrt(2)


def test_a_wide_table_is_readable(shared):
    table = eventio.load_scalars(shared / "corpus/ray-rllib")
    text = str(table.compare())
    assert max(map(len, text.splitlines())) <= 120
    assert all(f"\n{tag} " in text for tag in table.tags)


@pytest.mark.full
def test_latex_compiles_whatever_the_names(tmp_path):
    names = ["[a]", "*b", r"\input{x} $&#%^~<|>", "x--y", "é β λ 損", "\x1b\n", '"!`']
    names += ["".join(map(chr, range(start, start + 16))) for start in range(0xA0, 0x400, 16)]
    runs = {name: {"a_b": ([-number], [0])} for number, name in enumerate(names)}
    runs["nan_run"] = {"a_b": ([NAN], [0])}
    latex = table_of(**runs).compare(maximize="a_b").to_latex()
    assert r"{[}a] & \textbf{0}" in latex
    document = rf"\documentclass{{article}}\begin{{document}}{latex}\end{{document}}"
    (tmp_path / "a.tex").write_text(document, encoding="utf-8")
    command = [tool("pdflatex", "texlive"), "-halt-on-error", "-interaction=nonstopmode", "a.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert not done.returncode, done.stdout[-600:]


SPIKY = {
    "spiky": {"gain": ([0, 90, 0, 0, 9, 9], range(6)), "other": (range(6), range(6))},
    "steady": {"gain": ([50] * 6, range(6)), "other": (range(6), range(6))},
}


def test_a_hidden_tag_is_smoothed_too():
    table = table_of(a={"y": ([0, 9, 0, 8, 8, 8], range(6)), "z": (range(6), range(6))}).smooth(0.5)
    rows = [x.compare(maximize="y", at="y").rows[0] for x in (table, table.select(tags="z"))]
    assert [row["z step"] for row in rows] == [5, 5]


def test_top_ranks_the_smoothed_runs(tmp_path, cli):
    table_of(**SPIKY).write(tmp_path / "in")
    options = "--max", "gain", "--smooth", 0.9, "--top", 1
    printed = cli("reduce", tmp_path / "in", "--output", tmp_path / "out", *options)[1]
    assert ("steady" in printed, "spiky" in printed) == (True, False)


def test_a_crashed_seed_is_marked_in_its_group():
    hparams = {run: {"lr": 1} for run in "abc"}
    table = table_of(hparams, a=([100], [1000]), b=([101], [980]), c=([7], [50]))
    assert table.compare(by="lr").rows[0]["y note"] == "'c' ends at step 50 of 1,000"


def test_a_lone_survivor_does_not_win():
    hparams = {run: {"lr": run < "c"} for run in "abcd"}
    table = table_of(hparams, a=([78], [9]), b=([NAN], [9]), c=([50], [9]), d=([54], [9]))
    assert "**52.0 ± 2.8**" in table.compare(by="lr", maximize="y").to_markdown()


@pytest.mark.parametrize("end", [[0] * 50, [9, 9.1] * 25, [NAN] * 50])
def test_a_diverged_training_never_wins(tmp_path, cli, end):
    falling = [2.5 + 8 / (1 + step) for step in range(100)]
    for name, (loss, acc) in {"sound": (falling, 0.5), "lost": (falling[:50] + end, 0.9)}.items():
        with eventio.SummaryWriter(tmp_path / name) as writer:
            writer.add_hparams({"lr": name})
            writer.add_series("train/loss", loss)
            writer.add_scalar("acc", acc, 10)
    table = eventio.load_scalars(tmp_path)
    for direction in {"minimize": "train/loss"}, {"maximize": "acc"}:
        for each in table, table.smooth(0.9):
            assert each.select(top=1, **direction).runs == ["sound"]
            assert each.select(top=1, by="lr", **direction).runs == ["sound"]
        comparison = table.compare(sort_by=next(iter(direction.values())), **direction)
        sound, lost = comparison.to_markdown().splitlines()[2:4]
        assert "sound" in sound and "**" in sound and "**" not in lost
        assert "diverged" in comparison.rows[1]["acc note"]
    assert table.compare(minimize="train/loss").rows[0]["train/loss"] > 2.5
    with pytest.warns(eventio.DivergenceWarning, match="'lost'"):
        assert table.select(top=2, maximize="acc").runs == ["sound"]
    _, out, error = cli("compare", tmp_path, "--tag", "acc", "--max", "acc", "--top", 2)
    assert "lost" not in out and "diverged" in error


def test_a_term_that_is_nan_does_not_disqualify():
    good = {
        "loss": ([3, 1], [0, 1]),
        "aux_loss": ([1, NAN], [0, 1]),
        "val_loss": ([NAN] * 2, [0, 1]),
    }
    table = table_of(good=good, other={"loss": ([3, 2], [0, 1])})
    assert table.select(top=1, minimize="loss").runs == ["good"]
