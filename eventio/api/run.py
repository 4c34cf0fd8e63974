"""`Run`: what the files of one folder hold."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import TYPE_CHECKING

from eventio.errors import UnknownNameError
from eventio.kinds.scalar import Scalar
from eventio.loading.holdings import Holdings, TagInfo
from eventio.loading.loader import Tree
from eventio.loading.stored import Values
from eventio.model.names import settings_of
from eventio.model.writers import writers_of
from eventio.text import count, no_such

if TYPE_CHECKING:
    from eventio.kinds.hparams import HParam


@dataclass(frozen=True, slots=True)
class Attempt:
    """One writer. `outcome` is "finished" or "failed". What the log does not say is None."""

    first_time: float | None
    last_time: float | None
    first_step: int | None
    outcome: str | None


class Run:
    """One run of a `Logs`, which keeps it up to date. What it hands out are snapshots."""

    def __init__(self, name: str, tree: Tree) -> None:
        self.name, self._tree = name, tree

    @property
    def _holdings(self) -> Holdings:
        """A run that has gone holds nothing."""
        return self._tree.runs.get(self.name) or Holdings(self.name, self._tree.request)

    @property
    def hparams(self) -> dict[str, HParam]:
        """Its own, or those of the run around it."""
        return dict(settings_of(self.name, self._tree.hparams))

    @property
    def tags(self) -> Mapping[str, TagInfo]:
        """What has no tag, such as the run's graph, is under the name of its kind."""
        with self._tree.lock:
            return MappingProxyType(self._holdings.tags)

    def values(self, tag: str) -> Values:
        """A sequence of the tag's values, which reads each only when it is asked for."""
        with self._tree.lock:
            names = self._holdings.names
            if tag not in names:
                raise UnknownNameError(f"in run {self.name!r}, {no_such('tag', str(tag), names)}")
            values, unmarked = self._holdings.values(*names[tag])
        self._tree.warn_of_restarts({self.name: unmarked})
        return values

    @property
    def attempts(self) -> list[Attempt]:
        """One for each writer, in the order of their files."""
        attempts = []
        with self._tree.lock:
            for writer in writers_of(self._holdings.indexes):
                curves = writer.curves
                scalars = [x for key, x in curves.items() if key.kind == Scalar.kind]
                step = min((x.first_step for x in scalars or curves.values()), default=None)
                outcome = writer.ending.outcome if writer.ending else None
                attempts.append(
                    Attempt(writer.first_time or None, writer.last_time or None, step, outcome)
                )
        return attempts

    def __repr__(self) -> str:
        return f"Run({self.name!r}, {count(len(self.tags), 'tag')})"
