"""The table of hyperparameters."""

import json
import math
import urllib.error

import pytest

import eventio
from eventio import SummaryWriter
from eventio.proto.plugins_pb2 import HParamsPluginData
from tests.support import event, scalar, tensor, write_log

ANY_STATUS = [0, 1, 2, 3]
LOSS = {"metric": {"tag": "loss"}}


def rows(server, *columns, statuses=ANY_STATUS):
    request = {"allowedStatuses": statuses, "sliceSize": 99, "colParams": columns}
    return server.get("hparams/session_groups", request=json.dumps(request))["sessionGroups"]


def names(server, *columns, **options):
    return "".join(row["name"] for row in rows(server, *columns, **options))


def metrics(server):
    return [x["displayName"] for x in server.get("hparams/experiment", request="{}")["metricInfos"]]


@pytest.fixture
def server(view, tmp_path):
    trials = {"a": (10.0, 0.5), "b": (None, math.nan), "c": (2.0, 0.3), "d": ("auto", 0.8)}
    for name, (clip, loss) in trials.items():
        writer = SummaryWriter(tmp_path / name)
        writer.add_hparams({"clip": clip})
        writer.add_series("loss", [1, 0.2 + ord(name) / 1000, loss])
        writer.close(outcome={"b": "failed", "d": "stopped"}.get(name))
    return view(tmp_path, minimize="loss")


def test_order_with_none_and_nan(server):
    assert names(server, {"hparam": "clip", "order": "ORDER_ASC"}) == "cadb"
    assert names(server, {"hparam": "clip", "order": "ORDER_DESC"}) == "acdb"
    assert names(server, LOSS | {"order": "ORDER_ASC"}) == "cadb"
    assert names(server, LOSS | {"order": "ORDER_DESC"}) == "dacb"


def test_filters_on_a_column_of_mixed_types(server):
    (info,) = server.get("hparams/experiment", request="{}")["hparamInfos"]
    assert names(server, {"hparam": "clip", "filterDiscrete": info["domainDiscrete"]}) == "abcd"
    assert names(server, {"hparam": "clip", "filterDiscrete": ["2.0", "None"]}) == "bc"
    assert names(server, {"hparam": "clip", "filterRegexp": "^1|au"}) == "ad"
    above = {"hparam": "clip", "filterInterval": {"minValue": 5, "maxValue": "Infinity"}}
    assert names(server, above | {"excludeMissingValues": True}) == "a"
    everything = {"minValue": "-Infinity", "maxValue": "Infinity"}
    assert names(server, LOSS | {"filterInterval": everything}) == "abcd"


def test_each_training_has_its_state(server):
    assert [names(server, statuses=[x]) for x in ANY_STATUS] == ["d", "ac", "b", ""]


def test_the_best_value_and_the_download(server):
    assert metrics(server) == ["loss (min)", "loss"]
    request = json.dumps({"allowedStatuses": ANY_STATUS, "sliceSize": 1})
    query = {"request": request, "format": "json", "columnsVisibility": "[true, true, true]"}
    assert server.get("hparams/download_data", **query)["rows"] == [[10, pytest.approx(0.297), 0.5]]


@pytest.mark.parametrize("query", [{"format": "pdf"}, {"format": "csv", "columnsVisibility": "["}])
def test_a_bad_download_is_refused(server, query):
    with pytest.raises(urllib.error.HTTPError, match="400"):
        server.get("hparams/download_data", request="{}", **query)


def test_a_tag_that_is_not_there_yet_leaves_the_condition_in_force(view, server, tmp_path):
    with pytest.warns(eventio.EventIOWarning, match="accuracy"):
        assert names(view(tmp_path, where={"clip": 2.0}, maximize="accuracy")) == "c"


def test_the_repeats_of_a_trial_share_a_row(view, tmp_path):
    for run, (trial, loss) in enumerate([("x", 1), ("x", 2), ("y", 7)]):
        message = HParamsPluginData(session_start_info={"group_name": trial})
        message.session_start_info.hparams["opt"].string_value = trial
        data = message.SerializeToString()
        record = tensor("_hparams_/session_start_info", "DT_FLOAT", [0], "hparams", data)
        write_log(tmp_path / str(run), [event(0, record), scalar("loss", 0, loss)])
    found = {
        x["name"]: (len(x["sessions"]), x["metricValues"][0]["value"]) for x in rows(view(tmp_path))
    }
    assert found == {"x": (2, 1.5), "2": (1, 7)}


def test_when_the_path_is_the_run_itself(view, tmp_path):
    with SummaryWriter(tmp_path) as writer:
        writer.add_hparams({"lr": 1})
        writer.add_scalar("acc", 0.5, 0)
        writer.add_scalars("loss", {"val": 2}, 0)
    server = view(tmp_path)
    assert sorted(metrics(server)) == ["acc", "loss_val/loss"]
    assert server.hparams() == {".": ({"lr": 1}, {"acc": 0.5, "loss": 2})}
