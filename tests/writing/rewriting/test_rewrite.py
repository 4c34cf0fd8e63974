import gzip
import os

import numpy as np
import pytest

import eventio
from eventio import SummaryWriter, rewrite
from tests.support import (
    NAME,
    event,
    event_files,
    log_every_method,
    posix_only,
    read_all,
    record,
    scalar,
    steps_in,
    tensor,
    write_log,
)


@pytest.fixture
def source(tmp_path):
    with SummaryWriter(tmp_path / "source") as writer:
        log_every_method(writer)
        for step in range(200):
            writer.log({"x": step, "y": 1000 if step == 77 else -step % 7, "z": 0}, step)
    return tmp_path / "source"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def contents(folder):
    return {x.relative_to(folder): x.read_bytes().strip() for x in folder.rglob("*") if x.is_file()}


def test_plain_copy_is_byte_for_byte(source, out):
    before = contents(source)
    report = rewrite(source, out)
    assert contents(out) == contents(source) == before
    assert report.kept.total() == len(list(eventio.read(source))) + 1
    assert (report.dropped.total(), report.files) == (0, 4)


def test_public_logs_are_copied_byte_for_byte(shared, out):
    report = rewrite(shared / "corpus", out, on_damage="ignore")
    assert len(report.damage) == 2
    for name, data in contents(out).items():
        if "wrong-framing" not in str(name):
            assert data == (shared / "corpus" / name).read_bytes().strip()
    assert read_all(out) == (read_all(shared / "corpus")[0], [])


@pytest.mark.parametrize(
    ("options", "stays"),
    [
        ({"drop_tags": ["y", "pr*"]}, lambda x: x.tag not in ("y", "pr", "pr_raw")),
        (
            {"tags": ["x", "shape"]},
            lambda x: x.tag in ("x", "shape") or x.kind in ("hparams", "custom_scalars"),
        ),
        ({"drop_kinds": [eventio.Image, "audio"]}, lambda x: x.kind not in ("image", "audio")),
        ({"kinds": "text"}, lambda x: x.kind == "text"),
        ({"runs": "pair_*"}, lambda x: x.run.startswith("pair_")),
        (
            {"steps": range(2, 90)},
            lambda x: 2 <= x.step < 90 or x.kind in ("hparams", "custom_scalars"),
        ),
    ],
)
def test_filters(source, out, options, stays):
    planned = rewrite(source, out, dry_run=True, **options)
    assert not out.exists()
    assert rewrite(source, out, **options) == planned
    assert list(eventio.read(out)) == list(filter(stays, eventio.read(source)))
    assert eventio.load_embeddings(out) == list(filter(stays, eventio.load_embeddings(source)))


def test_rename_and_shift(source, out):
    names = {"x": "train/x", "shape": "solid", "default": "points", "note": "x"}
    rewrite(source, out, rename_tags=names, shift_steps=-5)
    expected = [*eventio.read(source), *eventio.load_embeddings(source)]
    for value in [*expected, expected[-1].sprite]:
        value.tag = names.get(value.tag, value.tag)
        value.step -= 0 if value.kind in ("hparams", "custom_scalars") else 5
    assert [*eventio.read(out), *eventio.load_embeddings(out)] == expected


def test_renaming_onto_another_curve_is_reported(source, out):
    assert rewrite(source, out, rename_tags={"x": "y"}).merged_tags == {"y"}
    assert len(steps_in(out, tags="y")) == 400


def test_untouched_records_keep_their_odd_encoding(tmp_path, out):
    odd = b"\x10\x81\x00" + scalar("keep", 0, 1).SerializeToString()
    write_log(tmp_path / "in", [odd, scalar("drop", 0, 1)] * 50)
    rewrite(tmp_path / "in", out, drop_tags="drop")
    assert (out / NAME).read_bytes() == record(odd) * 50


def test_thinning(source, out):
    rewrite(source, out, thin=10)
    assert eventio.load_scalars(out) == {
        key: x.thin(10) for key, x in eventio.load_scalars(source).items()
    }
    assert 77 in steps_in(out, tags="y")


