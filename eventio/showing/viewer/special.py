"""What the dashboards for hparams and for embeddings are given in place of the usual provider."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from typing import Any

from tensorboard.data import provider

from eventio.kinds import hparams
from eventio.kinds.registry import EMBEDDING
from eventio.model.parts import hparams_of_some
from eventio.model.series import Series, changed
from eventio.showing.viewer.provider import ByRunAndTag, Found, Provider, listing
from eventio.showing.viewer.served import Label, ServedRun
from eventio.text import encodable

_INT32 = 2**31 - 1


class HParamsProvider(Provider):
    """Gives a start record for each training and no Experiment, so that every key has a column."""

    def list_tensors(self, ctx: Any = None, **query: Any) -> ByRunAndTag:
        snapshot, found = self.logs.snapshot, {}
        owners = hparams_of_some(snapshot.runs, snapshot.hparams, snapshot.parts)
        for name, training in snapshot.trainings.items():
            if name in owners or any(run in owners for run in training.runs):
                began = min((x.first_time for x in training.history.writers), default=0)
                label = Label(content=hparams.start_record(training.hparams, began))
                found[encodable(name)] = {hparams.TAG: listing(provider.TensorTimeSeries, label)}
        return found

    def _series(self, plugin: str, runs: Any, tags: Any) -> Iterator[Found]:
        """Yield real runs' series, but no `add_hparams` folder's, whose scores are their run's."""
        parts = self.logs.snapshot.parts
        for found in super()._series(plugin, runs, tags):
            part = parts.get(posixpath.normpath(found.run))
            if isinstance(found.served, ServedRun) and not (part and part.holds_scores):
                yield found

    def _shows_scores(self, runs: Any, tags: Any) -> bool:
        return True

    def _data(self, points: Series) -> list[Any]:
        """Clip the steps, since the table holds a step in 32 bits and does not show it."""
        return super()._data(changed(points, steps=points.steps.clip(-_INT32, _INT32)))


class ProjectorProvider(Provider):
    """Lists runs for the projector, which takes each name for a folder and reads it itself."""

    def list_runs(self, ctx: Any = None, *, experiment_id: str) -> list[Any]:
        runs = {name: x.all_embeddings for name, x in self.logs.folder_runs.items()}
        listed = [(name, x.tag, x.step) for name, embeddings in runs.items() for x in embeddings]
        # It reads the configs again only when the names of the runs change.
        names = [*filter(runs.get, runs), f"~{EMBEDDING}{hash(tuple(listed))}"]
        return [provider.Run(name, name, None) for name in names]
