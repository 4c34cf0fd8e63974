"""`LightningLogger`, beside Lightning's own."""

import json
import subprocess
import sys
import textwrap

import pytest

import eventio
from tests.support import python

pytestmark = pytest.mark.full

MODEL = """
import json, os, sys
sys.modules["tensorflow"] = None
import lightning, torch
from eventio.integrations import LightningLogger

class Model(lightning.LightningModule):
    def __init__(self, lr: float = 0.1):
        super().__init__()
        self.save_hyperparameters()
        torch.manual_seed(0)
        self.layer, self.example_input_array = torch.nn.Linear(2, 1), torch.ones(1, 2).long()
    def on_after_batch_transfer(self, batch, index):
        return batch.float()
    def forward(self, x):
        return self.layer(x)
    def training_step(self, batch):
        self.log("loss", loss := self(batch).square().mean())
        return loss
    def validation_step(self, batch):
        self.log("hp_metric", self(batch).mean())
    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), self.hparams.lr)
    def train_dataloader(self):
        return torch.utils.data.DataLoader(torch.ones(4, 2).long())
    val_dataloader = train_dataloader

OPTIONS = dict(max_epochs=2, log_every_n_steps=1, accelerator="cpu", enable_progress_bar=False)
"""


def run_script(folder, code, *arguments):
    """From a file, which DDP starts again for the other rank."""
    (script := folder / "train.py").write_text(MODEL + textwrap.dedent(code))
    done = subprocess.run(
        [sys.executable, script, *arguments], cwd=folder, capture_output=True, text=True
    )
    assert not done.returncode, done.stderr


def test_the_same_folders_tags_and_steps(tmp_path):
    code = """
        os.environ.update(HOME=args[0], SUB="c")
        own = lightning.pytorch.loggers.TensorBoardLogger
        for name, kind in {"own": own, "ours": LightningLogger}.items():
            for options in (
                dict(save_dir=f"~/{name}", log_graph=True),
                dict(save_dir=f"{args[0]}/{name}", prefix="a", sub_dir="$SUB", version="v"),
                dict(save_dir=f"~/{name}", name="", sub_dir="b", default_hp_metric=False),
            ):
                trainer = lightning.Trainer(logger=kind(**options), **OPTIONS)
                trainer.fit(Model())
                assert trainer.log_dir == trainer.logger.log_dir
    """
    python(MODEL + textwrap.dedent(code), tmp_path, cwd=tmp_path)

    def contents(folder):
        files = {
            str(x.relative_to(folder)): x.read_text() if x.suffix == ".yaml" else None
            for x in folder.rglob("*")
            if "tfevents" not in x.name
        }
        table = eventio.load_scalars(folder)
        curves = {key: (x.steps.tolist(), x.values.tolist()) for key, x in table.items()}
        table.hparams.pop("version_0/b", None)  # which Lightning's drops, for want of a metric
        return files, curves, table.hparams, [x.run for x in eventio.read(folder, kinds="graph")]

    assert contents(tmp_path / "ours") == contents(tmp_path / "own")
    assert len(contents(tmp_path / "ours")[1]) == 9


@pytest.mark.parametrize(
    ("before", "package"),
    [
        ("", "pytorch_lightning"),
        ("import pytorch_lightning", "lightning"),
        ("sys.modules['lightning'] = None", "pytorch_lightning"),
    ],
)
def test_either_package_may_be_imported_later(tmp_path, before, package):
    code = f"""
sys.modules["tensorflow"] = None
{before}
logger = eventio.integrations.LightningLogger("runs", log_graph=True)
{MODEL.replace("import lightning,", f"import {package} as lightning,")}
trainer = lightning.Trainer(logger=logger, **OPTIONS)
trainer.fit(Model())
assert trainer.log_dir == logger.log_dir == "runs/lightning_logs/version_0", trainer.log_dir
checkpoint = torch.load(trainer.checkpoint_callback.best_model_path)
assert checkpoint["eventio_log_dir"] == os.path.abspath(logger.log_dir)
"""
    python(code, cwd=tmp_path)
    assert {x.kind for x in eventio.read(tmp_path)} == {"graph", "hparams", "scalar"}


def test_a_second_run_of_the_cli(tmp_path):
    logger = {"class_path": "eventio.integrations.LightningLogger"}
    code = "import lightning.pytorch.cli as c; c.LightningCLI(Model, trainer_defaults=OPTIONS)"
    for _ in range(2):
        run_script(tmp_path, code, "fit", "--trainer.logger", json.dumps(logger))
    folders = sorted(x.parent.name for x in tmp_path.rglob("config.yaml"))
    assert folders == ["version_0", "version_1"]


