import decimal
import fractions
import itertools
import math
import pickle

import numpy as np
import pytest
from hypothesis import given, strategies as st

import eventio
from eventio import Scalar
from eventio.kinds.scalar import as_float32, is_wide
from tests.support import examples, read_all, steps_in, warns_once, write_log

STEPS = st.integers(-(2**63), 2**63 - 1)


@pytest.mark.parametrize(
    ("given_value", "expected"),
    [
        *(
            (x, x)
            for x in (math.inf, -math.inf, 1e300, -1e300, 1e-50, 1e-40, 16_777_217, 2**60, 0.0)
        ),
        (0.1, float(np.float32(0.1))),
        (True, 1),
        (np.bool_(True), 1),
        (np.array([2.5]), 2.5),
        (np.ones((1, 1), np.float16), 1),
        (np.int64(16_777_217), 16_777_217),
        ([3], 3),
        ("1.5", 1.5),
        (decimal.Decimal("0.5"), 0.5),
        (fractions.Fraction(1, 4), 0.25),
    ],
)
def test_values_on_every_path(writer, tmp_path, given_value, expected):
    for step in (0, 1):  # a tag's second value takes the quick path
        writer.add_scalar("a", given_value, step)
        writer.log({"b": given_value}, step)
    assert [value.value for value in eventio.read(tmp_path)] == [expected] * 4


def test_nan(writer, tmp_path):
    for step in (0, 1):
        writer.add_scalar("a", math.nan, step)
    assert [math.isnan(value.value) for value in eventio.read(tmp_path)] == [True, True]


def test_integer_beyond_float64_warns(writer, last):
    with warns_once("2**53"):
        writer.add_scalar("a", 2**53 + 1, 0)
    assert last().value == 2**53


@pytest.mark.parametrize("tag", ["acc@1", "a+b", "val loss", "損失/😀", "/x/", "", "t" * 20_000])
def test_tags_are_unchanged(writer, tmp_path, tag):
    for step in (0, 1):
        writer.add_scalar(tag, 1.0, step)
    assert [value.tag for value in eventio.read(tmp_path, tags=tag)] == [tag, tag]


@examples(
    st.lists(st.tuples(st.text(), STEPS, st.floats(), st.floats(1, 1e10))),
    st.booleans(),
    core=25,
    full=100,
)
def test_round_trip(tmp_path_factory, points, double):
    folder, expected = tmp_path_factory.mktemp("log"), []
    with eventio.SummaryWriter(folder) as writer:
        for tag, step, value, time in points * 2:
            writer.add_scalar(tag, value, step, time, double_precision=double)
            rounds = not double and 1.1754943508222875e-38 <= abs(value) <= 3.4028234663852886e38
            expected.append(
                Scalar(".", tag, step, time, float(np.float32(value)) if rounds else value)
            )
    assert read_all(folder) == (expected, [])


@examples(st.data(), st.booleans(), st.booleans(), core=25, full=100)
def test_series_writes_the_bytes_of_single_calls(tmp_path_factory, data, double, one_time):
    firsts = st.sampled_from(
        [0, -300, 16_200, 2**21 - 200, 2**56 - 200, 2**63 - 401, -(2**63)]
    ) | st.integers(0, 2**62)
    steps = data.draw(firsts) + np.arange(data.draw(st.sampled_from([1, 5, 400])))
    values = np.random.default_rng(len(steps)).normal(size=len(steps))
    times = np.full(len(steps), 5.0) if one_time else 1e9 + values
    tag = data.draw(st.sampled_from(["a", "損失" * 60]))
    folders = [tmp_path_factory.mktemp("log") for _ in range(2)]
    with eventio.SummaryWriter(folders[0]) as whole, eventio.SummaryWriter(folders[1]) as single:
        whole.add_series(tag, values, steps, 5.0 if one_time else times, double_precision=double)
        for point in zip(values, steps, times, strict=True):
            single.add_scalar(tag, *point, double_precision=double)
    first, second = (list(eventio.tfrecord.read_records(next(x.iterdir())))[1:-1] for x in folders)
    assert first == second
    assert len(first) == len(steps)


def test_series_keeps_what_float32_would_lose(writer, tmp_path):
    writer.add_series("a", [1e300, 1e-50] * 100)
    writer.add_series("b", [16_777_217, 1], range(5, 7))
    table = eventio.load_scalars(tmp_path)
    assert table[".", "a"].values.tolist() == [1e300, 1e-50] * 100
    assert table[".", "b"].values.tolist() == [16_777_217, 1]


