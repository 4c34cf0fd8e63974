"""Dates and times as wall times."""

import datetime
import math

import numpy as np
import pytest

import eventio
from tests.support import warns_once

NEW_YEAR = 1_704_067_200


def pandas():
    return pytest.importorskip("pandas")


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        *((lambda x=unit: np.datetime64("2024-01-01", x), NEW_YEAR) for unit in ("Y", "D", "ns")),
        (lambda: np.array("2024-01-01T00:00:00.5", "datetime64[ms]"), NEW_YEAR + 0.5),
        (lambda: datetime.datetime(2024, 1, 1, tzinfo=datetime.timezone.utc), NEW_YEAR),
        (lambda: datetime.date(2024, 1, 1), datetime.datetime(2024, 1, 1).timestamp()),
        (lambda: datetime.timedelta(minutes=1), 60),
        (lambda: np.timedelta64(60 * 10**9, "ns"), 60),
        (lambda: pandas().Timestamp("2024-01-01"), NEW_YEAR),
        (lambda: pandas().Timestamp("2024-01-01 01:00+01:00"), NEW_YEAR),
    ],
)
def test_one_moment(writer, tmp_path, make, expected):
    for step in range(2):
        writer.add_scalar("a", 1.0, step, make())
        writer.log({"a": 1.0}, step, make())
    writer.add_text("b", "text", 0, make())
    writer.add_series("c", [1, 2], walltimes=make())
    writer.add_series("c", [1, 2], walltimes=[make(), make()])
    assert [value.wall_time for value in eventio.read(tmp_path)] == [expected] * 9


@pytest.mark.parametrize("zone", [None, "UTC"])
def test_columns_of_pandas(writer, tmp_path, zone):
    days = pandas().date_range("2024-01-01", periods=2, tz=zone)
    for column in (days, pandas().Series(days)):
        writer.add_series("a", [1, 2], walltimes=column)
    assert [x.wall_time - NEW_YEAR for x in eventio.read(tmp_path)] == [0, 86_400] * 2


@pytest.mark.parametrize("make", [lambda: np.datetime64("NaT", "s"), lambda: pandas().NaT])
def test_nat_is_no_time(writer, last, make):
    with warns_once("walltime"):
        writer.add_scalar("a", 1.0, 0, make())
    assert last().wall_time > NEW_YEAR
    with pytest.raises(eventio.InputError, match="NaT"):
        writer.add_series("a", [1], walltimes=[make()])


def test_nat_is_no_number(writer, last):
    writer.add_series("a", np.array([5, "NaT"], "timedelta64[s]"))
    assert math.isnan(last().value)
