"""What the viewer shows that TensorBoard alone does not, and what it refuses."""

import contextlib
import gzip
import json
import math
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
import tracemalloc
import urllib.error
import urllib.parse

import numpy as np
import pytest

import eventio
from eventio import SummaryWriter, proto
from eventio.loading.watching import Watcher
from eventio.proto.plugins_pb2 import HParamsPluginData
from tests.peers.server import ask
from tests.support import (
    NAME,
    event,
    posix_only,
    python,
    record,
    scalar,
    tensor,
    wait_for,
    write_log,
)

pytest.importorskip("tensorboard")


def test_spikes_stay_and_a_download_is_whole(view, tmp_path):
    values = np.random.default_rng(0).normal(2, 0.05, 100_000)
    values[500::1000], values[77_777] = 5, math.nan
    with SummaryWriter(tmp_path) as writer:
        writer.add_series("loss", values)
    server = view(tmp_path)
    shown = dict(server.scalars(".", "loss"))
    assert [step for step, x in shown.items() if x == 5] == list(range(500, 100_000, 1000))
    assert math.isnan(shown[77_777]) and len(shown) < 1400
    request = json.dumps([{"plugin": "scalars", "tag": "loss"}])
    (series,) = server.get("timeseries/timeSeries", requests=request)
    assert [point["step"] for point in series["runToSeries"]["."]] == list(shown)
    assert (
        server.fetch("scalars/scalars", run=".", tag="loss", format="csv")[0].count(b"\n")
        == 100_001
    )


def image(step, data):
    picture = proto.Summary.Image(encoded_image_string=data, width=1, height=1)
    return event(step, proto.Summary.Value(tag="image", image=picture))


@pytest.mark.full
def test_every_image_is_read_when_it_is_asked_for(view, tmp_path):
    files = [b"GIF89a%d" % step + bytes(200_000) for step in range(150)]
    write_log(tmp_path / "warm", [image(0, b"")])
    view(tmp_path / "warm")
    path = write_log(tmp_path / "run", map(image, range(150), files))
    tracemalloc.start()
    server = view(tmp_path / "run")
    items = server.get("images/images", run=".", tag="image", sample=0)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    queries = [dict(urllib.parse.parse_qsl(item["query"])) for item in items]
    assert [server.fetch("images/individualImage", **x)[0] for x in queries] == files
    assert held < sum(map(len, files)) / 2
    path.write_bytes(record(image(0, b"another")))
    for key in (queries[0]["blob_key"], "../../etc/passwd", "W10.0", ""):
        with pytest.raises(urllib.error.HTTPError, match="404"):
            server.fetch("images/individualImage", blob_key=key)


@pytest.mark.filterwarnings("ignore::eventio.DamageWarning")
def test_whatever_eventio_reads(view, tmp_path):
    records = [record(scalar("a", step, step)) for step in range(3)]
    for name, data in {
        f"logs/damaged/{NAME}": records[0] + b"junk" * 9 + b"".join(records[1:]),
        f"logs/compressed/{NAME}.gz": gzip.compress(b"".join(records)),
    }.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_bytes(data)
    for steps, value in (([0, 1, 2, 3], [0, 9, 9, 9]), ([1, 2], [1, 2])):
        with SummaryWriter(tmp_path / "logs/resumed") as writer:
            writer.add_series("a", value, steps)
    write_log(tmp_path / "other/run", [scalar("a", step, step) for step in range(3)])
    archive = shutil.make_archive(tmp_path / "old", "zip", tmp_path / "other")
    server = view([tmp_path / "logs", archive])
    runs = ["logs/compressed", "logs/damaged", "logs/resumed", "old.zip/run"]
    assert sorted(server.get("scalars/tags")) == runs
    assert [server.scalars(run, "a") for run in runs] == [[(0, 0), (1, 1), (2, 2)]] * 4
    assert list(view(tmp_path / "logs", runs="res*", tags="a").get("scalars/tags")) == ["resumed"]


