from . import compat as compat, integrations as integrations, proto as proto, tfrecord as tfrecord
from .api.comparison import Comparison as Comparison
from .api.diff import Diff as Diff, diff as diff, save_golden as save_golden
from .api.export import ExportReport as ExportReport, export as export
from .api.graphs import (
    GraphReport as GraphReport,
    GraphSummary as GraphSummary,
    TraceSummary as TraceSummary,
    summarize_graphs as summarize_graphs,
)
from .api.histograms import HistogramTable as HistogramTable
from .api.inventory import (
    CheckReport as CheckReport,
    TagSummary as TagSummary,
    check as check,
    ls as ls,
)
from .api.logged_tables import Tables as Tables
from .api.logs import (
    Logs as Logs,
    Run as Run,
    Training as Training,
    load_histograms as load_histograms,
    load_hparams as load_hparams,
    load_scalars as load_scalars,
    load_tables as load_tables,
)
from .api.reduction import Reduction as Reduction
from .api.report import Report as Report, report as report
from .api.rewrite import rewrite as rewrite
from .api.series import Series as Series
from .api.status import diagnose as diagnose, status as status
from .api.stream import (
    ValueStream as ValueStream,
    load_embeddings as load_embeddings,
    read as read,
    read_events as read_events,
)
from .api.table import ScalarTable as ScalarTable
from .api.trainings import (
    TrainingSummary as TrainingSummary,
    summarize_trainings as summarize_trainings,
)
from .api.viewer import Viewer as Viewer, view as view
from .errors import (
    AlignmentWarning as AlignmentWarning,
    Damage as Damage,
    DamagedFileError as DamagedFileError,
    DamageWarning as DamageWarning,
    DivergenceWarning as DivergenceWarning,
    EventIOError as EventIOError,
    EventIOWarning as EventIOWarning,
    InputError as InputError,
    JobWarning as JobWarning,
    LogNotFoundError as LogNotFoundError,
    MissingExtraError as MissingExtraError,
    NoMatchWarning as NoMatchWarning,
    Reason as Reason,
    RestartWarning as RestartWarning,
    StorageError as StorageError,
    TrackerWarning as TrackerWarning,
    UnknownNameError as UnknownNameError,
)
from .kinds.audio import Audio as Audio
from .kinds.base import Value as Value
from .kinds.custom_scalars import CustomScalars as CustomScalars
from .kinds.embedding import Embedding as Embedding
from .kinds.graph import (
    Function as Function,
    Graph as Graph,
    Node as Node,
    RemoteGraph as RemoteGraph,
)
from .kinds.graph.shape import Shape as Shape
from .kinds.histogram import Histogram as Histogram
from .kinds.hparams import HParams as HParams
from .kinds.image import Image as Image
from .kinds.log_message import LogMessage as LogMessage
from .kinds.mesh import Mesh as Mesh
from .kinds.pr_curve import PRCurve as PRCurve
from .kinds.run_metadata import (
    FunctionGraphs as FunctionGraphs,
    OpStats as OpStats,
    RunMetadata as RunMetadata,
)
from .kinds.scalar import Scalar as Scalar
from .kinds.session_log import SessionLog as SessionLog
from .kinds.table import Table as Table
from .kinds.tensor import Tensor as Tensor
from .kinds.text import Text as Text
from .limits import Limits as Limits
from .loading.memory_log import read_memory_log as read_memory_log
from .model.attempts import Attempt as Attempt
from .model.run import TagInfo as TagInfo
from .model.values import Values as Values
from .queries.diagnosing.findings import Finding as Finding, Rules as Rules
from .queries.diagnosing.statuses import RunStatus as RunStatus
from .queries.memory import (
    AllocatorUsage as AllocatorUsage,
    KernelUsage as KernelUsage,
    MemoryReport as MemoryReport,
    memory_report as memory_report,
)
from .queries.statistics import Statistics as Statistics
from .version import __version__ as __version__
from .writing.rewriting.plan import RewriteReport as RewriteReport
from .writing.writer import SummaryWriter as SummaryWriter
