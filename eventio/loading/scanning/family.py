"""Telling apart the templates that have one size, and their numbers in the same places."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from eventio.arrays import Array, all_true, view_at_every_byte

UNKNOWN = -1

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
_FEW_WORDS = 3
_FEWEST_TO_REPEAT = 2048  # rows
_SPARE_BITS = 3  # so that few hashes share an entry of the table


class _Lookup(NamedTuple):
    hashes: Array  # sorted, with `rows` and `ids` in the same order
    rows: Array
    ids: Array
    table: Array  # by a hash's leading bits: the first that is no lower
    shift: np.uint64


class Family:
    """Templates of one size and mask, which differ in their tags.

    Each member is a body with zeros for its numbers, padded to whole 64-bit words.
    """

    def __init__(self, mask: bytes) -> None:
        self.mask = mask  # zero where the numbers are; padded in front
        self._words = np.frombuffer(mask, "<u8")
        self._masked_words = np.flatnonzero(~self._words)
        weights = np.arange(1, len(mask) // 8 + 1, dtype=np.uint64) * _GOLDEN_RATIO
        self._weights = (weights ^ weights >> np.uint64(29)) * _GOLDEN_RATIO | np.uint64(1)
        self.members: dict[bytes, int] = {}
        self._lookup: _Lookup | None = None

    def key(self, body: bytes) -> bytes:
        masked = int.from_bytes(body, "big") & int.from_bytes(self.mask, "big")
        return masked.to_bytes(len(self.mask), "big")

    def keys(self, buffer: bytes, ends: Array) -> Array:
        """Return a row of 64-bit words for each body, with its numbers masked out."""
        size = len(self.mask)
        bodies = view_at_every_byte(buffer, f"V{size}")[ends - size]
        rows: Array = bodies.view("<u8").reshape(len(ends), -1)
        if len(self._masked_words) <= _FEW_WORDS:  # NumPy is slow along short rows
            for word in self._masked_words:
                rows[:, word] &= self._words[word]
        else:
            rows &= self._words
        return rows

    def identify(self, rows: Array) -> Array:
        """Return each row's template id, or UNKNOWN."""
        if len(rows) < _FEWEST_TO_REPEAT:
            return self._look_up(rows)
        # A loop mostly logs the same tags in turn. Then only the first turn is looked up.
        leading = self._look_up(rows[: len(self.members) + 1])
        for period in np.flatnonzero(leading[1:] == leading[0])[:1] + 1:
            if all_true(rows[period:].ravel() == rows[:-period].ravel()):
                return np.tile(leading[:period], -(-len(rows) // period))[: len(rows)]
        return self._look_up(rows)

    def _look_up(self, rows: Array) -> Array:
        """A hash proposes each row's template, and equal bytes decide."""
        if not self._lookup or len(self._lookup.ids) != len(self.members):
            self._lookup = self._new_lookup()
        known, hashes = self._lookup, self._hash(rows)
        proposed = known.table.take((hashes >> known.shift).view(np.int64))
        if not all_true(hit := known.hashes.take(proposed) == hashes):
            missed = (~hit).nonzero()[0]
            proposed[missed] = known.hashes[:-1].searchsorted(hashes[missed])
        equal = rows == known.rows.take(proposed, axis=0)
        ids: Array = known.ids.take(proposed)
        if not all_true(equal):
            ids[(~equal).ravel().nonzero()[0] // rows.shape[1]] = UNKNOWN
        return ids

    def _new_lookup(self) -> _Lookup:
        rows = np.frombuffer(b"".join(self.members), "<u8").reshape(len(self.members), -1)
        order = (hashes := self._hash(rows)).argsort()
        bits = len(rows).bit_length() + _SPARE_BITS
        shift, hashes = np.uint64(64 - bits), hashes[order]
        table = hashes[:-1].searchsorted(np.arange(1 << bits, dtype=np.uint64) << shift)
        ids = np.fromiter(self.members.values(), np.intp)[order]
        return _Lookup(hashes, rows[order], ids, table, shift)

    def _hash(self, rows: Array) -> Array:
        # Products carry only upwards, so high bytes are folded down first.
        folded = rows >> np.uint64(32)
        folded ^= rows
        return np.einsum("ij,j->i", folded, self._weights)  # type: ignore[no-any-return]
