"""Which runs are the parts of one training.

Some libraries spread one training over several folders, which lie side by side:

    seed0/loss_train, seed0/loss_val    `add_scalars("loss", ...)`; tensorboardX has loss/train
    seed0/train, seed0/validation       Keras, and others that keep a writer for each split
    seed0/1700000000.123                torch's `add_hparams`, with the settings and final scores

Each of these is a *part* of the training `seed0`, and never a seed of its own. In the training, a
part's tag is `<part>/<tag>`. The scores of `add_hparams` keep their plain tags, since their
folder's name differs from run to run, and get `hparams/` in front only if some run has a curve of
that tag.

Any other sub-folder, such as one for each trial or each rank, is a training of its own. It still
inherits the hyperparameters of the run around it, if it has none itself.

The rules need only an `Outline` of each run, so they also serve a table made from a dataframe.
"""

from __future__ import annotations

import collections
import functools
import itertools
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import NamedTuple, Protocol

from eventio.kinds.hparams import HParam, differing
from eventio.model.metrics import HELD_OUT_WORDS, TRAINING_WORDS
from eventio.model.names import TOP, ancestors, parent, path_from, run_order

HParams = dict[str, HParam]
HParamsByRun = dict[str, HParams]

SCORES_PREFIX = "hparams/"

_TIME_STAMP = re.compile(r"[0-9]{10}(\.[0-9]+)?")
_KERAS_TAG = re.compile("(epoch|batch|evaluation)_.+")
_SPLITS = HELD_OUT_WORDS | TRAINING_WORDS


class Outline(Protocol):
    """What the rules need to know of a run."""

    @property
    def own_hparams(self) -> HParams | None: ...

    @property
    def curve_tags(self) -> Collection[str]:
        """The tags that have steps, whether or not a filter selects them."""

    @property
    def has_curves(self) -> bool:
        """Whether any tag has values at more than one step."""


class Part(NamedTuple):
    """Where a run belongs. `name` is its path below the training's folder."""

    training: str
    name: str
    holds_scores: bool = False  # it is a folder of `add_hparams`
    namesakes: frozenset[str] = frozenset()  # those of its scores whose tag some curve has too

    @property
    def prefix(self) -> str:
        """What may stand in front of its tags in the training."""
        return SCORES_PREFIX if self.holds_scores else f"{self.name}/"


def find_parts(runs: Mapping[str, Outline]) -> dict[str, Part]:
    """Return the runs that are parts of a training in a folder around them."""
    owners: dict[str, str] = {}
    stamped, splits = collections.defaultdict(list), collections.defaultdict(list)
    for name, run in runs.items():
        if _is_time_stamp(name):
            stamped[parent(name)].append(name)
        elif owner := _owner_by_add_scalars(name, run, runs):
            owners[name] = owner
        elif _is_split(name):
            splits[parent(name)].append(name)
    for folder, names in splits.items():
        if _are_splits_of_one_training(names, runs.get(folder), runs):
            owners |= dict.fromkeys(names, folder)
    scores = {
        name: folder
        for folder, names in stamped.items()
        for name in _folders_of_add_hparams(names, runs.get(folder), runs)
    }
    owners |= scores

    whole_runs = (run for name, run in runs.items() if name not in owners and run.has_curves)
    tags_of_curves = {tag for run in whole_runs for tag in run.curve_tags} if scores else set()
    parts = {}
    for name, owner in owners.items():
        while owner in owners:  # as with `add_scalars` on the writer of a split
            owner = owners[owner]
        namesakes = tags_of_curves.intersection(runs[name].curve_tags if name in scores else ())
        parts[name] = Part(owner, path_from(owner, name), name in scores, frozenset(namesakes))
    return parts


def _is_time_stamp(run: str) -> bool:
    return bool(_TIME_STAMP.fullmatch(run.rpartition("/")[2]))


def _is_split(run: str) -> bool:
    return run.rpartition("/")[2].lower() in _SPLITS


def _ends_in_a_split(run: str) -> bool:
    return run.rpartition("/")[2].rpartition("_")[2].lower() in _SPLITS


def _owner_by_add_scalars(name: str, run: Outline, runs: Collection[str]) -> str | None:
    """Return the folder around a run, if the run is named after the only tag that it holds.

    That folder must be a run itself, or else `loss_mse` and `loss_l1` could be two experiments.
    """
    is_split = _ends_in_a_split(name)  # as `loss_val` is, which leaves no doubt
    for folder in ancestors(name):
        if folder in runs or (is_split and folder == parent(name)):
            path, tags = _letters_and_digits(path_from(folder, name)), run.curve_tags
            named_after_them = all(path.startswith(f"{_letters_and_digits(x)}_") for x in tags)
            if tags and named_after_them and (is_split or run.own_hparams is None):
                return folder
    # The tag of such a folder may have been renamed since.
    is_one_curve = is_split and not _is_split(name) and len(run.curve_tags) == 1
    return parent(name) if is_one_curve and parent(name) in runs and not run.own_hparams else None


@functools.lru_cache(1 << 12)
def _letters_and_digits(name: str) -> str:
    """Return a name with one "_" for whatever else it has, which each writer spells its own way."""
    return re.sub(r"(%[0-9a-f]{2}|[\W_])+", "_", name).strip("_")


