"""Every number that a user gives is refused in a sentence, or gives a sensible result."""

import contextlib
import importlib.util
import inspect
import itertools
import math
import os
import re
import typing
import warnings

import numpy as np
import pytest

import eventio
from eventio import threads
from eventio.cli.app import app
from tests.support import scalar, write_log

WHOLE = [0, -1, 10**9, 2**63 - 1, 10**30, 10**400]
FRACTIONS = [math.nan, math.inf, 1e308, 1e-320]
# The options that are text with a number in it, by their placeholder in the help.
FORMS = {
    "A:B": ["0:{}", "-{0}:{0}"],
    "WxH": ["{0}x{0}"],
    "TIME": ["{}"],
    "N|A,B,...": ["{}", "0,{}"],
}
# With these, a command makes use of each of its numbers.
COMMANDS = {
    "compare": ["--min loss"],
    "export": ["-o OUT"],
    "plot": ["--min loss --by lr", "--min loss --by lr -o OUT.png"],
    "reduce": ["--min loss -o OUT"],
    "report": ["--by lr -o OUT.html"],
    "rewrite": ["-o OUT"],
    "view": ["--min loss --port 0"],
}
PACKAGES = {"plot": ["plotext", "matplotlib"], "report": ["plotly"], "view": ["tensorboard"]}


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")
    for number in range(2):
        with eventio.SummaryWriter(folder / str(number)) as writer:
            writer.add_hparams({"lr": number})
            writer.add_series("loss", [*1 / np.arange(1, 90), 99, *[0.01] * 10])
            writer.add_series("val/loss", np.arange(20) + number, range(0, 100, 5))
            writer.add_series("grad_norm", [0] + [1] * 98 + [1e9])
            writer.add_histogram("weights", [1, 2], 0)
            writer.add_graph(eventio.Graph([eventio.Node("a", "Op")]))
    return folder


def numeric_options():
    """Each option that holds a number. One that commands share is tried in the first of them."""
    seen = set()
    for command in app.registered_commands:
        parameters = inspect.signature(command.callback, eval_str=True).parameters
        for name, parameter in parameters.items():
            kind, info = typing.get_args(parameter.annotation)
            kinds = {kind, *typing.get_args(kind)}
            if not (kinds & {int, float} or info.metavar in FORMS):
                continue
            is_for_reading = name in ("jobs", "max_record_bytes", "max_expansion", "steps")
            if not (is_for_reading and name in seen):
                values = WHOLE if int in kinds else WHOLE + FRACTIONS
                forms = FORMS.get(info.metavar, ["{}"])
                texts = [form.format(x) for form in forms for x in [*values, "9" * 5000]]
                case = command.callback.__name__, f"--{name.replace('_', '-')}"
                label = " ".join(case)
                yield pytest.param(*case, texts, id=label, marks=pytest.mark.full)
                yield pytest.param(*case, texts[::9], id=f"{label}, a share")
            seen.add(name)


@pytest.mark.parametrize(("command", "option", "texts"), list(numeric_options()))
def test_every_numeric_option(cli, logs, tmp_path, monkeypatch, command, option, texts):
    for package in PACKAGES.get(command, ()):
        pytest.importorskip(package)
    monkeypatch.setattr("eventio.cli.show._keep_telling", lambda logs: None)
    monkeypatch.setattr("eventio.cli.show.do_without_tensorflow", lambda: None)
    monkeypatch.chdir(tmp_path)
    path, variants = logs, COMMANDS.get(command, [""])
    if command == "memory":
        (path := tmp_path / "memory.log").write_text("__LOG_MEMORY__ MemoryLogStep { step_id: 1 }")
    if option not in ("--xlim", "--ylim", "--size"):  # a picture takes a while
        variants = variants[:1]
    for number, (text, variant) in enumerate(itertools.product(texts, variants)):
        more = variant.replace("OUT", str(number)).split()
        code, out, err = cli(command, path, *more, f"{option}={text}")
        assert code in (0, 2) and len(out) < 20_000, (text, err)
        assert not re.search("Traceback|encountered in|No such option", err), (text, err)


