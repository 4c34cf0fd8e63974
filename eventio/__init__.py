"""Write and read TensorBoard event files, without TensorFlow.

The public API is the names here, and those of the subpackages `compat`, `integrations`, `proto`
and `tfrecord`. Each is loaded on first use, so importing the package costs almost nothing.
"""

import concurrent.futures.thread  # noqa: F401  (cannot be imported once the main thread has ended)
import sys
from typing import TYPE_CHECKING

from eventio.kinds.registry import REGISTRY
from eventio.lazy import lazy_exports
from eventio.moved import MovedModules
from eventio.version import __version__ as __version__

sys.meta_path.append(MovedModules())

if TYPE_CHECKING:
    from eventio import (
        compat as compat,
        integrations as integrations,
        proto as proto,
        tfrecord as tfrecord,
    )
    from eventio.api.events import read_events as read_events
    from eventio.api.export import ExportReport as ExportReport, export as export
    from eventio.api.graphs import (
        GraphReport as GraphReport,
        GraphSummary as GraphSummary,
        TraceSummary as TraceSummary,
        summarize_graphs as summarize_graphs,
    )
    from eventio.api.inventory import (
        CheckReport as CheckReport,
        TagSummary as TagSummary,
        check as check,
        ls as ls,
    )
    from eventio.api.logs import (
        Logs as Logs,
        load_histograms as load_histograms,
        load_hparams as load_hparams,
        load_scalars as load_scalars,
    )
    from eventio.api.report import Report as Report, report as report
    from eventio.api.rewrite import rewrite as rewrite
    from eventio.api.run import Attempt as Attempt, Run as Run
    from eventio.api.stream import (
        ValueStream as ValueStream,
        load_embeddings as load_embeddings,
        read as read,
    )
    from eventio.api.table import ScalarTable as ScalarTable
    from eventio.api.viewer import Viewer as Viewer, view as view
    from eventio.errors import (
        AlignmentWarning as AlignmentWarning,
        Damage as Damage,
        DamagedFileError as DamagedFileError,
        DamageWarning as DamageWarning,
        DivergenceWarning as DivergenceWarning,
        EventIOError as EventIOError,
        EventIOWarning as EventIOWarning,
        InputError as InputError,
        LogNotFoundError as LogNotFoundError,
        MissingExtraError as MissingExtraError,
        NoMatchWarning as NoMatchWarning,
        Reason as Reason,
        RestartWarning as RestartWarning,
        StorageError as StorageError,
        UnknownNameError as UnknownNameError,
    )
    from eventio.kinds.audio import Audio as Audio
    from eventio.kinds.base import Value as Value
    from eventio.kinds.custom_scalars import CustomScalars as CustomScalars
    from eventio.kinds.embedding import Embedding as Embedding
    from eventio.kinds.graph import Graph as Graph, Node as Node
    from eventio.kinds.graph.shape import Shape as Shape
    from eventio.kinds.histogram import Histogram as Histogram
    from eventio.kinds.hparams import HParams as HParams
    from eventio.kinds.image import Image as Image
    from eventio.kinds.log_message import LogMessage as LogMessage
    from eventio.kinds.mesh import Mesh as Mesh
    from eventio.kinds.pr_curve import PRCurve as PRCurve
    from eventio.kinds.run_metadata import OpStats as OpStats, RunMetadata as RunMetadata
    from eventio.kinds.scalar import Scalar as Scalar
    from eventio.kinds.session_log import SessionLog as SessionLog
    from eventio.kinds.tensor import Tensor as Tensor
    from eventio.kinds.text import Text as Text
    from eventio.limits import Limits as Limits
    from eventio.loading.holdings import TagInfo as TagInfo
    from eventio.loading.memory_log import read_memory_log as read_memory_log
    from eventio.loading.stored import Values as Values
    from eventio.model.series import Series as Series
    from eventio.queries.comparison import Comparison as Comparison
    from eventio.queries.diagnosing.diagnosis import diagnose as diagnose
    from eventio.queries.diagnosing.findings import Finding as Finding, Rules as Rules
    from eventio.queries.diagnosing.statuses import RunStatus as RunStatus, status as status
    from eventio.queries.histograms import HistogramTable as HistogramTable
    from eventio.queries.memory import MemoryReport as MemoryReport, memory_report as memory_report
    from eventio.queries.reduction import Reduction as Reduction
    from eventio.queries.statistics import Statistics as Statistics
    from eventio.writing.rewriting.plan import RewriteReport as RewriteReport
    from eventio.writing.writer import SummaryWriter as SummaryWriter
else:
    __all__, __getattr__, __dir__ = lazy_exports(
        __name__,
        {
            "errors": """
                Damage DamageWarning DamagedFileError EventIOError EventIOWarning InputError
                LogNotFoundError MissingExtraError NoMatchWarning Reason RestartWarning
                StorageError UnknownNameError AlignmentWarning DivergenceWarning
            """,
            "limits": "Limits",
            "kinds.base": "Value",
            "kinds.graph.shape": "Shape",
            **{f"kinds.{kind.name}": kind.types for kind in REGISTRY},
            "api.events": "read_events",
            "loading.memory_log": "read_memory_log",
            "api.stream": "ValueStream load_embeddings read",
            "writing.writer": "SummaryWriter",
            "api.logs": "Logs load_histograms load_hparams load_scalars",
            "queries.histograms": "HistogramTable",
            "queries.memory": "MemoryReport memory_report",
            "model.series": "Series",
            "api.table": "ScalarTable",
            "api.rewrite": "rewrite",
            "api.graphs": "GraphReport GraphSummary TraceSummary summarize_graphs",
            "queries.comparison": "Comparison",
            "queries.reduction": "Reduction",
            "queries.statistics": "Statistics",
            "queries.diagnosing.diagnosis": "diagnose",
            "queries.diagnosing.findings": "Finding Rules",
            "queries.diagnosing.statuses": "RunStatus status",
            "api.report": "Report report",
            "api.viewer": "Viewer view",
            "loading.holdings": "TagInfo",
            "api.run": "Attempt Run",
            "loading.stored": "Values",
            "api.export": "ExportReport export",
            "api.inventory": "CheckReport TagSummary check ls",
            "writing.rewriting.plan": "RewriteReport",
        },
        subpackages=("compat", "integrations", "proto", "tfrecord"),
    )
