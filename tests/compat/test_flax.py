"""`FlaxSummaryWriter`, against flax's."""

import inspect

import pytest

from eventio import compat, proto
from tests.support import comparable

pytestmark = pytest.mark.full


def test_the_same_log(tmp_path):
    import jax.numpy as jnp
    from flax.metrics import tensorboard

    metadata = proto.SummaryMetadata(plugin_data={"plugin_name": "scalars"}).SerializeToString()
    for name, kind in {"own": tensorboard.SummaryWriter, "ours": compat.FlaxSummaryWriter}.items():
        writer = kind(tmp_path / name, auto_flush=False)
        writer.hparams({"model": {"depth": 2, "sizes": (1, 2)}, "on": True, "init": None})
        writer.scalar("loss", jnp.bfloat16(0.25), jnp.int32(1))
        for shape in [(2, 4), (2, 4, 1), (2, 4, 3), (5, 2, 4), (2, 2, 2, 4)]:
            pixels = jnp.arange(jnp.prod(jnp.array(shape)), dtype="uint8").reshape(shape)
            writer.image(f"image{len(shape)}_{shape[-1]}", pixels, 2)
        writer.image("floats", jnp.eye(2), 2, max_outputs=1)
        writer.audio("clips", jnp.full((4, 3, 2), -0.5), 3, 8000, 2)
        writer.histogram("many", jnp.arange(8.0), 4)
        writer.histogram("few", jnp.arange(8.0).reshape(2, 4), 4, bins=2)
        writer.text("note", "**bold**", 5)
        writer.write("raw", jnp.ones((2, 1)), 6)
        writer.write("marked", jnp.float32(3), 6, metadata)
        writer.flush()
        writer.close()
    assert comparable(tmp_path / "ours") == comparable(tmp_path / "own")

    def parameters(function):
        found = inspect.signature(function).parameters.values()
        return [(x.name, x.default) for x in found if x.kind is not x.VAR_KEYWORD]

    for name, method in inspect.getmembers(tensorboard.SummaryWriter, inspect.isfunction):
        assert parameters(getattr(compat.FlaxSummaryWriter, name)) == parameters(method)
