"""The steps that all `add_` methods share."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any, cast

from eventio.errors import InputError
from eventio.kinds import wire
from eventio.kinds.base import Encode
from eventio.limits import check_size
from eventio.text import describe
from eventio.writing.interruptions import Method
from eventio.writing.run_state import RunState


class Call:
    """One call's tag, step and time, checked. Errors raised inside `with` get the tag's name."""

    __slots__ = ("run", "step", "tag", "wall_time")

    def __init__(self, run: RunState, tag: Any, step: Any = None, wall_time: Any = None) -> None:
        self.run, self.tag = run, to_tag(tag)
        with self:
            self.step = run.to_step(self.tag, step)
            self.wall_time = run.to_time(self.tag, wall_time)

    def warn(self, alteration: str, detail: str = "") -> None:
        self.run.warn(self.tag, alteration, detail)

    def __enter__(self) -> Call:
        return self

    def __exit__(self, type_: object, error: BaseException | None, traceback: object) -> None:
        if self.tag and isinstance(error, InputError):
            error.args = (f"tag {self.tag!r}: {error}",)

    def emit(self, kind: str, fields: bytes | Encode, size: int = 0) -> None:
        """Write one value. If `fields` is a function, it works on about `size` bytes of input."""
        run = self.run
        # Input near the limit is encoded now, so that a refusal comes at this call.
        if callable(fields) and not (run.submit and 2 * size < run.limits.record_bytes):
            fields = fields()
        if not callable(fields):
            check_size("a record", len(fields), run.limits)  # before the tag is taken
        track, step = run.place(self.tag, kind, self.step)

        def record() -> bytes:
            body = fields() if callable(fields) else fields
            return run.record(
                wire.lone_value_head(self.wall_time, step, track.tag, len(body)), body
            )

        if callable(fields) and run.submit:
            run.submit(record, size, getattr(fields, "__qualname__", kind))
        else:
            run.write(record())


def one_of(names: str, first: Any, second: Any) -> Any:
    """Return an argument that can be given in two ways, and refuse both at once."""
    if first is None:
        return second
    if second is not None:
        raise InputError(f"{names} are the same argument; give one")
    return first


def one_step(global_step: Any, step: Any) -> Any:
    """Return whichever of `global_step` and its alias `step` was given."""
    return global_step if step is None else one_of("global_step and step", global_step, step)


def by_position(extra: tuple[Any, ...], function: Any, **keywords: Any) -> tuple[Any, ...]:
    """Return the values of a function's keywords that the imitated library takes by position too.

    As in any call, one that is given both ways is an error.
    """
    if len(extra) > len(keywords):
        raise TypeError(f"{len(extra) - len(keywords)} positional arguments too many")
    for name in list(keywords)[: len(extra)]:
        if keywords[name] != inspect.signature(function).parameters[name].default:
            raise TypeError(f"{name} is given both by position and by keyword")
    return extra + tuple(keywords.values())[len(extra) :]


def renaming(**names: str) -> Callable[[Method], Method]:
    """Let a method also take keywords that tensorboardX spells differently."""

    def decorate(method: Method) -> Method:
        @functools.wraps(method)
        def renamed(*arguments: Any, **keywords: Any) -> Any:
            for alias in names.keys() & keywords.keys():
                name = names[alias]
                both = f"{name} and {alias}"
                keywords[name] = one_of(both, keywords.get(name), keywords.pop(alias))
            return method(*arguments, **keywords)

        return cast(Method, renamed)

    return decorate


def to_tag(tag: Any) -> str:
    try:
        if isinstance(tag, bytes):
            return tag.decode()
        if isinstance(tag, str):
            return str.encode(tag).decode()  # a plain str, also from an enum's member
    except UnicodeError:
        raise InputError(f"the tag {tag!r} is not valid Unicode") from None
    if tag is None or isinstance(tag, int):  # torch takes None for the empty tag
        return "" if tag is None else str(tag)
    raise InputError(f"the tag is {describe(tag)}; use a string")
