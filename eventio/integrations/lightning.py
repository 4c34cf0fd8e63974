"""A logger for Lightning."""

from __future__ import annotations

import functools
import os
import re
import sys
from collections.abc import Mapping
from typing import Any

from eventio.errors import MissingExtraError, warn
from eventio.integrations.common import (
    checked_options,
    log_metrics,
    note_end_of_training,
    note_start_of_training,
)
from eventio.kinds.outcomes import FAILED, STOPPED
from eventio.lazy import require
from eventio.pickling import State, public, restored, stored
from eventio.storage import PathLike, join_path, locate
from eventio.storage.staging import staged_file
from eventio.writing import verdicts
from eventio.writing.call import by_position
from eventio.writing.earlier_job import EarlierJob
from eventio.writing.writer import SummaryWriter


def _installed_packages() -> list[tuple[Any, Any]]:
    """Import the Trainer's package and Fabric's, under each of Lightning's two names that works.

    A Trainer knows only the classes of its own package, and the program may import either at any
    time. So our classes derive from those of both.
    """
    found, errors = [], []
    for names in (
        ("lightning.pytorch", "lightning.fabric"),
        ("pytorch_lightning", "lightning_fabric"),
    ):
        try:
            found.append((require(names[0]), require(names[1])))
        except Exception as error:  # a leftover that the program does not use may fail in any way
            errors.append(error)
    if not found:
        raise next((x for x in errors if not isinstance(x, MissingExtraError)), errors[0])
    return found


_TRAINER_PACKAGES, _FABRIC_PACKAGES = zip(*_installed_packages(), strict=True)
_MODULE_CLASSES = tuple(x.LightningModule for x in _TRAINER_PACKAGES)
_LOGGER_CLASSES = tuple(x.loggers.TensorBoardLogger for x in _TRAINER_PACKAGES)
_CALLBACK_CLASSES = tuple(x.Callback for x in _TRAINER_PACKAGES)
rank_zero_only = _TRAINER_PACKAGES[0].utilities.rank_zero_only  # which the two share
_save_hparams_to_yaml = _TRAINER_PACKAGES[0].core.saving.save_hparams_to_yaml

_FOLDER_KEY = "eventio_log_dir"


