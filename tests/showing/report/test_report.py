import gzip
import math
import re

import numpy as np
import pytest

import eventio
from eventio import SummaryWriter
from eventio.showing.report import drawing
from tests.showing.report.pages import Page

pytest.importorskip("plotly")


def write(folder, curves, hparams=None, **options):
    with SummaryWriter(folder, **options) as writer:
        if hparams:
            writer.add_hparams(hparams)
        for tag, values in curves.items():
            writer.add_series(tag, values, double_precision=True)


def noise(size, seed=0):
    return np.random.default_rng(seed).normal(1, 0.01, size)


def test_the_table_has_what_differs_and_best_and_last_values(tmp_path):
    for name, lr in (("a", 0.1), ("b", 1e-5)):
        curves = {"val/loss": [3, lr, 2], "val/acc": [0.25, 0.75, 0.5], "tokens": [1, 2, 2**24 + 1]}
        write(tmp_path / name, curves, {"lr": lr, "depth": 4})
    assert Page(eventio.report(tmp_path)).table["b"] == {
        "lr": "1e-05",
        "val/acc highest": "0.7500",
        "val/acc last": "0.5000",
        "val/loss lowest": "1.000e-05",
        "val/loss last": "2",
        "tokens last": "16,777,217",
    }
    table = Page(eventio.report(tmp_path, minimize="tokens", where={"lr": 0.1})).table
    assert list(table) == ["a"]
    assert next(iter(table["a"].items())) == ("tokens lowest", "1")


@pytest.mark.parametrize(
    "values", [[0.5, 0.25], [1e-60, 2e-60], [1e200, 1], [1e9 + 1, 1e9 + 2], [math.nan, math.inf]]
)
def test_no_number_is_lost_to_float32(tmp_path, values):
    with SummaryWriter(tmp_path / "run") as writer:
        writer.add_series("y", values, [7, 2**40 + 1], double_precision=True)
    line = Page(eventio.report(tmp_path)).line("y", "run")
    np.testing.assert_array_equal([line["x"], line["y"]], [[7, 2**40 + 1], values])


def test_spikes_stay_and_smoothing_comes_before_thinning(tmp_path):
    values, spikes = noise(100_000), np.arange(500, 100_000, 1000)
    values[spikes] = 3
    write(tmp_path / "run", {"y": values})
    report = eventio.report(tmp_path, smooth=0.99)
    raw, smooth = (Page(report).line("y", "run", faint) for faint in (True, False))
    assert len(raw["x"]) < 5000
    assert raw["x"][raw["y"] == 3].tolist() == spikes.tolist()
    whole = eventio.load_scalars(tmp_path)["run", "y"].smooth(0.99).values
    np.testing.assert_allclose(smooth["y"], whole[smooth["x"].astype(int)], rtol=1e-6)
    assert any("of 100,000 points" in note for note in report.notes)


@pytest.mark.parametrize("x", ["step", "time"])
def test_many_curves_share_the_budget_and_keep_their_spikes(tmp_path, monkeypatch, x):
    monkeypatch.setattr(drawing, "_MOST_BYTES", 40_000)
    with SummaryWriter(tmp_path / "run") as writer:
        for n in range(50):
            values = np.where(np.arange(5000) == 99 + n, 9, noise(5000, n))
            writer.add_series(f"y{n}", values, None, 1.7e9 + noise(5000, n).cumsum())
    report = eventio.report(tmp_path, x=x)
    assert len(report.html.partition('id="numbers"')[2].partition("<")[0]) < 40_100
    page = Page(report)
    assert [page.line(f"y{n}", "run")["y"].max() for n in range(50)] == [9] * 50


def test_groups_are_as_on_plot(sweep):
    page = Page(eventio.report(sweep, by="lr", band="minmax", smooth=0.5, tags="val/*"))
    result = eventio.load_scalars(sweep).smooth(0.5).reduce("lr")["lr=0.05", "val/loss"]
    line = page.line("val/loss", "lr=0.05")
    assert list(page.charts) == ["val/loss"]
    np.testing.assert_allclose(
        [line["y"], *line["bands"][0]], [result.mean, result.min, result.max], rtol=1e-6
    )
    colours = {label: colour for label, colour, *_ in page.keys}
    assert colours["lr=0.05"] == colours["lr0.05/seed3"] != colours["lr=0.01"]


