"""What all kinds share."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

from eventio.pickling import public
from eventio.text import shorten

# Slow encoding that may run later, on another thread.
Encode = Callable[[], bytes]


class Warn(Protocol):
    def __call__(self, alteration: str, detail: str = "") -> None:
        """Tell the user that a value was altered. Each alteration is told once per tag."""


class DecodeError(ValueError):
    """A value contradicts itself. Readers report it as damage."""


@public
@dataclass(slots=True, eq=False, repr=False)
class Value:
    """Anything read from a log. `tag` is empty for what has none, such as a run's graph."""

    kind: ClassVar[str]

    run: str
    tag: str
    step: int
    wall_time: float

    def _brief(self) -> str:
        """Describe the content in a few words."""
        raise NotImplementedError

    def __repr__(self) -> str:
        where = f"run={self.run!r}, tag={self.tag!r}, step={self.step}"
        return f"{type(self).__name__}({where}, {shorten(self._brief(), 80)})"

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and all(
            same(getattr(self, field.name), getattr(other, field.name))
            for field in dataclasses.fields(self)
        )


def same(a: Any, b: Any) -> bool:
    """Return whether two values are equal. Arrays compare whole, and NaN equals NaN."""
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(same(a[key], b[key]) for key in a)
    if getattr(a, "ndim", 0) or getattr(b, "ndim", 0):
        alike = getattr(a, "shape", None) == getattr(b, "shape", None)
        return alike and bool(((a == b) | ((a != a) & (b != b))).all())
    return bool(a == b or (a != a and b != b))
