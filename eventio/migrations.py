"""Everything that opens the pickles of earlier releases.

Versions 0.1.0 and 0.2.0 pickled classes under the names of private modules, and with their private
helpers inside. Two things bring those up to date:

- `GoneModules` stands in for the modules that no longer exist. It gives today's class for a public
  name, and for a private one a `_Record`, which only keeps what the pickle says.
- Each function below turns a class's old state into the one that it stores today.

Later pickles name only public classes and plain data, so they need nothing here when code moves.
Importing this module imports no other of weight, since `import eventio` does so.
"""

from __future__ import annotations

import dataclasses
import importlib
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from eventio.pickling import State, upgrades

_GONE_PACKAGES = "analysis diagnosing logs presenting reading reporting rewriting viewing"
_GONE_MODULES = """
    kinds.node kinds.pixels writing.messages writing.output writing.run writing.state
"""
# Private classes that are still there, in another module.
_NEW_HOMES = {
    "Figure": "eventio.showing.figures",
    "_RoomyLocator": "eventio.showing.figures",
    "_ShortFormatter": "eventio.showing.figures",
    "FileWriter": "eventio.writing.methods.messages",
}


class _Record:
    """What a pickle says of an object of a private class: its `arguments`, and its attributes."""

    arguments: tuple[Any, ...]

    def __new__(cls, *arguments: Any) -> _Record:
        record = super().__new__(cls)
        record.arguments = arguments
        return record

    def __setstate__(self, state: Any) -> None:
        if isinstance(state, list):
            self.arguments = tuple(state)
        else:
            vars(self).update(_attributes(state))


class GoneModules:
    """An importer for the modules that earlier releases had."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        package, _, rest = name.partition(".")
        is_gone = rest in _GONE_MODULES.split() or rest.partition(".")[0] in _GONE_PACKAGES.split()
        if package == "eventio" and is_gone:
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        def find_class(name: str) -> type:
            if not name.lstrip("_")[:1].isupper():
                raise AttributeError(f"{module.__name__} is no part of eventio's public API")
            home = importlib.import_module(_NEW_HOMES.get(name, "eventio"))
            is_writers_run = (module.__name__, name) == ("eventio.writing.run", "Run")
            return _Record if is_writers_run else getattr(home, name, _Record)

        module.__getattr__ = find_class  # type: ignore[method-assign]


def install() -> None:
    sys.meta_path.append(GoneModules())


def _upgrades(class_name: str) -> Callable[[Callable[[Any], State]], None]:
    return lambda upgrade: upgrades.update({class_name: upgrade})


def _attributes(state: Any) -> State:
    """Return the attributes in a state. A class with slots has them as the second of a pair."""
    return dict(state[1] if isinstance(state, tuple) else state)


@_upgrades("Histogram")
def _histogram(state: Any) -> State:
    return {"non_finite": None} | _attributes(state)


@_upgrades("Series")
def _series(state: Any) -> State:
    return {"_folder": "", "abandoned": None, "part": ""} | _attributes(state)


@_upgrades("Attempt")
def _attempt(state: list[Any]) -> State:
    names = "first_time", "last_time", "first_step", "outcome", "is_restart"
    return dict(zip(names, [*state, False], strict=True))


@_upgrades("RunStatus")
def _run_status(state: list[Any]) -> State:
    names = """
        run state error step total seconds_since_last stale_seconds steps_per_second seconds_left
        restarts unreadable metrics findings _trends
    """.split()  # noqa: SIM905
    return dict(zip(names, state[:-1], strict=True)) | {"jobs": [state[0]], "parent": None}


@_upgrades("Statistics")
def _statistics(state: Any) -> State:
    if isinstance(state, dict):
        return state
    names = ["steps", "wall_times", "mean", "std", "min", "max", "median", "count"]  # of 0.1.0
    return dict(zip(names, state, strict=True)) | {"x": state[0], "_ranked": None}


@_upgrades("Comparison")
def _comparison(state: State) -> State:
    step_columns = {name: {"step": x} for name, x in state.get("_step_columns", {}).items()}
    return {
        "columns": state["columns"],
        "rows": state["rows"],
        "companions": state.get("_parts", step_columns),
        "signs": state.get("_signs", {}),
        "grouped_by": state.get("_grouped_by"),
        "folder": state.get("_folder", "."),
    }


@_upgrades("Reduction")
def _reduction(state: State) -> State:
    from eventio.model.series import Series
    from eventio.queries.aligning import align

    # 0.2.0 did not align seeds unasked, but kept their points so that its plots could.
    misaligned = {
        key: [Series(x.arguments[0], key[1], *x.arguments[1:]) for x in seeds]
        for key, seeds in state.get("_misaligned", {}).items()
    }
    return {
        "results": state["_results"],
        "groups": {name: {"runs": runs, "mixed": []} for name, runs in state["groups"].items()},
        "x": state.get("_x", "step"),
        "has_grid": bool(state.get("_interpolated")),
        "interpolated": set(state.get("_interpolated", ())),
        "sizes": state.get("_sizes", {}),
        "diverged": {key: runs for key, runs in state.get("_diverged", {}).items() if runs},
        "drawn_instead": {key: align(seeds, None)[0] for key, seeds in misaligned.items()},
    }


@_upgrades("ScalarTable")
def _scalar_table(state: State) -> State:
    from eventio.api.tabular import table_state

    origin, curves = state.get("_origin"), state["_curves"]
    loaded = origin.curves if origin else curves
    for key, abandoned in state.get("_abandoned", {}).items():
        for series in (x[key] for x in (curves, loaded) if key in x):
            series.abandoned = abandoned
    table = _table(loaded.values(), state["hparams"], origin)
    table.replaced, table.smoothing = state["superseded"], state.get("_weights", ())
    return table_state(table if loaded is curves else table.with_series(curves.values()))


@_upgrades("HistogramTable")
def _histogram_table(state: State) -> State:
    from eventio.api.tabular import table_state
    from eventio.model.series import Series

    # The wall time was the first number of each row.
    curves = (
        Series(run, tag, steps, rows[:, 1:], rows[:, 0])
        for (run, tag), (steps, rows) in state["_curves"].items()
    )
    return {
        "table": table_state(_table(curves, {}, state["_origin"])),
        "quantiles": state["_asked"],
    }


def _table(curves: Any, hparams: Any, origin: Any) -> Any:
    """Make a table, whose runs' names tell their parts. Its spans were by run, not by training."""
    from eventio.model.table import Table

    table = Table.of(curves, hparams)
    table.hparams = hparams
    if origin:
        table.folder = origin.folder
        for run, spans in origin.spans.items():
            table.spans.setdefault(table.job_of(run), []).extend(spans)
    return table


