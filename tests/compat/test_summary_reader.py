"""`SummaryReader`, against tbparse's."""

import json

import pytest

from eventio import SummaryWriter, compat
from tests.support import UNREADABLE_TO_PEERS, log_every_method

pytestmark = pytest.mark.filterwarnings("ignore:::tbparse")

ALL_PLACES = {"dir_name", "file_name", "wall_time"}
SHAPES = [
    {},
    {"extra_columns": ALL_PLACES},
    {"pivot": True},
    {"pivot": True, "extra_columns": {"dir_name", "wall_time"}},
]
TYPES = {"scalars", "hparams", "text"}


def assert_same(ours, theirs):
    import pandas

    def lists_sorted(frame):  # tbparse orders them by a sort that is not stable
        return frame.map(lambda x: sorted(x, key=repr) if isinstance(x, list) else x)

    for name in sorted(TYPES):
        a, b = getattr(ours, name), getattr(theirs, name)
        assert a.dtypes.to_dict() == b.dtypes.to_dict(), (ours, name)
        pandas.testing.assert_frame_equal(lists_sorted(a), lists_sorted(b), check_exact=True)


def sorted_hparams(tags):
    return tags | {"hparams": sorted(tags["hparams"])}  # they come from a map with no order


@pytest.mark.full
@pytest.mark.parametrize("shape", SHAPES, ids=lambda x: json.dumps(x, default=sorted))
def test_the_corpus(shared, shape):
    import tbparse

    for folder in sorted((shared / "corpus").iterdir()):
        if folder.is_file() or folder.name in UNREADABLE_TO_PEERS:
            continue
        readers = [x.SummaryReader(str(folder), **shape) for x in (compat, tbparse)]
        assert_same(*readers)
        ours, theirs = (sorted_hparams(x.tags) for x in readers)
        assert ours == theirs, folder


@pytest.mark.full
@pytest.mark.parametrize("shape", SHAPES, ids=lambda x: json.dumps(x, default=sorted))
def test_children_of_our_own_logs(tmp_path, shape):
    import tbparse

    for seed in range(2):
        with SummaryWriter(tmp_path / f"sweep/seed{seed}") as writer:
            log_every_method(writer)
            writer.add_hparams({"seed": seed, "on": bool(seed)})
            writer.add_series("again", [1, float("nan"), 3, float("nan")], [0, 0, 0, 1])
    (tmp_path / "notes.txt").write_text("no log")

    def compare(ours, theirs):
        assert_same(ours, theirs)
        assert (repr(ours), list(ours.children)) == (repr(theirs), list(theirs.children))
        assert ours.get_tags("scalars") == theirs.get_tags("scalars")
        for name in theirs.children:
            compare(ours[name], theirs[name])

    compare(
        *(x.SummaryReader(str(tmp_path), event_types=TYPES, **shape) for x in (compat, tbparse))
    )


def test_what_is_not_supported_names_our_way(writer, tmp_path):
    pytest.importorskip("pandas")
    writer.log({"step": 5, "a": 1}, 2)
    reader = compat.SummaryReader(tmp_path, pivot=True, event_types={"scalars", "images"})
    assert reader.scalars.to_dict("records") == [{"step": 2, "a": 1, "tags/step": 5}]
    for name, message in {"images": "kinds='image'", "text": "event_types"}.items():
        with pytest.raises(ValueError, match=message):
            getattr(reader, name)
    with pytest.raises(AttributeError, match="read_events"):
        reader.get_raw_events()
    with pytest.raises(KeyError, match="did you mean 'dir_name'"):
        compat.SummaryReader(tmp_path, extra_columns={"dirname"})
    with pytest.raises(ValueError, match="does not exist"):
        compat.SummaryReader(tmp_path / "gone")
