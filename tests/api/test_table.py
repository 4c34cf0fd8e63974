import math
import re
import runpy
import statistics

import numpy as np
import pytest
from hypothesis import given, strategies as st

import eventio
from eventio import Series, SummaryWriter
from tests.support import ROOT, python, warns_once


@pytest.fixture(scope="module")
def truth():
    """The sweep's curves, from the training itself and not from any log."""
    training = runpy.run_path(ROOT / "samples/sweep.py")["training"]
    return {
        (lr, seed): {
            step: float(np.float32(metrics["val/loss"]))
            for step, metrics in training(lr, seed, 120 if (lr, seed) == (0.05, 4) else 200)
            if "val/loss" in metrics
        }
        for lr in (0.01, 0.05)
        for seed in range(5)
    }


@pytest.fixture
def small(tmp_path):
    with SummaryWriter(tmp_path / "a") as writer:
        writer.add_hparams({"lr": 0.5, "n": 2, "on": True, "step": "x", "seed": 2**64 - 1})
        writer.add_series("loss", [1, 2, 3], [0, 1, 1], 5.0)
        writer.add_series("step", [math.nan], [1], 6.0)
    SummaryWriter(tmp_path / "b").add_series("loss", [4], [7], 7.0)
    return eventio.load_scalars(tmp_path)


def series_of(values):
    steps = np.arange(len(values))
    return Series(".", "a", steps, np.array(values, float), steps * 1.0)


def test_lookup(small):
    series = small["a", "loss"]
    assert (small.runs, small.tags) == (["a", "b"], ["loss", "step"])
    assert [x.dtype for x in (series.steps, series.values, series.wall_times)] == [
        np.int64,
        float,
        float,
    ]
    with pytest.raises(KeyError, match="did you mean 'loss'"):
        small["a", "los"]


def records(frame):
    """Plain rows, with None for what is missing and "nan" for NaN."""
    if hasattr(frame, "iloc"):
        rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
    else:
        rows = frame.to_pylist() if hasattr(frame, "to_pylist") else frame.to_dicts()
    return [tuple("nan" if cell != cell else cell for cell in row.values()) for row in rows]


@pytest.mark.parametrize(
    ("package", "method"),
    [("pandas", "to_pandas"), ("polars", "to_polars"), ("pyarrow", "to_arrow")],
)
def test_dataframes(small, tmp_path, package, method):
    pytest.importorskip(package)
    convert, nan = getattr(small, method), None if package == "pandas" else "nan"
    assert records(convert())[2:] == [
        ("a", "loss", 1, 5, 3),
        ("a", "step", 1, 6, nan),
        ("b", "loss", 7, 7, 4),
    ]
    wide = convert(wide=True, hparams=True)
    names = ["run", "step", "loss", "tags/step", "lr", "n", "on", "seed", "hparams/step"]
    assert list(getattr(wide, "column_names", wide.columns)) == names
    settings = 0.5, 2, True, 2**64 - 1, "x"
    assert records(wide) == [
        ("a", 0, 1, None, *settings),
        ("a", 1, 3, nan, *settings),
        ("b", 7, 4, *[None] * 6),
    ]
    for column in (convert()["run"], convert()["tag"]):
        assert re.match(
            "categor|dictionary", str(getattr(column, "dtype", None) or column.type).lower()
        )
    for result in (small.reduce(), small.compare(), eventio.load_scalars(tmp_path, tags=[])):
        assert len(getattr(result, method)()) == {"Reduction": 4, "Comparison": 2}.get(
            type(result).__name__, 0
        )


def test_missing_extra_is_named(small, tmp_path):
    code = "sys.modules['polars'] = None; eventio.load_scalars(args[0]).to_polars()"
    assert "[polars] extra" in python(code, tmp_path, check=False).stderr


@given(st.lists(st.floats(-1e6, 1e6) | st.sampled_from([math.nan, math.inf])), st.floats(0, 0.999))
def test_smoothing_is_tensorboards(values, weight):
    expected, average, count = [], 0, 0
    for value in values:
        if math.isfinite(value):
            average, count = average * weight + (1 - weight) * value, count + 1
        expected.append(average / (1 - weight**count) if math.isfinite(value) else value)
    np.testing.assert_allclose(series_of(values).smooth(weight).values, expected, 1e-9, 1e-6)


