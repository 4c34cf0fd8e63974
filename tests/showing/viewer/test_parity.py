"""Every route, against TensorBoard's own Python loader with sampling off."""

import argparse
import json
import runpy
import sys
import urllib.parse

import numpy as np
import pytest

import eventio
from tests.support import ROOT, SHARED, UNREADABLE_TO_PEERS, log_every_method

FOLDERS = sorted(x.name for x in (SHARED / "corpus").glob("*/") if x.is_dir())
# What that loader hides, and of two graphs at one step the later, as in the Rust loader.
BETTER = {
    "scala-storchboard": {
        *(("scalars", ".", f"{name}/train") for name in ("Loss", "Accuracy")),
        "timeseries",
    },
    "tf2-keras-2020-rerun": {("graph", "train")},
}


class Plain:
    def __init__(self, folder):
        from tensorboard.backend.application import TensorBoardWSGIApp
        from tensorboard.backend.event_processing import data_provider, plugin_event_multiplexer
        from tensorboard.plugins.text.text_plugin import TextPlugin
        from werkzeug.test import Client

        from eventio.showing.viewer import application as ours

        logs = plugin_event_multiplexer.EventMultiplexer(size_guidance={"tensors": 0})
        logs.AddRunsFromDirectory(str(folder)).Reload()
        (core := ours.CorePluginLoader()).define_flags(parser := argparse.ArgumentParser())
        flags = parser.parse_args(["--logdir", str(folder)])
        classes = vars(ours) | {"TextPlugin": TextPlugin}
        plugins = [x for name, x in classes.items() if name.endswith("Plugin")]
        flags.samples_per_plugin = {x.plugin_name: sys.maxsize for x in plugins}
        provider = data_provider.MultiplexerDataProvider(logs, str(folder))
        self._client = Client(TensorBoardWSGIApp(flags, [core, *plugins], provider))

    def fetch(self, route, **query):
        response = self._client.get(f"/data/plugin/{route}", query_string=query)
        assert response.status_code == 200
        return response.data, response.mimetype

    def get(self, route, **query):
        return json.loads(self.fetch(route, **query)[0])


def tags_of(server, plugin):
    listing = server.get(f"{plugin}/tags")
    return [
        (run, tag, tags[tag] if isinstance(tags, dict) else {})
        for run, tags in listing.items()
        for tag in tags
    ]


def rounded(data):
    """The Python loader passes numbers through float32."""
    if isinstance(data, list | dict):
        return (
            list(map(rounded, data))
            if isinstance(data, list)
            else {k: rounded(x) for k, x in data.items()}
        )
    return repr(np.float32(data)) if isinstance(data, float | int) else data


def everything(server):
    found = {}
    for plugin, route in {"scalars": "scalars", "histograms": "histograms", "text": "text"}.items():
        for run, tag, info in tags_of(server, plugin):
            data = server.get(f"{plugin}/{route}", run=run, tag=tag)
            found[plugin, run, tag] = rounded(data), info.get("description")
    for run, tag, _ in tags_of(server, "distributions"):
        data = server.get("distributions/distributions", run=run, tag=tag)
        found["distributions", run, tag] = len(data)
    for run, tag, _ in tags_of(server, "pr_curves"):
        found["pr_curves", run, tag] = server.get("pr_curves/pr_curves", run=run, tag=tag)
    for plugin, route in {"images": "individualImage", "audio": "individualAudio"}.items():
        for run, tag, info in tags_of(server, plugin):
            for sample in range(info["samples"]):
                by_step = found[plugin, run, tag, sample] = {}
                for item in server.get(f"{plugin}/{plugin}", run=run, tag=tag, sample=sample):
                    query = dict(urllib.parse.parse_qsl(item["query"]))
                    # Of a step that is repeated, TensorBoard has only the first.
                    by_step.setdefault(item["step"], server.fetch(f"{plugin}/{route}", **query))
    for run, tag, _ in tags_of(server, "mesh"):
        parts = found["mesh", run, tag] = server.get("mesh/meshes", run=run, tag=tag, sample=0)
        for part in parts:
            name = {1: "VERTEX", 2: "FACE", 3: "COLOR"}[part["content_type"]]
            query = {"run": run, "tag": tag, "sample": 0, "step": part["step"]}
            part["data"] = server.fetch("mesh/data", content_type=name, **query)[0]
        parts.sort(key=lambda x: (x["step"], x["content_type"]))
    found["layout"], found["graphs"] = (
        server.get("custom_scalars/layout"),
        server.get("graphs/info"),
    )
    for run, info in found["graphs"].items():
        if info["run_graph"]:
            found["graph", run] = server.fetch("graphs/graph", run=run)
        for tag, offers in info["tags"].items():
            if offers["profile"]:
                found["profile", run, tag] = server.fetch("graphs/run_metadata", run=run, tag=tag)
            for form in filter(offers.get, ["op_graph", "conceptual_graph"]):
                conceptual = json.dumps(form != "op_graph")
                found[form, run, tag] = server.fetch(
                    "graphs/graph", run=run, tag=tag, conceptual=conceptual
                )
    series = server.get("timeseries/tags")
    found["timeseries"] = (
        series["images"]["tagRunSampledInfo"],
        {
            kind: {run: sorted(tags) for run, tags in series[kind]["runTagInfo"].items()}
            for kind in ("scalars", "histograms")
        },
    )
    return found


@pytest.fixture(autouse=True)
def no_sampling(monkeypatch, view, tmp_path):
    """No flag turns that of histograms off. The first viewer keeps TensorFlow from loading."""
    view(tmp_path)
    for name in (
        "histogram.histograms_plugin.Histograms",
        "distribution.distributions_plugin.Distributions",
    ):
        monkeypatch.setattr(f"tensorboard.plugins.{name}Plugin.SAMPLE_SIZE", sys.maxsize)


def assert_the_same(view, folder):
    ours = everything(view(folder, points=0, resume="all", on_damage="ignore"))
    theirs = everything(Plain(folder))
    differing = {key for key in ours.keys() | theirs.keys() if ours.get(key) != theirs.get(key)}
    assert differing == BETTER.get(folder.resolve().name, set())
    return {key if isinstance(key, str) else key[0] for key in ours}


@pytest.mark.full
@pytest.mark.parametrize("name", [x for x in FOLDERS if x not in UNREADABLE_TO_PEERS])
def test_public_logs(view, shared, name, tmp_path):
    # Where TensorFlow is loaded, TensorBoard takes a folder with "tfevents" in its name for a log.
    (link := tmp_path / "logs").symlink_to(shared / "corpus" / name)
    assert_the_same(view, link)


@pytest.mark.full
def test_traces(view, shared):
    assert {"graph", "profile", "op_graph"} <= assert_the_same(view, shared / "traces")


def test_every_kind_of_our_own(view, tmp_path):
    runpy.run_path(ROOT / "samples/demo.py")["train"](tmp_path / "demo")
    with eventio.SummaryWriter(tmp_path / "methods") as writer:
        log_every_method(writer)
        writer.add_text("table", [["a", "**b**"], ["c", "d"]], 0)
    assert len(assert_the_same(view, tmp_path)) == 13
