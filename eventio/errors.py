"""What can go wrong: exceptions, warnings and the description of damaged data."""

from __future__ import annotations

import enum
import os
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from eventio.pickling import public


@public
class EventIOError(Exception):
    """The base of every error that eventio raises."""


@public
class InputError(EventIOError, ValueError):
    """The caller passed something that has no clear meaning."""


@public
class UnknownNameError(EventIOError, KeyError):
    """A run, tag or hyperparameter was asked for that the logs do not hold."""

    def __str__(self) -> str:
        return str(self.args[0])  # KeyError would put the sentence in quotes


@public
class LogNotFoundError(EventIOError, FileNotFoundError):
    """A path does not exist, or holds no logs."""


@public
class StorageError(EventIOError, OSError):
    """A disk or an object store failed."""


@public
class MissingExtraError(EventIOError, ImportError):
    """A feature needs a package that is not installed."""


@public
class DamagedFileError(EventIOError, ValueError):
    """Damage was found while `on_damage` was "raise"."""

    def __init__(self, damage: Damage) -> None:
        super().__init__(damage)
        self.damage = damage


@public
class EventIOWarning(UserWarning):
    """eventio altered a value, or did something else that the user should know of."""


@public
class DamageWarning(EventIOWarning):
    """Damage was found while `on_damage` was "warn"."""

    def __init__(self, damage: Damage) -> None:
        super().__init__(damage)
        self.damage = damage


@public
class RestartWarning(EventIOWarning):
    """Values are left out because a later writer replaced them without writing a restart marker."""


@public
class JobWarning(EventIOWarning):
    """A run goes on from an earlier job that is missing, or that is one of several candidates."""


@public
class TrackerWarning(EventIOWarning):
    """W&B, MLflow or ClearML listens to the writer, but could not be given something."""


@public
class AlignmentWarning(EventIOWarning):
    """Runs that are taken together have their points at different positions."""


@public
class DivergenceWarning(EventIOWarning):
    """A curve that is drawn ends in NaN or infinity."""


@public
class NoMatchWarning(EventIOWarning):
    """A filter on runs, tags or steps matches nothing."""

    leaves_nothing = False  # True if the filter left no result; a command then fails


@public
class Reason(enum.Enum):
    """Why a stretch of a file could not be read."""

    BAD_HEADER = "no valid record header"
    BAD_CHECKSUM = "wrong payload checksum"
    TORN_RECORD = "a torn record with more data after it"
    TOO_LARGE = "over a size limit"
    NOT_TFRECORD = "not a TFRecord file"
    BAD_COMPRESSION = "broken compressed stream"
    NOT_AN_EVENT = "records that are not Event messages"
    BAD_VALUE = "a value that cannot be decoded"
    BAD_LINE = "a line that cannot be parsed"
    UNREADABLE = "cannot be read"

    def __str__(self) -> str:
        return self.value


@public
@dataclass(frozen=True, slots=True)
class Damage:
    """A stretch of a file that was skipped. Offsets count uncompressed bytes."""

    path: str
    offset: int
    size: int
    reason: Reason
    detail: str = ""

    def __str__(self) -> str:
        cause = f"{self.reason} ({self.detail})" if self.detail else str(self.reason)
        extent = f"; skipped {self.size:,} bytes at offset {self.offset:,}" if self.size else ""
        return f"{self.path}: {cause}{extent}"


DamageHandler = Callable[[Damage], object]
OnDamage = Literal["warn", "raise", "ignore"] | DamageHandler


def damage_handler(on_damage: OnDamage) -> DamageHandler:
    if callable(on_damage):
        return on_damage
    if on_damage == "warn":
        return lambda damage: warn(DamageWarning(damage))
    if on_damage == "raise":
        return _raise_damage
    if on_damage == "ignore":
        return lambda damage: None
    raise InputError(f"on_damage is {on_damage!r}; use 'warn', 'raise', 'ignore' or a function")


def refuse_if_damaged(source: str, damage: list[Damage]) -> None:
    """Raise if a source that yielded no value is damaged: empty output would pass for a result."""
    if damage:
        raise InputError(f"nothing in {source} can be read: {damage[0]}")


def _raise_damage(damage: Damage) -> None:
    raise DamagedFileError(damage)


_PACKAGE = os.path.dirname(__file__) + os.sep


def warn(warning: str | EventIOWarning) -> None:
    """Issue a warning that points at the user's line, however deep inside eventio it arose."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(warning, EventIOWarning, stacklevel=level)
