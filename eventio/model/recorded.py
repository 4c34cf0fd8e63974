"""Which values tell nothing of a training's progress: the machine's samples, and provenance.

A thread goes on sampling while the training hangs. So these values have no say in when a writer
last did something, in which curve is the main one, or in what is a restart. A restart does replace
the samples of the steps that it goes back over, but never an attempt's provenance.
"""

from __future__ import annotations

from eventio.kinds.recorded import PROVENANCE_TAG, SYSTEM_PREFIX
from eventio.kinds.registry import CURVE_KINDS
from eventio.model.contents import Key
from eventio.model.metrics import Role, metric_of


def is_sample_tag(tag: str) -> bool:
    """Whether a scalar, by the tag as it was logged, is of the machine. `system/loss` is not."""
    return tag.startswith(SYSTEM_PREFIX) and metric_of(tag).role is Role.MACHINE


def is_sample(key: Key) -> bool:
    return key.kind == "scalar" and is_sample_tag(key.stored_tag)


def shows_progress(key: Key) -> bool:
    """Whether a series is one of the training's own curves."""
    return key.kind in CURVE_KINDS and key.stored_tag != PROVENANCE_TAG and not is_sample(key)