def test_text_that_is_not_utf8(view, tmp_path):
    write_log(tmp_path, [event(0, tensor("note", "DT_STRING", [], "text", string_val=[b"a\xff"]))])
    assert view(tmp_path).get("text/text", run=".", tag="note")[0]["text"] == "<p>a\\xff</p>"


def test_two_live_writers_and_a_new_run(view, tmp_path, monkeypatch):
    monkeypatch.setattr("eventio.showing.viewer.live_logs.INTERVAL", 0.1)
    with contextlib.ExitStack() as stack:
        ranks = [stack.enter_context(SummaryWriter(tmp_path / "run")) for _ in range(2)]
        server = view(tmp_path)
        for step in range(2):
            for number, rank in enumerate(ranks):
                rank.add_scalar("loss", number, step)
            wait_for(
                lambda n=step: (
                    server.get("scalars/tags") and len(server.scalars("run", "loss")) > 2 * n + 1
                )
            )
        stack.enter_context(SummaryWriter(tmp_path / "new")).add_scalar("loss", 1, 0)
        wait_for(lambda: "new" in server.get("scalars/tags"))
    shutil.rmtree(tmp_path / "run")
    wait_for(lambda: list(server.get("scalars/tags")) == ["new"])


def test_runs_appear_as_they_load(tmp_path):
    write_log(tmp_path / "a", [scalar("a", 0, 1)])
    (tmp_path / "b").mkdir()
    (tmp_path / "b" / NAME).write_bytes(b"junk" * 99)
    go_on = threading.Event()
    with eventio.view(tmp_path, on_damage=lambda damage: go_on.wait(60)) as viewer:
        wait_for(lambda: ask(viewer, "/data/runs")[1] == b'["a"]')
        assert (ask(viewer, "/")[0], viewer.wait_until_loaded(0)) == (200, False)
        go_on.set()
        assert viewer.wait_until_loaded(60) and ask(viewer, "/data/runs")[1] == b'["a", "b"]'


def torch_hparams(folder, metric, **values):
    """An Experiment that names this run's columns alone, in a sub-run named by the time."""
    start = HParamsPluginData()
    for name, value in values.items():
        start.session_start_info.hparams[name].number_value = value
    names = b"".join(b"\x22\x03\x0a\x01" + name.encode() for name in values)
    records = {
        "experiment": b"\x12" + bytes([len(names)]) + names,
        "session_start_info": start.SerializeToString(),
    }
    events = [
        event(0, tensor(f"_hparams_/{x}", "DT_FLOAT", [0], "hparams", y))
        for x, y in records.items()
    ]
    write_log(folder, [scalar("loss", 2**40, metric)])
    write_log(
        folder / f"170000000{metric}.5", [*events, scalar("final", 0, metric), scalar("loss", 0, 7)]
    )


def test_the_table_of_hparams_is_complete(view, tmp_path):
    torch_hparams(tmp_path / "one", 1, a=1)
    torch_hparams(tmp_path / "two", 2, a=2, b=3)
    server = view(tmp_path)
    assert server.hparams() == {
        "one": ({"a": 1}, {"final": 1, "loss": 1, "hparams/loss": 7}),
        "two": ({"a": 2, "b": 3}, {"final": 2, "loss": 2, "hparams/loss": 7}),
    }
    experiment = server.get("hparams/experiment", request="{}")
    assert [x["name"] for x in experiment["hparamInfos"]] == ["a", "b"]
    assert len(experiment["metricInfos"]) == 3
    request = {"sessionName": "two", "metricName": {"tag": "final"}}
    assert server.get("hparams/metric_evals", request=json.dumps(request))[0][2] == 2
    assert view(tmp_path / "one").hparams()["."][1]["final"] == 1


