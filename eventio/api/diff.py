"""`diff`: whether a training has changed, and whether its restarts were clean."""

from __future__ import annotations

import dataclasses
import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from eventio.api.logs import refuse_no_logs
from eventio.errors import InputError, refuse_if_damaged, warn
from eventio.kinds.scalar import Scalar
from eventio.loading.loader import Loader
from eventio.loading.options import Paths, ReadKeywords, ReadOptions, takes_read_keywords
from eventio.model.names import TOP
from eventio.model.recorded import is_sample_tag, shows_progress
from eventio.model.run import Run
from eventio.model.selection import NameFilter, Names
from eventio.model.settings import changed_settings, identity, with_changed_provenance
from eventio.model.training import Training
from eventio.pickling import State, public, restored, stored
from eventio.queries.diagnosing.diagnosis import standing_series
from eventio.queries.diffing import golden, verdict
from eventio.queries.diffing.audit import Audit, audit_of_misfit, audit_of_orphan, audits_of
from eventio.queries.diffing.sides import Criteria, Side, Tolerance
from eventio.queries.grouping import mixed_settings
from eventio.queries.tags import matching, tags_of
from eventio.showing import diff_panels, diffs
from eventio.showing.comparisons import DEFAULT_WIDTH
from eventio.storage import PathLike, locate, locate_file
from eventio.storage.staging import staged_file
from eventio.storage.suffixes import suffix_of
from eventio.text import some

if TYPE_CHECKING:
    from typing_extensions import Unpack


@public
@dataclass(repr=False)
class Diff:
    """The verdict of `diff`. If it has not `passed`, `tag` and `step` say where it first fails.

    `rows` has a dict for each tag, and `settings` has the old and the new value of each setting
    and each fact of provenance that differs. For a single path, `restarts` has a dict for each
    restart instead.
    """

    base: str
    new: str | None
    passed: bool
    tag: str | None = None
    step: int | None = None
    seeds: int = 1  # how many trainings the base is
    rows: list[dict[str, Any]] = field(default_factory=list)
    settings: dict[str, tuple[Any, Any]] = field(default_factory=dict)
    restarts: list[dict[str, Any]] = field(default_factory=list)
    _panels: list[diff_panels.Panel] = field(default_factory=list, compare=False)

    def __bool__(self) -> bool:
        """A bare `assert eventio.diff(...)` must not pass by accident."""
        return self.passed

    def __repr__(self) -> str:
        """Give the whole verdict, since that is what a failed assertion shows."""
        return diffs.to_text(self, DEFAULT_WIDTH)

    def to_markdown(self) -> str:
        """Return the verdict and its table as Markdown, for example for a pull request."""
        return diffs.to_markdown(self)

    def to_dict(self) -> dict[str, Any]:
        """Return what the command prints as JSON."""
        return {x.name: getattr(self, x.name) for x in dataclasses.fields(self) if x.compare}

    def plot(self, output: PathLike | None = None) -> Any:
        """Draw both curves of the first few tags and their difference, and return the figure."""
        from eventio.showing import diff_figure

        return diff_figure.draw(self._panels, output)

    def __getstate__(self) -> State:
        """Keep the verdict, and not the curves."""
        return stored(self.to_dict())

    def __setstate__(self, state: Any) -> None:
        vars(self).update(restored("Diff", state), _panels=[])


@takes_read_keywords(but="resume")
def diff(
    base: Paths,
    new: Paths | None = None,
    *,
    rtol: Tolerance = 0,
    atol: Tolerance = 0,
    last: int | None = None,
    minimize: Names = (),
    maximize: Names = (),
    **keywords: Unpack[ReadKeywords],
) -> Diff:
    """Check whether a training has changed against a base, and return the verdict as a `Diff`.

    The base is another training, several seeds, or a golden file from `save_golden`. With only one
    path, each restart in it is checked against the steps that it repeated.

    - `rtol` and `atol` are tolerances: values must be equal, or within `atol + rtol * abs(base)`.
      Each is a number, or a dict with a number for each glob of tags.
    - `last` compares the mean of so many last values.
    - `minimize` and `maximize` name tags for which only a worse end fails.
    """
    criteria = Criteria(keywords.pop("tags", None), rtol, atol, last, minimize, maximize)
    if new is None:
        if any([criteria.tags, rtol, atol, last, minimize, maximize, keywords.get("steps")]):
            raise InputError("tags, steps and tolerances apply to two paths, and not to an audit")
        return _audit(_Argument(base, keywords))
    base_logs, new_logs = _Argument(base, keywords), _Argument(new, keywords | {"runs": None})
    side = new_logs.only_side(keywords.get("runs"))
    # A training that lies among the seeds is not held against itself, unless it is all there is.
    everyone, own_files = base_logs.sides(), new_logs.paths.get(side.name, ())
    others = [x for x in everyone if base_logs.paths.get(x.name) != own_files]
    return _compare(base_logs.name, others or everyone, new_logs.name, side, criteria)


@takes_read_keywords(but="resume")
def save_golden(path: Paths, output: PathLike, **keywords: Unpack[ReadKeywords]) -> None:
    """Write a training's curves as a golden file for `diff`, with about 100 points of each."""
    if suffix_of(output) != ".json":
        raise InputError(f"the golden file is {str(output)!r}; end it in .json")
    tags = keywords.pop("tags", None)
    curves = _Argument(path, keywords).only_side(None).curves
    chosen = matching(tags, tags_of(curves.values()))
    if tags is None:
        chosen = [tag for tag in chosen if not is_sample_tag(curves[tag].own_tag)]
    if not chosen:
        raise InputError("there is no scalar to save")
    with staged_file(output, keywords.get("storage_options"), overwrite=True) as draft:
        draft.write_bytes(golden.golden_text(map(curves.__getitem__, chosen)).encode())


