import math

import numpy as np
import pytest

import eventio
from eventio import SummaryWriter
from tests.support import event, tensor, write_log

pytest.importorskip("pandas")


def test_against_numpy(writer, tmp_path):
    values = np.random.default_rng(0).normal(2, 3, 20_000)
    writer.add_histogram("ours", values, 7, bins=200)
    counts, edges = np.histogram(values, 200)
    rows = np.column_stack([edges[:-1], edges[1:], counts]).ravel().tolist()
    older = tensor("tf2", "DT_DOUBLE", [200, 3], "histograms", double_val=rows)
    write_log(tmp_path, [event(7, older)])
    frame = eventio.load_histograms(tmp_path, quantiles=[0.1, 0.5]).to_pandas()
    columns = "run tag step wall_time count non_finite min max mean std norm q0.1 q0.5"
    assert list(frame) == columns.split()
    exact = values.min(), values.max(), values.mean(), values.std(), np.linalg.norm(values)
    assert frame.loc[0, "min":"norm"].tolist() == pytest.approx(exact, rel=1e-9)
    assert frame.loc[1, "min":"norm"].tolist() == pytest.approx(exact, rel=1e-3)
    np.testing.assert_allclose(frame[["q0.1", "q0.5"]], [np.quantile(values, [0.1, 0.5])] * 2, 0.01)
    assert (frame.non_finite[0], frame.non_finite.isna().tolist()) == (0, [False, True])


@pytest.mark.filterwarnings("ignore:.*left out")
def test_restarts_apply_and_nothing_finite_is_no_zero(tmp_path):
    for purge_step, values in ((None, [[1], [1], [1]]), (1, [[math.nan] * 2])):
        with SummaryWriter(tmp_path, purge_step=purge_step) as writer:
            for each in values:
                writer.add_histogram("gradients", each)
    frame = eventio.load_histograms(tmp_path).to_pandas()
    assert frame.equals(eventio.Logs(tmp_path).histograms(tags="grad*").to_pandas())
    assert (frame.step.tolist(), frame.non_finite.tolist()) == ([0, 1], [0, 2])
    assert frame.loc[1, "min":"norm"].isna().all()
    assert not len(eventio.load_histograms(tmp_path, tags=[]).to_pandas())


def test_the_corpus_gives_ordered_quantiles(shared):
    table = eventio.load_histograms(
        shared / "corpus", quantiles=[0.5], on_damage="ignore", resume="all"
    )
    frame = table.to_pandas().dropna(subset="q0.5")
    assert len(frame) > 100
    assert not ((frame["q0.5"] < frame["min"] - 1e-9) | (frame["q0.5"] > frame["max"] + 1e-9)).any()
