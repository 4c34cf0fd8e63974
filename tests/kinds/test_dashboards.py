"""Text, PR curves, meshes, custom scalars and embeddings."""

import numpy as np
import pytest
from hypothesis import given, strategies as st

import eventio
from tests.support import event, warns_once, write_log


@given(st.text())
def test_text_round_trip(tmp_path_factory, text):
    with eventio.SummaryWriter(folder := tmp_path_factory.mktemp("log")) as writer:
        writer.add_text("note", text)
    assert [(value.tag, value.text) for value in eventio.read(folder)] == [("note", text)]


def test_text_table(writer, last):
    writer.add_text("t", [["a|b", 1], ["two\nlines", "d"]])
    assert last().text == "|  |  |\n| --- | --- |\n| a\\|b | 1 |\n| two<br>lines | d |"


def test_invalid_text_is_escaped(writer, last):
    with warns_once("escaped"):
        writer.add_text("t", "a\udcff")
    assert last().text == "a\\udcff"


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 8)), min_size=1))
def test_pr_curve_counts(tmp_path_factory, points):
    with eventio.SummaryWriter(folder := tmp_path_factory.mktemp("log")) as writer:
        writer.add_pr_curve(
            "pr", [x for x, _ in points], [y / 8 for _, y in points], num_thresholds=9
        )
    curve = next(eventio.read(folder))
    for level in range(9):
        outcomes = [(label, score >= level) for label, score in points]
        hits, alarms = outcomes.count((True, True)), outcomes.count((False, True))
        assert (curve.true_positives[level], curve.false_positives[level]) == (hits, alarms)
        assert curve.true_negatives[level] == outcomes.count((False, False))
        assert curve.false_negatives[level] == outcomes.count((True, False))
        assert curve.precision[level] == pytest.approx(hits / max(hits + alarms, 1))
        assert curve.thresholds[level] == level / 8


def test_pr_curve_is_not_capped_and_takes_weights(writer, last):
    writer.add_pr_curve("pr", [1, 1], [0.2, 0.9], num_thresholds=201, weights=[1, 3])
    assert last().recall[[0, 100, 200]].tolist() == [1, 0.75, 0]


@given(st.integers(1, 5), st.booleans(), st.booleans())
def test_mesh_round_trip_in_one_event_or_several(tmp_path_factory, count, with_faces, with_colors):
    vertices = np.arange(count * 3).reshape(1, count, 3)
    faces, colors = vertices + 2**24 if with_faces else None, vertices * 2 if with_colors else None
    with eventio.SummaryWriter(folder := tmp_path_factory.mktemp("log")) as writer:
        for step in (0, 1):
            writer.add_mesh("m", vertices[0] / 2, colors, faces, {"camera": {"fov": 9}}, step, 1.0)
    expected = [
        eventio.Mesh(".", "m", x, 1.0, vertices / 2, faces, colors, {"camera": {"fov": 9}})
        for x in (0, 1)
    ]
    assert list(eventio.read(folder, tags="m")) == expected
    split = [event(x.step, value) for x in eventio.read_events(folder) for value in x.summary.value]
    assert list(eventio.read(write_log(folder, split))) == expected


def test_charts_add_up(writer, last):
    writer.add_custom_scalars({"fit": {"loss": ["Multiline", ["train", "val"]]}})
    writer.add_custom_scalars_marginchart(["m", "lo", "hi"], "fit", "band")
    writer.add_custom_scalars_multilinechart(["lr"])
    assert last().layout == {
        "fit": {"loss": ["Multiline", ["train", "val"]], "band": ["Margin", ["m", "lo", "hi"]]},
        "default": {"untitled": ["Multiline", ["lr"]]},
    }