def calls(logs):
    """A call for each number in the Python API."""
    table = eventio.load_scalars(logs)
    series, statistics = table["0", "loss"], table.reduce()["all", "loss"]
    yield from {
        "thin": series.thin,
        "smooth": table.smooth,
        "top": lambda x: table.select(top=x, minimize="loss"),
        "grid": lambda x: table.reduce(grid=x),
        "positions": lambda x: table.reduce(grid=[-1, x]),
        "last": lambda x: table.compare(last=x),
        "markdown": table.compare().to_markdown,
        "latex": table.compare().to_latex,
        "quantile": statistics.quantile,
        "interval": statistics.interval,
        "quantiles": lambda x: eventio.load_histograms(logs, quantiles=[x]).to_arrow,
        "graphs": lambda x: eventio.summarize_graphs(logs, top=x),
        "stale": lambda x: eventio.status(logs, stale=x),
        "total": lambda x: eventio.status(logs, total=x),
        "rewrite": lambda x: eventio.rewrite(logs, "new", thin=x, dry_run=True),
        "shift": lambda x: eventio.rewrite(logs, "new", shift_steps=x, dry_run=True),
        "record_bytes": lambda x: eventio.check(logs, limits=eventio.Limits(record_bytes=x)),
        "expansion": lambda x: eventio.check(logs, limits=eventio.Limits(expansion=x)),
    }.items()
    for name in set(inspect.signature(eventio.Rules).parameters) - {"losses", "ignore"}:
        yield name, lambda x, name=name: eventio.status(logs, rules=eventio.Rules(**{name: x}))
    if importlib.util.find_spec("matplotlib"):
        yield "size", lambda x: series.plot(size=(x, x))
        yield "ylim", lambda x: series.plot(ylim=(-2, x))
    if importlib.util.find_spec("tensorboard"):
        yield "port", lambda x: eventio.view(logs, port=x).close()
        yield "points", lambda x: eventio.view(logs, points=x).close()
        with eventio.view(logs) as viewer:
            yield "timeout", viewer.wait_until_loaded


def writing_calls(writer, folder):
    image, boxes = np.zeros((3, 8, 8)), np.array([[0, 0, 4, 4]])
    yield from {
        "purge_step": lambda x: eventio.SummaryWriter(folder, purge_step=x).close(),
        "flush_secs": lambda x: eventio.SummaryWriter(folder, flush_secs=x).close(),
        "step": lambda x: writer.add_scalar("a", 1, x),
        "walltime": lambda x: writer.add_scalar("a", 1, 0, x),
        "bins": lambda x: writer.add_histogram("b", [1, 2], bins=x),
        "max_bins": lambda x: writer.add_histogram("b", [1, 2], max_bins=x),
        "thresholds": lambda x: writer.add_pr_curve("c", [1], [1], num_thresholds=x),
        "rescale": lambda x: writer.add_image_with_boxes("d", image, boxes, rescale=x),
        "fps": lambda x: writer.add_video("e", np.zeros((1, 2, 3, 2, 2)), fps=x),
        "sample_rate": lambda x: writer.add_audio("f", [0.0], sample_rate=x),
    }.items()


@pytest.mark.full
def test_every_number_in_python(logs, writer, tmp_path):
    failures = []
    for name, call in itertools.chain(calls(logs), writing_calls(writer, tmp_path)):
        for value in [*WHOLE, 10**5000, -(10**5000), *FRACTIONS, 2.5, "3"]:
            try:
                with contextlib.suppress(eventio.InputError), warnings.catch_warnings():
                    warnings.simplefilter("error", RuntimeWarning)
                    warnings.simplefilter("ignore", eventio.EventIOWarning)
                    call(value)
            except Exception as error:
                failures.append(f"{name}: {eventio.text.describe(value)}: {error!r:.80}")
    assert not failures, "\n".join(failures)


def test_a_grid_may_be_as_fine_as_the_logs_or_as_memory_allows(tmp_path):
    write_log(tmp_path, [scalar(str(tag), step, 1) for tag in range(400) for step in range(2)])
    table = eventio.load_scalars(tmp_path)
    assert len(table.select(tags="0").reduce(grid=100_000)["all", "0"].mean) == 100_000
    with pytest.raises(eventio.InputError, match=r"grid is 100000; .* from 2 up to 10,000$"):
        table.reduce(grid=100_000)


def test_processes_and_threads_are_bounded(cli, logs, monkeypatch):
    sizes = []
    pool = lambda size, *_: sizes.append(size) or contextlib.nullcontext()  # noqa: E731
    monkeypatch.setattr("eventio.cli.options.ProcessPoolExecutor", pool)
    assert cli("ls", logs, "--jobs", 10**9)[0] == 0
    assert sizes[0] <= 4 * os.cpu_count()
    monkeypatch.setenv("EVENTIO_THREADS", "9" * 5000)
    with pytest.raises(eventio.InputError, match="EVENTIO_THREADS is"):
        threads.available()
