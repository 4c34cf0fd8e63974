"""A real, tiny training run in each framework, with TensorBoard's packages out of reach."""

import os
import textwrap

import pytest

import eventio
from tests.support import python

pytestmark = pytest.mark.full

PRELUDE = """
sys.modules.update(tensorboard=None, tensorboardX=None, tensorflow=None)
import torch
from eventio import integrations
os.chdir(args[0])
"""


def train(folder, code, **environment):
    environment = {**os.environ, "HF_HUB_OFFLINE": "1", **environment}
    output = python(PRELUDE + textwrap.dedent(code), folder, env=environment).stdout
    return eventio.load_scalars(folder), output.splitlines()[-1:]


def test_lightning(tmp_path):
    code = """
        import lightning, pickle
        from lightning.pytorch.utilities import rank_zero_only

        class Model(lightning.LightningModule):
            def __init__(self, lr):
                super().__init__()
                self.save_hyperparameters()
                self.layer, self.example_input_array = torch.nn.Linear(2, 1), torch.ones(1, 2)
            def forward(self, x):
                return self.layer(x)
            def training_step(self, batch):
                self.log("loss", loss := self(batch).square().mean())
                self.logger.experiment.add_histogram("weights", self.layer.weight, self.global_step)
                losses.append(loss.item())
                return loss
            def configure_optimizers(self):
                return torch.optim.SGD(self.parameters(), self.hparams.lr)

        for _ in range(2):
            losses, logger = [], integrations.LightningLogger("logs", log_graph=True)
            trainer = lightning.Trainer(
                logger=logger, max_epochs=1, log_every_n_steps=1, accelerator="cpu"
            )
            trainer.fit(Model(0.1), torch.utils.data.DataLoader(torch.ones(4, 2)))
        assert pickle.loads(pickle.dumps(logger)).version == 1
        rank_zero_only.rank = 1
        other = integrations.LightningLogger("other")
        other.log_metrics({"a": 1}, 0)
        other.experiment.add_text("a", "b")
        other.finalize("success")
        print(losses)
    """
    table, printed = train(tmp_path, code)
    run = "logs/lightning_logs/version_1"
    assert [str(table[run, "loss"].values.tolist())] == printed
    assert table.hparams[run] == {"lr": 0.1}
    assert {x.kind for x in eventio.read(tmp_path / run)} == {
        "scalar",
        "hparams",
        "histogram",
        "graph",
    }
    assert (tmp_path / run / "checkpoints").is_dir()
    assert not (tmp_path / "other").exists()


def test_transformers(tmp_path):
    code = """
        import transformers

        config = transformers.GPT2Config(vocab_size=8, n_embd=8, n_layer=1, n_head=1, n_positions=4)
        data = [{"input_ids": [1, 2, 3], "labels": [1, 2, 3]}] * 8
        options = transformers.TrainingArguments(
            "out", max_steps=3, logging_steps=1, report_to=[], use_cpu=True, hub_token="hunter2"
        )
        trainer = transformers.Trainer(
            transformers.GPT2LMHeadModel(config), options, train_dataset=data,
            callbacks=[integrations.TransformersCallback()],
        )
        trainer.train()
        trainer.evaluate(data)
        other, state = integrations.TransformersCallback("other"), trainer.state
        state.is_world_process_zero = False
        other.on_train_begin(options, state, None), other.on_log(options, state, None, {"a": 1})
        print(*(row["loss"] for row in state.log_history if "loss" in row))
    """
    table, [printed] = train(tmp_path, code)
    (run,) = table.runs
    assert table[run, "train/loss"].values == pytest.approx(list(map(float, printed.split())))
    assert (run.startswith("out/runs/"), table[run, "eval/loss"].steps.tolist()) == (True, [3])
    assert (table.hparams[run]["max_steps"], table.hparams[run]["model/n_embd"]) == (3, 8)
    assert "hunter2" not in str(table.hparams)


