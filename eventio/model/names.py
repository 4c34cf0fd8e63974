"""How runs relate to the runs in whose folders they lie."""

from __future__ import annotations

import collections
import re
from collections.abc import Collection, Container, Iterable, Mapping
from typing import TYPE_CHECKING

from eventio.text import decimal_key

if TYPE_CHECKING:
    from eventio.kinds.hparams import HParam

HParamsByRun = dict[str, dict[str, "HParam"]]

_TIME_STAMP = re.compile(r"[0-9]{10}(\.[0-9]+)?")


def run_order(run: str) -> tuple[list[str | float], str]:
    return decimal_key("" if run == "." else run)


def parent(run: str) -> str:
    return run.rpartition("/")[0] or "."


def is_time_stamp(run: str) -> bool:
    """Whether the run is named as torch names the sub-run for a call of `add_hparams`."""
    return bool(_TIME_STAMP.fullmatch(run.rpartition("/")[2]))


def adoptions(hparams: HParamsByRun, runs: Container[str]) -> dict[str, str]:
    """Each time-stamped sub-run that counts as its parent, being its only source of hparams."""
    children = collections.defaultdict(list)
    for run in filter(is_time_stamp, hparams):
        children[parent(run)].append(run)
    return {
        only[0]: run
        for run, only in children.items()
        if len(only) == 1 and run in runs and run not in hparams
    }


def owner(run: str, hparams: Mapping[str, object]) -> str | None:
    """The nearest run, from this one upwards, that has hparams."""
    while run not in hparams:
        if run == ".":
            return None
        run = parent(run)
    return run


def settings_of(run: str, hparams: HParamsByRun) -> dict[str, HParam]:
    """A sub-run, such as one of `add_scalars`, shares the hparams of the run around it."""
    return hparams.get(owner(run, hparams) or "", {})


def hparams_sources(
    selected: Collection[str], hparams: Container[str], runs: Iterable[str]
) -> set[str]:
    """Which other runs the hparams of the selected ones may come from, or depend on."""
    above = set()
    for run in selected:
        if run not in hparams or is_time_stamp(run):
            while run not in above:
                above.add(run)
                run = parent(run)
    related = (x for x in runs if x in above or (is_time_stamp(x) and parent(x) in above))
    return {run for run in related if run not in selected}


def selected_hparams(
    selected: Iterable[str], hparams: HParamsByRun, adopted: Mapping[str, str]
) -> tuple[HParamsByRun, dict[str, str]]:
    """A copy for some runs. One that inherits from a run outside them gets an entry of its own.

    Also gives the runs that those inherit from.
    """
    inside = {adopted.get(run, run): None for run in selected} if hparams else {}
    owners = {run: found for run in inside if (found := owner(run, hparams))}
    copies = {run: dict(hparams[x]) for run, x in owners.items() if x == run or x not in inside}
    return copies, {run: owners[run] for run in copies if owners[run] != run}