@pytest.mark.parametrize("strategy", ["ddp", "ddp_spawn"])
def test_two_ranks_agree_on_the_folder(tmp_path, strategy):
    code = """
        class Witness(lightning.Callback):
            def on_train_end(self, trainer, model):
                with open(f"rank{trainer.global_rank}.json", "w") as stream:
                    json.dump([trainer.log_dir, trainer.logger.log_dir], stream)

        if __name__ == "__main__":
            lightning.Trainer(
                logger=LightningLogger("logs"), devices=2, strategy=sys.argv[1],
                callbacks=[Witness()], **OPTIONS,
            ).fit(Model())
    """
    (tmp_path / "logs/lightning_logs/version_4").mkdir(parents=True)
    run_script(tmp_path, code, strategy)
    seen = [x for path in tmp_path.glob("rank*") for x in json.loads(path.read_text())]
    assert seen == ["logs/lightning_logs/version_5"] * 4
    assert eventio.load_scalars(tmp_path)[seen[0], "loss"].steps.tolist() == [0, 1, 2, 3]


def test_fabric_and_an_unknown_keyword(tmp_path):
    import lightning
    import torch

    with pytest.raises(TypeError, match="'backgrund'; did you mean 'background'"):
        eventio.integrations.LightningLogger(tmp_path, backgrund=True)
    logger = eventio.integrations.LightningLogger(tmp_path, "", 0, False, False, "a")
    fabric = lightning.Fabric(accelerator="cpu", loggers=logger)
    logger.log_graph(fabric.setup(torch.nn.Linear(2, 1)), torch.ones(1, 2))
    fabric.log("loss", 0.5, 3)
    logger.finalize("success")
    assert [(x.kind, x.tag) for x in eventio.read(tmp_path)] == [
        ("graph", ""),
        ("scalar", "a-loss"),
    ]


def test_a_failure_that_the_program_catches(tmp_path):
    code = """
        Model.validation_step = lambda *_: 1 / 0
        try:
            lightning.Trainer(logger=LightningLogger(args[0]), **OPTIONS).fit(Model())
        except ZeroDivisionError:
            pass
    """
    python(MODEL + textwrap.dedent(code), tmp_path, cwd=tmp_path)
    assert [(x.state, x.error) for x in eventio.status(tmp_path)] == [
        ("failed", "ZeroDivisionError")
    ]


@pytest.mark.parametrize("dirpath", [None, "elsewhere"])
def test_a_resumed_trainer_links_its_job(tmp_path, dirpath):
    code = f"""
        checkpoint = None
        for name, epochs, lr in ("a", 2, 0.1), ("b", 4, 0.05), ("other", 1, 0.1):
            saver = lightning.pytorch.callbacks.ModelCheckpoint({dirpath!r})
            options = OPTIONS | dict(max_epochs=epochs, callbacks=[saver])
            trainer = lightning.Trainer(logger=LightningLogger("runs", name), **options)
            trainer.fit(Model(lr), ckpt_path=checkpoint if name == "b" else None)
            checkpoint = saver.best_model_path
    """
    run_script(tmp_path, code)
    table = eventio.load_scalars(tmp_path / "runs").trainings()
    assert table.hparams == {"a/version_0": {"lr": 0.05}, "other/version_0": {"lr": 0.1}}
    assert table["a/version_0", "loss"].steps.tolist() == list(range(16))


def test_how_each_training_ends(tmp_path):
    code = """
        import contextlib, signal
        class AtFirstBatch(lightning.Callback):
            def __init__(self, action): self.action = action
            def on_train_batch_end(self, trainer, *_): self.action(trainer)
        def interrupt(_): raise KeyboardInterrupt
        actions = {
            "whole": bool,
            "early": lambda trainer: setattr(trainer, "should_stop", True),
            "terminated": lambda _: signal.raise_signal(signal.SIGTERM),
            "interrupted": interrupt,
            "crashed": lambda _: 1 / 0,
        }
        for name, action in actions.items():
            logger = LightningLogger("runs", "", name)
            trainer = lightning.Trainer(logger=logger, callbacks=[AtFirstBatch(action)], **OPTIONS)
            with contextlib.suppress(BaseException):
                trainer.fit(model := Model())
                trainer.validate(model)
    """
    run_script(tmp_path, code)
    assert {x.run: x.state for x in eventio.status(tmp_path / "runs")} == {
        "whole": "finished",
        "crashed": "failed",
        **dict.fromkeys(["early", "terminated", "interrupted"], "stopped"),
    }