@given(st.lists(st.floats(), min_size=1, max_size=200), st.integers(4, 30))
def test_thinning_keeps_ends_and_extremes(values, limit):
    whole = series_of(values)
    thin = whole.thin(limit)
    assert len(thin) <= limit
    assert len(thin) == len(whole) or len(whole) > limit
    assert (thin.steps[0], thin.steps[-1]) == (0, len(values) - 1)
    np.testing.assert_array_equal(thin.values, whole.values[thin.steps])
    for extreme in (np.fmin, np.fmax):
        np.testing.assert_array_equal(extreme.reduce(thin.values), extreme.reduce(whole.values))


@pytest.mark.parametrize(("by", "name"), [("lr", "lr={}"), (re.compile("(lr.*)/"), "lr{}")])
def test_reduction_of_the_sweep(sweep, truth, by, name):
    reduction = eventio.load_scalars(sweep).reduce(by)
    for lr in (0.01, 0.05):
        result = reduction[name.format(lr), "val/loss"]
        assert result.steps.tolist() == list(range(9, 200, 10))
        for row, step in enumerate(result.steps):
            values = [curve[step] for key, curve in truth.items() if key[0] == lr and step in curve]
            found = [
                x[row]
                for x in (
                    result.mean,
                    result.std,
                    result.min,
                    result.max,
                    result.median,
                    result.count,
                )
            ]
            functions = statistics.mean, statistics.stdev, min, max, statistics.median, len
            assert found == pytest.approx([function(values) for function in functions], rel=1e-12)
    assert reduction[name.format(0.05), "val/loss"].count[[0, -1]].tolist() == [5, 4]


def test_reduction_with_nan_and_repeats_is_written_as_a_log(tmp_path):
    SummaryWriter(tmp_path / "in/a").add_series("x", [9, 0.25, math.nan, math.nan], [0, 0, 1, 2])
    SummaryWriter(tmp_path / "in/b").add_series("x", [0.5, 2], [0, 1])
    eventio.load_scalars(tmp_path / "in").reduce().write(tmp_path / "out")
    written = eventio.load_scalars(tmp_path / "out")
    assert written["all/count", "x"].values.tolist() == [2, 1, 0]
    np.testing.assert_array_equal(written["all/mean", "x"].values, [0.375, 2, math.nan])
    np.testing.assert_array_equal(
        written["all/std", "x"].values, [statistics.stdev([0.25, 0.5]), math.nan, math.nan]
    )


def test_sub_runs_are_not_averaged_with_their_siblings(tmp_path):
    for seed in range(2):
        with SummaryWriter(tmp_path / str(seed)) as writer:
            writer.add_hparams({"lr": 1, "seed": seed})
            writer.add_scalars("loss", {"train": seed, "val": 10}, 0)
    reduction = eventio.load_scalars(tmp_path).reduce("lr")
    assert {key[0]: x.mean[0] for key, x in reduction.items()} == {
        "lr=1/loss_train": 0.5,
        "lr=1/loss_val": 10,
    }


def test_grouping_mistakes(sweep):
    table = eventio.load_scalars(sweep)
    with pytest.raises(eventio.UnknownNameError, match="'seed'"):
        table.reduce("sead")
    with warns_once("8 runs do not match"):
        assert list(table.reduce(re.compile("seed0")).groups) == ["seed0"]


def test_comparison_of_the_sweep(sweep, truth):
    table = eventio.load_scalars(sweep, tags="val/*")
    best = table.compare(minimize="val/loss", sort_by="val/loss")
    assert best.columns == ["run", "lr", "seed", "val/loss", "val/loss step"]
    expected = sorted((min(x.values()), min(x, key=x.get), *key) for key, x in truth.items())
    assert [(x["val/loss"], x["val/loss step"], x["lr"], x["seed"]) for x in best.rows] == expected
    assert [x["val/loss"] for x in table.compare().rows] == [x[max(x)] for x in truth.values()]
    highest = [x["val/loss"] for x in table.compare(maximize="val/*", sort_by="val/loss").rows]
    assert highest == sorted((max(x.values()) for x in truth.values()), reverse=True)


def test_users_text_is_inert_in_a_notebook(tmp_path):
    text = "<b>$x$\x1b"
    for run in "ab":
        with SummaryWriter(tmp_path / run) as writer:
            writer.add_hparams({text: text + run}, {text: 1})
            writer.add_text("t", text)
    table = eventio.load_scalars(tmp_path)
    for item in (
        table,
        table.reduce(text),
        table.compare(),
        *eventio.read(tmp_path, kinds=["text", "hparams"]),
    ):
        assert "&lt;b&gt;$x$" in item._repr_html_()
        assert "<b>" not in item._repr_html_()
        assert "mathjax_ignore" in item._repr_html_()
