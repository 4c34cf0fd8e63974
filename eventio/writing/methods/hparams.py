"""The writer's method for hyperparameters."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from eventio.errors import InputError
from eventio.kinds import scalar, wire
from eventio.kinds.base import same
from eventio.lazy import importing
from eventio.text import describe, digest, folder_path
from eventio.writing.call import Call, one_step
from eventio.writing.core import WriterCore
from eventio.writing.outputs.base import TOP_RUN
from eventio.writing.run import HPARAMS_STEP_LIMIT, Run
from eventio.writing.state import WriterState

if TYPE_CHECKING:
    from eventio.kinds.hparams import HParam


class ExperimentMethods(WriterCore):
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
        """Record this run's settings: a dict, a dataclass or a Namespace, nested or not.

        With `run_name`, or if the run already has other settings, they go into a sub-run.
        TensorBoard works out each setting's domain, so `hparam_domain_discrete` is not stored.
        """
        # tensorboardX has a name and a step in the third and fourth places.
        if isinstance(third := hparam_domain_discrete, str):
            run_name, global_step = third, global_step if run_name is None else run_name
        global_step = one_step(global_step, step)
        with importing:
            from eventio.kinds import hparams

        values = hparams.flatten(hparam_dict)
        if metric_dict is not None and not hasattr(metric_dict, "items"):
            raise InputError(f"metric_dict is {describe(metric_dict)}; use a dict of numbers")
        step = self._eventio.run.to_step("", global_step)
        metrics = {}
        for tag, metric in (metric_dict or {}).items():
            with self._eventio.call(tag) as call:
                metrics[call.tag] = scalar.to_float(metric, call.warn)

        run = _home_for(
            self._eventio, values, _run_named(self._eventio, str(run_name or name or ""))
        )
        repeated = run.hparams is not None
        if not repeated:
            wall_time = run.to_time("", None)
            entry = wire.summary_value(hparams.TAG, hparams.encode(values, wall_time))
            run.write(run.record(wire.summary_event(wall_time, step or 0, entry)))
            run.hparams = values
            if any(track.highest >= HPARAMS_STEP_LIMIT for track in run.tracks.values()):
                run.warn_of_large_step()
        for tag, (number, wide) in metrics.items():
            _write_metric(run, set(values), tag, number, wide, step, repeated)


def _write_metric(
    run: Run, keys: set[str], tag: str, number: float, wide: bool, step: int | None, repeated: bool
) -> None:
    """A curve must get no false point, so a metric of its name is put aside."""
    target = tag if tag in run.metrics or tag not in run.tracks else f"hparams/{tag}"
    stored = number if wide else scalar.as_float32(number)
    if repeated and same(run.last_metrics.get(target, run.last_metrics.get(tag)), stored):
        return
    with Call(run, target, step) as call:
        call.emit(scalar.Scalar.kind, scalar.encode(number, wide=wide))
    run.write(run.record(wire.event_head(call.wall_time, 0) + wire.metric_note(target)))
    run.metrics[target], run.last_metrics[target] = keys, stored


def _run_named(state: WriterState, name: str) -> Run:
    """With torch, "." and the log folder's own absolute path are the ways to name this run."""
    if os.path.isabs(name) and Path(name).is_relative_to(state.settings.location):
        name = Path(name).relative_to(state.settings.location).as_posix()
    path = "/".join(part for part in name.split("/") if part not in ("", "."))
    return state.sub_run(folder_path(path)) if path else state.run


def _home_for(state: WriterState, values: dict[str, HParam], run: Run) -> Run:
    """TensorBoard keeps a run's first settings, so other ones need a run of their own."""
    from eventio.kinds.hparams import same_settings

    run.consult()
    if run.hparams is None or same_settings(run.hparams, values):
        return run
    # Named by content, so that resuming again with the same values finds the same sub-run.
    name = f"hparams-{digest(repr(sorted(values.items())))}"
    if run.inherited_hparams:
        run.warn("", "the run already has other hparams, so these go into a sub-run", name)
    sub_run = state.sub_run(name if run.name == TOP_RUN else f"{run.name}/{name}")
    sub_run.consult()
    return sub_run
