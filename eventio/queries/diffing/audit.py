"""What each restart of a training repeated, changed and lost."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from eventio.arrays import all_true
from eventio.kinds.scalar import Scalar
from eventio.model import evidence, job_names
from eventio.model.attempts import provenance_of
from eventio.model.metrics import is_loss, metric_of
from eventio.model.series import Series
from eventio.model.settings import Changes, with_changed_provenance
from eventio.model.training import Training
from eventio.queries.diffing.pairs import paired
from eventio.queries.diffing.resumes import Resume, main_loss_of, resumes_of

IDENTICAL, WITHIN_NOISE, PARTED = "identical", "within noise", "parted"
NO_OVERLAP, AFRESH = "no overlap", "started afresh"
NOT_JOINED = "not joined"

_DRAWN = 300  # points on either side of a restart


class Audit(NamedTuple):
    """One restart, from `first_step` on. If it has parted, that was at `step` in `tag`."""

    run: str
    first_step: int
    verdict: str
    passed: bool
    tag: str | None
    step: int | None
    note: str | None
    settings: Changes
    steps_lost: int
    hours_lost: float | None  # of the work that was done again
    hours_down: float | None  # between the earlier attempt's last event and this one's first
    copies: tuple[Series, Series] | None = None  # of the tag that parted, or of the main curve


def audits_of(training: Training) -> list[Audit]:
    return [_audit(training.name, resume) for resume in resumes_of(training.history)]


def audit_of_misfit(job: Training, earlier: str) -> Audit:
    """Describe a job that begins within a namesake's steps, but far from its level."""
    start = job.ask(evidence.start_of)
    assert start
    pattern = job_names.pattern_for([earlier, job.name])
    note = (
        f"it begins within the steps of {earlier!r}, but {start.key.tag!r} has another level, "
        f"as when a checkpoint was not loaded. If it goes on, --join '{pattern}' audits it; "
        "if not, give --no-join"
    )
    where = start.key.tag, start.step
    return Audit(job.name, start.step, NOT_JOINED, False, *where, note, {}, 0, None, None)


def audit_of_orphan(job: Training, problem: str) -> Audit:
    """Describe a job that resumes another, which was not read or is not known."""
    start = job.ask(evidence.start_of)
    step = start.step if start else 0
    return Audit(job.name, step, NOT_JOINED, False, None, None, problem, {}, 0, None, None)


def _audit(name: str, resume: Resume) -> Audit:
    partings = resume.partings(main_loss_of(resume, is_loss))
    recorded = map(provenance_of, (resume.origin or resume.earlier[-1], resume.attempt))
    facts = with_changed_provenance(resume.changed_settings, *recorded), *_lost(resume)
    if not partings:
        copies = resume.copies(resume.curve, _DRAWN)
        return Audit(name, resume.step, _how_alike(resume), True, None, None, None, *facts, copies)
    parting = next((x for x in partings if not x.explained_by), partings[0])
    note = f"{parting.key.tag!r} {parting.words}"
    if parting.explained_by:
        note += f", which the change of {', '.join(dict.fromkeys(parting.explained_by))} explains"
    elif resume.is_replaced:
        note += "; a later restart has replaced this one"
    passed = bool(parting.explained_by) or resume.is_replaced
    tag, copies = parting.key.tag, resume.copies(parting.key, _DRAWN)
    return Audit(name, resume.step, PARTED, passed, tag, parting.step, note, *facts, copies)


def _how_alike(resume: Resume) -> str:
    if resume.origin is None:
        return AFRESH
    main = resume.copies(resume.curve)
    if not (main and len(paired(*main).steps)):
        return NO_OVERLAP
    keys = {key for writer in resume.attempt for key in writer.curves if key.kind == Scalar.kind}
    judged = (key for key in keys if not metric_of(key.tag).depends_on_the_machine)
    all_copies = filter(None, map(resume.copies, judged))
    are_equal = all(all_true(paired(*copies).are_equal) for copies in all_copies)
    return IDENTICAL if are_equal else WITHIN_NOISE


def _lost(resume: Resume) -> tuple[int, float | None, float | None]:
    """Return the steps and the hours of the attempt before that were in vain, and the pause."""
    previous = resume.earlier[-1]
    writer = next(x for x in previous if resume.curve in x.curves)
    ended, began = max(x.last_time for x in previous), resume.attempt[0].first_time
    down = max(began - ended, 0) / 3600 if began and ended else None
    if not (columns := writer.columns(resume.curve)):
        return 0, None, down
    steps, times = map(np.asarray, columns)
    again = steps >= resume.step
    if not again.any():
        return 0, 0.0 if ended else None, down
    row = int(again.argmax())
    kept_step = int(steps[row - 1]) if row else int(steps[0]) - 1
    since = float(times[row - 1]) if row else writer.first_time
    hours = max(ended - since, 0) / 3600 if ended and since > 0 else None
    return int(steps.max()) - kept_step, hours, down
