"""Editing scalars as arrays against editing each record through protobuf."""

import random
from unittest import mock

import numpy as np
import pytest
from hypothesis import strategies as st

import eventio
from eventio.loading.scanning import scanner
from eventio.writing.rewriting import editing
from tests.loading.scanning.test_fast_path import FORMS, random_log
from tests.support import event, examples, scalar, start, write_log


def rewritten(source, output, **options):
    try:
        report = eventio.rewrite(source, output, on_damage="ignore", **options)
    except eventio.EventIOError as error:
        return type(error)
    events = eventio.read_events(output)
    return report.kept, report.dropped, report.damage, [x.SerializeToString() for x in events]


@examples(
    st.integers(),
    st.lists(st.sampled_from(FORMS[:8]), min_size=1),
    st.sampled_from([0, 1, 200, -(2**20)]),
    st.sampled_from([{}, {"a": "t" * 130}, {"t" * 200: "損"}]),
    st.sampled_from([{}, {"thin": 9}, {"drop_tags": "ab*"}]),
    core=8,
    full=40,
)
def test_both_ways_agree(tmp_path_factory, seed, forms, shift, renames, more):
    folder = tmp_path_factory.mktemp("logs")
    write_log(folder / "in", []).write_bytes(random_log(random.Random(seed), 900, forms, 0.02, 1))
    options = {"shift_steps": shift, "rename_tags": renames, "steps": range(-9, 2**57), **more}
    quick = rewritten(folder / "in", folder / "quick", **options)
    with mock.patch.object(scanner, "_SMALLEST_FAST_BATCH", 10**9):
        assert rewritten(folder / "in", folder / "slow", **options) == quick


def test_ordinary_scalars_are_not_parsed_again(tmp_path):
    pair = [FORMS[2](tag, 0.5) for tag in "ab"]
    write_log(tmp_path / "in", [event(step, *pair, time=1) for step in range(20_000)])
    with mock.patch.object(
        editing.Editor, "_edit", autospec=True, side_effect=editing.Editor._edit
    ) as edit:
        eventio.rewrite(
            tmp_path / "in", tmp_path / "out", shift_steps=-100, rename_tags={"a": "ccc"}
        )
    assert edit.call_count <= 20
    table = eventio.load_scalars(tmp_path / "out")
    assert (
        table[".", "ccc"].steps.tolist()
        == table[".", "b"].steps.tolist()
        == list(range(-100, 19_900))
    )


@pytest.mark.parametrize("limit", [3, 20])
def test_each_of_many_curves_is_thinned_as_it_would_be_alone(tmp_path, limit):
    values = np.random.default_rng(0).normal(size=(300, 200)).tolist()
    events = (
        scalar(f"t{n}", step, row[n], 1)
        for step, row in enumerate(values)
        for n in range(min(step + 1, 200))
    )
    write_log(tmp_path / "in", events)
    eventio.rewrite(tmp_path / "in", tmp_path / "out", thin=limit)
    before, after = (eventio.load_scalars(tmp_path / x) for x in ("in", "out"))
    assert dict(after) == {key: series.thin(limit) for key, series in before.items()}


@pytest.mark.parametrize(
    "options", [{"drop_tags": "*"}, {"tags": "a"}, {"kinds": "text"}, {"steps": range(1)}]
)
def test_only_drop_kinds_removes_a_marker(tmp_path, options):
    write_log(tmp_path / "in", [scalar("a", 0, 1), start(5, 2), scalar("a", 5, 1)])
    assert eventio.rewrite(tmp_path / "in", tmp_path / "out", **options).kept["session_log"] == 1
    report = eventio.rewrite(
        tmp_path / "in", tmp_path / "bare", drop_kinds="session_log", **options
    )
    assert report.dropped["session_log"] == 1
