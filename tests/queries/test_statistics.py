"""Aligning runs, and their spread, against NumPy and SciPy."""

import math
import warnings

import numpy as np
import pytest
from hypothesis import strategies as st

import eventio
from eventio import SummaryWriter
from eventio.queries import student
from tests.support import examples, table_of, warns_once

NAN = math.nan


def test_seeds_that_log_at_different_steps():
    table = table_of(low=([0] * 50, range(0, 100, 2)), high=([100] * 50, range(1, 100, 2)))
    for grid in (None, 20, [10, 50.5, 90]):
        result = table.reduce(grid=grid)["all", "y"]
        assert (set(result.mean), set(result.count), set(result.std.round(1))) == (
            {50},
            {2},
            {70.7},
        )


def test_runs_that_only_begin_or_end_elsewhere_are_aligned():
    table = table_of(a=([1, 1, 1], [0, 5, 7]), b=([1, 1], [0, 5]), c=([1, 1], [7, 9]))
    assert table.reduce()["all", "y"].count.tolist() == [2, 2, 2, 1]


def test_nothing_beyond_the_ends_or_next_to_a_nan():
    table = table_of(a=([0, 10, NAN, 30, math.inf, math.inf], range(0, 60, 10)))
    result = table.reduce(grid=[-1, 0, 2.5, 10, 11, 20, 29, 30, 45, 50, 50.5])["all", "y"]
    expected = [NAN, 0, 2.5, 10, NAN, NAN, NAN, 30, math.inf, math.inf, NAN]
    np.testing.assert_array_equal(result.mean, expected)
    assert result.count.tolist() == [int(x == x) for x in expected]


@examples(st.integers(0, 999), st.integers(1, 9), st.floats(0, 1), core=20, full=100)
def test_against_numpy_and_scipy(seed, runs, q):
    stats = pytest.importorskip("scipy.stats")
    rng = np.random.default_rng(seed)
    curves = {
        f"run{n}": (rng.normal(size=9), np.sort(rng.choice(99, 9, replace=False)))
        for n in range(runs)
    }
    result = table_of(**curves).reduce(grid=17)["all", "y"]
    matrix = np.array([np.interp(result.x, x, y, NAN, NAN) for y, x in curves.values()])
    columns = result.mean, result.std, result.sem, result.iqm, result.quantile(q)
    for found, values in zip(
        np.column_stack([*columns, *result.interval(0.9)]), matrix.T, strict=True
    ):
        values = values[~np.isnan(values)]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of one run, or none
            mean, sem = values.mean(), stats.sem(values)
            expected = mean, values.std(ddof=1), sem, stats.trim_mean(values, 0.25)
            expected += (
                np.nanquantile([*values, NAN], q),
                *stats.t.interval(0.9, len(values) - 1, mean, sem),
            )
        np.testing.assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize("tags", [None, "val"])
def test_time_is_each_runs_own_without_its_gaps(tmp_path, tags):
    for run, start in {"a": 1.7e9, "b": 1.8e9}.items():
        for attempt in range(2 if run == "a" else 1):
            with SummaryWriter(tmp_path / run) as writer:
                steps = np.arange(3) + 3 * attempt
                times = start + 9999 * attempt + np.array([0, 60, 120])
                writer.add_series("train", steps, steps, times)
                writer.add_series("val", steps[1:] + 10 * (run == "b"), steps[1:], times[1:])
    result = eventio.load_scalars(tmp_path, tags=tags).reduce(x="time", grid=[0, 60, 180, 240])
    np.testing.assert_array_equal(result["all", "val"].mean, [NAN, 6, 4, 5])


def test_a_tag_as_x_survives_selecting_and_smoothing(tmp_path):
    for batch in (2, 4):
        with SummaryWriter(tmp_path / str(batch)) as writer:
            writer.add_series("tokens", [0, 8 * batch], [0, 8])
            writer.add_series("loss", np.arange(10) * batch)
            writer.add_series("lr", [2, 1], [0, 8])
    SummaryWriter(tmp_path / "bare").add_scalar("loss", 0)
    table = eventio.load_scalars(tmp_path)
    with warns_once("'bare'"):
        result = table.smooth(0).reduce(x="tokens", grid=[3, 16, 32])["all", "loss"]
    assert (result.mean.tolist(), result.count.tolist()) == ([3, 16, 32], [2, 2, 1])
    with warns_once("'bare'"):
        assert table.smooth(0.9).reduce(x="tokens")["all", "loss"].x[-1] == 32
    with pytest.raises(eventio.InputError, match="backwards"), warns_once("'bare'"):
        table.reduce(x="lr")
    with pytest.raises(eventio.UnknownNameError, match="'tokens'"):
        table.reduce(x="token")


