"""The one meaning of `where`: which trainings meet a condition.

`where={"lr": 0.01}`, `where="lr=0.01"` and `--where lr=1e-2` all match the same spellings of a
setting, which `model/settings.py` defines.

A name that no training has as a setting is a tag, as in "val/loss<0.3". It stands for the tag's
last value, without smoothing. Every tag of a training that has diverged counts as NaN, since a loss
that has collapsed to zero is no good one. NaN meets no condition but "=nan".
"""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from eventio.errors import DivergenceWarning, InputError, NoMatchWarning, UnknownNameError, warn
from eventio.kinds.hparams import HParam
from eventio.model.divergence import divergence_of
from eventio.model.parts import HParams, HParamsByRun
from eventio.model.series import Series, last_point
from eventio.model.settings import identity, number_in
from eventio.queries.tags import one_tag, tags_of
from eventio.text import describe, no_such, shorten, some

Where = Mapping[str, Any] | Callable[[HParams], object] | str | Sequence[str] | None

_CONDITION = re.compile(r"(.+?)(==|!=|<=|>=|=|<|>)(.*)", re.DOTALL)
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Outcome(NamedTuple):
    """What a condition on a tag needs to know of a training."""

    last_points: list[Series]
    has_diverged: bool

    @classmethod
    def of(cls, curves: Collection[Series]) -> Outcome:
        return cls([last_point(x) for x in curves if len(x)], divergence_of(curves) is not None)


Outcomes = Callable[[], Mapping[str, Outcome]]  # by training; called only if a tag is named


def names_in(where: Where) -> list[str]:
    """Return the settings and tags that a condition names. A function names none."""
    condition = {} if where is None else _checked(where)
    return list(condition) if isinstance(condition, Mapping) else []


def meeting(where: Where, settings: HParamsByRun, outcomes: Outcomes) -> list[str]:
    """Return the trainings that meet a condition. One that lacks a setting or a tag fails on it."""
    if where is None or not settings:
        return list(settings)
    condition = _checked(where)
    known = dict.fromkeys(name for values in settings.values() for name in values)
    on_tags: dict[str, Any] = {}
    if isinstance(condition, Mapping):
        on_tags = {name: wanted for name, wanted in condition.items() if name not in known}
        condition = {name: wanted for name, wanted in condition.items() if name in known}
    chosen = []
    for name, values in settings.items():
        try:
            if condition(dict(values)) if callable(condition) else _meets(values, condition):
                chosen.append(name)
        except KeyError as error:
            if not any(setting in known for setting in error.args):
                raise UnknownNameError(no_such("hyperparameter", str(*error.args), known)) from None
    if on_tags:
        chosen = _meeting_on_tags(on_tags, chosen, outcomes(), known)
    if not chosen:
        names = condition if isinstance(condition, Mapping) else ()
        seen = "".join(f"; {name} is {shorten(_values_of(name, settings), 100)}" for name in names)
        what = "hyperparameters and last values" if on_tags else "hyperparameters"
        warning = NoMatchWarning(f"no run's {what} meet the condition{seen}")
        warning.leaves_nothing = True
        warn(warning)
    return chosen


def _meeting_on_tags(
    condition: Mapping[str, Any],
    trainings: list[str],
    outcomes: Mapping[str, Outcome],
    setting_names: Collection[str],
) -> list[str]:
    tags = tags_of(x for outcome in outcomes.values() for x in outcome.last_points)
    by_tag = [(one_tag(name, tags), wanted) for name, wanted in condition.items()]
    for name in (tag for tag, _ in by_tag if tag not in tags):
        raise UnknownNameError(no_such("hyperparameter or tag", str(name), [*setting_names, *tags]))
    chosen, lost = [], []
    for name in filter(outcomes.__contains__, trainings):
        points, has_diverged = outcomes[name]
        last = {x.tag: math.nan if has_diverged else x.values.item(-1) for x in points}
        if not all(tag in last for tag, _ in by_tag):
            continue
        if all(_accepts_last(wanted, last[tag]) for tag, wanted in by_tag):
            chosen.append(name)
        elif any(math.isnan(last[tag]) for tag, _ in by_tag):
            lost.append(name)
    if lost:
        warn(
            DivergenceWarning(f"these have diverged or end in NaN, and are left out: {some(lost)}")
        )
    return chosen


def _accepts_last(wanted: Any, value: float) -> bool:
    """Whether a tag's last value is wanted. NaN must not slip through a test such as "!=0"."""
    if math.isnan(value) and isinstance(wanted, _Tests):
        return all(sign in ("=", "==") for sign, _ in wanted.tests) and wanted(value)
    return _accepts(wanted, value)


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
    return {name: _Tests(tests) for name, tests in by_name.items()}


def _meets(values: HParams, where: Mapping[str, Any]) -> bool:
    verdicts = [_accepts(wanted, values[name]) for name, wanted in where.items()]
    return all(verdicts)  # only now, so that an unknown name is always an error


def _accepts(wanted: Any, value: HParam) -> bool:
    if isinstance(wanted, list | tuple | set | frozenset | range):
        return any(_accepts(choice, value) for choice in wanted)
    return bool(wanted(value)) if callable(wanted) else _equals(value, wanted)


@dataclass(frozen=True, slots=True)
class _Tests:
    """The signs and texts that were given for one name. Several after "=" are alternatives."""

    tests: list[tuple[str, str]]

    def __call__(self, value: HParam) -> bool:
        choices = [_equals(value, text) for sign, text in self.tests if sign in ("=", "==")]
        exclusions = [_equals(value, text) for sign, text in self.tests if sign == "!="]
        limits = [_is_in_order(value, sign, text) for sign, text in self.tests if sign in _ORDERS]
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
