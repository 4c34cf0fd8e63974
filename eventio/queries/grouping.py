"""Which runs are seeds of one another."""

from __future__ import annotations

import re
from collections.abc import Sequence

from eventio.errors import InputError, UnknownNameError, warn
from eventio.model import names as run_names
from eventio.model.names import HParamsByRun
from eventio.text import decimal_key, no_such

By = str | Sequence[str] | re.Pattern[str] | None


def hparam_names(by: By) -> list[str]:
    return [] if isinstance(by, re.Pattern) else [by] if isinstance(by, str) else list(by or ())


def group_runs(runs: list[str], hparams: HParamsByRun, by: By) -> dict[str, list[str]]:
    """`hparams` are by the run that owns them."""
    if isinstance(by, re.Pattern):
        group_of = _by_pattern(runs, by)
    else:
        group_of = _by_hparams(runs, hparams, hparam_names(by))
    groups: dict[str, list[str]] = {x: [] for x in sorted({*group_of.values()}, key=decimal_key)}
    for run, group in group_of.items():
        groups[group].append(run)
    return groups


def _by_pattern(runs: list[str], pattern: re.Pattern[str]) -> dict[str, str]:
    group_of = {
        run: ",".join(part or "" for part in match.groups()) if pattern.groups else match[0]
        for run in runs
        if (match := pattern.search(run))
    }
    if runs and not group_of:
        raise InputError(
            f"the pattern {pattern.pattern!r} is in no run's name, such as {runs[0]!r}"
        )
    if left_out := [run for run in runs if run not in group_of]:
        warn(f"{len(left_out)} runs do not match the pattern and are left out: {left_out[0]!r}, …")
    return group_of


def _by_hparams(runs: list[str], hparams: HParamsByRun, names: list[str]) -> dict[str, str]:
    known = [name for values in hparams.values() for name in values]
    for name in set(names) - set(known):
        raise UnknownNameError(no_such("hyperparameter", name, known))
    adopted = set(filter(run_names.is_time_stamp, runs)) - hparams.keys()
    spellings: dict[tuple[object, bool], str] = {}  # 1 and 1.0 are one group
    group_of = {}
    for run in runs:
        owner, values = run_names.owner(run, hparams), run_names.settings_of(run, hparams)
        cells = (values.get(name, "?") for name in names)
        spelled = (spellings.setdefault((x, isinstance(x, bool)), str(x)) for x in cells)
        group = ",".join(map("{}={}".format, names, spelled)) or "all"
        # Sub-runs such as "train" and "validation" share tags, but are not the same curve.
        if owner not in (None, run) and run not in adopted:
            group += "/" + run.removeprefix(f"{owner}/")
        group_of[run] = group
    return group_of
