"""`where` with the last value of a tag."""

import json
import math
import warnings
from urllib.parse import urlsplit

import pytest

import eventio

ENDS = {"good": (0.5, 0.1), "poor": (0.5, 0.75), "lost": (math.nan, 0.1)}  # in training, held out


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")
    for name, (loss, held_out) in ENDS.items():
        with eventio.SummaryWriter(folder / name) as writer:
            writer.add_hparams({"lr": 0.1, "size": len(name)})
            writer.add_series("loss", [2, 1, loss])
            writer.add_series("val/loss", [1, 0.05, held_out])
            writer.add_series("size", [7, 7, 7])
    return folder


@pytest.mark.filterwarnings("ignore::eventio.DivergenceWarning")
@pytest.mark.parametrize(
    ("where", "runs"),
    [
        ("val/loss<0.5", ["good"]),
        ("val/loss=0.1", ["good"]),
        ("val/loss!=0.1", ["poor"]),
        ("loss=nan", ["lost"]),
        (["lr=0.1", "val/loss>0.5"], ["poor"]),
        ({"val/loss": lambda x: x < 0.5}, ["good"]),
        ("size=4", ["good", "lost", "poor"]),  # the setting, and not the tag
    ],
)
def test_the_last_value_counts(logs, where, runs):
    table = eventio.load_scalars(logs).select(tags="size").smooth(0.9)
    assert table.select(where=where).runs == runs


def test_a_diverged_training_is_not_dropped_in_silence(logs):
    with pytest.warns(eventio.DivergenceWarning, match="left out: 'lost'"):
        eventio.load_scalars(logs).select(where="val/loss<1")


@pytest.mark.parametrize("tags", [[], ["--tag", "size"]])
def test_commands_see_a_tag_that_is_filtered_out(cli, logs, tmp_path, tags):
    options = ["--where", "val/loss<0.5", *tags]
    _, out, err = cli("compare", logs, *options, "--json")
    assert [row["run"] for row in json.loads(out)] == ["good"] and "'lost'" in err
    assert ("val/loss" in out) == (not tags)
    assert cli("reduce", logs, *options, "-o", tmp_path / "new")[1].split()[-2:] == ["1", "good"]
    assert "did you mean 'val/loss'" in cli("compare", logs, "--where", "val/los<1", *tags)[2]


def test_plot_sees_it_too(cli, logs):
    pytest.importorskip("plotext")
    out = cli("plot", logs, "--where", "val/loss<1", "--tag", "size")[1]
    assert "poor" in out and "lost" not in out


@pytest.mark.filterwarnings("ignore::eventio.DivergenceWarning")
def test_report_sees_it_too(logs):
    pytest.importorskip("plotly")
    page = eventio.report(logs, tags="size", where="val/loss>0.5").html
    assert '"poor"' in page and '"good"' not in page


def test_the_viewer_sees_it_too_and_takes_no_setting_for_a_missing_tag(logs):
    pytest.importorskip("tensorboard")
    from tests.peers.server import TensorBoard

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", eventio.NoMatchWarning)
        with eventio.view(logs, port=0, tags="size", where=["lr=0.1", "val/loss>0.5"]) as viewer:
            viewer.wait_until_loaded()
            assert list(TensorBoard(urlsplit(viewer.url).port).get("scalars/tags")) == ["poor"]
    assert not [x for x in caught if x.category is eventio.NoMatchWarning]
