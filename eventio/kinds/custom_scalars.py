"""The layout of the Custom Scalars dashboard."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from eventio.errors import InputError
from eventio.kinds.base import Value
from eventio.kinds.entry import Entry
from eventio.kinds.tensor_proto import blob, decode_blob, tensor_fields
from eventio.limits import Limits
from eventio.pickling import public
from eventio.proto.plugins_pb2 import ChartLayout
from eventio.text import describe, encodable

TAG = "custom_scalars__config__"
Layout = dict[str, dict[str, list[Any]]]


@public
@dataclass(slots=True, eq=False, repr=False)
class CustomScalars(Value):
    """The charts of the Custom Scalars dashboard.

    `layout` is {category: {title: ["Multiline" or "Margin", tags]}}, as the writer takes it.
    """

    kind = "custom_scalars"

    layout: Layout

    def _brief(self) -> str:
        return ", ".join(f"{name}/{title}" for name in self.layout for title in self.layout[name])


def merge(earlier: Layout, layout: Any) -> Layout:
    """Return `earlier` with the charts of `layout` added.

    TensorBoard shows only a run's last layout, so each must repeat the charts before it.
    """
    merged = {category: dict(charts) for category, charts in earlier.items()}
    if not isinstance(layout, Mapping) or not all(isinstance(x, Mapping) for x in layout.values()):
        raise InputError(f"a layout is {{category: {{title: chart}}}}, not {describe(layout)}")
    for category, charts in layout.items():
        for title, chart in charts.items():
            merged.setdefault(encodable(category), {})[encodable(title)] = _check_chart(chart)
    return merged


def _check_chart(chart: Any) -> list[Any]:
    try:
        style, tags = chart[0], [chart[1]] if isinstance(chart[1], str) else list(chart[1])
    except (TypeError, LookupError):
        raise InputError(
            f"a chart is ['Multiline', tags] or ['Margin', tags], not {describe(chart)}"
        ) from None
    margin = str(style).lower() == "margin"
    if margin and (not tags or len(tags) % 3):
        raise InputError(f"a margin chart takes the tags [value, lower, upper], not {tags}")
    return ["Margin" if margin else "Multiline", [encodable(tag) for tag in tags]]


def encode(layout: Layout) -> bytes:
    return tensor_fields(blob(serialise(layout)), "custom_scalars")


def serialise(layout: Layout) -> bytes:
    message = ChartLayout()
    for name, charts in layout.items():
        category = message.category.add(title=name)
        for title, (style, tags) in charts.items():
            chart = category.chart.add(title=title)
            if style == "Multiline":
                chart.multiline.tag.extend(tags)
                continue
            for value, lower, upper in zip(tags[::3], tags[1::3], tags[2::3], strict=True):
                chart.margin.series.add(value=value, lower=lower, upper=upper)
    return message.SerializeToString()


def decode(entry: Entry, limits: Limits) -> Iterator[CustomScalars]:
    layout: Layout = {}
    for category in ChartLayout.FromString(decode_blob(entry.source.tensor, limits)).category:
        charts = layout.setdefault(category.title, {})
        for chart in category.chart:
            bands = [tag for x in chart.margin.series for tag in (x.value, x.lower, x.upper)]
            charts[chart.title] = (
                ["Margin", bands] if bands else ["Multiline", chart.multiline.tag[:]]
            )
    yield CustomScalars(*entry.where, layout)
