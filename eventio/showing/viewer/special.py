"""What the dashboards for hparams and for embeddings are given in place of the usual provider."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

from tensorboard.data import provider

from eventio.kinds import hparams
from eventio.loading.loader import Tree
from eventio.model import names as run_names
from eventio.showing.viewer.provider import ByRunAndTag, Found, Provider, listing
from eventio.showing.viewer.shelves import Label, Points, RunShelf
from eventio.text import encodable

_INT32 = 2**31 - 1


class HParamsProvider(Provider):
    """A start record for each run and no Experiment, so that every key has a column."""

    def list_tensors(self, ctx: Any = None, **query: Any) -> ByRunAndTag:
        tree, shelves = self.library.tree, self.library.shelves
        runs = [shelf.run.name for shelf in shelves.values() if isinstance(shelf, RunShelf)]
        found = {}
        for run, values in run_names.selected_hparams(runs, tree.hparams, tree.adopted)[0].items():
            began = shelves[run].start_time if run in shelves else None
            label = Label(content=hparams.start_record(values, began or 0))
            found[encodable(run)] = {hparams.TAG: listing(provider.TensorTimeSeries, label)}
        return found

    def _series(self, plugin: str, runs: Any, tags: Any) -> Iterator[Found]:
        """A sub-run whose metrics have joined its parent's gets no columns of its own."""
        adopted = self.library.tree.adopted
        for found in super()._series(plugin, runs, tags):
            if found[0] not in adopted and isinstance(found[2], RunShelf):
                yield found

    def _shows_adopted(self, runs: Any, tags: Any) -> bool:
        return True

    def _data(self, points: Points) -> list[Any]:
        """The table holds a step in 32 bits, and does not show it."""
        return super()._data((points[0].clip(-_INT32, _INT32), *points[1:]))


class ProjectorProvider(Provider):
    """The projector takes each run's name for a folder, in which it reads the files itself."""

    def list_runs(self, ctx: Any = None, *, experiment_id: str) -> list[Any]:
        tree = self.library.tree
        runs = {x: y.configs for x, y in tree.listed.items() if y.configs and x in tree.runs}
        # It reads the configs again only when the names change.
        edition = f"~{hash(tuple(x.stamp for configs in runs.values() for x in configs))}"
        return [provider.Run(name, name, None) for name in [*runs, edition]]


def common_folder(tree: Tree) -> str:
    """The local folder from which all runs are named; empty if there is none."""
    tops = set()
    for root in tree.source.roots:
        ending = f"{os.sep}{os.path.normpath(root.prefix)}" if root.prefix else ""
        is_folder = root.store.local and os.path.isdir(root.path) and root.path.endswith(ending)
        tops.add((root.path.removesuffix(ending) or os.sep) if is_folder else "")
    return tops.pop() if len(tops) == 1 else ""
