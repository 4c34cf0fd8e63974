"""Deciding which values of a run stay. What a decision needs to know ahead costs a pass."""

from __future__ import annotations

import collections
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from eventio import progress
from eventio.analysis.thinning import Thinner, evenly
from eventio.arrays import Array
from eventio.errors import Damage
from eventio.kinds.scalar import Scalar
from eventio.logs.restarts import Restarts
from eventio.logs.selection import within
from eventio.rewriting.plan import Plan, is_curve
from eventio.rewriting.rows import Key, Rows, rows_of
from eventio.scanning.scanner import Block, History, Scanner, Start, scanners
from eventio.scanning.templates import Templates
from eventio.storage import File, read_ahead

# What a restart replaced is thinned apart from the rest, whose extremes it must not displace.
Curve = tuple[Key, bool]


class Sifted(NamedTuple):
    block: Block
    rows: Rows
    kept: Array  # a bool for each row
    replaced: Array  # likewise


class Sieve:
    def __init__(self, files: list[File], plan: Plan) -> None:
        self._files, self._plan = files, plan
        self._restarts = self._find_restarts() if plan.drop_superseded or plan.thin else None
        self._chosen: dict[Curve, Array] = {}
        if plan.thin:
            self._chosen = self._choose(plan.thin)

    def sift(self) -> Iterator[tuple[Scanner, Iterator[Sifted | Damage]]]:
        """Each file's scanner and its blocks. Finish one file before asking for the next."""
        passed: collections.Counter[Curve] = collections.Counter()
        for number, scanner in enumerate(self._scanners()):
            blocks = self._filter(number, scanner)
            yield scanner, self._thin(blocks, passed) if self._chosen else blocks

    def _scanners(self) -> Iterator[Scanner]:
        return scanners(read_ahead(self._files), self._plan.limits, Templates())

    def _filter(self, number: int, scanner: Scanner) -> Iterator[Sifted | Damage]:
        plan = self._plan
        seen: collections.Counter[str] = collections.Counter()
        for block in scanner.to_end():
            if isinstance(block, Damage):
                yield block
                continue
            rows = rows_of(scanner, block)
            kept, replaced = np.zeros((2, len(rows.records)), bool)
            for key, members in rows.series.items():
                kept[members] = plan.keeps(key.kind, key.tag)
                if is_curve(key.kind) and plan.steps is not None:
                    kept[members] &= within(rows.steps[members], plan.steps)
                if is_curve(key.kind) and self._restarts:
                    name, steps = _restart_name(key), rows.steps[members]
                    replaced[members], _ = self._restarts.replaced(number, name, steps, seen[name])
                    seen[name] += len(members)
            replaced &= kept
            yield Sifted(block, rows, kept & ~replaced if plan.drop_superseded else kept, replaced)

    def _thin(
        self, blocks: Iterator[Sifted | Damage], passed: collections.Counter[Curve]
    ) -> Iterator[Sifted | Damage]:
        # A writer's first point of a tag tells what it replaced, so it has to stay.
        keep_first = not self._plan.drop_superseded
        begun: set[Key] = set()
        for sifted in blocks:
            if isinstance(sifted, Sifted):
                curves = sorted(_curves(sifted), key=lambda pair: pair[1][0])
                for curve, members in curves:
                    if curve in self._chosen:
                        chosen, before = self._chosen[curve], passed[curve]
                        passed[curve] += len(members)
                        low, high = chosen.searchsorted([before, passed[curve]])
                        sifted.kept[members] = False
                        sifted.kept[members[chosen[low:high] - before]] = True
                        sifted.kept[members[0]] |= keep_first and curve[0] not in begun
                    begun.add(curve[0])
            yield sifted

    def _find_restarts(self) -> Restarts:
        progress.expect(sum(file.size for file in self._files))
        histories: list[History] = []
        first_steps: list[dict[str, int]] = []
        for scanner in self._scanners():
            histories.append(scanner.history)
            first_steps.append({})
            seen: collections.Counter[str] = collections.Counter()
            for block in scanner.to_end():
                if isinstance(block, Damage):
                    continue
                rows = rows_of(scanner, block)
                series = {_restart_name(key): members for key, members in rows.series.items()}
                for record, marker in rows.starts:
                    before = {
                        name: int((rows.records[x] < record).sum()) for name, x in series.items()
                    }
                    counts = seen + collections.Counter(before)
                    scanner.history.starts.append(Start(marker.step, marker.wall_time, counts))
                for name, members in series.items():
                    first_steps[-1].setdefault(name, int(rows.steps[members[0]]))
                    seen[name] += len(members)
        return Restarts(histories, first_steps)

    def _choose(self, limit: int) -> dict[Curve, Array]:
        """For each long curve, the positions that stay among the values that pass the filters."""
        totals: collections.Counter[Curve] = collections.Counter()
        for curve, values in self._passing_values():
            totals[curve] += len(values)
        long = {curve: total for curve, total in totals.items() if total > limit}
        thinners = {
            x: Thinner(total, limit) for x, total in long.items() if x[0].kind == Scalar.kind
        }
        for curve, values in self._passing_values() if thinners else ():
            if curve in thinners:
                thinners[curve].feed(values)
        return {x: thinners[x].chosen() if x in thinners else evenly(long[x], limit) for x in long}

    def _passing_values(self) -> Iterator[tuple[Curve, Array]]:
        progress.expect(sum(file.size for file in self._files))
        for _, blocks in self.sift():
            for sifted in blocks:
                if isinstance(sifted, Sifted):
                    yield from ((curve, sifted.rows.values[x]) for curve, x in _curves(sifted))


def _curves(sifted: Sifted) -> Iterator[tuple[Curve, Array]]:
    """The rows that are still kept, by curve."""
    for key, members in sifted.rows.series.items():
        for replaced in (False, True) if is_curve(key.kind) else ():
            rows = members[sifted.kept[members] & (sifted.replaced[members] == replaced)]
            if len(rows):
                yield (key, replaced), rows


def _restart_name(key: Key) -> str:
    return f"{key.kind} {key.stored_tag}"
