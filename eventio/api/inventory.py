"""`ls` and `check`: what logs hold, and whether they are sound."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, field

from eventio.errors import Damage, DamageHandler, OnDamage
from eventio.kinds.registry import EMBEDDING
from eventio.kinds.scalar import Scalar
from eventio.limits import DEFAULT_LIMITS, Limits
from eventio.loading.cache import CacheFolder
from eventio.loading.holdings import Holdings
from eventio.loading.indexer import Request
from eventio.loading.loader import Tree
from eventio.loading.paths import Paths
from eventio.loading.projector import load_all
from eventio.model.selection import Kinds, Names, Selection
from eventio.storage import StorageOptions
from eventio.text import natural_key


@dataclass(slots=True)
class TagSummary:
    run: str
    tag: str
    kind: str
    count: int
    min_step: int
    max_step: int
    last: float | str  # a scalar's value, or a few words on any other


def ls(
    path: Paths,
    *,
    runs: Names = None,
    tags: Names = None,
    kinds: Kinds = None,
    steps: range | None = None,
    on_damage: OnDamage = "warn",
    executor: Executor | None = None,
    limits: Limits = DEFAULT_LIMITS,
    storage_options: StorageOptions = None,
    cache: CacheFolder = None,
) -> dict[str, list[TagSummary]]:
    """A summary of each tag, by run. It counts the values as written, replaced ones too."""
    request = Request(Selection(runs, tags, kinds, steps), limits, briefs=True)
    cache = cache if steps is None else False  # which knows a few words on the last value alone
    tree = Tree(path, request, on_damage, executor, storage_options, cache)
    found = {}
    for run in tree.update(required=True, hparams=False):
        summaries = _summaries(run, tree.report)
        found[run.name] = sorted(summaries, key=lambda x: (natural_key(x.tag), x.kind))
        run.drop_columns()
    tree.warn_if_unmatched(any(found.values()))
    return found


def _summaries(run: Holdings, report: DamageHandler) -> Iterator[TagSummary]:
    briefs = {key: text for index in run.indexes for key, text in index.briefs.items()}
    for kind, tag in run.series:
        if kind != EMBEDDING and (values := run.values(kind, tag)[0]):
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


@dataclass(slots=True)
class CheckReport:
    """`unfinished` has the bytes of each file's last record, if that was cut short.

    `copies` names, for each file that only repeats another and is not read, that other one.
    """

    files: int = 0
    records: int = 0
    damage: list[Damage] = field(default_factory=list)
    unfinished: dict[str, int] = field(default_factory=dict)
    copies: dict[str, str] = field(default_factory=dict)


def check(
    path: Paths,
    *,
    runs: Names = None,
    executor: Executor | None = None,
    limits: Limits = DEFAULT_LIMITS,
    storage_options: StorageOptions = None,
) -> CheckReport:
    """Verify every checksum and decode every value. The logs are sound if `damage` is empty."""
    result, request = CheckReport(), Request(Selection(runs), limits, columns=False)
    tree = Tree(path, request, result.damage.append, executor, storage_options)
    for run in tree.update(required=True, hparams=False):
        for file, index in zip(run.files, run.indexes, strict=True):
            result.files += 1
            result.records += index.records
            if index.unfinished:
                result.unfinished[file.name] = index.unfinished
        result.copies |= tree.listed[run.name].copies
        for _ in load_all(run.embeddings, tree.report):
            pass
    tree.warn_if_unmatched(bool(tree.runs))
    return result
