"""Choosing runs by their hyperparameters."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from eventio.errors import InputError, NoMatchWarning, UnknownNameError, warn
from eventio.kinds.hparams import HParam, differing
from eventio.model.names import HParamsByRun
from eventio.text import describe, no_such, shorten

Where = Mapping[str, Any] | Callable[[dict[str, HParam]], object] | None


def runs_where(settings: HParamsByRun, where: Where) -> list[str]:
    """A run that lacks a hyperparameter meets no condition on it."""
    if where is None:
        return list(settings)
    if not (callable(where) or isinstance(where, Mapping)):
        raise InputError(f"where is {describe(where)}; use a dict, or a function of the hparams")
    known = dict.fromkeys(name for values in settings.values() for name in values)
    chosen = []
    for run, values in settings.items():
        try:
            if where(dict(values)) if callable(where) else _meets(values, where):
                chosen.append(run)
        except KeyError as error:
            if not any(name in known for name in error.args):
                raise UnknownNameError(no_such("hyperparameter", str(*error.args), known)) from None
    if not chosen:
        seen = (
            f"; {name} is {shorten(_values_of(name, settings), 100)}"
            for name in (where if isinstance(where, Mapping) else ())
        )
        warning = NoMatchWarning(f"no run's hyperparameters meet the condition{''.join(seen)}")
        warning._is_slip = True
        warn(warning)
    return chosen


def _meets(values: dict[str, HParam], where: Mapping[str, Any]) -> bool:
    def accepts(wanted: Any, value: HParam) -> bool:
        if isinstance(wanted, list | tuple | set | frozenset | range):
            return any(accepts(choice, value) for choice in wanted)
        if callable(wanted):
            return bool(wanted(value))
        return not differing({"": "None" if wanted is None else wanted}, {"": value})

    return all([accepts(wanted, values[name]) for name, wanted in where.items()])  # noqa: C419


def _values_of(name: str, settings: HParamsByRun) -> str:
    return " or ".join(dict.fromkeys(repr(x[name]) for x in settings.values() if name in x))
