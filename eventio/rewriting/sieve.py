"""Deciding which values of a run stay. What a decision needs to know ahead costs a pass."""

from __future__ import annotations

import collections
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from eventio import progress
from eventio.analysis.restarts import Restarts
from eventio.analysis.thinning import Thinner, evenly
from eventio.arrays import Array
from eventio.errors import Damage
from eventio.kinds.scalar import Scalar
from eventio.reading.scanner import Block, History, Scanner, Start, scanners
from eventio.reading.selection import within
from eventio.rewriting.plan import Plan, is_curve
from eventio.rewriting.rows import Key, Rows, rows_of
from eventio.storage import File, read_ahead


class Sifted(NamedTuple):
    block: Block
    rows: Rows
    kept: Array  # a bool for each row
    superseded: int


class Sieve:
    def __init__(self, files: list[File], plan: Plan) -> None:
        self._files, self._plan = files, plan
        self._restarts: Restarts | None = None
        self._chosen: dict[Key, Array] | None = None
        if plan.drop_superseded:
            self._restarts = self._find_restarts()
        if plan.thin:
            self._chosen = self._thin(plan.thin)

    def sift(self) -> Iterator[tuple[Scanner, Iterator[Sifted | Damage]]]:
        """Each file's scanner and its blocks. Finish one file before asking for the next."""
        survivors: collections.Counter[Key] = collections.Counter()
        for number, scanner in enumerate(self._scanners()):
            yield scanner, self._sift_file(number, scanner, survivors)

    def _scanners(self) -> Iterator[Scanner]:
        return scanners(read_ahead(self._files), self._plan.limits)

    def _sift_file(
        self, number: int, scanner: Scanner, survivors: collections.Counter[Key]
    ) -> Iterator[Sifted | Damage]:
        plan = self._plan
        seen: collections.Counter[str] = collections.Counter()
        begun: set[Key] = set()
        for block in scanner.to_end():
            if isinstance(block, Damage):
                yield block
                continue
            rows = rows_of(scanner, block)
            kept, superseded = np.zeros(len(rows.records), bool), 0
            for key, members in rows.series.items():
                if not plan.keeps(key.kind, key.tag):
                    continue
                if self._restarts and is_curve(key.kind):
                    name = _restart_name(key)
                    replaced, _ = self._restarts.replaced(
                        number, name, rows.steps[members], seen[name]
                    )
                    seen[name] += len(members)
                    superseded += int(replaced.sum())
                    members = members[~replaced]
                if plan.steps is not None and is_curve(key.kind):
                    members = members[within(rows.steps[members], plan.steps)]
                if self._chosen and key in self._chosen and len(members):
                    before, chosen = survivors[key], self._chosen[key]
                    survivors[key] += len(members)
                    # A writer's first point tells what it replaced, so it has to stay.
                    kept[members[0]] = key not in begun and not plan.drop_superseded
                    begun.add(key)
                    low, high = chosen.searchsorted([before, survivors[key]])
                    members = members[chosen[low:high] - before]
                kept[members] = True
            yield Sifted(block, rows, kept, superseded)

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

    def _thin(self, limit: int) -> dict[Key, Array]:
        """For each curve, the positions that stay among the values that pass all other filters."""
        totals: collections.Counter[Key] = collections.Counter()
        for key, values in self._surviving_values():
            totals[key] += len(values)
        thinners = {key: Thinner(n, limit) for key, n in totals.items() if key.kind == Scalar.kind}
        for key, values in self._surviving_values():
            if key in thinners:
                thinners[key].feed(values)
        return {
            key: thinners[key].chosen() if key in thinners else evenly(total, limit)
            for key, total in totals.items()
            if total > limit
        }

    def _surviving_values(self) -> Iterator[tuple[Key, Array]]:
        progress.expect(sum(file.size for file in self._files))
        for _, blocks in self.sift():
            for sifted in blocks:
                if isinstance(sifted, Sifted):
                    for key, members in sifted.rows.series.items():
                        if is_curve(key.kind):
                            yield key, sifted.rows.values[members[sifted.kept[members]]]


def _restart_name(key: Key) -> str:
    return f"{key.kind} {key.stored_tag}"
