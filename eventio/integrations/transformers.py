"""A callback for Hugging Face's Trainer."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING, Any

from eventio.integrations.common import log_metrics
from eventio.lazy import require
from eventio.storage import PathLike
from eventio.writing.naming import default_log_dir
from eventio.writing.writer import SummaryWriter

if TYPE_CHECKING:
    from transformers import TrainerCallback
else:
    TrainerCallback = require("transformers").TrainerCallback


class TransformersCallback(TrainerCallback):
    """`Trainer(..., callbacks=[TransformersCallback()])` logs under `<output_dir>/runs`.

    The tags are those of the Trainer's own TensorBoard callback. Further keyword arguments go to
    `writer`, the `SummaryWriter`.
    """

    def __init__(self, log_dir: PathLike | None = None, **writer_options: Any) -> None:
        self._log_dir, self._options = log_dir, writer_options
        self.writer: SummaryWriter | None = None

    def on_train_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        if not state.is_world_process_zero:
            return
        if state.is_hyper_param_search:
            self.writer = None
        writer = self._open(args, state)
        config = getattr(kwargs.get("model"), "config", None)
        model = {"model": config.to_dict()} if config and hasattr(config, "to_dict") else {}
        writer.add_hparams({**args.to_dict(), **model})  # `to_dict` masks the tokens

    def on_log(self, args: Any, state: Any, control: Any, logs: Any = None, **kwargs: Any) -> None:
        if state.is_world_process_zero:
            metrics = {_tag(name): value for name, value in (logs or {}).items()}
            log_metrics(self._open(args, state), metrics, state.global_step)

    def on_train_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        if self.writer:
            self.writer.close()

    def _open(self, args: Any, state: Any) -> SummaryWriter:
        if self.writer is None:
            folder = self._log_dir or os.path.join(args.output_dir, default_log_dir(""))
            if state.is_hyper_param_search:
                folder = os.path.join(folder, state.trial_name or f"trial-{os.urandom(4).hex()}")
            self.writer = SummaryWriter(folder, **self._options)
        return self.writer


def _tag(name: str) -> str:
    tag, renamed = re.subn("^(eval|test)_", r"\1/", name)
    return tag if renamed else f"train/{name}"