@_upgrades("SummaryWriter")
def _writer(state: State) -> State:
    names = "settings", "run", "sub_runs", "pid", "scalar_tracks", "float_scales", "layout"
    if "_eventio" in state:
        old = dict(vars(state.pop("_eventio")))
    else:  # 0.1.0 had these on the writer itself
        old = {name: state.pop(f"_{name}") for name in names}
        del state["_purge_step"]
    settings = old["settings"]
    fields = "location storage_options writer_id suffix flush_secs background enabled".split()  # noqa: SIM905
    values = getattr(settings, "arguments", None) or [getattr(settings, name) for name in fields]
    state["_eventio"] = {
        "settings": dict(zip(fields, values, strict=True)),
        "limits": old["run"].limits,
        "pid": old["pid"],
        "runs": {run.name: _writers_run(run) for run in (old["run"], *old["sub_runs"].values())},
        "scalar_tags": {name: track.arguments[0] for name, track in old["scalar_tracks"].items()},
        "float_scales": {tag: getattr(x, "white", 1) for tag, x in old["float_scales"].items()},
        "layout": old["layout"],
    }
    return state


def _writers_run(run: Any) -> State:
    if hasattr(run, "experiment"):
        experiment = dataclasses.asdict(run.experiment)
    else:  # 0.1.0
        own_keys = set(() if run.inherited_hparams else run.hparams or ())
        experiment = {"hparams": run.hparams, "own_keys": own_keys, "last_values": run.last_metrics}
    tracks = [track.arguments for track in run.tracks.values()]
    return {"tracks": tracks, "experiment": experiment, "warned": run._warned}


@_upgrades("LightningLogger")
def _lightning_logger(state: State) -> State:
    return {"_prefix": "", "_sub_dir": None, "_default_hp_metric": False} | state
