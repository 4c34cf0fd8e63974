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
    from eventio.analysis.comparison import Comparison as Comparison
    from eventio.analysis.graphs import (
        GraphReport as GraphReport,
        GraphSummary as GraphSummary,
        TraceSummary as TraceSummary,
        summarize_graphs as summarize_graphs,
    )
    from eventio.analysis.histograms import HistogramTable as HistogramTable
    from eventio.analysis.loading import (
        Logs as Logs,
        load_histograms as load_histograms,
        load_hparams as load_hparams,
        load_scalars as load_scalars,
    )
    from eventio.analysis.memory import MemoryReport as MemoryReport, memory_report as memory_report
    from eventio.analysis.reduction import Reduction as Reduction
    from eventio.analysis.series import Series as Series
    from eventio.analysis.statistics import Statistics as Statistics
    from eventio.analysis.table import ScalarTable as ScalarTable
    from eventio.diagnosing.diagnosis import diagnose as diagnose
    from eventio.diagnosing.findings import Finding as Finding, Rules as Rules
    from eventio.diagnosing.statuses import RunStatus as RunStatus, status as status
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
    from eventio.logs.holdings import TagInfo as TagInfo
    from eventio.logs.run import Attempt as Attempt, Run as Run
    from eventio.logs.stored import Values as Values
    from eventio.presenting.export import ExportReport as ExportReport, export as export
    from eventio.reading.events import read_events as read_events
    from eventio.reading.inventory import (
        CheckReport as CheckReport,
        TagSummary as TagSummary,
        check as check,
        ls as ls,
    )
    from eventio.reading.memory_log import read_memory_log as read_memory_log
    from eventio.reading.stream import (
        ValueStream as ValueStream,
        load_embeddings as load_embeddings,
        read as read,
    )
    from eventio.reporting.report import Report as Report, report as report
    from eventio.rewriting.plan import RewriteReport as RewriteReport
    from eventio.rewriting.rewrite import rewrite as rewrite
    from eventio.viewing.viewer import Viewer as Viewer, view as view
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
            "reading.events": "read_events",
            "reading.memory_log": "read_memory_log",
            "reading.stream": "ValueStream load_embeddings read",
            "writing.writer": "SummaryWriter",
            "analysis.loading": "Logs load_histograms load_hparams load_scalars",
            "analysis.histograms": "HistogramTable",
            "analysis.memory": "MemoryReport memory_report",
            "analysis.series": "Series",
            "analysis.table": "ScalarTable",
            "rewriting.rewrite": "rewrite",
            "analysis.graphs": "GraphReport GraphSummary TraceSummary summarize_graphs",
            "analysis.comparison": "Comparison",
            "analysis.reduction": "Reduction",
            "analysis.statistics": "Statistics",
            "diagnosing.diagnosis": "diagnose",
            "diagnosing.findings": "Finding Rules",
            "diagnosing.statuses": "RunStatus status",
            "reporting.report": "Report report",
            "viewing.viewer": "Viewer view",
            "logs.holdings": "TagInfo",
            "logs.run": "Attempt Run",
            "logs.stored": "Values",
            "presenting.export": "ExportReport export",
            "reading.inventory": "CheckReport TagSummary check ls",
            "rewriting.plan": "RewriteReport",
        },
        subpackages=("compat", "integrations", "proto", "tfrecord"),
    )
