"""`ls` and `check`: what logs hold, and whether they are sound."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from eventio.errors import Damage, DamageHandler
from eventio.kinds.registry import EMBEDDING
from eventio.kinds.scalar import Scalar
from eventio.loading.loader import Loader
from eventio.loading.options import Paths, ReadKeywords, ReadOptions, takes_read_keywords
from eventio.loading.projector import load_all
from eventio.loading.run_reader import ReadRun
from eventio.model.selection import Kinds
from eventio.pickling import public
from eventio.text import natural_key

if TYPE_CHECKING:
    from typing_extensions import Unpack


@public
@dataclass(slots=True)
class TagSummary:
    """What `ls` says about one tag of one run.

    `count` is its number of values. `last` is the last value of a scalar, or a few words on the
    last value of any other kind.
    """

    run: str
    tag: str
    kind: str
    count: int
    min_step: int
    max_step: int
    last: float | str  # a scalar's value, or a few words on any other


@takes_read_keywords(but="resume join")
def ls(
    path: Paths, *, kinds: Kinds = None, **keywords: Unpack[ReadKeywords]
) -> dict[str, list[TagSummary]]:
    """List what logs hold: for each run's name, a `TagSummary` of each tag.

    The counts include the values that a restart replaced.
    """
    options = ReadOptions.of(path, keywords, kinds)
    if options.selection.steps is not None:  # the cache has words on each tag's last value alone
        options = dataclasses.replace(options, cache=False)
    loader, found, tags = Loader(options, briefs=True), {}, set()
    for read in loader.runs_as_written(required=True):
        summaries = _summaries(read, loader.report)
        found[read.run.name] = sorted(summaries, key=lambda x: (natural_key(x.tag), x.kind))
        if options.selection.has_filters:
            tags |= read.run.all_tags()
    options.selection.warn_if_unmatched(loader.listed, tags, any(found.values()))
    return found


def _summaries(read: ReadRun, report: DamageHandler) -> Iterator[TagSummary]:
    run, briefs = read.run, {key: text for x in read.indexes for key, text in x.briefs.items()}
    for kind, tag in run.keys:
        if kind != EMBEDDING and (values := run.values(kind, tag)):
            value = values[-1] if kind == Scalar.kind else None
            last = value.value if isinstance(value, Scalar) else briefs[kind, tag]
            span = int(values.steps.min()), int(values.steps.max())
            yield TagSummary(run.name, tag, kind, len(values), *span, last)
    embeddings: dict[str, list[tuple[int, str]]] = {}
    for value in load_all(run.embeddings, report):
        embeddings.setdefault(value.tag, []).append((value.step, value._brief()))
    for tag, found in embeddings.items():
        yield TagSummary(
            run.name, tag, EMBEDDING, len(found), min(found)[0], max(found)[0], found[-1][1]
        )


@public
@dataclass(slots=True)
class CheckReport:
    """What `check` found. The logs are sound if `damage` is empty.

    `files` and `records` count what was read. `unfinished` names each file whose last record was
    cut short, with that record's number of bytes. `copies` names each file that only repeats
    another and was not read, with the file that it repeats.
    """

    files: int = 0
    records: int = 0
    damage: list[Damage] = field(default_factory=list)
    unfinished: dict[str, int] = field(default_factory=dict)
    copies: dict[str, str] = field(default_factory=dict)


@takes_read_keywords(but="tags steps resume join on_damage cache")
def check(path: Paths, **keywords: Unpack[ReadKeywords]) -> CheckReport:
    """Look for damage by verifying every checksum and decoding every value.

    The result is a `CheckReport`, whose `damage` is empty if the logs are sound.
    """
    result, options = CheckReport(), ReadOptions.of(path, keywords)
    options = dataclasses.replace(options, on_damage=result.damage.append, cache=False)
    loader = Loader(options, columns=False)
    for read in loader.runs_as_written(required=True):
        for file, index in zip(read.files, read.indexes, strict=True):
            result.files += 1
            result.records += index.records
            if index.unfinished:
                result.unfinished[file.name] = index.unfinished
        result.copies |= loader.listed[read.run.name].copies
        for _ in load_all(read.run.embeddings, loader.report):
            pass
    options.selection.warn_if_unmatched(
        loader.listed, (), any(map(options.selection.runs, loader.listed))
    )
    return result
