"""`compare` against a baseline, and what its tables say."""

import numpy as np
import pytest

import eventio
from tests.support import table_of

SEEDS = {
    "adam": [432, 350, 510, 470, 398],
    "sgd": [265, 80, 470],
    "lion": [90, 120, 100, 95],
    "lone": [300],
}


@pytest.fixture
def table():
    runs = {f"{name}{n}": (name, x) for name, values in SEEDS.items() for n, x in enumerate(values)}
    curves = {run: ([0, x, x - 1], [0, 1, 2]) for run, (_, x) in runs.items()}
    return table_of({run: {"opt": name} for run, (name, _) in runs.items()}, **curves)


def test_against_scipy(table):
    stats = pytest.importorskip("scipy.stats")
    rows = {x["opt"]: x for x in table.compare(by="opt", baseline="opt=adam", maximize="y").rows}
    tests = {x: stats.ttest_ind(SEEDS[x], SEEDS["adam"], equal_var=False) for x in ("sgd", "lion")}
    holm = {"lion": 2 * tests["lion"].pvalue, "sgd": tests["sgd"].pvalue}
    for name, test in tests.items():
        expected = np.mean(SEEDS[name]) - 432, *test.confidence_interval(), holm[name]
        assert [rows[name][f"y {x}"] for x in ("diff", "low", "high", "p")] == pytest.approx(
            expected
        )
    assert (rows["lone"]["y diff"], rows["lone"]["y p"], rows["adam"]["y diff"]) == (
        -132,
        None,
        None,
    )


def test_the_table_says_what_is_established(table):
    text = str(table.compare(by="opt", baseline="adam", maximize="y"))
    assert "y: opt=lion is worse than opt=adam (p = " in text
    assert "no difference between opt=sgd and opt=adam is established (p = 0.29); 3 seeds" in text
    assert "too few seeds to tell opt=lone from opt=adam" in text


def test_bold_marks_each_group_that_is_not_clearly_worse(table):
    lines = table.compare(by="opt", maximize="y").to_markdown().splitlines()
    assert [x.split()[1] for x in lines if "**" in x] == ["opt=adam", "opt=lone", "opt=sgd"]
    assert any("each that is not clearly worse" in line for line in lines)


@pytest.mark.parametrize("form", ["__str__", "to_markdown", "to_latex", "_repr_html_"])
def test_each_format_says_which_value_a_cell_is(table, form):
    def shown(**options):
        return getattr(table.compare(**options), form)()

    assert "the last value" in shown() and "best" not in shown()
    assert "the best value" in shown(maximize="y") and "last" not in shown(maximize="y")
    assert "the mean of the last 2 values" in shown(last=2)
    assert "deviation" in shown(by="opt") and "deviation" not in shown()


def test_a_baseline_is_a_group(table):
    with pytest.raises(eventio.InputError, match="also give by"):
        table.compare(baseline="adam0")
    with pytest.raises(eventio.UnknownNameError, match="opt=adam"):
        table.compare(by="opt", baseline="lr=adam")


def test_the_command(cli, sweep):
    options = "--by", "lr", "--baseline", "lr=1e-2", "--min", "val/loss"
    assert "diff is against lr=0.01" in cli("compare", sweep, *options)[1]
    _, out, err = cli("compare", sweep, *options, "--format", "csv")
    assert '"val/loss p"' in out and "'val/loss': the best value" in err
