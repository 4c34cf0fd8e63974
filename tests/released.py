"""What a release has promised. `python -m tests.released` records the current version.

Lines are only ever added to `api.txt`, and folders to `logs/`.
"""

import dataclasses
import inspect
import math
from pathlib import Path

import numpy as np
import typer.main

import eventio
from eventio import Graph, Node, OpStats, RunMetadata, proto
from eventio.analysis.comparison import Comparison
from eventio.analysis.memory import AllocatorUsage, KernelUsage, MemoryReport
from eventio.analysis.plain import to_json
from eventio.analysis.reduction import Reduction, Statistics
from eventio.cli.app import app
from eventio.kinds.graph import Function, RemoteGraph
from eventio.kinds.run_metadata import FunctionGraphs
from eventio.reading.values import ValueStream
from eventio.rewriting.plan import RewriteReport
from eventio.writing.messages import FileWriter
from tests.support import log_every_method

HERE = Path(__file__).parent
# Users get these from calls, and never construct them.
RESULTS = [
    *(Comparison, Reduction, Statistics, MemoryReport, AllocatorUsage, KernelUsage, RewriteReport),
    *(Function, RemoteGraph, FunctionGraphs, ValueStream, FileWriter, eventio.ScalarTable),
]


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
            if inspect.isfunction(value)
            else [f"{name}.{member}"]
        )


def public_api():
    lines = {f"proto.{name}" for name in proto.__all__}
    lines |= {f"integrations.{name}" for name in eventio.integrations.__all__}
    for module, prefix in ((eventio, ""), (eventio.tfrecord, "tfrecord.")):
        lines |= {
            line
            for name in module.__all__
            for line in members(prefix + name, getattr(module, name))
        }
    lines |= {line for result in RESULTS for line in members(result.__name__, result)}
    for name, command in typer.main.get_command(app).commands.items():
        lines |= {
            f"$ eventio {name} {flag}"
            for option in command.params
            for flag in option.opts
            if flag[0] == "-"
        }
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
        writer.add_tensor("tensor", np.int16([[1, -2]]))
        writer.add_graph(
            Graph([Node("x", "Input", output_shapes=[("n", 3)]), Node("y", "Relu", "x")])
        )
        writer.add_run_metadata(RunMetadata([OpStats("y", 5, 7, memory_bytes=12)]), "trace")
        writer.file_writer.add_event(proto.Event(log_message={"level": 20, "message": "hello"}))
    for path in Path(folder).rglob("*tfevents*"):
        path.rename(path.with_name("events.out.tfevents.1700000000.host"))


if __name__ == "__main__":
    api = HERE / "api.txt"
    promised = set(api.read_text().splitlines()) if api.exists() else set()
    api.write_text(
        "".join(f"{line}\n" for line in sorted(promised | public_api() | integrations_api()))
    )
    logs = HERE / "logs" / eventio.__version__
    if not logs.exists():
        write_every_kind(logs)
        (logs / "contents.jsonl").write_text("".join(f"{line}\n" for line in contents(logs)))
