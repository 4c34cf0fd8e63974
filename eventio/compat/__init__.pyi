from . import (
    event_accumulator as event_accumulator,
    event_file_loader as event_file_loader,
    event_multiplexer as event_multiplexer,
)
from .event_accumulator import (
    AUDIO as AUDIO,
    COMPRESSED_HISTOGRAMS as COMPRESSED_HISTOGRAMS,
    DEFAULT_SIZE_GUIDANCE as DEFAULT_SIZE_GUIDANCE,
    HISTOGRAMS as HISTOGRAMS,
    IMAGES as IMAGES,
    SCALARS as SCALARS,
    STORE_EVERYTHING_SIZE_GUIDANCE as STORE_EVERYTHING_SIZE_GUIDANCE,
    TENSORS as TENSORS,
    EventAccumulator as EventAccumulator,
    summary_iterator as summary_iterator,
)
from .event_file_loader import EventFileLoader as EventFileLoader
from .event_multiplexer import EventMultiplexer as EventMultiplexer
from .flax import FlaxSummaryWriter as FlaxSummaryWriter
from .patching import patch as patch
from .summary_reader import SummaryReader as SummaryReader
