"""Values of the kinds that stay in their files until they are asked for, such as images.

A snapshot knows only where each one is. The loader gives every run a function that reads them.
"""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol, overload

import numpy as np

from eventio.arrays import Array
from eventio.kinds.base import Value
from eventio.kinds.decoding import ValueDecoder
from eventio.kinds.entry import Entry
from eventio.limits import Limits
from eventio.model.contents import PLACE, Key
from eventio.model.series import Series
from eventio.pickling import public
from eventio.text import count

_PLACE_FIELDS = np.dtype("<i8, <i8, V4, <u4, <i4, <i4")  # as `PLACE` packs them
_PLACE_FIELDS.names = "offset", "size", "checksum", "position", "has_plugin", "count"


class Place(NamedTuple):
    """Where an entry is. Places sort in the order that they were written."""

    file: int  # its number in the run
    offset: int
    position: int  # among the values of its event
    size: int
    checksum: bytes
    has_plugin: int
    key: Key


class EntrySource(Protocol):
    """Reads the entries of one run."""

    @property
    def limits(self) -> Limits: ...

    def reader(self) -> Callable[[Place], Entry]:
        """Return a function for one pass, which is quickest if the places come in order."""


class StoredEmbedding(Protocol):
    """An embedding, which lives in files beside the events."""

    @property
    def tag(self) -> str: ...
    @property
    def step(self) -> int: ...
    def load(self) -> Value: ...


@public
class Values(Sequence[Value]):
    """The values of one tag, each read when it is asked for. `steps` is known without reading."""

    def __init__(
        self,
        steps: Array,
        load: Callable[[Sequence[int]], Iterator[Value]],
        numbers: range | None = None,
    ) -> None:
        self.steps, self._load = steps, load
        self._numbers = range(len(steps)) if numbers is None else numbers

    def __len__(self) -> int:
        return len(self._numbers)

    @overload
    def __getitem__(self, index: int) -> Value: ...
    @overload
    def __getitem__(self, index: slice) -> Values: ...
    def __getitem__(self, index: int | slice) -> Value | Values:
        if isinstance(index, slice):
            return Values(self.steps[index], self._load, self._numbers[index])
        if not -len(self) <= index < len(self):
            raise IndexError(f"index {index} is beyond the tag's {count(len(self), 'value')}")
        return next(self._load([self._numbers[index]]))

    def __iter__(self) -> Iterator[Value]:
        return self._load(self._numbers)

    def __repr__(self) -> str:
        span = f", steps {self.steps[0]} to {self.steps[-1]}" if self else ""
        return f"Values({count(len(self), 'value')}{span})"


class StoredSeries(NamedTuple):
    """The entries that restarts and filters have left of one series, and where they are."""

    key: Key
    series: Series
    places: Array
    files: Array

    @staticmethod
    def unpack(packed: Sequence[tuple[int, bytearray]]) -> tuple[Array, Array]:
        """Return the places and the files' numbers, given each segment's file and packed places."""
        places = np.frombuffer(b"".join(data for _, data in packed), _PLACE_FIELDS)
        sizes = [len(data) // PLACE.size for _, data in packed]
        return places, np.repeat([file for file, _ in packed], sizes)


# The entries that make one value, which are several only for a mesh, and its number among theirs.
Address = tuple[list[Place], int]


class Entries:
    """The stored entries of one tag, in the order written. Each array has a row for each entry.

    An entry may hold several values, as a batch of images does. A mesh takes several entries.
    """

    def __init__(self, stored: Sequence[StoredSeries], source: EntrySource) -> None:
        self._keys, self._source = [x.key for x in stored], source
        columns = (
            (x.places, x.files, np.full(len(x.files), number), *_columns(x.series))
            for number, x in enumerate(stored)
        )
        places, files, keys, steps, times, numbers = map(np.concatenate, zip(*columns, strict=True))
        order = np.lexsort((places["position"], places["offset"], files))
        # An entry with which no value begins is either a further piece of a mesh, or empty.
        order = order[places["count"][order] >= (0 if self._keys[0].kind == "mesh" else 1)]
        self._places, self._files, self._key_numbers = places[order], files[order], keys[order]

        self.steps, self.wall_times = steps[order], times[order]
        self.magnitudes = numbers[order]  # a histogram's root mean square
        self.counts = self._places["count"]  # of the values that begin with each entry
        self.sizes, self.offsets = self._places["size"], self._places["offset"]  # of their records
        self._first_rows = np.append(self.counts.nonzero()[0], len(order))
        self._value_ends = self.counts[self._first_rows[:-1]].cumsum()

    def __len__(self) -> int:
        return len(self.steps)

    def place(self, row: int) -> Place:
        offset, size, checksum, position, has_plugin, _ = self._places[row].item()
        key = self._keys[self._key_numbers[row]]
        return Place(int(self._files[row]), offset, position, size, checksum, has_plugin, key)

    def read(self, rows: Iterable[int]) -> Iterator[Entry]:
        """Read some entries as they are stored, without decoding them."""
        return map(self._source.reader(), map(self.place, rows))

    def values(self) -> Values:
        return Values(self.steps.repeat(self.counts), self.decode)

    def decode(self, numbers: Iterable[int]) -> Iterator[Value]:
        """Read and decode the values with these numbers."""
        return _decode(self.addresses(numbers), self._source)

    def addresses(self, numbers: Iterable[int]) -> Iterator[Address]:
        for number in numbers:
            entry = int(self._value_ends.searchsorted(number, side="right"))
            rows = range(self._first_rows[entry], self._first_rows[entry + 1])
            before = int(self._value_ends[entry - 1]) if entry else 0
            yield [self.place(row) for row in rows], number - before


def values_as_written(tags: Iterable[Entries], source: EntrySource) -> Iterator[Value]:
    """Read all values of several tags of one run, in a single pass over its files."""
    return _decode(heapq.merge(*(x.addresses(range(x.counts.sum())) for x in tags)), source)


def _columns(series: Series) -> tuple[Array, Array, Array]:
    return series.steps, series.wall_times, series.values


def _decode(addresses: Iterable[Address], source: EntrySource) -> Iterator[Value]:
    read = source.reader()
    for places, group in itertools.groupby(addresses, lambda address: address[0]):
        decoder = ValueDecoder(source.limits)
        values = [value for place in places for value in decoder.decode(read(place))]
        values += decoder.finish()
        yield from (values[number] for _, number in group)
