"""`patch`, with the libraries that make a peer's writer."""

import os
import textwrap

import pytest

import eventio
from tests.support import python

# As if the two were not installed, also to those who look at the list of distributions.
UNINSTALL = """
import importlib.machinery, importlib.metadata as metadata

def hiding(find):
    def hidden(name, *rest, **options):
        if name not in ("tensorboard", "tensorboardX"):
            return find(name, *rest, **options)
        if not rest:
            raise metadata.PackageNotFoundError(name)
    return staticmethod(hidden)

finder = importlib.machinery.PathFinder
finder.find_spec = hiding(finder.find_spec)
metadata.Distribution.from_name = hiding(metadata.Distribution.from_name)
"""
TRAININGS = """
import lightning, torch, transformers
from stable_baselines3 import PPO
from stable_baselines3.common.logger import HParam
from torch.utils.tensorboard import SummaryWriter

assert isinstance(eventio.SummaryWriter("unused", write_to_disk=False), SummaryWriter)
model = PPO("MlpPolicy", "CartPole-v1", n_steps=64, n_epochs=1, tensorboard_log="sb3").learn(64)
model.logger.record("settings", HParam({"gamma": 0.5}, {"reward": 0}), exclude="stdout")
model.logger.dump(64)

logger = lightning.pytorch.loggers.TensorBoardLogger("lightning", "", "")
logger.log_hyperparams({"lr": 0.25})
logger.log_metrics({"loss": 1.0}, 2)
logger.finalize("success")

config = transformers.GPT2Config(vocab_size=8, n_embd=8, n_layer=1, n_head=1, n_positions=4)
os.environ["TENSORBOARD_LOGGING_DIR"] = "transformers"
options = transformers.TrainingArguments("out", max_steps=1, report_to="tensorboard", use_cpu=True)
data = [{"input_ids": [1], "labels": [1]}]
transformers.Trainer(transformers.GPT2LMHeadModel(config), options, train_dataset=data).train()
"""


@pytest.mark.full
@pytest.mark.parametrize(
    "before",
    ["", "import stable_baselines3, lightning", UNINSTALL],
    ids=["first", "after the imports", "without the peers"],
)
def test_libraries_write_through_eventio(tmp_path, before):
    code = f"sys.modules['tensorflow'] = None\n{before}\neventio.compat.patch()\n{TRAININGS}"
    python(code, cwd=tmp_path, env={**os.environ, "HF_HUB_OFFLINE": "1"})
    headers = [x for x in eventio.read_events(tmp_path) if x.file_version]
    assert [x.source_metadata.writer[:7] for x in headers] == ["eventio"] * 3
    table = eventio.load_scalars(tmp_path)
    assert table.runs == ["lightning", "sb3/PPO_1", "transformers"]
    hparams = dict(table.hparams)
    assert hparams.pop("transformers")["max_steps"] == 1  # which it logs as text
    assert hparams == {"lightning": {"lr": 0.25}, "sb3/PPO_1": {"gamma": 0.5}}


@pytest.mark.parametrize("before", ["", UNINSTALL], ids=["as installed", "without the peers"])
def test_no_peer_is_imported_until_the_program_does(before):
    code = """
        sys.modules["odd"] = type("Odd", (), {"__slots__": (), "__class__": type(os)})()
        eventio.compat.patch(), eventio.compat.patch()
        assert not [name for name in sys.modules if name.startswith(("torch", "tensor", "numpy"))]
        import tensorboardX, tensorboardX.writer
        assert tensorboardX.SummaryWriter is tensorboardX.writer.SummaryWriter
        print(tensorboardX.SummaryWriter is eventio.SummaryWriter)
    """
    assert python(before + textwrap.dedent(code)).stdout == "True\n"