@pytest.mark.parametrize("x", ["step", "time"])
def test_a_group_that_needs_aligning_keeps_a_spike(tmp_path, x):
    for seed in range(2):
        values, steps = noise(3000, seed), np.arange(3000) * 2 + seed
        values[1234] += 100 * seed
        with SummaryWriter(tmp_path / str(seed)) as writer:
            writer.add_series("y", values, steps, 1.7e9 + steps * (1 + seed / 100))
    line = Page(eventio.report(tmp_path, band="minmax", x=x)).line("y", "all")
    assert (round(np.nanmax(line["y"])), round(np.nanmax(line["bands"][0][1]))) == (51, 101)


def test_a_restart_and_a_finding_are_marked_along_another_tag(tmp_path):
    write(tmp_path / "run", {"loss": noise(10), "tokens": np.arange(10) * 100})
    with SummaryWriter(tmp_path / "run", purge_step=6) as writer:
        writer.log({"loss": 1, "tokens": 600}, 6)
        writer.log({"loss": math.nan, "tokens": 700}, 7)
    write(tmp_path / "other", {"loss": [1, 2]})
    with pytest.warns(eventio.EventIOWarning, match="without the tag"):
        report = eventio.report(tmp_path, x="tokens", tags="loss")
    page = Page(report)
    assert page.line("loss", "run")["marks"] == [
        [600, "restart", 1, None],
        [700, "non-finite", 1, 0],
    ]
    assert list(page.charts) == ["loss"]
    assert 'href="#chart-0"' in page.body
    assert any("No chart shows 'other'" in note for note in report.notes)


def test_histograms_are_quantile_bands(tmp_path):
    with SummaryWriter(tmp_path / "run") as writer:
        writer.add_histogram("w", np.linspace(0, 100, 10_001), 3, bins=100)
    line = Page(eventio.report(tmp_path)).line("w", "run")
    np.testing.assert_allclose(np.ravel(line["bands"]), [0, 100, 5, 95, 25, 75], atol=0.1)


def test_media_is_thinned_to_the_same_steps_and_says_so(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 255, (3, 50, 50), np.uint8)  # 10 kB in the page
    for run, steps in (("a", 65), ("b", 65), ("c", 20)):
        with SummaryWriter(tmp_path / run) as writer:
            for step in range(steps):
                writer.add_image("picture", pixels, step)
                writer.add_text("words", "few", step)
    (log,) = (tmp_path / "b").iterdir()
    log.write_bytes(gzip.compress(log.read_bytes()))
    report = eventio.report(tmp_path, media_mb=0.16)
    page = Page(report)
    assert page.steps("picture") == [[0, 16, 32, 48, 64], [0, 16, 32, 48, 64], [0, 16, 19]]
    assert len(page.steps("words")[0]) == 65
    assert "137 of 150 images." in report.notes[0]
    assert Page(eventio.report(tmp_path, media_mb=0)).steps("picture") == [[], [], []]
    assert eventio.report(tmp_path).notes == []


def test_thinned_media_keeps_the_steps_that_runs_share(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 255, (3, 50, 50), np.uint8)
    for run, every in ("a", 7), ("b", 10):
        with SummaryWriter(tmp_path / run) as writer:
            for step in range(0, 400, every):
                writer.add_image("picture", pixels, step)
    a, b = Page(eventio.report(tmp_path, media_mb=0.15)).steps("picture")
    assert set(a) & set(b) == set(range(0, 400, 70))


def test_the_main_metrics_lead_and_the_best_run_comes_first(tmp_path):
    for name, loss in {"a": 2, "b": 1, "lost": math.nan, "c": 3}.items():
        curves = {f"val/{x}/class_{n}": [0, 1] for x in ("acc", "iou") for n in range(9)}
        curves |= {"val/loss": [4, loss], "val/accuracy": [0, 1], "train/loss": [0.5, 0.1]}
        write(
            tmp_path / name,
            curves,
            {"lr": float(np.float32(0.001)), "wd": 0.1 + 0.2 * ord(name[0])},
        )
    report = eventio.report(tmp_path, minimize="val/loss")
    table = Page(report).table
    assert list(table) == ["b", "a", "c", "lost"]
    tags = list(dict.fromkeys(x.split()[0] for x in table["a"]))
    assert (tags[:4], table["a"]["wd"]) == (
        ["wd", "val/loss", "val/accuracy", "train/loss"],
        "19.5",
    )
    assert ">0.001</dd>" in report.html
    assert any("leaves out 15 tags" in note for note in report.notes)


