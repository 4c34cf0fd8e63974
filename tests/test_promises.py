"""Programs, logs and pickles of earlier releases keep working."""

import io
import json
import pickle
import re

import numpy as np
import pytest

import eventio
from eventio.kinds.registry import EVENT_KINDS
from tests import released
from tests.support import ROOT

PROMISED = set((released.HERE / "api.txt").read_text().splitlines())
ADAPTERS = {line for line in PROMISED if re.match(r"integrations\.\w+\(", line)}
PICKLES = sorted((released.HERE / "pickles").glob("*.pickle"))


def test_public_names_and_signatures():
    today = released.public_api()
    assert PROMISED - ADAPTERS - today == set(), "a program that follows the docs would break"
    assert released.documented(today) - PROMISED == set(), "run python -m tests.released"


@pytest.mark.full
def test_signatures_of_the_integrations():
    assert released.integrations_api() >= ADAPTERS


def recorded_part(found, recorded):
    """`found` without the fields that have been added since."""
    if isinstance(found, dict) and isinstance(recorded, dict) and "kind" in recorded:
        return {key: recorded_part(found.get(key, ...), x) for key, x in recorded.items()}
    return found


@pytest.mark.parametrize("folder", sorted((released.HERE / "logs").iterdir()), ids=lambda x: x.name)
def test_logs_of_every_release_open_whole(folder):
    recorded = list(map(json.loads, (folder / "contents.jsonl").read_text().splitlines()))
    found = list(map(json.loads, released.contents(folder)))
    assert [recorded_part(*pair) for pair in zip(found, recorded, strict=True)] == recorded
    assert all(value.to_numpy().size for value in eventio.read(folder, kinds=["image", "audio"]))


def test_the_next_release_will_record_every_kind(tmp_path):
    released.write_every_kind(tmp_path)
    assert {json.loads(line)["kind"] for line in released.contents(tmp_path)} >= set(EVENT_KINDS)


@pytest.mark.parametrize("path", PICKLES, ids=lambda x: x.stem)
def test_pickled_results_equal_those_of_today(path, tmp_path):
    loaded = released.read_pickles(path, tmp_path)
    del loaded["writer"]
    today = released.results(released.HERE / "logs" / path.stem)
    # These two gave each part a row. What they stored stays so.
    if path.stem in ("0.1.0", "0.2.0"):
        assert [row["run"] for row in loaded.pop("comparison").rows] == loaded["table"].runs
    for name, item in loaded.items():
        assert type(item) is type(today[name])
        assert released.public_state(item) == released.public_state(today[name]), name
        assert repr(item) == repr(today[name]) or name == "reduction"  # which now names `mixed`
    assert repr(loaded["table"].compare().rows) == repr(today["table"].compare().rows)
    assert loaded["table"].reduce("depth").groups == today["table"].reduce("depth").groups


@pytest.mark.parametrize("path", PICKLES, ids=lambda x: x.stem)
def test_pickled_writers_go_on_where_they_were(path, tmp_path):
    with released.read_pickles(path, tmp_path)["writer"] as writer:
        writer.add_scalar("loss", 1.0)
        writer.add_scalars("pair", {"a": 1, "c": 1})
        writer.add_hparams({"lr": 0.5}, {"score": 0.25})
        writer.add_image("bright", np.full((2, 2), 3.0))
        writer.add_custom_scalars_multilinechart(["loss"], "more")
    loss, image, charts, *pairs = eventio.read(tmp_path, on_damage="raise")
    assert [(x.run, x.step) for x in (loss, *pairs)] == [(".", 3), ("pair_a", 3), ("pair_c", 0)]
    assert (image.step, image.to_numpy().max(), list(charts.layout)) == (1, 3, ["fit", "more"])


def test_oldest_dependencies_are_the_declared_ones():
    project = (ROOT / "pyproject.toml").read_text()
    blocks = re.findall(r"^(?:dependencies|view|report|system) = \[(.*?)\]$", project, re.M | re.S)
    declared = re.findall(r'"([\w-]+)>=([\d.]+)', "".join(blocks))
    pins = re.findall(r"([\w-]+)==([\d.]+)", (ROOT / "tests/oldest.txt").read_text())
    assert {x: re.sub(r"(\.0)+$", "", y) for x, y in pins} == dict(declared)


def test_new_pickles_name_only_public_classes(tmp_path):
    released.write_trainings(tmp_path / "logs")
    items = released.results(released.FIRST_LOG) | released.analyses(tmp_path / "logs")
    items["writer"] = released.used_writer(tmp_path / "writer")
    named = set()

    class Unpickler(pickle.Unpickler):
        def find_class(self, module, name):
            named.add((module, name))
            return super().find_class(module, name)

    Unpickler(io.BytesIO(pickle.dumps(items))).load()
    ours = {(module, name) for module, name in named if "eventio" in module or "_pb2" in module}
    public = {(x.__name__, name) for x in (eventio, eventio.proto) for name in x.__all__}
    assert ("eventio", "ScalarTable") in ours
    assert ours <= public


def test_pickled_analyses_of_0_2_0(tmp_path):
    loaded = released.read_pickles(released.HERE / "pickles/analyses/0.2.0.pickle", tmp_path)
    released.write_trainings(tmp_path)
    today = released.analyses(tmp_path)
    misaligned = loaded.pop("misaligned")  # which 0.2.0 left as logged, and aligned in its plots
    assert misaligned["all", "late"].count.tolist() == [1] * 120
    for name in "table", "smoothed":  # 0.2.0 took the steps of `late` for the training's
        loaded[name], today[name] = (
            x[name].select(tags=re.compile("^[^l]|loss")) for x in (loaded, today)
        )
    for name, item in loaded.items():
        for each in item, pickle.loads(pickle.dumps(item)):
            assert released.public_state(each) == released.public_state(today[name]), name
    for name in "table", "selected", "smoothed":
        old, new = (x[name].reduce("lr", x="epoch")["lr=0.1", "loss"] for x in (loaded, today))
        assert (old.x.tolist(), old.mean.tolist()) == (new.x.tolist(), new.mean.tolist())
    assert repr(loaded["table"].compare().rows) == repr(today["table"].compare().rows)


def test_pickled_analyses_of_0_3_0(tmp_path):
    loaded = released.read_pickles(released.HERE / "pickles/analyses/0.3.0.pickle", tmp_path)
    released.write_trainings(folder := tmp_path / "runs")
    today = released.analyses(folder) | released.verdicts(folder)
    assert loaded.keys() == today.keys()
    for name, item in loaded.items():
        assert type(item) is type(today[name])
        assert released.public_state(item) == released.public_state(today[name]), name


def test_stored_provenance_is_read():
    attempt = eventio.Logs(released.HERE / "logs/0.3.0")["."].attempts[0]
    assert attempt.provenance == released.PROVENANCE