class _Argument:
    """One argument of `diff`: the trainings under some paths, or a golden file."""

    def __init__(self, path: Paths, keywords: ReadKeywords) -> None:
        options = ReadOptions.of(path, keywords, Scalar, whole_trainings=True)
        self.trainings: dict[str, Training] = {}
        self.paths: dict[str, set[str]] = {}  # of each training's files
        self.misfits: list[Audit] = []  # of the jobs that could not be joined
        self._golden: Side | None = None
        if isinstance(path, str | os.PathLike) and _is_golden(path, options):
            file = locate_file(path, options.storage_options)
            self.name = self.folder = file.name
            self._golden = golden.golden_side(file.name, b"".join(file.chunks())).within(
                options.selection.steps
            )
            return
        loader = Loader(options)
        snapshot = loader.refresh(required=True)
        self.name, self.folder = snapshot.source, snapshot.folder
        if not snapshot.trainings:
            refuse_no_logs(self.name, has_other_runs=True)
        if not any(run.keys for run in snapshot.runs.values()):
            refuse_if_damaged(self.name, snapshot.damage)
        with_curves = {
            k: x
            for k, x in snapshot.trainings.items()
            if any(map(_has_own_scalars, x.runs.values()))
        }
        self.trainings = with_curves or dict(list(snapshot.trainings.items())[:1])
        self.misfits = [
            audit_of_misfit(snapshot.jobs[job], earlier)
            for job, earlier in snapshot.misfits.items()
            if job in self.trainings
        ]
        for name, problem in snapshot.problems.items():
            job = snapshot.jobs[name]
            if name in self.trainings and not (job.link and job.link.is_fork):
                self.misfits.append(audit_of_orphan(job, problem))
        for name, training in self.trainings.items():
            files = (file for run in training.folder_runs for file in loader.files_of(run))
            self.paths[name] = {os.path.abspath(x.path) if x.store.local else x.name for x in files}

    def sides(self) -> list[Side]:
        return [self._golden] if self._golden else list(map(_side_of, self.trainings.values()))

    def only_side(self, runs: Names) -> Side:
        """Return the one training. `runs` chooses it, if there are several."""
        if len(self.trainings) <= 1:
            return self.sides()[0]
        names = list(filter(NameFilter(runs, "runs"), self.trainings)) or list(self.trainings)
        if len(names) > 1:
            raise InputError(
                f"{self.name} holds several trainings, {some(names)}; name one of them. "
                "To hold groups of seeds against one another, use compare with a baseline"
            )
        return _side_of(self.trainings[names[0]])


def _has_own_scalars(run: Run) -> bool:
    return any(shows_progress(key) for keys in run.keys.values() for key in keys)


def _is_golden(path: PathLike, options: ReadOptions) -> bool:
    store, place = locate(path, options.storage_options)
    return suffix_of(path) == ".json" and (store.is_file(place) or not store.exists(place))


def _side_of(training: Training) -> Side:
    return Side(
        training.name,
        {series.tag: series for series in standing_series(training, Scalar.kind)},
        training.hparams,
        training.provenance,
        has_every_digit=all(file.writer for run in training.members for file in run.files),
    )


def _compare(base: str, seeds: list[Side], new: str, side: Side, criteria: Criteria) -> Diff:
    if mixed := mixed_settings([seed.settings for seed in seeds]):
        warn(f"the trainings in {base} differ in {some(mixed)}, so they are no mere seeds")
    rows, intervals = verdict.judge(seeds, side, criteria)
    failed = next((row for row in rows if row.has_failed), None)
    first, *others = (seed.settings for seed in seeds)
    shared = {
        k: x for k, x in first.items() if all(identity(y.get(k)) == identity(x) for y in others)
    }
    own = {k: x for k, x in side.settings.items() if k in shared or k not in first}
    settings = changed_settings(shared, own) if first and side.settings else {}
    facts = [seed.provenance for seed in seeds if seed.provenance] or [{}]
    varying = {name for x in facts for name in x if any(y.get(name) != x[name] for y in facts)}
    common = {name: x for name, x in facts[0].items() if name not in varying}
    ours = {name: x for name, x in side.provenance.items() if name not in varying}
    return Diff(
        base,
        new,
        passed=not failed and any(row.is_judged for row in rows),
        tag=failed.tag if failed else None,
        step=failed.step if failed else None,
        seeds=len(seeds),
        rows=[{"tag": x.tag, "passed": not x.has_failed} | x._asdict() for x in rows],
        settings=with_changed_provenance(settings, common, ours),
        _panels=diff_panels.of_rows(rows, intervals, seeds, side, (base, new)),
    )


def _audit(logs: _Argument) -> Diff:
    if not logs.trainings:
        raise InputError(f"{logs.name} is a golden file; also give the training to hold against it")
    audits = [
        *(audit for training in logs.trainings.values() for audit in audits_of(training)),
        *logs.misfits,
    ]
    audits = [x._replace(run=logs.folder) if x.run == TOP else x for x in audits]
    failed = next((audit for audit in audits if not audit.passed), None)
    return Diff(
        logs.name,
        None,
        passed=not failed,
        tag=failed.tag if failed else None,
        step=failed.step if failed else None,
        restarts=[
            {name: value for name, value in x._asdict().items() if name != "copies"} for x in audits
        ],
        _panels=diff_panels.of_audits(audits),
    )
