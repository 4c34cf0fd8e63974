"""Figures, by what their artists hold."""

import io
import itertools
import json
import math
import re
import warnings

import numpy as np
import pytest
from hypothesis import given, strategies as st

import eventio
from eventio import SummaryWriter
from eventio.showing.labels import short_labels
from tests.support import cases, table_of

matplotlib = pytest.importorskip("matplotlib.figure")
NAN = math.nan


def legend_of(figure):
    legend = figure.axes[0].get_legend() or figure.legends[0]
    return legend.get_title().get_text(), [text.get_text() for text in legend.get_texts()]


def band_height(figure):
    y = figure.axes[0].collections[0].get_paths()[0].vertices[:, 1]
    return y.min(), y.max()


@pytest.mark.parametrize(
    ("band", "caption", "edges"),
    [
        ("std", "standard deviation", (3 - 7**0.5, 3 + 7**0.5)),
        ("sem", "standard error", (3 - (7 / 3) ** 0.5, 3 + (7 / 3) ** 0.5)),
        ("ci95", "95% interval", (-3.5724, 9.5724)),
        ("iqr", "median, interquartile", (1.5, 4)),
        ("minmax", "lowest to highest", (1, 6)),
    ],
)
def test_bands_say_what_they_are(band, caption, edges):
    table = table_of(**{f"run{y}": ([y, y], [0, 1]) for y in (1, 2, 6)})
    for figure in (table.plot(band=band), table.reduce().plot("y", band=band)):
        assert band_height(figure) == pytest.approx(edges, abs=1e-4)
        assert (caption in legend_of(figure)[0], legend_of(figure)[1]) == (True, ["all (3 runs)"])


def test_plots_align_by_themselves_and_say_so():
    table = table_of(low=([0] * 50, range(0, 100, 2)), high=([100] * 50, range(1, 100, 2)))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        reduction = table.reduce()
    for plot in (reduction.plot, lambda: table.plot(band="std")):
        with pytest.warns(eventio.AlignmentWarning, match="interpolated"):
            figure = plot()
        assert set(figure.axes[0].lines[0].get_ydata()) == {50}
        assert "interpolated" in legend_of(figure)[0]


def test_each_run_is_smoothed_first():
    rng = np.random.default_rng(0)
    table = table_of(**{str(n): (rng.normal(size=2000), range(2000)) for n in range(5)})
    expected = table.smooth(0.99).reduce()["all", "y"]
    edges = (expected.mean - expected.std).min(), (expected.mean + expected.std).max()
    assert band_height(table.plot(band="std", smooth=0.99)) == pytest.approx(edges)


def test_where_the_count_falls():
    runs = {"good": [1, 2, 3, 4], "x": [3, 4, 5, NAN], "y": [5, 6, NAN, NAN]}
    table = table_of(**{name: (values, range(4)) for name, values in runs.items()})
    for plot in (table.reduce().plot, lambda: table.plot(band="std")):
        with pytest.warns(eventio.DivergenceWarning, match="'x'.*'y'"):
            (axes,) = plot().axes
        assert [(x.get_text(), x.xy[0]) for x in axes.texts] == [("2 of 3", 2), ("1 of 3", 3)]
        np.testing.assert_array_equal(axes.lines[0].get_ydata(), [3, 4, NAN, NAN])


def test_long_lines_keep_their_breaks_and_zoom_to_their_points():
    values = np.sin(np.arange(100_000.0))
    values[50_001] = NAN
    table = table_of(a=(values, range(100_000)))
    with pytest.warns(eventio.EventIOWarning, match="1 point not drawn"):
        whole, part = (table.plot(xlim=x).axes[0].lines[0] for x in (None, (10, 20)))
    assert whole.get_xdata()[np.isnan(whole.get_ydata())].tolist() == [50_001]
    assert part.get_xdata().tolist() == list(range(9, 22))


def test_the_callers_axes_and_the_style():
    table = table_of(**{"_$a$": {"train": ([3, 1, 2], [1, 2, 3]), "val": ([4, 5], [1, 3])}})
    figure = matplotlib.Figure()
    axes = figure.subplots(2)[0]
    options = {"log_x": True, "ylim": (0, 9), "title": "T", "xlabel": "X", "minimize": "train"}
    assert table.plot(ax=axes, **options) is figure
    assert legend_of(figure)[1] == ["_$a$: train", "_$a$: val"]
    assert not axes.get_legend().get_texts()[0].get_parse_math()
    assert (axes.get_xscale(), axes.get_ylim(), axes.get_title()) == ("log", (0, 9), "T")
    assert [(x.get_text(), x.xy) for x in axes.texts] == [("1", (2, 1))]
    assert len(table.plot(size=(8, 3)).axes) == 2
    with pytest.raises(TypeError, match="did you mean 'log_y'"):
        table.plot(logy=True)


