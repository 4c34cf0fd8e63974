"""What a writer records by itself if it is asked to: provenance, and samples of the machine.

Both are ordinary values, which TensorBoard shows. Their tags tell them from the program's own.
"""

from __future__ import annotations

import json
import textwrap
from collections.abc import Iterable

Provenance = dict[str, str | int | bool]

PROVENANCE_TAG = "eventio/provenance"
PACKAGE_PREFIX = "packages/"

SYSTEM_PREFIX = "system/"
SAMPLE_SECONDS = 10.0
IN_EVERY_SAMPLE = "memory/process_gb"  # the end of a tag by which eventio's own samples are known


def fact_names(records: Iterable[Provenance]) -> list[str]:
    """Return the name of each fact in any of the records, with the many packages last."""
    names = dict.fromkeys(name for facts in records for name in facts)
    return sorted(names, key=lambda name: name.startswith(PACKAGE_PREFIX))


def provenance_text(facts: Provenance) -> str:
    """Return the facts as JSON. It is indented, which makes Markdown show it as it is."""
    return textwrap.indent(json.dumps(facts, indent=0), "    ")


def provenance_in(text: str) -> Provenance:
    """Return the facts in such a text. It raises ValueError if the text is something else."""
    facts = json.loads(text)
    if not (isinstance(facts, dict) and all(isinstance(x, str | int) for x in facts.values())):
        raise ValueError("this text holds no provenance")
    return facts
