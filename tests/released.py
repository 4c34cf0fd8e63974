"""What a release has promised. `python -m tests.released` records the current version.

`api.txt` has a line for each name, argument, flag and JSON key that the user docs show.
`logs/` and `pickles/` have what each version stored, and are never regenerated.
"""

import contextlib
import dataclasses
import inspect
import io
import json
import math
import pickle
import re
import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import typer.main

import eventio
from eventio import Comparison, Graph, Node, OpStats, Reduction, RunMetadata, proto
from eventio.api.stream import ValueStream
from eventio.api.tabular import KeyedTable
from eventio.cli import main
from eventio.cli.app import app
from eventio.kinds import recorded
from eventio.kinds.graph import Function, RemoteGraph
from eventio.kinds.run_metadata import FunctionGraphs
from eventio.queries.memory import AllocatorUsage, KernelUsage, MemoryReport
from eventio.queries.statistics import Statistics
from eventio.showing.charts import Style
from eventio.showing.strict_json import to_json
from eventio.writing.methods.messages import FileWriter
from eventio.writing.rewriting.plan import RewriteReport
from tests.support import ROOT, log_every_method, scalar, write_log

HERE = Path(__file__).parent
FIRST_LOG = HERE / "logs/0.1.0"
PROVENANCE = {"command": "python train.py", "git/dirty": False, "job/rank": 0}
MEMORY_LOG = (
    '__LOG_MEMORY__ MemoryLogTensorAllocation { kernel_name: "k" tensor { dtype: DT_FLOAT shape {'
    ' dim { size: 2 } } allocation_description { allocated_bytes: 8 allocator_name: "cpu"'
    " allocation_id: 1 } } }"
)
# Users get these from calls, and never construct them.
RESULTS = [
    *(Comparison, Reduction, Statistics, MemoryReport, AllocatorUsage, KernelUsage, RewriteReport),
    *(Function, RemoteGraph, FunctionGraphs, ValueStream, FileWriter, eventio.ScalarTable),
    *(eventio.Run, eventio.TagInfo, eventio.Attempt, eventio.Values, eventio.TagSummary),
    *(eventio.CheckReport, eventio.ExportReport, eventio.GraphReport),
    *(eventio.GraphSummary, eventio.TraceSummary, eventio.HistogramTable),
    eventio.Diff,
    *(eventio.Finding, eventio.RunStatus, eventio.Viewer, eventio.Report, eventio.Training),
]
# Members that only the package uses. The reference leaves them out; they are not promised.
INTERNAL = (
    r"(ScalarTable|HistogramTable|Reduction)\.data|Logs\.snapshot|Comparison\.(folder|diverged)"
    r"|Series\.(part|metric|has_diverged|own_\w+)|Series\(.*: part"
    r"|Logs\.(catch_up|loader|of_trainings)|ScalarTable\.wrapping|Series\.is_named"
    r"|Comparison\.(companions|grouped_by|meanings|signs)|NoMatchWarning\.leaves_nothing"
)
DEVELOPER_PAGES = {"architecture.md", "performance.md"}


def documented(lines):
    """Keep the lines whose last name occurs as code in the user docs."""
    pages = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
    text = "\n".join(x.read_text("utf-8") for x in pages if x.name not in DEVELOPER_PAGES)
    code = " ".join(re.findall(r"```.*?```|`[^`]+`", text, re.S))
    shown = {*re.findall(r"\w+", code), *re.findall(r"(?<!\S)`?(--?[\w-]+)", code)}

    def is_shown(line):
        # The docs promise torch's arguments and other libraries' interfaces as a whole.
        if re.match(r"(SummaryWriter|FileWriter|compat|proto)\b", line):
            return True
        member, _, argument = re.split(" = | is a ", line)[0].partition("(")
        names = re.findall(r"--?[\w-]+$|\w+", member)[-1:]
        if argument.startswith("keyword-only"):
            names += re.findall(r"\w+", argument)[-1:]
        return shown.issuperset(names)

    return {line for line in lines if is_shown(line) and not re.match(INTERNAL, line)}


def parameters(name, function):
    """A line for each, so that adding one changes no other line."""
    yield f"{name}()"
    for position, x in enumerate(inspect.signature(function).parameters.values()):
        place = x.kind.description if x.kind is not x.POSITIONAL_OR_KEYWORD else position
        if x.name != "self":
            yield f"{name}({place}: {x.name}{'' if x.default is x.empty else f' = {x.default!r}'})"


