"""`SummaryWriter`, put together from its groups of methods."""

import inspect
from types import FunctionType

from eventio.pickling import public
from eventio.writing.methods.dashboards import DashboardMethods
from eventio.writing.methods.hparams import ExperimentMethods
from eventio.writing.methods.media import MediaMethods
from eventio.writing.methods.messages import MessageMethods
from eventio.writing.methods.parameters import ParameterMethods
from eventio.writing.methods.scalars import ScalarMethods


@public
class SummaryWriter(
    ScalarMethods,
    MediaMethods,
    ParameterMethods,
    ExperimentMethods,
    DashboardMethods,
    MessageMethods,
):
    """Writes a training log, with the methods and arguments of torch's writer.

    When a call returns, its value survives `kill -9`. With `background=True`, calls return sooner
    and a thread does the encoding and writing. `log_dir` may be an fsspec URL.

    `purge_step` marks a resumed run: earlier points from that step on are hidden.
    `flush_secs` caps the time between uploads to a URL, and `max_queue` has nothing to limit.
    """


# Python's own messages, as on a missing argument, name a method by the class that defines it.
for _group in SummaryWriter.__mro__[1:-1]:
    for _name, _method in vars(_group).items():
        if isinstance(_method, FunctionType):
            _method.__module__ = __name__
            _method.__qualname__ = inspect.unwrap(_method).__qualname__ = f"SummaryWriter.{_name}"