def test_a_scatter_for_each_setting_by_rank_correlation(tmp_path):
    random = np.random.default_rng(0)
    for trial in range(30):
        lr, noisy, big = 10 ** random.uniform(-5, -1), random.uniform(), trial % 2
        settings = {"a": noisy, "lr": lr, "model": ["s", "l"][big], "out": f"x{trial}", "same": 1}
        write(tmp_path / f"trial{trial}", {"val/loss": [19, 9 + np.log10(lr) + 2 * big]}, settings)
    page = Page(eventio.report(tmp_path))
    assert re.findall('data-setting="(.*?)"', page.body) == ["lr", "model", "a"]


def test_the_command_lists_what_it_hid_or_keeps_it(tmp_path, cli):
    write(tmp_path / "run", {"loss": [1]}, {"wandb": {"key": (secret := "9f8b6c1d" * 5)}})
    output = tmp_path / "page.html"
    error = cli("report", tmp_path / "run", "-o", output)[2]
    assert "'wandb/key'" in error and secret not in error + output.read_text(encoding="utf-8")
    cli("report", tmp_path / "run", "-o", output, "--no-redact")
    assert secret in output.read_text(encoding="utf-8")


def test_no_credential_and_no_absolute_path(tmp_path):
    hparams = {"out": str(tmp_path / "out"), "api_key": "open-sesame", "data": "s3://me:pw9@b/x"}
    with SummaryWriter(tmp_path / "run") as writer:
        writer.add_hparams(hparams)
        writer.add_text("config", str(hparams))
        writer.add_scalar("loss", 1, 0)
    (log,) = (tmp_path / "run").iterdir()
    log.write_bytes(log.read_bytes() + b"not a record" * 9 + log.read_bytes())
    for by in (None, "out", "api_key"):
        report = eventio.report([tmp_path / "run", log], by=by, on_damage="ignore")
        page = Page(report)
        for secret in (str(tmp_path), "open-sesame", "pw9", log.name):
            assert secret not in page.body + str(page.keys)
    assert "is damaged" in report.notes[0]


def test_paths_with_no_common_parent_are_not_spelled_out(tmp_path):
    pytest.importorskip("fsspec")
    write(tmp_path / "local/run", {"y": [1]})
    write(f"memory://{tmp_path.name[::-1]}/run", {"y": [2]})
    page = Page(eventio.report([tmp_path / "local", f"memory://{tmp_path.name[::-1]}"]))
    assert 'title="…/local/run"' in page.body
    assert tmp_path.name not in page.body + str(page.keys)


def test_the_command(sweep, cli, tmp_path):
    output = tmp_path / "page.html"
    code, out, err = cli("report", sweep, "-o", output, "--by", "lr", "--title", "A <b>")
    assert (code, "MB" in out, "Restarts replaced" in err) == (0, True, True)
    assert "<h1>A &lt;b&gt;</h1>" in output.read_text(encoding="utf-8")
    for arguments, words in [
        ([sweep, "-o", tmp_path / "page.pdf"], "use .html"),
        ([sweep, "-o", output, "--band", "wide"], "no band 'wide'"),
        ([sweep, "-o", output, "--where", "lr=7"], "no run"),
        ([tmp_path, "-o", output], "no logs"),
    ]:
        code, _, err = cli("report", *arguments)
        assert code and words in err
    assert [x.name for x in tmp_path.iterdir()] == ["page.html"]


def test_every_public_log(shared):
    for folder in filter(lambda x: x.is_dir(), (shared / "corpus").iterdir()):
        logs = eventio.Logs(folder, on_damage="ignore", resume="all")
        if not any(run.tags for run in logs.values()):
            with pytest.raises(eventio.InputError, match="can be read"):
                eventio.report(logs)
            continue
        page = Page(eventio.report(logs, media_mb=1))
        assert len(page.charts) >= len(logs.scalars().tags), folder.name