def members(name, item):
    if inspect.isfunction(item):
        yield from parameters(name, item)
        return
    if not inspect.isclass(item):
        yield name
        return
    ours = [base for base in item.__mro__ if base.__module__.startswith("eventio")]
    if issubclass(item, BaseException):
        yield from (f"{name} is a {base.__name__}" for base in item.__mro__[1:-2])
    elif item not in RESULTS and inspect.isfunction(item.__init__) and item is not eventio.Reason:
        yield from parameters(name, item.__init__)
    fields = [x.name for x in dataclasses.fields(item)] if dataclasses.is_dataclass(item) else []
    names = {*fields, *(x for base in ours for x in vars(base)), *getattr(item, "__members__", ())}
    for member in (x for x in names if not x.startswith("_")):
        value = getattr(item, member, None)
        yield from (
            parameters(f"{name}.{member}", value)
            if inspect.isfunction(value) or inspect.ismethod(value)
            else [f"{name}.{member}"]
        )


def public_api():
    lines = {f"proto.{name}" for name in proto.__all__}
    lines |= {f"integrations.{name}" for name in eventio.integrations.__all__}
    packages = {"": eventio, "tfrecord.": eventio.tfrecord, "compat.": eventio.compat}
    for prefix, module in packages.items():
        lines |= {
            line
            for name in module.__all__
            for line in members(prefix + name, getattr(module, name))
        }
    lines |= {line for result in RESULTS for line in members(result.__name__, result)}
    lines |= {f"plot(style: {x.name})" for x in dataclasses.fields(Style)}
    for name, command in typer.main.get_command(app).commands.items():
        lines |= {
            f"$ eventio {name} {flag}"
            for option in command.params
            for flag in option.opts
            if flag[0] == "-"
        }
    with tempfile.TemporaryDirectory() as folder:
        return lines | instance_attributes(Path(folder)) | json_keys(Path(folder))


def instance_attributes(scratch):
    """What a class does not show, since only its constructor sets it."""
    writer = eventio.SummaryWriter(scratch, write_to_disk=False)
    damage = eventio.Damage("path", 0, 0, eventio.Reason.BAD_HEADER)
    errors = eventio.DamagedFileError(damage), eventio.DamageWarning(damage)
    items = [*results(FIRST_LOG).values(), writer, writer.file_writer, *errors]
    items += [run := eventio.Logs(FIRST_LOG)["."], run.values("loss")]
    return {
        f"{type(item).__name__}.{name}"
        for item in items
        for name in getattr(item, "__dict__", ())
        if not name.startswith("_")
    }


def json_keys(scratch):
    """A line for each key that a command's `--json` prints. Below a "*" are the log's own names."""
    write_log(scratch / "damaged", [scalar("a", 0, 1), b"\xff"])
    (scratch / "memory.log").write_text(MEMORY_LOG)
    commands = [
        *([name, FIRST_LOG] for name in ("ls", "cat", "compare", "graph")),
        ["check", scratch / "damaged"],
        ["rewrite", scratch / "damaged", "--dry-run", "--output", scratch / "out"],
        ["memory", scratch / "memory.log"],
    ]
    named_by_the_log = [
        "values",
        "layout",
        "config",
        "ops",
        "devices",
        "allocators",
        "kernels",
        "kept",
        "dropped",
    ]

    def paths(data, path):
        if isinstance(data, list):
            yield from (line for item in data for line in paths(item, path))
        elif isinstance(data, dict):
            kind = f"[{data['kind']}]" if "kind" in data and not path else ""
            for key, item in data.items():
                by_name = path.rpartition(".")[2] in named_by_the_log and "name" not in data
                below = f"{path}{kind}.{'*' if by_name else key}"
                yield below
                yield from paths(item, below) if not path.endswith(".layout") else ()

    lines = set()
    for name, *arguments in commands:
        with (
            contextlib.redirect_stdout(io.StringIO()) as output,
            contextlib.redirect_stderr(io.StringIO()),
            contextlib.suppress(SystemExit),
        ):
            main([name, *map(str, arguments), "--json"])
        printed = list(map(json.loads, output.getvalue().splitlines()))
        lines |= {f"$ eventio {name} --json: {path}" for path in paths(printed, "")}
    return lines


