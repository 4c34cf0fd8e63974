"""A callback for Keras 3, on any backend."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Any

from eventio.integrations.common import log_metrics
from eventio.lazy import require
from eventio.storage import PathLike
from eventio.writing.writer import SummaryWriter

if TYPE_CHECKING:
    import keras
else:
    keras = require("keras")


class KerasCallback(keras.callbacks.Callback):
    """`model.fit(..., callbacks=[KerasCallback("runs/exp1")])`.

    As with Keras's own callback, each epoch's metrics go to the runs `train` and `validation`,
    as `epoch_<name>`. `update_freq=N` also logs every Nth batch, and `histogram_freq=N` the
    weights of every Nth epoch. Further keyword arguments go to the writers.
    """

    def __init__(
        self,
        log_dir: PathLike = "logs",
        *,
        update_freq: int | str = "epoch",
        histogram_freq: int = 0,
        **writer_options: Any,
    ) -> None:
        super().__init__()
        self._log_dir, self._options = os.fspath(log_dir), writer_options
        self._batch_interval = int({"epoch": 0, "batch": 1}.get(str(update_freq), update_freq))
        self._histogram_interval = histogram_freq
        self._writers: dict[str, SummaryWriter] = {}
        self._batches = 0

    def on_train_begin(self, logs: Any = None) -> None:
        self._batches = int(self.model.optimizer.iterations)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._batches += 1
        if self._batch_interval and self._batches % self._batch_interval == 0:
            self._log("train", "batch_", logs or {}, self._batches)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        training = {name: x for name, x in (logs or {}).items() if not name.startswith("val_")}
        validation = {name[4:]: x for name, x in (logs or {}).items() if name not in training}
        if (rate := getattr(self.model.optimizer, "learning_rate", None)) is not None:
            training.setdefault("learning_rate", keras.ops.convert_to_numpy(rate))
        self._log("train", "epoch_", training, epoch)
        self._log("validation", "epoch_", validation, epoch)
        if self._histogram_interval and epoch % self._histogram_interval == 0:
            weights = {
                weight.path: keras.ops.convert_to_numpy(weight) for weight in self.model.weights
            }
            for tag, values in weights.items():
                self._writer("train").add_histogram(tag, values, epoch)

    def on_train_end(self, logs: Any = None) -> None:
        for writer in self._writers.values():
            writer.close()

    def _log(self, run: str, prefix: str, metrics: dict[str, Any], step: int) -> None:
        if metrics:
            log_metrics(self._writer(run), {prefix + name: x for name, x in metrics.items()}, step)

    def _writer(self, run: str) -> SummaryWriter:
        if run not in self._writers:
            options = {
                **self._options,
                **({} if _is_chief(self.model) else {"write_to_disk": False}),
            }
            self._writers[run] = SummaryWriter(os.path.join(self._log_dir, run), **options)
        return self._writers[run]


def _is_chief(model: Any) -> bool:
    """Keras leaves it to the backend to say which process writes."""
    backend = keras.backend.backend()
    if backend == "jax":
        return bool(sys.modules["jax"].process_index() == 0)
    if backend == "torch":
        distributed = sys.modules["torch"].distributed
        return not (
            distributed.is_available() and distributed.is_initialized() and distributed.get_rank()
        )
    strategy = getattr(model, "distribute_strategy", None)
    return bool(strategy is None or strategy.extended.should_save_summary is not False)
