"""The writer's method for hyperparameters."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from eventio.errors import InputError
from eventio.kinds import scalar, wire
from eventio.kinds.base import same
from eventio.text import describe, digest, folder_path, shorten
from eventio.writing import late, trackers
from eventio.writing.call import Call, one_of, one_step
from eventio.writing.core import WriterCore
from eventio.writing.interruptions import at_any_time
from eventio.writing.outputs.base import TOP_RUN
from eventio.writing.run_state import HPARAMS_STEP_LIMIT, RunState
from eventio.writing.writer_state import WriterState

if TYPE_CHECKING:
    from eventio.kinds.hparams import HParam

_TRIAL = re.compile(r"hparams-(?:[0-9]+-)?([0-9a-f]{12})")  # those of 0.1.0 have no number


class ExperimentMethods(WriterCore):
    @at_any_time
    def add_hparams(
        self,
        hparam_dict: Any,
        metric_dict: Mapping[str, Any] | None = None,
        hparam_domain_discrete: Mapping[str, list[Any]] | str | None = None,
        run_name: str | None = None,
        global_step: Any = None,
        *,
        name: str | None = None,
        step: Any = None,
    ) -> None:
        """Record this run's settings, such as its learning rate, so that runs can be compared by
        them.

        - `hparam_dict` is a dict, a dataclass or a Namespace. Nested names are joined with "/".
        - `metric_dict` has final results, such as `{"accuracy": 0.9}`. The run's curves count as
          results without being named here.
        - `run_name`, or `name`, puts the settings into a sub-folder of that name.
        - `hparam_domain_discrete` is not stored, since TensorBoard works out each setting's domain.

        A later call may add keys or update results. If it changes a value that this writer gave, it
        is another trial, and goes into a sub-folder.
        """
        # tensorboardX has a name and a step in the third and fourth places.
        if isinstance(third := hparam_domain_discrete, str):
            run_name, global_step = (
                third,
                one_of("the fourth and global_step", run_name, global_step),
            )
        run_name = one_of("run_name and name", run_name, name)
        global_step = one_step(global_step, step)
        state, values = self._eventio, late.hparams.flatten(hparam_dict)
        if metric_dict is not None and not hasattr(metric_dict, "items"):
            raise InputError(f"metric_dict is {describe(metric_dict)}; use a dict of numbers")
        step = state.run.to_step("", global_step)
        metrics = {}
        for tag, metric in (metric_dict or {}).items():
            with state.call(tag) as call:
                metrics[call.tag] = scalar.to_float(metric, call.warn)

        run = _home_for(state, _run_named(state, str(run_name or "")), values, metrics)
        repeated = run.experiment.hparams is not None
        rescored, changed = run.experiment.rescored(values, metrics), run.experiment.changes(values)
        run.relay_to_trackers()
        _write_settings(run, values, step)
        for tag, (number, wide) in metrics.items():
            _write_metric(run, set(values), tag, number, wide, step, repeated)
        if run.folder:
            trackers.give_hparams(values, {tag: number for tag, (number, _) in metrics.items()})
        if changed:
            run.warn(
                "",
                "the run goes on with other hparams; TensorBoard's table keeps showing the first",
                shorten(", ".join(f"{key}={values[key]!r}" for key in changed), 200),
            )
        for tag in rescored:
            run.warn(tag, "further hparams are taken for the same run; give a trial a run_name")


def _run_named(state: WriterState, name: str) -> RunState:
    """Return the run that `run_name` names. As in torch, "." or the log folder is the top run."""
    if os.path.isabs(name) and Path(name).is_relative_to(state.settings.location):
        name = Path(name).relative_to(state.settings.location).as_posix()
    path = "/".join(part for part in name.split("/") if part not in ("", "."))
    return state.sub_run(folder_path(path)) if path else state.run


def _home_for(
    state: WriterState, run: RunState, values: dict[str, HParam], metrics: Collection[str]
) -> RunState:
    """Return the run that these settings go into.

    TensorBoard keeps a run's first settings, so another trial needs a sub-run of its own.
    """
    run.consult()
    first = run.experiment
    latest = state.sub_run(first.latest_trial) if first.latest_trial else run
    if latest.experiment.takes(values, metrics):
        return latest
    if first.has(values) and first.takes(values, metrics):
        first.latest_trial = None
        return run
    name = _trial_name(run, values)
    if not first.own_keys:
        run.warn("", "the run already has other hparams, so these go into a sub-run", name)
    first.latest_trial = name if run.name == TOP_RUN else f"{run.name}/{name}"
    trial = state.sub_run(first.latest_trial)
    trial.consult()
    return trial


def _trial_name(run: RunState, values: dict[str, HParam]) -> str:
    """Return a trial's sub-run name: a number for the order, and a hash to find it on resuming."""
    experiment, content = run.experiment, digest(repr(sorted(values.items())))
    if not experiment.trials:
        found = filter(None, map(_TRIAL.fullmatch, run.output.earlier_names(run.name)))
        experiment.trials = {match[1]: match[0] for match in found}
    number = len(experiment.trials) + 2  # the run itself is the first
    return experiment.trials.setdefault(content, f"hparams-{number:03}-{content}")


def _write_settings(run: RunState, values: dict[str, HParam], step: int | None) -> None:
    before = run.experiment.hparams
    if not run.experiment.has(values):
        wall_time = run.to_time("", None)
        fields = late.hparams.encode((before or {}) | values, wall_time, amends=before is not None)
        entry = wire.summary_value(late.hparams.TAG, fields)
        run.write(run.record(wire.summary_event(wall_time, step or 0, entry)))
    run.experiment.add(values)
    if before is None and any(x.highest >= HPARAMS_STEP_LIMIT for x in run.tracks.values()):
        run.warn_of_large_step()


def _write_metric(
    run: RunState,
    keys: set[str],
    tag: str,
    number: float,
    wide: bool,
    step: int | None,
    repeated: bool,
) -> None:
    """Write a metric. If a curve has its tag, use `hparams/<tag>`, to add no false point."""
    experiment = run.experiment
    target = tag if tag in experiment.metrics or tag not in run.tracks else f"hparams/{tag}"
    stored = number if wide else scalar.as_float32(number)
    last = experiment.last_values.get(target, experiment.last_values.get(tag))
    track = run.tracks.get(target) or run.tracks.get(tag)
    if repeated and track and same(last, stored) and step in (None, track.highest):
        return
    with Call(run, target, step) as call:
        call.emit(scalar.Scalar.kind, scalar.encode(number, wide=wide))
    run.write(run.record(wire.event_head(call.wall_time, 0) + wire.metric_note(target)))
    experiment.note_metric(target, keys, stored)
