"""Programs and logs of earlier releases keep working."""

import json
import re

import pytest

import eventio
from eventio.kinds.registry import KINDS
from tests import released
from tests.support import ROOT

PROMISED = set((released.HERE / "api.txt").read_text().splitlines())
ADAPTERS = {line for line in PROMISED if re.match(r"integrations\.\w+\(", line)}


def test_public_names_and_signatures():
    assert released.public_api() == PROMISED - ADAPTERS


@pytest.mark.full
def test_signatures_of_the_integrations():
    assert released.integrations_api() == ADAPTERS


@pytest.mark.parametrize("folder", sorted((released.HERE / "logs").iterdir()), ids=lambda x: x.name)
def test_logs_of_every_release_open_whole(folder):
    expected = list(map(json.loads, (folder / "contents.jsonl").read_text().splitlines()))
    assert list(map(json.loads, released.contents(folder))) == expected
    assert {row["kind"] for row in expected} >= set(KINDS)
    assert all(value.to_numpy().size for value in eventio.read(folder, kinds=["image", "audio"]))


def test_oldest_dependencies_are_the_declared_ones():
    block = (
        (ROOT / "pyproject.toml").read_text().partition("\ndependencies = [")[2].partition("]")[0]
    )
    pins = re.findall(
        r"(\w+)==(.+?)(?:\.0)?$", (ROOT / "tests/oldest.txt").read_text(), re.MULTILINE
    )
    assert re.findall(r'"(\w+)>=([\d.]+)', block) == pins