def integrations_api():
    names = eventio.integrations.__all__
    return {
        line
        for x in names
        for line in parameters(f"integrations.{x}", getattr(eventio.integrations, x).__init__)
    }


def contents(folder):
    values = [
        *eventio.read(folder, on_damage="raise"),
        *eventio.load_embeddings(folder, on_damage="raise"),
    ]
    return list(map(to_json, values))


def results(folder):
    """One of each thing that users get back from a log, and may pickle."""
    values = [*eventio.read(folder), *eventio.load_embeddings(folder)]
    table = eventio.load_scalars(folder)
    return {
        **{value.kind: value for value in values},
        "node": Node("x", "Input", attrs={"n": 1}, output_shapes=[("n", 3)]),
        "shape": eventio.Shape((None, 3), ("n", "")),
        "op": OpStats("y", 5, 7),
        "table": table,
        "series": table[".", "loss"],
        "reduction": table.reduce(),
        "comparison": table.compare(minimize="loss"),
        "rewrite": eventio.rewrite(folder, "unused", dry_run=True),
        "memory": eventio.memory_report(eventio.read_memory_log(io.StringIO(MEMORY_LOG))),
        "limits": eventio.Limits(expansion=7),
        "damage": eventio.Damage("path", 1, 2, eventio.Reason.BAD_HEADER),
    }


def write_trainings(folder):
    """Two seeds. Each was resumed without a marker, and they log `late` at different steps."""
    for seed in range(2):
        for began, steps in (1.7e9, range(40)), (1.8e9, range(30, 60)):
            with eventio.SummaryWriter(folder / f"seed{seed}") as writer:
                writer.add_hparams({"lr": 0.1, "seed": seed})
                for step in steps:
                    now = began + step
                    loss = math.nan if (seed, step) == (1, 59) else 1 / (step + seed + 1)
                    writer.add_scalar("loss", loss, step, now)
                    writer.add_scalar("epoch", step / 10, step, now)
                    writer.add_scalar("late", seed, 2 * step + seed, now)
                    writer.add_histogram("weights", [seed, step], step, walltime=now)
                    if step == 35 and began < 1.8e9:
                        writer.add_scalar("accuracy", 0.5, step, now)


def analyses(folder):
    """What users get back from `write_trainings`, beyond the `results`."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        table, run = eventio.load_scalars(folder), eventio.Logs(folder)["seed0"]
        return {
            "table": table,
            "selected": table.select(tags="loss"),
            "smoothed": table.smooth(0.5),
            "groups": table.select(tags=["loss", "accuracy"]).compare(by="lr", minimize="loss"),
            "on a grid": table.select(tags="loss").reduce("lr", grid=7),
            "misaligned": table.select(tags="late").reduce(),
            "histograms": eventio.load_histograms(folder, quantiles=[0.5]),
            "findings": eventio.diagnose(folder),
            "tag": run.tags["loss"],
            "attempt": dataclasses.replace(run.attempts[0], first_time=1.0, last_time=2.0),
            "listing": eventio.ls(folder, tags="loss"),
            "rules": eventio.Rules(spike_sigmas=9, spike_window=1000),
        }


def verdicts(folder):
    """What users get back from `write_trainings`, and 0.2.0 did not have."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        table = eventio.load_scalars(folder, tags=["loss", "epoch"])
        by_the_clock = {"hours_lost": 1.0, "hours_down": 2.0}
        audit = dataclasses.replace(eventio.diff(folder), base="runs")
        diff = dataclasses.replace(
            eventio.diff(folder / "seed0", folder / "seed1"), base="a", new="b"
        )
        return {
            "trainings": table.trainings(),
            "speed": table.steps_per_second(),
            "baseline": table.compare(by="seed", baseline="seed=0", minimize="loss"),
            "diff": diff,
            "audit": dataclasses.replace(
                audit, restarts=[x | by_the_clock for x in audit.restarts]
            ),
            "tables": eventio.load_tables(HERE / "logs/0.3.0"),
        }


