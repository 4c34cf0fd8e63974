"""What the real TensorBoard serves from our logs, with each of its loaders."""

import io
import itertools
import math
import warnings
import wave

import numpy as np
import PIL.Image
import pytest

import eventio
from eventio import Graph, Node, OpStats, RunMetadata, SummaryWriter
from tests.peers.server import LOADERS, finish, tensorboard
from tests.support import log_every_method, python

HISTOGRAMS = {
    "dirty": ([1, 2, math.nan, math.inf], None, 2),
    "all nan": ([math.nan], None, 0),
    "empty": ([], None, 0),
    "constant": ([3] * 4, None, 4),
    "large": ([1e21, 2e21], "tensorflow", 2),
    "vast": ([-1e300, 1e300], None, 2),
    "bools": ([True, False], None, 2),
    "int64": (np.int64([-(2**62), 2**62]), 5, 2),
    "wide edges": ([0.5, 1.5], [-2, -1, 0, 1, 2, 3, 4], 2),
}
TAGS = ["acc@1", "a+b", "val loss", "損失/😀"]
FULL_DISK = """
    import resource, signal
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    writer = eventio.SummaryWriter(args[0])
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, resource.RLIM_INFINITY))
    for step in range(60):
        try:
            writer.add_scalar("a", 1.0, step)
        except OSError:
            resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
            writer.add_scalar("a", 1.0, step)
"""


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")
    with SummaryWriter(folder / "all") as writer:
        log_every_method(writer)
        writer.add_graph(
            Graph([Node("x", "Input", output_shapes=[(8, 3)]), Node("y", "Dense", "x")])
        )
        writer.add_run_metadata(RunMetadata([OpStats("y", 0, 77)]), "trace")
    with SummaryWriter(folder / "hard") as writer, warnings.catch_warnings():
        warnings.simplefilter("ignore", eventio.EventIOWarning)
        for step, value in enumerate([0.5, math.nan, math.inf, 1e300, 1e-50, 16_777_217, True]):
            writer.add_scalar("odd", value, step)
        writer.log(dict.fromkeys(TAGS, 2), 1)
        writer.add_series("series", np.arange(500) / 4, double_precision=True)
        writer.add_scalar("described", 1, 0, summary_description="about it")
        writer.add_histogram("described", [1], 0)
        writer.add_video("video", np.random.default_rng(0).random((1, 3, 3, 8, 8)), 0)
        for tag, (values, bins, _) in HISTOGRAMS.items():
            writer.add_histogram(tag, values, 0, bins)
    for purge_step, tags, steps in ((None, "ab", range(9)), (5, "a", [5])):
        with SummaryWriter(folder / "resumed", purge_step=purge_step) as writer:
            for tag, step in itertools.product(tags, steps):
                writer.add_scalar(tag, purge_step or 0, step)
    for run, values in {
        "one": {"lr": 0.5, "seed": 2**63 + 1},
        "two": {"on": False, "clip": math.inf},
    }.items():
        with SummaryWriter(folder / run) as writer:
            writer.add_hparams(values)
            writer.add_hparams({"added": 1})  # which must not cost the run its row
            writer.add_scalar("score", len(values), 3)
    python(FULL_DISK, folder / "full")
    return folder, finish(folder)


@pytest.fixture(scope="module", params=LOADERS)
def server(request, logs):
    with tensorboard(logs[0], request.param, logs[1]) as server:
        server.is_rust = request.param == "true"
        yield server


@pytest.fixture(scope="module")
def written(logs):
    return {value.tag: value for value in eventio.read(logs[0], runs=["all", "hard"])}


def test_scalars(server):
    assert server.scalars("all", "loss") == [(0, 1), (1, 0.5), (2, pytest.approx(1 / 3))]
    assert server.scalars("all/pair_b", "pair") == [(0, 0), (1, -1), (2, -2)]
    assert [server.scalars("hard", tag) for tag in TAGS] == [[(1, 2)]] * 4
    assert server.scalars("hard", "series") == [(step, step / 4) for step in range(500)]
    shown = [value for _, value in server.scalars("hard", "odd")]
    np.testing.assert_array_equal(shown, [0.5, math.nan, math.inf, math.inf, 0, 2**24, 1])
    assert "about it" in server.get("scalars/tags")["hard"]["described"]["description"]
    assert server.scalars("hard", "described") == [(0, 1)]


@pytest.mark.parametrize("tag", HISTOGRAMS)
def test_histograms_have_finite_ordered_edges(server, tag):
    [(_, _, rows)] = server.get("histograms/histograms", run="hard", tag=tag)
    edges = [float(edge) for row in rows for edge in row[:2]]
    assert all(map(math.isfinite, edges))
    assert edges == sorted(edges)
    assert sum(row[2] for row in rows) == HISTOGRAMS[tag][2]


def test_media(server, written):
    data, type_ = server.media("images", "all", "image")
    assert (data, type_, PIL.Image.open(io.BytesIO(data)).size) == (
        written["image"].data,
        "image/png",
        (32, 24),
    )
    assert server.media("images", "hard", "video")[1] == "image/gif"
    data, type_ = server.media("audio", "all", "tone")
    assert (data, type_, wave.Wave_read(io.BytesIO(data)).getnframes()) == (
        written["tone"].data,
        "audio/wav",
        800,
    )
    assert "<strong>bold</strong>" in server.get("text/text", run="all", tag="note")[0]["text"]


def test_other_dashboards(server, written):
    (curve,) = server.get("pr_curves/pr_curves", run="all", tag="pr")["all"]
    assert curve["recall"] == pytest.approx(written["pr"].recall[: len(curve["recall"])])
    faces = server.fetch(
        "mesh/data", run="all", tag="shape", content_type="FACE", sample=0, step=0
    )[0]
    assert faces == written["shape"].faces.tobytes()
    (category,) = server.get("custom_scalars/layout")["category"]
    assert category["chart"][0]["multiline"]["tag"] == ["loss", "tensor_loss"]
    assert b"size: 8" in server.fetch("graphs/graph", run="all")[0]
    assert (
        b"all_end_rel_micros: 77" in server.fetch("graphs/run_metadata", run="all", tag="trace")[0]
    )


def test_hparams_stand_beside_the_runs_scalars(server):
    rows = server.hparams()
    assert rows["one"] == ({"lr": 0.5, "seed": str(2**63 + 1)}, {"score": 2, "end": 0})
    assert rows["two"][0] == {"on": False, "clip": "inf"}
    columns = {
        info["name"] for info in server.get("hparams/experiment", request="{}")["hparamInfos"]
    }
    assert columns == {"lr", "seed", "on", "clip", "optimizer"}


def test_first_resume_purges(server):
    assert server.scalars("resumed", "a") == [*((step, 0) for step in range(5)), (5, 5)]
    assert len(server.scalars("resumed", "b")) == (9 if server.is_rust else 5)


def test_all_is_read_after_a_full_disk(server, logs):
    assert len(list(logs[0].glob("full/*"))) == 3
    assert [step for step, _ in server.scalars("full", "a")] == list(range(60))
