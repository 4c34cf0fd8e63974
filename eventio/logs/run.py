"""`Run`: what the files of one folder hold."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from eventio.errors import UnknownNameError
from eventio.kinds.scalar import Scalar
from eventio.logs.holdings import Holdings, Shared
from eventio.logs.restarts import writers_of
from eventio.logs.stored import Values
from eventio.text import count, no_such

if TYPE_CHECKING:
    from eventio.kinds.hparams import HParam


@dataclass(frozen=True, slots=True)
class TagInfo:
    """`first_step` and `last_step` are those of the first and the last value."""

    tag: str
    kind: str
    count: int
    first_step: int
    last_step: int
    display_name: str
    description: str


@dataclass(frozen=True, slots=True)
class Attempt:
    """One writer. `outcome` is "finished" or "failed". What the log does not say is None."""

    first_time: float | None
    last_time: float | None
    first_step: int | None
    outcome: str | None


class Run:
    """One run of a `Logs`, which keeps it up to date. What it hands out are snapshots."""

    def __init__(self, name: str, shared: Shared) -> None:
        self.name, self._shared = name, shared
        self._holdings = Holdings(shared, [], [], [])
        self._hparams: dict[str, HParam] = {}
        self._tags: tuple[Holdings, dict[str, TagInfo]] | None = None

    @property
    def hparams(self) -> dict[str, HParam]:
        """Its own, or those of the run around it."""
        return dict(self._hparams)

    @property
    def tags(self) -> dict[str, TagInfo]:
        """What has no tag, such as the run's graph, is under the name of its kind."""
        with self._shared.lock:
            holdings = self._holdings
            if self._tags is None or self._tags[0] is not holdings:
                infos = {name: self._tag_info(*series) for name, series in holdings.names.items()}
                self._tags = holdings, {name: info for name, info in infos.items() if info}
            return dict(self._tags[1])

    def _tag_info(self, kind: str, tag: str) -> TagInfo | None:
        holdings = self._holdings
        steps = holdings.values(self.name, kind, tag)[0].steps
        stored_tags = sorted(key.stored_tag for key in holdings.series[kind, tag])
        texts = (
            x.descriptions[t] for x in holdings.indexes for t in stored_tags if t in x.descriptions
        )
        if not len(steps):
            return None
        return TagInfo(tag, kind, len(steps), int(steps[0]), int(steps[-1]), *next(texts, ("", "")))

    def values(self, tag: str) -> Values:
        """A sequence of the tag's values, which reads each only when it is asked for."""
        with self._shared.lock:
            holdings = self._holdings
            if tag not in holdings.names:
                raise UnknownNameError(
                    f"in run {self.name!r}, {no_such('tag', str(tag), self.tags)}"
                )
            values, unasked = holdings.values(self.name, *holdings.names[tag])
        self._shared.warn_of_restarts({self.name: unasked})
        return values

    @property
    def attempts(self) -> list[Attempt]:
        """One for each writer, in the order of their files."""
        attempts = []
        with self._shared.lock:
            for writer in writers_of(self._holdings.indexes):
                curves = writer.curves
                scalars = [x for key, x in curves.items() if key.kind == Scalar.kind]
                step = min((x.first_step for x in scalars or curves.values()), default=None)
                outcome = next((x.outcome for x in reversed(writer.files) if x.outcome), None)
                attempts.append(Attempt(writer.began or None, writer.ended or None, step, outcome))
        return attempts

    def __repr__(self) -> str:
        return f"Run({self.name!r}, {count(len(self.tags), 'tag')})"
