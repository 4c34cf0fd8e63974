"""The rule `resume`. `queries/diffing/resumes.py` says when a restart has parted."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from eventio.arrays import median
from eventio.model.metrics import IsLossTag
from eventio.model.series import Series
from eventio.model.training import Training
from eventio.queries.diagnosing.findings import RESUME, Finding
from eventio.queries.diffing.resumes import Parting, main_loss_of, resumes_of
from eventio.text import count

_LAST_VALUES = 15  # whose median tells whether the loss is back


def find_bad_resumes(
    training: Training, scalars: list[Series], is_loss: IsLossTag
) -> Iterator[Finding]:
    """Yield one finding for each restart that has parted for no known reason, and still stands."""
    by_tag = {series.tag: series for series in scalars}
    for resume in resumes_of(training.history):
        if resume.is_replaced:
            continue
        partings = resume.partings(main_loss_of(resume, is_loss))
        partings = [x for x in partings if not x.is_nan]  # of which `non-finite` tells
        if found := [x for x in partings if x.key.tag in by_tag and not x.explained_by]:
            first, *others = found
            message = f"after the restart at step {resume.step:,}, {first.key.tag!r} {first.words}"
            if others:
                message += f"; {count(len(others), 'more tag')} followed"
            is_back = not others and _is_back(first, by_tag[first.key.tag])
            if is_back:
                message += ". It has come back"
            yield Finding(training.name, RESUME, first.key.tag, first.step, message, is_back)


def _is_back(parting: Parting, loss: Series) -> bool:
    latest = loss.values[loss.steps > parting.step][-_LAST_VALUES:]
    if parting.level is None or not len(latest):
        return False
    return median(np.nan_to_num(latest, nan=np.inf)) <= parting.level
