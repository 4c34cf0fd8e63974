"""Each chart's lines, thinned until all of them together fit into a file that can be sent."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from eventio.arrays import Array
from eventio.queries.sampling import sample_band
from eventio.showing.charts import Line
from eventio.showing.report.packing import Packer

_MOST_POINTS, _FEWEST_POINTS = 2000, 8
_MOST_SPIKES = 2000


def choose_rows(lines: Sequence[Line], budget: float) -> list[Array]:
    """For each line. Spikes are the last to go, when the budget of values is short."""
    lengths = np.array([len(line.x) for line in lines], int)
    weights = np.array([1 + 2 * len(line.bands) for line in lines], int)
    count, spikes, excess = _MOST_POINTS, _MOST_SPIKES, 1.0
    while True:
        while count > _FEWEST_POINTS and weights @ _even_sizes(lengths, count) * excess > budget:
            count = count * 9 // 10
        chosen = [
            sample_band(x.y, x.bands[0] if x.bands else (), x.counts, count, spikes) for x in lines
        ]
        total = weights @ np.array(list(map(len, chosen)), int)
        if total <= 1.1 * budget or spikes <= _FEWEST_POINTS:
            return chosen
        excess = min(total / (weights @ _even_sizes(lengths, count)), 1.5 * excess)
        spikes = min(spikes // 4, 2 * count) or 1


def _even_sizes(lengths: Array, count: int) -> Array:
    return np.where(lengths <= 2 * count, lengths, count)


def packed(line: Line, rows: Array, packer: Packer) -> dict[str, Any]:
    """As `charts.js` takes it."""
    fields: dict[str, Any] = {"x": packer.add(line.x[rows]), "y": packer.add(line.y[rows])}
    if line.bands:
        fields["bands"] = [[packer.add(edge[rows]) for edge in band] for band in line.bands]
    if line.counts is not None:
        fields |= {"counts": packer.add(line.counts[rows]), "runs": line.runs}
    return fields | ({"diverged": True} if line.diverged else {})
