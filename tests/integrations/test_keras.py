"""`KerasCallback`, beside Keras's own."""

import os
import textwrap

import pytest

import eventio
from tests.support import python

pytestmark = pytest.mark.full

PRELUDE = """
import keras, numpy
from eventio.integrations import KerasCallback
os.chdir(args[0])
data = numpy.ones((8, 2)), numpy.ones((8, 1))
"""


def train(folder, backend, code):
    python(PRELUDE + textwrap.dedent(code), folder, env={**os.environ, "KERAS_BACKEND": backend})


@pytest.mark.parametrize("backend", ["tensorflow", "jax"])
def test_the_same_folders_tags_and_steps(tmp_path, backend):
    code = """
        options = dict(update_freq=2, histogram_freq=2, write_images=True)
        options |= dict(write_steps_per_second=True)
        own = keras.callbacks.TensorBoard("own", **options)
        callbacks = [own, KerasCallback("ours", **options)]
        model = keras.Sequential([keras.Input([2]), keras.layers.Dense(3)])
        model.compile(keras.optimizers.LossScaleOptimizer(keras.optimizers.SGD(0.25)), "mse")
        model.fit(*data, 4, 3, 0, callbacks, validation_data=data)
        model.evaluate(*data, verbose=0, callbacks=callbacks)
    """
    train(tmp_path, backend, code)

    def contents(folder):
        return {  # Keras writes the graph again at each `evaluate`
            (x.run, x.tag.removesuffix("/histogram"), x.kind, x.step)
            + (() if "per_second" in x.tag else (getattr(x, "value", None), getattr(x, "width", 0)))
            for x in eventio.read(folder)
        }

    assert contents(tmp_path / "ours") == contents(tmp_path / "own")
    assert {x[2] for x in contents(tmp_path / "ours")} == {"scalar", "histogram", "image", "graph"}


def test_models_out_of_the_ordinary(tmp_path):
    code = """
        class Custom(keras.Model):
            def call(self, x):
                return x
            def train_step(self, data):
                return {"loss": 2.0}
            test_step = train_step

        (model := Custom()).compile(None)
        model.fit(*data, 4, 2, 0, [KerasCallback("none", update_freq=1)], validation_data=data)

        def tower(name):
            inputs = keras.Input((2,))
            return keras.Model(inputs, keras.layers.Dense(2, name="dense")(inputs), name=name)

        inputs = keras.Input((2,))
        words = keras.layers.Embedding(2, 2, name="words")(inputs)[:, 0]
        model = keras.Model(inputs, tower("left")(words) + tower("right")(words))
        model.compile("sgd", "mse")
        callback = KerasCallback(
            "twins", histogram_freq=1, embeddings_freq=1, embeddings_metadata={"words": "words.tsv"}
        )
        model.fit(*data, verbose=0, callbacks=[callback])
    """
    (tmp_path / "twins").mkdir()
    (tmp_path / "twins/words.tsv").write_text("yes\nno\n")
    train(tmp_path, "torch", code)
    table = eventio.load_scalars(tmp_path)
    assert table["none/train", "batch_loss"].steps.tolist() == [1, 2, 3, 4]
    assert table["none/validation", "evaluation_loss_vs_iterations"].steps.tolist() == [2, 4]
    tags = [x.tag for x in eventio.read(tmp_path, tags="*kernel")]
    assert tags == ["left/dense/kernel", "right/dense/kernel"]
    assert [(x.tag, x.labels) for x in eventio.load_embeddings(tmp_path)] == [
        ("words", ["yes", "no"])
    ]
