"""`TransformersCallback`, beside the Trainer's own."""

import os
import textwrap

import pytest

import eventio
from tests.support import python

pytestmark = pytest.mark.full

PRELUDE = """
sys.modules["tensorflow"] = None
import time, transformers
from eventio.integrations import TransformersCallback
os.chdir(args[0])

def trainer(folder, callbacks, report_to=(), max_steps=4, **options):
    config = transformers.GPT2Config(
        vocab_size=8, n_embd=8, n_layer=1, n_head=1, n_positions=4, num_labels=1000
    )
    data = [{"input_ids": [1, 2, 3], "labels": [1, 2, 3]}] * 8
    options = transformers.TrainingArguments(
        folder, max_steps=max_steps, logging_steps=1, save_steps=2, eval_strategy="steps",
        eval_steps=2, report_to=list(report_to), use_cpu=True, **options,
    )
    model = transformers.GPT2LMHeadModel(config)
    return transformers.Trainer(model, options, None, data, data, callbacks=callbacks)
"""


def train(folder, code):
    python(PRELUDE + textwrap.dedent(code), folder, env={**os.environ, "HF_HUB_OFFLINE": "1"})


def test_the_same_folder_tags_and_steps(tmp_path):
    code = """
        os.environ.update(HOME=args[0], TENSORBOARD_LOGGING_DIR="~/own")
        both = trainer("out", [TransformersCallback()], ["tensorboard"])
        os.environ.update(TENSORBOARD_LOGGING_DIR="~/ours")
        both.train()
    """
    train(tmp_path, code)

    def contents(folder):
        return [
            (x.run, x.tag.removesuffix("/text_summary"), x.step, getattr(x, "text", None))
            for x in eventio.read(folder, kinds=["scalar", "text"])
        ]

    assert sorted(contents(tmp_path / "ours")) == sorted(contents(tmp_path / "own"))
    hparams = eventio.load_hparams(tmp_path / "ours")["."]
    assert (len(hparams) < 300, hparams["model/num_labels"]) == (True, 1000)


def test_a_resumed_run_counts_once(tmp_path):
    code = """
        trainer("out", [TransformersCallback()]).train()
        time.sleep(1)  # for another time stamp
        options = dict(restore_callback_states_from_checkpoint=True)
        trainer("out", [TransformersCallback()], **options).train("out/checkpoint-2")
        trainer("branch", [TransformersCallback()]).train("out/checkpoint-2")
    """
    train(tmp_path, code)
    table = eventio.load_scalars(tmp_path, tags="train/loss")
    steps = {x.run.partition("/")[0]: x.steps.tolist() for x in table.values()}
    assert (steps, len(table.compare().rows)) == ({"out": [1, 2, 3, 4], "branch": [3, 4]}, 2)


def test_how_each_training_ends(tmp_path):
    code = """
        import signal
        class AtStepOne(transformers.TrainerCallback):
            def __init__(self, action): self.action = action
            def on_step_end(self, args, state, control, **_):
                if state.global_step == 1: self.action(control)
        def run(name, action, **options):
            made = trainer(name, [TransformersCallback(name), AtStepOne(action)], **options)
            made.train()
            made.evaluate()
            return made
        kept = [
            run("by epochs", bool, max_steps=-1, num_train_epochs=3, per_device_train_batch_size=4),
            run("early", lambda control: setattr(control, "should_training_stop", True)),
            run(
                "terminated",
                lambda _: (signal.raise_signal(signal.SIGTERM), time.sleep(4)),
                enable_jit_checkpoint=True,
            ),
        ]
        try: run("crashed", lambda _: 1 / 0)
        except ZeroDivisionError: pass
    """
    train(tmp_path, code)
    found = {x.run: (x.state, x.total) for x in eventio.status(tmp_path, join=False)}
    assert found.pop("crashed")[0] in ("failed", "stopped")
    assert found == {
        "by epochs": ("finished", 6),
        "early": ("stopped", 4),
        "terminated": ("stopped", 4),
    }


def test_the_settings_and_total_in_the_trainers_own_log(tmp_path):
    options = "max_steps=-1, num_train_epochs=3, per_device_train_batch_size=2, learning_rate=0.01"
    train(tmp_path, f'trainer("out", [], ["tensorboard"], {options}).train()')
    (hparams,) = eventio.load_hparams(tmp_path).values()
    assert (hparams["learning_rate"], eventio.status(tmp_path)[0].total) == (0.01, 12)
