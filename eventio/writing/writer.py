"""`SummaryWriter`, put together from its groups of methods."""

from eventio.writing.dashboards import DashboardMethods
from eventio.writing.experiments import ExperimentMethods
from eventio.writing.media import MediaMethods
from eventio.writing.messages import MessageMethods
from eventio.writing.scalars import ScalarMethods


class SummaryWriter(
    ScalarMethods, MediaMethods, ExperimentMethods, DashboardMethods, MessageMethods
):
    """Writes a training log, with the methods and arguments of torch's writer.

    When a call returns, its value survives `kill -9`. With `background=True`, calls return sooner
    and a thread does the encoding and writing. `log_dir` may be an fsspec URL.

    `purge_step` marks a resumed run: earlier points from that step on are hidden.
    `flush_secs` caps the time between uploads to a URL, and `max_queue` has nothing to limit.
    """