def test_groups(view, tmp_path):
    for run, (rate, value, start) in enumerate([(1, 0, 0), (1, 100, 1), (2, 5, 0)]):
        with SummaryWriter(tmp_path / str(run)) as writer:
            writer.add_hparams({"lr": rate})
            writer.add_series("gain", [value] * 100, range(start, 200, 2))
    server = view(tmp_path, by="lr", band="minmax")
    (category,) = server.get("custom_scalars/layout")["category"]
    (series,) = category["chart"][0]["margin"]["series"]
    curves = [dict(server.scalars("lr=1/mean", series[x])) for x in ("lower", "value", "upper")]
    assert [set(x.values()) for x in curves] == [{0}, {50}, {100}]
    assert list(curves[0]) == list(curves[1]) == list(curves[2])
    assert server.scalars("lr=2/mean", "gain") == server.scalars("2", "gain")
    assert sorted(server.hparams()) == ["0", "1", "2"]


def test_an_unknown_group_leaves_the_runs(view, tmp_path):
    write_log(tmp_path, [scalar("a", 0, 1)])
    with pytest.warns(eventio.EventIOWarning, match="no hyperparameter 'lr'"):
        assert view(tmp_path, by="lr").scalars(".", "a") == [(0, 1)]


def test_the_projector_sees_new_embeddings(view, tmp_path):
    with SummaryWriter(tmp_path / "a") as writer, SummaryWriter(tmp_path / "b"):
        writer.add_embedding(np.eye(3), tag="first")
        server = view([tmp_path / "a", tmp_path / "b"])
        assert server.get("projector/runs") == ["a"]
        writer.add_embedding(np.eye(2), tag="second")
    wait_for(lambda: len(server.get("projector/info", run="a")["embeddings"]) == 2)
    vectors = server.fetch("projector/tensor", run="a", name="second:00000")[0]
    assert np.frombuffer(vectors, np.float32).tolist() == [1, 0, 0, 1]


def test_the_projector_beside_an_archive_and_with_odd_names(view, tmp_path):
    for folder in "logs/a#1", "other/b":
        with SummaryWriter(tmp_path / folder) as writer:
            writer.add_embedding(np.eye(2), ["x", "y"], tag="a&b#c")
    server = view(
        [tmp_path / "logs", shutil.make_archive(tmp_path / "old", "zip", tmp_path / "other")]
    )
    assert json.loads(ask(server, "/data/plugins_listing")[1])["projector"]["enabled"]
    runs = server.get("projector/runs")
    assert len(runs) == 2
    for run in runs:  # as the page asks, which escapes no "#" or "&"
        name = server.get("projector/info", run=run)["embeddings"][0]["tensorName"]
        query = urllib.parse.quote(f"run={run}&name={name}", safe="=&#")
        assert ask(server, f"/data/plugin/projector/metadata?{query}") == (200, b"x\ny\n")


def trials(folder):
    for number in range(4):
        with SummaryWriter(folder / f"t{number}") as writer:
            writer.add_hparams({"odd": number % 2})
            writer.add_series("loss", [9, 5 - number], walltimes=[1e9, 1e9 + 60])
            writer.add_series("tokens", [100, 200], walltimes=[1e9, 1e9 + 60])


def test_choosing_trainings_and_an_axis(view, tmp_path):
    trials(tmp_path)
    assert list(view(tmp_path, where="odd=1").hparams()) == ["t1", "t3"]
    server = view(tmp_path, where="odd=0", top=1, minimize="loss", x="tokens", tags="loss")
    assert list(server.get("scalars/tags")) == ["t2"]
    assert server.scalars("t2", "loss") == [(100, 9), (200, 3)]
    assert view(tmp_path, by="odd", x="time").scalars("odd=1/mean", "loss") == [(0, 9), (60, 3)]
    with pytest.warns(eventio.EventIOWarning, match="did you mean 'tokens'"):
        view(tmp_path, x="token")


def test_a_run_that_starts_in_a_folder_that_was_there(view, tmp_path, monkeypatch):
    monkeypatch.setattr("eventio.loading.watching._FULL_INTERVAL", math.inf)
    monkeypatch.setattr("eventio.showing.viewer.live_logs.INTERVAL", 0.1)
    look, seen = Watcher.sees_change, []
    monkeypatch.setattr(Watcher, "sees_change", lambda x: seen.append(found := look(x)) or found)
    trials(tmp_path)
    (tmp_path / "later/deep").mkdir(parents=True)
    server = view(tmp_path)
    wait_for(lambda: False in seen)  # until the watcher has settled
    write_log(tmp_path / "later/deep", [scalar("a", 0, 1)])
    wait_for(lambda: "later/deep" in server.get("scalars/tags"))


