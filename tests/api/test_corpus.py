"""Logs that other people's programs wrote."""

import collections
import json
import math

import pytest

import eventio
from tests.support import read_all

TOTALS = {
    "scalar": lambda x: x.value if math.isfinite(x.value) else 0,
    "histogram": lambda x: x.counts.sum(),
    "image": lambda x: len(x.data),
    "audio": lambda x: len(x.data),
    "text": lambda x: 1,
}


def test_every_folder_reads_as_expected(shared):
    folders = json.loads((shared / "corpus/expected.json").read_text())
    assert len(folders) == 24
    for name, facts in folders.items():
        values, damage = read_all(shared / "corpus" / name)
        found = collections.defaultdict(list)
        for value in values:
            if value.kind in TOTALS:
                found[value.run, value.kind, value.tag].append(value)
        expected = {(row["run"], row["kind"], row["tag"]): row for row in facts["series"]}
        assert found.keys() == expected.keys(), name
        for key, row in expected.items():
            assert (len(found[key]), sum(x.step for x in found[key])) == (
                row["values"],
                row["step_sum"],
            )
            assert sum(map(TOTALS[row["kind"]], found[key])) == pytest.approx(
                row["total"], rel=1e-9
            )
        foreign = ["foreign framing" in str(item) for item in damage]
        assert foreign == ([True, True] if name == "scala-wrong-framing" else [])


def test_every_image_decodes_and_every_histogram_ascends(shared):
    for value in read_all(shared / "corpus")[0]:
        if isinstance(value, eventio.Image):
            assert value.to_numpy().shape[:2] == (value.height, value.width)
        elif isinstance(value, eventio.Histogram):
            assert (value.edges[1:] >= value.edges[:-1]).all()


def test_side_kinds(shared):
    corpus = shared / "corpus"
    (embedding,) = eventio.load_embeddings(corpus / "torch-2022-tutorial")
    assert (embedding.step, len(embedding.vectors)) == (10, len(embedding.labels))
    assert list(eventio.load_hparams(corpus / "tf2-hparams-2020")) == ["run-0"]
    assert next(eventio.read(corpus / "smdebug-constant-crc")).array.tolist() == [
        pytest.approx(129.75)
    ]


def test_second_training_in_one_folder_replaces_the_first(shared):
    with pytest.warns(eventio.EventIOWarning, match='resume="all"'):
        table = eventio.load_scalars(shared / "corpus/tf2-keras-2020-rerun")
    assert table["train", "epoch_loss"].steps.tolist() == [0, 1, 2, 3]
    assert eventio.load_scalars(shared / "corpus/steps-go-back").superseded == 0
