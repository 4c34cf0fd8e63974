"""`CLUMetricWriter`, beside CLU's own writer."""

import pytest

import eventio
from eventio.integrations import CLUMetricWriter
from tests.support import comparable, python


@pytest.mark.full
def test_the_same_as_clus_own(tmp_path):
    import jax.numpy as jnp
    from clu import metric_writers, values
    from ml_collections import ConfigDict

    ours = CLUMetricWriter(tmp_path / "ours")
    assert isinstance(ours, metric_writers.MetricWriter)
    both = metric_writers.MultiWriter([ours, metric_writers.SummaryWriter(str(tmp_path / "own"))])
    pixels = jnp.arange(48, dtype="uint8").reshape(2, 2, 4, 3)
    with metric_writers.ensure_flushes(both):
        both.write_hparams(ConfigDict({"model": {"sizes": [1, 2]}, "lr": 0.5, "init": None}))
        metric_writers.write_values(both, 3, {"loss": jnp.float32(0.25), "a": values.Text("b")})
        both.write_images(4, {"batch": pixels, "one": jnp.ones((2, 2, 1))})
        both.write_audios(5, {"clips": jnp.full((2, 4, 1), 0.5)}, sample_rate=8000)
        both.write_histograms(6, {"few": jnp.arange(8.0), "many": jnp.arange(8.0)}, {"few": 2})
        both.write_summaries(7, {"raw": jnp.ones((2, 3))})
    both.close()
    assert comparable(tmp_path / "ours") == comparable(tmp_path / "own")


def test_it_needs_neither_clu_nor_tensorflow(tmp_path):
    code = """
        import numpy, types
        sys.modules.update(clu=None, tensorflow=None)
        for rank in (0, 1):
            sys.modules["jax"] = types.SimpleNamespace(process_index=lambda: rank)
            writer = eventio.integrations.CLUMetricWriter(args[0])
            writer.write_scalars(2, {"rank": rank})
            writer.write_videos(2, {"film": numpy.ones((2, 4, 4, 3))})
    """
    python(code, tmp_path)
    assert [(x.tag, x.step) for x in eventio.read(tmp_path)] == [("rank", 2), ("film", 2)]
