"""Text that fits a few screens, and says what it has left out."""

import json
import math

import pytest

import eventio
from eventio.showing.families import fold, in_a_few_words
from tests.support import NAME, record, scalar, write_log


def write(folder, curves, **settings):
    with eventio.SummaryWriter(folder) as writer:
        if settings:
            writer.add_hparams(settings)
        for tag, values in curves.items():
            writer.add_series(tag, values)


def line_with(text, words):
    (line,) = (line for line in text.splitlines() if words in line)
    return line.split()


@pytest.fixture(scope="module")
def deep(tmp_path_factory):
    """Two trainings of a model with 60 layers, of which one ends in NaN in the second."""
    folder = tmp_path_factory.mktemp("deep")
    for run in range(2):
        curves = {f"layers.{n}.norm": [0, n + run] for n in range(60)}
        curves |= {f"parameters/weight_rms/{x}.bias": [1, 1] for x in "abcdef"}
        curves |= {"system/cpu/percent": [5, 5], "val/loss": [2, 1 + run / 2]}
        write(folder / str(run), curves | ({"layers.7.norm": [0, math.nan]} if run else {}))
    return folder


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    """45 trainings with 10 settings, of which the last has diverged, and one of another task."""
    folder = tmp_path_factory.mktemp("many")
    for run in range(45):
        loss = [50, math.nan if run == 44 else run]
        write(folder / f"r{run}", {"loss": loss}, **dict.fromkeys("abcdefghij", run), same=1)
    write(folder / "other", {"reward": [1, 2]}, same=1)
    return folder


def labels(tags, most):
    return [family.label for family in fold(tags, most, str)]


def test_tags_are_folded_only_as_far_as_needed():
    tags = ["top1", "top5", *(f"a/{x}/{n}" for x in "xy" for n in range(4))]
    assert labels(tags, 10) == tags
    assert labels(tags, 4) == ["top1", "top5", "a/x/* (4 tags)", "a/y/* (4 tags)"]
    assert labels(tags, 3) == ["top1", "top5", "a/* (8 tags)"]
    assert in_a_few_words("abcdef") == "a, b, c, d and 2 more"


def test_the_name_of_a_family_selects_its_members(tmp_path):
    tags = [f"w[{n}]?" for n in range(5)]
    write(tmp_path, {tag: [1] for tag in [*tags, "w1x"]})
    (family,) = fold(tags, 1, str)
    assert eventio.load_scalars(tmp_path, tags=family.name).tags == tags


def test_ls_folds_families_and_keeps_nan_apart(cli, deep):
    out = cli("ls", deep / "1")[1]
    assert out.splitlines()[2].split()[0] == "val/loss"
    assert line_with(out, "layers.*.norm (59 tags)")[-3:] == ["1", "to", "60"]
    assert line_with(out, "layers.7.norm")[-1] == "nan"
    assert "parameters/weight_rms/* (6 tags)" in out and "--all" in out
    for option in ["--all"], ["--tag", "layers.*.norm"]:
        whole = cli("ls", deep / "1", *option)[1]
        assert whole.count(".norm") == 60 and "--all" not in whole


def test_ls_leaves_out_runs_but_none_that_ends_in_nan(cli, many):
    out = cli("ls", many)[1]
    assert "run r44" in out and "run r43" not in out and "Not listed: 25 runs" in out
    assert "run r43" in cli("ls", many, "--run", "r*")[1]


def test_ls_has_a_line_for_each_training(cli, many):
    out = cli("ls", many, "--summary")[1]
    assert len(out.splitlines()) == 47 and "diverged" in line_with(out, "r44")
    rows = json.loads(cli("ls", many, "--summary", "--json")[1])
    assert rows[0] == {
        "run": "other",
        "state": "finished",
        "step": 1,
        "tags": {"hparams": 1, "scalar": 1},
        "metrics": {"reward": 2},
        "diverged": None,
    }
    assert "'loss'" in eventio.summarize_trainings(many)[-1].diverged


def test_compare_shows_results_and_names_the_rest(cli, deep):
    out = cli("compare", deep)[1]
    assert out.splitlines()[0].split() == ["run", "val/loss"]
    assert "layers.*.norm (60 tags)" in out and "not shown: layers.7.norm in '1'" in out
    assert "layers.9.norm" in cli("compare", deep, "--sort", "layers.9.norm")[1].splitlines()[0]
    for option in "--all", "--format=csv", "--format=markdown", "--format=latex", "--tag=layers*":
        assert "layers.59.norm" in cli("compare", deep, option)[1]


