"""What ran: the facts of provenance that differ between attempts, and those that all share."""

from __future__ import annotations

from typing import NamedTuple

from eventio.kinds.recorded import PACKAGE_PREFIX, Provenance, fact_names
from eventio.showing.report.privacy import Scrubber
from eventio.showing.report.rows import Rows
from eventio.text import cell_text, printable, some

_MOST_NAMED = 12  # attempts, beside one value


class WhatRan(NamedTuple):
    differing: dict[str, list[tuple[str, str]]]  # each value of a fact, and who had it
    shared: dict[str, str]
    shared_packages: dict[str, str]


def what_ran(rows: Rows, scrubber: Scrubber) -> WhatRan:
    by_label: dict[str, Provenance] = {}
    for name, training in rows.trainings.items():
        attempts = training.attempts
        for number, attempt in enumerate(attempts, 1):
            label = rows.labels[name] + (f" (attempt {number})" if len(attempts) > 1 else "")
            if attempt.provenance:
                by_label[label] = attempt.provenance

    found = WhatRan({}, {}, {})
    for name in fact_names(by_label.values()):
        labels: dict[str, list[str]] = {}
        for label, facts in by_label.items():
            labels.setdefault(cell_text(facts.get(name, "none")), []).append(label)
        values = [(printable(scrubber.text(x)), some(y, _MOST_NAMED)) for x, y in labels.items()]
        if len(values) > 1:
            found.differing[scrubber.name(name)] = values
        elif name.startswith(PACKAGE_PREFIX):
            found.shared_packages[scrubber.name(name.removeprefix(PACKAGE_PREFIX))] = values[0][0]
        else:
            found.shared[scrubber.name(name)] = values[0][0]
    return found