@pytest.mark.parametrize("grid", [1, 0.5, [], [2, 1], [NAN], "200", [[1]], True])
def test_a_bad_grid(grid):
    with pytest.raises(eventio.InputError, match="grid is"):
        table_of(a=([1], [0])).reduce(grid=grid)


def test_bands_are_written_as_margin_charts(tmp_path):
    reduction = table_of(a=([1, 1], [0, 1]), b=([3], [0])).reduce()
    reduction.write(tmp_path / "out", ["iqm", "sem"], band="sem")
    table = eventio.load_scalars(tmp_path / "out")
    (charts,) = eventio.read(tmp_path / "out", kinds="custom_scalars")
    style, tags = charts.layout["mean ± standard error"]["y"]
    assert [table[charts.run, tag].values.tolist() for tag in tags] == [[2, 1], [1, 1], [3, 1]]
    assert (style, table["all/iqm", "y"].values.tolist()) == ("Margin", [2, 1])


def test_each_written_step_gets_the_nearest_position(tmp_path):
    epochs = np.arange(9) / 4
    table = table_of(a={"y": (epochs * 10, range(9)), "epoch": (epochs, range(9))})
    with warns_once("left out"):
        table.reduce(x="epoch").write(tmp_path, "mean")
    assert eventio.load_scalars(tmp_path)["all/mean", "y"].values.tolist() == [0, 10, 20]


@pytest.mark.parametrize("length", [3, 20_000])
def test_tags_that_are_reduced_together_give_what_pandas_does(length):
    pandas, random = pytest.importorskip("pandas"), np.random.default_rng(0)
    curves = []
    for run in range(3):
        for tag, steps in {
            "same": np.arange(length),
            "with nan": np.arange(length),
            "ragged": np.arange(run % 2, length - run // 2),
            "shifted": np.arange(length) + run,
            "backwards": np.arange(length)[::-1],
        }.items():
            values = random.normal(size=len(steps))
            values[: 2 * (tag == "with nan" and run == 1)] = np.nan
            curves.append(eventio.Series(str(run), tag, steps, values, steps + 10.0 * run))
    table = eventio.ScalarTable(curves, {}, 0)
    reduction, frame = table.reduce(), table.to_pandas()
    for tag in table.tags:
        ours, theirs = reduction["all", tag], frame[frame.tag == tag].groupby("step")
        names = ["mean", "std", "min", "max", "median", "count"]
        expected = pandas.concat(
            [theirs.value.agg(names), theirs.value.quantile(0.25), theirs.wall_time.mean()], axis=1
        )
        found = [
            ours.steps,
            *(getattr(ours, x) for x in names),
            ours.quantile(0.25),
            ours.wall_times,
        ]
        np.testing.assert_allclose(np.transpose(found), expected.reset_index(), atol=1e-12)


@pytest.mark.parametrize("freedom", [1, 2, 2.7, 9, 100, 100_000])
def test_students_t_against_scipy(freedom):
    t = pytest.importorskip("scipy.stats").t(freedom)
    for confidence in 0.01, 0.5, 0.95, 0.999:
        expected = t.ppf((1 + confidence) / 2)
        assert student.critical_value(confidence, freedom) == pytest.approx(expected, rel=1e-8)
    for value in 0, 0.3, -2, 30:
        assert student.two_sided_p(value, freedom) == pytest.approx(2 * t.sf(abs(value)), rel=1e-8)


def test_students_t_at_its_edges():
    assert student.two_sided_p(np.inf, 3) == 0
    assert np.isnan([student.two_sided_p(1, 0), student.two_sided_p(np.nan, 3)]).all()
