"""A callback for Hugging Face's Trainer."""

from __future__ import annotations

import os
import re
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from eventio.integrations.common import checked_options, log_metrics, note_end_of_training
from eventio.lazy import require
from eventio.pickling import public
from eventio.storage import PathLike, join_path, locate
from eventio.writing.naming import default_log_dir
from eventio.writing.writer import SummaryWriter

if TYPE_CHECKING:
    from transformers import TrainerCallback
else:
    TrainerCallback = require("transformers").TrainerCallback


_LABEL_MAPS = "id2label", "label2id"
_CHECKPOINT_KEY = "eventio"  # in the Trainer's state, which each checkpoint holds


@public
class TransformersCallback(TrainerCallback):
    """Logs from Transformers: `Trainer(..., callbacks=[TransformersCallback()])`.

    By default it writes under `<output_dir>/runs`. The folder and tags are those of the Trainer's
    own TensorBoard callback, except that a run resumed from a checkpoint goes on in its folder.
    Further keyword arguments go to the `SummaryWriter`.
    """

    _has_trained = _is_training = False

    def __init__(self, log_dir: PathLike | None = None, **writer_options: Any) -> None:
        self._log_dir, self._options = log_dir, checked_options(writer_options)
        self.writer: SummaryWriter | None = None

    def on_train_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        if not state.is_world_process_zero:
            return
        if state.is_hyper_param_search or state.global_step or self._has_trained:
            if self.writer:
                if self._is_training:  # so that training broke off, as for lack of memory
                    note_end_of_training(self.writer, is_early=True)
                self.writer.close()
            self.writer = None
        self._has_trained = self._is_training = True
        writer = self._open(args, state, resuming=state.global_step > 0)
        state.stateful_callbacks[_CHECKPOINT_KEY] = {"run": PurePath(writer.log_dir).name}

        settings = args.to_dict()  # which masks the tokens
        settings["total_steps"] = state.max_steps  # `max_steps` is -1 when it trains by epochs
        writer.add_text("args", args.to_json_string(), state.global_step)
        config: Any = getattr(kwargs.get("model"), "config", None)
        if hasattr(config, "to_dict"):
            settings["model"] = _without_label_maps(config.to_dict())
        if hasattr(config, "to_json_string"):
            writer.add_text("model_config", config.to_json_string(), state.global_step)
        writer.add_hparams(settings)

    def on_log(self, args: Any, state: Any, control: Any, logs: Any = None, **kwargs: Any) -> None:
        if state.is_world_process_zero:
            metrics = {_tag(name): value for name, value in (logs or {}).items()}
            log_metrics(self._open(args, state), metrics, state.global_step)

    def on_train_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        """Close the writer. This is also called on early stopping, pruning and SIGTERM."""
        self._is_training = False
        if self.writer:
            has_epochs_left = (state.epoch or 0) < state.num_train_epochs
            is_early = state.global_step < state.max_steps and has_epochs_left
            note_end_of_training(self.writer, is_early=is_early)
            self.writer.close()

    def _open(self, args: Any, state: Any, *, resuming: bool = False) -> SummaryWriter:
        if self.writer is None:
            folder = self._log_dir or os.path.expanduser(os.getenv("TENSORBOARD_LOGGING_DIR", ""))
            folder = folder or self._default_folder(args, state)
            if state.is_hyper_param_search:
                folder = join_path(folder, state.trial_name or f"trial-{os.urandom(4).hex()}")
            purge: dict[str, Any] = {"purge_step": state.global_step + 1} if resuming else {}
            self.writer = SummaryWriter(folder, **(purge | self._options))
        return self.writer

    def _default_folder(self, args: Any, state: Any) -> str:
        """Return the checkpoint's run folder if it is in this `output_dir`, or else a new one."""
        runs = join_path(args.output_dir, "runs")
        earlier = state.stateful_callbacks.get(_CHECKPOINT_KEY, {}).get("run")
        store, root = locate(runs, self._options.get("storage_options"))
        resumed = earlier in store.names(root)
        return join_path(runs, earlier if resumed else PurePath(default_log_dir("")).name)


def _without_label_maps(config: dict[str, Any]) -> dict[str, Any]:
    """Replace label maps, at any depth, by their size: each label would take two columns."""
    size = {"num_labels": len(config["id2label"])} if config.get("id2label") else {}
    return size | {
        key: _without_label_maps(value) if isinstance(value, dict) else value
        for key, value in config.items()
        if key not in _LABEL_MAPS
    }


def _tag(name: str) -> str:
    tag, renamed = re.subn("^(eval|test)_", r"\1/", name)
    return tag if renamed else f"train/{name}"