def public_state(item):
    """All that a user can see of an object, as plain data. Old ones lack a few members."""
    if isinstance(item, Mapping | KeyedTable):
        state = {str(key): public_state(value) for key, value in item.items()}
    elif isinstance(item, list | tuple):
        return list(map(public_state, item))
    elif isinstance(item, np.ndarray):
        return str(item.dtype), item.shape, item.tobytes()
    elif isinstance(item, eventio.Reason) or not type(item).__module__.startswith("eventio"):
        return repr(item)
    elif hasattr(item, "SerializeToString"):
        return item.SerializeToString(deterministic=True)
    else:
        state = {}
    names = (
        x
        for x in dir(item)
        if x[0] != "_"
        and x not in ("iqm", "mixed", "meanings")
        and not re.match(INTERNAL, f"{type(item).__name__}.{x}")
        and type(item).__module__.startswith("eventio")
    )
    members = {name: getattr(item, name) for name in names}
    return state | {name: public_state(x) for name, x in members.items() if not callable(x)}


def used_writer(folder):
    """A writer that holds some state of every sort."""
    with eventio.SummaryWriter(folder, purge_step=0) as writer, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        log_every_method(writer)
        writer.add_hparams({"lr": 0.5}, {"score": 0.25})
        writer.add_image("bright", np.full((2, 2), 200.0))
    return writer


def write_pickles(path):
    """The writer's folder is left out, so that whoever loads it can name another."""
    with tempfile.TemporaryDirectory() as folder, path.open("wb") as stream:

        class Pickler(pickle.Pickler):
            def persistent_id(self, item):
                return "folder" if isinstance(item, str) and item == folder else None

        items = results(HERE / "logs" / path.stem) | {"writer": used_writer(folder)}
        Pickler(stream, protocol=4).dump(items)


def read_pickles(path, folder):
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, name):
            return str(folder)

        def find_class(self, module, name):
            if np.__version__ < "2":  # NumPy 2 moved its own modules
                module = module.replace("numpy._core", "numpy.core")
            return super().find_class(module, name)

    return Unpickler(io.BytesIO(path.read_bytes())).load()


def write_every_kind(folder):
    with eventio.SummaryWriter(folder, purge_step=0) as writer:
        log_every_method(writer)
        writer.add_hparams(
            {"seed": 2**64 - 1, "decay": 1.0, "depth": 12, "clip": math.inf, "on": False}
        )
        writer.log({"tokens": 16_777_217, "tiny": 1e-50, "損失": 0.25}, -1)
        writer.add_series("series", [0.1, 0.2], double_precision=True)
        writer.add_histogram("default buckets", [-1, 0, 0.5, 3])
        writer.add_histogram("named edges", [0.5], bins=[-1, 0, 1, 2])
        writer.add_histogram("vast", [1, 1e300])
        writer.add_video("video", np.eye(4).reshape(1, 2, 1, 2, 4))
        writer.add_text("table", [["a", "b"]])
        writer.add_table("rows", [{"text": " a\n<b>", "int": 1, "float": 1.0}, {"bool": True}])
        writer.add_parameters({"layer": np.array([3, -4, np.nan])}, 2)
        # The real recorders would put the facts of somebody's machine into the repository.
        writer.add_text(recorded.PROVENANCE_TAG, recorded.provenance_text(PROVENANCE), 0)
        writer.add_scalar(recorded.SYSTEM_PREFIX + recorded.IN_EVERY_SAMPLE, 0.5, 2)
        writer.add_tensor("tensor", np.int16([[1, -2]]))
        writer.add_graph(
            Graph([Node("x", "Input", output_shapes=[("n", 3)]), Node("y", "Relu", "x")])
        )
        writer.add_run_metadata(RunMetadata([OpStats("y", 5, 7, memory_bytes=12)]), "trace")
        writer.file_writer.add_event(proto.Event(log_message={"level": 20, "message": "hello"}))
    for path in Path(folder).rglob("*tfevents*"):
        path.rename(path.with_name("events.out.tfevents.1700000000.host"))


if __name__ == "__main__":
    promised = sorted(documented(public_api() | integrations_api()))
    (HERE / "api.txt").write_text("".join(f"{line}\n" for line in promised))
    logs = HERE / "logs" / eventio.__version__
    if not logs.exists():
        write_every_kind(logs)
        (logs / "contents.jsonl").write_text("".join(f"{line}\n" for line in contents(logs)))
    pickles = HERE / "pickles" / f"{eventio.__version__}.pickle"
    if not pickles.exists():
        write_pickles(pickles)
    pickles = HERE / "pickles/analyses" / f"{eventio.__version__}.pickle"
    if not pickles.exists():
        with tempfile.TemporaryDirectory() as scratch:
            write_trainings(folder := Path(scratch, "runs"))
            pickles.write_bytes(pickle.dumps(analyses(folder) | verdicts(folder), protocol=4))
