"""The table that a scan gives: a row for each value, in the order of the file."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from eventio.kinds import ending
from eventio.kinds.entry import Entry
from eventio.kinds.registry import NO_VALUE
from eventio.kinds.session_log import is_start
from eventio.model.contents import Key
from eventio.model.recorded import is_sample
from eventio.tfrecord.splitter import Batch

if TYPE_CHECKING:
    from eventio.loading.scanning.stamps import Stamps

Column = Any  # an array from the fast path, and otherwise a list


def is_scalar(key: Key) -> bool:
    return key.kind == "scalar"


def has_values(key: Key) -> bool:
    return key.kind != NO_VALUE


NO_SERIES = Key(NO_VALUE, "", "")


class Keys(list[Key]):
    """The series met so far. Rows refer to them by number."""

    def __init__(self) -> None:
        super().__init__([NO_SERIES])
        self._verdicts: dict[Callable[[Key], bool], bytearray] = {}
        self._numbers: dict[tuple[str, str, str], int] = {NO_SERIES: 0}

    def number(self, *key: str) -> int:
        number = self._numbers.get(key)  # type: ignore[arg-type]
        if number is None:
            number = self._numbers[new := Key(*key)] = len(self)
            self.append(new)
        return number

    def flags(self, test: Callable[[Key], bool]) -> bytes:
        """Return the result of `test` for each key, a byte each. No key is tested twice."""
        verdicts = self._verdicts.setdefault(test, bytearray())
        verdicts.extend(map(test, self[len(verdicts) :]))
        return bytes(verdicts)


class Columns(NamedTuple):
    records: Column  # indices into the batch
    series: Column  # numbers of keys
    steps: Column
    times: Column
    values: Column  # of scalars; zero in other rows, for an index to use


@dataclass(slots=True)
class Rows:
    """Adjacent events, each with a row or more. A START marker is always a first row.

    A sound scalar is all in the columns. Any other row also has an entry, to be decoded by whoever
    wants it. A header, and a scalar that fails to decode, are in `NO_SERIES`.
    """

    batch: Batch
    indices: range  # of the records
    keys: Keys
    columns: Columns
    entries: dict[int, Entry]  # by row, in order
    # If the batch took the fast path: its records' times and steps, and each one's template.
    stamps: Stamps | None = None
    templates: Column = None

    def extent(self, row: int) -> tuple[int, int]:
        """Return the offset and size of a row's record."""
        return self.batch.extent(self.columns.records[row])

    @property
    def marker(self) -> Entry | None:
        first = self.entries.get(0)
        return first if first and is_start(first) else None

    @property
    def end(self) -> int:
        """The offset at which a later scan can go on."""
        return sum(self.batch.extent(self.indices[-1]))

    @property
    def end_of_events(self) -> int:
        """The offset after the last row that is no end mark and no sample, or zero if all are."""
        row, samples = len(self.columns.records) - 1, self.keys.flags(is_sample)
        while row >= 0 and (samples[self.columns.series[row]] or self._is_an_ending(row)):
            row -= 1
        return int(sum(self.extent(row))) if row >= 0 else 0

    def _is_an_ending(self, row: int) -> bool:
        return row in self.entries and self.entries[row].form == ending.FORM
