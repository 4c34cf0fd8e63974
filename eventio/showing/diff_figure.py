"""A diff as a picture: for each tag, the curves above and their difference below."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from eventio.arrays import HUGE, Array
from eventio.errors import InputError
from eventio.queries.diffing.pairs import in_order, paired
from eventio.queries.sampling import sample
from eventio.showing import figures
from eventio.showing.charts import Style
from eventio.showing.diff_panels import Panel
from eventio.storage import PathLike
from eventio.text import printable, shorten_name

_POINTS = 2000


def draw(panels: Sequence[Panel], output: PathLike | None) -> Any:
    if output is not None:
        figures.check_picture_name(output)
    if not panels:
        raise InputError("there is no curve to draw")
    size = max(4.6 * len(panels), 6.4), 5
    picture = figures.Figure(size, dpi=130, layout="constrained")
    grid = picture.subplots(2, len(panels), sharex="col", squeeze=False, height_ratios=[2, 1])
    for panel, (above, below) in zip(panels, grid.T, strict=True):
        _draw_curves(above, panel)
        _draw_difference(below, panel)
        for axes in above, below:
            if panel.step is not None:
                mark = axes.axvline(panel.step, color="C3", linestyle="--", linewidth=1)
                mark.set_label(f"they part at step {panel.step:,}")
            figures.label_axes(axes, "step" if axes is below else "", Style(), [], alone=True)
        above.set_title(
            shorten_name(printable(panel.title), 55), fontsize="medium", **figures.PLAIN_TEXT
        )
        for text in above.legend(fontsize="small").get_texts():
            text.update(figures.PLAIN_TEXT)
    return figures.written(picture, output)


def _draw_curves(axes: Any, panel: Panel) -> None:
    base_label, new_label = (shorten_name(printable(x), 40) for x in panel.labels)
    for number, series in enumerate(map(in_order, panel.base)):
        alpha, label = 1 if len(panel.base) == 1 else 0.45, None if number else base_label
        _line(axes, series.steps, series.values, color="C0", linewidth=2, alpha=alpha, label=label)
    if panel.new is not None:
        new = in_order(panel.new)
        _line(axes, new.steps, new.values, color="C1", linewidth=1, label=new_label)


def _draw_difference(axes: Any, panel: Panel) -> None:
    axes.axhline(0, color="grey", linewidth=0.8)
    axes.set_ylabel("difference")
    if panel.interval:
        (firsts, lasts, seeds, new), *bounds = panel.interval
        means, lows, highs = (x - seeds.mean(axis=0) for x in (new, *bounds))
        reach = np.nanmax(abs(np.concatenate([means, lows[lows > -HUGE], highs[highs < HUGE]])))
        for first, last, low, high in zip(firsts, lasts, lows, highs, strict=True):
            ends = max(low, -reach), min(high, reach)
            axes.fill_between([first, last], *ends, color="C0", alpha=0.25)
        axes.plot((firsts + lasts) / 2, means, "o", color="C1")
        axes.set_ylabel("mean less the seeds'")
    elif panel.new is not None and panel.base:
        pairs = paired(panel.base[0], panel.new)
        with np.errstate(all="ignore"):
            _line(axes, pairs.steps, pairs.new - pairs.base, color="black", linewidth=1)


def _line(axes: Any, steps: Array, values: Array, **look: Any) -> None:
    rows = sample(values, _POINTS)
    shown = np.where(abs(values[rows]) < HUGE, values[rows], np.nan)
    axes.plot(steps[rows], shown, marker="." if len(rows) < 30 else None, **look)
