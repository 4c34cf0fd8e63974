"""Filters apply last, and say so when they match nothing."""

import re

import pytest

import eventio
from eventio import SummaryWriter
from tests.support import warns_once


@pytest.fixture
def logs(tmp_path):
    for run, rate in (("exp1", 0.1), ("exp2", 0.2)):
        with SummaryWriter(tmp_path / run) as writer:
            writer.add_hparams({"lr": rate}, run_name="1700000000.5" if run == "exp2" else None)
            writer.add_scalars("loss", {"train": 1.0, "val": 2.0}, 3)
            writer.add_text("note", "words", 3)
    return tmp_path


def test_a_filter_on_runs_keeps_inherited_hparams(logs):
    expected = {"exp1/loss_val": {"lr": 0.1}, "exp2/loss_val": {"lr": 0.2}}
    chosen = eventio.Logs(logs, runs="*_val")
    assert {name: run.hparams for name, run in chosen.items()} == expected
    assert eventio.load_hparams(logs, runs="*_val") == expected
    late = eventio.Logs(logs).scalars(runs="*_val")
    for table in (eventio.load_scalars(logs, runs="*_val"), chosen.scalars(), late):
        assert list(table.reduce("lr").groups) == ["lr=0.1/loss_val", "lr=0.2/loss_val"]
        assert [(row["run"], row["lr"]) for row in table.compare().rows] == [
            ("exp1", 0.1),
            ("exp2", 0.2),
        ]


READERS = {
    "load_scalars": eventio.load_scalars,
    "Logs": eventio.Logs,
    "scalars": lambda path, **filters: eventio.Logs(path).scalars(**filters),
    "read": lambda path, **filters: list(eventio.read(path, **filters)),
    "ls": eventio.ls,
}


@pytest.mark.parametrize("reader", READERS.values(), ids=READERS)
@pytest.mark.parametrize(
    ("filters", "cause"),
    [
        ({"tags": "los"}, "no tag 'los'; did you mean 'loss'?"),
        ({"tags": ["loss", re.compile("^los$")]}, "no tag '^los$'; did you mean 'loss'?"),
        ({"runs": "ex1", "tags": "loss"}, "no run 'ex1'; did you mean 'exp1'"),
        ({"runs": ["ex1", "exp2/*"], "tags": "los"}, "?; no tag 'los'"),
        ({"steps": range(9, 99)}, "no value lies within the given steps"),
    ],
)
def test_a_filter_that_matches_nothing(logs, reader, filters, cause):
    with warns_once(cause):
        reader(logs, **filters)


def test_a_tag_of_another_kind(logs, cli):
    with pytest.warns(eventio.NoMatchWarning, match="tag 'note' holds no scalar"):
        assert not eventio.load_scalars(logs, tags="note")
    code, out, err = cli("cat", logs, "--tag", "note", "--tag", "los")
    assert (code, len(out.splitlines()), "did you mean 'loss'" in err) == (0, 2, True)


@pytest.mark.parametrize("steps", ["-5:", ":-5"])
def test_steps_do_not_count_from_the_end(logs, cli, steps):
    code, out, err = cli("cat", logs, "--steps", steps)
    assert (code, out, "do not count from the end" in err) == (2, "", True)
    assert "words" in cli("cat", logs, "--steps", "-5:4")[1]


@pytest.mark.parametrize("command", ["ls", "cat", "check", "compare"])
def test_commands_take_several_paths(logs, cli, command):
    assert cli(command, logs / "exp2", logs / "exp1") == cli(command, logs)


def test_the_public_calls_behind_the_commands(logs, tmp_path_factory):
    (summary,) = eventio.ls(logs, runs="exp1", kinds="text")["exp1"]
    assert (summary.tag, summary.count, summary.max_step, summary.last) == ("note", 1, 3, "'words'")
    (path,) = (logs / "exp1").glob("*tfevents*")
    path.with_name(f"{path.name}.bak").write_bytes(path.read_bytes())
    report = eventio.check(logs)
    assert (report.files, report.damage, report.copies) == (7, [], {f"{path}.bak": str(path)})
    out = tmp_path_factory.mktemp("out")
    assert eventio.export(logs, out / "a.csv", runs="*_val").points == 2
    assert eventio.export([logs / "exp1", logs / "exp2"], out / "folder", kinds="text").files == 2
    assert (out / "folder/text/exp2/note/000003.md").read_text() == "words"