def test_the_terminal_says_what_is_left_out(tmp_path):
    for steps in range(9), range(4, 12):
        with SummaryWriter(tmp_path / "runs/a") as writer:
            writer.add_series("loss", [1] * len(steps), steps)
    shutil.make_archive(tmp_path / "runs/old", "gztar", tmp_path / "runs/a")
    with started(tmp_path / "runs") as (_, process):
        assert "replaced points of 'a'" in process.stderr.readline()
        assert "'old.tar.gz'" in process.stderr.readline()


@contextlib.contextmanager
def started(path):
    command = [sys.executable, "-m", "eventio", "view", "--logdir", path, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as x:
        try:
            yield re.search(r"http\S+", x.stdout.readline())[0], x
        finally:
            x.kill()


@pytest.mark.full
def test_the_command_reads_embeddings_from_a_tensorflow_checkpoint(tmp_path):
    code = """
        import tensorflow as tf
        from tensorboard.plugins import projector
        tf.train.Checkpoint(embedding=tf.Variable(tf.eye(3))).save(f"{args[0]}/embedding.ckpt")
        config = projector.ProjectorConfig()
        config.embeddings.add(tensor_name="embedding/.ATTRIBUTES/VARIABLE_VALUE")
        projector.visualize_embeddings(args[0], config)
    """
    python(code, tmp_path)
    with started(tmp_path) as (url, _):
        wait_for(lambda: ask(url, "/data/plugin/projector/runs")[1] == b'["."]', 120)
        route = "/data/plugin/projector/tensor?run=.&name=embedding/.ATTRIBUTES/VARIABLE_VALUE"
        assert np.frombuffer(ask(url, route)[1], np.float32).tolist() == np.eye(3).ravel().tolist()


def test_a_port_in_use(tmp_path, cli, monkeypatch):
    monkeypatch.setattr("eventio.cli.show.do_without_tensorflow", bool)  # later tests need it
    with socket.create_server(("127.0.0.1", 0)) as taken:
        code, _, error = cli("view", tmp_path, "--port", port := taken.getsockname()[1])
    assert (code, f"port {port} is in use" in error) == (2, True)


@posix_only
def test_the_command_needs_no_tensorflow_and_ends_on_ctrl_c(tmp_path):
    (tmp_path / "tensorflow.py").write_text("import os; os._exit(9)")
    with SummaryWriter(tmp_path / "runs") as writer:
        writer.add_embedding(np.eye(3))
    command = [sys.executable, "-m", "eventio", "view", tmp_path / "runs", "--port", "0"]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(tmp_path)}, **options) as x:
        try:
            url = re.search(r"http\S+", x.stdout.readline())[0]
            wait_for(
                lambda: json.loads(ask(url, "/data/plugins_listing")[1])["projector"]["enabled"]
            )
            x.send_signal(signal.SIGINT)
            assert (x.wait(60), x.stderr.read()) == (130, "")
        finally:
            x.kill()


@pytest.mark.full
def test_a_training_with_tensorflow_can_follow_in_the_same_process(tmp_path):
    python(f"""
        import eventio
        eventio.view({str(tmp_path)!r}).close()
        import tensorflow as tf
        with tf.summary.create_file_writer({str(tmp_path)!r}).as_default():
            tf.summary.scalar("a", 1, 0)
    """)
    assert len(eventio.load_scalars(tmp_path)[".", "a"]) == 1


def test_an_error_in_loading_is_told_and_ends_the_wait(sweep):
    with pytest.warns(eventio.EventIOWarning), eventio.view(sweep, by=len) as viewer:
        assert viewer.wait_until_loaded(60)
