"""The one meaning of `where`: which trainings' hyperparameters meet a condition.

`where={"lr": 0.01}`, `where="lr=0.01"` and `--where lr=1e-2` all match the same spellings of a
setting, which `model/settings.py` defines.
"""

from __future__ import annotations

import functools
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from eventio.errors import InputError, NoMatchWarning, UnknownNameError, warn
from eventio.kinds.hparams import HParam
from eventio.model.parts import HParams, HParamsByRun
from eventio.model.settings import identity, number_in
from eventio.text import describe, no_such, shorten

Where = Mapping[str, Any] | Callable[[HParams], object] | str | Sequence[str] | None

_CONDITION = re.compile(r"(.+?)(==|!=|<=|>=|=|<|>)(.*)", re.DOTALL)
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def meeting(where: Where, settings: HParamsByRun) -> list[str]:
    """Return the names whose settings meet a condition. One that lacks a setting fails on it."""
    if where is None or not settings:
        return list(settings)
    condition = _checked(where)
    known = dict.fromkeys(name for values in settings.values() for name in values)
    chosen = []
    for name, values in settings.items():
        try:
            if condition(dict(values)) if callable(condition) else _meets(values, condition):
                chosen.append(name)
        except KeyError as error:
            if not any(setting in known for setting in error.args):
                raise UnknownNameError(no_such("hyperparameter", str(*error.args), known)) from None
    if not chosen:
        names = condition if isinstance(condition, Mapping) else ()
        seen = "".join(f"; {name} is {shorten(_values_of(name, settings), 100)}" for name in names)
        warning = NoMatchWarning(f"no run's hyperparameters meet the condition{seen}")
        warning.leaves_nothing = True
        warn(warning)
    return chosen


def _checked(where: Where) -> Mapping[str, Any] | Callable[[HParams], object]:
    if callable(where) or isinstance(where, Mapping):
        return where
    texts = [where] if isinstance(where, str) else where
    if not (isinstance(texts, Sequence) and all(isinstance(text, str) for text in texts)):
        raise InputError(
            f"where is {describe(where)}; use a dict, text such as 'lr<0.1', or a function"
        )
    by_name: dict[str, list[tuple[str, str]]] = {}
    for text in texts:
        if not (match := _CONDITION.fullmatch(text)):
            raise InputError(f"where is {text!r}; use lr=0.01, 'lr<0.1' or 'optimizer!=sgd'")
        by_name.setdefault(match[1].strip(), []).append((match[2], match[3].strip()))
    return {name: functools.partial(_passes, tests) for name, tests in by_name.items()}


def _meets(values: HParams, where: Mapping[str, Any]) -> bool:
    verdicts = [_accepts(wanted, values[name]) for name, wanted in where.items()]
    return all(verdicts)  # only now, so that an unknown name is always an error


def _accepts(wanted: Any, value: HParam) -> bool:
    if isinstance(wanted, list | tuple | set | frozenset | range):
        return any(_accepts(choice, value) for choice in wanted)
    return bool(wanted(value)) if callable(wanted) else _equals(value, wanted)


def _passes(tests: list[tuple[str, str]], value: HParam) -> bool:
    """Whether a setting passes its tests. Several values after "=" are alternatives."""
    choices = [_equals(value, text) for sign, text in tests if sign in ("=", "==")]
    exclusions = [_equals(value, text) for sign, text in tests if sign == "!="]
    limits = [_is_in_order(value, sign, text) for sign, text in tests if sign in _ORDERS]
    return (any(choices) or not choices) and not any(exclusions) and all(limits)


def _equals(value: HParam, wanted: object) -> bool:
    return identity(value) == identity(str(wanted))


def _is_in_order(value: HParam, sign: str, text: str) -> bool:
    number, limit = number_in(str(value)), number_in(text)
    if limit is None:
        raise InputError(f"where compares with {text!r}, which is no number")
    if number is None:
        return False
    return "=" in sign if _equals(value, text) else bool(_ORDERS[sign](number, limit))


def _values_of(name: str, settings: HParamsByRun) -> str:
    return " or ".join(dict.fromkeys(repr(x[name]) for x in settings.values() if name in x))
