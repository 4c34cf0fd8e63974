"""`EventFileLoader` and its kin, against the originals."""

import gzip
import math

import pytest

import eventio
from eventio import compat, proto
from tests.compat.originals import corpus_files
from tests.released import write_every_kind
from tests.support import event, record, scalar, tensor, warns_once, write_log

LOADERS = "RawEventFileLoader", "LegacyEventFileLoader", "EventFileLoader"


@pytest.fixture(scope="module")
def original():
    return pytest.importorskip("tensorboard.backend.event_processing.event_file_loader")


def loaded(loader):
    """The bytes of each event, from one class so that their fields come in the same order."""
    payloads = (x if isinstance(x, bytes) else x.SerializeToString() for x in loader.Load())
    return [proto.Event.FromString(x).SerializeToString(deterministic=True) for x in payloads]


def assert_same(original, path, name="EventFileLoader"):
    ours, theirs = (getattr(x, name)(str(path)) for x in (compat.event_file_loader, original))
    assert loaded(ours) == loaded(theirs), path


@pytest.mark.parametrize("name", LOADERS)
def test_our_own_logs(original, tmp_path, name):
    write_every_kind(tmp_path)
    with eventio.SummaryWriter(tmp_path) as writer:
        writer.add_scalar("named", 1e300, display_name="Name", summary_description="Words")
    for path in tmp_path.rglob("*tfevents*"):
        assert_same(original, path, name)


@pytest.mark.full
def test_the_corpus(original, shared):
    files = corpus_files(shared)
    assert len(files) > 24
    for path in files:
        assert_same(original, path)


@pytest.mark.filterwarnings("ignore:overflow encountered in cast")
def test_unusual_values(original, tmp_path):
    def histogram(counts, most=3):
        fields = {"min": 0.5, "max": most, "bucket_limit": range(len(counts)), "bucket": counts}
        return proto.Summary.Value(tag="histogram", histo=fields)

    classed = tensor("classed", "DT_STRING", [1, 2], "audio", string_val=[b"a", b""])
    classed.metadata.data_class = 3
    values = [
        *map(histogram, ([], [0, 0], [2], [0, 1, 0, 2, 0])),
        histogram([1, 1], most=1e300),
        proto.Summary.Value(tag="scalar", simple_value=math.inf, node_name="node"),
        tensor("clips", "DT_STRING", [2, 2], "audio", string_val=[b"a", b"", b"b", b""]),
        tensor("clips", "DT_STRING", [1, 2], string_val=[b"c", b""]),
        classed,
        tensor("model", "DT_STRING", [], "graph_keras_model", string_val=[b"{}"]),
        tensor("other", "DT_FLOAT", [], "unknown", float_val=[1]),
        proto.Summary.Value(tag="other", simple_value=1),
    ]
    assert_same(original, write_log(tmp_path, [event(0, x) for x in values]))


@pytest.mark.parametrize("name", LOADERS)
def test_each_event_of_a_growing_file_comes_once(original, tmp_path, name):
    data, path = b"".join(record(scalar("a", x, x)) for x in range(9)), write_log(tmp_path, [])
    ours, theirs = (getattr(x, name)(str(path)) for x in (compat.event_file_loader, original))
    counts = []
    for piece in data[:5], data[5:100], b"", data[100:]:
        with path.open("ab") as stream:
            stream.write(piece)
        if len(piece) > 100:  # an iterator that is left early loses nothing
            next(ours.Load()), next(theirs.Load())
        found = loaded(ours)
        assert found == loaded(theirs)
        counts.append(len(found))
    assert counts == [0, 2, 0, 6]
    path.unlink()
    assert loaded(ours) == []
    with pytest.raises(FileNotFoundError):
        compat.EventFileLoader(path)


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
def test_it_reads_on_after_damage_and_warns_once(tmp_path, pack):
    first, broken, third, fourth = (record(scalar("a", x, x)) for x in range(4))
    (path := tmp_path / "log").write_bytes(pack(first + broken[:-1] + b"?" + third))
    loader = compat.EventFileLoader(path)
    with warns_once("checksum"):
        assert [x.step for x in loader.Load()] == [0, 2]
        path.write_bytes(path.read_bytes() + pack(fourth))
        assert [x.summary.value[0].tensor.float_val for x in loader.Load()] == [[3]]