def _are_splits_of_one_training(
    names: list[str], around: Outline | None, runs: Mapping[str, Outline]
) -> bool:
    """Whether sibling folders such as `train` and `test` are parts of one training.

    A lone `test` may well be an experiment of that name, so it takes more than the name.
    """
    if _conflict(runs[name].own_hparams for name in names):
        return False
    if any(_has_both_splits(runs[name].curve_tags) for name in names):
        return False
    held_out = {name.rpartition("/")[2].lower() in HELD_OUT_WORDS for name in names}
    if held_out == {True, False}:
        return True
    if around and around.has_curves and all(runs[name].own_hparams is None for name in names):
        return True
    return any(_KERAS_TAG.fullmatch(tag) for name in names for tag in runs[name].curve_tags)


def _has_both_splits(tags: Collection[str]) -> bool:
    """Whether some tags begin with `train/` and others with `val/` or the like."""
    prefixes = {tag.partition("/")[0].lower() for tag in tags if "/" in tag}
    return bool(prefixes & TRAINING_WORDS and prefixes & HELD_OUT_WORDS)


def _folders_of_add_hparams(
    names: list[str], around: Outline | None, runs: Mapping[str, Outline]
) -> list[str]:
    """Return those time-stamped folders in a run that describe the run itself, and not trials."""
    names = [name for name in names if not runs[name].has_curves]
    if around is None or _conflict([around.own_hparams, *(runs[x].own_hparams for x in names)]):
        return []
    if len(names) == 1:
        return names
    return [name for name in names if around.has_curves and runs[name].own_hparams is not None]


def _conflict(settings: Iterable[HParams | None]) -> bool:
    seen: HParams = {}
    for hparams in filter(None, settings):
        if differing(hparams, seen):
            return True
        seen |= hparams
    return False


def members_of_jobs(runs: Iterable[str], parts: Mapping[str, Part]) -> dict[str, list[str]]:
    """Return the runs of each job, which is a folder with its parts. The runs come in order."""
    members: dict[str, list[str]] = {}
    for run in runs:
        members.setdefault(parts[run].training if run in parts else run, []).append(run)
    return {job: members[job] for job in sorted(members, key=run_order)} if parts else members


def same_settings(a: HParams | None, b: HParams | None) -> bool:
    """Compare hyperparameters such that NaN equals NaN, and 1 differs from True."""
    return a is b or repr(a) == repr(b)


def own_hparams(runs: Mapping[str, Outline], parts: Mapping[str, Part]) -> HParamsByRun:
    """Return the runs' settings. Those of an `add_hparams` folder go to the run around it."""
    found: HParamsByRun = {}
    for name, run in runs.items():
        if run.own_hparams is not None:
            owner = parent(name) if name in parts and parts[name].holds_scores else name
            found[owner] = found[owner] | run.own_hparams if owner in found else run.own_hparams
    return found


def hparams_owner(run: str, hparams: Collection[str]) -> str | None:
    """Return the nearest run that has hyperparameters, from this one upwards."""
    return next(filter(hparams.__contains__, itertools.chain([run], ancestors(run))), None)


def settings_of(run: str, hparams: HParamsByRun) -> HParams:
    """Return a run's hyperparameters: its own, or else those of the run around it."""
    return hparams.get(hparams_owner(run, hparams) or "", {}) if hparams else {}


def settings_of_training(runs: Iterable[str], hparams: HParamsByRun) -> HParams:
    """Return the hyperparameters of all of a training's runs together."""
    return {name: value for run in runs for name, value in settings_of(run, hparams).items()}


def hparams_of_some(
    runs: Iterable[str], hparams: HParamsByRun, parts: Mapping[str, Part]
) -> HParamsByRun:
    """Copy the entries of some runs, with what they owe to the runs that are left out.

    That is a run around them, or another part of their training.
    """
    if not hparams:
        return {}
    chosen = dict.fromkeys(parent(x) if x in parts and parts[x].holds_scores else x for x in runs)
    owners = {run: owner for run in chosen if (owner := hparams_owner(run, hparams))}
    found = {run: dict(hparams[x]) for run, x in owners.items() if x == run or x not in chosen}
    left_out = collections.defaultdict(list)
    for run, part in parts.items():
        if run in hparams and run not in chosen:
            left_out[part.training].append(run)
    for run in chosen:
        if others := left_out.get(parts[run].training if run in parts else run):
            found[run] = settings_of_training([*others, run], hparams)
    return found


def relatives(
    known: Mapping[str, Outline],
    needs_parts: Collection[str],
    all_runs: Collection[str],
    is_selected: Callable[[str], bool],
) -> Iterator[str]:
    """Yield further runs that the selected ones' trainings and settings may depend on.

    `needs_parts` names folders whose parts matter in any case. Ask again once these are known.
    """
    homes, around = set(needs_parts), set[str]()
    for name, run in known.items():
        if not (is_selected(name) or name in homes or parent(name) in homes):
            continue
        if _is_split(name) or _is_time_stamp(name):
            homes.add(parent(name))
        elif owner := _owner_by_add_scalars(name, run, all_runs):
            homes.add(parent(owner) if _is_split(owner) else owner)
        if run.own_hparams is None or _is_time_stamp(name):
            around.update((name, *ancestors(name)))
    for name in all_runs:
        may_lend_hparams = name in around or (_is_time_stamp(name) and parent(name) in around)
        may_be_part = bool(homes) and (name in homes or not homes.isdisjoint(ancestors(name)))
        if name not in known and (may_lend_hparams or may_be_part):
            yield name


def could_be_part_of(run: str, folders: Collection[str]) -> bool:
    """Whether a run lies directly in one of some folders, where parts usually do."""
    return parent(run) in folders and (parent(run) != TOP or _ends_in_a_split(run))


def folders_of_splits(runs: Collection[str]) -> set[str]:
    """Return the folders that may name a training although they hold no event file themselves."""
    return {parent(run) for run in runs if _ends_in_a_split(run)}.difference(runs)
