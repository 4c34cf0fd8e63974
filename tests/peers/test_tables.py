"""Tables in the real TensorBoard, in `eventio view` and in the readers that `compat` imitates."""

import pytest

import eventio
from tests.kinds.test_table import AWKWARD
from tests.peers.server import LOADERS, TensorBoard, finish, tensorboard

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    with eventio.SummaryWriter(folder) as writer:
        writer.add_table("t", [{"*a*": "2*3*4", "b": " <b>_x_\n\n# y", "c": 1.0, "d": None}], 0)
        writer.add_table("t", {"cell": AWKWARD}, 1)
        writer.add_table("t", [], 2)
        writer.add_table("long", {"cell": ["x" * 991] * 150}, 0)
        writer.add_table("long", {"cell": ["<" * 200_000]}, 1)
    return folder, finish(folder)


@pytest.fixture(scope="module")
def viewer(logs):
    with eventio.view(logs[0]) as running:
        assert running.wait_until_loaded(120)
        yield TensorBoard(int(running.url.rstrip("/").rpartition(":")[2]))


@pytest.mark.parametrize("load_fast", LOADERS)
def test_tensorboard_shows_cells_as_they_are_and_so_does_the_viewer(logs, viewer, load_fast):
    with tensorboard(logs[0], load_fast, logs[1]) as server:
        for markdown in "true", "false":
            shown = server.get("text/text", run=".", tag="t", markdown=markdown)
            assert shown[0]["text"] == (
                "<table><thead><tr><th><pre>*a*</pre></th><th><pre>b</pre></th>"
                "<th><pre>c</pre></th><th><pre>d</pre></th></tr></thead><tbody>"
                "<tr><td>2*3*4</td><td>&nbsp;&lt;b&gt;_x_<br><br># y</td>"
                "<td><pre>1.0</pre></td><td></td></tr></tbody></table>"
            )
            assert shown == viewer.get("text/text", run=".", tag="t", markdown=markdown)


def test_the_viewer_shows_the_start_of_a_long_table(viewer):
    many, wide = (x["text"] for x in viewer.get("text/text", run=".", tag="long"))
    assert ("the first 100 of 150 rows" in many, many.count("<td>")) == (True, 100)
    assert ("the start of the first row" in wide, wide.count("&lt;")) == (True, 99_999)


def test_the_viewer_shows_texts_and_tables_of_one_tag_together(tmp_path):
    with eventio.SummaryWriter(tmp_path) as first, eventio.SummaryWriter(tmp_path) as second:
        for writer in first, second:
            writer.add_text("other", "so that neither reads the folder again", 0)
        first.add_text("t", "*a*", 0)
        second.add_table("t", [{"a": 1}], 1)
    with eventio.view(tmp_path) as running:
        assert running.wait_until_loaded(120)
        server = TensorBoard(int(running.url.rstrip("/").rpartition(":")[2]))
        assert [x["text"][:3] for x in server.get("text/text", run=".", tag="t")] == ["<p>", "<ta"]


def test_compat_gives_what_the_originals_give(logs):
    tbparse = pytest.importorskip("tbparse")
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    folder = str(logs[0])
    ours, theirs = (
        [x.tensor_proto.SerializeToString() for x in reader(folder).Reload().Tensors("t")]
        for reader in (eventio.compat.EventAccumulator, EventAccumulator)
    )
    assert (ours, len(ours)) == (theirs, 3)
    assert eventio.compat.SummaryReader(folder).text.equals(tbparse.SummaryReader(folder).text)