def test_accelerate(tmp_path):
    code = """
        import accelerate

        tracker = integrations.AccelerateTracker("run")
        accelerator = accelerate.Accelerator(cpu=True, log_with=tracker)
        accelerator.init_trackers("project", {"optimizer": {"lr": 0.1}})
        model = torch.nn.Linear(2, 1)
        model, optimizer = accelerator.prepare(model, torch.optim.SGD(model.parameters(), 0.1))
        losses = []
        for step in range(3):
            optimizer.zero_grad()
            accelerator.backward(loss := model(torch.ones(2)).square().sum())
            optimizer.step()
            accelerator.log({"loss": loss, "phase": "train", "more": {"a": 1}}, step)
            losses.append(loss.item())
        accelerator.get_tracker("eventio").log_images({"image": torch.ones(1, 3, 2, 2)}, 0)
        accelerator.end_training()
        accelerate.PartialState().process_index = 1
        accelerate.PartialState().distributed_type = accelerate.DistributedType.MULTI_CPU
        other = integrations.AccelerateTracker("other")
        other.log({"a": 1}), other.tracker.add_text("a", "b"), other.finish()
        print(losses)
    """
    table, printed = train(tmp_path, code)
    assert [str(table["run", "loss"].values.tolist())] == printed
    assert (table.tags, table.hparams) == (["loss", "more/a"], {"run": {"optimizer/lr": 0.1}})
    assert {x.kind for x in eventio.read(tmp_path)} == {"scalar", "hparams", "text", "image"}
    assert not (tmp_path / "other").exists()


def test_stable_baselines3(tmp_path):
    code = """
        from stable_baselines3 import PPO
        from stable_baselines3.common.logger import HParam, Image, Logger, Video

        model = PPO("MlpPolicy", "CartPole-v1", n_steps=64, n_epochs=1, seed=0, device="cpu")
        model.set_logger(logger := Logger(None, [integrations.SB3OutputFormat("ppo")]))
        logger.record("settings", HParam({"gamma": model.gamma}, {"train/loss": 0}))
        logger.record("frame", Image(torch.ones(3, 4, 4), "CHW"))
        logger.record("film", Video(torch.ones(1, 2, 3, 4, 4), 5))
        logger.record("spread", torch.arange(5))
        model.learn(192)
        logger.close()
    """
    table, _ = train(tmp_path, code)
    assert table["ppo", "rollout/ep_rew_mean"].steps.tolist() == [64, 128, 192]
    assert table["ppo", "train/loss"].steps.tolist() == [128, 192]
    assert "time/iterations" not in table.tags  # it is excluded from TensorBoard
    assert table.hparams == {"ppo": {"gamma": 0.99}}
    assert [x.tag for x in eventio.read(tmp_path, kinds=["image", "histogram"])] == [
        "frame",
        "film",
        "spread",
    ]


@pytest.mark.parametrize("backend", ["torch", "jax"])
def test_keras(tmp_path, backend):
    code = """
        import keras, numpy
        from unittest import mock

        model = keras.Sequential([keras.Input([2]), keras.layers.Dense(1, name="dense")])
        model.compile("sgd", "mse")
        data = numpy.ones((8, 2)), numpy.ones(8)
        callback = integrations.KerasCallback("fit", update_freq=2, histogram_freq=2)
        history = model.fit(*data, 4, 3, 0, [callback], validation_data=data).history
        with (
            mock.patch("jax.process_index", lambda: 1),
            mock.patch.multiple(torch.distributed, is_initialized=lambda: True, get_rank=lambda: 1),
        ):
            (other := integrations.KerasCallback("other")).set_model(model)
            other.on_epoch_end(0, {"loss": 1})
        print(history["val_loss"])
    """
    table, printed = train(tmp_path, code, KERAS_BACKEND=backend)
    assert [str(table["fit/validation", "epoch_loss"].values.tolist())] == printed
    assert table["fit/train", "batch_loss"].steps.tolist() == [2, 4, 6]
    assert table["fit/train", "epoch_learning_rate"].values == pytest.approx([0.01] * 3)
    assert [x.step for x in eventio.read(tmp_path, tags="*dense/kernel")] == [0, 2]
    assert not (tmp_path / "other").exists()