def test_other_readers_get_every_point(writer, tmp_path):
    accumulator = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    numbers = [16_000_001, 17_000_001, 1e-50, 1e300, 0.1] * 60
    for step, number in enumerate(numbers):
        writer.add_scalar("plain", number, step)
        writer.add_scalar("described", number, step, display_name="name")
        writer.add_scalar("double", number, step, double_precision=True)
        writer.log({"logged": number}, step)
    writer.add_series("series", numbers)
    table = eventio.load_scalars(tmp_path)
    table.reduce().write(tmp_path / "reduced", "mean")
    assert table[".", "double"].values.tolist() == table[".", "series"].values.tolist() == numbers
    for tag in ("plain", "described", "logged"):
        assert table[".", tag].values[-5:-1].tolist() == numbers[:4]
    with np.errstate(over="ignore"):
        rounded = np.float32(numbers).tolist()
    for folder in (tmp_path, tmp_path / "reduced/all/mean"):
        found = accumulator.EventAccumulator(str(folder)).Reload()
        for tag in table.tags:
            assert [x.value for x in found.Scalars(tag)] == rounded


def test_a_number_that_another_tool_has_changed_wins_over_the_exact_one(writer, tmp_path):
    writer.add_series("a", [16_777_217] * 100)
    events = list(eventio.read_events(tmp_path))
    for event in events[51:]:
        event.summary.value[0].simple_value = 5
    edited = eventio.load_scalars(write_log(tmp_path / "edited", events))
    assert edited[".", "a"].values.tolist() == [16_777_217] * 50 + [5] * 50


def test_fractional_step(writer, tmp_path):
    with warns_once("2.7 to 2"):
        writer.add_scalar("a", 1, 2.7)
        writer.add_scalar("a", 1, 3.5)
    writer.add_scalar("a", 1, np.float32(4))
    assert steps_in(tmp_path) == [2, 3, 4]


def test_log_is_one_record_and_flattens(writer, tmp_path):
    for step in (7, 8):
        writer.log({"a": 1, "val": {"b": 2}}, step=step)
    _, first, _ = eventio.read_events(tmp_path)
    assert (first.step, [value.tag for value in first.summary.value]) == (7, ["a", "val/b"])


def test_values_match_print_and_pickle():
    value = Scalar("run", "loss", 3, 1.0, 0.5)
    match value:
        case Scalar(tag="loss", value=number):
            assert number == 0.5
        case _:
            pytest.fail("no match")
    assert repr(value) == "Scalar(run='run', tag='loss', step=3, value=0.5)"
    assert pickle.loads(pickle.dumps(value)) == value != Scalar("run", "loss", 3, 1.0, 0.6)


@pytest.mark.parametrize(
    "value",
    [
        *(0.0, -0.0, 0.1, 1e-50, -1e300, math.nan, math.inf, True, "1.5", [2]),
        *(0, -7, 2**24, 2**24 + 1, -(2**24) - 2, 2**40, 2**53 - 1, 2**100),
        *(np.float16(0.1), np.float32(0.1), np.float64(1e-50), np.longdouble(0.5), np.bool_(1)),
        *(np.uint64(2**40 + 1), np.array(3), np.array([0.25]), np.ma.masked),
    ],
    ids=repr,
)
@pytest.mark.parametrize("step", [0, 300, np.int64(300), None], ids=repr)
def test_a_known_tag_gets_the_same_bytes_as_a_new_one(tmp_path, value, step):
    def last_event(name, is_known, call):
        with eventio.SummaryWriter(tmp_path / name) as writer:
            writer.add_scalar("a", 1.0)
            writer._eventio.scalar_tracks = writer._eventio.scalar_tracks if is_known else {}
            call(writer)
        events = (x for x in eventio.read_events(tmp_path / name) if x.summary.value)
        return list(events)[-1].SerializeToString()

    calls = [
        lambda x: x.add_scalar("a", value, step, 5.0),
        lambda x: x.log({"a": value}, step, 5.0),
    ]
    ways = itertools.product((False, True), calls)
    assert len({last_event(str(n), *way) for n, way in enumerate(ways)}) == 1


@given(st.integers(-(2**130), 2**130), st.integers(0, 100))
def test_an_integer_is_wide_if_float32_would_round_it(number, shift):
    number = int(float(number >> shift << shift))
    assert is_wide(number) == (as_float32(float(number)) != number)