@public
class LightningLogger(*_LOGGER_CLASSES):  # type: ignore[misc]
    """Logs from Lightning: `Trainer(logger=LightningLogger("runs"))`.

    The folder is `runs/<name>/version_<n>`, and the arguments are those of `TensorBoardLogger`.
    Further keyword arguments go to the `SummaryWriter`, which is the attribute `experiment`.
    """

    _started = _saved = False

    # Lightning asks for the base class before it uses `log_dir`. Its constructor is passed over,
    # since that demands TensorBoard.
    def __init__(
        self,
        save_dir: PathLike = ".",
        name: str | None = "lightning_logs",
        version: int | str | None = None,
        *lightning_order: Any,
        log_graph: bool = False,
        default_hp_metric: bool = True,
        prefix: str = "",
        sub_dir: PathLike | None = None,
        **writer_options: Any,
    ) -> None:
        log_graph, default_hp_metric, prefix, sub_dir = by_position(
            lightning_order,
            LightningLogger.__init__,
            log_graph=log_graph,
            default_hp_metric=default_hp_metric,
            prefix=prefix,
            sub_dir=sub_dir,
        )
        self._save_dir, self._name, self._version = _expanded(save_dir), name or "", version
        self._sub_dir = None if sub_dir is None else os.fspath(sub_dir)
        self._log_graph, self._default_hp_metric = log_graph, default_hp_metric
        self._prefix, self._options = prefix, checked_options(writer_options)
        self._writer: SummaryWriter | None = None

    def __getstate__(self) -> State:
        return stored(self.__dict__)

    def __setstate__(self, state: State) -> None:
        self.__dict__.update(restored("LightningLogger", state))

    @functools.cached_property
    def hparams(self) -> dict[str, Any]:
        return {}

    @property
    def name(self) -> str:
        return self._name

    @property
    def save_dir(self) -> str:
        return self._save_dir

    @property
    def root_dir(self) -> str:
        return _expanded(join_path(self._save_dir, self._name))

    @property
    def sub_dir(self) -> str | None:
        return self._sub_dir

    @property
    def version(self) -> int | str:
        if self._version is None:
            self._version = self._find_version()
        return self._version

    def _find_version(self) -> int:
        store, root = locate(self.root_dir, self._options.get("storage_options"))
        matches = (re.fullmatch(r"version_([0-9]+)", name) for name in store.names(root))
        newest = max((int(match[1]) for match in matches if match), default=-1)
        # Once the ranks have been asked for `experiment`, rank zero has made this run's folder.
        return max(newest, 0) if self._started else newest + 1

    @property
    def log_dir(self) -> str:
        version = self.version
        names = [version if isinstance(version, str) else f"version_{version}", self._sub_dir]
        return _expanded(join_path(self.root_dir, *(x for x in names if x is not None)))

    @property
    def experiment(self) -> SummaryWriter:
        if rank_zero_only.rank > 0:
            self._started = True
            return SummaryWriter(self.root_dir, write_to_disk=False)
        self._writer = self._writer or SummaryWriter(self.log_dir, **self._options)
        return self._writer

    @rank_zero_only
    def log_metrics(self, metrics: Mapping[str, Any], step: int | None = None) -> None:
        log_metrics(self.experiment, self._prefixed(metrics), step)

    def _prefixed(self, metrics: Mapping[str, Any]) -> Mapping[str, Any]:
        prefix = self._prefix and self._prefix + self.LOGGER_JOIN_CHAR
        return {prefix + tag: x for tag, x in metrics.items()} if prefix else metrics

    @rank_zero_only
    def log_hyperparams(self, params: Any, metrics: Any = None, step: int | None = None) -> None:
        if metrics is None:  # each stage calls again, and must not bury the real value
            metrics = {"hp_metric": -1} if self._default_hp_metric else {}
        elif not isinstance(metrics, Mapping):
            metrics = {"hp_metric": metrics}
        self._default_hp_metric = False
        if not params:  # in TensorBoard, an empty record would take the place of the real one
            self.log_metrics(metrics, step)
            return
        self.experiment.add_hparams(params, self._prefixed(metrics), global_step=step)
        self.hparams.update(params if isinstance(params, Mapping) else vars(params))

    @rank_zero_only
    def log_graph(self, model: Any, input_array: Any = None) -> None:
        """Log a model's graph. A LightningModule needs `log_graph=True`: a Trainer always calls."""
        if isinstance(model, _MODULE_CLASSES):
            if model._trainer:  # this is the one call in which a logger gets to see it
                self._follow_checkpoints(model._trainer)
            if not self._log_graph:
                return
        if any(fabric.is_wrapped(model) for fabric in _FABRIC_PACKAGES):
            model = model.module
        example = (
            getattr(model, "example_input_array", None) if input_array is None else input_array
        )
        if example is None:
            warn("no graph is logged: give input_array, or set the model's example_input_array")
            return
        if isinstance(model, _MODULE_CLASSES):  # these also know a data module's hooks
            example = model._apply_batch_transfer_handler(model._on_before_batch_transfer(example))
        self.experiment.add_graph(model, example)

    def _follow_checkpoints(self, trainer: Any) -> None:
        """Let new checkpoints name this folder, and link to the job that a loaded one came from."""
        if not any(isinstance(x, _FollowsTrainer) for x in trainer.callbacks):
            store, root = locate(self.log_dir, self._options.get("storage_options"))
            trainer.callbacks.append(_FollowsTrainer(root if store.local else store.display(root)))
        state = self.experiment._eventio
        if trainer.state.fn != "fit" or not trainer.ckpt_path or state.run.earlier_job:
            return
        named = trainer._checkpoint_connector._loaded_checkpoint.get(_FOLDER_KEY)
        # By default a checkpoint lies in `<job>/checkpoints`, which holds after a move too.
        around, name = os.path.split(os.path.dirname(os.fspath(trainer.ckpt_path)))
        default = join_path(around, self._sub_dir or "") if name == "checkpoints" else None
        for folder in filter(None, [default, named]):
            store, root = locate(folder, self._options.get("storage_options"))
            if any("tfevents" in name for name in store.names(root)):
                state.link_to(EarlierJob(state.settings, folder, is_fork=False))
                return

    @rank_zero_only
    def save(self) -> None:
        self.experiment.flush()
        if not self._options.get("write_to_disk", True):
            return
        path = join_path(self.log_dir, self.NAME_HPARAMS_FILE)
        store, target = locate(path, self._options.get("storage_options"))
        if not (self._saved or store.exists(target)):
            with staged_file(path, self._options.get("storage_options")) as draft:
                _save_hparams_to_yaml(draft, self.hparams)
        self._saved = True

    @rank_zero_only
    def finalize(self, status: str) -> None:
        if self._writer:
            self.save()
            if status == "failed":  # which Lightning also says of SIGTERM and of Ctrl-C
                self._writer._eventio.ending.close(_failure(sys.exc_info()[1]))
            self._writer.close()


def _failure(error: BaseException | None) -> verdicts.Verdict:
    verdict = verdicts.of_exception(error) if error else verdicts.Verdict(FAILED)
    return verdicts.Verdict(STOPPED) if verdict == verdicts.FINISHED_NORMALLY else verdict


class _FollowsTrainer(*_CALLBACK_CLASSES):  # type: ignore[misc]
    """Names the log folder in each checkpoint, and tells the writers how the training ended."""

    def __init__(self, folder: str) -> None:
        self._folder = folder

    def on_save_checkpoint(self, trainer: Any, pl_module: Any, checkpoint: dict[str, Any]) -> None:
        checkpoint[_FOLDER_KEY] = self._folder

    def on_train_start(self, trainer: Any, pl_module: Any) -> None:
        for writer in _writers_of(trainer):
            note_start_of_training(writer)

    def on_train_end(self, trainer: Any, pl_module: Any) -> None:
        for writer in _writers_of(trainer):
            note_end_of_training(writer, is_early=bool(trainer.should_stop))


def _writers_of(trainer: Any) -> list[SummaryWriter]:
    return [x._writer for x in trainer.loggers if isinstance(x, LightningLogger) and x._writer]


def _expanded(path: PathLike) -> str:
    return os.path.expanduser(os.path.expandvars(path))
