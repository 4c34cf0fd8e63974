"""One pass over an event file, as rows and damage."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from eventio import threads
from eventio.errors import Damage, Reason
from eventio.kinds.base import Value
from eventio.kinds.decoding import DECODE_ERRORS, ValueDecoder
from eventio.kinds.entry import Classifier, Entry, value_tag
from eventio.kinds.scalar import Scalar, number_in
from eventio.kinds.session_log import is_start
from eventio.limits import LimitError, Limits
from eventio.loading.scanning.parsing import join_stretches, parse
from eventio.loading.scanning.rows import Columns, Keys, Rows
from eventio.tfrecord.splitter import Batch

if TYPE_CHECKING:
    from eventio.loading.scanning.matching import Matcher
    from eventio.loading.scanning.stamps import Stamps
    from eventio.loading.scanning.templates import Templates

_SMALLEST_FAST_BATCH = 8  # values
_SMALLEST_DENSE_BATCH = 4096  # records
_MOST_PARSED_ROWS = 1024  # held at once


def _ahead_once_it_pays(
    stamped: Iterator[tuple[Batch | Damage, Stamps | None]],
) -> Iterator[tuple[Batch | Damage, Stamps | None]]:
    """Yield the items, reading ahead on a thread from the first batch of many records on.

    Large records are split in Python, where a thread would only contend for the GIL.
    """
    for item, stamps in stamped:
        yield item, stamps
        if isinstance(item, Batch) and len(item) >= _SMALLEST_DENSE_BATCH:
            yield from threads.ahead(stamped)


class Scanner:
    """Turns batches of records into rows. Without `templates`, it uses protobuf and no NumPy.

    Without `media`, large images and clips come back empty.
    """

    def __init__(
        self,
        path: str,
        classifier: Classifier,
        templates: Templates | None,
        limits: Limits,
        *,
        media: bool = True,
    ) -> None:
        self.classifier, self._path, self._limits = classifier, path, limits
        self._templates, self._media = templates, media
        self._met_wide_event = False
        if templates:
            templates.serve(classifier)
        self.keys = templates.keys if templates else Keys()

    def scan(
        self, items: Iterable[Batch | Damage], *, ahead: bool = False
    ) -> Iterator[Rows | Damage]:
        """Yield the rows and damage in a cursor's `items`, which may begin at any offset.

        With `ahead`, a thread may fetch them.
        """
        stamped = ((item, self._stamps(item)) for item in items)
        return join_stretches(
            row
            for item, stamps in (_ahead_once_it_pays(stamped) if ahead else stamped)
            for row in ([item] if isinstance(item, Damage) else self._scan_batch(item, stamps))
        )

    def _stamps(self, item: Batch | Damage) -> Stamps | None:
        if isinstance(item, Damage) or not self._templates or len(item) < _SMALLEST_FAST_BATCH:
            return None
        from eventio.loading.scanning.stamps import Stamps  # the templates have loaded it

        return Stamps(item)

    def _scan_batch(self, batch: Batch, stamps: Stamps | None) -> Iterator[Rows | Damage]:
        matcher: Matcher | None = None
        if self._templates and (stamps or self._met_wide_event):
            from eventio.loading.scanning import matching

            matcher = matching.Matcher(batch, stamps, self._templates)
        start = 0
        parsed: list[tuple[int, int, int, float, float]] = []
        kept: dict[int, Entry] = {}

        def rows_up_to(stop: int) -> Iterator[Rows]:
            nonlocal start, parsed, kept
            indices, entries = range(start, stop), kept
            columns = Columns(*(map(list, zip(*parsed, strict=True)) if parsed else [[]] * 5))
            start, parsed, kept = stop, [], {}
            if matcher and indices:
                columns, entries = matcher.complete(indices, columns, entries)
            if indices:
                matched = (matcher.stamps, matcher.ids) if matcher else ()
                yield Rows(batch, indices, self.keys, columns, entries, *matched)

        for index in matcher.unknown() if matcher else range(len(batch)):
            event = parse(batch, index, self._path, self._limits, self._media)
            if isinstance(event, Damage):
                yield from rows_up_to(index)
                yield event
                start += 1
                continue
            entries = self.classifier.entries(event)
            if len(parsed) >= _MOST_PARSED_ROWS or is_start(entries[0]):
                yield from rows_up_to(index)
            for entry in entries:
                series, number = self._series_and_number(entry)
                if number is None:
                    kept[len(parsed)], number = entry, 0.0
                parsed.append((index, series, entry.step, entry.wall_time, number))
            if matcher and entries[0].kind == Scalar.kind:
                matcher.learn(index, event, entries)
            self._met_wide_event |= len(entries) >= _SMALLEST_FAST_BATCH
        yield from rows_up_to(len(batch))

    def _series_and_number(self, entry: Entry) -> tuple[int, float | None]:
        if entry.kind != Scalar.kind:
            stored_tag = value_tag(entry.source) if entry.kind == "mesh" else entry.tag
            return self.keys.number(entry.kind, entry.tag, stored_tag), None
        try:
            number = number_in(entry, self._limits)
        except DECODE_ERRORS:
            return 0, None
        return self.keys.number(entry.kind, entry.tag, entry.tag), number


def decode_row(decoder: ValueDecoder, rows: Rows, row: int, path: str) -> list[Value | Damage]:
    """Decode the values of a row that has an entry. Damage, if there is any, comes last."""
    entry = rows.entries[row]
    values: list[Value | Damage] = []
    try:
        values.extend(decoder.decode(entry))
    except DECODE_ERRORS as error:
        reason = Reason.TOO_LARGE if isinstance(error, LimitError) else Reason.BAD_VALUE
        detail = f"{entry.kind} {entry.tag!r} at step {entry.step}: {error}"
        values.append(Damage(path, *rows.extent(row), reason, detail))
    return values
