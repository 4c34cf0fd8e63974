"""How public objects are pickled, so that a pickle outlives any later move of our modules.

A pickle names each class by its module. `public` makes that module `eventio` itself. An object that
has private helpers stores them as plain data, under the number of its format. A state without that
number comes from an earlier release, and `migrations.py` has registered how to bring it up to date.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

State = dict[str, Any]
Class = TypeVar("Class", bound=type)

_FORMAT_KEY, _FORMAT = "eventio format", 3
_SUBPACKAGES = "eventio.compat", "eventio.integrations", "eventio.proto"

upgrades: dict[str, Callable[[Any], State]] = {}  # by the name of a class


def public(cls: Class) -> Class:
    """Make pickles and tracebacks name a class by the public package that exports it."""
    package = ".".join(cls.__module__.split(".")[:2])
    cls.__module__ = package if package in _SUBPACKAGES else "eventio"
    return cls


def stored(state: State) -> State:
    """Return what `__getstate__` hands to pickle."""
    return {_FORMAT_KEY: _FORMAT, **state}


def restored(class_name: str, state: Any) -> State:
    """Return the state that `stored` was given, or an earlier release's in today's form."""
    if isinstance(state, dict) and _FORMAT_KEY in state:
        return {name: value for name, value in state.items() if name != _FORMAT_KEY}
    return upgrades[class_name](state)


class Upgradable:
    """The base of a dataclass whose fields differ between releases."""

    __slots__ = ()
    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __getstate__(self) -> State:
        return stored({field.name: getattr(self, field.name) for field in dataclasses.fields(self)})

    def __setstate__(self, state: Any) -> None:
        ours = next(cls for cls in type(self).__mro__ if cls.__name__ in upgrades)
        known = restored(ours.__name__, state)
        for field in dataclasses.fields(self):
            if field.name in known:
                value = known[field.name]
            elif field.default_factory is dataclasses.MISSING:  # the field is newer than the pickle
                value = field.default
            else:
                value = field.default_factory()
            object.__setattr__(self, field.name, value)  # which works in a frozen one too
