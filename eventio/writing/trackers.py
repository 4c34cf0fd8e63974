"""Experiment trackers that listen to TensorBoard's writers: W&B, MLflow and ClearML.

They hook into the inside of torch's writer, so by themselves they would miss what ours logs. This
gives a tracker what it would have got, once the program has asked it to listen:

    W&B       is told each run's folder, and reads the files itself
    MLflow    gets the hyperparameters, and the scalars of every `log_every_n_step`-th step
    ClearML   gets each event

No tracker is imported here, and none that fails can end a training.
"""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from eventio.errors import TrackerWarning, warn
from eventio.tfrecord.framing import FOOTER_SIZE, HEADER, HEADER_SIZE
from eventio.writing import late

if TYPE_CHECKING:
    from eventio.proto.event_pb2 import Event

_MLFLOW_AUTOLOG, _MLFLOW_FLAVOR = "mlflow.utils.autologging_utils", "pytorch"
_CLEARML_BINDING = "clearml.binding.frameworks.tensorflow_bind"

_have_failed: set[str] = set()  # the trackers of which a warning has told


@contextlib.contextmanager
def _failure_as_warning(tracker: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if tracker not in _have_failed:
            _have_failed.add(tracker)
            warn(TrackerWarning(f"{tracker} misses some of what is logged: {error!r}"))


def announce_folder(folder: str) -> None:
    """Tell W&B of a run's folder, if it syncs TensorBoard's files."""
    wandb = sys.modules.get("wandb")
    if not getattr(wandb, "run", None):
        return
    with _failure_as_warning("W&B"):
        for module, name in wandb.patched["tensorboard"]:  # type: ignore[union-attr]
            if name == "EventFileWriter":
                _run_only_subclass_constructor(getattr(sys.modules[module], name), folder)
                return


def _run_only_subclass_constructor(subclass: type, folder: str) -> None:
    """Construct W&B's subclass of a file writer, but stop short of the base that would make a file.

    That constructor alone knows the options that W&B was given, such as `root_logdir`.
    """
    without_file = type("WithoutFile", subclass.__bases__, {"__init__": lambda *_, **__: None})
    type("Announcer", (subclass, without_file), {})(folder)


def any_wants_events() -> bool:
    """Return whether MLflow or ClearML has been asked to listen."""
    return bool(_mlflow_setting("log_every_n_step") or _clearml_task())


class Relay:
    """Writes a run's records, and then hands their events to the trackers that listen."""

    def __init__(self, write: Callable[[bytes], None], folder: str) -> None:
        self._write, self._folder = write, folder
        self._parse = late.event_pb2.Event.FromString
        self._clearml_task: Any = None
        self._clearml_writer: Any = None

    def __call__(self, records: bytes) -> None:
        self._write(records)
        offset = 0
        while offset < len(records):
            start = offset + HEADER_SIZE
            end = start + HEADER.unpack_from(records, offset)[0]
            event, offset = self._parse(records[start:end]), end + FOOTER_SIZE
            if event.HasField("summary"):
                _give_scalars_to_mlflow(event)
                self._give_to_clearml(event)

    def _give_to_clearml(self, event: Event) -> None:
        with _failure_as_warning("ClearML"):
            if not (task := _clearml_task()):
                return
            if task is not self._clearml_task:
                binding = sys.modules[_CLEARML_BINDING]
                options = binding.PatchSummaryToEventTransformer.defaults_dict
                writer = binding.EventTrainsWriter(task.get_logger(), self._folder, **options)
                self._clearml_writer, self._clearml_task = writer, task
            self._clearml_writer.add_event(event)


def _clearml_task() -> Any:
    """Return the task that takes TensorBoard's events, if there is one."""
    if binding := sys.modules.get(_CLEARML_BINDING):
        with _failure_as_warning("ClearML"):
            return binding.PatchSummaryToEventTransformer._current_task
    return None


def _mlflow_setting(name: str) -> Any:
    """Return an option of `mlflow.pytorch.autolog`, or None if that is off."""
    if autolog := sys.modules.get(_MLFLOW_AUTOLOG):
        with _failure_as_warning("MLflow"):
            if not autolog.autologging_is_disabled(_MLFLOW_FLAVOR):
                return autolog.get_autologging_config(_MLFLOW_FLAVOR, name)
    return None


def _mlflow_run() -> Any:
    """Return the run that autolog fills. Within a Lightning fit, MLflow has its own callback."""
    if _mlflow_setting("disable") is None:
        return None
    is_paused = getattr(sys.modules[_MLFLOW_AUTOLOG], "_AUTOLOGGING_GLOBALLY_DISABLED", False)
    return None if is_paused else sys.modules["mlflow"].active_run()


def _give_scalars_to_mlflow(event: Event) -> None:
    interval = _mlflow_setting("log_every_n_step")
    if not interval or event.step % interval:
        return
    for value in event.summary.value:
        with _failure_as_warning("MLflow"):  # which refuses some tags
            if value.HasField("simple_value") and _mlflow_run():
                sys.modules["mlflow"].log_metric(
                    value.tag, value.simple_value, event.step, timestamp=int(event.wall_time * 1000)
                )


def give_hparams(values: Mapping[str, Any], metrics: Mapping[str, float]) -> None:
    """Give MLflow a run's settings and scores. After `patch`, its own hook may have had them."""
    with _failure_as_warning("MLflow"):
        if run := _mlflow_run():
            mlflow = sys.modules["mlflow"]
            known = mlflow.get_run(run.info.run_id).data
            mlflow.log_params({key: x for key, x in values.items() if key not in known.params})
            mlflow.log_metrics(
                {key: x for key, x in metrics.items() if known.metrics.get(key) != x}
            )
