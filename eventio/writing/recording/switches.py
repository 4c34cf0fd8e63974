"""Whether the recorders are asked for. Only if they are does any of their code get imported."""

from __future__ import annotations

import os

from eventio.errors import warn

_ON, _OFF = ("1", "true", "yes", "on"), ("", "0", "false", "no", "off")


def is_asked_for(name: str, keyword: bool | None) -> bool:
    """A writer's keyword decides. Without it, a variable such as EVENTIO_PROVENANCE does."""
    if keyword is not None:
        return bool(keyword)
    variable = f"EVENTIO_{name.upper()}"
    setting = os.environ.get(variable, "").strip().lower()
    if setting not in _ON + _OFF:
        warn(f"{variable} is {setting!r}, and so has no effect; use 1 or 0")
    return setting in _ON
