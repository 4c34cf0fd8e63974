"""A report's scatters: the main result against each setting that differs."""

from __future__ import annotations

import math
from typing import Any

from eventio.showing.report.contents import Chart
from eventio.showing.report.rows import Column
from eventio.showing.scatter import Scatter, scatter_of

KIND = "scatter"
MOST_SCATTERS = 24
_FEWEST_TRIALS = 3


def scatters_of(settings: list[Column], result: Column) -> list[Chart]:
    """Return a chart for each setting, those that go most with the result first.

    The columns have been scrubbed. A text that each training has its own of, such as a path, tells
    nothing.
    """
    scatters = []
    for setting in settings:
        trials = [
            (str(row), (x.text or None) if x.number is None else x.number, y.result, 0.0)
            for row, (x, y) in enumerate(zip(setting.entries, result.entries, strict=True))
        ]
        scatter = scatter_of(setting.name, f"{result.name} ({result.role})", result.sign, trials)
        values = len({point.x for point in scatter.points})
        if (
            len(scatter.points) >= _FEWEST_TRIALS
            and values > 1
            and (scatter.is_ordered or len(scatter.categories) < len(scatter.points))
        ):
            scatters.append(scatter)
    scatters.sort(key=lambda x: 0 if math.isnan(x.correlation) else -abs(x.correlation))
    return [Chart(KIND, x.x_label, x.x_label, x.captions, scatter=_as_data(x)) for x in scatters]


def _as_data(scatter: Scatter) -> dict[str, Any]:
    """Return a scatter as `charts.js` takes it. Each point is a row, an x and a y."""
    return {
        "points": [(int(point.name), point.x, point.y) for point in scatter.points],
        "categories": scatter.categories,
        "log": {"x": scatter.log_x, "y": scatter.log_y},
        "sign": scatter.sign,
    }
