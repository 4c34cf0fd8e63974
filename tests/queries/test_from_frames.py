import datetime
import io
import math

import numpy as np
import pytest

import eventio
from eventio import ScalarTable, SummaryWriter
from tests.support import warns_once

pandas, polars, pyarrow = map(pytest.importorskip, ("pandas", "polars", "pyarrow"))
arrow_csv = pytest.importorskip("pyarrow.csv")

pytestmark = pytest.mark.filterwarnings("ignore:with a step of")

READERS = [pandas.read_csv, polars.read_csv, arrow_csv.read_csv]
METRICS = b"epoch,step,train_loss,val_loss,lr\n,0,,,0.1\n0,1,2.5,,\n0,1,,3,\n1,3,1.5,,\n"


def curves(table):
    return {key: (x.steps.tolist(), x.values.tolist()) for key, x in table.items()}


@pytest.fixture
def table(tmp_path):
    for run, optimizer in {"a/1": "sgd", "b": "adam"}.items():
        with SummaryWriter(tmp_path / "in" / run) as writer:
            writer.add_hparams({"optimizer": optimizer, "lr": 0.1, "step": 2, "on": True})
            writer.add_series("loss", [1e-300, math.nan, 2**40 + 1], [0, 2**60 + 1, 1], 5.0)
            writer.add_series("step", [3], [1], 6.0)
    return eventio.load_scalars(tmp_path / "in")


@pytest.mark.parametrize("method", ["to_pandas", "to_polars", "to_arrow"])
def test_our_own_frames_and_a_new_log(table, tmp_path, method):
    back = ScalarTable.from_frame(getattr(table, method)(hparams=True))
    back.write(tmp_path / "out")
    for found in (back, eventio.load_scalars(tmp_path / "out")):
        assert (found, found.hparams) == (table, table.hparams)
    wide = getattr(table, method)(wide=True, hparams=True)
    back = ScalarTable.from_frame(wide, hparams=["lr", "on", "hparams/step"])
    assert (back.hparams, back.tags) == (table.hparams, table.tags)
    assert len(back["b", "loss"]) == (2 if method == "to_pandas" else 3)  # whose NaN is empty


@pytest.mark.parametrize("read", READERS)
def test_our_own_csv(table, tmp_path, read):
    eventio.export(tmp_path / "in", tmp_path / "out.csv")
    assert ScalarTable.from_frame(read(tmp_path / "out.csv")) == table


@pytest.mark.parametrize("read", READERS)
def test_empty_cells_are_no_points(read, tmp_path):
    table = ScalarTable.from_frame(read(io.BytesIO(METRICS)))
    assert curves(table) == {
        (".", "epoch"): ([1, 1, 3], [0, 0, 1]),
        (".", "lr"): ([0], [0.1]),
        (".", "train_loss"): ([1, 3], [2.5, 1.5]),
        (".", "val_loss"): ([1], [3]),
    }
    table.write(tmp_path / "out")
    assert curves(eventio.load_scalars(tmp_path / "out")) == curves(table)
    with warns_once("empty 'epoch'"):
        by_epoch = ScalarTable.from_frame(read(io.BytesIO(METRICS)), step="epoch")
    assert by_epoch[".", "train_loss"].steps.tolist() == [0, 1]
    with pytest.raises(eventio.InputError, match="no wall times"):
        table.reduce(x="time")


@pytest.mark.parametrize("make", [pandas.DataFrame, polars.DataFrame, pyarrow.table])
@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"step": [0, 1], "loss": ["1.5", "1,5"]}, "'loss' has '1,5' in row 1"),
        ({"step": [0], "day": [datetime.datetime(2024, 1, 1)]}, "'day' has"),
        ({"step": [0], "sizes": [[1, 2]]}, "'sizes' has"),
        ({"step": [0.5], "loss": [1]}, "whole numbers"),
        ({"Step": [0], "loss": [1]}, "with step='Step', or count the rows with step=None"),
        (
            {"time": [5], "epoch": [0], "step_time": [0.5], "iteration": [9], "loss": [1]},
            "step='iteration',.*likely ones are 'iteration', 'epoch'$",
        ),
        ({"time": [5, 6], "t": [0, 1], "loss": [2, 1]}, "step='t',.*likely ones are 't'$"),
        ({"time": [0.5], "loss": [1]}, "with step=, .*there is 'time', 'loss'$"),
        ({"step": [0, 1], "tag": ["a"] * 2, "value": [1, 2], "x": [1, 2]}, "'x' varies"),
        ({"step": [0, 1], "run": ["a", None], "loss": [1, 2]}, "'run' is empty in row 1"),
    ],
)
def test_errors_name_the_column(make, columns, message):
    with pytest.raises(eventio.EventIOError, match=message):
        ScalarTable.from_frame(make(columns))


def test_an_index_dates_counted_rows_and_unsafe_names(tmp_path):
    frame = pandas.DataFrame({"job": ["../x", 7, "../x"], "loss": ["1", " ", "nan"]})
    frame["when"] = pandas.to_datetime([1, 2, 3], unit="s", utc=True)
    table = ScalarTable.from_frame(frame.set_index("job"), step=None, run="job", wall_time="when")
    np.testing.assert_array_equal(table["../x", "loss"].to_pandas(), [[0, 1, 1], [1, 3, math.nan]])
    table.write(tmp_path / "deep/out")
    assert [x.name for x in (tmp_path / "deep").iterdir()] == ["out"]


def test_seeds_that_no_run_column_tells_apart():
    frame = pandas.DataFrame({"seed": [0, 0, 1, 1], "step": [0, 1, 0, 1], "gain": [0, 0, 9, 9]})
    with warns_once("several values at one step"):
        ScalarTable.from_frame(frame)
    assert ScalarTable.from_frame(frame, run="seed").reduce()["all", "gain"].mean[0] == 4.5
