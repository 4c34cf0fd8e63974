import math
import warnings

import numpy as np
import pytest
from hypothesis import given, strategies as st
from hypothesis.extra.numpy import arrays

import eventio
from eventio import proto
from tests.support import event, event_files, tensor, warns_once, write_log

NORMAL = np.random.default_rng(0).normal(size=1000)


def assert_describes(histogram, values):
    values = np.asarray(values, np.float64).ravel()
    assert np.isfinite(histogram.edges).all()
    assert (histogram.edges[1:] >= histogram.edges[:-1]).all()
    assert len(histogram.edges) == len(histogram.counts) + 1
    assert histogram.count == histogram.counts.sum() == len(values)
    if len(values):
        assert histogram.counts.tolist() == np.histogram(values, histogram.edges)[0].tolist()
        assert (histogram.min, histogram.max) == (values.min(), values.max())


@pytest.mark.parametrize("bins", [None, "tensorflow", 7, "auto", "fd"])
@pytest.mark.parametrize(
    "values",
    [
        [],
        [3.0] * 5,
        [1e21, 2e21],
        [True, False, True],
        np.arange(-5, 2**62, 2**58),
        [-1.7e308, 1.7e308],
        NORMAL,
    ],
)
def test_hard_inputs(writer, last, values, bins):
    writer.add_histogram("h", values, 0, bins)
    assert_describes(last(), values)


@pytest.mark.parametrize(
    ("values", "finite"), [([1, 2, math.nan, math.inf], [1, 2]), ([math.nan], [])]
)
def test_values_that_are_not_finite(writer, last, values, finite):
    with warns_once("left out"):
        writer.add_histogram("h", values, 0)
        writer.add_histogram("h", values, 1)
    assert_describes(last(), finite)


@given(arrays(st.sampled_from(["f2", "f4", "f8", "i1", "i4", "u8", ">f4"]), st.integers(0, 60)))
def test_round_trip(tmp_path_factory, values):
    with (
        eventio.SummaryWriter(folder := tmp_path_factory.mktemp("log")) as writer,
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore", eventio.EventIOWarning)
        writer.add_histogram("h", values)
    assert_describes(next(eventio.read(folder)), values[np.isfinite(values)])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_default_buckets(writer, last, tmp_path, dtype):
    writer.add_histogram("h", NORMAL.astype(dtype), 0)
    edges, counts = last().edges, last().counts
    narrower_end = np.minimum(abs(edges[:-1]), abs(edges[1:]))
    assert (np.diff(edges) <= 0.125 * narrower_end)[counts > 0].all()
    assert not ((counts[:-1] == 0) & (counts[1:] == 0)).any()
    assert event_files(tmp_path)[0].stat().st_size < 3000
    assert (last().sum, last().sum_squares) == pytest.approx((NORMAL.sum(), (NORMAL**2).sum()))


def test_many_values(writer, last):
    values = np.random.default_rng(1).integers(-40, 40, 200_000).astype(np.float32) * -1
    writer.add_histogram("h", values, 0)
    assert_describes(last(), values)
    assert last().sum == values.sum(dtype=float)


@pytest.mark.parametrize(
    "bins", [12, "sturges", [-10, -9, -1, 0, 0.5, 9, 10], np.linspace(-4, 4, 9)]
)
def test_bins_are_as_named(writer, last, bins):
    writer.add_histogram("h", NORMAL, 0, bins)
    counts, edges = np.histogram(NORMAL, bins)
    assert last().counts.tolist() == counts.tolist()
    np.testing.assert_allclose(last().edges, edges)


def test_tensorflow_bins(writer, last):
    writer.add_histogram("h", [1, 2, 3], 0, "tensorflow")
    powers = np.log(last().edges[1:-1] / 1e-12) / np.log(1.1)
    np.testing.assert_allclose(powers, np.arange(290, 290 + len(powers)))


def test_values_outside_named_edges(writer, last):
    with warns_once("outside the given bins"):
        writer.add_histogram("h", [0.5, 1.5, 99], 0, [0, 1, 2])
    assert last().counts.tolist() == [1, 1]


def test_max_bins(writer, last):
    writer.add_histogram("h", NORMAL, 0, max_bins=10)
    assert len(last().counts) <= 10
    assert_describes(last(), NORMAL)


@pytest.mark.parametrize("limits", [[1, 2, 3], [0, 1, 2, 3]])
def test_raw(writer, last, limits):
    writer.add_histogram_raw("h", 0.5, 2.5, 6, 10, 20, limits, [1, 2, 3], 0)
    value = last()
    assert (value.edges.tolist(), value.counts.tolist()) == ([0.5, 1, 2, 2.5], [1, 2, 3])
    assert (value.count, value.sum, value.sum_squares) == (6, 10, 20)


def test_foreign_forms(tmp_path):
    huge = np.finfo(float).max
    empty = proto.HistogramProto(min=huge, max=-huge, bucket_limit=[huge], bucket=[0])
    rows = tensor("new", "DT_DOUBLE", [2, 3], "histograms", double_val=[0, 1, 4, 1, 3, 5])
    write_log(tmp_path, [event(0, proto.Summary.Value(tag="old", histo=empty), rows)])
    old, new = eventio.read(tmp_path)
    assert_describes(old, [])
    assert (new.edges.tolist(), new.counts.tolist(), new.count, new.sum) == (
        [0, 1, 3],
        [4, 5],
        9,
        None,
    )


@pytest.mark.filterwarnings("ignore::eventio.EventIOWarning")
def test_what_is_not_finite_is_counted(writer, tmp_path):
    nan, inf = float("nan"), float("inf")
    for values in ([1e-3, inf, nan, nan], [nan] * 2, [1e300, -inf], [1, 2], []):
        writer.add_histogram("a", values)
    writer.add_histogram("a", [nan, 0.5, 7], bins=[0, 1])
    writer.add_histogram_raw("a", 0, 1, 1, 1, 1, [1], [1])
    found = list(eventio.read(tmp_path))
    assert [(x.count, x.non_finite) for x in found] == [
        *((1, 3), (0, 2), (1, 1), (2, 0), (0, 0), (1, 1), (1, None))
    ]
    assert np.isnan([found[1].min, found[1].max]).all()
    assert "2 values not finite)" in repr(found[1])
