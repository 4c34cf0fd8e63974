"""`read`, `read_events` and `load_embeddings`: values and messages, as they were written."""

from __future__ import annotations

import contextlib
import itertools
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, cast

from eventio.api.excerpts import excerpts
from eventio.errors import InputError
from eventio.kinds.base import Value
from eventio.kinds.registry import EMBEDDING, EVENT_KINDS
from eventio.loading.options import Paths, ReadKeywords, ReadOptions, takes_read_keywords
from eventio.loading.streaming import ValueGroups, follow_values, stream_events, stream_values
from eventio.model.selection import Kinds
from eventio.pickling import public
from eventio.proto.event_pb2 import Event
from eventio.queries.excerpts import Excerpt

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from eventio.kinds.embedding import Embedding

NOT_FOR_STREAMS = "join resume executor cache"


@public
class ValueStream(Iterator[Value]):
    """The iterator that `read` returns. As a context manager, it closes itself."""

    def __init__(self, groups: ValueGroups, stop: threading.Event) -> None:
        self.groups, self._stop = groups, stop
        self._values = itertools.chain.from_iterable(groups)

    def __next__(self) -> Value:
        if self._stop.is_set():
            raise StopIteration
        return next(self._values)

    def close(self) -> None:
        """End the stream. Another thread may call this to stop one that waits for new values."""
        self._stop.set()
        with contextlib.suppress(ValueError):  # another thread is in it, and will see the signal
            self.groups.close()

    def __enter__(self) -> ValueStream:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


@takes_read_keywords(but=NOT_FOR_STREAMS)
def read(
    path: Paths,
    *,
    kinds: Kinds = None,
    follow: bool = False,
    tail: int | None = None,
    points: int | None = None,
    around: int | None = None,
    **keywords: Unpack[ReadKeywords],
) -> ValueStream:
    """Stream every value in a file, a run or a tree of runs, as written, in bounded memory.

    `runs` and `tags` take one or several names, globs or compiled patterns. `kinds` takes value
    types, such as `Image`; embeddings come only if it names them. With `follow`, the stream waits
    for new values until it is closed.

    Three keywords take only a few values of each tag, which then come tag by tag. `tail` takes the
    last ones. `points` takes so many from the whole curve, with its ends, its extremes and its
    highest spikes. `around` takes the 11 values nearest to a step, or with `points` so many.
    """
    excerpt = Excerpt(tail, points, around)
    if follow and not excerpt.is_everything:
        raise InputError("tail, points and around need the end of the logs, so they cannot follow")
    options = ReadOptions.of(path, keywords, EVENT_KINDS if kinds is None else kinds)
    stop = threading.Event()
    groups = follow_values(options, stop) if follow else stream_values(options)
    return ValueStream(groups if excerpt.is_everything else excerpts(groups, excerpt), stop)


@takes_read_keywords(but=NOT_FOR_STREAMS)
def load_embeddings(path: Paths, **keywords: Unpack[ReadKeywords]) -> list[Embedding]:
    """Load the vectors that `add_embedding` has logged under a path, as a list of `Embedding`."""
    return cast("list[Embedding]", list(read(path, kinds=EMBEDDING, **keywords)))


@takes_read_keywords(but=f"runs tags steps {NOT_FOR_STREAMS}")
def read_events(file: Paths, **keywords: Unpack[ReadKeywords]) -> Iterator[Event]:
    """Stream the `Event` messages of a file, or of each file in a folder in turn."""
    return stream_events(ReadOptions.of(file, keywords))
