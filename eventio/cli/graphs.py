"""`graph` and `memory`."""

from __future__ import annotations

import itertools
from typing import Annotated

from typer import Argument, Option

from eventio.api.graphs import GraphSummary, TraceSummary, summarize_graphs
from eventio.cli.console import notice, print_table, progress_bar, say
from eventio.cli.options import (
    Common,
    Json,
    LogPaths,
    StorageOption,
    parse_storage_options,
    with_common,
)
from eventio.counts import checked_count
from eventio.errors import InputError
from eventio.kinds.base import Value
from eventio.kinds.graph import Graph
from eventio.loading.memory_log import read_memory_log
from eventio.queries.memory import memory_report
from eventio.showing.strict_json import to_json
from eventio.storage.staging import staged_file
from eventio.text import count, printable

Top = Annotated[int, Option(min=1, metavar="N", help="Show N rows in each ranking.")]


@with_common("kind", "jobs", "cache")
def graph(
    common: Common,
    paths: LogPaths,
    dot: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="Write the largest graph to this file for Graphviz. Use - for stdout.",
        ),
    ] = None,
    trace: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="Write the last timed trace to this file for Perfetto. Use - for stdout.",
        ),
    ] = None,
    top: Top = 10,
    as_json: Json = False,
) -> None:
    """Summarise graphs and traces: ops, functions and the slowest nodes.

    \b
    Examples:
      eventio graph runs/exp1
      eventio graph runs/exp1 --dot model.dot --trace trace.json
    """
    with progress_bar():
        report = summarize_graphs(paths, top=top, **common.reading)
    summaries, largest, last_trace = report.summaries, report.largest_graph, report.last_trace
    if not summaries or (dot and not largest) or (trace and not last_trace):
        missing = "trace with times" if trace and not last_trace else "graph"
        raise InputError(f"found no {missing}; `eventio ls` shows what the logs hold")
    if dot and largest:
        _write(common, paths, dot, largest.to_dot(), largest)
    if trace and last_trace:
        _write(common, paths, trace, to_json(last_trace.to_chrome_trace()), last_trace)
    if "-" in (dot, trace):
        return
    if as_json:
        say(to_json(summaries))
        return
    for number, summary in enumerate(summaries):
        if number:
            say()
        say(_heading(summary))
        if isinstance(summary, GraphSummary):
            _print_graph(summary)
        else:
            _print_trace(summary)


def _write(common: Common, paths: list[str], output: str, text: str, source: Value) -> None:
    if output == "-":
        return say(text)
    with staged_file(output, common.storage_options, overwrite=True, inputs=paths) as draft:
        draft.write_text(text, encoding="utf-8")
    return notice(f"wrote the {_heading(source)}")


def _heading(item: Value | GraphSummary | TraceSummary) -> str:
    noun = "graph" if item.kind == Graph.kind else "trace"
    tag = f" {item.tag!r}" if item.tag else ""
    return printable(f"{noun}{tag} of run {item.run!r} at step {item.step}")


def _print_graph(summary: GraphSummary) -> None:
    ops, functions = count(summary.distinct_ops, "op"), count(summary.function_count, "function")
    say(f"  {count(summary.nodes, 'node')}, {ops}, {functions}")
    for title, counts in (("op", summary.ops), ("function", summary.functions)):
        if counts:
            rows = [(f"  {name}", f"{nodes:,}") for name, nodes in counts.items()]
            print_table([f"  {title}", "nodes"], rows, numeric=[1])


def _print_trace(summary: TraceSummary) -> None:
    totals = [
        (f"  {name}", f"{x['micros']:,}", f"{x['bytes']:,}") for name, x in summary.devices.items()
    ]
    print_table(["  device", "µs", "bytes"], totals, numeric=[1, 2])
    slowest = [
        (f"  {op.name}", f"{op.duration_micros:,}", f"{op.memory_bytes:,}", op.op)
        for op in summary.slowest
    ]
    print_table(["  slowest node", "µs", "bytes", "op"], slowest, numeric=[1, 2])


def memory(
    file: Annotated[
        str,
        Argument(
            metavar="FILE", help="The file with TensorFlow's stderr. Use - for standard input."
        ),
    ],
    top: Top = 10,
    as_json: Json = False,
    encoding: Annotated[
        str, Option(metavar="NAME", help="Read the file in this encoding, such as utf-16.")
    ] = "utf-8",
    storage_option: StorageOption = None,
) -> None:
    """Report peak and live bytes, and the largest allocations, from a memory log.

    \b
    Examples:
      TF_CPP_MIN_LOG_LEVEL=0 TF_CPP_VMODULE=log_memory=2 python train.py 2> memory.log
      eventio memory memory.log
    """
    storage_options = parse_storage_options(storage_option)
    messages = read_memory_log(file, encoding=encoding, storage_options=storage_options)
    first = next(messages, None)
    if first is None:
        raise InputError(
            f"found no __LOG_MEMORY__ line in {encoding}; TensorFlow prints them with "
            "TF_CPP_MIN_LOG_LEVEL=0 TF_CPP_VMODULE=log_memory=2"
        )
    report = memory_report(itertools.chain([first], messages))
    if report.untracked:
        notice(f"{count(report.untracked, 'allocation')} without an id, left out of peak and live")
    if as_json:
        return say(to_json(report))
    allocators = [
        (name, f"{x.peak_bytes:,}", f"{x.live_bytes:,}", f"{x.total_bytes:,}", f"{x.allocations:,}")
        for name, x in report.allocators.items()
    ]
    header = ["allocator", "peak bytes", "live bytes", "total bytes", "allocations"]
    print_table(header, allocators, numeric=range(1, 5))
    kernels = [
        (name, f"{x.largest_bytes:,}", f"{x.allocations:,}", x.dtype or "raw", x.shape)
        for name, x in itertools.islice(report.kernels.items(), checked_count("--top", top))
    ]
    say()
    return print_table(
        ["kernel", "largest bytes", "allocations", "dtype", "shape"], kernels, numeric=[1, 2]
    )
