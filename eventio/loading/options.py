"""`ReadOptions`: the paths to read, and how to read them.

Each public reader takes the same keywords, declared once in `ReadKeywords`. It turns them into one
`ReadOptions` at once, and only that object is passed on.
"""

from __future__ import annotations

import functools
import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict, TypeVar, cast

from eventio.errors import InputError, OnDamage
from eventio.limits import DEFAULT_LIMITS, Limits
from eventio.model.job_names import Join
from eventio.model.selection import Kinds, Names, Selection
from eventio.storage import PathLike, StorageOptions
from eventio.text import describe, no_such

Paths = PathLike | Iterable[PathLike] | Mapping[str, PathLike]
Resume = Literal["latest", "all"]
CacheFolder = PathLike | Literal[False] | None

Reader = TypeVar("Reader", bound=Callable[..., Any])


class ReadKeywords(TypedDict, total=False):
    """The keywords that readers share. docs/reading.md describes each of them."""

    runs: Names
    tags: Names
    steps: range | None
    resume: Resume
    join: Join
    on_damage: OnDamage
    executor: Executor | None
    limits: Limits
    storage_options: StorageOptions
    cache: CacheFolder


@dataclass(frozen=True)
class ReadOptions:
    paths: Paths
    selection: Selection = field(default_factory=Selection)
    resume: Resume = "latest"
    join: Join = None
    on_damage: OnDamage = "warn"
    executor: Executor | None = None
    limits: Limits = DEFAULT_LIMITS
    storage_options: StorageOptions = None
    cache: CacheFolder = None
    merges_paths: bool = False  # each path in a list names its runs as if it had come alone

    def __post_init__(self) -> None:
        if self.resume not in ("latest", "all"):
            raise InputError(f"resume is {self.resume!r}; use 'latest' or 'all'")
        if not (self.join is None or self.join is False or isinstance(self.join, re.Pattern)):
            raise InputError(f"join is {describe(self.join)}; use a compiled pattern, or False")

    @classmethod
    def of(
        cls,
        paths: Paths,
        keywords: ReadKeywords,
        kinds: Kinds = None,
        *,
        whole_trainings: bool = False,
    ) -> ReadOptions:
        others: dict[str, Any] = dict(keywords)
        runs, tags, steps = (others.pop(name, None) for name in ("runs", "tags", "steps"))
        selection = Selection(runs, tags, kinds, steps, whole_trainings=whole_trainings)
        return cls(paths, selection, **others)


def takes_read_keywords(*, but: str = "") -> Callable[[Reader], Reader]:
    """Spell out a reader's `**keywords` in its signature, and refuse any other keyword.

    `but` names those that mean nothing to this reader, with spaces between them.
    """

    def decorate(reader: Reader) -> Reader:
        *own, _ = inspect.signature(reader).parameters.values()
        shared = [
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=getattr(ReadOptions, name, None)
            )
            for name in ReadKeywords.__annotations__
            if name not in but.split()
        ]
        signature = inspect.signature(reader).replace(parameters=[*own, *shared])

        @functools.wraps(reader)
        def checked(*arguments: Any, **keywords: Any) -> Any:
            for name in keywords.keys() - signature.parameters.keys():
                problem = no_such("keyword", name, signature.parameters)
                raise TypeError(f"{reader.__qualname__}() takes {problem}")
            return reader(*arguments, **keywords)

        checked.__signature__ = signature  # type: ignore[attr-defined]
        return cast(Reader, checked)

    return decorate