@pytest.mark.parametrize("width", cases([2.5], [6.4]))
@pytest.mark.parametrize("steps", [[0, 3], [0, 875_000], [10**9, 10**9 + 7], [0, 3 * 10**12]])
def test_step_labels_are_exact_and_apart(steps, width):
    figure = table_of(a=([0, 1], steps)).plot(size=(width, 2))
    figure.savefig(io.BytesIO())
    (axes,) = figure.axes
    low, high = axes.get_xlim()
    labels = [x for x in axes.get_xticklabels() if low <= x.get_position()[0] <= high]
    boxes = [label.get_window_extent() for label in labels]
    assert labels
    assert all(a.x1 < b.x0 for a, b in itertools.pairwise(boxes))
    units = str.maketrans({"k": "e3", "M": "e6", "G": "e9", "T": "e12", ",": ""})
    assert [float(x.get_text().translate(units)) for x in labels] == [
        x.get_position()[0] for x in labels
    ]


def test_a_lone_run_truetype_and_the_command(tmp_path, cli):
    with SummaryWriter(tmp_path / "baseline") as writer:
        writer.add_series("loss", [2, 1])
    table = eventio.load_scalars(tmp_path / "baseline")
    for figure in (table.plot(), table[".", "loss"].smooth().plot(x="time")):
        assert legend_of(figure)[1] == ["baseline"]
        figure.savefig(pdf := io.BytesIO(), format="pdf")
        assert (b"/FontFile2" in pdf.getvalue(), b"/Type3" in pdf.getvalue()) == (True, False)
    table.plot(
        output=tmp_path / "call.png", title="T", size=(4, 3), minimize="loss", xlim=(0, None)
    )
    flags = ["--title=T", "--size=4x3", "--min=loss", "--xlim=0:", "-o", tmp_path / "command.png"]
    assert cli("plot", tmp_path / "baseline", *flags) == (0, "", "")
    assert (tmp_path / "call.png").read_bytes() == (tmp_path / "command.png").read_bytes()


def test_histograms_as_quantile_bands(writer, tmp_path, cli):
    for step in range(3):
        writer.add_histogram("weights", np.linspace(-1, 1, 1001) * (step + 1), step, bins=100)
    (axes,) = eventio.load_histograms(tmp_path).plot("weights").axes
    tops = [x.get_paths()[0].vertices[:, 1].max() for x in axes.collections]
    assert tops == pytest.approx([3, 2.7, 1.5], abs=0.02)
    pytest.importorskip("plotext")
    code, out, error = cli("plot", tmp_path, "--tag", "weights")
    assert (code, "median" in out, error) == (0, True, "")


def test_the_commands_choose_runs(sweep, cli, tmp_path):
    def rows(*flags):
        return json.loads(cli("compare", sweep, "--json", *flags)[1])

    assert [x["seed"] for x in rows("--where=lr=1e-2", "--where=seed>2")] == [3, 4]
    assert len(rows("--where=seed=0", "--where=seed=1", "--where=lr!=0.01")) == 2
    ranked = rows("--sort=val/loss")
    assert rows("--tag=train/*", "--sort=val/loss", "--top=2") == [
        {key: x for key, x in row.items() if "val" not in key} for row in ranked[:2]
    ]
    assert [x["group"] for x in rows("--by=lr", "--min=val/loss", "--top=1")] == ["lr=0.05"]
    assert cli("compare", sweep, "--by=lr", "--min=val/loss", "-o", tmp_path / "t.tex")[0] == 0
    assert (tmp_path / "t.tex").read_text().count("textbf") == 2  # neither is clearly worse
    flags = [
        "--tag=train/*",
        "--min=val/loss",
        "--top=3",
        "--grid=0,50",
        "--stat=sem",
        "--band=iqr",
    ]
    assert cli("reduce", sweep, *flags, "-o", tmp_path / "out")[0] == 0
    reduced = eventio.load_scalars(tmp_path / "out")
    assert reduced["all/sem", "train/loss"].steps.tolist() == [0, 50]
    for flag, message in {
        "--where=lr=7": "0.01 or 0.05",
        "--top=2": "--min",
        "--x=a": "no tag",
    }.items():
        code, _, error = cli("plot", sweep, flag)
        assert (code, message in error) == (2, True)


def test_a_band_below_a_log_scale_is_not_narrowed():
    table = table_of(a=([1, 1], [0, 1]), b=([2, 2], [0, 1]), c=([9, 9], [0, 1]))
    (axes,) = table.plot(band="std", log_y=True).axes
    edges = axes.collections[0].get_paths()[0].vertices[:, 1]
    assert (edges.min(), edges.max()) == pytest.approx((4 - 19**0.5, 4 + 19**0.5))
    assert 0.1 < axes.get_ylim()[0] < 4


def test_counts_that_fall_close_together_get_one_label():
    table = table_of(**{str(n): ([1] * n, range(n)) for n in (80, 81, 100)})
    assert [x.get_text() for x in table.plot(band="std").axes[0].texts] == ["1 of 3"]


