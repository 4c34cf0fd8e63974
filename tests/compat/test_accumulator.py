"""`EventAccumulator` and `summary_iterator`, against the originals."""

import pickle

import pytest

import eventio
from eventio import SummaryWriter, compat
from eventio.compat import event_accumulator
from tests.compat.originals import GETTERS, corpus_files, plain
from tests.released import write_every_kind
from tests.support import event_files, python, scalar, start, write_log


@pytest.fixture(scope="module")
def original():
    return pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")


def everything(module, path, **options):
    guidance = module.STORE_EVERYTHING_SIZE_GUIDANCE
    accumulator = module.EventAccumulator(str(path), guidance, **options)
    try:
        first = accumulator.FirstEventTimestamp()
    except ValueError:
        first = None
    tags = accumulator.Reload().Tags()
    values = {
        (name, tag): list(map(plain, getattr(accumulator, getter)(tag)))
        for name, getter in GETTERS.items()
        for tag in tags[name]
    }
    return first, tags, accumulator.scalars.Keys(), values


@pytest.mark.full
def test_the_corpus(original, shared, tmp_path):
    folders = sorted({x.parent for x in corpus_files(shared)})
    assert len(folders) > 24
    for folder in folders:
        if "tfevents" in folder.name:  # which the original takes for a file
            (link := tmp_path / "link").symlink_to(folder)
            folder = link
        assert everything(compat, folder) == everything(original, folder), folder


@pytest.mark.parametrize("purge", [False, True])
def test_our_own_logs_with_restarts(original, tmp_path, purge):
    write_every_kind(tmp_path)
    with SummaryWriter(tmp_path, purge_step=1) as writer:
        writer.add_scalar("loss", 7, 1)
    write_log(
        tmp_path, [scalar("a", 2**62, 1), start(2**62 + 1, 2.0)], "events.out.tfevents.9000000000"
    )
    for path in (tmp_path, event_files(tmp_path)[0]):
        found = everything(compat, path, purge_orphaned_data=purge)
        assert found == everything(original, path, purge_orphaned_data=purge)


def test_events_make_the_same_dataframes(original, tmp_path):
    pandas = pytest.importorskip("pandas")
    write_every_kind(tmp_path)
    guidance = original.STORE_EVERYTHING_SIZE_GUIDANCE
    ours, theirs = (
        x.EventAccumulator(str(tmp_path), guidance).Reload() for x in (compat, original)
    )
    for name, getter in GETTERS.items():
        tag = ours.Tags()[name][0]
        found, expected = (pandas.DataFrame(getattr(x, getter)(tag)) for x in (ours, theirs))
        assert list(found) == list(expected)
        assert list(found)[:2] == ["wall_time", "step"]
        assert found.map(plain).equals(expected.map(plain))


def test_events_act_as_tuples_and_pickle(writer, tmp_path):
    writer.add_scalar("a", 0.5, 3, 7.0)
    writer.add_histogram("b", [1, 2])
    accumulator = compat.EventAccumulator(tmp_path).Reload()
    (event,) = events = accumulator.Scalars("a")
    assert (tuple(event), event[-1], event[1:]) == ((7.0, 3, 0.5), 0.5, [3, 0.5])
    assert list(zip(*events, strict=True)) == [(7.0,), (3,), (0.5,)]
    ((_, _, (least, most, *_)),) = accumulator.Histograms("b")
    assert (least, most) == (1, 2)
    assert pickle.loads(pickle.dumps(events)) == events
    stored_by_0_2_0 = (
        b"ceventio.compat.event_accumulator\nScalarEvent\n)\x81"
        b"(Vwall_time\nF7.0\nVstep\nI3\nVvalue\nF0.5\ndb."
    )
    assert pickle.loads(stored_by_0_2_0) == event


def test_constants(original):
    names = [
        x for x in vars(event_accumulator) if x.isupper() and "DEFAULT" not in x and x[0] != "_"
    ]
    assert [getattr(event_accumulator, x) for x in names] == [getattr(original, x) for x in names]


def test_reload_reads_what_is_new_and_never_samples(writer, tmp_path, monkeypatch):
    writer.add_series("a", range(20_000))
    writer.add_scalars("sub", {"run": 1})
    accumulator = compat.EventAccumulator(tmp_path, {compat.SCALARS: 10})
    with pytest.raises(KeyError, match="Reload"):
        accumulator.Scalars("a")
    assert accumulator.Reload().Tags()["scalars"] == ["a"]
    writer.add_scalar("a", 0.5)
    sizes = []
    monkeypatch.setattr(eventio.progress, "advance", sizes.append)
    *_, (_, step, value) = points = accumulator.Reload().scalars.Items("a")
    assert (len(points), step, value, 0 < sum(sizes) < 100) == (20_001, 20_000, 0.5, True)


def test_what_is_not_supported_names_our_way(writer, tmp_path):
    writer.add_scalar("loss", 1, new_style=True)
    with pytest.raises(ValueError, match=r"eventio\.read"):
        compat.EventAccumulator(tmp_path, compression_bps=[0])
    accumulator = compat.EventAccumulator(tmp_path).Reload()
    with pytest.raises(AttributeError, match="kinds='graph'"):
        accumulator.Graph()
    with pytest.raises(KeyError, match=r"Tensors\(\)"):
        accumulator.Scalars("loss")


@pytest.mark.full
def test_summary_iterator_and_tensors_suit_tensorflow(shared, writer, tmp_path):
    import tensorflow as tf

    for path in corpus_files(shared):
        own = tf.compat.v1.train.summary_iterator(str(path))
        for a, b in zip(compat.summary_iterator(path), own, strict=True):
            assert type(b).FromString(a.SerializeToString()).SerializeToString(
                deterministic=True
            ) == b.SerializeToString(deterministic=True)
    writer.add_tensor("t", [[1.5, 2]])
    (event,) = compat.EventAccumulator(tmp_path).Reload().Tensors("t")
    assert tf.make_ndarray(event.tensor_proto).tolist() == [[1.5, 2]]


def test_neither_tensorboard_nor_tensorflow_is_loaded(writer, tmp_path):
    writer.add_scalar("a", 1)
    code = """
        names = [getattr(eventio.compat, name) for name in eventio.compat.__all__]
        assert eventio.compat.EventAccumulator(args[0]).Reload().Scalars("a")
        print([name for name in sys.modules if name.startswith(("tensor", "torch", "flax"))])
    """
    assert python(code, tmp_path).stdout == "[]\n"