def test_compare_cuts_rows_and_settings_but_keeps_what_diverged(cli, many):
    out = cli("compare", many, "--tag", "loss", "--sort", "j")[1]
    assert out.splitlines()[0].split() == ["run", *"abcdej", "loss"]
    assert "'r44' diverged" in out and "14 further runs" in out and "4 settings" in out
    assert "1 run with none of these tags: 'other'" in out
    assert "r43" in cli("compare", many, "--min", "loss", "--top", 44)[1]


def test_compare_as_json_leaves_out_nothing_but_nulls(cli, many):
    short, whole = (json.loads(cli("compare", many, "--json", *x)[1]) for x in ([], ["--all"]))
    assert short[0] == {"run": "other", "reward": 2, "reward step": 1}
    assert [dict.fromkeys(whole[0]) | row for row in short] == whole


def test_columns_choose_the_settings(cli, many):
    out = cli("compare", many, "--columns", "same,[ab]", "--tag", "loss")[1]
    assert out.splitlines()[0].split() == ["run", "same", "a", "b", "loss"]
    assert "no hyperparameter 'sane'; did you mean" in cli("compare", many, "--columns", "sane")[2]
    table = eventio.load_scalars(many, runs=["r1", "r2"])
    assert table.compare(by="same", columns="a").rows[0]["a"] == "1, 2"


def test_diff_folds_by_verdict_and_gives_a_family_no_value(cli, deep):
    code, out, _ = cli("diff", deep / "0", deep / "1")
    assert code == 1 and len(out.splitlines()) < 20
    assert line_with(out, "layers.*.norm")[3:6] == ["differs", "1", "118"]
    assert line_with(out, "layers.7.norm  ")[1:3] == ["not", "finite"]
    for option in "--all", "--tag=layers*":
        assert "layers.59.norm" in cli("diff", deep / "0", deep / "1", option)[1]


def test_status_lists_those_in_trouble_and_counts_the_rest(cli, many):
    out = cli("status", many)[1]
    assert out.splitlines()[1].startswith("r44") and "6 not shown; --all shows them" in out
    assert "not shown" not in cli("status", many, "--all")[1]


def test_check_names_every_damaged_file(cli, tmp_path):
    good = record(scalar("loss", 0, 1).SerializeToString())
    bad = good[:-1] + bytes([good[-1] ^ 1])
    for name, places in ("a", 9), ("b", 1):
        write_log(tmp_path / name, [])
        (tmp_path / name / NAME).write_bytes((good + bad) * places + good)
    code, out, _ = cli("check", tmp_path)
    assert (code, out.count("skipped")) == (1, 6) and "damage in 4 more places" in out
    assert cli("check", tmp_path, "--all")[1].count("skipped") == 10


def test_plot_draws_the_metrics_and_what_ends_in_nan(cli, deep):
    pytest.importorskip("plotext")
    _, out, err = cli("plot", deep)
    assert "val/loss" in out and "layers.7.norm" in out and "drawing 6 of 68 tags" in err


def test_export_to_stdout(cli, deep, tmp_path):
    for suffix, options in ("csv", []), ("jsonl", ["--json"]):
        eventio.export(deep, file := tmp_path / f"all.{suffix}")
        assert cli("export", deep, "-o", "-", *options) == (0, file.read_text(), "")
    assert cli("export", deep, "-o", tmp_path / "new.csv", "--json")[0] == 2


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--sort", "score"], ["a", "b"]),
        (["--sort", "score", "--reverse"], ["c", "b"]),
        (["--max", "score", "--reverse"], ["b", "c"]),
    ],
)
def test_which_rows_are_the_top(tmp_path, cli, options, expected):
    for score, name in enumerate("abc"):
        with eventio.SummaryWriter(tmp_path / name) as writer:
            writer.add_scalar("score", score, 0)
    rows = json.loads(cli("compare", tmp_path, "--top", 2, "--json", *options)[1])
    assert [row["run"] for row in rows] == expected


def test_settings_with_a_comma_between_them(sweep, cli):
    assert "repeat --by" in cli("compare", sweep, "--by", "lr,seed")[2]