@pytest.mark.parametrize("tags", [None, "val/acc"])
@pytest.mark.parametrize("by", ["lr", re.compile("(g)/")])
def test_seeds_that_died_before_a_tag(tmp_path, tags, by):
    for seed in range(5):
        with SummaryWriter(tmp_path / f"g/{seed}") as writer:
            if by == "lr":
                writer.add_hparams({"lr": 1})
            writer.add_series("loss", [2, 1])
            if seed < 2:
                writer.add_series("val/acc", [0.1, seed])
    table = eventio.load_scalars(tmp_path, tags=tags)
    figure = table.plot("val/acc", by=by)
    assert legend_of(figure)[1][0].endswith(" (2 of 5 runs)")
    assert [x.get_text() for x in figure.axes[0].texts] == ["2 of 5"]
    assert legend_of(table.select(runs="g/[01]").plot("val/acc", by=by))[1][0].endswith("(2 runs)")
    if not tags:
        assert legend_of(table.plot(by=by))[1][0].endswith(" (5 runs, 2 of 5 in val/acc)")


def test_a_legend_of_many_long_names():
    names = [
        f"whisper-finetuning/large-v{v}_WeightDecay-{wd}_Augmented_Combined-Data_seed_{n}_date-14-07"
        for v in (2, 3)
        for wd in (0.05, 0.1, 3e-05)
        for n in range(8)
    ]
    figure = table_of(**dict.fromkeys(names, ([2, 1], [0, 1]))).plot()
    title, labels = legend_of(figure)
    assert (len(set(labels)), labels[0]) == (48, "v2_WeightDecay-3e-05…seed_0")
    assert "whisper" in title and figure.axes[0].get_lines()[0].get_label() in names
    figure.draw_without_rendering()
    legend, chart = figure.legends[0].get_window_extent(), figure.axes[0].get_window_extent()
    assert not legend.overlaps(chart) and chart.height > 3 * figure.dpi and legend.x0 >= 0


@given(st.lists(st.text("ab1_/-#… 2", max_size=90), unique=True, max_size=30))
def test_labels_are_short_and_distinct(names):
    labels = short_labels(names)
    assert len(set(labels.values())) == len(names)
    assert all(len(label) <= 40 for label in labels.values())


def test_a_result_against_a_setting(tmp_path, cli):
    rates = [1e-4, 1e-3, 1e-2, 0.1, 1]
    for number, lr in enumerate(rates):
        with SummaryWriter(tmp_path / f"runs/trial{number}") as writer:
            writer.add_hparams({"lr": lr, "depth": number + 1, "opt": ["sgd", "adam"][number % 2]})
            writer.add_series("val/loss", [9, [3, 2, 1, 2, NAN][number], 4 if lr < 1 else NAN])
            writer.add_series("lr", [lr] * 3)
    comparison = eventio.load_scalars(tmp_path / "runs").compare(minimize="val/loss")
    (axes,) = comparison.plot(x="lr", y="val/loss").axes
    assert axes.collections[0].get_offsets().tolist() == [[1e-4, 3], [1e-3, 2], [1e-2, 1], [0.1, 2]]
    assert (axes.get_xscale(), axes.get_ylabel()) == ("log", "val/loss (lowest)")
    assert "diverged" in axes.get_title() and axes.texts[0].get_text() == "trial2: 1"
    assert comparison.plot("depth", "val/loss").axes[0].get_xscale() == "linear"
    ticks = comparison.plot("opt", "val/loss").axes[0].get_xticklabels()
    assert [x.get_text() for x in ticks] == ["adam", "sgd"]
    with pytest.raises(eventio.UnknownNameError, match="depth"):
        comparison.plot("dept", "val/loss")

    pytest.importorskip("plotext")
    for more in [], ["--tag", "val/loss"], ["--x", "opt", "--tag", "val/*"]:
        code, out, error = cli("plot", tmp_path / "runs", "--x", "lr", *more)
        assert (code, error, out.count("×"), "val/loss (last)" in out) == (0, "", 2, True)
    assert cli("plot", tmp_path / "runs", "--x", "lr", "-o", tmp_path / "search.png")[0] == 0


@pytest.fixture
def decays(tmp_path):
    for number, decay in enumerate([0, 1e-4, 1e-2, 1] * 2):
        with SummaryWriter(tmp_path / str(number)) as writer:
            writer.add_hparams({"decay": decay, "shift": number - 1})
            writer.add_series("loss", [9, 1 + number % 4])
            if decay < 1:
                writer.add_series("val/acc", [0.1, 0.5])
    return eventio.load_scalars(tmp_path)


def test_a_group_with_no_line_is_named(decays):
    (axes,) = decays.plot("val/acc", by="decay").axes
    legend = axes.get_legend() or axes.figure.legends[0]
    assert "val/acc: 0 of 2 runs of decay=1" in legend.get_title().get_text()


def test_zero_has_a_place_in_a_scatter_or_is_told_of(decays):
    (axes,) = decays.compare().plot("decay", "loss", log_x=True).axes
    assert [x.get_text() for x in axes.get_xticklabels()] == ["0", "0.0001", "0.01", "1"]
    assert (axes.get_xscale(), axes.get_title()) == ("linear", "rank correlation 1.00")
    (axes,) = decays.compare().plot("shift", "loss", log_x=True).axes
    assert "2 not shown on a log axis" in axes.get_title()
    with pytest.raises(eventio.UnknownNameError, match="group by it too"):
        decays.compare(by="decay").plot("shift", "loss")