def test_metadata_survives_the_loss_of_the_first_value(tmp_path, out):
    first = event(0, tensor("t", "DT_FLOAT", [], "scalars", float_val=[0]))
    write_log(
        tmp_path / "in",
        [first, *(event(n, tensor("t", "DT_FLOAT", float_val=[n])) for n in range(1, 99))],
    )
    rewrite(tmp_path / "in", out, steps=range(60, 70))
    assert steps_in(out) == list(range(60, 70))


def test_restarts_resolve_as_before_or_are_dropped(sweep, tmp_path):
    table = eventio.load_scalars(sweep)
    rewrite(sweep, tmp_path / "same", drop_tags="val/*", shift_steps=7)
    assert len(event_files(tmp_path / "same/lr0.01/seed1")) == 2
    for key, series in eventio.load_scalars(tmp_path / "same").items():
        assert (series.steps - 7).tolist() == table[key].steps.tolist()
    assert (
        rewrite(sweep, tmp_path / "clean", drop_superseded=True).superseded
        == table.superseded
        == 66
    )
    assert eventio.load_scalars(tmp_path / "clean", resume="all") == table


@pytest.mark.filterwarnings("ignore::eventio.EventIOWarning")
def test_thinning_brings_no_replaced_point_back(tmp_path, out):
    SummaryWriter(tmp_path / "in").add_series("a", np.arange(100.0) + 1000)
    SummaryWriter(tmp_path / "in").add_series("a", [5, 0, 9, *[5] * 97], range(10, 110))
    rewrite(tmp_path / "in", out, thin=12)
    series = eventio.load_scalars(out)[".", "a"]
    assert series.values[series.steps >= 10].max() < 1000
    assert series == eventio.load_scalars(tmp_path / "in")[".", "a"].thin(12)


def test_dropping_does_not_turn_concurrent_writers_into_a_restart(tmp_path, out):
    write_log(
        tmp_path / "in", [scalar("a", 5, 1, time=10), scalar("b", 0, 1, time=30)], NAME + ".1"
    )
    write_log(
        tmp_path / "in", [scalar("b", 0, 1, time=20), scalar("a", 2, 1, time=40)], NAME + ".2"
    )
    rewrite(tmp_path / "in", out, drop_tags="b")
    assert eventio.load_scalars(out)[".", "a"].steps.tolist() == [5, 2]


def test_merging_sources_with_the_same_names(tmp_path, out):
    for number in range(2):
        write_log(tmp_path / str(number), [scalar("a", number, 1)])
        SummaryWriter(tmp_path / str(number)).add_embedding([[number]])
    rewrite([tmp_path / "0", tmp_path / "1", tmp_path / "0"], out)
    assert steps_in(out) == [0, 1]
    assert [value.vectors.item() for value in eventio.load_embeddings(out)] == [0, 1]


def test_repair(tmp_path, out):
    good = [scalar("a", step, 1) for step in range(3)]
    mixed = event(3, tensor("bad", "DT_VARIANT"), *scalar("a", 3, 1).summary.value)
    data = (
        record(good[0])
        + b"junk" * 9
        + record(good[1])
        + record(b"\xff")
        + record(good[2])
        + record(mixed)
    )
    (tmp_path / "log.gz").write_bytes(gzip.compress(data + data[:20]))
    with pytest.warns(eventio.DamageWarning):
        assert len(rewrite(tmp_path / "log.gz", out).damage) == 3
    assert event_files(out)[0].read_bytes() == b"".join(map(record, [*good, scalar("a", 3, 1)]))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"rename_tags": {"los": "x"}}, "did you mean 'loss'"),
        ({"drop_tags": "wieghts"}, "did you mean 'weights'"),
        ({"rename_tags": {"loss": "image"}}, "cannot show"),
        ({"shift_steps": 2**63 - 100}, "int64"),
        ({"thin": 1}, "from 2 up"),
    ],
)
def test_failure_leaves_no_output(source, tmp_path, options, cause):
    with pytest.raises(eventio.EventIOError, match=cause):
        rewrite(source, tmp_path / "new/out", **options)
    assert os.listdir(tmp_path) == ["source"]


@posix_only
def test_refusals(source, tmp_path, out):
    os.symlink(source, tmp_path / "link")
    for inside in (source, source / "copy", tmp_path / "link/copy"):
        with pytest.raises(eventio.InputError, match="inside the source"):
            rewrite(source, inside)
    write_log(out, [])
    with pytest.raises(eventio.InputError, match="already exists"):
        rewrite(source, out)
