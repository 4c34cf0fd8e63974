"""A logger for Lightning."""

from __future__ import annotations

import importlib.util
import os
import re
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from eventio.integrations.metrics import log_metrics
from eventio.lazy import require
from eventio.storage import PathLike, locate
from eventio.writing.writer import SummaryWriter

if TYPE_CHECKING:
    from lightning.pytorch.loggers import Logger
    from lightning.pytorch.utilities import rank_zero_only
else:
    # Lightning comes under two names, and a Trainer takes only loggers of its own.
    _old_name = "lightning" not in sys.modules and (
        "pytorch_lightning" in sys.modules
        or (
            importlib.util.find_spec("pytorch_lightning")
            and not importlib.util.find_spec("lightning")
        )
    )
    _package = "pytorch_lightning" if _old_name else "lightning.pytorch"
    Logger = require(f"{_package}.loggers").Logger
    rank_zero_only = require(f"{_package}.utilities").rank_zero_only


class LightningLogger(Logger):
    """`Trainer(logger=LightningLogger("runs"))` logs to `runs/<name>/version_<n>`.

    `experiment` is the `SummaryWriter`, which takes the further keyword arguments.
    """

    def __init__(
        self,
        save_dir: PathLike = ".",
        name: str | None = "lightning_logs",
        version: int | str | None = None,
        *,
        log_graph: bool = False,
        **writer_options: Any,
    ) -> None:
        super().__init__()
        self._save_dir, self._name, self._version = os.fspath(save_dir), name or "", version
        self._log_graph, self._options = log_graph, writer_options
        self._writer: SummaryWriter | None = None

    @property
    def name(self) -> str:
        return self._name

    @property
    def save_dir(self) -> str:
        return self._save_dir

    @property
    def root_dir(self) -> str:
        return os.path.join(self._save_dir, self._name)

    @property
    def version(self) -> int | str:
        if self._version is None:
            store, root = locate(self.root_dir, self._options.get("storage_options"))
            matches = (re.fullmatch(r"version_([0-9]+)", name) for name in store.names(root))
            self._version = max((int(match[1]) for match in matches if match), default=-1) + 1
        return self._version

    @property
    def log_dir(self) -> str:
        version = self.version
        return os.path.join(
            self.root_dir, version if isinstance(version, str) else f"version_{version}"
        )

    @property
    def experiment(self) -> SummaryWriter:
        if rank_zero_only.rank > 0:
            return SummaryWriter(self.log_dir, write_to_disk=False)
        self._writer = self._writer or SummaryWriter(self.log_dir, **self._options)
        return self._writer

    @rank_zero_only
    def log_metrics(self, metrics: Mapping[str, Any], step: int | None = None) -> None:
        log_metrics(self.experiment, metrics, step)

    @rank_zero_only
    def log_hyperparams(
        self, params: Any, metrics: Mapping[str, Any] | None = None, step: int | None = None
    ) -> None:
        if params:  # an empty record would take the place of the real one
            self.experiment.add_hparams(params, metrics, global_step=step)

    @rank_zero_only
    def log_graph(self, model: Any, input_array: Any = None) -> None:
        example = model.example_input_array if input_array is None else input_array
        if self._log_graph and example is not None:
            self.experiment.add_graph(
                model, model.transfer_batch_to_device(example, model.device, 0)
            )

    @rank_zero_only
    def save(self) -> None:
        if self._writer:
            self._writer.flush()

    @rank_zero_only
    def finalize(self, status: str) -> None:
        if self._writer:
            self._writer.close()
