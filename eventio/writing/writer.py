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
    """Writes a training log that TensorBoard reads, with the methods and arguments of torch's
    writer.

    When a logging call returns, its value survives `kill -9`. Use the writer in a `with` block, so
    that the log also says whether the training finished or failed.

    - `log_dir` is the run's folder, or an fsspec URL. The default is `runs/<date>_<host><comment>`.
      `logdir` is another name for it.
    - `purge_step` marks a resumed training: what was logged earlier from that step on is hidden.
    - `resume_from` names the folder of an earlier job, whose training goes on in this folder.
    - `fork_from` names the folder of a training from which this one branches off, at `purge_step`
      or else at its own first step.
    - `background` makes calls return sooner, while a thread encodes and writes. A value is then
      safe only after `flush`.
    - `provenance` records the command, the commit and the packages. `system_metrics` samples the
      CPU, memory and GPUs.
    - `write_to_disk=False` checks the input and writes nothing, which suits ranks other than zero.
    - `filename_suffix` ends the name of each event file.
    - `flush_secs` is the longest time between uploads to a URL, up to 30 seconds. `storage_options`
      go to that URL's file system.
    - `limits` bounds the size of a record.
    - `max_queue` and `comet_config` are accepted so that code for other writers runs. The first
      changes nothing, and the second must be left out or disabled.

    Most logging methods share three arguments:

    - `tag` names what is logged, as in "train/loss".
    - `global_step`, or `step`, is the value's position in the training. Without it, the value
      follows the tag's highest step, or starts at 0.
    - `walltime` is when it happened, in seconds since 1970. The default is now.
    """


# Python's own messages, as on a missing argument, name a method by the class that defines it.
for _group in SummaryWriter.__mro__[1:-1]:
    for _name, _method in vars(_group).items():
        if isinstance(_method, FunctionType):
            _method.__module__ = __name__
            _method.__qualname__ = inspect.unwrap(_method).__qualname__ = f"SummaryWriter.{_name}"
