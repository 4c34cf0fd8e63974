"""`Comparison`: what `ScalarTable.compare` returns."""

from __future__ import annotations

from typing import Any

from eventio.api.tabular import Tabular
from eventio.pickling import Upgradable, public
from eventio.queries.comparison import Compared
from eventio.queries.frames import Columns, repeated
from eventio.showing.captions import captions_of
from eventio.storage import PathLike
from eventio.text import html_table

_ROWS_IN_NOTEBOOK = 100


@public
class Comparison(Upgradable, Compared, Tabular):
    """A table of results with a row for each training or group, as `ScalarTable.compare` returns
    it.

    `rows` has a dict for each training. Its keys are `columns`, with None for what it lacks.

    The columns are "run", the hyperparameters that differ, and "<tag>" and "<tag> step". For groups
    they are "group", its hyperparameters, "runs", and the mean "<tag>" with "<tag> std" and "<tag>
    count". If a group's trainings differ in other settings too, "mixed" names those. Where a cell
    could mislead, "<tag> note" says why. A baseline adds "<tag> diff", its 95% interval from "<tag>
    low" to "<tag> high", and "<tag> p".
    """

    def to_markdown(self, digits: int | None = None) -> str:
        """Return a Markdown table, with a caption that says what its cells and its bold type mean.

        `digits` is the number of decimals.
        """
        from eventio.showing import comparisons

        return comparisons.to_markdown(self, digits)

    def to_latex(self, digits: int | None = None) -> str:
        """Return the table of `to_markdown` as a LaTeX `tabular` that needs no package."""
        from eventio.showing import comparisons

        return comparisons.to_latex(self, digits)

    def to_csv(self) -> str:
        """Return the table as CSV text, with every column and every digit."""
        from eventio.showing.files import csv_lines

        return "".join(csv_lines(self._columns()))

    def plot(
        self, x: str, y: str, *, ax: Any = None, output: PathLike | None = None, **style: Any
    ) -> Any:
        """Draw the tag `y` against the setting `x`, a point for each row, and return the figure.

        An axis is logarithmic where that fits its values. The rest is as for `ScalarTable.plot`.
        """
        from eventio.showing import figures, scatter

        return figures.draw_scatter(scatter.of_comparison(self, x, y), ax, output, **style)

    def __str__(self) -> str:
        from eventio.showing import comparisons

        return comparisons.to_text(self)

    def _columns(self) -> Columns:
        return {name: repeated([row[name] for row in self.rows]) for name in self.columns}

    def __repr__(self) -> str:
        return f"Comparison({self._size()}, columns={self.columns})"

    def _repr_html_(self) -> str:
        rows = (row.values() for row in self.rows[:_ROWS_IN_NOTEBOOK])
        caption = " ".join(
            [f"{self._size()}.", *captions_of(self, has_bold=False, has_signs=False)]
        )
        return html_table(self.columns, rows, caption)

    def _size(self) -> str:
        return f"{len(self.rows):,} {'runs' if self.grouped_by is None else 'groups'}"