def test_embeddings_of_a_second_writer_leave_the_first(tmp_path):
    vectors = np.random.default_rng(0).normal(size=(3, 2))
    with eventio.SummaryWriter(tmp_path) as writer:
        writer.add_embedding(
            vectors, [("a", 1), ("b", 2), ("c", 3)], np.ones((3, 1, 4, 6)), 5, "é/x", ["name", "n"]
        )
    with eventio.SummaryWriter(tmp_path) as writer, warns_once("tabs and line breaks"):
        writer.add_embedding(vectors * 2, ["a\tb", "c\r\nd", ""], global_step=5, tag="é/x")
        writer.add_embedding(vectors * 3, np.arange(3), tag="é/x", metadata_header=["only"])
    first, second, third = values = eventio.load_embeddings(tmp_path)
    assert [(x.tag, x.step) for x in values] == [("é/x", 5), ("é/x", 5), ("é/x", 6)]
    assert [x.vectors.tolist() for x in values] == [(vectors * k).tolist() for k in (1, 2, 3)]
    assert (first.header, first.labels[2], first.thumbnail_size) == (
        ["name", "n"],
        ["c", "3"],
        (6, 4),
    )
    assert first.sprite.to_numpy()[::4, ::6].tolist() == [[255, 255], [255, 0]]
    assert (second.labels, third.labels) == (["a b", "c  d", "(blank)"], ["0", "1", "2"])


def test_foreign_embeddings(tmp_path):
    (tmp_path / "raw.bytes").write_bytes(np.float32([0, 2, 8, 0.1]).tobytes())
    (tmp_path / "labels.tsv").write_bytes("\ufeffa\r\nb\r\n\r\n".encode())
    (tmp_path / "projector_config.pbtxt").write_text(
        'embeddings { tensor_name: "raw" tensor_path: "raw.bytes" tensor_shape: [2, 2]\n'
        'metadata_path: "labels.tsv" }'
        'embeddings { tensor_name: "outside" tensor_path: "../secret" }'
    )
    damage = []
    (value,) = eventio.load_embeddings(tmp_path, on_damage=damage.append)
    assert (value.vectors[1, 0], value.labels) == (8, ["a", "b"])
    assert "outside the config's folder" in str(*damage)


def test_projector_paths_may_be_absolute_within_the_folder(tmp_path):
    (run := tmp_path / "run").mkdir()
    for folder in (run, tmp_path):
        (folder / "vectors.tsv").write_text("1\t2\n")
    paths = run / "vectors.tsv", tmp_path / "vectors.tsv", run / "../vectors.tsv"
    entries = (f'embeddings {{ tensor_name: "e" tensor_path: "{x.as_posix()}" }}' for x in paths)
    (run / "projector_config.pbtxt").write_text("\n".join(entries))
    damage = []
    (found,) = eventio.load_embeddings(run, on_damage=damage.append)
    assert (found.vectors.tolist(), ["outside" in x.detail for x in damage]) == (
        [[1, 2]],
        [True] * 2,
    )
    eventio.rewrite(run, tmp_path / "copy", on_damage="ignore")
    assert eventio.load_embeddings(tmp_path / "copy") == [found]


@pytest.mark.parametrize(
    ("package", "make"), [("pandas", "DataFrame"), ("polars", "DataFrame"), ("pyarrow", "table")]
)
def test_a_dataframe_as_labels(writer, tmp_path, package, make):
    frame = getattr(pytest.importorskip(package), make)({"id": [1, 2], "score": [0.5, 2.0]})
    writer.add_embedding(np.eye(2), frame)
    (found,) = eventio.load_embeddings(tmp_path)
    assert (found.header, found.labels) == (["id", "score"], [["1", "0.5"], ["2", "2.0"]])


def test_a_sprite_is_shrunk_to_fit_the_projector(writer, tmp_path):
    shades = np.arange(5, dtype=np.uint8).reshape(5, 1, 1, 1) * 50
    with warns_once("3000×30 to 2730×27"):
        writer.add_embedding(np.eye(5), label_img=np.tile(shades, (1, 1, 30, 3000)))
    (found,) = eventio.load_embeddings(tmp_path)
    assert (found.sprite.width, found.thumbnail_size) == (8190, (2730, 27))
    assert found.sprite.to_numpy()[13::27, 9::2730].ravel().tolist()[:5] == shades.ravel().tolist()
