"""A few values of each tag: the last ones, a sample, or those around a step."""

import math

import numpy as np
import pytest

import eventio
from eventio.queries.sampling import sample_at_most


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")
    loss = np.linspace(9, 1, 20_000) + np.random.default_rng(0).normal(0, 0.01, 20_000)
    loss[15_001] += 2  # which is not the highest value
    for run in "ab":
        with eventio.SummaryWriter(folder / run) as writer:
            writer.add_series("loss", loss)
            for step in range(300):
                writer.add_text("note", str(step), step)
    return folder


def steps(logs, tag, **options):
    return [x.step for x in eventio.read(logs / "a", tags=tag, **options)]


def test_the_tail_of_each_tag_of_each_run(cli, logs):
    lines = cli("cat", logs, "--tail", 2, "--tag", "loss", "--tag", "note")[1].splitlines()
    ends = ("loss", "19998"), ("loss", "19999"), ("note", "298"), ("note", "299")
    assert [x.split("\t")[:3] for x in lines] == [[run, *end] for run in "ab" for end in ends]
    assert list(eventio.read(logs, tail=10**9, tags="note")) == list(
        eventio.read(logs, tags="note")
    )


def test_a_sample_keeps_the_ends_and_the_spike(logs):
    found = steps(logs, "loss", points=12)
    assert len(found) == 12 and {0, 15_001, 19_999} <= set(found)
    assert steps(logs, "note", points=3) == [0, 150, 299]


@pytest.mark.parametrize("count", [1, 2, 3, 7, 99, 100])
def test_a_sample_has_the_size_that_was_asked_for(count):
    rows = sample_at_most(np.where(np.arange(100) < 37, 1, math.nan), count).tolist()
    assert len(rows) == count and rows == sorted(set(rows)) and (count < 3 or 37 in rows)


def test_the_values_around_a_step(logs):
    assert steps(logs, "loss", around=500) == list(range(495, 506))
    assert steps(logs, "note", around=7, points=3) == [6, 7, 8]
    assert steps(logs, "note", around=-(2**63), points=1) == [0]


@pytest.mark.parametrize(
    "options", [{"tail": 0}, {"tail": 1, "points": 1}, {"around": 1, "follow": True}]
)
def test_what_makes_no_sense_is_refused(logs, options):
    with pytest.raises(eventio.InputError):
        eventio.read(logs, **options)
